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

from epviewer.formats import masks
from epviewer.formats.dialects import is_score, turned_box
from epviewer.formats.listing import (
    Listed,
    Listing,
    checked,
    ellipse_shape,
    photo_name,
)
from epviewer.formats.own import NO_SHAPE, Piece, read_own
from epviewer.formats.parsing import (
    is_yes,
    number,
    points,
    stated_frame,
    text_at,
)
from epviewer.formats.splitting import stated_split
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, Shape, box_shape
from epviewer.scene.splits import split_of_file

KINDS = {"polygon": Kind.POLYGON, "polyline": Kind.POLYLINE, "points": Kind.POINT}
SIDES = "xtl", "ytl", "xbr", "ybr"
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")

Types = dict[str, dict[str, str]]  # of each attribute's input, by label


def recognises(root: Element) -> bool:
    return root.tag == "annotations"


@dataclass(frozen=True)
class _Declared:
    """What a file's `meta` says of all its images."""

    types: Types
    labels: tuple[str, ...]
    unset_scores: dict[str, dict[str, str]]  # the default of each label's score, by its name
    subsets: dict[str, str]  # by the id of a task
    subset: str  # of a file that has one task, or one job


def read(listing: Listing, file: Path, root: Element) -> None:
    if root.find("track") is not None:
        raise UserError(f"{file}: it has a video's tracks; export it as 'CVAT for images'")
    declared = _declared(listing, file, root)
    for place, image in enumerate(root.iterfind("image"), 1):
        with listing.entry(file, f"image {place}"):
            _read_image(listing, file, image, declared)


def _declared(listing: Listing, file: Path, root: Element) -> _Declared:
    types: Types = {}
    unset_scores: dict[str, dict[str, str]] = defaultdict(dict)
    for element in root.iterfind("meta/*/labels/label"):
        if text_at(element, "type") == "tag":
            continue
        label = listing.label(text_at(element, "name"), file)
        listing.declares_categories = True
        types.setdefault(label, {})
        if _COLOUR.fullmatch(colour := text_at(element, "color")):
            listing.colours[label] = colour.lower()
        for one in element.iterfind("attributes/attribute"):
            name = text_at(one, "name")
            types[label][name] = text_at(one, "input_type")
            if is_score(name):
                unset_scores[label][name] = text_at(one, "default_value")
    tasks = root.iterfind("meta/project/tasks/task")
    return _Declared(
        types=types,
        labels=tuple(types),
        unset_scores=unset_scores,
        subsets={text_at(task, "id"): text_at(task, "subset") for task in tasks},
        subset=text_at(root, "meta/*/subset"),
    )


def _read_image(listing: Listing, file: Path, image: Element, declared: _Declared) -> None:
    name = photo_name(image.get("name"))
    subset = image.get("subset", "").strip("/")
    here = file.parent
    photo = Listed(
        file=file,
        name=name,
        frame=stated_frame(image.get("width"), image.get("height")),
        folders=[here / "images" / subset, here / "images", here / "data", here],
        within=listing.within(file, subset),
        categories=declared.labels or None,
    )
    stated = subset or declared.subsets.get(image.get("task_id", "")) or declared.subset
    photo.split = stated_split(stated) or split_of_file(file.stem)
    pieces = []
    for place, element in enumerate(image, 1):
        with listing.shape(photo, f"{name}: {element.tag} {place}", element.get("label")):
            if element.tag == "tag":
                photo.attributes.setdefault("flags", {})[element.get("label", "").strip()] = True
                continue
            label = listing.label(element.get("label"), file)
            own = read_own(NO_SHAPE, element.get(OWN))
            # CVAT gives a shape drawn by hand the default of each attribute, a score included.
            unset = {} if own.maker else declared.unset_scores[label]
            attributes = _attributes(element, declared.types.get(label, {}), unset)
            shape = replace(_shape(element, label, photo), attributes=attributes)
            pieces.append(Piece(shape, own))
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


def _attributes(
    element: Element, types: Mapping[str, str], unset: Mapping[str, str]
) -> dict[str, Any]:
    found: dict[str, Any] = {"occluded": True} if is_yes(element.get("occluded")) else {}
    for name in ("z_order", "group_id"):
        with suppress(ValueError):
            found |= {name: value} if (value := int(element.get(name, 0))) else {}
    for name, text in element.items():
        if is_score(name):
            found[name] = text
    for one in element.iterfind("attribute"):
        name = one.get("name", "")
        text = one.text or ""
        if unset.get(name) == text.strip():
            continue
        found[name] = is_yes(text) if types.get(name) == "checkbox" else text
        if types.get(name) == "number":
            with suppress(ValueError):
                found[name] = int(text) if text.strip("-").isdigit() else number(text)
    return found
