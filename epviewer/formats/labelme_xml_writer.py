"""Writing MIT's LabelMe XML: one file a photo, under Annotations, beside Images."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats.labelme_xml import SWITCHES
from epviewer.formats.outgoing import Outgoing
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
from epviewer.scene.labels import OWN, Kind, LabelledPhoto


def write(out: Outgoing) -> None:
    for photo, name in out.placed("Images"):
        root = Element("annotation")
        child(root, "filename", name.name)
        child(root, "folder", "/".join(name.parent.parts))
        child(root, "imagesize", nrows=photo.frame.height, ncols=photo.frame.width)
        _write_objects(root, photo, out)
        child(root, OWN, as_text(own_photo(photo)))
        out.write(PurePosixPath("Annotations", name.with_suffix(".xml")), xml_text(root))


def _write_objects(root: Element, photo: LabelledPhoto, out: Outgoing) -> None:
    """An object has one polygon, so a shape's further parts come last, as objects of their own."""
    shapes, parents = photo.shapes, parents_of(photo.shapes)
    pieces = [(number, 0) for number in range(len(shapes))]
    pieces += [(n, part) for n, shape in enumerate(shapes) for part in range(1, len(shape.parts))]
    children = defaultdict(list)
    for one, parent in parents.items():
        children[parent].append(str(one))
    for identity, (number, part) in enumerate(pieces):
        shape = shapes[number]
        element = child(root, "object", name=shape.label, deleted=0)
        native = _write_attributes(element, shape.attributes)
        child(
            element, "parts", hasparts=",".join(children[identity]), ispartof=parents.get(identity)
        )
        child(element, "id", identity)
        if shape.kind is Kind.BOX:
            child(element, "type", "bounding_box")
        polygon = child(element, "polygon", username=shape.attributes.get("username"))
        for x, y in shape.drawn[part]:
            child(polygon, "pt", x=decimal(x), y=decimal(y))
        stands_in = shape.kind not in (Kind.POLYGON, Kind.BOX)
        own = own_shape(shape, native, stands_in, number if shape.parts[1:] else None)
        child(element, OWN, as_text(own))
        if not part:
            out.kept_aside(own)
            if stands_in or "segmentation" in shape.original:
                out.stood_in(shape, "a polygon")
            if shape.parts[1:]:
                out.remarks.note("shape", "of several parts, written as an object for each")


def _write_attributes(element: Element, attributes: Mapping[str, Any]) -> list[str]:
    """Returns the names of those for which there was a place."""
    for name, words in SWITCHES.items():
        child(element, name, words[is_yes(attributes.get(name))])
    texts = [n for n in ("attributes", "date", "username") if isinstance(attributes.get(n), str)]
    for name in ("attributes", "date"):
        child(element, name, attributes[name] if name in texts else None)
    return texts + [name for name in SWITCHES if attributes.get(name) is True]
