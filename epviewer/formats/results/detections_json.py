"""What `epviewer detect` writes: a COCO file."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from epviewer.formats.results.scene_fields import outline_fields, table_fields
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.pursuit.narration import table_note
from epviewer.records.detections import Detections
from epviewer.records.steps import Step, asked_cells
from epviewer.util.files import atomic_write

ImageEntry = dict[str, Any]  # a COCO image without its id, and with its `annotations` inside it

_CENTIMETRES_PER_METRE = 100


def build_image_entry(
    file_name: str, frame: Frame, steps: Sequence[Step], seconds: float
) -> ImageEntry:
    """The entry for one photo, from the steps of its pursuit and the time that it took in all."""
    last_step = steps[-1]
    return {
        "file_name": file_name,
        "width": frame.width,
        "height": frame.height,
        "questions": annocell_squares(asked_cells(steps), frame),
        "steps": last_step.number,
        "patches": last_step.patch_count,
        "seconds": round(seconds, 4),
        "network_seconds": round(sum(step.network_seconds for step in steps), 4),
        "inference_seconds": round(sum(step.inference_seconds for step in steps), 4),
        **table_fields(last_step, frame),
        "note": table_note(last_step),
        "annotations": detections_to_annotations(last_step.detections),
    }


def annocell_squares(cells: Ints, frame: Frame) -> Any:
    """A list with the x, y and side of each annocell, in pixels."""
    squares = frame.to_pixels(annocells.BOXES[cells])
    return np.column_stack([squares[:, :2], boxes.longest_side(squares)]).tolist()


def numbered_categories(category_names: Sequence[str]) -> list[dict[str, Any]]:
    """COCO's list of categories, whose ids count from 1."""
    return [{"id": index + 1, "name": name} for index, name in enumerate(category_names)]


def detections_to_annotations(detections: Detections) -> list[dict[str, Any]]:
    """COCO's annotations, in pixels and as yet without ids."""
    rounded_boxes = detections.boxes.round(2) + 0.0  # adding zero turns -0.0 into 0.0
    sides = boxes.sides(rounded_boxes).round(2)
    annotations = [
        {
            "category_id": int(detections.categories[index]) + 1,
            "bbox": [*box[:2].tolist(), *sides[index].tolist()],
            "area": round(float(sides[index].prod()), 2),
            "iscrowd": 0,
            "score": round(float(detections.scores[index]), 5),
            **_evidence_fields(detections, index),
        }
        for index, box in enumerate(rounded_boxes)
    ]
    for index, outline in enumerate(detections.outlines or ()):
        annotations[index] |= outline_fields(outline, rounded_boxes[index])
    return annotations


def _evidence_fields(detections: Detections, index: int) -> dict[str, Any]:
    """Where a detection is on the table, and the questions behind it, if the recipe tells."""
    if detections.support is None:
        return {}
    is_on_table = None
    position_cm = None
    spread_cm = None
    if table_positions := detections.table_positions:
        is_on_table = bool(np.isfinite(table_positions.spreads[index]))
        if is_on_table:
            position = _CENTIMETRES_PER_METRE * table_positions.positions[index]
            position_cm = (position.round(1) + 0.0).tolist()
            spread_cm = round(_CENTIMETRES_PER_METRE * float(table_positions.spreads[index]), 1)
    questions, support = detections.evidence(index)
    return {
        "on_table": is_on_table,
        "place_cm": position_cm,
        "spread_cm": spread_cm,
        "sighted_in": questions[support > 0].tolist(),
        "missed_in": questions[support == 0].tolist(),
    }


def write_detections(
    path: Path, category_names: Sequence[str], entries: Iterable[ImageEntry], info: dict[str, Any]
) -> None:
    """Write the COCO file, with only one entry in memory at a time.

    COCO lists all images before any annotation, so the annotations wait in a temporary file.
    """
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="ascii") as file,
        tempfile.TemporaryFile("w+", encoding="ascii", dir=temporary.parent) as annotations_file,
    ):
        file.write('{"info": ' + _to_json(info))
        file.write(', "categories": ' + _to_json(numbered_categories(category_names)))
        file.write(', "images": [')
        annotation_id = 0
        for image_id, entry in enumerate(entries, 1):
            image: dict[str, Any] = {"id": image_id, **entry}
            annotations = image.pop("annotations")
            _write_list_item(file, image, is_first=image_id == 1)
            for annotation in annotations:
                annotation_id += 1
                numbered = {"id": annotation_id, "image_id": image_id} | annotation
                _write_list_item(annotations_file, numbered, is_first=annotation_id == 1)
        file.write('], "annotations": [')
        annotations_file.seek(0)
        shutil.copyfileobj(annotations_file, file)
        file.write("]}\n")


def _write_list_item(file: IO[str], item: object, is_first: bool) -> None:
    if not is_first:
        file.write(", ")
    file.write(_to_json(item))


def _to_json(value: object) -> str:
    return json.dumps(value, allow_nan=False)
