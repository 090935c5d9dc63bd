"""labelme's JSON, of any version: one file a photo."""

import base64
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, parse_extension
from epviewer.formats.common.parsing import parse_frame, parse_points, read_json, replace_nans
from epviewer.formats.common.pieces import ShapePiece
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

_KIND_BY_SHAPE_TYPE = {  # for the types whose points are taken as they are
    "polygon": ShapeKind.POLYGON,
    "oriented_rectangle": ShapeKind.POLYGON,
    "rotation": ShapeKind.POLYGON,
    "line": ShapeKind.POLYLINE,
    "linestrip": ShapeKind.POLYLINE,
    "point": ShapeKind.POINT,
    "points": ShapeKind.POINT,
}
_PHOTO_FIELDS = {
    "version",
    "shapes",
    "imagePath",
    "imageData",
    "imageWidth",
    "imageHeight",
    EXTENSION_KEY,
}
_SHAPE_FIELDS = {"label", "points", "shape_type", "mask", "flags", EXTENSION_KEY}
_COLOUR_FIELDS = {"lineColor", "fillColor", "line_color", "fill_color"}  # of old versions


def recognises(_file: Path, content: object) -> bool:
    return isinstance(content, dict) and isinstance(content.get("shapes"), list)


def read(listing: LabelListing, file: Path, content: dict[str, Any]) -> None:
    """Add one file's photo to the listing."""
    name = parse_photo_name(content.get("imagePath") or file.name)
    if name.lower().endswith(".json"):  # some versions name the file that has the image inside
        name = name[: -len(".json")] + ANY_SUFFIX
    photo = ListedPhoto(
        label_file=file,
        name=name,
        frame=parse_frame(content.get("imageWidth"), content.get("imageHeight")),
        search_folders=[file.parent],
        dataset_folder=listing.dataset_folder_of(file),
        may_share_file_stem=True,
        attributes=_unknown_fields(content, _PHOTO_FIELDS),
    )
    if content.get("imageData"):
        photo.read_embedded_image = partial(_read_embedded_image, file)
    pieces = []
    for index, raw in enumerate(content["shapes"]):
        if not isinstance(raw, dict):
            raw = {}
        with listing.catch_shape_errors(photo, f"shapes[{index}]", raw.get("label")):
            shape = _parse_shape(raw, listing.register_label(raw.get("label"), file), photo)
            flags = replace_nans(raw["flags"]) if isinstance(raw.get("flags"), dict) else {}
            shape = replace(shape, attributes=flags | _unknown_fields(raw, _SHAPE_FIELDS))
            extension = parse_extension(EMPTY_SHAPE_EXTENSION, raw.get(EXTENSION_KEY))
            pieces.append(ShapePiece(shape, extension))
    listing.add_photo(photo, pieces, content.get(EXTENSION_KEY))


def _unknown_fields(raw: dict[str, Any], known_fields: set[str]) -> dict[str, Any]:
    """The other fields that are not empty, to be kept as attributes."""
    fields = {}
    for name, value in raw.items():
        is_known = name in known_fields or name in _COLOUR_FIELDS
        if not is_known and value not in (None, "", {}, []):
            fields[name] = value
    return replace_nans(fields)


def _read_embedded_image(file: Path) -> bytes:
    try:
        return base64.b64decode(read_json(file)["imageData"])
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{file}: the photo inside it is damaged") from error


def _parse_shape(raw: dict[str, Any], label: str, photo: ListedPhoto) -> Shape:
    shape_type = str(raw.get("shape_type") or "polygon")
    points = parse_points(raw.get("points"))
    if shape_type in _KIND_BY_SHAPE_TYPE:
        return validate_shape(Shape(label, _KIND_BY_SHAPE_TYPE[shape_type], (points,)))
    if shape_type not in ("rectangle", "circle", "mask"):
        raise ValueError(f"epviewer has no shape like a {shape_type[:40]}")
    has_four_corners = shape_type == "rectangle" and len(points) == 4
    if len(points) != 2 and not has_four_corners:
        raise ValueError(f"a {shape_type} needs 2 points")
    if shape_type == "circle":
        (x, y), rim_point = points
        radius = math.dist((x, y), rim_point)
        return ellipse_shape(label, Ellipse(x, y, radius, radius))
    box = boxes.bounding_box(np.array(points))
    if shape_type == "mask" and isinstance(raw.get("mask"), str):
        mask = masks.read_mask(photo.label_file, base64.b64decode(raw["mask"]))
        return masks.mask_to_shape(label, mask, int(box[0]), int(box[1]), photo.frame)
    if has_four_corners and not _is_axis_aligned(points, box):
        return validate_shape(Shape(label, ShapeKind.POLYGON, (points,)))
    return box_shape(label, box)


def _is_axis_aligned(corners: Points, box: Floats) -> bool:
    """Whether each of a rectangle's corners is one of its box's."""
    gaps = np.abs(np.array(corners)[:, None] - np.reshape(box, (2, 2)))  # (corners, sides, axes)
    return bool(gaps.min(axis=1).max() <= AXIS_ALIGNED_TOLERANCE)
