"""Parsing other tools' JSON, XML and numbers within limits, and writing XML and numbers."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import defusedxml.ElementTree
import pydantic_core

from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import MAX_MEGAPIXELS
from epviewer.records.labels import MAX_COORDINATE, MAX_VERTICES, Points
from epviewer.util.errors import UserError
from epviewer.util.files import read_text

MAX_FILE_MEGABYTES = 2000  # of JSON or XML. COCO's largest file has 470
MAX_NESTING_DEPTH = 200  # of XML. The JSON parser has the same limit
# A normalised coordinate is a fraction of the photo's side. A shape may pass the photo's edge,
# and a number above this is in pixels.
MAX_NORMALISED_COORDINATE = 2
XML_CHUNK_LETTERS = 1 << 16  # that are parsed between two checks of the depth
_ILLEGAL_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def read_json(path: Path) -> Any:
    """Parse a JSON file. Raises UserError."""
    try:
        return pydantic_core.from_json(read_text(path, MAX_FILE_MEGABYTES))
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep_error(path) from error
        if str(error).startswith("EOF"):
            raise UserError(f"{path}: not valid JSON: it is cut short: {error}") from error
        raise UserError(f"{path}: not valid JSON: {error}") from error


def read_xml(path: Path) -> Element:
    """Parse an XML file without expanding entities, and return its root. Raises UserError."""
    text = read_text(path, MAX_FILE_MEGABYTES).lstrip()
    builder = ElementTree.TreeBuilder()
    document = builder.start("document", {})  # round the root, to show the tree as it grows
    # Only a document type can declare entities, and the parser that refuses them is much slower.
    parser_type = defusedxml.ElementTree.XMLParser if "<!DOCTYPE" in text else ElementTree.XMLParser
    parser = parser_type(target=builder)
    try:
        for start in range(0, len(text), XML_CHUNK_LETTERS):
            growing = _last_descendants(document)
            parser.feed(text[start : start + XML_CHUNK_LETTERS])
            _check_new_depth(path, growing)
        growing = _last_descendants(document)
        parser.close()
        _check_new_depth(path, growing)
    except defusedxml.DefusedXmlException as error:
        raise UserError(f"{path}: it declares an XML entity, and none is expanded") from error
    except ElementTree.ParseError as error:
        raise UserError(f"{path}: not valid XML, or cut short: {error}") from error
    return document[0]


def _last_descendants(element: Element) -> list[tuple[Element, int]]:
    """The element, its last child, that one's last child and so on, each with its child count.

    Only these can get more children from the parser.
    """
    descendants = [(element, len(element))]
    while len(element):
        element = element[-1]
        descendants.append((element, len(element)))
    return descendants


def _check_new_depth(path: Path, growing: list[tuple[Element, int]]) -> None:
    """Raise UserError if what was parsed since `_last_descendants` gave `growing` is too deep.

    It goes a level at a time, since an event for each element would double the parser's time.
    """
    level: list[Element] = []
    for depth in range(MAX_NESTING_DEPTH + 1):
        level = [child for parent in level if len(parent) for child in parent]
        if depth < len(growing):
            parent, old_child_count = growing[depth]
            level += parent[old_child_count:]
        elif not level:
            return
    if level:
        raise _too_deep_error(path)


def _too_deep_error(path: Path) -> UserError:
    return UserError(f"{path}: nested beyond the limit of {MAX_NESTING_DEPTH} levels")


def serialise_xml(root: Element) -> str:
    """The indented text of an XML file, with U+FFFD for each character that XML cannot hold."""
    ElementTree.indent(root)
    text = _ILLEGAL_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def add_child(parent: Element, tag: str, text: object = None, /, **children: object) -> Element:
    """Add and return a new element, which has a child for each keyword."""
    element = ElementTree.SubElement(parent, tag)
    element.text = None if text is None else str(text)
    for name, value in children.items():
        add_child(element, name, value)
    return element


def child_text(element: Element, path: str) -> str:
    """The stripped text of the first element at this path, or "" if there is none."""
    return (element.findtext(path) or "").strip()


def read_unknown_children(element: Element, known_tags: Iterable[str]) -> dict[str, Any]:
    """The children that a reader has no field for, by tag, to be kept as attributes.

    Empty ones are left out, and repeated ones become a list.
    """
    known_tags = set(known_tags)
    values_by_tag: dict[str, list[Any]] = {}
    for child in element:
        if child.tag in known_tags:
            continue
        values = values_by_tag.setdefault(child.tag, [])
        value = read_unknown_children(child, ()) if len(child) else (child.text or "").strip()
        if value:
            values.append(value)
    return {
        tag: values if len(values) > 1 else values[0]
        for tag, values in values_by_tag.items()
        if values
    }


def is_truthy(text: object) -> bool:
    return str(text).strip().lower() in ("1", "true", "yes")


def parse_number(value: Any) -> float:
    """A number that could be a coordinate. Raises ValueError, with the cause."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not -MAX_COORDINATE < number < MAX_COORDINATE:
        if value in (None, ""):
            raise ValueError("a number is missing")
        raise ValueError(f"{str(value)[:40]!r} is not a finite number under {MAX_COORDINATE:,}")
    return number


