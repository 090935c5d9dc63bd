"""Writing CVAT's XML for images, version 1.1."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from epviewer.formats import masks
from epviewer.formats.cvat import KINDS, SIDES, Types
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.own import as_text, groups_of, own_photo, own_shape
from epviewer.formats.parsing import (
    child,
    decimal,
    is_yes,
    xml_text,
)
from epviewer.geometry.ellipses import Ellipse
from epviewer.scene.labels import OWN, Kind, LabelledPhoto, Shape

TASK_NAME = "epviewer"
_TAGS = {kind: tag for tag, kind in KINDS.items()}
_DEFAULTS = {"checkbox": "false", "number": "0", "text": ""}


def write(out: Outgoing) -> None:
    root, types = Element("annotations"), _types(out)
    child(root, "version", "1.1")
    task = child(child(root, "meta"), "task", name=TASK_NAME, size=len(out.photos))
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
        return [("box", named(*SIDES, values=shape.box.tolist()))]
    if shape.kind is Kind.ELLIPSE:
        rim = Ellipse.through(np.array(shape.parts[0]))
        values = rim.x, rim.y, rim.major, rim.minor, math.degrees(rim.angle)
        return [("ellipse", named("cx", "cy", "rx", "ry", "rotation", values=values))]
    lists = (";".join(f"{decimal(x)},{decimal(y)}" for x, y in part) for part in shape.parts)
    return [(_TAGS[shape.kind], {"points": text}) for text in lists]
