"""COCO JSON: writing labelled photos. What COCO has no field for goes under `epviewer`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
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

TOP_LEVEL_ATTRIBUTES = (
    "ignore",
    "score",
    "keypoints",
    "num_keypoints",
)  # where COCO's readers look for them
DECIMALS = 4
BATCH_SIZE = 500  # annotations that are in memory at one time
MIN_BOX_SIDE = 1.0  # pixels, of the box that stands in for a line or a point
_UNDER_OWN = "done", "plane", "unsized", "complete", "hash", "copy_hash", "baseline"  # of an image


def write_coco(
    path: Path,
    labels: Sequence[Label],
    photos: Sequence[LabelledPhoto],
    info: Mapping[str, Any],
    photo_ids: Sequence[int] = (),
) -> None:
    """Each photo's attributes hold its `file_name`. Ids count from 1, unless they are given."""
    by_id = dict(zip(photo_ids or count(1), photos, strict=False))
    numbers = {label.name: number for number, label in enumerate(labels, 1)}
    images = [_image(photo) | {"id": image_id} for image_id, photo in by_id.items()]
    licences = _number_licences(images)
    head = {
        "info": info,
        "licenses": licences,
        "categories": [{**c.attributes, "id": numbers[c.name], "name": c.name} for c in labels],
        "images": images,
        "annotations": [],
    }
    shapes = [shape for photo in photos for shape in photo.shapes]
    image_ids = [image_id for image_id, photo in by_id.items() for _ in photo.shapes]
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.write(_json(head).removesuffix(b"]}"))
        for start in range(0, len(shapes), BATCH_SIZE):
            annotations = [
                {"id": n + 1, "image_id": image_ids[n], "category_id": numbers[shapes[n].label]}
                | geometry
                | _facts(shapes[n])
                for n, geometry in enumerate(_geometries(shapes[start : start + BATCH_SIZE]), start)
            ]
            if start:
                file.write(b",")
            file.write(_json(annotations)[1:-1])
        file.write(b"]}\n")


def _json(value: object) -> bytes:
    """In ASCII, because pycocotools reads it in the locale's encoding."""
    return pydantic_core.to_json(value, ensure_ascii=True, inf_nan_mode="null")


def _image(photo: LabelledPhoto) -> dict[str, Any]:
    added = build_photo_extension(photo, photo.attributes)
    own = {name: value for name, value in added.items() if name in _UNDER_OWN}
    shown = {name: value for name, value in added.items() if name not in _UNDER_OWN}
    size = {"width": photo.frame.width, "height": photo.frame.height}
    return {**photo.attributes, **size, **shown, EXTENSION_KEY: own}


def _number_licences(images: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Puts an id in the place of each image's licence, and returns those that differ."""
    by_content: dict[str, dict[str, Any]] = {}
    for image in images:
        if isinstance(image.get("license"), dict):
            licence = {name: value for name, value in image["license"].items() if name != "id"}
            content = json.dumps(licence, sort_keys=True)
            by_content.setdefault(content, licence | {"id": len(by_content) + 1})
            image["license"] = by_content[content]["id"]
    return list(by_content.values())


def _box_for_open(shape: Shape) -> Floats:
    """For a line or points. With no area, it would have no mask and match no detection."""
    box = shape.extent
    margins = np.maximum(MIN_BOX_SIDE - boxes.sides(box), 0) / 2
    return np.concatenate([box[:2] - margins, box[2:] + margins])


def _polygons(shape: Shape) -> tuple[Points, ...]:
    """Every annotation has some, because `annToMask` raises on an empty segmentation."""
    return (
        shape.outline_points
        if shape.is_closed
        else (as_points(boxes.corners(_box_for_open(shape))),)
    )


def _geometries(shapes: Sequence[Shape]) -> Iterator[dict[str, Any]]:
    drawn = [_polygons(shape) for shape in shapes]
    outlines = OutlineBatch([part for parts in drawn for part in parts])
    numbers = outlines.points.round(DECIMALS).ravel()
    ends = [0, *(2 * outlines.ends).tolist()]  # of each part, among the numbers
    firsts = np.cumsum([0, *map(len, drawn)])[:-1]  # of each shape, among the parts
    lows = np.minimum.reduceat(outlines.boxes[:, :2], firsts)
    extents = np.hstack([lows, np.maximum.reduceat(outlines.boxes[:, 2:], firsts)]).tolist()
    stated = (
        shape.box if shape.kind is ShapeKind.ELLIPSE else shape.original.get("box", extent)
        for shape, extent in zip(shapes, extents, strict=True)
    )
    corners = np.reshape([*stated], (-1, 4))
    bboxes = np.hstack([corners[:, :2], boxes.sides(corners)]).round(DECIMALS).tolist()
    for shape, first, parts, bbox in zip(shapes, firsts.tolist(), drawn, bboxes, strict=True):
        area = shape.original.get("area")
        if area is None:
            is_simple = len(parts) == 1 and not outlines.is_self_intersecting[first]
            area = outlines.areas[first] if is_simple else union_area(list(map(np.array, parts)))
            area = round(float(area), DECIMALS)
        places = range(first, first + len(parts))
        polygons = [numbers[ends[n] : ends[n + 1]].tolist() for n in places]
        mask = shape.original.get("segmentation", polygons)
        yield {"bbox": bbox, "area": area, "segmentation": mask}


def _facts(shape: Shape) -> dict[str, Any]:
    own: dict[str, Any] = {"maker": shape.maker}
    if shape.kind is not ShapeKind.POLYGON:
        own |= {"kind": shape.kind, "parts": shape.parts}
    if not shape.is_closed:
        own["box"] = _box_for_open(shape).tolist()
    facts: dict[str, Any] = {"iscrowd": int(shape.is_crowd)}
    if shape.is_ignored and not shape.is_crowd:  # pycocotools overwrites `ignore` with `iscrowd`
        facts["iscrowd"] = 1
        own["crowd"] = False
    for name, value in shape.attributes.items():
        if name in TOP_LEVEL_ATTRIBUTES:
            facts[name] = value
        elif name != "iscrowd":
            facts.setdefault("attributes", {})[name] = value
    facts[EXTENSION_KEY] = own
    return facts
