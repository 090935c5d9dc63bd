"""Writing Pascal VOC's XML: one file of boxes a photo, under Annotations, beside JPEGImages."""

from collections import defaultdict
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

import numpy as np

from epviewer.formats.outgoing import Outgoing
from epviewer.formats.own import (
    as_text,
    own_photo,
    own_shape,
    parents_of,
    whole_box,
)
from epviewer.formats.parsing import (
    child,
    decimal,
    is_yes,
    xml_text,
)
from epviewer.formats.photo_copies import JPEG_SUFFIX
from epviewer.formats.voc import NO_POSE, SIDES, SWITCHES
from epviewer.scene.labels import OWN, Kind, Shape
from epviewer.scene.splits import TRAIN, split_meaning


def write(out: Outgoing) -> None:
    sets = defaultdict(list)
    for photo, name in out.placed("JPEGImages", flat=True, as_jpeg=True):
        root = Element("annotation")
        child(root, "folder", "/".join(name.parent.parts))
        child(root, "filename", name.name)
        child(root, "size", width=photo.frame.width, height=photo.frame.height, depth=3)
        child(root, "segmented", 0)
        parents, written = parents_of(photo.shapes), dict[int, Element]()
        for index, shape in enumerate(photo.shapes):
            parent = parents.get(index, -1)
            is_part = parent in written and parent not in parents
            element = child(written[parent], "part") if is_part else child(root, "object")
            written[index] = _write_object(element, shape, out)
        child(root, OWN, as_text(own_photo(photo)))
        out.write(PurePosixPath("Annotations", name.with_suffix(".xml")), xml_text(root))
        if photo.done:
            sets[split_meaning(photo.split) or TRAIN].append(f"{name.with_suffix('')}\n")
        else:
            out.remarks.note("photo", "not done, and so in no list of ImageSets", str(name))
        if name.suffix != JPEG_SUFFIX:
            out.remarks.note("photo", f"that torchvision will look for as a {JPEG_SUFFIX} file")
    for split, names in sets.items():
        out.write(f"ImageSets/Main/{split}.txt", "".join(names))


def _write_object(element: Element, shape: Shape, out: Outgoing) -> Element:
    attributes, pose = shape.attributes, shape.attributes.get("pose")
    child(element, "name", shape.label)
    child(element, "pose", pose if isinstance(pose, str) else NO_POSE)
    for name in SWITCHES:
        child(element, name, int(is_yes(attributes.get(name))))
    child(element, "difficult", int(shape.ignored or shape.crowd))
    box = whole_box(shape.extent)  # readers call int() on the numbers
    child(element, "bndbox", **dict(zip(SIDES, map(decimal, box.tolist()), strict=True)))
    native = [name for name in SWITCHES if attributes.get(name) is True]
    if isinstance(pose, str):
        native.append("pose")
    if shape.ignored:
        native.append("ignore")
    stands_in = shape.kind is not Kind.BOX or not np.array_equal(box, shape.extent)
    own = own_shape(shape, native, stands_in)
    if stands_in:
        own["box"] = box.tolist()
    child(element, OWN, as_text(own))
    out.kept_aside(own)
    if shape.kind is not Kind.BOX:
        out.stood_in(shape, "a box")
    return element
