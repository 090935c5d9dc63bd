"""What `epviewer detect` writes: a COCO file."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.records.detections import Detections
from epviewer.records.steps import Step, asked_cells
from epviewer.util.files import atomic_write

ImageEntry = dict[str, Any]  # a COCO image without its id, and with its own `annotations`


def build_image_entry(
    file_name: str, frame: Frame, steps: Sequence[Step], seconds: float
) -> ImageEntry:
    last = steps[-1]
    table = last.belief.table if last.belief else None
    return {
        "file_name": file_name,
        "width": frame.width,
        "height": frame.height,
        "questions": annocell_squares(asked_cells(steps), frame),
        "steps": last.number,
        "patches": last.patch_count,
        "seconds": round(seconds, 4),
        "network_seconds": round(sum(step.network_seconds for step in steps), 4),
        "inference_seconds": round(sum(step.inference_seconds for step in steps), 4),
        "table": frame.to_pixels(table.outline).round(2).tolist() if table else None,
        "note": last.note,
        "annotations": detections_to_annotations(last.detections),
    }


def annocell_squares(cells: Ints, frame: Frame) -> Any:
    """Each as x, y and side, in pixels."""
    squares = frame.to_pixels(annocells.BOXES[cells])
    return np.column_stack([squares[:, :2], boxes.longest_side(squares)]).tolist()


def detections_to_annotations(found: Detections) -> list[ImageEntry]:
    corners = found.boxes.round(2) + 0.0  # without negative zeros
    extents = boxes.sides(corners).round(2)
    return [
        {
            "category_id": int(category) + 1,
            "bbox": [*corner[:2].tolist(), *extent.tolist()],
            "area": round(float(extent.prod()), 2),
            "iscrowd": 0,
            "score": round(float(score), 5),
        }
        | _grounds(found, number)
        for number, (category, corner, extent, score) in enumerate(
            zip(found.categories, corners, extents, found.scores, strict=True)
        )
    ]


def _grounds(found: Detections, number: int) -> ImageEntry:
    """Where a detection is on the table, and the questions behind it, if the recipe tells."""
    if found.support is None:
        return {}
    on_table = place = spread = None
    if places := found.table_positions:
        on_table = bool(np.isfinite(places.spreads[number]))
        if on_table:
            place = ((100 * places.positions[number]).round(1) + 0.0).tolist()
            spread = round(100 * float(places.spreads[number]), 1)
    questions, support = found.evidence(number)
    return {
        "on_table": on_table,
        "place_cm": place,
        "spread_cm": spread,
        "sighted_in": questions[support > 0].tolist(),
        "missed_in": questions[support == 0].tolist(),
    }


def write_detections(
    path: Path, names: Sequence[str], entries: Iterable[ImageEntry], info: dict[str, Any]
) -> None:
    """One entry is in memory at a time."""
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    text = partial(json.dumps, allow_nan=False)
    ids = count(1)
    with (
        atomic_write(path) as draft,
        draft.open("w", encoding="ascii") as file,
        tempfile.TemporaryFile("w+", encoding="ascii", dir=draft.parent) as annotations,
    ):
        file.write(f'{{"info": {text(info)}, "categories": {text(categories)}, "images": [')
        for image_id, entry in enumerate(entries, 1):
            image = {"id": image_id} | {k: v for k, v in entry.items() if k != "annotations"}
            file.write(", " * (image_id > 1) + text(image))
            for annotation, number in zip(entry["annotations"], ids, strict=False):
                numbered = {"id": number, "image_id": image_id} | annotation
                annotations.write(", " * (number > 1) + text(numbered))
        file.write('], "annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write("]}\n")
