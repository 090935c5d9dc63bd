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
    draft_fields,
)
from epviewer.formats.common.pieces import GroupIdAllocator
from epviewer.formats.common.privacy import shareable_relative_path
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape, ShapeKind

LABELME_VERSION = "5.7.0"  # whose fields these are
CIRCLE_TOLERANCE = 1e-3  # pixels by which a circle's two radii may differ


def write_folder(context: ExportContext) -> None:
    for photo, name in context.place_photos(""):
        native = ["flags"] if photo.flags else []
        content = {
            "version": LABELME_VERSION,
            "flags": photo.flags,
            "shapes": list(_shape_entries(photo, context)),
            "imagePath": _image_path(photo, name, context),
            "imageData": None,
            "imageHeight": photo.frame.height,
            "imageWidth": photo.frame.width,
            EXTENSION_KEY: build_photo_extension(photo, native),
        }
        context.write_text(name.with_suffix(".json"), json.dumps(content, allow_nan=False) + "\n")


def _image_path(photo: LabelledPhoto, name: PurePosixPath, context: ExportContext) -> str:
    """The relative path from a file of labels to its photo."""
    if context.with_photos:
        return name.name
    relative_path = shareable_relative_path(
        start=context.final_folder / name.parent,
        photo=photo.path,
        exported_name=photo.attributes["file_name"],
        root=context.photo_root,
    )
    if relative_path:
        return relative_path
    context.messages.add_note("file", "that labelme will open once its photo is put beside it")
    return photo.path.name


def _shape_entries(photo: LabelledPhoto, context: ExportContext) -> Iterator[dict[str, Any]]:
    """An entry for each piece of each shape."""
    groups = GroupIdAllocator(photo.shapes)
    for shape_index, shape in enumerate(photo.shapes):
        geometries = _piece_geometries(shape, context)
        group_id = groups.group_id(shape, len(geometries))
        whole = shape_index if len(geometries) > 1 else None
        flags = {name: value for name, value in shape.attributes.items() if isinstance(value, bool)}
        description = shape.attributes.get("description")
        if not isinstance(description, str):
            description = ""
        native = list(flags)
        if description:
            native.append("description")
        if group_id is not None and whole is None:
            native.append("group_id")

        for piece_index, geometry in enumerate(geometries):
            is_substituted = piece_index == 0 and shape.kind in (ShapeKind.ELLIPSE, ShapeKind.POINT)
            extension = build_shape_extension(shape, native, is_substituted, whole)
            yield {
                "label": shape.label,
                "group_id": group_id,
                "description": description,
                "flags": flags,
                "mask": None,
                **geometry,
                **draft_fields(shape),
                EXTENSION_KEY: extension,
            }
        context.note_extension_attributes(extension)


def _piece_geometries(shape: Shape, context: ExportContext) -> list[dict[str, Any]]:
    """The `shape_type` and `points` of each piece in which a shape is written."""
    if stored := masks.stored_mask(shape):
        mask, left, top = stored
        height, width = mask.shape
        corners = [[left, top], [left + width - 1, top + height - 1]]
        return [{"shape_type": "mask", "points": corners, "mask": masks.encode_base64_png(mask)}]
    if shape.kind is ShapeKind.BOX:
        return [{"shape_type": "rectangle", "points": shape.box.reshape(2, 2).tolist()}]
    if shape.kind is ShapeKind.POINT:
        points = [point for part in shape.parts for point in part]
        return [{"shape_type": "point", "points": [point]} for point in points]
    if shape.kind is ShapeKind.POLYLINE:
        return [
            {"shape_type": "linestrip" if len(part) > 2 else "line", "points": part}
            for part in shape.parts
        ]
    if shape.kind is ShapeKind.ELLIPSE:
        ellipse = Ellipse.from_five_points(np.array(shape.parts[0]))
        if ellipse.major - ellipse.minor < CIRCLE_TOLERANCE:
            centre = [ellipse.x, ellipse.y]
            rim_point = [ellipse.x + ellipse.major, ellipse.y]
            return [{"shape_type": "circle", "points": [centre, rim_point]}]
        context.note_substitution(shape, "a polygon")
    return [{"shape_type": "polygon", "points": part} for part in shape.outline_points]
