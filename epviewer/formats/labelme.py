"""labelme's JSON, of any version: one file a photo."""

import base64
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats import masks
from epviewer.formats.listing import Listed, Listing, checked, ellipse_shape, photo_name
from epviewer.formats.own import NO_SHAPE, Piece, read_own
from epviewer.formats.parsing import plain, points, read_json, stated_frame
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, Points, Shape, box_shape
from epviewer.scene.names import ANY_SUFFIX

STRAIGHT = 0.5  # pixels by which a rectangle's corner may miss that of its box

_KINDS = {
    **dict.fromkeys(("polygon", "oriented_rectangle", "rotation"), Kind.POLYGON),
    **dict.fromkeys(("line", "linestrip"), Kind.POLYLINE),
    **dict.fromkeys(("point", "points"), Kind.POINT),
}
_OF_PHOTO = {"version", "shapes", "imagePath", "imageData", "imageWidth", "imageHeight", OWN}
_OF_SHAPE = {"label", "points", "shape_type", "mask", "flags", OWN}
_COLOURS = {"lineColor", "fillColor", "line_color", "fill_color"}  # of old versions' drawing


def recognises(content: object) -> bool:
    return isinstance(content, dict) and isinstance(content.get("shapes"), list)


def read(listing: Listing, file: Path, content: dict[str, Any]) -> None:
    name = photo_name(content.get("imagePath") or file.name)
    if name.lower().endswith(".json"):  # some versions name the file that has the image inside
        name = name[:-5] + ANY_SUFFIX
    frame = stated_frame(content.get("imageWidth"), content.get("imageHeight"))
    photo = Listed(file, name, frame, [file.parent], listing.within(file), twin=True)
    photo.attributes = _others(content, _OF_PHOTO)
    photo.embedded = partial(_embedded, file) if content.get("imageData") else None
    pieces = []
    for number, raw in enumerate(content["shapes"]):
        raw = raw if isinstance(raw, dict) else {}
        with listing.shape(photo, f"shapes[{number}]", raw.get("label")):
            shape = _shape(raw, listing.label(raw.get("label"), file), photo)
            flags = plain(raw["flags"]) if isinstance(raw.get("flags"), dict) else {}
            shape = replace(shape, attributes=flags | _others(raw, _OF_SHAPE))
            pieces.append(Piece(shape, read_own(NO_SHAPE, raw.get(OWN))))
    listing.add(photo, pieces, content.get(OWN))


def _others(raw: dict[str, Any], known: set[str]) -> dict[str, Any]:
    said = (name for name in raw if name not in known and name not in _COLOURS)
    return plain({name: raw[name] for name in said if raw[name] not in (None, "", {}, [])})


def _embedded(file: Path) -> bytes:
    try:
        return base64.b64decode(read_json(file)["imageData"])
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{file}: the photo inside it is damaged") from error


def _is_upright(corners: Points, box: Floats) -> bool:
    """Whether each of a rectangle's corners is one of its box's."""
    gaps = np.abs(np.array(corners)[:, None] - np.reshape(box, (2, 2)))
    return bool(gaps.min(axis=1).max() <= STRAIGHT)


def _shape(raw: dict[str, Any], label: str, photo: Listed) -> Shape:
    kind, given = str(raw.get("shape_type") or "polygon"), points(raw.get("points"))
    if kind in _KINDS:
        return checked(Shape(label, _KINDS[kind], (given,)))
    if kind not in ("rectangle", "circle", "mask"):
        raise ValueError(f"epviewer has no shape like a {kind[:40]}")
    if len(given) != 2 and not (kind == "rectangle" and len(given) == 4):
        raise ValueError(f"a {kind} needs 2 points")
    box = boxes.around(np.array(given))
    if kind == "circle":
        return ellipse_shape(label, Ellipse(*given[0], math.dist(*given), math.dist(*given)))
    if kind == "mask" and isinstance(raw.get("mask"), str):
        mask = masks.read_mask(photo.file, base64.b64decode(raw["mask"]))
        return masks.traced(label, mask, int(box[0]), int(box[1]), photo.frame)
    if len(given) == 4 and not _is_upright(given, box):
        return checked(Shape(label, Kind.POLYGON, (given,)))
    return box_shape(label, box)
