"""COCO JSON: writing labelled photos. What COCO has no field for goes under `epviewer`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core

from epviewer.formats.own import own_photo
from epviewer.geometry import boxes
from epviewer.geometry.outlines import Outlines
from epviewer.geometry.polygons import filled
from epviewer.scene.files import replacing
from epviewer.scene.labels import OWN, Kind, Label, LabelledPhoto, Shape

TOP_LEVEL = ("ignore", "score", "keypoints", "num_keypoints")  # where COCO's readers look for them
DECIMALS = 4
BATCH = 500  # annotations that are in memory at one time


def write_coco(
    path: Path, labels: Sequence[Label], photos: Sequence[LabelledPhoto], info: Mapping[str, Any]
) -> None:
    """Each photo's attributes hold its `file_name`. Every id starts from 1."""
    numbers = {label.name: number for number, label in enumerate(labels, 1)}
    licences: list[dict[str, Any]] = []
    images = [_image(photo) | {"id": image_id} for image_id, photo in enumerate(photos, 1)]
    for image in images:
        if isinstance(licence := image.get("license"), dict):
            licence = {name: value for name, value in licence.items() if name != "id"}
            licences += [licence] * (licence not in licences)
            image["license"] = licences.index(licence) + 1
    head = {
        "info": info,
        "licenses": [licence | {"id": number} for number, licence in enumerate(licences, 1)],
        "categories": [{**c.attributes, "id": numbers[c.name], "name": c.name} for c in labels],
        "images": images,
        "annotations": [],
    }
    shapes = [shape for photo in photos for shape in photo.shapes]
    image_ids = [image_id for image_id, photo in enumerate(photos, 1) for _ in photo.shapes]
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(_json(head).removesuffix(b"]}"))
        for start in range(0, len(shapes), BATCH):
            annotations = [
                {"id": n + 1, "image_id": image_ids[n], "category_id": numbers[shapes[n].label]}
                | geometry
                | _facts(shapes[n])
                for n, geometry in enumerate(_geometries(shapes[start : start + BATCH]), start)
            ]
            file.write(b"," * bool(start) + _json(annotations)[1:-1])
        file.write(b"]}\n")


def _json(value: object) -> bytes:
    """In ASCII, because pycocotools reads it in the locale's encoding."""
    return pydantic_core.to_json(value, ensure_ascii=True, inf_nan_mode="null")


def _image(photo: LabelledPhoto) -> dict[str, Any]:
    own = own_photo(photo, photo.attributes)
    private = "done", "plane", "unsized", "baseline"
    shown = {name: own.pop(name) for name in [*own] if name not in private}
    shown.pop("hash", None)
    size = {"width": photo.frame.width, "height": photo.frame.height}
    return {**photo.attributes, **size, **shown, OWN: own}


def _geometries(shapes: Sequence[Shape]) -> Iterator[dict[str, Any]]:
    drawn = [shape.drawn for shape in shapes]
    outlines = Outlines([part for parts in drawn for part in parts])
    numbers, ends = outlines.points.round(DECIMALS).ravel(), [0, *(2 * outlines.ends).tolist()]
    firsts = np.cumsum([0, *map(len, drawn)])[:-1]
    lows = np.minimum.reduceat(outlines.boxes[:, :2], firsts)
    extents = np.hstack([lows, np.maximum.reduceat(outlines.boxes[:, 2:], firsts)]).tolist()
    stated = (
        shape.box if shape.kind is Kind.ELLIPSE else shape.original.get("box", extent)
        for shape, extent in zip(shapes, extents, strict=True)
    )
    corners = np.reshape([*stated], (-1, 4))
    bboxes = np.hstack([corners[:, :2], boxes.sides(corners)]).round(DECIMALS).tolist()
    for shape, first, parts, bbox in zip(shapes, firsts.tolist(), drawn, bboxes, strict=True):
        closed, area, polygons = shape.closed, shape.original.get("area"), []
        if area is None:
            is_simple = len(parts) == 1 and not outlines.crossing[first]
            area = closed and (outlines.areas[first] if is_simple else filled(parts).area)
            area = round(float(area), DECIMALS)
        if closed and shape.kind is not Kind.BOX:
            own = range(first, first + len(parts))
            polygons = [numbers[ends[n] : ends[n + 1]].tolist() for n in own]
        mask = shape.original.get("segmentation", polygons)
        yield {"bbox": bbox, "area": area, "segmentation": mask}


def _facts(shape: Shape) -> dict[str, Any]:
    own: dict[str, Any] = {"maker": shape.maker}
    if shape.kind not in (Kind.POLYGON, Kind.BOX):
        own |= {"kind": shape.kind, "parts": shape.parts}
    facts: dict[str, Any] = {"iscrowd": int(shape.crowd)}
    for name, value in shape.attributes.items():
        if name != "iscrowd":
            (facts if name in TOP_LEVEL else facts.setdefault("attributes", {}))[name] = value
    facts[OWN] = own
    return facts
