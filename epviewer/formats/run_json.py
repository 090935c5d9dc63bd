"""A whole run as JSON, step by step, for other programs to read."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.found import annotations_of, squares_of
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.pursuit.narration import Question, chances, questions_of
from epviewer.pursuit.settings import Method
from epviewer.scene.detections import THRESHOLD
from epviewer.scene.differences import differences
from epviewer.scene.files import replacing
from epviewer.scene.steps import Step


def write_run(
    path: Path, frame: Frame, steps: Sequence[Step], names: Sequence[str], info: dict[str, Any]
) -> None:
    """`info` has the `file_name`, the model and the settings."""
    heading = {
        "info": {"epviewer": version("epviewer")} | info,
        "width": frame.width,
        "height": frame.height,
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annocells": squares_of(np.arange(annocells.CELL_COUNT), frame),
    }
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        # A step at a time, since a long run's would take much memory and hold up other threads.
        file.write(json.dumps(heading).removesuffix("}") + ', "steps": [')
        for number, step in enumerate(steps):
            questions = questions_of(steps[: number + 1], Method(info["method"]), names)
            entry = json.dumps(_step(step, questions, frame), allow_nan=False)
            file.write("," * bool(number) + f"\n{entry}")
        file.write("\n]}\n")


def _rounded(values: Floats, places: int = 4) -> Any:
    return (np.asarray(values, float).round(places) + 0.0).tolist()


def _step(step: Step, questions: Sequence[Question], frame: Frame) -> dict[str, Any]:
    belief, insight = step.belief, step.insight
    return {
        "step": step.number,
        "questions": [_question(question, frame) for question in questions],
        "detections": annotations_of(step.detections),
        "table": belief and belief.table and _rounded(frame.to_pixels(belief.table.outline), 2),
        "entropies": belief and _rounded(belief.entropies, 3),
        "chances": belief and _rounded(chances(belief).T, 3),
        "information": insight and _rounded(insight.information, 3),
        "agreement": insight and round(insight.agreement, 4),
        "device": step.exposure and step.exposure.device,
        "network_seconds": round(step.network_seconds, 4),
        "inference_seconds": round(step.inference_seconds, 4),
    }


def _question(question: Question, frame: Frame) -> dict[str, Any]:
    step, row, cell = question.step, question.row, question.cell
    answer, reasons, sightings = step.answers.one(row), step.reasons, None
    if seen := answer.sightings:
        seen = seen.only(seen.categories < len(question.names))
        pixels = frame.to_pixels(seen.boxes)
        extents = _rounded(np.hstack([pixels[:, :2], boxes.sides(pixels)]), 2)
        columns = seen.categories.tolist(), extents, _rounded(seen.scores), seen.cut.tolist()
        sightings = [
            {"category_id": category + 1, "bbox": bbox, "score": score, "cut": cut}
            for category, bbox, score, cut in zip(*columns, strict=True)
        ]
    before, after = question.before.belief, step.belief
    return {
        "annocell": cell,
        "level": int(annocells.LEVELS[cell]),
        "asked_by": "user" if step.by_user else "method",
        "answered_by": question.teller.name.lower(),
        "why": question.why,
        "effect": question.effect(
            differences(question.before.detections, step.detections, THRESHOLD)
        ),
        "bits": reasons and _rounded(reasons.scores[row]),
        "runners_up": reasons
        and [
            {"annocell": rival, "bits": bits}
            for rival, bits in zip(
                reasons.rivals[row].tolist(), _rounded(reasons.rival_scores[row]), strict=True
            )
        ],
        "holds": _rounded(answer.categories[0]),
        "scales": _rounded(answer.scales[0]),
        "sightings": sightings,
        "annoints_before": before and _rounded(before.marginals[cell]),
        "annoints_after": after and _rounded(after.marginals[cell]),
    }
