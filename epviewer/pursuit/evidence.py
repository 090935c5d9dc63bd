"""What each answer said of one object."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.answers import Answers
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.steps import Step, asked_cells

MIN_WHOLE_SHARE = 0.9  # of a box's area, which an annocell must cover to say anything of it
MATCH_IOU = 0.5  # intersection over union, above which a sighting is of the detection
SCORE_PRECISION = 1e-3  # a packed `support` has its sighting's score to within this


class Verdict(Enum):
    """What an answer made of an object that its patch showed."""

    CLEAR = auto()  # only this supports it
    FAINT = auto()  # a sighting under `SCORE_THRESHOLD`, or a small proportion from CatNet
    TAKEN = auto()  # there is a sighting in its place, which the model gives to another object
    MISSED = auto()


@dataclass(frozen=True, eq=False)
class DetectionEvidence:
    """What one answer said about one object."""

    question: int  # from 0
    cell: int
    score: float  # of its sighting, or CatNet's proportion for its category
    verdict: Verdict
    network_scores: Floats | None = None  # of that sighting, before calibration

    @property
    def is_supporting(self) -> bool:
        return self.verdict is Verdict.CLEAR


def collect_evidence(
    steps: Sequence[Step], detections: Detections, row: int, frame: Frame
) -> list[DetectionEvidence]:
    """The answers that bear on one of the last step's `detections`, the strongest support first."""
    box = frame.to_unit(detections.boxes[row])
    category = int(detections.categories[row])
    supports: list[float | None]
    if detections.support is not None:
        questions, scores = detections.evidence(row)
        supports = scores.tolist()
    else:
        covered_shares = boxes.covered_share(box, annocells.BOXES[asked_cells(steps)])
        questions = np.flatnonzero(covered_shares >= MIN_WHOLE_SHARE)
        supports = [None] * len(questions)

    evidence = []
    for question, support in zip(questions.tolist(), supports, strict=True):
        step_number, answer_row = locate_question(steps, question)
        answer = steps[step_number].answers.select_row(answer_row)
        if not answer.sightings:
            evidence.append(_read_proportions(answer, question, category))
        elif item := _read_sightings(answer, question, box, category, support):
            evidence.append(item)
    return sorted(evidence, key=lambda item: (item.verdict.value, -item.score))


def locate_question(steps: Sequence[Step], question: int) -> tuple[int, int]:
    """The number of the step that asked a question, and the question's row in its answers."""
    step_number = bisect_right(steps, question, key=lambda step: step.question_count)
    return step_number, question - steps[step_number - 1].question_count


def _read_sightings(
    answer: Answers, question: int, box: Floats, category: int, support: float | None
) -> DetectionEvidence | None:
    """`support` is the score of the sighting that the scene model gives the object, if it says.

    None if that lies elsewhere: two pieces of cutlery that were parted share all their sightings.
    """
    assert answer.sightings
    cell = int(answer.cells[0])
    sightings = answer.sightings.select(answer.sightings.categories == category)
    overlaps = boxes.iou(sightings.boxes, boxes.intersection(box, annocells.BOXES[cell]))
    if support:
        merits = (abs(sightings.scores - support) < SCORE_PRECISION) * overlaps
        if not merits.any():
            return None
    else:
        merits = (overlaps > MATCH_IOU) * sightings.scores
    if not merits.any():
        return DetectionEvidence(question, cell, score=0.0, verdict=Verdict.MISSED)

    best = int(merits.argmax())
    score = float(sightings.scores[best])
    if support == 0:
        verdict = Verdict.TAKEN
    else:
        verdict = Verdict.CLEAR if score >= SCORE_THRESHOLD else Verdict.FAINT
    network_scores = None
    if sightings.network_scores is not None and np.isfinite(sightings.network_scores[best]).all():
        network_scores = sightings.network_scores[best]
    return DetectionEvidence(question, cell, score, verdict, network_scores)


def _read_proportions(answer: Answers, question: int, category: int) -> DetectionEvidence:
    """A patch's categories share CatNet's 1, so it names those near the leading one.

    If that is "nothing", it names none.
    """
    proportions = answer.categories[0]
    proportion = float(proportions[1 + category])
    is_named = proportion >= proportions.max() / 2 and proportion > proportions[0]
    verdict = Verdict.CLEAR if is_named else Verdict.FAINT
    return DetectionEvidence(question, int(answer.cells[0]), proportion, verdict)
