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
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_text
from epviewer.scene.labels import FARTHEST, MOST_VERTICES, Points
from epviewer.scene.photo import MOST_MEGAPIXELS

MOST_MEGABYTES = 2000  # of JSON or XML. COCO's own largest file has 470
MOST_LEVELS = 200  # of nesting. The JSON parser has the same limit
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def read_json(path: Path) -> Any:
    try:
        return pydantic_core.from_json(read_text(path, MOST_MEGABYTES))
    except ValueError as error:
        if "recursion limit" in str(error):
            raise UserError(f"{path}: nested beyond the limit of {MOST_LEVELS} levels") from error
        cut = "it is cut short: " * str(error).startswith("EOF")
        raise UserError(f"{path}: not valid JSON: {cut}{error}") from error


class _Builder(ElementTree.TreeBuilder):
    depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        self.depth += 1
        if self.depth > MOST_LEVELS:
            raise RecursionError
        return super().start(tag, attributes)

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(tag)


def read_xml(path: Path) -> Element:
    parser = defusedxml.ElementTree.XMLParser(target=_Builder())
    try:
        parser.feed(read_text(path, MOST_MEGABYTES).lstrip())
        root: Element = parser.close()
    except defusedxml.DefusedXmlException as error:
        raise UserError(f"{path}: it declares an XML entity, and none is expanded") from error
    except RecursionError as error:
        raise UserError(f"{path}: nested beyond the limit of {MOST_LEVELS} levels") from error
    except ElementTree.ParseError as error:
        raise UserError(f"{path}: not valid XML, or cut short: {error}") from error
    return root


def xml_text(root: Element) -> str:
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def child(parent: Element, tag: str, text: object = None, /, **below: object) -> Element:
    """A new element, with one inside it for each keyword."""
    element = ElementTree.SubElement(parent, tag)
    element.text = None if text is None else str(text)
    for name, value in below.items():
        child(element, name, value)
    return element


def text_at(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def other_children(element: Element, known: Iterable[str]) -> dict[str, Any]:
    """What a reader has no place for. Empty elements say nothing, and repeated ones are a list."""
    found, known = dict[str, list[Any]](), set(known)
    for one in element:
        if one.tag not in known:
            value = other_children(one, ()) if len(one) else (one.text or "").strip()
            found.setdefault(one.tag, []).extend([value] * bool(value))
    return {tag: values if values[1:] else values[0] for tag, values in found.items() if values}


def is_yes(text: object) -> bool:
    return str(text).strip().lower() in ("1", "true", "yes")


def number(value: Any) -> float:
    """Raises ValueError, with the cause, unless it could be a coordinate."""
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    if not -FARTHEST < found < FARTHEST:
        if value in (None, ""):
            raise ValueError("a number is missing")
        raise ValueError(f"{str(value)[:40]!r} is not a finite number under {FARTHEST:,}")
    return found


def points(pairs: Any) -> Points:
    if not isinstance(pairs, list):
        raise ValueError("it has no list of points")
    check_vertices(len(pairs))
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError("a point is not two numbers")
    return tuple((number(x), number(y)) for x, y in pairs)


def check_vertices(count: int) -> None:
    if count > MOST_VERTICES:
        raise ValueError(f"its {count:,} vertices are over the limit of {MOST_VERTICES:,}")


def stated_frame(width: Any, height: Any) -> Frame | None:
    """Tools that do not know the size leave it out, or write 0 or -1."""
    if width in (None, "") or height in (None, ""):
        return None
    frame = Frame(round(number(width)), round(number(height)))
    if min(frame.width, frame.height) <= 0:
        return None
    if frame.width * frame.height > MOST_MEGAPIXELS * 1e6:
        size = f"{frame.width} x {frame.height} pixels"
        raise ValueError(f"{size} is over the limit of {MOST_MEGAPIXELS} megapixels")
    return frame


def decimal(value: float, places: int = 4) -> str:
    """A whole number has no point, since many readers take only those."""
    return f"{round(value, places) + 0.0:.{places}f}".rstrip("0").rstrip(".")


def plain(values: dict[str, Any]) -> dict[str, Any]:
    """Without the NaNs, which JSON proper cannot hold."""
    if not values:
        return {}
    return dict(pydantic_core.to_jsonable_python(values, inf_nan_mode="null"))
