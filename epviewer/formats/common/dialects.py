"""What other tools say in a shape's attributes: that it is a guess, turned, or to be ignored.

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

CORNER_TOLERANCE = 0.02  # pixels by which rounding parts a rectangle from its box

_SCORES = {"score", "scores", "confidence", "conf", "confidence score", "probability", "prob"}
_SWITCHES = {
    **dict.fromkeys(("ignore", "ignored", "difficult"), "ignore"),
    **dict.fromkeys(("iscrowd", "is crowd", "crowd", "isgroupof"), "iscrowd"),
}
_ROTATION = "rotation"
_YES = "1", "1.0", "true", "yes"
_NO = "0", "0.0", "false", "no", "none", ""
# LabelMe has one line of text for all of an object's attributes, which CVAT fills with these.
_PAIR_IN_TEXT = re.compile(r"([\w ]+)=([^,]*)")


def normalise_attributes(shape: Shape) -> Shape:
    """Another tool's shape in epviewer's terms. One with a score is a draft."""
    if not shape.attributes:
        return shape
    attributes = dict(shape.attributes)
    score = None
    degrees = None
    for name, value in _stated(shape.attributes).items():
        key = label_key(name)
        word = str(value).strip().lower() if key in _SWITCHES else None
        if word in _YES:
            attributes.pop(name, None)
            attributes[_SWITCHES[key]] = 1
        elif word in _NO and name in _SWITCHES.values():
            attributes.pop(name, None)  # the text "false" would count as true
        elif (
            is_score_attribute(name) and score is None and (score := _as_number(value)) is not None
        ):
            attributes.pop(name, None)
            attributes["score"] = score
        elif key == _ROTATION and shape.kind is ShapeKind.BOX and (degrees := _as_number(value)):
            attributes.pop(name, None)

    shape = replace(shape, attributes=attributes, draft=shape.draft or score is not None)
    if degrees:
        corners = rotated_box_corners(shape.extent, degrees)
        return replace(shape, kind=ShapeKind.POLYGON, parts=(corners,), original={})
    return shape


def is_score_attribute(attribute: str) -> bool:
    return label_key(attribute) in _SCORES


def is_box_outline(parts: Sequence[Points], corners: Points) -> bool:
    """Whether an outline goes once round the box, from any corner and either way."""
    if len(parts) != 1 or len(parts[0]) > 5 or not corners:
        return False
    ring = parts[0][:-1] if parts[0][0] == parts[0][-1] else parts[0]
    (left, top), (right, bottom) = corners
    clockwise = [(left, top), (right, top), (right, bottom), (left, bottom)]
    ways = [way[start:] + way[:start] for way in (clockwise, clockwise[::-1]) for start in range(4)]
    return len(ring) == 4 and any(
        max(map(math.dist, ring, way)) <= CORNER_TOLERANCE for way in ways
    )


def rotated_box_corners(box: Floats, degrees: float, pivot: Floats | None = None) -> Points:
    """The corners of a box that is turned clockwise, by default about its centre."""
    x, y = boxes.centres(box) if pivot is None else pivot
    turn = Ellipse(x, y, 1, 1, math.radians(degrees)).from_unit_circle[:2, :2]
    return as_points((boxes.corners(box) - (x, y)) @ turn.T + (x, y))


def _stated(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """With those that a tool keeps in one attribute called `attributes`."""
    inner = attributes.get("attributes")
    if isinstance(inner, str):
        inner = {name.strip(): value for name, value in _PAIR_IN_TEXT.findall(inner)}
    return {**inner, **attributes} if isinstance(inner, dict) else attributes


def _as_number(value: object) -> float | None:
    """Also from text, such as "0.12", "0,12" or "87%", and from a list of one."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    text = str(value).strip().replace(",", ".")
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
