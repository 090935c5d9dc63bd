"""CVAT's XML for images, version 1.1: one file for a task or a project."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from epviewer.formats import masks
from epviewer.formats.listing import (
    Listed,
    Listing,
    checked,
    ellipse_shape,
    photo_name,
    turned_box,
)
from epviewer.formats.own import NO_SHAPE, Piece, read_own
from epviewer.formats.parsing import (
    is_yes,
    number,
    points,
    stated_frame,
    text_at,
)
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, Shape, box_shape
from epviewer.scene.splits import split_named

KINDS = {"polygon": Kind.POLYGON, "polyline": Kind.POLYLINE, "points": Kind.POINT}
SIDES = "xtl", "ytl", "xbr", "ybr"
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")

Types = dict[str, dict[str, str]]  # of each attribute's input, by label


def recognises(root: Element) -> bool:
    return root.tag == "annotations"


def read(listing: Listing, file: Path, root: Element) -> None:
    if root.find("track") is not None:
        raise UserError(f"{file}: it has a video's tracks; export it as 'CVAT for images'")
    types: Types = defaultdict(dict)
    for element in root.iterfind("meta/*/labels/label"):
        if text_at(element, "type") == "tag":
            continue
        types.setdefault(label := listing.label(text_at(element, "name"), file), {})
        if _COLOUR.fullmatch(colour := text_at(element, "color")):
            listing.colours[label] = colour.lower()
        for one in element.iterfind("attributes/attribute"):
            types[label][text_at(one, "name")] = text_at(one, "input_type")
    for place, image in enumerate(root.iterfind("image"), 1):
        with listing.entry(file, f"image {place}"):
            _read_image(listing, file, image, types)


def _read_image(listing: Listing, file: Path, image: Element, types: Types) -> None:
    name, here = photo_name(image.get("name")), file.parent
    subset = image.get("subset", "").strip("/")
    frame = stated_frame(image.get("width"), image.get("height"))
    folders = [here / "images" / subset, here / "images", here / "data", here]
    photo = Listed(
        file, name, frame, folders, listing.within(file, subset), categories=list(types) or None
    )
    photo.split = split_named(subset) or ("" if subset == "default" else subset)
    pieces = []
    for place, element in enumerate(image, 1):
        with listing.shape(photo, f"{name}: {element.tag} {place}", element.get("label")):
            if element.tag == "tag":
                photo.attributes.setdefault("flags", {})[element.get("label", "").strip()] = True
                continue
            label = listing.label(element.get("label"), file)
            attributes = _attributes(element, types.get(label, {}))
            shape = replace(_shape(element, label, photo), attributes=attributes)
            pieces.append(Piece(shape, read_own(NO_SHAPE, element.get(OWN))))
    listing.add(photo, pieces, image.get(OWN))


def _shape(element: Element, label: str, photo: Listed) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [number(element.get(name)) for name in names]

    degrees = number(element.get("rotation", 0))
    if element.tag in KINDS or element.tag == "skeleton":
        shown = [one for one in element.iter() if not is_yes(one.get("outside"))]
        pairs = [pair for one in shown for pair in one.get("points", "").split(";") if pair.strip()]
        given = points([pair.split(",") for pair in pairs])
        return checked(Shape(label, KINDS.get(element.tag, Kind.POINT), (given,)))
    if element.tag == "box":
        box = boxes.around(np.reshape(numbers(*SIDES), (2, 2)))
        return (
            Shape(label, Kind.POLYGON, (turned_box(box, degrees),))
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
        mask, down, across = masks.decoded({"counts": counts, "size": [width, height]})
        return masks.traced(label, mask.T, left + across, top + down, photo.frame)
    raise ValueError(f"epviewer has no shape like a {element.tag}")


def _attributes(element: Element, types: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {"occluded": True} if is_yes(element.get("occluded")) else {}
    for name in ("z_order", "group_id"):
        with suppress(ValueError):
            found |= {name: value} if (value := int(element.get(name, 0))) else {}
    for one in element.iterfind("attribute"):
        name, text = one.get("name", ""), one.text or ""
        found[name] = is_yes(text) if types.get(name) == "checkbox" else text
        if types.get(name) == "number":
            with suppress(ValueError):
                found[name] = int(text) if text.strip("-").isdigit() else number(text)
    return found
