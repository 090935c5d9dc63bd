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
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, parse_extension
from epviewer.formats.common.parsing import (
    child_text,
    is_truthy,
    parse_frame,
    parse_number,
    parse_points,
)
from epviewer.formats.common.pieces import ShapePiece
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    NameSet,
    ellipse_shape,
    parse_photo_name,
    validate_shape,
)
from epviewer.formats.labels.reading.split_assignment import parse_split_name
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.records.labels import EXTENSION_KEY, Points, Shape, ShapeKind, box_shape
from epviewer.records.splits import split_from_file_stem
from epviewer.util.errors import UserError

KIND_BY_TAG = {
    "polygon": ShapeKind.POLYGON,
    "polyline": ShapeKind.POLYLINE,
    "points": ShapeKind.POINT,
}
BOX_ATTRIBUTES = ("xtl", "ytl", "xbr", "ybr")
_HEX_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_RUN_LENGTH = re.compile(r"-?\d{1,18}")

# Each attribute's input type, such as "checkbox", by label and then by the attribute's name.
AttributeTypes = dict[str, dict[str, str]]


@dataclass(frozen=True)
class _Meta:
    """What a file's `meta` element declares for all its images."""

    attribute_types: AttributeTypes
    labels: NameSet
    default_scores: dict[str, dict[str, str]]  # by label, and then by the attribute's name
    subset_by_task_id: dict[str, str]
    subset: str  # of a file that has one task, or one job


def recognises(_file: Path, root: Element) -> bool:
    return root.tag == "annotations"


def read(listing: LabelListing, file: Path, root: Element) -> None:
    """Add a file's photos to the listing. A bad image is named and costs only itself."""
    if root.find("track") is not None:
        raise UserError(f"{file}: it has a video's tracks; export it as 'CVAT for images'")
    meta = _read_meta(listing, file, root)
    for number, image in enumerate(root.iterfind("image"), 1):
        with listing.catch_entry_errors(file, f"image {number}"):
            _read_image(listing, file, image, meta)


def _read_meta(listing: LabelListing, file: Path, root: Element) -> _Meta:
    attribute_types: AttributeTypes = {}
    default_scores: dict[str, dict[str, str]] = defaultdict(dict)
    for element in root.iterfind("meta/*/labels/label"):
        if child_text(element, "type") == "tag":
            continue
        label = listing.register_label(child_text(element, "name"), file)
        listing.declares_categories = True
        colour = child_text(element, "color")
        if _HEX_COLOUR.fullmatch(colour):
            listing.colours[label] = colour.lower()
        attribute_types.setdefault(label, {})
        for attribute in element.iterfind("attributes/attribute"):
            name = child_text(attribute, "name")
            attribute_types[label][name] = child_text(attribute, "input_type")
            if is_score_attribute(name):
                default_scores[label][name] = child_text(attribute, "default_value")
    tasks = root.iterfind("meta/project/tasks/task")
    return _Meta(
        attribute_types=attribute_types,
        labels=dict.fromkeys(attribute_types),
        default_scores=default_scores,
        subset_by_task_id={child_text(task, "id"): child_text(task, "subset") for task in tasks},
        subset=child_text(root, "meta/*/subset"),
    )


def _read_image(listing: LabelListing, file: Path, image: Element, meta: _Meta) -> None:
    name = parse_photo_name(image.get("name"))
    subset = image.get("subset", "").strip("/")
    split_name = subset or meta.subset_by_task_id.get(image.get("task_id", "")) or meta.subset
    folder = file.parent
    photo = ListedPhoto(
        label_file=file,
        name=name,
        frame=parse_frame(image.get("width"), image.get("height")),
        search_folders=[folder / "images" / subset, folder / "images", folder / "data", folder],
        dataset_folder=listing.dataset_folder_of(file, subset),
        split=parse_split_name(split_name) or split_from_file_stem(file.stem),
        categories=meta.labels or None,
    )
    pieces = []
    for number, element in enumerate(image, 1):
        if element.tag == "tag":
            photo.attributes.setdefault("flags", {})[element.get("label", "").strip()] = True
            continue
        location = f"{name}: {element.tag} {number}"
        with listing.catch_shape_errors(photo, location, element.get("label")):
            label = listing.register_label(element.get("label"), file)
            extension = parse_extension(EMPTY_SHAPE_EXTENSION, element.get(EXTENSION_KEY))
            # CVAT gives a shape drawn by hand the default of each attribute, a score included.
            default_scores = {} if extension.maker else meta.default_scores[label]
            attributes = _attributes(element, meta.attribute_types.get(label, {}), default_scores)
            shape = replace(_parse_shape(element, label, photo.frame), attributes=attributes)
            pieces.append(ShapePiece(shape, extension))
    listing.add_photo(photo, pieces, image.get(EXTENSION_KEY))


def _parse_shape(element: Element, label: str, frame: Frame | None) -> Shape:
    degrees = parse_number(element.get("rotation", 0))
    if element.tag in KIND_BY_TAG or element.tag == "skeleton":
        kind = KIND_BY_TAG.get(element.tag, ShapeKind.POINT)
        return validate_shape(Shape(label, kind, (_visible_points(element),)))
    if element.tag == "box":
        box = boxes.bounding_box(np.reshape(_numbers(element, *BOX_ATTRIBUTES), (2, 2)))
        if degrees:
            return Shape(label, ShapeKind.POLYGON, (rotated_box_corners(box, degrees),))
        return box_shape(label, box)
    if element.tag == "ellipse":
        x, y, radius_x, radius_y = _numbers(element, "cx", "cy", "rx", "ry")
        return ellipse_shape(label, Ellipse(x, y, radius_x, radius_y, math.radians(degrees)))
    if element.tag == "mask":
        left, top, width, height = map(round, _numbers(element, "left", "top", "width", "height"))
        counts = [int(text) for text in _RUN_LENGTH.findall(element.get("rle", ""))]
        # CVAT's runs go along rows and COCO's down columns, so this decodes the transpose.
        transposed, offset_y, offset_x = masks.decode_rle(
            {"counts": counts, "size": [width, height]}
        )
        return masks.mask_to_shape(label, transposed.T, left + offset_x, top + offset_y, frame)
    raise ValueError(f"epviewer has no shape like a {element.tag}")


def _numbers(element: Element, *names: str) -> list[float]:
    return [parse_number(element.get(name)) for name in names]


def _visible_points(element: Element) -> Points:
    """The element's points, written as "x,y;x,y", and those of a skeleton's children."""
    pairs = []
    for member in element.iter():
        if not is_truthy(member.get("outside")):
            texts = member.get("points", "").split(";")
            pairs += [text.split(",") for text in texts if text.strip()]
    return parse_points(pairs)


def _attributes(
    element: Element, input_types: Mapping[str, str], default_scores: Mapping[str, str]
) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    if is_truthy(element.get("occluded")):
        attributes["occluded"] = True
    for name in ("z_order", "group_id"):
        with suppress(ValueError):
            if value := int(element.get(name, 0)):
                attributes[name] = value
    for name, text in element.items():
        if is_score_attribute(name):
            attributes[name] = text
    for attribute in element.iterfind("attribute"):
        name = attribute.get("name", "")
        text = attribute.text or ""
        if default_scores.get(name) != text.strip():
            attributes[name] = _parse_attribute(text, input_types.get(name))
    return attributes


def _parse_attribute(text: str, input_type: str | None) -> bool | float | str:
    if input_type == "checkbox":
        return is_truthy(text)
    if input_type == "number":
        with suppress(ValueError):
            return int(text) if text.strip("-").isdigit() else parse_number(text)
    return text
