"""Writing Pascal VOC's XML: one file of boxes a photo, under Annotations, beside JPEGImages."""

from collections import defaultdict
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

import numpy as np

from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    parent_indices,
    round_box,
    serialise_extension,
)
from epviewer.formats.common.parsing import add_child, format_decimal, is_truthy, serialise_xml
from epviewer.formats.labels.voc.voc_reader import BOOLEAN_TAGS, BOX_TAGS, UNSPECIFIED_POSE
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.photo_copies import JPEG_SUFFIX
from epviewer.records.labels import EXTENSION_KEY, Shape, ShapeKind
from epviewer.records.splits import TRAIN, split_role


def write_folder(out: ExportContext) -> None:
    sets = defaultdict(list)
    for photo, name in out.place_photos("JPEGImages", flat=True, as_jpeg=True):
        root = Element("annotation")
        add_child(root, "folder", "/".join(name.parent.parts))
        add_child(root, "filename", name.name)
        add_child(root, "size", width=photo.frame.width, height=photo.frame.height, depth=3)
        add_child(root, "segmented", 0)
        parents = parent_indices(photo.shapes)
        written = dict[int, Element]()
        for index, shape in enumerate(photo.shapes):
            parent = parents.get(index, -1)
            is_part = parent in written and parent not in parents
            element = add_child(written[parent], "part") if is_part else add_child(root, "object")
            written[index] = _write_object(element, shape, out)
        add_child(root, EXTENSION_KEY, serialise_extension(build_photo_extension(photo)))
        out.write_text(PurePosixPath("Annotations", name.with_suffix(".xml")), serialise_xml(root))
        if photo.done:
            sets[split_role(photo.split) or TRAIN].append(f"{name.with_suffix('')}\n")
        else:
            out.messages.add_note("photo", "not done, and so in no list of ImageSets", str(name))
        if name.suffix != JPEG_SUFFIX:
            out.messages.add_note(
                "photo", f"that torchvision will look for as a {JPEG_SUFFIX} file"
            )
    for split, names in sets.items():
        out.write_text(f"ImageSets/Main/{split}.txt", "".join(names))


def _write_object(element: Element, shape: Shape, out: ExportContext) -> Element:
    attributes = shape.attributes
    pose = shape.attributes.get("pose")
    add_child(element, "name", shape.label)
    add_child(element, "pose", pose if isinstance(pose, str) else UNSPECIFIED_POSE)
    for name in BOOLEAN_TAGS:
        add_child(element, name, int(is_truthy(attributes.get(name))))
    add_child(element, "difficult", int(shape.is_ignored or shape.is_crowd))
    box = round_box(shape.extent)  # readers call int() on the numbers
    add_child(
        element, "bndbox", **dict(zip(BOX_TAGS, map(format_decimal, box.tolist()), strict=True))
    )
    native = [name for name in BOOLEAN_TAGS if attributes.get(name) is True]
    if isinstance(pose, str):
        native.append("pose")
    if shape.is_ignored:
        native.append("ignore")
    stands_in = shape.kind is not ShapeKind.BOX or not np.array_equal(box, shape.extent)
    own = build_shape_extension(shape, native, stands_in)
    if stands_in:
        own["box"] = box.tolist()
    add_child(element, EXTENSION_KEY, serialise_extension(own))
    out.note_extension_attributes(own)
    if shape.kind is not ShapeKind.BOX:
        out.note_substitution(shape, "a box")
    return element


write = write_folder  # until services/exporting.py uses the table
