"""COCO JSON: from one annotation to a shape."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import pydantic
from pydantic import Field
from typing_extensions import TypedDict

from epviewer.formats.common import masks
from epviewer.formats.common.dialects import is_box_outline, normalise_attributes
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, parse_extension
from epviewer.formats.common.parsing import check_vertex_count, replace_nans
from epviewer.formats.common.substitutes import restore_exported_shape, restore_uncut_shape
from epviewer.geometry.frame import Frame
from epviewer.records.labels import EXTENSION_KEY, MAX_COORDINATE, Points, Shape, ShapeKind

_MIN_POLYGON_COORDINATES = 6  # of three points

_Coordinate = Annotated[float, Field(allow_inf_nan=False, gt=-MAX_COORDINATE, lt=MAX_COORDINATE)]


class _Annotation(TypedDict, total=False):
    """The fields that are validated. It is not a model, which would take several times as long."""

    bbox: list[_Coordinate] | None
    segmentation: list[Annotated[list[_Coordinate], Field(fail_fast=True)]]
    iscrowd: bool | None
    ignore: bool | None


_ANNOTATION_ADAPTER = pydantic.TypeAdapter(_Annotation)
_KNOWN_FIELDS = {
    "id",
    "image_id",
    "category_id",
    "area",
    EXTENSION_KEY,
    *_Annotation.__annotations__,
}


def parse_annotation(
    raw: Mapping[str, Any], label: str, default_maker: str, frame: Frame | None, trace_masks: bool
) -> tuple[Shape, str | None]:
    """An annotation's shape, and a warning if only a part of it could be used. Raises ValueError.

    Without `trace_masks`, a mask that comes with a box is that box, with its run lengths unread.
    """
    rle, raw_polygons = _split_segmentation(raw.get("segmentation"))
    annotation = _ANNOTATION_ADAPTER.validate_python({**raw, "segmentation": raw_polygons})
    extension = parse_extension(EMPTY_SHAPE_EXTENSION, raw.get(EXTENSION_KEY))
    polygons = annotation["segmentation"]
    parts = _parse_polygons(polygons)
    corners = _parse_bbox(annotation.get("bbox"), may_be_zero=bool(extension.kind))

    warning = None
    if any(0 < len(polygon) < _MIN_POLYGON_COORDINATES for polygon in polygons):
        warning = "with a polygon of under three points, kept without it"
    original: dict[str, Any] = {}
    if _is_valid_area(raw.get("area")):
        original["area"] = raw["area"]
    if rle and (trace_masks or not corners):
        try:
            traced = _trace_mask(rle, label, frame)
        except ValueError as error:
            if not corners:
                raise
            warning = f"kept as only a box, because {error}"
        else:
            parts = traced.parts
            original = {**traced.original, **original, "segmentation": rle}
    elif rle:
        original["segmentation"] = rle
    if not extension.maker and not rle and is_box_outline(parts, corners):
        parts = ()  # many tools give a box this outline, so that it has a mask
    if not parts and not corners:
        raise ValueError("it has neither a box nor a polygon of three points")
    if parts and corners:
        top_left, bottom_right = corners
        original["box"] = [*top_left, *bottom_right]

    shape = Shape(
        label=label,
        kind=ShapeKind.POLYGON if parts else ShapeKind.BOX,
        parts=parts or (corners,),
        attributes=_attributes(raw, annotation),
        maker=extension.maker or default_maker,
        original=original,
    )
    if not (extension.maker or extension.kind):
        return normalise_attributes(shape), warning
    shape = restore_exported_shape(shape, extension)
    if extension.uncut and frame:
        shape = restore_uncut_shape(shape, extension.uncut, frame)
    return shape, warning


def _split_segmentation(segmentation: object) -> tuple[dict[str, Any] | None, object]:
    """Its run lengths if it is a mask, and what should be its list of polygons."""
    if not segmentation:
        return None, []
    if isinstance(segmentation, dict):
        return segmentation, []
    if isinstance(segmentation, list) and not isinstance(segmentation[0], list):
        return None, [segmentation]  # one polygon, without the list around it
    return None, segmentation


def _attributes(raw: Mapping[str, Any], annotation: _Annotation) -> dict[str, Any]:
    attributes = replace_nans({name: raw[name] for name in raw if name not in _KNOWN_FIELDS})
    if isinstance(attributes.get("attributes"), dict):
        attributes |= attributes.pop("attributes")
    for name in ("iscrowd", "ignore"):
        if annotation.get(name):
            attributes[name] = 1
    return attributes


def _is_valid_area(area: Any) -> bool:
    return type(area) in (int, float) and bool(0 <= area < MAX_COORDINATE**2)


def _parse_polygons(polygons: Sequence[list[float]]) -> tuple[Points, ...]:
    """Points from lists of x, y, x, y. A polygon of under three points is left out."""
    parts = []
    vertex_count = 0
    for polygon in polygons:
        if len(polygon) % 2:
            raise ValueError("a polygon has an odd number of coordinates")
        vertex_count += len(polygon) // 2
        check_vertex_count(vertex_count)
        if len(polygon) >= _MIN_POLYGON_COORDINATES:
            parts.append(tuple(zip(polygon[::2], polygon[1::2], strict=True)))
    return tuple(parts)


def _parse_bbox(bbox: list[float] | None, may_be_zero: bool) -> Points:
    """The top left and bottom right corners, or none. Four zeros usually mean that it has none."""
    if not bbox:
        return ()
    if len(bbox) != 4:
        raise ValueError("bbox needs four numbers")
    if not any(bbox) and not may_be_zero:
        return ()
    x, y, width, height = bbox
    if width < 0:
        x += width
        width = -width
    if height < 0:
        y += height
        height = -height
    return (x, y), (x + width, y + height)


def _trace_mask(rle: Mapping[str, Any], label: str, frame: Frame | None) -> Shape:
    if frame and rle.get("size") != [frame.height, frame.width]:
        raise ValueError("its mask is not of the photo's size")
    mask, left, top = masks.decode_rle(rle)
    return masks.mask_to_shape(label, mask, left, top, frame=None)
