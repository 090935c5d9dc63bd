"""MIT's LabelMe XML: one file a photo, under Annotations, beside Images and Masks."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from epviewer.formats.common import masks
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, ShapeExtension, parse_extension
from epviewer.formats.common.parsing import (
    child_text,
    is_truthy,
    parse_coordinates,
    parse_frame,
    read_unknown_children,
)
from epviewer.formats.common.pieces import PART_ID, PART_OF, ShapePiece
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    parse_photo_name,
    validate_shape,
)
from epviewer.formats.labels.voc import voc_reader
from epviewer.photos.name_matching import ANY_SUFFIX
from epviewer.records.labels import EXTENSION_KEY, Shape, ShapeKind, box_shape
from epviewer.util.errors import UserError

BOOLEAN_TAGS = {"verified": ("0", "1"), "occluded": ("no", "yes")}  # the texts for false and true
_PHOTO_TAGS = ("filename", "folder", "imagesize", "object", "flags", EXTENSION_KEY)
_OBJECT_TAGS = ("name", "deleted", "id", "type", "polygon", "segm", "parts", EXTENSION_KEY)


def recognises(file: Path, root: Element) -> bool:
    """VOC's files have the same root element, but a size and boxes."""
    return root.tag == "annotation" and not voc_reader.recognises(file, root)


def read(listing: LabelListing, file: Path, root: Element) -> None:
    """Add one file's photo to the listing."""
    label_folder, subfolder = listing.find_ancestor(file, "annotations")
    image_folders = []
    mask_folders = []
    if label_folder:
        dataset_root = label_folder.parent
        for folder in (subfolder, child_text(root, "folder")):
            image_folders += [dataset_root / "Images" / folder, dataset_root / "images" / folder]
        mask_folders.append(dataset_root / "Masks" / subfolder)
    image_folders.append(file.parent)
    mask_folders.append(file.parent)
    photo = ListedPhoto(
        label_file=file,
        name=parse_photo_name(child_text(root, "filename") or file.stem + ANY_SUFFIX),
        frame=parse_frame(child_text(root, "imagesize/ncols"), child_text(root, "imagesize/nrows")),
        search_folders=image_folders,
        dataset_folder=listing.dataset_folder_of(file),
        may_share_file_stem=True,
        attributes=read_unknown_children(root, _PHOTO_TAGS),
    )

    pieces = []
    for number, element in enumerate(root.iterfind("object"), 1):
        if is_truthy(child_text(element, "deleted")):
            listing.messages.add_note("object", "marked as deleted, and left out")
            continue
        label_name = child_text(element, "name")
        with listing.catch_shape_errors(photo, f"object {number}", label_name):
            label = listing.register_label(label_name, file)
            extension = parse_extension(EMPTY_SHAPE_EXTENSION, child_text(element, EXTENSION_KEY))
            segment = element.find("segm")
            if any(polygon.find("pt") is not None for polygon in element.findall("polygon")):
                shape = _parse_polygon(element, label, extension)
            elif segment is not None:
                shape = _parse_segment(segment, label, mask_folders, photo, listing)
            else:
                photo.attributes.setdefault("flags", {})[label] = True
                if not extension.maker:
                    photo.skipped_labels.append(label)
                message = "with no outline, kept as a flag of its photo"
                listing.messages.add_note("object", message, f"{file}: object {number} ({label})")
                continue
            if attributes := _attributes(element):
                shape = replace(shape, attributes=attributes)
            pieces.append(ShapePiece(shape, extension))
    listing.add_photo(photo, pieces, child_text(root, EXTENSION_KEY))


def _parse_polygon(element: Element, label: str, extension: ShapeExtension) -> Shape:
    """The format writes boxes, lines and points as polygons too."""
    parts = []
    for polygon in element.findall("polygon"):
        points = polygon.findall("pt")
        xs = [point.findtext("x") for point in points]
        ys = [point.findtext("y") for point in points]
        parts.append(parse_coordinates(xs, ys))
    is_point = len(parts[0]) == 1  # as the web tool marks one
    if child_text(element, "type") == "bounding_box" and not is_point:
        corners = validate_shape(Shape(label, ShapeKind.POINT, tuple(parts)))
        return box_shape(label, corners.box)
    kind = ShapeKind.POINT if is_point else ShapeKind.POLYGON
    if extension.kind in (ShapeKind.POLYLINE, ShapeKind.POINT):
        kind = extension.kind
    return validate_shape(Shape(label, kind, tuple(parts)))


def _parse_segment(
    segment: Element,
    label: str,
    mask_folders: Sequence[Path],
    photo: ListedPhoto,
    listing: LabelListing,
) -> Shape:
    """The outline of an object's mask, which is a file by itself, or else its box."""
    mask_name = posixpath.basename(child_text(segment, "mask").replace("\\", "/"))
    reason = f"no mask {mask_name}"
    for folder in mask_folders:
        if not os.path.isfile(folder / mask_name):
            continue
        try:
            mask = masks.read_mask(folder / mask_name)
            return masks.mask_to_shape(label, mask, left=0, top=0, frame=photo.frame)
        except (UserError, ValueError) as error:
            reason = str(error)
    box = box_shape(label, voc_reader.parse_box(segment.find("box")))
    message = "kept as only a box, for want of its mask"
    listing.messages.add_note("object", message, f"{photo.label_file}: {reason}")
    return box


def _attributes(element: Element) -> dict[str, Any]:
    attributes = read_unknown_children(element, _OBJECT_TAGS)
    for name in BOOLEAN_TAGS:
        if is_truthy(attributes.pop(name, "")):
            attributes[name] = True
    if username := child_text(element, "*/username"):
        attributes["username"] = username
    object_id = child_text(element, "id")
    if object_id and child_text(element, "parts/hasparts"):
        attributes[PART_ID] = object_id
    if parent_id := child_text(element, "parts/ispartof"):
        attributes[PART_OF] = parent_id
    return attributes
