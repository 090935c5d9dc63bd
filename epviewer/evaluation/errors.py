"""One error of one source, and choosing among many.

Detections are matched from the best down, so what is wrong with one does not depend on the score
from which they count. A `DetectionError` is therefore made once, and read at any threshold.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from epviewer.evaluation.rows import ResultRow
from epviewer.geometry.frame import Frame
from epviewer.records.detections import SCORE_THRESHOLD

MIN_THRESHOLD = 0.1  # no fainter detection is kept as an error
ANY_RANGE = (0.0, math.inf)

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 in the photo's pixels


class ErrorKind(StrEnum):
    MISSED = "missed"
    FALSE = "false"
    DUPLICATE = "duplicate"
    BADLY_PLACED = "badly placed"
    WRONG_CATEGORY = "wrong category"


@dataclass(frozen=True, slots=True)
class LabelledObject:
    """The label that an error is about."""

    category: str
    box: Box
    shape_id: str  # in its project; empty for a COCO file


@dataclass(frozen=True, slots=True, eq=False)
class DetectionError:
    """A detection that is no hit, or an object that is missed at some threshold."""

    source: str
    photo: str
    frame: Frame
    kind: ErrorKind
    category: str  # the detection's, or the missed object's
    box: Box  # likewise
    score: float  # for a miss, that of the best detection of the object, right or wrong; or 0
    label: LabelledObject | None  # None for a false one
    overlap: float | None  # of the detection with the label
    # By the name of each other source, a score or 0: that of its hit on the object which this
    # fails to hit, and that of the same wrong detection. Each is empty where it does not apply.
    other_hit_scores: Mapping[str, float] = field(default_factory=dict)
    other_error_scores: Mapping[str, float] = field(default_factory=dict)
    # The sources agree with one another against the labels, or a missed object has two labels.
    is_label_doubtful: bool = False
    # For a pursuit: after each step, the score of this detection if it was wrong then, or of the
    # hit on this object.
    step_scores: tuple[float, ...] = ()
    closest_look: int | None = None  # the step of the smallest question that held a missed object

    @property
    def size(self) -> float:
        """The box's longer side, as a share of the photo's."""
        left, top, right, bottom = self.box
        return max(right - left, bottom - top) / self.frame.long_side

    def counts_at(self, threshold: float) -> bool:
        """Whether it is an error when detections count from this score on."""
        is_shown = self.score >= threshold
        return not is_shown if self.kind is ErrorKind.MISSED else is_shown

    def is_avoided_by(self, source: str, threshold: float) -> bool:
        """Whether another source does without the wrong detection, and hits the object."""
        makes_it_too = self.other_error_scores.get(source, 0) >= threshold
        misses_object = self.other_hit_scores.get(source, 1) < threshold
        return not (makes_it_too or misses_object)

    def was_lost(self, threshold: float) -> bool:
        """Whether it is a miss of an object that an earlier step had."""
        return self.kind is ErrorKind.MISSED and max(self.step_scores, default=0) >= threshold

    def step_at_fault(self, threshold: float) -> int | None:
        """The step since which this has been an error. None for a source that takes no steps.

        For an object that was never found, it is the step that had the closest look at it.
        """
        if not self.step_scores:
            return None
        is_miss = self.kind is ErrorKind.MISSED
        last_step = len(self.step_scores) - 1
        if is_miss and not self.was_lost(threshold):
            return last_step if self.closest_look is None else self.closest_look
        step = last_step
        while step > 0 and (self.step_scores[step - 1] >= threshold) != is_miss:
            step -= 1
        return step


@dataclass(frozen=True)
class ErrorFilter:
    """Which of a source's errors to show. A range includes its start, and not its end."""

    threshold: float = SCORE_THRESHOLD  # from which a detection counts
    kind: ErrorKind | None = None  # None for all, like the next
    category: str | None = None
    size_range: tuple[float, float] = ANY_RANGE
    score_range: tuple[float, float] = ANY_RANGE
    other_source: str | None = None  # to be compared with
    other_is_right: bool = True  # keep the errors which that avoids, or else those that it shares
    only_doubtful_labels: bool = False

    def accepts(self, error: DetectionError) -> bool:
        other = self.other_source
        return (
            error.counts_at(self.threshold)
            and self.kind in (None, error.kind)
            and self.category in (None, error.category, error.label and error.label.category)
            and self.score_range[0] <= error.score < self.score_range[1]
            and self.size_range[0] <= error.size < self.size_range[1]
            and (not other or error.is_avoided_by(other, self.threshold) == self.other_is_right)
            and (error.is_label_doubtful or not self.only_doubtful_labels)
        )


def select_errors(
    errors: Iterable[DetectionError],
    error_filter: ErrorFilter,
    findable: Mapping[str, Collection[str]],
) -> list[DetectionError]:
    """The errors that pass the filter, the highest score first.

    `findable` has each source's categories. Nobody is blamed or praised for one that they lack.
    """
    other = error_filter.other_source
    selected = [
        error
        for error in errors
        if error_filter.accepts(error)
        and error.category in findable[error.source]
        and (not other or (error.label or error).category in findable[other])
    ]
    return sorted(selected, key=lambda error: -error.score)


def error_rows(errors: Iterable[DetectionError], threshold: float) -> list[ResultRow]:
    """The errors as the rows of a table, with boxes in pixels as COCO gives them."""
    rows = []
    for error in errors:
        left, top, right, bottom = error.box
        rows.append(
            {
                "run": error.source,
                "photo": error.photo,
                "kind": str(error.kind),
                "category": error.category,
                "score": error.score,
                "labelled_as": error.label.category if error.label else None,
                "overlap": error.overlap,
                "size": error.size,
                "x": round(left, 1),
                "y": round(top, 1),
                "width": round(right - left, 1),
                "height": round(bottom - top, 1),
                "step": error.step_at_fault(threshold),
                "check_label": error.is_label_doubtful,
            }
        )
    return rows
