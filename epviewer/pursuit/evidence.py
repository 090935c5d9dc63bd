"""The answers that speak for a detection, and those that speak against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.answers import Answers
from epviewer.records.steps import Step, asked_cells

MIN_WHOLE_SHARE = 0.9  # of a box's area, which an annocell must have to say anything of it
MATCH_IOU = 0.5  # intersection over union


@dataclass(frozen=True)
class DetectionEvidence:
    question: int  # from 0
    cell: int
    score: float  # of its sighting, or CatNet's proportion for its category
    is_supporting: bool


def collect_evidence(steps: Sequence[Step], number: int, frame: Frame) -> list[DetectionEvidence]:
    """For a detection of the last step. The strongest support comes first."""
    found = steps[-1].detections
    asked = asked_cells(steps)
    if found.support is not None:
        questions, scores = found.evidence(number)
        supports = scores > 0
    else:
        box = frame.to_unit(found.boxes[number])
        category = int(found.categories[number])
        questions = np.flatnonzero(
            boxes.covered_share(box, annocells.BOXES[asked]) >= MIN_WHOLE_SHARE
        )
        said = [_said(_answer(steps, question), box, category) for question in questions.tolist()]
        scores, supports = np.reshape(said, (-1, 2)).T
    grounds = map(
        DetectionEvidence,
        questions.tolist(),
        asked[questions].tolist(),
        scores.tolist(),
        (supports > 0).tolist(),
    )
    return sorted(grounds, key=lambda ground: (not ground.is_supporting, -ground.score))


def locate_question(steps: Sequence[Step], question: int) -> tuple[int, int]:
    """A question's step, and its row there."""
    ends: Ints = np.array([step.question_count for step in steps])
    number = int(np.searchsorted(ends, question, "right"))
    return number, question - int(ends[number - 1])


def _answer(steps: Sequence[Step], question: int) -> Answers:
    number, row = locate_question(steps, question)
    return steps[number].answers.select_row(row)


def _said(answer: Answers, box: Floats, category: int) -> tuple[float, bool]:
    if seen := answer.sightings:
        same = (seen.categories == category) & (boxes.iou(seen.boxes, box) > MATCH_IOU)
        return float(seen.scores[same].max(initial=0)), bool(same.any())
    shares = answer.categories[0]
    return float(shares[1 + category]), bool(shares[1 + category] >= shares.max() / 2)
