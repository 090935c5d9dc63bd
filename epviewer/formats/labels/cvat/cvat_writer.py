"""Writing CVAT's XML for images, version 1.1."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.extension import (
    build_photo_extension,
    build_shape_extension,
    serialise_extension,
)
from epviewer.formats.common.parsing import add_child, format_decimal, is_truthy, serialise_xml
from epviewer.formats.common.pieces import GroupIdAllocator
from epviewer.formats.labels.cvat.cvat_reader import BOX_ATTRIBUTES, KIND_BY_TAG, AttributeTypes
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.geometry.arrays import Bools
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Points, Shape, ShapeKind

TASK_NAME = "epviewer"
_TAG_BY_KIND = {kind: tag for tag, kind in KIND_BY_TAG.items()}
_BUILT_IN_ATTRIBUTES = ("occluded", "z_order", "group_id")  # which need no declaring
_INPUT_TYPES = {bool: "checkbox", int: "number", float: "number", str: "text"}
_DEFAULT_VALUES = {"checkbox": "false", "number": "0", "text": ""}  # by input type
_NUMBER_RANGE = "-10000000\n10000000\n0.000001"  # the minimum, the maximum and the step


def write_folder(context: ExportContext) -> None:
    """Write annotations.xml, beside a folder of images."""
    attribute_types = _attribute_types(context.photos)
    root = Element("annotations")
    add_child(root, "version", "1.1")
    meta = add_child(root, "meta")
    task = add_child(meta, "task", name=TASK_NAME, size=len(context.photos), mode="annotation")
    _declare_labels(add_child(task, "labels"), attribute_types, context)

    for index, (photo, name) in enumerate(context.place_photos("images")):
        image = SubElement(
            root,
            "image",
            id=str(index),
            name=str(name),
            width=str(photo.frame.width),
            height=str(photo.frame.height),
        )
        image.set(EXTENSION_KEY, serialise_extension(build_photo_extension(photo)))
        image.extend(_shape_elements(photo, attribute_types, context))
        image.extend(Element("tag", label=flag) for flag in _set_flags(photo))
    context.write_text("annotations.xml", serialise_xml(root))


def _set_flags(photo: LabelledPhoto) -> list[str]:
    return [flag for flag, is_set in photo.flags.items() if is_set]


def _attribute_types(photos: Sequence[LabelledPhoto]) -> AttributeTypes:
    """CVAT wants each attribute declared. One whose values differ in type cannot be."""
    types_seen = defaultdict[tuple[str, str], set[str | None]](set)
    for photo in photos:
        for shape in photo.shapes:
            for name, value in shape.attributes.items():
                if name not in _BUILT_IN_ATTRIBUTES and name == name.strip():
                    types_seen[shape.label, name].add(_INPUT_TYPES.get(type(value)))
    attribute_types: AttributeTypes = defaultdict(dict)
    for (label, name), input_types in types_seen.items():
        input_type = next(iter(input_types))
        if input_type and len(input_types) == 1:
            attribute_types[label][name] = input_type
    return attribute_types


def _declare_labels(
    parent: Element, attribute_types: AttributeTypes, context: ExportContext
) -> None:
    """Declare each label with its attributes, and each of the photos' flags as a tag."""
    for label in context.labels:
        element = add_child(parent, "label", name=label.name, color=label.colour, type="any")
        attributes = add_child(element, "attributes")
        for name, input_type in attribute_types[label.name].items():
            default = _DEFAULT_VALUES[input_type]
            add_child(
                attributes,
                "attribute",
                name=name,
                mutable=False,
                input_type=input_type,
                default_value=default,
                values=_NUMBER_RANGE if input_type == "number" else default,
            )
    flags = {flag for photo in context.photos for flag in _set_flags(photo)}
    for flag in sorted(flags - {label.name for label in context.labels}):
        add_child(parent, "label", name=flag, type="tag", attributes=None)


def _shape_elements(
    photo: LabelledPhoto, attribute_types: AttributeTypes, context: ExportContext
) -> Iterator[Element]:
    """An element for each piece of each shape."""
    groups = GroupIdAllocator(photo.shapes, min_id=1)
    for index, shape in enumerate(photo.shapes):
        attributes = shape.attributes
        geometries = _piece_geometries(shape)
        group_id = groups.group_id(shape, len(geometries))
        whole = index if len(geometries) > 1 else None
        has_z_order = type(attributes.get("z_order")) is int
        shared_fields = {
            "label": shape.label,
            "occluded": "1" if is_truthy(attributes.get("occluded")) else "0",
            "z_order": str(attributes["z_order"]) if has_z_order else "0",
        }
        if group_id is not None:
            shared_fields["group_id"] = str(group_id)

        declared = [name for name in attribute_types[shape.label] if name in attributes]
        native = list(declared)
        if attributes.get("occluded") is True:
            native.append("occluded")
        if has_z_order:
            native.append("z_order")
        if group_id is not None and whole is None:
            native.append("group_id")
        is_substituted = shape.kind is ShapeKind.ELLIPSE
        extension = build_shape_extension(shape, native, is_substituted, whole)
        context.note_extension_attributes(extension)

        for tag, geometry in geometries:
            element = Element(tag, shared_fields | geometry)
            element.set(EXTENSION_KEY, serialise_extension(extension))
            for name in declared:
                value = attributes[name]
                text = str(value).lower() if isinstance(value, bool) else value
                add_child(element, "attribute", text).set("name", name)
            yield element


def _piece_geometries(shape: Shape) -> list[tuple[str, dict[str, str]]]:
    """The tag and the coordinates of each piece in which a shape is written."""
    if stored := masks.stored_mask(shape):
        mask, left, top = stored
        height, width = mask.shape
        box = _formatted(left=left, top=top, width=width, height=height)
        return [("mask", {"rle": _format_rle(mask), **box})]
    if shape.kind is ShapeKind.BOX:
        sides = map(format_decimal, shape.box.tolist())
        return [("box", dict(zip(BOX_ATTRIBUTES, sides, strict=True)))]
    if shape.kind is ShapeKind.ELLIPSE:
        ellipse = Ellipse.from_five_points(np.array(shape.parts[0]))
        geometry = _formatted(
            cx=ellipse.x,
            cy=ellipse.y,
            rx=ellipse.major,
            ry=ellipse.minor,
            rotation=math.degrees(ellipse.angle),
        )
        return [("ellipse", geometry)]
    return [(_TAG_BY_KIND[shape.kind], {"points": _format_points(part)}) for part in shape.parts]


def _formatted(**numbers: float) -> dict[str, str]:
    return {name: format_decimal(number) for name, number in numbers.items()}


def _format_points(points: Points) -> str:
    return ";".join(f"{format_decimal(x)},{format_decimal(y)}" for x, y in points)


def _format_rle(mask: Bools) -> str:
    """The run lengths along the rows, beginning with a run of background."""
    run_starts = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
    return ", ".join(map(str, np.diff([0, *run_starts, mask.size])))
