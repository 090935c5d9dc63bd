"""Painting shapes, their handles and the shape that is being drawn.

A `draw_` function takes points of the screen. A `paint_` function takes points of the photo and a
viewport. Points have the shape (n, 2).
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen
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
# A shape that covers more of the view than this is not tinted, so that it hides nothing.
MAX_TINTED_FRACTION = 0.2
TINT_OPACITY = 0.16
DRAFT_TINT_OPACITY = 0.05
SELECTED_EXTRA_OPACITY = 0.1
DOUBT_COLOUR = "#ff2bd6"  # which no label has by default
LINE_WIDTH = 1.8  # pixels
CAPTION_LIFT = 19  # pixels from a point up to the top of its caption
MAX_COORDINATE = 1e5  # pixels of the screen, either way; lines are cut off there
ELLIPSE_POINT_COUNT = 64


class ShapePath:
    """What painting needs of a shape, worked out once. It is in the photo's pixels."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        x0, y0, x1, y1 = shape.box.tolist()
        self.bounds = QRectF(x0 - 1, y0 - 1, x1 - x0 + 2, y1 - y0 + 2)
        self.path = QPainterPath()
        self.path.setFillRule(Qt.FillRule.WindingFill)
        if shape.kind is not ShapeKind.POINT:
            for outline in shape.outlines:
                self.path.addPolygon(to_qpolygon(outline))
                if shape.is_closed:
                    self.path.closeSubpath()

    @cached_property
    def area(self) -> float:
        return hit_testing.enclosed_area(self.shape)

    @cached_property
    def crosses_itself(self) -> bool:
        if self.shape.kind is not ShapeKind.POLYGON:
            return False
        return any(polygons.is_self_intersecting(outline) for outline in self.shape.outlines)


class ShapePainter:
    """Paints shapes in their labels' colours, and caches their paths."""

    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self.colours: Mapping[str, str] = {}  # by the label's name
        self.doubtful_ids: frozenset[str] = frozenset()  # of the drafts that stand out
        self._paths: dict[str, ShapePath] = {}  # by the shape's id

    def clear_cache(self) -> None:
        self._paths = {}

    def colour(self, label: str | None) -> str:
        return self.colours.get(label or "", style.MUTED)

    def paths_in_view(self, shapes: Sequence[Shape], viewport: Viewport) -> list[ShapePath]:
        visible = self._visible_rect(viewport)
        return [path for path in map(self._path_of, shapes) if path.bounds.intersects(visible)]

    def paint(
        self, painter: QPainter, shapes: Sequence[Shape], viewport: Viewport, selected: bool = False
    ) -> None:
        """Paint those of the shapes that are in view."""
        visible = self._visible_rect(viewport)
        paths = self.paths_in_view(shapes, viewport)
        is_detailed = len(paths) <= MAX_DETAILED_SHAPES
        max_tinted_area = MAX_TINTED_FRACTION * visible.width() * visible.height()

        painter.save()
        painter.setTransform(viewport.transform, combine=True)
        for path in paths:
            shape = path.shape
            colour = self.colour(shape.label)
            if shape.is_closed and path.bounds.width() * path.bounds.height() < max_tinted_area:
                painter.fillPath(path.path, _tint(colour, shape.draft, selected))
            if is_detailed:
                is_doubtful = shape.id in self.doubtful_ids
                painter.strokePath(path.path, _halo_pen(path, selected, is_doubtful))
            width = LINE_WIDTH if is_detailed else 1
            painter.strokePath(path.path, cached_pen(QColor(colour), width, dashed=shape.draft))
        painter.restore()

        for path in paths:
            shape = path.shape
            if shape.kind is ShapeKind.POINT:
                points = viewport.to_screen(np.vstack(shape.outlines))
                draw_dots(painter, points, self.colour(shape.label), radius=5 if selected else 4)

    def paint_highlight(self, painter: QPainter, path: ShapePath, viewport: Viewport) -> None:
        """Trace the shape that a click would take."""
        painter.save()
        painter.setTransform(viewport.transform, combine=True)
        painter.strokePath(path.path, cached_pen("white", LINE_WIDTH))
        painter.restore()

    def _visible_rect(self, viewport: Viewport) -> QRectF:
        to_photo, _ = viewport.transform.inverted()
        return to_photo.mapRect(QRectF(self._widget.rect()))

    def _path_of(self, shape: Shape) -> ShapePath:
        path = self._paths.get(shape.id)
        if path is None or path.shape is not shape:
            path = ShapePath(shape)
            self._paths[shape.id] = path
        return path


def close_ring(points: Floats) -> Floats:
    """The points, with the first again at the end."""
    return np.vstack([points, points[:1]])


