"""The fields for outlines, the table and sampled scenes, in `detect`'s file and a run's JSON."""

from typing import Any

import numpy as np

from epviewer.formats.common.ellipse_field import ELLIPSE_FIELD, ellipse_to_field
from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.pursuit.scene_pixels import corner_pixels, object_boxes, scene_homography
from epviewer.records.detections import ObjectOutline
from epviewer.records.steps import SampledScene, Step

PIXEL_DECIMALS = 2


def rounded(values: Floats, decimals: int = 4) -> Any:
    """An array as nested lists, rounded and without negative zeros."""
    return (np.asarray(values, float).round(decimals) + 0.0).tolist()


def to_bboxes(pixel_boxes: Floats) -> Any:
    """COCO's left, top, width and height for each of the boxes (n, 4)."""
    return rounded(np.hstack([pixel_boxes[:, :2], boxes.sides(pixel_boxes)]), PIXEL_DECIMALS)


def outline_fields(outline: ObjectOutline | None, box: Floats) -> dict[str, Any]:
    """An annotation's `segmentation`, its `area` and its `ellipse`.

    With no outline the box stands in for it, because pycocotools raises on an empty segmentation.
    """
    parts = outline.parts if outline else (boxes.corners(box),)
    ellipse = outline.ellipse if outline else None
    return {
        "segmentation": [rounded(part.ravel(), PIXEL_DECIMALS) for part in parts],
        "area": round(polygons.union_area(parts), PIXEL_DECIMALS),
        ELLIPSE_FIELD: ellipse_to_field(ellipse) if ellipse else None,
    }


def table_fields(step: Step, frame: Frame) -> dict[str, Any]:
    """What a step knows of the table's top and its plane, with None for the rest."""
    table = step.belief.table if step.belief else None
    fields: dict[str, Any] = dict.fromkeys(
        ("table", "table_sure", "table_corners", "homography", "focal", "reliable")
    )
    if not table:
        return fields
    fields["table"] = rounded(frame.to_pixels(table.outline), PIXEL_DECIMALS)
    if corners := corner_pixels(table, frame):
        fields["table_corners"] = [
            None if corner is None else rounded(np.array(corner), PIXEL_DECIMALS)
            for corner in corners
        ]
    if table.plane:  # a table that has none has not been judged either
        fields["table_sure"] = bool(table.is_sure)
        fields["homography"] = table.plane.homography.tolist()
        fields["focal"] = round(float(table.plane.focal), PIXEL_DECIMALS)
        fields["reliable"] = bool(table.plane.is_reliable)
    return fields


def scene_entry(scene: SampledScene, frame: Frame) -> dict[str, Any]:
    """A sampled scene, with the objects that its camera has in the photo."""
    categories, pixel_boxes = object_boxes(scene, frame)
    return {
        "weight": round(float(scene.weight), 6),
        "homography": scene_homography(scene, frame).tolist(),
        "objects": [
            {"category_id": category + 1, "bbox": bbox}
            for category, bbox in zip(categories.tolist(), to_bboxes(pixel_boxes), strict=True)
        ],
    }
