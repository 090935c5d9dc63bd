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

from epviewer.formats.dialects import turned_box
from epviewer.formats.listing import Listed, Listing, checked, photo_name
from epviewer.formats.own import (
    NO_SHAPE,
    PART_ID,
    PART_OF,
    Piece,
    read_own,
)
from epviewer.formats.parsing import (
    is_yes,
    number,
    other_children,
    points,
    stated_frame,
    text_at,
)
from epviewer.formats.splitting import lines_of, one_split, stated_split
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import OWN, Kind, Shape, box_shape
from epviewer.scene.names import ANY_SUFFIX, folded, stem_of
from epviewer.scene.splits import is_union

SIDES = "xmin", "ymin", "xmax", "ymax"
_OF_PHOTO = "filename", "folder", "path", "size", "segmented", "object", OWN
_OF_OBJECT = "name", "bndbox", "robndbox", "polygon", "part", "difficult", OWN
SWITCHES = "truncated", "occluded"
NO_POSE = "Unspecified"
_SET_FOLDERS = "ImageSets/Main", "ImageSets/Segmentation", "ImageSets"  # the first that has any
_OF_ONE_CLASS = re.compile(r"\s(-1|0|1)$")  # ends the lines of cat_train.txt, which is no split


def recognises(root: Element) -> bool:
    return root.tag == "annotation"


def box_in(element: Element | None) -> Floats:
    """It may have been drawn from any corner."""
    if element is None:
        raise ValueError("it has no box")
    return boxes.around(np.reshape([number(text_at(element, side)) for side in SIDES], (2, 2)))


def read(listing: Listing, file: Path, root: Element) -> None:
    top, below = listing.above(file, "annotations", "labels", "xmls")
    folders = [file.parent]
    if top:
        folders[:0] = [
            top.parent / name / below for name in ("JPEGImages", "images", "Images", "data")
        ]
    name = photo_name(text_at(root, "filename") or file.stem + ANY_SUFFIX)
    frame = stated_frame(text_at(root, "size/width"), text_at(root, "size/height"))
    photo = Listed(file, name, frame, folders, listing.within(file), twin=True)
    photo.last_seen = text_at(root, "path")
    photo.attributes = other_children(root, _OF_PHOTO)
    image_sets = listing.once(_image_sets, top.parent if top else file.parent, listing)
    key = folded(f"{below}/{file.stem}".lstrip("/"))
    photo.split = one_split(image_sets.get(key, ()), str(file), listing.remarks)
    pieces = []
    for place, element, links in _objects(root):
        with listing.shape(photo, f"object {place}", text_at(element, "name")):
            shape = _shape(element, listing.label(text_at(element, "name"), file))
            shape = replace(shape, attributes=_attributes(element) | links)
            pieces.append(Piece(shape, read_own(NO_SHAPE, text_at(element, OWN))))
    listing.add(photo, pieces, text_at(root, OWN))


def _image_sets(folder: Path, listing: Listing) -> dict[str, set[str]]:
    """The splits that list each file of labels, by its name without the suffix."""
    lists = (sorted((folder / name).glob("*.txt")) for name in _SET_FOLDERS)
    splits = defaultdict(set)
    unions = {}
    for file in next(filter(None, lists), []):
        split = stated_split(file.stem)
        with listing.entry(file):
            names = lines_of(file)
            if not split or ("_" in file.stem and all(map(_OF_ONE_CLASS.search, names))):
                continue
            for name in map(folded, map(stem_of, names)):
                if is_union(file.stem):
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
        return checked(
            Shape(label, Kind.POLYGON, (points([*zip(values[::2], values[1::2], strict=False)]),))
        )
    if (turned := element.find("robndbox")) is not None:
        return _turned(turned, label)
    return box_shape(label, box_in(element.find("bndbox")))


def _turned(element: Element, label: str) -> Shape:
    """roLabelImg gives the centre, the sides, and a clockwise angle in radians."""
    x, y, width, height = (number(text_at(element, tag)) for tag in ("cx", "cy", "w", "h"))
    box = boxes.around(np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]]))
    if degrees := math.degrees(number(text_at(element, "angle") or 0)):
        return Shape(label, Kind.POLYGON, (turned_box(box, degrees),))
    return box_shape(label, box)


def _attributes(element: Element) -> dict[str, Any]:
    """The challenge scores a difficult object as neither there nor absent."""
    found = other_children(element, _OF_OBJECT)
    if found.get("type") in ("bndbox", "robndbox"):
        del found["type"]
    if named := element.findall("attributes/attribute[name]"):  # as CVAT writes them
        found.pop("attributes", None)
        found |= {text_at(one, "name"): text_at(one, "value") for one in named}
    if (box := element.find("bndbox")) is not None:
        found |= other_children(box, SIDES)
    found |= {name: True for name in SWITCHES if is_yes(found.pop(name, ""))}
    if found.get("pose") == NO_POSE:
        del found["pose"]
    return found | ({"ignore": 1} if is_yes(text_at(element, "difficult")) else {})
