"""Pascal VOC's XML: one file of boxes a photo, under Annotations, beside JPEGImages.

Coordinates are taken as they stand, as CVAT and labelme do, though the challenge counted from 1.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from epviewer.formats.common.dialects import rotated_box_corners
from epviewer.formats.common.extension import (
    EMPTY_SHAPE_EXTENSION,
    PART_ID,
    PART_OF,
    ShapePiece,
    parse_extension,
)
from epviewer.formats.common.parsing import (
    child_text,
    is_truthy,
    parse_frame,
    parse_number,
    parse_points,
    read_unknown_children,
)
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    parse_photo_name,
    validate_shape,
)
from epviewer.formats.labels.reading.split_assignment import (
    parse_split_name,
    read_photo_list,
    resolve_split,
)
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.photos.name_matching import ANY_SUFFIX, fold_name, strip_photo_suffix
from epviewer.records.labels import EXTENSION_KEY, Shape, ShapeKind, box_shape
from epviewer.records.splits import is_combined_split

BOX_TAGS = "xmin", "ymin", "xmax", "ymax"
_OF_PHOTO = "filename", "folder", "path", "size", "segmented", "object", EXTENSION_KEY
_OF_OBJECT = "name", "bndbox", "robndbox", "polygon", "part", "difficult", EXTENSION_KEY
BOOLEAN_TAGS = "truncated", "occluded"
UNSPECIFIED_POSE = "Unspecified"
_SET_FOLDERS = "ImageSets/Main", "ImageSets/Segmentation", "ImageSets"  # the first that has any
_OF_ONE_CLASS = re.compile(r"\s(-1|0|1)$")  # ends the lines of cat_train.txt, which is no split


def recognises(_file: Path, root: Element) -> bool:
    return root.tag == "annotation" and any(
        root.find(p) is not None for p in ("size", "*/bndbox", "*/robndbox")
    )


def parse_box(element: Element | None) -> Floats:
    """It may have been drawn from any corner."""
    if element is None:
        raise ValueError("it has no box")
    return boxes.bounding_box(
        np.reshape([parse_number(child_text(element, side)) for side in BOX_TAGS], (2, 2))
    )


def read(listing: LabelListing, file: Path, root: Element) -> None:
    top, below = listing.find_ancestor(file, "annotations", "labels", "xmls")
    folders = [file.parent]
    if top:
        folders[:0] = [
            top.parent / name / below for name in ("JPEGImages", "images", "Images", "data")
        ]
    name = parse_photo_name(child_text(root, "filename") or file.stem + ANY_SUFFIX)
    frame = parse_frame(child_text(root, "size/width"), child_text(root, "size/height"))
    photo = ListedPhoto(
        file, name, frame, folders, listing.dataset_folder_of(file), may_share_file_stem=True
    )
    photo.original_path = child_text(root, "path")
    photo.attributes = read_unknown_children(root, _OF_PHOTO)
    image_sets = listing.cached(_image_sets, top.parent if top else file.parent, listing)
    key = fold_name(f"{below}/{file.stem}".lstrip("/"))
    photo.split = resolve_split(image_sets.get(key, ()), str(file), listing.messages)
    pieces = []
    for place, element, links in _objects(root):
        with listing.catch_shape_errors(photo, f"object {place}", child_text(element, "name")):
            shape = _shape(element, listing.register_label(child_text(element, "name"), file))
            shape = replace(shape, attributes=_attributes(element) | links)
            pieces.append(
                ShapePiece(
                    shape,
                    parse_extension(EMPTY_SHAPE_EXTENSION, child_text(element, EXTENSION_KEY)),
                )
            )
    listing.add_photo(photo, pieces, child_text(root, EXTENSION_KEY))


def _image_sets(folder: Path, listing: LabelListing) -> dict[str, set[str]]:
    """The splits that list each file of labels, by its name without the suffix."""
    lists = (sorted((folder / name).glob("*.txt")) for name in _SET_FOLDERS)
    splits = defaultdict(set)
    unions = {}
    for file in next(filter(None, lists), []):
        split = parse_split_name(file.stem)
        with listing.catch_entry_errors(file):
            names = read_photo_list(file)
            if not split or ("_" in file.stem and all(map(_OF_ONE_CLASS.search, names))):
                continue
            for name in map(fold_name, map(strip_photo_suffix, names)):
                if is_combined_split(file.stem):
                    unions[name] = {split}
                else:
                    splits[name].add(split)
    return unions | splits


def _objects(root: Element) -> Iterator[tuple[str, Element, dict[str, str]]]:
    for place, element in enumerate(root.iterfind("object"), 1):
        parts = element.findall("part")
        yield str(place), element, {PART_ID: str(place)} if parts else {}
        for index, part in enumerate(parts, 1):
            yield f"{place}, part {index}", part, {PART_OF: str(place)}


def _shape(element: Element, label: str) -> Shape:
    """Roboflow and others add a polygon, as x1, y1, x2 and so on."""
    values = [one.text for one in element.iterfind("polygon/*") if one.tag[1:].isdigit()]
    if len(values) >= 6:
        return validate_shape(
            Shape(
                label,
                ShapeKind.POLYGON,
                (parse_points([*zip(values[::2], values[1::2], strict=False)]),),
            )
        )
    if (turned := element.find("robndbox")) is not None:
        return _turned(turned, label)
    return box_shape(label, parse_box(element.find("bndbox")))


def _turned(element: Element, label: str) -> Shape:
    """roLabelImg gives the centre, the sides, and a clockwise angle in radians."""
    x, y, width, height = (parse_number(child_text(element, tag)) for tag in ("cx", "cy", "w", "h"))
    box = boxes.bounding_box(
        np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]])
    )
    if degrees := math.degrees(parse_number(child_text(element, "angle") or 0)):
        return Shape(label, ShapeKind.POLYGON, (rotated_box_corners(box, degrees),))
    return box_shape(label, box)


def _attributes(element: Element) -> dict[str, Any]:
    """The challenge scores a difficult object as neither there nor absent."""
    found = read_unknown_children(element, _OF_OBJECT)
    if found.get("type") in ("bndbox", "robndbox"):
        del found["type"]
    if named := element.findall("attributes/attribute[name]"):  # as CVAT writes them
        found.pop("attributes", None)
        found |= {child_text(one, "name"): child_text(one, "value") for one in named}
    if (box := element.find("bndbox")) is not None:
        found |= read_unknown_children(box, BOX_TAGS)
    found |= {name: True for name in BOOLEAN_TAGS if is_truthy(found.pop(name, ""))}
    if found.get("pose") == UNSPECIFIED_POSE:
        del found["pose"]
    return found | ({"ignore": 1} if is_truthy(child_text(element, "difficult")) else {})
