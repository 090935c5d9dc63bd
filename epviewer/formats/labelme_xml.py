"""MIT's LabelMe XML: one file a photo, under Annotations, beside Images and Masks."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats import masks
from epviewer.formats.listing import Listed, Listing, checked, photo_name
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.own import (
    NO_SHAPE,
    PART_ID,
    PART_OF,
    OwnShape,
    Piece,
    as_text,
    own_photo,
    own_shape,
    parents_of,
    read_own,
)
from epviewer.formats.parsing import (
    child,
    decimal,
    is_yes,
    other_children,
    points,
    stated_frame,
    text_at,
    xml_text,
)
from epviewer.formats.voc import box_in
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, LabelledPhoto, Shape, box_shape
from epviewer.scene.names import ANY_SUFFIX

_OF_PHOTO = "filename", "folder", "imagesize", "object", "flags", OWN
_OF_OBJECT = "name", "deleted", "id", "type", "polygon", "segm", "parts", OWN
_SWITCHES = {"verified": ("0", "1"), "occluded": ("no", "yes")}


def recognises(root: Element) -> bool:
    """VOC's files have the same root, but a size and boxes."""
    return root.tag == "annotation" and all(root.find(p) is None for p in ("size", "*/bndbox"))


def read(listing: Listing, file: Path, root: Element) -> None:
    top, below = listing.above(file, "annotations")
    folders = [file.parent]
    if top:
        stated = text_at(root, "folder")
        folders[:0] = [
            top.parent / n / way for way in (below, stated) for n in ("Images", "images")
        ]
    name = photo_name(text_at(root, "filename") or file.stem + ANY_SUFFIX)
    frame = stated_frame(text_at(root, "imagesize/ncols"), text_at(root, "imagesize/nrows"))
    photo = Listed(file, name, frame, folders, listing.within(file), twin=True)
    photo.attributes = other_children(root, _OF_PHOTO)
    mask_folders = [top.parent / "Masks" / below] if top else []

    pieces = []
    for number, element in enumerate(root.iterfind("object"), 1):
        given = text_at(element, "name")
        if is_yes(text_at(element, "deleted")):
            listing.remarks.note("object", "marked as deleted, and left out")
            continue
        with listing.shape(photo, f"object {number}", given):
            label, own = listing.label(given, file), read_own(NO_SHAPE, text_at(element, OWN))
            if element.find("polygon/pt") is not None:
                shape = _polygon(element, label, own)
            elif (segment := element.find("segm")) is not None:
                shape = _masked(segment, label, [*mask_folders, file.parent], photo, listing)
            else:
                photo.attributes.setdefault("flags", {})[label] = True
                photo.lost += [label] * (not own.maker)
                words = "with no outline, kept as a flag of its photo"
                listing.remarks.note("object", words, f"{file}: object {number} ({label})")
                continue
            pieces.append(Piece(replace(shape, attributes=_attributes(element)), own))
    listing.add(photo, pieces, text_at(root, OWN))


def _polygon(element: Element, label: str, own: OwnShape) -> Shape:
    parts = tuple(
        points([(pt.findtext("x"), pt.findtext("y")) for pt in polygon.iterfind("pt")])
        for polygon in element.iterfind("polygon")
    )
    kind = Kind.POINT if len(parts[0]) == 1 else Kind.POLYGON  # the web tool's way to mark one
    if text_at(element, "type") == "bounding_box" and kind is Kind.POLYGON:
        return box_shape(label, checked(Shape(label, Kind.POINT, parts)).box)
    return checked(
        Shape(label, own.kind if own.kind in (Kind.POLYLINE, Kind.POINT) else kind, parts)
    )


def _masked(
    segment: Element, label: str, folders: list[Path], photo: Listed, listing: Listing
) -> Shape:
    name = posixpath.basename(text_at(segment, "mask").replace("\\", "/"))
    why = f"{photo.file}: no mask {name}"
    for file in filter(os.path.isfile, (folder / name for folder in folders)):
        try:
            return masks.traced(label, masks.read_mask(file), 0, 0, photo.frame)
        except (UserError, ValueError) as error:
            why = f"{photo.file}: {error}"
    box = box_shape(label, box_in(segment.find("box")))
    listing.remarks.note("object", "kept as only a box, for want of its mask", why)
    return box


def _attributes(element: Element) -> dict[str, Any]:
    found = other_children(element, _OF_OBJECT)
    found |= {name: True for name in _SWITCHES if is_yes(found.pop(name, ""))}
    stated = {
        "username": text_at(element, "*/username"),
        PART_ID: text_at(element, "parts/hasparts") and text_at(element, "id"),
        PART_OF: text_at(element, "parts/ispartof"),
    }
    return found | {name: value for name, value in stated.items() if value}


def write(out: Outgoing) -> None:
    for photo, name in out.placed("Images", upright=True):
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
    for identity, (number, part) in enumerate(pieces):
        shape = shapes[number]
        element = child(root, "object", name=shape.label, deleted=0)
        native = _write_attributes(element, shape.attributes)
        has = [str(one) for one, parent in parents.items() if parent == identity]
        child(element, "parts", hasparts=",".join(has), ispartof=parents.get(identity))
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
    for name, words in _SWITCHES.items():
        child(element, name, words[is_yes(attributes.get(name))])
    texts = [n for n in ("attributes", "date", "username") if isinstance(attributes.get(n), str)]
    for name in ("attributes", "date"):
        child(element, name, attributes[name] if name in texts else None)
    return texts + [name for name in _SWITCHES if attributes.get(name) is True]
