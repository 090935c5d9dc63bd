"""From other people's files to values, within limits."""

import math
import re
from collections.abc import Iterable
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

MAX_FILE_MEGABYTES = 2000  # of JSON or XML. COCO's own largest file has 470
MAX_NESTING_DEPTH = 200  # of nesting. The JSON parser has the same limit
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def read_json(path: Path) -> Any:
    try:
        return pydantic_core.from_json(read_text(path, MAX_FILE_MEGABYTES))
    except ValueError as error:
        if "recursion limit" in str(error):
            raise UserError(
                f"{path}: nested beyond the limit of {MAX_NESTING_DEPTH} levels"
            ) from error
        cut = "it is cut short: " * str(error).startswith("EOF")
        raise UserError(f"{path}: not valid JSON: {cut}{error}") from error


class _Builder(ElementTree.TreeBuilder):
    depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        self.depth += 1
        if self.depth > MAX_NESTING_DEPTH:
            raise RecursionError
        return super().start(tag, attributes)

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(tag)


def read_xml(path: Path) -> Element:
    parser = defusedxml.ElementTree.XMLParser(target=_Builder())
    try:
        parser.feed(read_text(path, MAX_FILE_MEGABYTES).lstrip())
        root: Element = parser.close()
    except defusedxml.DefusedXmlException as error:
        raise UserError(f"{path}: it declares an XML entity, and none is expanded") from error
    except RecursionError as error:
        raise UserError(f"{path}: nested beyond the limit of {MAX_NESTING_DEPTH} levels") from error
    except ElementTree.ParseError as error:
        raise UserError(f"{path}: not valid XML, or cut short: {error}") from error
    return root


def serialise_xml(root: Element) -> str:
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def add_child(parent: Element, tag: str, text: object = None, /, **below: object) -> Element:
    """A new element, with one inside it for each keyword."""
    element = ElementTree.SubElement(parent, tag)
    element.text = None if text is None else str(text)
    for name, value in below.items():
        add_child(element, name, value)
    return element


def child_text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def read_unknown_children(element: Element, known: Iterable[str]) -> dict[str, Any]:
    """What a reader has no place for. Empty elements say nothing, and repeated ones are a list."""
    found = dict[str, list[Any]]()
    known = set(known)
    for one in element:
        if one.tag not in known:
            value = read_unknown_children(one, ()) if len(one) else (one.text or "").strip()
            found.setdefault(one.tag, []).extend([value] * bool(value))
    return {tag: values if values[1:] else values[0] for tag, values in found.items() if values}


def is_truthy(text: object) -> bool:
    return str(text).strip().lower() in ("1", "true", "yes")


def parse_number(value: Any) -> float:
    """Raises ValueError, with the cause, unless it could be a coordinate."""
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    if not -MAX_COORDINATE < found < MAX_COORDINATE:
        if value in (None, ""):
            raise ValueError("a number is missing")
        raise ValueError(f"{str(value)[:40]!r} is not a finite number under {MAX_COORDINATE:,}")
    return found


def parse_points(pairs: Any) -> Points:
    if not isinstance(pairs, list):
        raise ValueError("it has no list of points")
    check_vertex_count(len(pairs))
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError("a point is not two numbers")
    return tuple((parse_number(x), parse_number(y)) for x, y in pairs)


def check_vertex_count(count: int) -> None:
    if count > MAX_VERTICES:
        raise ValueError(f"its {count:,} vertices are over the limit of {MAX_VERTICES:,}")


def parse_frame(width: Any, height: Any) -> Frame | None:
    """Tools that do not know the size leave it out, or write 0 or -1."""
    if width in (None, "") or height in (None, ""):
        return None
    frame = Frame(round(parse_number(width)), round(parse_number(height)))
    if min(frame.width, frame.height) <= 0:
        return None
    if frame.width * frame.height > MAX_MEGAPIXELS * 1e6:
        size = f"{frame.width} x {frame.height} pixels"
        raise ValueError(f"{size} is over the limit of {MAX_MEGAPIXELS} megapixels")
    return frame


def format_decimal(value: float, places: int = 4) -> str:
    """A whole number has no point, since many readers take only those."""
    return f"{round(value, places) + 0.0:.{places}f}".rstrip("0").rstrip(".")


def replace_nans(values: dict[str, Any]) -> dict[str, Any]:
    """Without the NaNs, which JSON proper cannot hold."""
    if not values:
        return {}
    return dict(pydantic_core.to_jsonable_python(values, inf_nan_mode="null"))
