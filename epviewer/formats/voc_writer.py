"""Writing Pascal VOC's XML: one file of boxes a photo, under Annotations, beside JPEGImages."""

from collections import defaultdict
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from epviewer.formats.outgoing import Outgoing, safe_name
from epviewer.formats.own import (
    as_text,
    own_photo,
    own_shape,
    parents_of,
)
from epviewer.formats.parsing import (
    child,
    decimal,
    is_yes,
    xml_text,
)
from epviewer.formats.voc import NO_POSE, SIDES, SWITCHES
from epviewer.scene.labels import OWN, Kind, Shape


def write(out: Outgoing) -> None:
    sets = defaultdict(list)
    for photo, name in out.placed("JPEGImages", upright=True, flat=True):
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
        sets[safe_name(photo.split.casefold() or "default")].append(f"{name.with_suffix('')}\n")
    for split, names in sets.items():
        out.write(f"ImageSets/Main/{split}.txt", "".join(names))


def _write_object(element: Element, shape: Shape, out: Outgoing) -> Element:
    attributes, pose = shape.attributes, shape.attributes.get("pose")
    child(element, "name", shape.label)
    child(element, "pose", pose if isinstance(pose, str) else NO_POSE)
    for name in SWITCHES:
        child(element, name, int(is_yes(attributes.get(name))))
    child(element, "difficult", int(shape.ignored or shape.crowd))
    box = shape.extent
    child(element, "bndbox", **dict(zip(SIDES, map(decimal, box.tolist()), strict=True)))
    native = [name for name in SWITCHES if attributes.get(name) is True]
    native += ["pose"] * isinstance(pose, str) + ["ignore"] * shape.ignored
    own = own_shape(shape, native, shape.kind is not Kind.BOX)
    child(element, OWN, as_text(own))
    out.kept_aside(own)
    if shape.kind is not Kind.BOX:
        out.stood_in(shape, "a box")
    return element
