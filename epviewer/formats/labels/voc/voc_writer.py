"""Writing Pascal VOC's XML: one file of boxes a photo, under Annotations, beside JPEGImages."""

import math
from collections import defaultdict
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    draft_fields,
    serialise_extension,
)
from epviewer.formats.common.parsing import add_child, is_truthy, serialise_xml
from epviewer.formats.common.pieces import parent_indices
from epviewer.formats.labels.voc.voc_reader import BOOLEAN_TAGS, BOX_TAGS, UNSPECIFIED_POSE
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.photo_copies import JPEG_SUFFIX
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape, ShapeKind
from epviewer.records.splits import TRAIN, split_role


def write_folder(context: ExportContext) -> None:
    """Write a file for each photo, and the lists of ImageSets, which have only the done photos."""
    lines_by_split = defaultdict(list)
    for photo, name in context.place_photos("JPEGImages", flat=True, as_jpeg=True):
        text = serialise_xml(_annotation(photo, name, context))
        context.write_text(PurePosixPath("Annotations", name.with_suffix(".xml")), text)
        if photo.done:
            lines_by_split[split_role(photo.split) or TRAIN].append(f"{name.with_suffix('')}\n")
        else:
            message = "not done, and so in no list of ImageSets"
            context.messages.add_note("photo", message, str(name))
        if name.suffix != JPEG_SUFFIX:
            message = f"that torchvision will look for as a {JPEG_SUFFIX} file"
            context.messages.add_note("photo", message)
    for split, lines in lines_by_split.items():
        context.write_text(f"ImageSets/Main/{split}.txt", "".join(lines))


def _annotation(photo: LabelledPhoto, name: PurePosixPath, context: ExportContext) -> Element:
    root = Element("annotation")
    add_child(root, "folder", "/".join(name.parent.parts))
    add_child(root, "filename", name.name)
    add_child(root, "size", width=photo.frame.width, height=photo.frame.height, depth=3)
    add_child(root, "segmented", 0)
    parents = parent_indices(photo.shapes)
    elements: list[Element] = []
    for index, shape in enumerate(photo.shapes):
        parent = parents.get(index)
        # A part goes inside its whole, if that is written already and is no part itself.
        if parent is not None and parent < index and parent not in parents:
            element = add_child(elements[parent], "part")
        else:
            element = add_child(root, "object")
        _fill_object(element, shape, context)
        elements.append(element)
    add_child(root, EXTENSION_KEY, serialise_extension(build_photo_extension(photo)))
    return root


def _fill_object(element: Element, shape: Shape, context: ExportContext) -> None:
    attributes = shape.attributes
    has_pose = isinstance(attributes.get("pose"), str)
    add_child(element, "name", shape.label)
    add_child(element, "pose", attributes["pose"] if has_pose else UNSPECIFIED_POSE)
    for name in BOOLEAN_TAGS:
        add_child(element, name, int(is_truthy(attributes.get(name))))
    add_child(element, "difficult", int(shape.is_ignored or shape.is_crowd))
    for name, value in draft_fields(shape).items():
        add_child(element, name, value)
    extent = shape.extent.tolist()
    box = _round_box(extent)  # readers call int() on the numbers
    box_element = add_child(element, "bndbox")
    for tag, side in zip(BOX_TAGS, box, strict=True):
        add_child(box_element, tag, side)

    native = [name for name in BOOLEAN_TAGS if attributes.get(name) is True]
    if has_pose:
        native.append("pose")
    if shape.is_ignored:
        native.append("ignore")
    is_substituted = shape.kind is not ShapeKind.BOX or box != extent
    extension = build_shape_extension(shape, native, is_substituted)
    if is_substituted:
        extension["box"] = box
    add_child(element, EXTENSION_KEY, serialise_extension(extension))
    context.note_extension_attributes(extension)
    if shape.kind is not ShapeKind.BOX:
        context.note_substitution(shape, "a box")


def _round_box(box: list[float]) -> list[int]:
    """The nearest box of whole numbers that is at least a pixel wide and high."""
    left, top, right, bottom = (math.floor(side + 0.5) for side in box)
    return [left, top, max(right, left + 1), max(bottom, top + 1)]
