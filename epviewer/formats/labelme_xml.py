"""MIT's LabelMe XML: one file a photo, under Annotations, beside Images and Masks."""

import os
import posixpath
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats import masks
from epviewer.formats.listing import Listed, Listing, checked, photo_name
from epviewer.formats.own import (
    NO_SHAPE,
    PART_ID,
    PART_OF,
    OwnShape,
    Piece,
    read_own,
)
from epviewer.formats.parsing import (
    is_yes,
    other_children,
    points,
    stated_frame,
    text_at,
)
from epviewer.formats.voc import box_in
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, Shape, box_shape
from epviewer.scene.names import ANY_SUFFIX

_OF_PHOTO = "filename", "folder", "imagesize", "object", "flags", OWN
_OF_OBJECT = "name", "deleted", "id", "type", "polygon", "segm", "parts", OWN
_ONLY_IN_VOC = "size", "*/bndbox", "*/robndbox"
SWITCHES = {"verified": ("0", "1"), "occluded": ("no", "yes")}


def recognises(root: Element) -> bool:
    """VOC's files have the same root, but a size and boxes."""
    return root.tag == "annotation" and all(root.find(p) is None for p in _ONLY_IN_VOC)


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
    found |= {name: True for name in SWITCHES if is_yes(found.pop(name, ""))}
    stated = {
        "username": text_at(element, "*/username"),
        PART_ID: text_at(element, "parts/hasparts") and text_at(element, "id"),
        PART_OF: text_at(element, "parts/ispartof"),
    }
    return found | {name: value for name, value in stated.items() if value}
