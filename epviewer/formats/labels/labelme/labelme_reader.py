"""labelme's JSON, of any version: one file a photo."""

import base64
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, ShapePiece, parse_extension
from epviewer.formats.common.parsing import parse_frame, parse_points, read_json, replace_nans
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    ellipse_shape,
    parse_photo_name,
    validate_shape,
)
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.photos.name_matching import ANY_SUFFIX
from epviewer.records.labels import EXTENSION_KEY, Points, Shape, ShapeKind, box_shape
from epviewer.util.errors import UserError

AXIS_ALIGNED_TOLERANCE = 0.5  # pixels by which a rectangle's corner may miss that of its box

_KINDS = {
    **dict.fromkeys(("polygon", "oriented_rectangle", "rotation"), ShapeKind.POLYGON),
    **dict.fromkeys(("line", "linestrip"), ShapeKind.POLYLINE),
    **dict.fromkeys(("point", "points"), ShapeKind.POINT),
}
_OF_PHOTO = {
    "version",
    "shapes",
    "imagePath",
    "imageData",
    "imageWidth",
    "imageHeight",
    EXTENSION_KEY,
}
_OF_SHAPE = {"label", "points", "shape_type", "mask", "flags", EXTENSION_KEY}
_COLOURS = {"lineColor", "fillColor", "line_color", "fill_color"}  # of old versions' drawing


def recognises(_file: Path, content: object) -> bool:
    return isinstance(content, dict) and isinstance(content.get("shapes"), list)


def read(listing: LabelListing, file: Path, content: dict[str, Any]) -> None:
    name = parse_photo_name(content.get("imagePath") or file.name)
    if name.lower().endswith(".json"):  # some versions name the file that has the image inside
        name = name[:-5] + ANY_SUFFIX
    frame = parse_frame(content.get("imageWidth"), content.get("imageHeight"))
    photo = ListedPhoto(
        file, name, frame, [file.parent], listing.dataset_folder_of(file), may_share_file_stem=True
    )
    photo.attributes = _others(content, _OF_PHOTO)
    photo.read_embedded_image = partial(_embedded, file) if content.get("imageData") else None
    pieces = []
    for number, raw in enumerate(content["shapes"]):
        raw = raw if isinstance(raw, dict) else {}
        with listing.catch_shape_errors(photo, f"shapes[{number}]", raw.get("label")):
            shape = _shape(raw, listing.register_label(raw.get("label"), file), photo)
            flags = replace_nans(raw["flags"]) if isinstance(raw.get("flags"), dict) else {}
            shape = replace(shape, attributes=flags | _others(raw, _OF_SHAPE))
            pieces.append(
                ShapePiece(shape, parse_extension(EMPTY_SHAPE_EXTENSION, raw.get(EXTENSION_KEY)))
            )
    listing.add_photo(photo, pieces, content.get(EXTENSION_KEY))


def _others(raw: dict[str, Any], known: set[str]) -> dict[str, Any]:
    said = (name for name in raw if name not in known and name not in _COLOURS)
    return replace_nans({name: raw[name] for name in said if raw[name] not in (None, "", {}, [])})


def _embedded(file: Path) -> bytes:
    try:
        return base64.b64decode(read_json(file)["imageData"])
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{file}: the photo inside it is damaged") from error


def _is_upright(corners: Points, box: Floats) -> bool:
    """Whether each of a rectangle's corners is one of its box's."""
    gaps = np.abs(np.array(corners)[:, None] - np.reshape(box, (2, 2)))
    return bool(gaps.min(axis=1).max() <= AXIS_ALIGNED_TOLERANCE)


def _shape(raw: dict[str, Any], label: str, photo: ListedPhoto) -> Shape:
    kind = str(raw.get("shape_type") or "polygon")
    given = parse_points(raw.get("points"))
    if kind in _KINDS:
        return validate_shape(Shape(label, _KINDS[kind], (given,)))
    if kind not in ("rectangle", "circle", "mask"):
        raise ValueError(f"epviewer has no shape like a {kind[:40]}")
    if len(given) != 2 and not (kind == "rectangle" and len(given) == 4):
        raise ValueError(f"a {kind} needs 2 points")
    box = boxes.bounding_box(np.array(given))
    if kind == "circle":
        return ellipse_shape(label, Ellipse(*given[0], math.dist(*given), math.dist(*given)))
    if kind == "mask" and isinstance(raw.get("mask"), str):
        mask = masks.read_mask(photo.label_file, base64.b64decode(raw["mask"]))
        return masks.mask_to_shape(label, mask, int(box[0]), int(box[1]), photo.frame)
    if len(given) == 4 and not _is_upright(given, box):
        return validate_shape(Shape(label, ShapeKind.POLYGON, (given,)))
    return box_shape(label, box)
