"""Writing MIT's LabelMe XML: one file a photo, under Annotations, beside Images."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    draft_fields,
    serialise_extension,
)
from epviewer.formats.common.parsing import add_child, format_decimal, is_truthy, serialise_xml
from epviewer.formats.common.pieces import parent_indices
from epviewer.formats.labels.labelme_xml.labelme_xml_reader import BOOLEAN_TAGS
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.records.labels import EXTENSION_KEY, Points, Shape, ShapeKind

_EMPTY_POINT = "<pt />"
_POINT_SEPARATOR = "\n      "  # as deep as a polygon's children are indented


def write_folder(context: ExportContext) -> None:
    for photo, name in context.place_photos("Images"):
        root = Element("annotation")
        add_child(root, "filename", name.name)
        add_child(root, "folder", "/".join(name.parent.parts))
        add_child(root, "imagesize", nrows=photo.frame.height, ncols=photo.frame.width)
        outlines = _add_objects(root, photo.shapes, context)
        add_child(root, EXTENSION_KEY, serialise_extension(build_photo_extension(photo)))
        text = _with_points(serialise_xml(root), outlines)
        context.write_text(PurePosixPath("Annotations", name.with_suffix(".xml")), text)


def _with_points(text: str, outlines: Sequence[Points]) -> str:
    """Put each outline in the place of an empty point. An element for each is far slower."""
    first, *others = text.split(_EMPTY_POINT)
    pieces = [first]
    for outline, following in zip(outlines, others, strict=True):
        points = [
            f"<pt><x>{format_decimal(x)}</x><y>{format_decimal(y)}</y></pt>" for x, y in outline
        ]
        pieces += [_POINT_SEPARATOR.join(points), following]
    return "".join(pieces)


def _add_objects(root: Element, shapes: Sequence[Shape], context: ExportContext) -> list[Points]:
    """An object has one polygon, so a shape's further outlines come last, as objects of their own.

    The first outline's object therefore has the shape's index as its id.
    Each polygon gets one empty point, and the outlines that belong there are returned.
    """
    pieces = [(shape_index, 0) for shape_index in range(len(shapes))]
    for shape_index, shape in enumerate(shapes):
        pieces += [(shape_index, outline_index) for outline_index in range(1, len(shape.parts))]
    parents = parent_indices(shapes)
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(str(child))

    outlines = []
    for object_id, (shape_index, outline_index) in enumerate(pieces):
        shape = shapes[shape_index]
        element = add_child(root, "object", name=shape.label, deleted=0, **draft_fields(shape))
        native = _add_attributes(element, shape.attributes)
        child_ids = ",".join(children[object_id])
        add_child(element, "parts", hasparts=child_ids, ispartof=parents.get(object_id))
        add_child(element, "id", object_id)
        if shape.kind is ShapeKind.BOX:
            add_child(element, "type", "bounding_box")
        polygon = add_child(element, "polygon", username=shape.attributes.get("username"))
        add_child(polygon, "pt")
        outlines.append(shape.outline_points[outline_index])

        is_substituted = shape.kind not in (ShapeKind.POLYGON, ShapeKind.BOX)
        whole = shape_index if len(shape.parts) > 1 else None
        extension = build_shape_extension(shape, native, is_substituted, whole)
        add_child(element, EXTENSION_KEY, serialise_extension(extension))
        if outline_index == 0:
            context.note_extension_attributes(extension)
            if is_substituted or "segmentation" in shape.original:
                context.note_substitution(shape, "a polygon")
            if len(shape.parts) > 1:
                message = "of several parts, written as an object for each"
                context.messages.add_note("shape", message)
    return outlines


def _add_attributes(element: Element, attributes: Mapping[str, Any]) -> list[str]:
    """Add the attributes for which the format has a tag, and return their names."""
    native = []
    for name, (false_text, true_text) in BOOLEAN_TAGS.items():
        add_child(element, name, true_text if is_truthy(attributes.get(name)) else false_text)
        if attributes.get(name) is True:
            native.append(name)
    for name in ("attributes", "date"):
        is_text = isinstance(attributes.get(name), str)
        add_child(element, name, attributes[name] if is_text else None)
        if is_text:
            native.append(name)
    if isinstance(attributes.get("username"), str):  # which goes in the polygon
        native.append("username")
    return native
