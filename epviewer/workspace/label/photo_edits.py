"""Edits of many photos at once: their split, whether they are done, and their homography."""

from collections.abc import Sequence

from epviewer.records.labels import Label
from epviewer.records.project import CompleteLabel
from epviewer.store.edits import RecordChange, additions_of, removals_of


def completeness_changes(
    photo: str, complete: frozenset[str], labels: Sequence[Label], done: bool
) -> tuple[RecordChange, ...]:
    """What makes every label complete in a photo that is done, or none in one that is not."""
    if done:
        names = {label.name for label in labels} - complete
        return additions_of(CompleteLabel(photo, name) for name in sorted(names))
    return removals_of(CompleteLabel(photo, name) for name in sorted(complete))