def draw_polyline(
    painter: QPainter, points: Floats, colour: str, width: float = LINE_WIDTH, dashed: bool = False
) -> None:
    """Draw a line through the points, with a dark edge that keeps it visible on any photo."""
    polygon = to_qpolygon(np.clip(points, -MAX_COORDINATE, MAX_COORDINATE))
    for pen in (cached_pen(HALO, width + 1.6), cached_pen(QColor(colour), width, dashed)):
        painter.setPen(pen)
        painter.drawPolyline(polygon)


def draw_dots(painter: QPainter, points: Floats, colour: str, radius: float = 3.5) -> None:
    painter.setPen(cached_pen(QColor("black"), 1))
    painter.setBrush(QColor(colour))
    for x, y in points.tolist():
        painter.drawEllipse(QPointF(x, y), radius, radius)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def draw_caption_above(painter: QPainter, text: str, position: Floats, colour: str) -> None:
    """Draw a caption just above a point. It stays below the top edge for as long as that does."""
    x, y = position
    top = y - CAPTION_LIFT
    if y > 0:
        top = max(top, 0)
    primitives.draw_caption(painter, text, QPointF(x, top), colour)


def paint_handles(
    painter: QPainter, shape: Shape, hovered: hit_testing.ShapeHandle | None, viewport: Viewport
) -> None:
    """Paint a dot on each of a shape's handles, and highlight the one under the pointer."""
    draw_dots(painter, viewport.to_screen(np.vstack(hit_testing.handle_positions(shape))), "white")
    if hovered:
        radius = 4 if hovered.is_new else 5.5
        draw_dots(painter, viewport.to_screen(hovered.position[None]), style.QUESTION, radius)


def paint_rubber_band(painter: QPainter, corners: Floats, colour: str, viewport: Viewport) -> None:
    """Paint the box between two opposite corners."""
    outline = close_ring(boxes.corners(boxes.bounding_box(corners)))
    draw_polyline(painter, viewport.to_screen(outline), colour, width=1.4)


def paint_sketch(painter: QPainter, tool: DrawingTool, colour: str, viewport: Viewport) -> None:
    """Paint the points so far, and the shape that they would make with the pointer's."""
    placed = tool.points
    if tool.freehand_points:
        points = np.vstack([placed, *tool.freehand_points])
    elif tool.pointer and len(placed):
        points = np.vstack([placed, tool.pointer.position])
    else:
        points = placed
    if tool.kind is ShapeKind.POLYGON and len(points) > 1:
        _paint_polygon_sketch(painter, tool.clamp_to_photo(points), colour, viewport)
    elif tool.kind is ShapeKind.BOX and len(points) == 2:
        paint_rubber_band(painter, tool.clamp_to_photo(points), colour, viewport)
    elif tool.kind is ShapeKind.ELLIPSE and len(points) == 5:
        _paint_ellipse_sketch(painter, points, colour, viewport)
    draw_dots(painter, viewport.to_screen(placed), colour)
    draw_dots(painter, viewport.to_screen(placed[:1]), "white", radius=4.5)


def _paint_polygon_sketch(
    painter: QPainter, points: Floats, colour: str, viewport: Viewport
) -> None:
    """The closing edge is red if closing now would cross, and the whole line once it has."""
    has_crossed = polygons.is_self_intersecting(points, closed=False)
    would_cross = polygons.is_self_intersecting(points)
    screen_points = viewport.to_screen(points)
    draw_polyline(painter, screen_points, style.INVALID if has_crossed else colour)
    closing_colour = style.INVALID if would_cross else colour
    draw_polyline(painter, screen_points[[-1, 0]], closing_colour, width=1, dashed=True)
    if has_crossed:
        draw_caption_above(painter, "crosses itself", screen_points[-1], style.INVALID)


def _paint_ellipse_sketch(
    painter: QPainter, points: Floats, colour: str, viewport: Viewport
) -> None:
    """The last of the five points is red if no ellipse goes through them."""
    try:
        rim = Ellipse.from_five_points(points).rim_points(ELLIPSE_POINT_COUNT)
    except ValueError:
        draw_dots(painter, viewport.to_screen(points[-1:]), style.INVALID)
    else:
        draw_polyline(painter, viewport.to_screen(close_ring(rim)), colour)


def _tint(colour: str, is_draft: bool, selected: bool) -> QColor:
    opacity = DRAFT_TINT_OPACITY if is_draft else TINT_OPACITY
    if selected:
        opacity += SELECTED_EXTRA_OPACITY
    return style.translucent(colour, opacity)


def _halo_pen(path: ShapePath, selected: bool, is_doubtful: bool) -> QPen:
    """The wider pen that goes under a shape's outline, and shows its state."""
    if path.crosses_itself:
        return cached_pen(style.INVALID, 4.5)
    if is_doubtful and not selected:
        return cached_pen(DOUBT_COLOUR, 3.5)
    return cached_pen("white" if selected else HALO, 3.5)
