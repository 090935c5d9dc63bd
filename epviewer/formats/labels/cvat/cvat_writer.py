"""Writing CVAT's XML for images, version 1.1."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    group_id_allocator,
    serialise_extension,
)
from epviewer.formats.common.parsing import add_child, format_decimal, is_truthy, serialise_xml
from epviewer.formats.labels.cvat.cvat_reader import BOX_ATTRIBUTES, KIND_BY_TAG, AttributeTypes
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape, ShapeKind

TASK_NAME = "epviewer"
_TAGS = {kind: tag for tag, kind in KIND_BY_TAG.items()}
_DEFAULTS = {"checkbox": "false", "number": "0", "text": ""}


def write_folder(out: ExportContext) -> None:
    root = Element("annotations")
    types = _types(out)
    add_child(root, "version", "1.1")
    task = add_child(add_child(root, "meta"), "task", name=TASK_NAME, size=len(out.photos))
    add_child(task, "mode", "annotation")
    labels = add_child(task, "labels")
    names = {label.name for label in out.labels}
    for label in out.labels:
        element = add_child(labels, "label", name=label.name, color=label.colour, type="any")
        declared = add_child(element, "attributes")
        for name, kind in types[label.name].items():
            values = "-10000000\n10000000\n0.000001" if kind == "number" else _DEFAULTS[kind]
            facts = {"input_type": kind, "default_value": _DEFAULTS[kind], "values": values}
            add_child(declared, "attribute", name=name, mutable=False, **facts)
    flags = (flag for photo in out.photos for flag, on in photo.flags.items() if on)
    for flag in sorted(set(flags) - names):
        add_child(labels, "label", name=flag, type="tag", attributes=None)

    for index, (photo, path) in enumerate(out.place_photos("images")):
        size = {"width": str(photo.frame.width), "height": str(photo.frame.height)}
        image = SubElement(root, "image", {"id": str(index), "name": str(path), **size})
        image.set(EXTENSION_KEY, serialise_extension(build_photo_extension(photo)))
        image.extend(_elements(photo, types, out))
        image.extend(Element("tag", label=flag) for flag, on in photo.flags.items() if on)
    out.write_text("annotations.xml", serialise_xml(root))


def _types(out: ExportContext) -> AttributeTypes:
    """CVAT wants each attribute declared. One whose values differ in kind has no place."""
    seen = defaultdict[tuple[str, str], set[str | None]](set)
    kinds = {bool: "checkbox", int: "number", float: "number", str: "text"}
    for shape in (shape for photo in out.photos for shape in photo.shapes):
        for name, value in shape.attributes.items():
            if name not in ("occluded", "z_order", "group_id") and name == name.strip():
                seen[shape.label, name].add(kinds.get(type(value)))
    types: AttributeTypes = defaultdict(dict)
    for (label, name), (kind, *others) in seen.items():
        if kind and not others:
            types[label][name] = kind
    return types


def _elements(photo: LabelledPhoto, types: AttributeTypes, out: ExportContext) -> Iterator[Element]:
    groups = group_id_allocator(photo.shapes, first=1)
    for index, shape in enumerate(photo.shapes):
        pieces = _pieces(shape)
        attributes = shape.attributes
        group = groups(shape, len(pieces))
        whole = index if pieces[1:] else None
        order = attributes.get("z_order")
        common = {"label": shape.label, "occluded": str(int(is_truthy(attributes.get("occluded"))))}
        common["z_order"] = str(order if type(order) is int else 0)
        common |= {} if group is None else {"group_id": str(group)}
        declared = [name for name in types[shape.label] if name in attributes]
        native = declared + ["occluded"] * (attributes.get("occluded") is True)
        native += ["z_order"] * (type(order) is int)
        native += ["group_id"] * (bool(group) and whole is None)
        own = build_shape_extension(shape, native, shape.kind is ShapeKind.ELLIPSE, whole)
        out.note_extension_attributes(own)
        for tag, geometry in pieces:
            element = Element(tag, {**common, **geometry, EXTENSION_KEY: serialise_extension(own)})
            for name in declared:
                value = attributes[name]
                text = str(value).lower() if isinstance(value, bool) else value
                add_child(element, "attribute", text).set("name", name)
            yield element


def _pieces(shape: Shape) -> list[tuple[str, dict[str, str]]]:
    def named(*names: str, values: Any) -> dict[str, str]:
        return dict(zip(names, map(format_decimal, values), strict=True))

    if found := masks.stored_mask(shape):
        mask, left, top = found
        changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
        runs = ", ".join(map(str, np.diff([0, *changes, mask.size])))
        box = named("left", "top", "width", "height", values=(left, top, *mask.shape[::-1]))
        return [("mask", {"rle": runs, **box})]
    if shape.kind is ShapeKind.BOX:
        return [("box", named(*BOX_ATTRIBUTES, values=shape.box.tolist()))]
    if shape.kind is ShapeKind.ELLIPSE:
        rim = Ellipse.from_five_points(np.array(shape.parts[0]))
        values = rim.x, rim.y, rim.major, rim.minor, math.degrees(rim.angle)
        return [("ellipse", named("cx", "cy", "rx", "ry", "rotation", values=values))]
    lists = (
        ";".join(f"{format_decimal(x)},{format_decimal(y)}" for x, y in part)
        for part in shape.parts
    )
    return [(_TAGS[shape.kind], {"points": text}) for text in lists]


write = write_folder  # until services/exporting.py uses the table