def parse_points(pairs: Any) -> Points:
    """Points from a list of x, y pairs. Raises ValueError."""
    if not isinstance(pairs, list):
        raise ValueError("it has no list of points")
    check_vertex_count(len(pairs))
    if not (set(map(type, pairs)) <= {list, tuple} and set(map(len, pairs)) <= {2}):
        raise ValueError("a point is not two numbers")
    return parse_coordinates([x for x, _ in pairs], [y for _, y in pairs])


def parse_coordinates(xs: Sequence[Any], ys: Sequence[Any]) -> Points:
    """Points from their x and their y, each as for `parse_number`. Raises ValueError."""
    check_vertex_count(len(xs))
    numbers = parse_numbers([*xs, *ys])
    return tuple(zip(numbers[: len(xs)], numbers[len(xs) :], strict=True))


def parse_numbers(values: Sequence[Any]) -> list[float]:
    """Each value as for `parse_number`, but quicker. Raises ValueError."""
    with suppress(TypeError, ValueError, OverflowError):  # the slow way below says what is wrong
        numbers = list(map(float, values))
        if sum(map(abs, numbers)) < MAX_COORDINATE:
            return numbers
    return [parse_number(value) for value in values]


def check_vertex_count(count: int) -> None:
    """Raise ValueError if one shape may not have so many vertices."""
    if count > MAX_VERTICES:
        raise ValueError(f"its {count:,} vertices are over the limit of {MAX_VERTICES:,}")


def parse_frame(width: Any, height: Any) -> Frame | None:
    """A photo's size in pixels, or None if it is unknown. Raises ValueError.

    Tools that do not know the size leave it out, or write 0 or -1.
    """
    if width in (None, "") or height in (None, ""):
        return None
    frame = Frame(round(parse_number(width)), round(parse_number(height)))
    if min(frame.width, frame.height) <= 0:
        return None
    if frame.width * frame.height > MAX_MEGAPIXELS * 1e6:
        size = f"{frame.width} x {frame.height} pixels"
        raise ValueError(f"{size} is over the limit of {MAX_MEGAPIXELS} megapixels")
    return frame


def format_decimal(value: float, decimals: int = 4) -> str:
    """A number as text, with no trailing zeros or point, since many readers take only integers."""
    text = f"{value:.{decimals}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def replace_nans(values: dict[str, Any]) -> dict[str, Any]:
    """A copy with None for each NaN or infinity, which JSON proper cannot hold."""
    if not values:
        return {}
    return dict(pydantic_core.to_jsonable_python(values, inf_nan_mode="null"))
