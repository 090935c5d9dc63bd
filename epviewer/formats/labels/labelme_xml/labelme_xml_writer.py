"""Writing MIT's LabelMe XML: one file a photo, under Annotations, beside Images."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    parent_indices,
    serialise_extension,
)
from epviewer.formats.common.parsing import add_child, format_decimal, is_truthy, serialise_xml
from epviewer.formats.labels.labelme_xml.labelme_xml_reader import BOOLEAN_TAGS
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, ShapeKind


def write_folder(out: ExportContext) -> None:
    for photo, name in out.place_photos("Images"):
        root = Element("annotation")
        add_child(root, "filename", name.name)
        add_child(root, "folder", "/".join(name.parent.parts))
        add_child(root, "imagesize", nrows=photo.frame.height, ncols=photo.frame.width)
        _write_objects(root, photo, out)
        add_child(root, EXTENSION_KEY, serialise_extension(build_photo_extension(photo)))
        out.write_text(PurePosixPath("Annotations", name.with_suffix(".xml")), serialise_xml(root))


def _write_objects(root: Element, photo: LabelledPhoto, out: ExportContext) -> None:
    """An object has one polygon, so a shape's further parts come last, as objects of their own."""
    shapes = photo.shapes
    parents = parent_indices(photo.shapes)
    pieces = [(number, 0) for number in range(len(shapes))]
    pieces += [(n, part) for n, shape in enumerate(shapes) for part in range(1, len(shape.parts))]
    children = defaultdict(list)
    for one, parent in parents.items():
        children[parent].append(str(one))
    for identity, (number, part) in enumerate(pieces):
        shape = shapes[number]
        element = add_child(root, "object", name=shape.label, deleted=0)
        native = _write_attributes(element, shape.attributes)
        add_child(
            element, "parts", hasparts=",".join(children[identity]), ispartof=parents.get(identity)
        )
        add_child(element, "id", identity)
        if shape.kind is ShapeKind.BOX:
            add_child(element, "type", "bounding_box")
        polygon = add_child(element, "polygon", username=shape.attributes.get("username"))
        for x, y in shape.outline_points[part]:
            add_child(polygon, "pt", x=format_decimal(x), y=format_decimal(y))
        stands_in = shape.kind not in (ShapeKind.POLYGON, ShapeKind.BOX)
        own = build_shape_extension(shape, native, stands_in, number if shape.parts[1:] else None)
        add_child(element, EXTENSION_KEY, serialise_extension(own))
        if not part:
            out.note_extension_attributes(own)
            if stands_in or "segmentation" in shape.original:
                out.note_substitution(shape, "a polygon")
            if shape.parts[1:]:
                out.messages.add_note("shape", "of several parts, written as an object for each")


def _write_attributes(element: Element, attributes: Mapping[str, Any]) -> list[str]:
    """Returns the names of those for which there was a place."""
    for name, words in BOOLEAN_TAGS.items():
        add_child(element, name, words[is_truthy(attributes.get(name))])
    texts = [n for n in ("attributes", "date", "username") if isinstance(attributes.get(n), str)]
    for name in ("attributes", "date"):
        add_child(element, name, attributes[name] if name in texts else None)
    return texts + [name for name in BOOLEAN_TAGS if attributes.get(name) is True]


write = write_folder  # until services/exporting.py uses the table
