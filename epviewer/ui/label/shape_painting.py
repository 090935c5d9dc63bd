"""Drawing shapes, their handles and the shape that is under way."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath
from PySide6.QtWidgets import QWidget

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import Shape, ShapeKind
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import HALO, cached_pen
from epviewer.ui.painting.viewport import Viewport, to_qpolygon
from epviewer.workspace.label.tools import hit_testing
from epviewer.workspace.label.tools.drawing import DrawingTool

MAX_DETAILED_SHAPES = 150  # with more shapes in view than this, they get thin lines and no names
MAX_TINTED_FRACTION = (
    0.2  # of the view: a shape that covers more is not tinted, so that it hides nothing
)


class ShapePath:
    """What painting needs of a shape, worked out once."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        x0, y0, x1, y1 = shape.box.tolist()
        self.bounds = QRectF(x0 - 1, y0 - 1, x1 - x0 + 2, y1 - y0 + 2)
        self.path = QPainterPath()
        self.path.setFillRule(Qt.FillRule.WindingFill)
        for outline in () if shape.kind is ShapeKind.POINT else shape.outlines:
            self.path.addPolygon(to_qpolygon(outline))
            if shape.is_closed:
                self.path.closeSubpath()

    @cached_property
    def crosses_itself(self) -> bool:
        shape = self.shape
        return shape.kind is ShapeKind.POLYGON and any(
            map(polygons.is_self_intersecting, shape.outlines)
        )


class ShapePainter:
    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self.colours: Mapping[str, str] = {}
        self.shows_names = True
        self._drawn: dict[str, ShapePath] = {}

    def clear_cache(self) -> None:
        self._drawn = {}

    def paint(
        self, painter: QPainter, shapes: Sequence[Shape], view: Viewport, selected: bool = False
    ) -> None:
        seen = view.transform.inverted()[0].mapRect(QRectF(self._widget.rect()))
        shown = [drawn for drawn in map(self._of, shapes) if drawn.bounds.intersects(seen)]
        few = len(shown) <= MAX_DETAILED_SHAPES
        most_tinted = MAX_TINTED_FRACTION * seen.width() * seen.height()
        painter.save()
        painter.setTransform(view.transform, combine=True)
        for drawn in shown:
            shape = drawn.shape
            colour = self.colour(drawn.shape.label)
            if shape.is_closed and drawn.bounds.width() * drawn.bounds.height() < most_tinted:
                opacity = 0.05 if shape.draft else 0.16
                painter.fillPath(drawn.path, style.translucent(colour, opacity + 0.1 * selected))
            if few:
                under = QColor(
                    style.INVALID if drawn.crosses_itself else "white" if selected else HALO
                )
                painter.strokePath(
                    drawn.path, cached_pen(under, 4.5 if drawn.crosses_itself else 3.5)
                )
            painter.strokePath(
                drawn.path, cached_pen(QColor(colour), 1.8 if few else 1, shape.draft)
            )
        painter.restore()
        for drawn in shown:
            shape = drawn.shape
            colour = self.colour(drawn.shape.label)
            if shape.kind is ShapeKind.POINT:
                draw_dots(painter, view.to_screen(np.vstack(shape.outlines)), colour, 4 + selected)
            if few and (self.shows_names or selected or drawn.crosses_itself):
                top = min(np.vstack(shape.outlines).tolist(), key=lambda point: point[::-1])
                words = shape.label + "?" * shape.draft + " crosses itself" * drawn.crosses_itself
                draw_caption_above(painter, words, view.to_screen(np.array(top)), colour)

    def colour(self, label: str | None) -> str:
        return self.colours.get(label or "", style.MUTED)

    def _of(self, shape: Shape) -> ShapePath:
        drawn = self._drawn.get(shape.id)
        if drawn is None or drawn.shape is not shape:
            drawn = self._drawn[shape.id] = ShapePath(shape)
        return drawn


def draw_polyline(
    painter: QPainter, points: Floats, colour: str, width: float = 1.8, dashed: bool = False
) -> None:
    """Through points of the screen, with a dark edge that keeps it visible on any photo."""
    for one in (cached_pen(HALO, width + 1.6), cached_pen(QColor(colour), width, dashed)):
        painter.setPen(one)
        painter.drawPolyline(to_qpolygon(np.clip(points, -1e5, 1e5)))


def close_ring(points: Floats) -> Floats:
    return np.vstack([points, points[:1]])


def draw_dots(painter: QPainter, points: Floats, colour: str, radius: float = 3.5) -> None:
    painter.setPen(cached_pen(QColor("black"), 1))
    painter.setBrush(QColor(colour))
    for x, y in points.tolist():
        painter.drawEllipse(QPointF(x, y), radius, radius)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def draw_caption_above(painter: QPainter, words: str, at: Floats, colour: str) -> None:
    """Just above a point of the screen."""
    top = max(at[1] - 19, 0) if at[1] > 0 else at[1] - 19
    primitives.draw_caption(painter, words, QPointF(at[0], top), colour)


def paint_handles(
    painter: QPainter, shape: Shape, grip: hit_testing.ShapeHandle | None, view: Viewport
) -> None:
    draw_dots(painter, view.to_screen(np.vstack(hit_testing.handle_positions(shape))), "white")
    if grip:
        draw_dots(
            painter, view.to_screen(grip.position[None]), style.QUESTION, 4 if grip.is_new else 5.5
        )


def paint_rubber_band(painter: QPainter, corners: Floats, colour: str, view: Viewport) -> None:
    draw_polyline(
        painter,
        view.to_screen(close_ring(boxes.corners(boxes.bounding_box(corners)))),
        colour,
        1.4,
        True,
    )


def paint_sketch(painter: QPainter, tool: DrawingTool, colour: str, view: Viewport) -> None:
    """What the shape would be if the next point were where the pointer is."""
    points = tool.points
    ahead = tool.freehand_points or (
        [tool.pointer.position] if tool.pointer and len(points) else []
    )
    drawn = np.vstack([points, *ahead])
    if tool.kind is ShapeKind.POLYGON and len(drawn) > 1:
        drawn = tool.clamp_to_photo(drawn)
        # The closing edge is red if closing now would cross, and all of it once the line has.
        crossed = polygons.is_self_intersecting(drawn, closed=False)
        closing = style.INVALID if polygons.is_self_intersecting(drawn) else colour
        draw_polyline(painter, view.to_screen(drawn), style.INVALID if crossed else colour)
        draw_polyline(painter, view.to_screen(drawn[[-1, 0]]), closing, 1, True)
        if crossed:
            draw_caption_above(painter, "crosses itself", view.to_screen(drawn[-1]), style.INVALID)
    elif tool.kind is ShapeKind.BOX and len(drawn) == 2:
        paint_rubber_band(painter, tool.clamp_to_photo(drawn), colour, view)
    elif tool.kind is ShapeKind.ELLIPSE and len(drawn) == 5:
        try:
            draw_polyline(
                painter,
                view.to_screen(close_ring(Ellipse.from_five_points(drawn).rim_points(64))),
                colour,
            )
        except ValueError:
            draw_dots(painter, view.to_screen(drawn[-1:]), style.INVALID)
    draw_dots(painter, view.to_screen(points), colour)
    draw_dots(painter, view.to_screen(points[:1]), "white", 4.5)
