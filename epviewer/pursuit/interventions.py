"""How an answer of the user's own is begun and put in, alike in the window and in Python."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.frame import Frame
from epviewer.pursuit.evidence import locate_question
from epviewer.pursuit.interactive import Intervention
from epviewer.records.answers import AnswerSource, KnownObjects, Sightings
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.steps import Step, asked_cells


def question_about(steps: Sequence[Step], cell: int) -> int | None:
    """The question of these steps, counted from 0, that was about an annocell."""
    questions = np.flatnonzero(asked_cells(steps) == cell)
    return int(questions[0]) if len(questions) else None


def user_answer(
    step: Step, cell: int, frame: Frame, threshold: float = SCORE_THRESHOLD
) -> KnownObjects:
    """An answer for the user to correct: the step's detections that lie wholly in an annocell.

    Replace its `boxes` and `categories`, and keep the rest. That tells what was on show, by which a
    deleted box is ruled out, and a detection that is not wholly inside is left alone.
    """
    detections = step.detections.above_threshold(threshold)
    unit_boxes = boxes.intersection(frame.to_unit(detections.boxes), frame.photo_box)
    is_inside = boxes.contains(annocells.BOXES[cell], unit_boxes)
    shown = Sightings(
        answer_rows=np.zeros_like(detections.categories),
        categories=detections.categories,
        boxes=unit_boxes,
        scores=detections.scores,
        is_truncated=~is_inside,
    )
    return KnownObjects(
        boxes=unit_boxes[is_inside],
        categories=detections.categories[is_inside],
        source=AnswerSource.USER,
        shown=shown,
    )


def plan_answer(
    steps: Sequence[Step], cell: int, objects: KnownObjects
) -> tuple[int, Intervention]:
    """The number of the step in which the user's answer goes, and the intervention for that step.

    It is the step that asked about the annocell, which is then taken again, or else the next.
    """
    given = {cell: objects}
    question = question_about(steps, cell)
    if question is None:
        return len(steps), Intervention(cell, given=given)
    step_number, _ = locate_question(steps, question)
    return step_number, Intervention(retaken_step=steps[step_number], given=given)
