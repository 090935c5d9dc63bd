"""MIT's LabelMe XML: one file a photo, under Annotations, beside Images and Masks."""

import os
import posixpath
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats.common import masks
from epviewer.formats.common.extension import (
    EMPTY_SHAPE_EXTENSION,
    PART_ID,
    PART_OF,
    ShapeExtension,
    ShapePiece,
    parse_extension,
)
from epviewer.formats.common.parsing import (
    child_text,
    is_truthy,
    parse_frame,
    parse_points,
    read_unknown_children,
)
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    parse_photo_name,
    validate_shape,
)
from epviewer.formats.labels.voc.voc_reader import parse_box
from epviewer.photos.name_matching import ANY_SUFFIX
from epviewer.records.labels import EXTENSION_KEY, Shape, ShapeKind, box_shape
from epviewer.util.errors import UserError

_OF_PHOTO = "filename", "folder", "imagesize", "object", "flags", EXTENSION_KEY
_OF_OBJECT = "name", "deleted", "id", "type", "polygon", "segm", "parts", EXTENSION_KEY
_ONLY_IN_VOC = "size", "*/bndbox", "*/robndbox"
BOOLEAN_TAGS = {"verified": ("0", "1"), "occluded": ("no", "yes")}


def recognises(_file: Path, root: Element) -> bool:
    """VOC's files have the same root, but a size and boxes."""
    return root.tag == "annotation" and all(root.find(p) is None for p in _ONLY_IN_VOC)


def read(listing: LabelListing, file: Path, root: Element) -> None:
    top, below = listing.find_ancestor(file, "annotations")
    folders = [file.parent]
    if top:
        stated = child_text(root, "folder")
        folders[:0] = [
            top.parent / n / way for way in (below, stated) for n in ("Images", "images")
        ]
    name = parse_photo_name(child_text(root, "filename") or file.stem + ANY_SUFFIX)
    frame = parse_frame(child_text(root, "imagesize/ncols"), child_text(root, "imagesize/nrows"))
    photo = ListedPhoto(
        file, name, frame, folders, listing.dataset_folder_of(file), may_share_file_stem=True
    )
    photo.attributes = read_unknown_children(root, _OF_PHOTO)
    mask_folders = [top.parent / "Masks" / below] if top else []

    pieces = []
    for number, element in enumerate(root.iterfind("object"), 1):
        given = child_text(element, "name")
        if is_truthy(child_text(element, "deleted")):
            listing.messages.add_note("object", "marked as deleted, and left out")
            continue
        with listing.catch_shape_errors(photo, f"object {number}", given):
            label = listing.register_label(given, file)
            own = parse_extension(EMPTY_SHAPE_EXTENSION, child_text(element, EXTENSION_KEY))
            if element.find("polygon/pt") is not None:
                shape = _polygon(element, label, own)
            elif (segment := element.find("segm")) is not None:
                shape = _masked(segment, label, [*mask_folders, file.parent], photo, listing)
            else:
                photo.attributes.setdefault("flags", {})[label] = True
                photo.skipped_labels += [label] * (not own.maker)
                words = "with no outline, kept as a flag of its photo"
                listing.messages.add_note("object", words, f"{file}: object {number} ({label})")
                continue
            pieces.append(ShapePiece(replace(shape, attributes=_attributes(element)), own))
    listing.add_photo(photo, pieces, child_text(root, EXTENSION_KEY))


def _polygon(element: Element, label: str, own: ShapeExtension) -> Shape:
    parts = tuple(
        parse_points([(pt.findtext("x"), pt.findtext("y")) for pt in polygon.iterfind("pt")])
        for polygon in element.iterfind("polygon")
    )
    kind = (
        ShapeKind.POINT if len(parts[0]) == 1 else ShapeKind.POLYGON
    )  # the web tool's way to mark one
    if child_text(element, "type") == "bounding_box" and kind is ShapeKind.POLYGON:
        return box_shape(label, validate_shape(Shape(label, ShapeKind.POINT, parts)).box)
    return validate_shape(
        Shape(label, own.kind if own.kind in (ShapeKind.POLYLINE, ShapeKind.POINT) else kind, parts)
    )


def _masked(
    segment: Element, label: str, folders: list[Path], photo: ListedPhoto, listing: LabelListing
) -> Shape:
    name = posixpath.basename(child_text(segment, "mask").replace("\\", "/"))
    why = f"{photo.label_file}: no mask {name}"
    for file in filter(os.path.isfile, (folder / name for folder in folders)):
        try:
            return masks.mask_to_shape(label, masks.read_mask(file), 0, 0, photo.frame)
        except (UserError, ValueError) as error:
            why = f"{photo.label_file}: {error}"
    box = box_shape(label, parse_box(segment.find("box")))
    listing.messages.add_note("object", "kept as only a box, for want of its mask", why)
    return box


def _attributes(element: Element) -> dict[str, Any]:
    found = read_unknown_children(element, _OF_OBJECT)
    found |= {name: True for name in BOOLEAN_TAGS if is_truthy(found.pop(name, ""))}
    stated = {
        "username": child_text(element, "*/username"),
        PART_ID: child_text(element, "parts/hasparts") and child_text(element, "id"),
        PART_OF: child_text(element, "parts/ispartof"),
    }
    return found | {name: value for name, value in stated.items() if value}
