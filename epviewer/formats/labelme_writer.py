"""Writing labelme's JSON: one file beside each photo."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from epviewer.formats import masks
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.own import groups_of, own_photo, own_shape
from epviewer.formats.privacy import discreet_way
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.labels import OWN, Kind, LabelledPhoto, Shape

VERSION = "5.7.0"  # of labelme, whose fields these are


def write(out: Outgoing) -> None:
    for photo, name in out.placed(""):
        flags = photo.flags
        content = {
            "version": VERSION,
            "flags": flags,
            "shapes": list(_shapes(photo, out)),
            "imagePath": _image_path(photo, name, out),
            "imageData": None,
            "imageHeight": photo.frame.height,
            "imageWidth": photo.frame.width,
            OWN: own_photo(photo, ["flags"] * bool(flags)),
        }
        out.write(name.with_suffix(".json"), json.dumps(content, allow_nan=False) + "\n")


def _image_path(photo: LabelledPhoto, name: PurePosixPath, out: Outgoing) -> str:
    """The way from a file of labels to its photo."""
    if out.with_photos:
        return name.name
    start = out.final / name.parent
    if way := discreet_way(start, photo.path, named=photo.attributes["file_name"], root=out.root):
        return way
    out.remarks.note("file", "that labelme will open once its photo is put beside it")
    return photo.path.name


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
