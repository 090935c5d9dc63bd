"""CVAT's XML for images, version 1.1: one file for a task or a project."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.dialects import is_score_attribute, rotated_box_corners
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, ShapePiece, parse_extension
from epviewer.formats.common.parsing import (
    child_text,
    is_truthy,
    parse_frame,
    parse_number,
    parse_points,
)
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    ellipse_shape,
    parse_photo_name,
    validate_shape,
)
from epviewer.formats.labels.reading.split_assignment import parse_split_name
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import EXTENSION_KEY, Shape, ShapeKind, box_shape
from epviewer.records.splits import split_from_file_stem
from epviewer.util.errors import UserError

KIND_BY_TAG = {
    "polygon": ShapeKind.POLYGON,
    "polyline": ShapeKind.POLYLINE,
    "points": ShapeKind.POINT,
}
BOX_ATTRIBUTES = "xtl", "ytl", "xbr", "ybr"
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")

AttributeTypes = dict[str, dict[str, str]]  # of each attribute's input, by label


def recognises(_file: Path, root: Element) -> bool:
    return root.tag == "annotations"


@dataclass(frozen=True)
class _Declared:
    """What a file's `meta` says of all its images."""

    types: AttributeTypes
    labels: tuple[str, ...]
    unset_scores: dict[str, dict[str, str]]  # the default of each label's score, by its name
    subsets: dict[str, str]  # by the id of a task
    subset: str  # of a file that has one task, or one job


def read(listing: LabelListing, file: Path, root: Element) -> None:
    if root.find("track") is not None:
        raise UserError(f"{file}: it has a video's tracks; export it as 'CVAT for images'")
    declared = _declared(listing, file, root)
    for place, image in enumerate(root.iterfind("image"), 1):
        with listing.catch_entry_errors(file, f"image {place}"):
            _read_image(listing, file, image, declared)


def _declared(listing: LabelListing, file: Path, root: Element) -> _Declared:
    types: AttributeTypes = {}
    unset_scores: dict[str, dict[str, str]] = defaultdict(dict)
    for element in root.iterfind("meta/*/labels/label"):
        if child_text(element, "type") == "tag":
            continue
        label = listing.register_label(child_text(element, "name"), file)
        listing.declares_categories = True
        types.setdefault(label, {})
        if _COLOUR.fullmatch(colour := child_text(element, "color")):
            listing.colours[label] = colour.lower()
        for one in element.iterfind("attributes/attribute"):
            name = child_text(one, "name")
            types[label][name] = child_text(one, "input_type")
            if is_score_attribute(name):
                unset_scores[label][name] = child_text(one, "default_value")
    tasks = root.iterfind("meta/project/tasks/task")
    return _Declared(
        types=types,
        labels=tuple(types),
        unset_scores=unset_scores,
        subsets={child_text(task, "id"): child_text(task, "subset") for task in tasks},
        subset=child_text(root, "meta/*/subset"),
    )


def _read_image(listing: LabelListing, file: Path, image: Element, declared: _Declared) -> None:
    name = parse_photo_name(image.get("name"))
    subset = image.get("subset", "").strip("/")
    here = file.parent
    photo = ListedPhoto(
        label_file=file,
        name=name,
        frame=parse_frame(image.get("width"), image.get("height")),
        search_folders=[here / "images" / subset, here / "images", here / "data", here],
        dataset_folder=listing.dataset_folder_of(file, subset),
        categories=declared.labels or None,
    )
    stated = subset or declared.subsets.get(image.get("task_id", "")) or declared.subset
    photo.split = parse_split_name(stated) or split_from_file_stem(file.stem)
    pieces = []
    for place, element in enumerate(image, 1):
        with listing.catch_shape_errors(
            photo, f"{name}: {element.tag} {place}", element.get("label")
        ):
            if element.tag == "tag":
                photo.attributes.setdefault("flags", {})[element.get("label", "").strip()] = True
                continue
            label = listing.register_label(element.get("label"), file)
            own = parse_extension(EMPTY_SHAPE_EXTENSION, element.get(EXTENSION_KEY))
            # CVAT gives a shape drawn by hand the default of each attribute, a score included.
            unset = {} if own.maker else declared.unset_scores[label]
            attributes = _attributes(element, declared.types.get(label, {}), unset)
            shape = replace(_shape(element, label, photo), attributes=attributes)
            pieces.append(ShapePiece(shape, own))
    listing.add_photo(photo, pieces, image.get(EXTENSION_KEY))


def _shape(element: Element, label: str, photo: ListedPhoto) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [parse_number(element.get(name)) for name in names]

    degrees = parse_number(element.get("rotation", 0))
    if element.tag in KIND_BY_TAG or element.tag == "skeleton":
        shown = [one for one in element.iter() if not is_truthy(one.get("outside"))]
        pairs = [pair for one in shown for pair in one.get("points", "").split(";") if pair.strip()]
        given = parse_points([pair.split(",") for pair in pairs])
        return validate_shape(Shape(label, KIND_BY_TAG.get(element.tag, ShapeKind.POINT), (given,)))
    if element.tag == "box":
        box = boxes.bounding_box(np.reshape(numbers(*BOX_ATTRIBUTES), (2, 2)))
        return (
            Shape(label, ShapeKind.POLYGON, (rotated_box_corners(box, degrees),))
            if degrees
            else box_shape(label, box)
        )
    if element.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return ellipse_shape(label, Ellipse(x, y, across, down, math.radians(degrees)))
    if element.tag == "mask":
        left, top, width, height = map(round, numbers("left", "top", "width", "height"))
        counts = [int(count) for count in re.findall(r"-?\d{1,18}", element.get("rle", ""))]
        # CVAT's runs go along rows and COCO's down columns.
        mask, down, across = masks.decode_rle({"counts": counts, "size": [width, height]})
        return masks.mask_to_shape(label, mask.T, left + across, top + down, photo.frame)
    raise ValueError(f"epviewer has no shape like a {element.tag}")


def _attributes(
    element: Element, types: Mapping[str, str], unset: Mapping[str, str]
) -> dict[str, Any]:
    found: dict[str, Any] = {"occluded": True} if is_truthy(element.get("occluded")) else {}
    for name in ("z_order", "group_id"):
        with suppress(ValueError):
            found |= {name: value} if (value := int(element.get(name, 0))) else {}
    for name, text in element.items():
        if is_score_attribute(name):
            found[name] = text
    for one in element.iterfind("attribute"):
        name = one.get("name", "")
        text = one.text or ""
        if unset.get(name) == text.strip():
            continue
        found[name] = is_truthy(text) if types.get(name) == "checkbox" else text
        if types.get(name) == "number":
            with suppress(ValueError):
                found[name] = int(text) if text.strip("-").isdigit() else parse_number(text)
    return found
