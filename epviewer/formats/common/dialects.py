"""What other tools say in a shape's attributes: that it is a guess, rotated, or to be ignored.

Any format can carry these, since tools convert one format into another and keep the attributes.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import Points, Shape, ShapeKind, as_points, label_key

CORNER_TOLERANCE = 0.02  # pixels by which rounding may move a rectangle's corner from its box's

_SCORE_NAMES = {"score", "scores", "confidence", "conf", "confidence score", "probability", "prob"}
_BOOLEAN_NAMES = {  # from other tools' names to epviewer's
    "ignore": "ignore",
    "ignored": "ignore",
    "difficult": "ignore",
    "iscrowd": "iscrowd",
    "is crowd": "iscrowd",
    "crowd": "iscrowd",
    "isgroupof": "iscrowd",
}
_TRUE_TEXTS = ("1", "1.0", "true", "yes")
_FALSE_TEXTS = ("0", "0.0", "false", "no", "none", "")
# LabelMe has one line of text for all of an object's attributes, which CVAT fills with these.
_NAME_EQUALS_VALUE = re.compile(r"([\w ]+)=([^,]*)")


def normalise_attributes(shape: Shape) -> Shape:
    """Put another tool's shape in epviewer's terms.

    A shape with a score becomes a draft, and a box with a rotation becomes a polygon.
    """
    if not shape.attributes:
        return shape
    attributes = dict(shape.attributes)
    score = None
    degrees = None
    for name, value in _with_nested_attributes(shape.attributes).items():
        key = label_key(name)
        if key in _BOOLEAN_NAMES:
            text = str(value).strip().lower()
            if text in _TRUE_TEXTS:
                attributes.pop(name, None)
                attributes[_BOOLEAN_NAMES[key]] = 1
            elif text in _FALSE_TEXTS and name in _BOOLEAN_NAMES.values():
                attributes.pop(name, None)  # the text "false" would count as true
        elif key in _SCORE_NAMES and score is None:
            score = _parse_loose_number(value)
            if score is not None:
                attributes.pop(name, None)
                attributes["score"] = score
        elif key == "rotation" and shape.kind is ShapeKind.BOX:
            degrees = _parse_loose_number(value)
            if degrees:
                attributes.pop(name, None)

    shape = replace(shape, attributes=attributes, draft=shape.draft or score is not None)
    if degrees:
        corners = rotated_box_corners(shape.extent, degrees)
        return replace(shape, kind=ShapeKind.POLYGON, parts=(corners,), original={})
    return shape


def is_score_attribute(name: str) -> bool:
    return label_key(name) in _SCORE_NAMES


def is_box_outline(parts: Sequence[Points], corners: Points) -> bool:
    """Whether an outline goes once round a box, from any corner and in either direction.

    `corners` are the box's top left and bottom right, or empty if there is no box.
    """
    if len(parts) != 1 or not corners:
        return False
    outline = parts[0]
    if outline[0] == outline[-1]:
        outline = outline[:-1]
    if len(outline) != 4:
        return False
    (left, top), (right, bottom) = corners
    clockwise = [(left, top), (right, top), (right, bottom), (left, bottom)]
    for ring in (clockwise, clockwise[::-1]):
        for start in range(4):
            if max(map(math.dist, outline, ring[start:] + ring[:start])) <= CORNER_TOLERANCE:
                return True
    return False


def rotated_box_corners(box: Floats, degrees: float, pivot: Floats | None = None) -> Points:
    """The four corners of a box that is rotated clockwise, by default about its centre."""
    x, y = boxes.centres(box) if pivot is None else pivot
    rotation = Ellipse(x, y, 1, 1, math.radians(degrees)).from_unit_circle[:2, :2]
    return as_points((boxes.corners(box) - (x, y)) @ rotation.T + (x, y))


def _with_nested_attributes(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add those that a tool keeps in one attribute called `attributes`."""
    nested = attributes.get("attributes")
    if isinstance(nested, str):
        nested = {name.strip(): value for name, value in _NAME_EQUALS_VALUE.findall(nested)}
    return {**nested, **attributes} if isinstance(nested, dict) else attributes


def _parse_loose_number(value: object) -> float | None:
    """A finite number, also from text such as "0.12", "0,12" or "87%", or from a list of one."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    text = str(value).strip().replace(",", ".")
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
