"""Working out every source's errors in one photo, by the box measure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.evaluation.errors import (
    MIN_THRESHOLD,
    Box,
    DetectionError,
    ErrorKind,
    LabelledObject,
)
from epviewer.evaluation.measures import DUPLICATE_IOU, match_to_objects
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.detections import Detections
from epviewer.records.findings import PhotoFindings
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.identities import identify_steps
from epviewer.records.steps import Step

# Intersections over union with a labelled object.
HIT_OVERLAP = 0.5
NEAR_OVERLAP = 0.3
MIN_BADLY_PLACED_OVERLAP = 0.1
MIN_PART_SHARE = 0.8  # of a detection's area within an object's box, for it to be of a part
# A label is doubtful if a detection of this score contradicts it, and so many others agree.
MIN_DOUBTING_SCORE = 0.8
MIN_AGREEING_SOURCES = 2
DOUBTING_KINDS = (ErrorKind.FALSE, ErrorKind.WRONG_CATEGORY)  # the sources share their bad boxes


@dataclass(frozen=True, eq=False)
class _Outcome:
    """How some detections match a photo's labels."""

    detections: Detections
    is_wrong: Bools  # (detections,): it counts, and is no hit
    hit_scores: Floats  # (objects,): of the detection that hits each, or 0

    @classmethod
    def of(cls, ground_truth: GroundTruth, detections: Detections) -> "_Outcome":
        hit_objects, is_counted = match_to_objects(ground_truth, detections, "box")
        is_hit = hit_objects >= 0
        hit_scores = np.zeros(len(ground_truth.boxes))
        hit_scores[hit_objects[is_hit]] = detections.scores[is_hit]
        return cls(detections=detections, is_wrong=is_counted & ~is_hit, hit_scores=hit_scores)

    def same_error_score(self, box: Floats, category: int) -> float:
        """The best score of a wrong detection of this category in this place, or 0."""
        detections = self.detections
        is_alike = (detections.categories == category) & (
            boxes.iou(detections.boxes, box) >= HIT_OVERLAP
        )
        return float(detections.scores[is_alike & self.is_wrong].max(initial=0))


