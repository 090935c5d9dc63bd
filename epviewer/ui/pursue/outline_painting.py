"""Painting one detection: as its outline if it has one, and else as its box."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from epviewer.geometry.arrays import Floats
from epviewer.records.detections import Detections
from epviewer.records.labels import ELLIPSE_VERTICES
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.ui.widgets.photo_view import PhotoPainter

LINE_WIDTH = 2  # pixels
TINT_OPACITY = 0.25
PLATE_TINT_OPACITY = 0.1  # fainter, since other things lie on it
CAPTION_OVERHANG = 14  # pixels by which a caption starts to the left of an outline's highest point


def draw_polygons(
    painter: QPainter,
    polygons: Sequence[Floats],
    colour: str,
    width: float = LINE_WIDTH,
    dashed: bool = False,
    tint_opacity: float = 0,
    dotted: bool = False,
) -> None:
    """Draw polygons of the screen, each of shape (n, 2), with a halo."""
    halo_pen, line_pen = _outline_pens(colour, width, dashed, dotted)
    for polygon in map(to_qpolygon, polygons):
        # Smoothing is most of the cost, and shows only on the line, which covers the tint's edge.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        if tint_opacity:
            painter.setBrush(style.translucent(colour, tint_opacity))
        painter.setPen(halo_pen)
        painter.drawPolygon(polygon)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(line_pen)
        painter.drawPolygon(polygon)


@lru_cache(256)
def _outline_pens(colour: str, width: float, dashed: bool, dotted: bool) -> tuple[QPen, QPen]:
    """The halo's and the line's. Round joins look the same at these widths, and cost much more."""
    halo_pen = QPen(primitives.cached_pen(primitives.HALO, width + 1.6))
    line_pen = QPen(primitives.cached_pen(colour, width, dashed, dotted))
    for pen in (halo_pen, line_pen):
        pen.setJoinStyle(Qt.PenJoinStyle.BevelJoin)
    return halo_pen, line_pen


def paint_detection(
    photo_painter: PhotoPainter,
    detections: Detections,
    row: int,
    colour: str,
    width: float = LINE_WIDTH,
) -> None:
    """A plate's ellipse is a dotted line, which shows where the outline leaves it."""
    painter = photo_painter.painter
    outline = detections.outlines[row] if detections.outlines else None
    if not outline:
        primitives.draw_box(painter, _box_rect(photo_painter, detections, row), colour, width)
        return
    to_screen = photo_painter.viewport.to_screen
    tint_opacity = TINT_OPACITY
    if outline.ellipse:
        rim = to_screen(outline.ellipse.rim_points(ELLIPSE_VERTICES))
        draw_polygons(painter, [rim], colour, width=1, dotted=True)
        tint_opacity = PLATE_TINT_OPACITY
    parts = [to_screen(part) for part in outline.parts]
    draw_polygons(painter, parts, colour, width, tint_opacity=tint_opacity)


def caption_rects(photo_painter: PhotoPainter, detections: Detections) -> list[QRectF]:
    """Their rectangles for `draw_captions`. A box's corner may be far from its outline."""
    rects = photo_painter.screen_rects(photo_painter.frame.to_unit(detections.boxes))
    for rect, outline in zip(rects, detections.outlines or (), strict=False):
        if outline:
            vertices = np.concatenate(outline.parts)
            x, y = photo_painter.viewport.to_screen(vertices[vertices[:, 1].argmin()]).tolist()
            rect.moveTo(max(x - CAPTION_OVERHANG, rect.left()), y)
    return rects


def _box_rect(photo_painter: PhotoPainter, detections: Detections, row: int) -> QRectF:
    return photo_painter.screen_rect(photo_painter.frame.to_unit(detections.boxes[row]))
