"""A whole run as JSON, step by step, for other programs to read."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.results.detections_json import (
    annocell_squares,
    detections_to_annotations,
    numbered_categories,
)
from epviewer.formats.results.scene_fields import rounded, scene_entry, table_fields, to_bboxes
from epviewer.geometry import annocells
from epviewer.geometry.frame import Frame
from epviewer.pursuit.narration import table_note
from epviewer.pursuit.question_narration import QuestionNarration, narrate_questions
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.detections import Detections
from epviewer.records.steps import Step
from epviewer.util.files import atomic_write


def write_run_json(
    path: Path,
    frame: Frame,
    steps: Sequence[Step],
    category_names: Sequence[str],
    info: dict[str, Any],
) -> None:
    """Write a run, with a line a step. `info` has the `file_name`, the model and the settings."""
    header = {
        "info": {"epviewer": version("epviewer")} | info,
        "width": frame.width,
        "height": frame.height,
        "categories": numbered_categories(category_names),
        "annocells": annocell_squares(np.arange(annocells.CELL_COUNT), frame),
    }
    method = PursuitMethod(info["method"])
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write("{")
        for name, value in header.items():
            file.write(f'"{name}": {json.dumps(value)}, ')
        file.write('"steps": [')
        # A step at a time, since a long run's would take much memory and hold up other threads.
        for index, step in enumerate(steps):
            questions = narrate_questions(steps[: index + 1], method, category_names, frame)
            file.write(",\n" if index else "\n")
            file.write(json.dumps(_step_entry(step, questions, frame), allow_nan=False))
        file.write("\n]}\n")


def _step_entry(step: Step, questions: Sequence[QuestionNarration], frame: Frame) -> dict[str, Any]:
    belief = step.belief
    diagnostics = step.diagnostics
    return {
        "step": step.number,
        "questions": [_question_entry(question, frame) for question in questions],
        "detections": _detection_entries(step.detections),
        **table_fields(step, frame),
        "note": table_note(step),
        "scenes": [scene_entry(scene, frame) for scene in belief.scenes] if belief else None,
        "entropies": rounded(belief.entropies, 3) if belief else None,
        "chances": rounded(belief.chances.T, 3) if belief else None,
        "information": rounded(diagnostics.information, 3) if diagnostics else None,
        "agreement": round(diagnostics.chain_agreement, 4) if diagnostics else None,
        "device": step.patch_inputs.device if step.patch_inputs else None,
        "network_seconds": round(step.network_seconds, 4),
        "inference_seconds": round(step.inference_seconds, 4),
    }


def _detection_entries(detections: Detections) -> list[dict[str, Any]]:
    identities = detections.identities
    odds = detections.odds
    return [
        {
            **annotation,
            "identity": None if identities is None else int(identities[row]),
            "odds": dict(zip(odds.names, rounded(odds.log_odds[row]), strict=True))
            if odds
            else None,
        }
        for row, annotation in enumerate(detections_to_annotations(detections))
    ]


def _question_entry(question: QuestionNarration, frame: Frame) -> dict[str, Any]:
    step = question.step
    cell = question.cell
    answer = step.answers.select_row(question.row)
    belief_before = question.previous_step.belief
    belief_after = step.belief
    return {
        "annocell": cell,
        "level": int(annocells.LEVELS[cell]),
        "asked_by": "user" if step.is_user_chosen else "method",
        "answered_by": question.source.name.lower(),
        "why": question.reason_text,
        "effect": question.describe_effect(),
        "bits": rounded(step.ranking.scores[question.row]) if step.ranking else None,
        "runners_up": _runner_up_entries(question),
        "holds": rounded(answer.categories[0]),
        "scales": rounded(answer.scales[0]),
        "sightings": _sighting_entries(question, frame),
        "annoints_before": rounded(belief_before.marginals[cell]) if belief_before else None,
        "annoints_after": rounded(belief_after.marginals[cell]) if belief_after else None,
    }


def _runner_up_entries(question: QuestionNarration) -> list[dict[str, Any]] | None:
    """The annocells that were nearly asked instead, or None if the question was not ranked."""
    ranking = question.step.ranking
    if not ranking:
        return None
    cells = ranking.runners_up[question.row].tolist()
    scores = rounded(ranking.runner_up_scores[question.row])
    return [{"annocell": cell, "bits": bits} for cell, bits in zip(cells, scores, strict=True)]


def _sighting_entries(question: QuestionNarration, frame: Frame) -> list[dict[str, Any]] | None:
    """The answer's sightings of the model's categories, or None if the recipe makes none."""
    sightings = question.step.answers.select_row(question.row).sightings
    if not sightings:
        return None
    sightings = sightings.select(sightings.categories < len(question.category_names))
    bboxes = to_bboxes(frame.to_pixels(sightings.boxes))
    return [
        {
            "category_id": int(sightings.categories[index]) + 1,
            "bbox": bbox,
            "score": rounded(sightings.scores[index]),
            "cut": bool(sightings.is_truncated[index]),
        }
        for index, bbox in enumerate(bboxes)
    ]
