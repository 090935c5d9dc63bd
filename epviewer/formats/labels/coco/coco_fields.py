"""COCO JSON: from shapes to the fields of their annotations, all of which lie in the photo."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from epviewer.formats.common.edge_cutting import cut_at_edge, is_outside, stand_in_box
from epviewer.formats.common.extension import without_keys
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.geometry.polygons import union_area
from epviewer.records.labels import EXTENSION_KEY, Points, Shape, ShapeKind, as_points

# COCO's readers look for these in the annotation itself. Others go under its `attributes`.
TOP_LEVEL_ATTRIBUTES = ("ignore", "score", "keypoints", "num_keypoints")
DECIMALS = 4

AnnotationFields = dict[str, Any]  # all but its ids


def whole_fields(shapes: Sequence[Shape], frame: Frame | None = None) -> list[AnnotationFields]:
    """The fields of shapes as they were drawn. The box for a line or a point stays in `frame`."""
    polygons_by_shape = [_polygons(shape, frame) for shape in shapes]
    annotations = []
    areas = _areas(shapes, polygons_by_shape)
    for shape, points, area in zip(shapes, polygons_by_shape, areas, strict=True):
        polygons = [np.array(polygon, float) for polygon in points]
        geometry = {
            "bbox": _bbox(shape, polygons),
            "area": area,
            "segmentation": _segmentation(shape, polygons),
        }
        annotations.append(geometry | _attribute_fields(shape, frame))
    return annotations


def cut_fields(shapes: Sequence[Shape], frame: Frame) -> list[AnnotationFields | None]:
    """The fields of shapes that are cut at the photo's edge. None for one that is outside it."""
    annotations: list[AnnotationFields | None] = []
    for shape, fields in zip(shapes, whole_fields(shapes), strict=True):
        if not _leaves_photo(fields, frame):
            annotations.append(fields)
        elif is_outside(shape, frame):
            annotations.append(None)
        elif shape.is_closed:
            (cut,) = whole_fields([cut_at_edge(shape, frame)])
            stated = without_keys(shape.original, {"segmentation"})
            cut[EXTENSION_KEY]["uncut"] = {"kind": shape.kind, "parts": shape.parts, **stated}
            annotations.append(cut)
        else:
            annotations += whole_fields([shape], frame)
    return annotations


def _leaves_photo(fields: AnnotationFields, frame: Frame) -> bool:
    """It looks at the plain numbers, since an array for each shape would slow an export by half."""
    left, top, width, height = fields["bbox"]
    corners = [left, top, round(left + width, DECIMALS), round(top + height, DECIMALS)]
    polygons = fields["segmentation"] if isinstance(fields["segmentation"], list) else []
    return any(
        min(numbers) < 0 or max(numbers[::2]) > frame.width or max(numbers[1::2]) > frame.height
        for numbers in (corners, *polygons)
    )


def _polygons(shape: Shape, frame: Frame | None) -> tuple[Points, ...]:
    """A shape's polygons. Each has some, because `annToMask` raises on an empty segmentation."""
    if shape.is_closed:
        return shape.outline_points
    return (as_points(boxes.corners(stand_in_box(shape, frame))),)


def _bbox(shape: Shape, polygons: Sequence[Floats]) -> Any:
    """A list of the left, top, width and height, in pixels."""
    if shape.kind is ShapeKind.ELLIPSE or "box" in shape.original:
        box = shape.box
    else:
        box = boxes.bounding_box(np.concatenate(polygons))
    box = box.round(DECIMALS)  # first, or a box that ends at the edge might end beyond it
    return np.concatenate([box[:2], boxes.sides(box)]).round(DECIMALS).tolist()


def _segmentation(shape: Shape, polygons: Sequence[Floats]) -> Any:
    """The run lengths that the shape was imported with, or else a list of x, y, x, y a polygon."""
    if "segmentation" in shape.original:
        return shape.original["segmentation"]
    return [polygon.round(DECIMALS).ravel().tolist() for polygon in polygons]


def _areas(shapes: Sequence[Shape], polygons_by_shape: Sequence[tuple[Points, ...]]) -> list[float]:
    """Each shape's area in square pixels: the one that it was imported with, or its polygons'."""
    areas: list[Any] = [shape.original.get("area") for shape in shapes]
    unmeasured = {
        index: polygons for index, polygons in enumerate(polygons_by_shape) if areas[index] is None
    }
    if not unmeasured:
        return areas
    first_polygons = OutlineBatch([polygons[0] for polygons in unmeasured.values()])
    for row, (index, polygons) in enumerate(unmeasured.items()):
        if len(polygons) == 1 and not first_polygons.is_self_intersecting[row]:
            area = first_polygons.areas[row]
        else:
            area = union_area([np.array(polygon) for polygon in polygons])
        areas[index] = round(float(area), DECIMALS)
    return areas


def _attribute_fields(shape: Shape, frame: Frame | None) -> dict[str, Any]:
    """An annotation's fields but for its ids and its geometry."""
    extension: dict[str, Any] = {"maker": shape.maker}
    if shape.draft:
        extension["draft"] = True
    if shape.kind is not ShapeKind.POLYGON:
        extension["kind"] = shape.kind
        extension["parts"] = shape.parts
    if not shape.is_closed:
        extension["box"] = stand_in_box(shape, frame).tolist()
    fields: dict[str, Any] = {"iscrowd": int(shape.is_crowd)}
    if shape.is_ignored and not shape.is_crowd:  # pycocotools overwrites `ignore` with `iscrowd`
        fields["iscrowd"] = 1
        extension["crowd"] = False
    for name, value in shape.attributes.items():
        if name in TOP_LEVEL_ATTRIBUTES:
            fields[name] = value
        elif name != "iscrowd":
            fields.setdefault("attributes", {})[name] = value
    fields[EXTENSION_KEY] = extension
    return fields
