"""Each object's place and size on its table as CSV, with a row an object."""

import csv
import math
from pathlib import Path
from typing import Any

from epviewer.formats.common.spreadsheets import escape_formula
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.outputs.guard import OutputGuard
from epviewer.priors.object_measures import ObjectMeasure, measure_objects
from epviewer.records.labels import LabelledPhoto, Shape

CENTIMETRES_PER_METRE = 100
DECIMALS = 1  # of centimetres, degrees and pixels

_BOX_COLUMNS = ("left_px", "top_px", "right_px", "bottom_px")
COLUMNS = (
    "file_name",
    "object",
    "label",
    "x_cm",
    "y_cm",
    "length_cm",
    "width_cm",
    "height_cm",
    "angle_degrees",
    "reliable",
    "kind",
    "draft",
    "score",
    "split",
    "done",
    *_BOX_COLUMNS,
)


def write_file(context: ExportContext, file: Path, guard: OutputGuard) -> None:
    """Write a row for each shape. One that cannot be measured has no centimetres."""
    with (
        guard.writing(file) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as text,
    ):
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for index, photo in enumerate(context.photos):
            context.progress("Measuring the objects", index, len(context.photos))
            measures = measure_objects(photo, context.labels)
            for number, (shape, measure) in enumerate(zip(photo.shapes, measures, strict=True), 1):
                writer.writerow(_shape_cells(photo, shape, number) | _measure_cells(measure))
            if photo.shapes and not any(measures):
                message = "with no homography in metres, whose objects have no place and no size"
                context.messages.add_note("photo", message, photo.attributes["file_name"])
            unreliable_count = sum(not measure.is_reliable for measure in filter(None, measures))
            message = "whose place and size are only rough, with 0 under 'reliable'"
            context.messages.add_note("object", message, count=unreliable_count)


def _shape_cells(photo: LabelledPhoto, shape: Shape, number: int) -> dict[str, Any]:
    return {
        "file_name": escape_formula(photo.attributes["file_name"]),
        "object": number,
        "label": escape_formula(shape.label),
        "kind": shape.kind.value,
        "draft": int(shape.draft),
        "score": shape.score if shape.draft else None,
        "split": escape_formula(photo.split),
        "done": int(photo.done),
        **dict(zip(_BOX_COLUMNS, map(_rounded, shape.extent.tolist()), strict=True)),
    }


def _measure_cells(measure: ObjectMeasure | None) -> dict[str, Any]:
    if measure is None:
        return {"reliable": 0}
    metres_by_column = {
        "x_cm": measure.x,
        "y_cm": measure.y,
        "length_cm": measure.length,
        "width_cm": measure.width,
        "height_cm": measure.height,
    }
    cells = {
        column: _rounded(CENTIMETRES_PER_METRE * metres)
        for column, metres in metres_by_column.items()
        if metres is not None
    }
    if measure.angle is not None:
        cells["angle_degrees"] = _rounded(math.degrees(measure.angle))
    return cells | {"reliable": int(measure.is_reliable)}


def _rounded(value: float) -> float:
    return round(float(value), DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0
