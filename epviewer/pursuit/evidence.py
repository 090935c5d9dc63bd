"""The answers that speak for a detection, and those that speak against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.answers import Answers
from epviewer.records.steps import Step, asked_cells

MIN_WHOLE_SHARE = 0.9  # of a box's area, which an annocell must cover to say anything of it
MATCH_IOU = 0.5  # intersection over union, above which a sighting is of the detection


@dataclass(frozen=True)
class DetectionEvidence:
    """What one answer said about one detection."""

    question: int  # from 0
    cell: int
    score: float  # of its sighting, or CatNet's proportion for its category
    is_supporting: bool


def collect_evidence(
    steps: Sequence[Step], detection_index: int, frame: Frame
) -> list[DetectionEvidence]:
    """The answers that bear on a detection of the last step, the strongest support first."""
    detections = steps[-1].detections
    asked = asked_cells(steps)
    evidence = []
    if detections.support is not None:
        questions, scores = detections.evidence(detection_index)
        for question, score in zip(questions.tolist(), scores.tolist(), strict=True):
            cell = int(asked[question])
            evidence.append(DetectionEvidence(question, cell, score, is_supporting=score > 0))
    else:
        box = frame.to_unit(detections.boxes[detection_index])
        category = int(detections.categories[detection_index])
        contains_box = boxes.covered_share(box, annocells.BOXES[asked]) >= MIN_WHOLE_SHARE
        for question in np.flatnonzero(contains_box).tolist():
            cell = int(asked[question])
            score, is_supporting = _support_for(_answer_to(steps, question), box, category)
            evidence.append(DetectionEvidence(question, cell, score, is_supporting))
    return sorted(evidence, key=lambda item: (not item.is_supporting, -item.score))


def locate_question(steps: Sequence[Step], question: int) -> tuple[int, int]:
    """The number of the step that asked a question, and the question's row in its answers."""
    asked_by_end: Ints = np.array([step.question_count for step in steps])
    step_number = int(np.searchsorted(asked_by_end, question, "right"))
    return step_number, question - int(asked_by_end[step_number - 1])


def _answer_to(steps: Sequence[Step], question: int) -> Answers:
    step_number, row = locate_question(steps, question)
    return steps[step_number].answers.select_row(row)


def _support_for(answer: Answers, box: Floats, category: int) -> tuple[float, bool]:
    """The score that one answer gives to an object, and whether that speaks for it."""
    if sightings := answer.sightings:
        overlaps = boxes.iou(sightings.boxes, box) > MATCH_IOU
        matches = (sightings.categories == category) & overlaps
        return float(sightings.scores[matches].max(initial=0)), bool(matches.any())
    proportions = answer.categories[0]
    proportion = proportions[1 + category]
    return float(proportion), bool(proportion >= proportions.max() / 2)
