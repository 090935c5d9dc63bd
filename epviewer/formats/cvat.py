"""CVAT's XML for images, version 1.1: one file for a task or a project."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from epviewer.formats import masks
from epviewer.formats.listing import (
    Listed,
    Listing,
    checked,
    ellipse_shape,
    photo_name,
    split_named,
    turned_box,
)
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.own import NO_SHAPE, Piece, as_text, groups_of, own_photo, own_shape, read_own
from epviewer.formats.parsing import (
    child,
    decimal,
    is_yes,
    number,
    points,
    stated_frame,
    text_at,
    xml_text,
)
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.errors import UserError
from epviewer.scene.labels import OWN, Kind, LabelledPhoto, Shape, box_shape

_KINDS = {"polygon": Kind.POLYGON, "polyline": Kind.POLYLINE, "points": Kind.POINT}
_TAGS = {kind: tag for tag, kind in _KINDS.items()}
_SIDES = "xtl", "ytl", "xbr", "ybr"
_DEFAULTS = {"checkbox": "false", "number": "0", "text": ""}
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
    if element.tag in _KINDS or element.tag == "skeleton":
        shown = [one for one in element.iter() if not is_yes(one.get("outside"))]
        pairs = [pair for one in shown for pair in one.get("points", "").split(";") if pair.strip()]
        given = points([pair.split(",") for pair in pairs])
        return checked(Shape(label, _KINDS.get(element.tag, Kind.POINT), (given,)))
    if element.tag == "box":
        box = boxes.around(np.reshape(numbers(*_SIDES), (2, 2)))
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


def write(out: Outgoing) -> None:
    root, types = Element("annotations"), _types(out)
    child(root, "version", "1.1")
    task = child(child(root, "meta"), "task", name=out.final.name, size=len(out.photos))
    child(task, "mode", "annotation")
    labels, names = child(task, "labels"), {label.name for label in out.labels}
    for label in out.labels:
        element = child(labels, "label", name=label.name, color=label.colour, type="any")
        declared = child(element, "attributes")
        for name, kind in types[label.name].items():
            values = "-10000000\n10000000\n0.000001" if kind == "number" else _DEFAULTS[kind]
            facts = {"input_type": kind, "default_value": _DEFAULTS[kind], "values": values}
            child(declared, "attribute", name=name, mutable=False, **facts)
    flags = (flag for photo in out.photos for flag, on in photo.flags.items() if on)
    for flag in sorted(set(flags) - names):
        child(labels, "label", name=flag, type="tag", attributes=None)

    for index, (photo, path) in enumerate(out.placed("images")):
        size = {"width": str(photo.frame.width), "height": str(photo.frame.height)}
        image = SubElement(root, "image", {"id": str(index), "name": str(path), **size})
        image.set(OWN, as_text(own_photo(photo)))
        image.extend(_elements(photo, types, out))
        image.extend(Element("tag", label=flag) for flag, on in photo.flags.items() if on)
    out.write("annotations.xml", xml_text(root))


def _types(out: Outgoing) -> Types:
    """CVAT wants each attribute declared. One whose values differ in kind has no place."""
    seen = defaultdict[tuple[str, str], set[str | None]](set)
    kinds = {bool: "checkbox", int: "number", float: "number", str: "text"}
    for shape in (shape for photo in out.photos for shape in photo.shapes):
        for name, value in shape.attributes.items():
            if name not in ("occluded", "z_order", "group_id") and name == name.strip():
                seen[shape.label, name].add(kinds.get(type(value)))
    types: Types = defaultdict(dict)
    for (label, name), (kind, *others) in seen.items():
        if kind and not others:
            types[label][name] = kind
    return types


def _elements(photo: LabelledPhoto, types: Types, out: Outgoing) -> Iterator[Element]:
    groups = groups_of(photo.shapes, first=1)
    for index, shape in enumerate(photo.shapes):
        pieces, attributes = _pieces(shape), shape.attributes
        group, whole = groups(shape, len(pieces)), index if pieces[1:] else None
        order = attributes.get("z_order")
        common = {"label": shape.label, "occluded": str(int(is_yes(attributes.get("occluded"))))}
        common["z_order"] = str(order if type(order) is int else 0)
        common |= {} if group is None else {"group_id": str(group)}
        declared = [name for name in types[shape.label] if name in attributes]
        native = declared + ["occluded"] * (attributes.get("occluded") is True)
        native += ["z_order"] * (type(order) is int)
        native += ["group_id"] * (bool(group) and whole is None)
        own = own_shape(shape, native, shape.kind is Kind.ELLIPSE, whole)
        out.kept_aside(own)
        for tag, geometry in pieces:
            element = Element(tag, {**common, **geometry, OWN: as_text(own)})
            for name in declared:
                value = attributes[name]
                text = str(value).lower() if isinstance(value, bool) else value
                child(element, "attribute", text).set("name", name)
            yield element


def _pieces(shape: Shape) -> list[tuple[str, dict[str, str]]]:
    def named(*names: str, values: Any) -> dict[str, str]:
        return dict(zip(names, map(decimal, values), strict=True))

    if found := masks.mask_of(shape):
        mask, left, top = found
        changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
        runs = ", ".join(map(str, np.diff([0, *changes, mask.size])))
        box = named("left", "top", "width", "height", values=(left, top, *mask.shape[::-1]))
        return [("mask", {"rle": runs, **box})]
    if shape.kind is Kind.BOX:
        return [("box", named(*_SIDES, values=shape.box.tolist()))]
    if shape.kind is Kind.ELLIPSE:
        rim = Ellipse.through(np.array(shape.parts[0]))
        values = rim.x, rim.y, rim.major, rim.minor, math.degrees(rim.angle)
        return [("ellipse", named("cx", "cy", "rx", "ry", "rotation", values=values))]
    lists = (";".join(f"{decimal(x)},{decimal(y)}" for x, y in part) for part in shape.parts)
    return [(_TAGS[shape.kind], {"points": text}) for text in lists]
