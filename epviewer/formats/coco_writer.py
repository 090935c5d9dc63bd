"""COCO JSON: writing labelled photos. What COCO has no field for goes under `epviewer`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import shapely

from epviewer.geometry import boxes
from epviewer.scene.files import replacing
from epviewer.scene.labels import Kind, Label, LabelledPhoto, Shape

TOP_LEVEL = ("ignore", "score", "keypoints", "num_keypoints")  # where COCO's readers look for them
DECIMALS = 4


def write_coco(
    path: Path, labels: Sequence[Label], photos: Sequence[LabelledPhoto], info: Mapping[str, Any]
) -> None:
    """Each photo's attributes hold its `file_name`. Every id starts from 1."""
    numbers = {label.name: number for number, label in enumerate(labels, 1)}
    licences: list[dict[str, Any]] = []
    images, annotations = [], list[dict[str, Any]]()
    for image_id, photo in enumerate(photos, 1):
        image = _image(photo) | {"id": image_id}
        if isinstance(licence := image.get("license"), dict):
            licence = {name: value for name, value in licence.items() if name != "id"}
            licences += [licence] * (licence not in licences)
            image["license"] = licences.index(licence) + 1
        images.append(image)
        for shape in photo.shapes:
            ids = {"id": len(annotations) + 1, "image_id": image_id}
            annotations.append(ids | {"category_id": numbers[shape.label]} | _annotation(shape))
    coco = {
        "info": info,
        "licenses": [licence | {"id": number} for number, licence in enumerate(licences, 1)],
        "categories": [{**c.attributes, "id": numbers[c.name], "name": c.name} for c in labels],
        "images": images,
        "annotations": annotations,
    }
    with replacing(path) as draft:
        draft.write_text(json.dumps(coco, allow_nan=False) + "\n", encoding="utf-8")


def _image(photo: LabelledPhoto) -> dict[str, Any]:
    own: dict[str, Any] = {"done": photo.done}
    if photo.plane:
        own["plane"] = {k: v for k, v in asdict(photo.plane).items() if k != "photo"}
    optional = {"unlabelled": photo.unlabelled, "split": photo.split}
    size = {"width": photo.frame.width, "height": photo.frame.height}
    return {**photo.attributes, **size, **{k: v for k, v in optional.items() if v}, "epviewer": own}


def _annotation(shape: Shape) -> dict[str, Any]:
    own: dict[str, Any] = {"maker": shape.maker}
    if shape.kind not in (Kind.POLYGON, Kind.BOX):
        own |= {"kind": shape.kind, "parts": shape.parts}
    outlines = shape.outlines if shape.closed else ()
    polygons = [outline.round(DECIMALS).ravel().tolist() for outline in outlines]
    area = shape.original.get("area")
    if area is None:
        filled = shapely.make_valid([shapely.Polygon(outline) for outline in outlines])
        area = round(shapely.union_all(filled).area, DECIMALS)
    rest = {k: v for k, v in shape.attributes.items() if k not in (*TOP_LEVEL, "iscrowd")}
    return {
        "bbox": [round(float(v), DECIMALS) for v in (*shape.box[:2], *boxes.sides(shape.box))],
        "area": area,
        "segmentation": shape.original.get("segmentation", polygons * (shape.kind is not Kind.BOX)),
        "iscrowd": int(shape.crowd),
        **{name: shape.attributes[name] for name in TOP_LEVEL if name in shape.attributes},
        **({"attributes": rest} if rest else {}),
        "epviewer": own,
    }
