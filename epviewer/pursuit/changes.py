"""What a step did to each object, and how much of that can be put down to its answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.pursuit.recipe_spec import Recipe
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.differences import MIN_UNMOVED_IOU
from epviewer.records.identities import identify_steps
from epviewer.records.steps import Step

MIN_SHOWN_SHARE = 0.3  # of an object's box, for a patch to have a say on it
MIN_NOTABLE_SHIFT = 0.01  # in a score that no sampler gave: less would not show in two decimals


@dataclass(frozen=True, eq=False)
class ObjectChange:
    """One object before and after a step."""

    identity: int
    category: int
    before: float  # its scores: zero where it is not among the step's detections
    after: float
    box: Floats  # in pixels: where it is, or else where it was
    is_credited: bool  # the step's answers showed it, and its score moved by more than noise does
    has_moved: bool  # they sighted it, and its box is much changed

    def is_added(self, threshold: float) -> bool:
        return self.before < threshold <= self.after

    def is_removed(self, threshold: float) -> bool:
        return self.after < threshold <= self.before


def find_changes(previous_step: Step, step: Step, frame: Frame) -> list[ObjectChange]:
    """Every object of either step, the greatest change of score first."""
    old, new = (one.detections for one in identify_steps([previous_step, step]))
    assert old.identities is not None
    assert new.identities is not None
    identities = np.union1d(old.identities, new.identities)
    old_rows = np.searchsorted(identities, old.identities)
    new_rows = np.searchsorted(identities, new.identities)

    before, after = np.zeros((2, len(identities)))
    before[old_rows] = old.scores
    after[new_rows] = new.scores
    categories = np.zeros(len(identities), int)
    latest_boxes = np.zeros((len(identities), 4))
    for rows, detections in ((old_rows, old), (new_rows, new)):
        categories[rows] = detections.categories
        latest_boxes[rows] = detections.boxes
    earlier_boxes = latest_boxes.copy()
    earlier_boxes[old_rows] = old.boxes

    unit_boxes = frame.to_unit(np.array([earlier_boxes, latest_boxes]))
    shown_shares = boxes.covered_share(unit_boxes[:, :, None], annocells.BOXES[step.answers.cells])
    is_shown = shown_shares.max(axis=(0, 2), initial=0) >= MIN_SHOWN_SHARE
    is_sighted = is_shown.copy()
    if new.support is not None:
        is_sighted[:] = False
        is_sighted[new_rows] = _is_sighted_from(new, previous_step.question_count)
    noise = MIN_NOTABLE_SHIFT
    if step.belief:
        noise = Recipe.from_answers(step.answers).spec.score_noise
    is_credited = np.where(after > before, is_sighted, is_shown) & (abs(after - before) >= noise)
    has_moved = is_sighted & (boxes.iou(earlier_boxes, latest_boxes) < MIN_UNMOVED_IOU)
    if step.belief and new.support is None:
        has_moved[:] = False  # with no sightings to hold them, boxes wander with the sampler
    return [
        ObjectChange(
            identity=int(identities[row]),
            category=int(categories[row]),
            before=float(before[row]),
            after=float(after[row]),
            box=latest_boxes[row],
            is_credited=bool(is_credited[row]),
            has_moved=bool(has_moved[row]),
        )
        for row in np.argsort(-abs(after - before), kind="stable").tolist()
    ]


def _is_sighted_from(detections: Detections, first_question: int) -> Bools:
    """For each detection, whether the answer to this question or to a later one sighted it."""
    assert detections.support is not None
    questions = detections.support_questions
    if questions is None:
        questions = np.arange(detections.support.shape[1])
    return np.asarray(((detections.support > 0) & (questions >= first_question)).any(axis=1))


@dataclass(frozen=True, eq=False)
class ObjectHistory:
    """One object over the steps of a run so far."""

    scores: Floats  # by step: zero where it is not among the detections
    record_step: int  # the latest step that has a record of it
    record: Detections  # of one row. Its score may be too low for a detection.

    @property
    def is_current(self) -> bool:
        """Whether the model still weighs it at the last of the steps."""
        return self.record_step == len(self.scores) - 1

    def lost_at(self, threshold: float) -> int | None:
        """The step at which it fell under a threshold for good, if it ever reached that."""
        reached = np.flatnonzero(self.scores >= threshold)
        if len(reached) == 0 or reached[-1] == len(self.scores) - 1:
            return None
        return int(reached[-1]) + 1


def trace_object(steps: Sequence[Step], identity: int) -> ObjectHistory | None:
    """The history of the object with this identity, or None if these steps have no such object."""
    scores = np.zeros(len(steps))
    latest = None
    for number, step in enumerate(steps):
        lost_objects = step.diagnostics.lost_objects if step.diagnostics else None
        if (row := step.detections.row_of(identity)) is not None:
            scores[number] = step.detections.scores[row]
            latest = (number, step.detections, row)
        elif lost_objects and (row := lost_objects.row_of(identity)) is not None:
            latest = (number, lost_objects, row)
    if latest is None:
        return None
    number, detections, row = latest
    return ObjectHistory(scores, record_step=number, record=detections.select(np.array([row])))


def find_lost_objects(steps: Sequence[Step], threshold: float = SCORE_THRESHOLD) -> Detections:
    """The objects that once reached a threshold, and are under it at the last of these steps.

    Each has the box and the score with which it last reached it, and no outline.
    """
    shown_last_first = [step.detections for step in reversed(steps)]
    parts = [one for one in shown_last_first if one.identities is not None]
    if not parts:
        return steps[-1].detections.select(np.zeros(0, int))
    every = Detections(
        boxes=np.vstack([one.boxes for one in parts]),
        categories=np.concatenate([one.categories for one in parts]),
        scores=np.concatenate([one.scores for one in parts]),
        identities=np.concatenate([np.asarray(one.identities) for one in parts]),
    )
    reached = np.flatnonzero(every.scores >= threshold)
    _, first_places = np.unique(np.asarray(every.identities)[reached], return_index=True)
    latest_rows = reached[first_places]
    return every.select(latest_rows[latest_rows >= len(parts[0].scores)])
