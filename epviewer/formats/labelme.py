"""labelme's JSON, of any version: one file a photo."""

import base64
import json
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats import masks
from epviewer.formats.listing import Listed, Listing, checked, ellipse_shape, photo_name
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.own import NO_SHAPE, Piece, groups_of, own_photo, own_shape, read_own
from epviewer.formats.parsing import plain, points, read_json, stated_frame
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, LabelledPhoto, Shape, box_shape
from epviewer.scene.names import ANY_SUFFIX

VERSION = "5.7.0"  # of labelme, whose fields these are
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
    return box_shape(label, box)


def write(out: Outgoing) -> None:
    for photo, name in out.placed(""):
        beside = name.name
        if not out.with_photos:
            beside = photo.path.as_posix()
            with suppress(ValueError):  # on another Windows drive
                beside = Path(os.path.relpath(photo.path, out.final / name.parent)).as_posix()
        flags = photo.flags
        content = {
            "version": VERSION,
            "flags": flags,
            "shapes": list(_shapes(photo, out)),
            "imagePath": beside,
            "imageData": None,
            "imageHeight": photo.frame.height,
            "imageWidth": photo.frame.width,
            OWN: own_photo(photo, ["flags"] * bool(flags)),
        }
        out.write(name.with_suffix(".json"), json.dumps(content, allow_nan=False) + "\n")


def _shapes(photo: LabelledPhoto, out: Outgoing) -> Iterator[dict[str, Any]]:
    groups = groups_of(photo.shapes)
    for number, shape in enumerate(photo.shapes):
        pieces, attributes = _pieces(shape, out), shape.attributes
        flags = {name: value for name, value in attributes.items() if isinstance(value, bool)}
        text = attributes.get("description")
        description = {"description": text} if text and isinstance(text, str) else {}
        group, whole = groups(shape, len(pieces)), number if pieces[1:] else None
        native = [*flags, *description, *["group_id"] * (group is not None and whole is None)]
        for index, piece in enumerate(pieces):
            stands_in = not index and shape.kind in (Kind.ELLIPSE, Kind.POINT)
            own = own_shape(shape, native, stands_in, whole)
            common = {"group_id": group, "description": "", "flags": flags, "mask": None}
            yield {"label": shape.label, **common, **description, **piece, OWN: own}
        out.kept_aside(own)


def _pieces(shape: Shape, out: Outgoing) -> list[dict[str, Any]]:
    if found := masks.mask_of(shape):
        mask, left, top = found
        corners = [[left, top], [left + mask.shape[1] - 1, top + mask.shape[0] - 1]]
        return [{"shape_type": "mask", "points": corners, "mask": masks.as_base64(mask)}]
    if shape.kind is Kind.BOX:
        return [{"shape_type": "rectangle", "points": shape.box.reshape(2, 2).tolist()}]
    if shape.kind is Kind.POINT:
        return [{"shape_type": "point", "points": [p]} for part in shape.parts for p in part]
    if shape.kind is Kind.POLYLINE:
        return [{"shape_type": "linestrip" if p[2:] else "line", "points": p} for p in shape.parts]
    if shape.kind is Kind.ELLIPSE:
        rim = Ellipse.through(np.array(shape.parts[0]))
        if rim.major - rim.minor < 1e-3:
            return [
                {"shape_type": "circle", "points": [[rim.x, rim.y], [rim.x + rim.major, rim.y]]}
            ]
        out.stood_in(shape, "a polygon")
    return [{"shape_type": "polygon", "points": part} for part in shape.drawn]
