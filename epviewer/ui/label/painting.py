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
from epviewer.scene.labels import Kind, Shape
from epviewer.ui import ink, style
from epviewer.ui.ink import HALO, pen
from epviewer.ui.viewport import Viewport, polygon
from epviewer.workspace.tools import hits
from epviewer.workspace.tools.drawing import Draw

CROWD = 150  # with more shapes in view than this, they get thin lines and no names
LARGE = 0.2  # of the view: a shape that covers more is not tinted, so that it hides nothing


class Drawn:
    """What painting needs of a shape, worked out once."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        x0, y0, x1, y1 = shape.box.tolist()
        self.bounds = QRectF(x0 - 1, y0 - 1, x1 - x0 + 2, y1 - y0 + 2)
        self.path = QPainterPath()
        self.path.setFillRule(Qt.FillRule.WindingFill)
        for outline in () if shape.kind is Kind.POINT else shape.outlines:
            self.path.addPolygon(polygon(outline))
            if shape.closed:
                self.path.closeSubpath()

    @cached_property
    def crosses(self) -> bool:
        shape = self.shape
        return shape.kind is Kind.POLYGON and any(map(polygons.crosses_itself, shape.outlines))


class ShapePainter:
    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self.colours: Mapping[str, str] = {}
        self.names_shown = True
        self._drawn: dict[str, Drawn] = {}

    def forget(self) -> None:
        self._drawn = {}

    def paint(
        self, painter: QPainter, shapes: Sequence[Shape], view: Viewport, selected: bool = False
    ) -> None:
        seen = view.transform.inverted()[0].mapRect(QRectF(self._widget.rect()))
        shown = [drawn for drawn in map(self._of, shapes) if drawn.bounds.intersects(seen)]
        few, most_tinted = len(shown) <= CROWD, LARGE * seen.width() * seen.height()
        painter.save()
        painter.setTransform(view.transform, combine=True)
        for drawn in shown:
            shape, colour = drawn.shape, self.colour(drawn.shape.label)
            if shape.closed and drawn.bounds.width() * drawn.bounds.height() < most_tinted:
                opacity = 0.05 if shape.draft else 0.16
                painter.fillPath(drawn.path, style.translucent(colour, opacity + 0.1 * selected))
            if few:
                under = QColor(style.FAULT if drawn.crosses else "white" if selected else HALO)
                painter.strokePath(drawn.path, pen(under, 4.5 if drawn.crosses else 3.5))
            painter.strokePath(drawn.path, pen(QColor(colour), 1.8 if few else 1, shape.draft))
        painter.restore()
        for drawn in shown:
            shape, colour = drawn.shape, self.colour(drawn.shape.label)
            if shape.kind is Kind.POINT:
                dots(painter, view.to_screen(np.vstack(shape.outlines)), colour, 4 + selected)
            if few and (self.names_shown or selected or drawn.crosses):
                top = min(np.vstack(shape.outlines).tolist(), key=lambda point: point[::-1])
                words = shape.label + "?" * shape.draft + " crosses itself" * drawn.crosses
                caption(painter, words, view.to_screen(np.array(top)), colour)

    def colour(self, label: str | None) -> str:
        return self.colours.get(label or "", style.FAINT)

    def _of(self, shape: Shape) -> Drawn:
        drawn = self._drawn.get(shape.id)
        if drawn is None or drawn.shape is not shape:
            drawn = self._drawn[shape.id] = Drawn(shape)
        return drawn


def line(
    painter: QPainter, points: Floats, colour: str, width: float = 1.8, dashed: bool = False
) -> None:
    """Through points of the screen, with a dark edge that keeps it visible on any photo."""
    for one in (pen(HALO, width + 1.6), pen(QColor(colour), width, dashed)):
        painter.setPen(one)
        painter.drawPolyline(polygon(np.clip(points, -1e5, 1e5)))


def ring(points: Floats) -> Floats:
    return np.vstack([points, points[:1]])


def dots(painter: QPainter, points: Floats, colour: str, radius: float = 3.5) -> None:
    painter.setPen(pen(QColor("black"), 1))
    painter.setBrush(QColor(colour))
    for x, y in points.tolist():
        painter.drawEllipse(QPointF(x, y), radius, radius)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def caption(painter: QPainter, words: str, at: Floats, colour: str) -> None:
    """Just above a point of the screen."""
    top = max(at[1] - 19, 0) if at[1] > 0 else at[1] - 19
    ink.caption(painter, words, QPointF(at[0], top), colour)


def paint_handles(painter: QPainter, shape: Shape, grip: hits.Grip | None, view: Viewport) -> None:
    dots(painter, view.to_screen(np.vstack(hits.handles(shape))), "white")
    if grip:
        dots(painter, view.to_screen(grip.at[None]), style.QUESTION, 4 if grip.is_new else 5.5)


def paint_band(painter: QPainter, corners: Floats, colour: str, view: Viewport) -> None:
    line(painter, view.to_screen(ring(boxes.corners(boxes.around(corners)))), colour, 1.4, True)


def paint_sketch(painter: QPainter, tool: Draw, colour: str, view: Viewport) -> None:
    """What the shape would be if the next point were where the pointer is."""
    points = tool.points
    ahead = tool.trail or ([tool.pointer.at] if tool.pointer and len(points) else [])
    drawn = np.vstack([points, *ahead])
    if tool.kind is Kind.POLYGON and len(drawn) > 1:
        drawn = tool.inside(drawn)
        # The closing edge is red if closing now would cross, and all of it once the line has.
        crossed = polygons.crosses_itself(drawn, closed=False)
        closing = style.FAULT if polygons.crosses_itself(drawn) else colour
        line(painter, view.to_screen(drawn), style.FAULT if crossed else colour)
        line(painter, view.to_screen(drawn[[-1, 0]]), closing, 1, True)
        if crossed:
            caption(painter, "crosses itself", view.to_screen(drawn[-1]), style.FAULT)
    elif tool.kind is Kind.BOX and len(drawn) == 2:
        paint_band(painter, tool.inside(drawn), colour, view)
    elif tool.kind is Kind.ELLIPSE and len(drawn) == 5:
        try:
            line(painter, view.to_screen(ring(Ellipse.through(drawn).rim(64))), colour)
        except ValueError:
            dots(painter, view.to_screen(drawn[-1:]), style.FAULT)
    dots(painter, view.to_screen(points), colour)
    dots(painter, view.to_screen(points[:1]), "white", 4.5)
