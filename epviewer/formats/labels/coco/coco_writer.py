"""COCO JSON: writing labelled photos. What COCO has no field for goes under `epviewer`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core

from epviewer.formats.common.extension import build_photo_extension
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.geometry.polygons import union_area
from epviewer.records.labels import (
    EXTENSION_KEY,
    Label,
    LabelledPhoto,
    Points,
    Shape,
    ShapeKind,
    as_points,
)
from epviewer.util.files import atomic_write

# COCO's readers look for these in the annotation itself. Others go under its `attributes`.
TOP_LEVEL_ATTRIBUTES = ("ignore", "score", "keypoints", "num_keypoints")
DECIMALS = 4
MIN_BOX_SIDE = 1.0  # pixels, of the box that is written for a line or a point
# The fields of a photo's extension that stay under `epviewer`. The others go in the image itself.
_EXTENSION_ONLY_FIELDS = ("done", "plane", "unsized", "complete", "hash", "copy_hash", "baseline")


def write_coco(
    path: Path,
    labels: Sequence[Label],
    photos: Sequence[LabelledPhoto],
    info: Mapping[str, Any],
    photo_ids: Sequence[int] = (),
) -> None:
    """Write photos, each with the attribute `file_name`. Ids count from 1 unless they are given."""
    photos_by_id = dict(zip(photo_ids or range(1, len(photos) + 1), photos, strict=True))
    category_ids = {label.name: index + 1 for index, label in enumerate(labels)}
    images = [_image(photo) | {"id": image_id} for image_id, photo in photos_by_id.items()]
    licences = _extract_licences(images)
    content = {
        "info": info,
        "licenses": licences,
        "categories": [
            {**label.attributes, "id": category_ids[label.name], "name": label.name}
            for label in labels
        ],
        "images": images,
        "annotations": _annotations(photos_by_id, category_ids),
    }
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        # In ASCII, because pycocotools reads it in the locale's encoding.
        file.write(pydantic_core.to_json(content, ensure_ascii=True, inf_nan_mode="null"))
        file.write(b"\n")


def _image(photo: LabelledPhoto) -> dict[str, Any]:
    image = {**photo.attributes, "width": photo.frame.width, "height": photo.frame.height}
    extension = {}
    for name, value in build_photo_extension(photo, native=photo.attributes).items():
        if name in _EXTENSION_ONLY_FIELDS:
            extension[name] = value
        else:
            image[name] = value
    image[EXTENSION_KEY] = extension
    return image


def _extract_licences(images: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Put an id in the place of each image's licence, and return the distinct licences."""
    licences_by_text: dict[str, dict[str, Any]] = {}
    for image in images:
        if isinstance(image.get("license"), dict):
            licence = {name: value for name, value in image["license"].items() if name != "id"}
            text = json.dumps(licence, sort_keys=True)
            licences_by_text.setdefault(text, licence | {"id": len(licences_by_text) + 1})
            image["license"] = licences_by_text[text]["id"]
    return list(licences_by_text.values())


def _annotations(
    photos_by_id: Mapping[int, LabelledPhoto], category_ids: Mapping[str, int]
) -> list[dict[str, Any]]:
    annotations: list[dict[str, Any]] = []
    for image_id, photo in photos_by_id.items():
        for shape, area in zip(photo.shapes, _areas(photo.shapes), strict=True):
            polygons = [np.array(polygon, float) for polygon in _polygons(shape)]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": category_ids[shape.label],
                    "bbox": _bbox(shape, polygons),
                    "area": area,
                    "segmentation": _segmentation(shape, polygons),
                    **_attribute_fields(shape),
                }
            )
    return annotations


def _polygons(shape: Shape) -> tuple[Points, ...]:
    """A shape's polygons. Each has some, because `annToMask` raises on an empty segmentation."""
    if shape.is_closed:
        return shape.outline_points
    return (as_points(boxes.corners(_substitute_box(shape))),)


def _substitute_box(shape: Shape) -> Floats:
    """The box for a line or points. With no area, it would have no mask and match no detection."""
    box = shape.extent
    margins = np.maximum(MIN_BOX_SIDE - boxes.sides(box), 0) / 2
    return np.concatenate([box[:2] - margins, box[2:] + margins])


def _bbox(shape: Shape, polygons: Sequence[Floats]) -> Any:
    """A list of the left, top, width and height, in pixels."""
    if shape.kind is ShapeKind.ELLIPSE or "box" in shape.original:
        box = shape.box
    else:
        box = boxes.bounding_box(np.concatenate(polygons))
    return np.concatenate([box[:2], boxes.sides(box)]).round(DECIMALS).tolist()


def _segmentation(shape: Shape, polygons: Sequence[Floats]) -> Any:
    """The run lengths that the shape was imported with, or else a list of x, y, x, y a polygon."""
    if "segmentation" in shape.original:
        return shape.original["segmentation"]
    return [polygon.round(DECIMALS).ravel().tolist() for polygon in polygons]


def _areas(shapes: Sequence[Shape]) -> list[float]:
    """Each shape's area in square pixels: the one that it was imported with, or its polygons'."""
    areas: list[Any] = [shape.original.get("area") for shape in shapes]
    unmeasured = {
        index: _polygons(shape) for index, shape in enumerate(shapes) if areas[index] is None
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


def _attribute_fields(shape: Shape) -> dict[str, Any]:
    """An annotation's fields but for its ids and its geometry."""
    extension: dict[str, Any] = {"maker": shape.maker}
    if shape.kind is not ShapeKind.POLYGON:
        extension["kind"] = shape.kind
        extension["parts"] = shape.parts
    if not shape.is_closed:
        extension["box"] = _substitute_box(shape).tolist()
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
