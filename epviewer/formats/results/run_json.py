"""A whole run as JSON, step by step, for other programs to read."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.results.detections_json import annocell_squares, detections_to_annotations
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.pursuit.narration import QuestionNarration, annobit_probabilities, narrate_questions
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.differences import diff_detections
from epviewer.records.steps import Step
from epviewer.util.files import atomic_write


def write_run_json(
    path: Path, frame: Frame, steps: Sequence[Step], names: Sequence[str], info: dict[str, Any]
) -> None:
    """`info` has the `file_name`, the model and the settings."""
    heading = {
        "info": {"epviewer": version("epviewer")} | info,
        "width": frame.width,
        "height": frame.height,
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annocells": annocell_squares(np.arange(annocells.CELL_COUNT), frame),
    }
    with atomic_write(path) as draft, draft.open("w", encoding="utf-8") as file:
        # A step at a time, since a long run's would take much memory and hold up other threads.
        file.write(json.dumps(heading).removesuffix("}") + ', "steps": [')
        for number, step in enumerate(steps):
            questions = narrate_questions(steps[: number + 1], PursuitMethod(info["method"]), names)
            entry = json.dumps(_step(step, questions, frame), allow_nan=False)
            file.write("," * bool(number) + f"\n{entry}")
        file.write("\n]}\n")


def _rounded(values: Floats, places: int = 4) -> Any:
    return (np.asarray(values, float).round(places) + 0.0).tolist()


def _step(step: Step, questions: Sequence[QuestionNarration], frame: Frame) -> dict[str, Any]:
    belief = step.belief
    insight = step.diagnostics
    return {
        "step": step.number,
        "questions": [_question(question, frame) for question in questions],
        "detections": detections_to_annotations(step.detections),
        "table": belief and belief.table and _rounded(frame.to_pixels(belief.table.outline), 2),
        "entropies": belief and _rounded(belief.entropies, 3),
        "chances": belief and _rounded(annobit_probabilities(belief).T, 3),
        "information": insight and _rounded(insight.information, 3),
        "agreement": insight and round(insight.chain_agreement, 4),
        "device": step.patch_inputs and step.patch_inputs.device,
        "network_seconds": round(step.network_seconds, 4),
        "inference_seconds": round(step.inference_seconds, 4),
    }


def _question(question: QuestionNarration, frame: Frame) -> dict[str, Any]:
    step = question.step
    row = question.row
    cell = question.cell
    answer = step.answers.select_row(row)
    reasons = step.ranking
    sightings = None
    if seen := answer.sightings:
        seen = seen.select(seen.categories < len(question.category_names))
        pixels = frame.to_pixels(seen.boxes)
        extents = _rounded(np.hstack([pixels[:, :2], boxes.sides(pixels)]), 2)
        columns = (
            seen.categories.tolist(),
            extents,
            _rounded(seen.scores),
            seen.is_truncated.tolist(),
        )
        sightings = [
            {"category_id": category + 1, "bbox": bbox, "score": score, "cut": cut}
            for category, bbox, score, cut in zip(*columns, strict=True)
        ]
    before = question.previous_step.belief
    after = step.belief
    return {
        "annocell": cell,
        "level": int(annocells.LEVELS[cell]),
        "asked_by": "user" if step.is_user_chosen else "method",
        "answered_by": question.source.name.lower(),
        "why": question.reason_text,
        "effect": question.describe_effect(
            diff_detections(question.previous_step.detections, step.detections, SCORE_THRESHOLD)
        ),
        "bits": reasons and _rounded(reasons.scores[row]),
        "runners_up": reasons
        and [
            {"annocell": rival, "bits": bits}
            for rival, bits in zip(
                reasons.runners_up[row].tolist(),
                _rounded(reasons.runner_up_scores[row]),
                strict=True,
            )
        ],
        "holds": _rounded(answer.categories[0]),
        "scales": _rounded(answer.scales[0]),
        "sightings": sightings,
        "annoints_before": before and _rounded(before.marginals[cell]),
        "annoints_after": after and _rounded(after.marginals[cell]),
    }