class PhotoErrorFinder:
    """Holds the sources of one photo against its labels, and against one another."""

    def __init__(
        self,
        photo_name: str,
        ground_truth: GroundTruth,
        category_names: Sequence[str],
        findings: Mapping[str, PhotoFindings],
        witnesses: Collection[str],
    ) -> None:
        """`witnesses` are the sources whose agreement can put a label in doubt."""
        self._photo_name = photo_name
        self._ground_truth = ground_truth
        self._category_names = category_names
        self._object_boxes = ground_truth.frame.to_pixels(ground_truth.boxes)
        self._witnesses = {source: findings[source].can_find for source in witnesses}
        self._outcomes = {
            source: _Outcome.of(ground_truth, source_findings.detections)
            for source, source_findings in findings.items()
        }

    def errors_of(self, source: str, steps: Sequence[Step] = ()) -> list[DetectionError]:
        """A source's wrong detections, and every object as a miss below some threshold.

        A pursuit gives its `steps`, so that each error can say when it came about.
        """
        ground_truth = self._ground_truth
        outcome = self._outcomes[source]
        history = [_Outcome.of(ground_truth, step.detections) for step in identify_steps(steps)]
        best_scores = outcome.hit_scores.copy()  # of any detection that accounts for each object
        errors = []
        is_listed = outcome.is_wrong & (outcome.detections.scores >= MIN_THRESHOLD)
        for row in np.flatnonzero(is_listed).tolist():
            kind, object_row = self._diagnose(outcome, row)
            error = self._wrong_detection(source, row, kind, object_row)
            errors.append(replace(error, step_scores=_wrong_scores(history, row)))
            if object_row is not None and kind is not ErrorKind.DUPLICATE:
                best_scores[object_row] = max(best_scores[object_row], error.score)

        is_to_find = ground_truth.is_complete[ground_truth.categories] & ~ground_truth.is_unscored
        for object_row in np.flatnonzero(is_to_find).tolist():
            label = self._label(object_row)
            errors.append(
                DetectionError(
                    source=source,
                    photo=self._photo_name,
                    frame=ground_truth.frame,
                    kind=ErrorKind.MISSED,
                    category=label.category,
                    box=label.box,
                    score=float(best_scores[object_row]),
                    label=label,
                    overlap=None,
                    other_hit_scores=self._hit_scores_of_others(source, object_row),
                    is_label_doubtful=bool(self._twins(object_row).sum() > 1),
                    step_scores=tuple(float(past.hit_scores[object_row]) for past in history),
                    closest_look=_closest_look(steps, ground_truth.boxes[object_row]),
                )
            )
        return errors

    def _diagnose(self, outcome: _Outcome, row: int) -> tuple[ErrorKind, int | None]:
        """What is wrong with a detection, and the object that this concerns."""
        ground_truth = self._ground_truth
        detections = outcome.detections
        box = detections.boxes[row]
        overlaps = boxes.iou(box, self._object_boxes)
        is_part = boxes.covered_share(box, self._object_boxes) >= MIN_PART_SHARE
        is_same_category = ground_truth.categories == detections.categories[row]
        is_taken = outcome.hit_scores >= detections.scores[row]
        is_never_hit = outcome.hit_scores < MIN_THRESHOLD
        is_near = overlaps >= NEAR_OVERLAP
        explanations = (  # the first that fits any object is taken
            (ErrorKind.DUPLICATE, is_same_category & (overlaps >= HIT_OVERLAP)),
            (ErrorKind.WRONG_CATEGORY, ~is_same_category & (overlaps >= HIT_OVERLAP)),
            (ErrorKind.BADLY_PLACED, is_same_category & is_never_hit & is_near),
            (
                ErrorKind.BADLY_PLACED,
                is_same_category & ~is_taken & (overlaps >= MIN_BADLY_PLACED_OVERLAP),
            ),
            (ErrorKind.DUPLICATE, is_same_category & is_taken & (is_part | is_near)),
        )
        for kind, fits in explanations:
            candidates = np.flatnonzero(fits & ~ground_truth.is_unscored)
            if len(candidates):
                return kind, int(candidates[overlaps[candidates].argmax()])
        return ErrorKind.FALSE, None

    def _wrong_detection(
        self, source: str, row: int, kind: ErrorKind, object_row: int | None
    ) -> DetectionError:
        detections = self._outcomes[source].detections
        box = detections.boxes[row]
        category = int(detections.categories[row])
        score = float(detections.scores[row])
        same_error_scores = {
            other: outcome.same_error_score(box, category)
            for other, outcome in self._outcomes.items()
            if other != source
        }
        agreements = [
            same_error_scores[witness] >= MIN_THRESHOLD
            for witness, can_find in self._witnesses.items()
            if witness != source and can_find[category]
        ]
        is_unanimous = len(agreements) >= MIN_AGREEING_SOURCES and all(agreements)
        error = DetectionError(
            source=source,
            photo=self._photo_name,
            frame=self._ground_truth.frame,
            kind=kind,
            category=self._category_names[category],
            box=_to_tuple(box),
            score=score,
            label=None,
            overlap=None,
            other_error_scores=same_error_scores,
            is_label_doubtful=is_unanimous
            and score >= MIN_DOUBTING_SCORE
            and kind in DOUBTING_KINDS,
        )
        if object_row is None:
            return error
        overlap = float(boxes.iou(box, self._object_boxes[object_row]))
        error = replace(error, label=self._label(object_row), overlap=overlap)
        if kind is ErrorKind.DUPLICATE:
            return error
        return replace(error, other_hit_scores=self._hit_scores_of_others(source, object_row))

    def _hit_scores_of_others(self, source: str, object_row: int) -> dict[str, float]:
        """Which of two labels of one object a source hits is chance, so it must hit both."""
        twins = self._twins(object_row)
        return {
            other: float(outcome.hit_scores[twins].min())
            for other, outcome in self._outcomes.items()
            if other != source
        }

    def _twins(self, object_row: int) -> Bools:
        """The labels that are nearly this one, itself included."""
        ground_truth = self._ground_truth
        overlaps = boxes.iou(self._object_boxes, self._object_boxes[object_row])
        is_same_category = ground_truth.categories == ground_truth.categories[object_row]
        is_twin: Bools = is_same_category & (overlaps >= DUPLICATE_IOU)
        return is_twin & ~ground_truth.is_unscored

    def _label(self, object_row: int) -> LabelledObject:
        ground_truth = self._ground_truth
        return LabelledObject(
            category=self._category_names[ground_truth.categories[object_row]],
            box=_to_tuple(self._object_boxes[object_row]),
            shape_id=ground_truth.shape_ids[object_row],
        )


def _wrong_scores(history: Sequence[_Outcome], last_row: int) -> tuple[float, ...]:
    """The score of one of the last step's detections at each step, or 0 where it was not wrong."""
    if not history:
        return ()
    identities = history[-1].detections.identities
    assert identities is not None
    scores = []
    for outcome in history:
        row = outcome.detections.row_of(int(identities[last_row]))
        is_wrong = row is not None and outcome.is_wrong[row]
        scores.append(float(outcome.detections.scores[row]) if is_wrong else 0.0)
    return tuple(scores)


def _closest_look(steps: Sequence[Step], unit_box: Floats) -> int | None:
    """The first step that asked about the smallest annocell, of those that contain the box."""
    looks = []
    for step in steps:
        cells = step.answers.cells
        sides = annocells.SIDES[cells[boxes.contains(annocells.BOXES[cells], unit_box)]]
        looks += [(side, step.number) for side in sides.tolist()]
    return min(looks)[1] if looks else None


def _to_tuple(box: Floats) -> Box:
    left, top, right, bottom = box.tolist()
    return left, top, right, bottom
