"""What can be told and done about a photo's drafts, without any window."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from epviewer.priors.parameters import default_priors
from epviewer.records.labels import Label, Shape, label_key
from epviewer.services.suggesting.overlap import is_same_object, measure_overlap
from epviewer.store.edits import RecordChange, removals_of
from epviewer.store.project import PhotoLabels
from epviewer.workspace.label.outline_forms import guess_category

SURE_SCORE = 0.7  # a draft that scores less stands out
MIN_GUESS_IOU = 0.3  # with a new shape, for a draft to have a say in its label


def is_doubtful(shape: Shape) -> bool:
    """Whether it is a draft that deserves a second look."""
    return shape.is_faint(SURE_SCORE)


def doubtful_first(shapes: Iterable[Shape]) -> list[Shape]:
    """The shapes in their order, but with the doubtful drafts before all others."""
    return sorted(shapes, key=lambda shape: not is_doubtful(shape))


def drafts_under(shape: Shape, shapes: Iterable[Shape]) -> list[Shape]:
    """The drafts among `shapes` that a new shape takes the place of."""
    return [
        draft
        for draft in shapes
        if draft.draft
        and not draft.locked
        and draft.id != shape.id
        and is_same_object(draft, shape)
    ]


def guess_label(shape: Shape, shapes: Iterable[Shape], labels: Sequence[Label] = ()) -> str | None:
    """The label for a new outline: that of the drafts in its place, or else one for its form.

    `shapes` are the photo's, with its faint drafts. None if neither tells.
    """
    table_keys = set(map(label_key, default_priors().table_labels))
    table_names = {label.name for label in labels if label.keys & table_keys}
    votes: dict[str, float] = {}
    for draft in shapes:
        is_table = draft.label in table_names or label_key(draft.label) in table_keys
        if draft.draft and not is_table:
            iou = measure_overlap(draft, shape).iou
            if iou >= MIN_GUESS_IOU:
                score = 1.0 if draft.score is None else draft.score
                votes[draft.label] = votes.get(draft.label, 0) + iou * score
    if votes:
        return max(votes, key=votes.__getitem__)
    category = guess_category(shape)
    return next((label.name for label in labels if category in label.keys), None)


def accepting_changes(drafts: Iterable[Shape]) -> list[RecordChange]:
    """The changes that make ordinary shapes of drafts."""
    return [RecordChange(draft, replace(draft, draft=False)) for draft in drafts]


def finishing_changes(photo_labels: PhotoLabels, threshold: float) -> list[RecordChange]:
    """The changes that accept a photo's drafts from this score on, and reject the others."""
    drafts = [shape for shape in photo_labels.shapes if shape.draft]
    return [
        *accepting_changes(draft for draft in drafts if not draft.is_faint(threshold)),
        *removals_of(draft for draft in drafts if draft.is_faint(threshold)),
    ]
