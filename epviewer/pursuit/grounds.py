"""The answers that speak for a detection, and those that speak against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.scene.answers import Answers
from epviewer.scene.steps import Step, asked_in

WHOLE = 0.9  # of a box's area, which an annocell must have to say anything of it
SAME = 0.5  # intersection over union


@dataclass(frozen=True)
class Ground:
    question: int  # from 0
    cell: int
    score: float  # of its sighting, or CatNet's proportion for its category
    supports: bool


def grounds_of(steps: Sequence[Step], number: int, frame: Frame) -> list[Ground]:
    """For a detection of the last step. The strongest support comes first."""
    found, asked = steps[-1].detections, asked_in(steps)
    if found.support is not None:
        questions, scores = found.grounds(number)
        supports = scores > 0
    else:
        box, category = frame.to_unit(found.boxes[number]), int(found.categories[number])
        questions = np.flatnonzero(boxes.covered_share(box, annocells.BOXES[asked]) >= WHOLE)
        said = [_said(_answer(steps, question), box, category) for question in questions.tolist()]
        scores, supports = np.reshape(said, (-1, 2)).T
    grounds = map(
        Ground,
        questions.tolist(),
        asked[questions].tolist(),
        scores.tolist(),
        (supports > 0).tolist(),
    )
    return sorted(grounds, key=lambda ground: (not ground.supports, -ground.score))


def place_of(steps: Sequence[Step], question: int) -> tuple[int, int]:
    """A question's step, and its row there."""
    ends: Ints = np.array([step.questions for step in steps])
    number = int(np.searchsorted(ends, question, "right"))
    return number, question - int(ends[number - 1])


def _answer(steps: Sequence[Step], question: int) -> Answers:
    number, row = place_of(steps, question)
    return steps[number].answers.one(row)


def _said(answer: Answers, box: Floats, category: int) -> tuple[float, bool]:
    if seen := answer.sightings:
        same = (seen.categories == category) & (boxes.iou(seen.boxes, box) > SAME)
        return float(seen.scores[same].max(initial=0)), bool(same.any())
    shares = answer.categories[0]
    return float(shares[1 + category]), bool(shares[1 + category] >= shares.max() / 2)
