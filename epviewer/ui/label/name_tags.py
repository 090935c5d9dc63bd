"""Where the shapes' names go, so that they hide neither small shapes nor one another.

Rectangles are in the screen's pixels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetrics, QPainter

from epviewer.ui.label.shape_painting import DOUBT_COLOUR, ShapePath
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import CAPTION_HEIGHT, CAPTION_PADDING
from epviewer.ui.painting.viewport import Viewport

GAP = 3  # pixels between a tag and any small shape
MAX_SMALL_AREA = 8000  # square pixels of the screen. A tag may lie on a larger shape.


@dataclass(frozen=True, eq=False)
class NameTag:
    """A shape's name, beside it."""

    path: ShapePath
    text: str
    rect: QRectF
    is_above_shape: bool
    is_doubtful: bool
    has_room: bool  # without, it is shown only while its shape is pointed at


def place_tags(
    paths: Sequence[ShapePath],
    doubtful_ids: frozenset[str],
    viewport: Viewport,
    screen: QRectF,
    metrics: QFontMetrics,
) -> list[NameTag]:
    """A tag for each shape. Doubtful drafts choose their places first, and then small shapes."""
    to_photo, _ = viewport.transform.inverted()
    small_paths = [path for path in paths if path.area * viewport.scale**2 < MAX_SMALL_AREA]
    taken: list[QRectF] = []

    def is_free(rect: QRectF) -> bool:
        if any(map(rect.intersects, taken)):
            return False
        in_photo = to_photo.mapRect(rect.adjusted(1 - GAP, 1 - GAP, GAP - 1, GAP - 1))
        nearby = (path for path in small_paths if path.bounds.intersects(in_photo))
        return not any(path.path.intersects(in_photo) for path in nearby)

    tags = []
    for path in sorted(paths, key=lambda path: (path.shape.id not in doubtful_ids, path.area)):
        text = _text_of(path)
        width = metrics.horizontalAdvance(text) + CAPTION_PADDING
        places = (_moved_into(rect, screen) for rect in _places_round(path, width, viewport))
        first_place = next(places)
        free_place = next(filter(is_free, chain([first_place], places)), None)
        if free_place:
            taken.append(free_place)
        rect = free_place or first_place
        is_above_shape = to_photo.map(rect.center()).y() < path.bounds.center().y()
        tag = NameTag(
            path=path,
            text=text,
            rect=rect,
            is_above_shape=is_above_shape,
            is_doubtful=path.shape.id in doubtful_ids,
            has_room=free_place is not None,
        )
        tags.append(tag)
    return tags


def draw_tag(painter: QPainter, tag: NameTag, colour: str) -> None:
    primitives.draw_caption(painter, tag.text, tag.rect.topLeft(), colour)
    if tag.is_doubtful:
        painter.setPen(primitives.cached_pen(DOUBT_COLOUR, 2))
        painter.drawRect(tag.rect)


def _text_of(path: ShapePath) -> str:
    text = path.shape.label
    if path.shape.draft:
        text += "?"
    if path.crosses_itself:
        text += " crosses itself"
    return text


def _places_round(path: ShapePath, width: float, viewport: Viewport) -> Iterator[QRectF]:
    """Beside the shape's highest, lowest, rightmost and leftmost points, in order of preference."""
    points = viewport.to_screen(np.vstack(path.shape.outlines))
    x, y = points.T
    top = points[np.lexsort((x, y))[0]]
    above = -GAP - CAPTION_HEIGHT
    beside = -CAPTION_HEIGHT / 2
    corners = [
        *(top + np.array([shift, above]) for shift in (0, -width / 2, -width)),
        *(points[y.argmax()] + np.array([shift, GAP]) for shift in (-width / 2, 0, -width)),
        points[x.argmax()] + np.array([GAP, beside]),
        points[x.argmin()] + np.array([-GAP - width, beside]),
    ]
    for left, upper in corners:
        yield QRectF(left, upper, width, CAPTION_HEIGHT)


def _moved_into(rect: QRectF, screen: QRectF) -> QRectF:
    left = max(min(rect.left(), screen.right() - rect.width()), screen.left())
    top = max(min(rect.top(), screen.bottom() - rect.height()), screen.top())
    return QRectF(QPointF(left, top), rect.size())
