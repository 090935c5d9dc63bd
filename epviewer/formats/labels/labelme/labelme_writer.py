"""Writing labelme's JSON: one file beside each photo."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    group_id_allocator,
)
from epviewer.formats.common.privacy import shareable_relative_path
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape, ShapeKind

LABELME_VERSION = "5.7.0"  # of labelme, whose fields these are


def write_folder(out: ExportContext) -> None:
    for photo, name in out.place_photos(""):
        flags = photo.flags
        content = {
            "version": LABELME_VERSION,
            "flags": flags,
            "shapes": list(_shapes(photo, out)),
            "imagePath": _image_path(photo, name, out),
            "imageData": None,
            "imageHeight": photo.frame.height,
            "imageWidth": photo.frame.width,
            EXTENSION_KEY: build_photo_extension(photo, ["flags"] * bool(flags)),
        }
        out.write_text(name.with_suffix(".json"), json.dumps(content, allow_nan=False) + "\n")


def _image_path(photo: LabelledPhoto, name: PurePosixPath, out: ExportContext) -> str:
    """The way from a file of labels to its photo."""
    if out.with_photos:
        return name.name
    start = out.final_folder / name.parent
    if way := shareable_relative_path(
        start, photo.path, named=photo.attributes["file_name"], root=out.photo_root
    ):
        return way
    out.messages.add_note("file", "that labelme will open once its photo is put beside it")
    return photo.path.name


def _shapes(photo: LabelledPhoto, out: ExportContext) -> Iterator[dict[str, Any]]:
    groups = group_id_allocator(photo.shapes)
    for number, shape in enumerate(photo.shapes):
        pieces = _pieces(shape, out)
        attributes = shape.attributes
        flags = {name: value for name, value in attributes.items() if isinstance(value, bool)}
        text = attributes.get("description")
        description = {"description": text} if text and isinstance(text, str) else {}
        group = groups(shape, len(pieces))
        whole = number if pieces[1:] else None
        native = [*flags, *description, *["group_id"] * (group is not None and whole is None)]
        for index, piece in enumerate(pieces):
            stands_in = not index and shape.kind in (ShapeKind.ELLIPSE, ShapeKind.POINT)
            own = build_shape_extension(shape, native, stands_in, whole)
            common = {"group_id": group, "description": "", "flags": flags, "mask": None}
            yield {"label": shape.label, **common, **description, **piece, EXTENSION_KEY: own}
        out.note_extension_attributes(own)


def _pieces(shape: Shape, out: ExportContext) -> list[dict[str, Any]]:
    if found := masks.stored_mask(shape):
        mask, left, top = found
        corners = [[left, top], [left + mask.shape[1] - 1, top + mask.shape[0] - 1]]
        return [{"shape_type": "mask", "points": corners, "mask": masks.encode_base64_png(mask)}]
    if shape.kind is ShapeKind.BOX:
        return [{"shape_type": "rectangle", "points": shape.box.reshape(2, 2).tolist()}]
    if shape.kind is ShapeKind.POINT:
        return [{"shape_type": "point", "points": [p]} for part in shape.parts for p in part]
    if shape.kind is ShapeKind.POLYLINE:
        return [{"shape_type": "linestrip" if p[2:] else "line", "points": p} for p in shape.parts]
    if shape.kind is ShapeKind.ELLIPSE:
        rim = Ellipse.from_five_points(np.array(shape.parts[0]))
        if rim.major - rim.minor < 1e-3:
            return [
                {"shape_type": "circle", "points": [[rim.x, rim.y], [rim.x + rim.major, rim.y]]}
            ]
        out.note_substitution(shape, "a polygon")
    return [{"shape_type": "polygon", "points": part} for part in shape.outline_points]


write = write_folder  # until services/exporting.py uses the table
