"""The sources of detections that an evaluation compares, and which categories each can find."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from epviewer.evaluation.measures import MatchResults
from epviewer.geometry.arrays import Bools
from epviewer.pursuit.settings import PursuitSettings

MAIN_RUN = "ep"  # as `detect --boxes-only` runs it
OUTLINED_RUN = "ep-outlined"  # the main run with the segmenter, as `detect` runs it
NO_PRIOR_RUN = "ep-unaided"  # the main run's answers, read as `cnn` reads them
SHIPPED_RUN = "ep-shipped"  # the main run, with the shipped model in place of the user's


class SourceKind(StrEnum):
    PURSUIT = "pursuit"
    OTHER_MODEL = "other model"  # a pursuit that no view can show, as its model is not in use
    NETWORK = "network"  # alone, on the whole photo
    FILE = "file"  # another detector's results


@dataclass(frozen=True)
class Source:
    """One source. Of the last three fields, it has the one for its kind, if any."""

    name: str  # its `run` in the tables
    kind: SourceKind
    settings: PursuitSettings | None = None
    network_name: str | None = None
    file: Path | None = None


@dataclass(frozen=True, eq=False)
class SourceScores:
    """How one source did on one photo."""

    # By measure, for those that apply here. A measure that is a mean over overlaps has several.
    matches: dict[str, tuple[MatchResults, ...]]
    top_overlap: float | None  # None unless the top is labelled and the source looks for it
    has_detected: Bools  # (categories,): here or, for a file, in any of its photos
    question_count: int | None  # None, like the next, where it is not known
    seconds: float | None


def findable_categories(
    sources: Sequence[Source], photos: Sequence[dict[str, SourceScores]]
) -> dict[str, Bools]:
    """By each source's name, the categories that it has: those detected in some photo.

    The pursuits all use the same networks, so each has whatever any of them, or a network alone,
    has detected. One that asks poor questions is then not excused for what it overlooks.
    """
    findable = {}
    for source in sources:
        detected = [scores[source.name].has_detected for scores in photos if source.name in scores]
        if detected:
            findable[source.name] = np.any(detected, axis=0)
    own_sources = [
        source
        for source in sources
        if source.kind is not SourceKind.FILE and source.name in findable
    ]
    model_has = np.any([findable[source.name] for source in own_sources], axis=0)
    if not model_has.any():  # a model that finds nothing at all has failed, and is scored so
        model_has = ~model_has
    for source in own_sources:
        if source.kind is not SourceKind.NETWORK:
            findable[source.name] = model_has
    return findable


def shared_categories(findable: Sequence[Bools], is_scored: Bools) -> Bools:
    """The scored categories that all these sources have. One that has none is not asked."""
    shared = is_scored.copy()
    for can_find in findable:
        if (can_find & is_scored).any():
            shared &= can_find
    return shared
