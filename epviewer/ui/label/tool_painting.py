"""Painting what the current tool is in the middle of: a stroke, a cut, a box or a prompt."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from epviewer.ui import style
from epviewer.ui.label import shape_painting
from epviewer.ui.painting.primitives import HALO, cached_pen
from epviewer.ui.painting.viewport import Viewport, to_qpolygon
from epviewer.workspace.label.tools.brush import StrokeTool
from epviewer.workspace.label.tools.cut import CutTool
from epviewer.workspace.label.tools.drawing import DrawingTool
from epviewer.workspace.label.tools.toolbox import Toolbox

STROKE_OPACITY = 0.5
PROMPT_DOT_RADIUS = 5  # pixels


def paint_unfinished(painter: QPainter, tools: Toolbox, colour: str, viewport: Viewport) -> None:
    """Paint what is not a shape yet. `colour` is that of the label that it is for."""
    tool = tools.working_tool
    if isinstance(tool, DrawingTool):
        shape_painting.paint_sketch(painter, tool, colour, viewport)
    elif isinstance(tool, StrokeTool):
        _paint_stroke(painter, tool, colour if tool.adds else style.INVALID, viewport)
    elif isinstance(tool, CutTool):
        _paint_cut(painter, tool, viewport)
    elif tool is tools.check and tools.check.trail:
        trail = viewport.to_screen(np.array(tools.check.trail))
        shape_painting.draw_polyline(painter, trail, "white", width=1)
    if tool.rubber_band is not None:
        band_colour = "white" if tools.is_resting else colour
        shape_painting.paint_rubber_band(painter, tool.rubber_band, band_colour, viewport)
    for prompt in tools.segment.pending_prompts:
        clicks = ((prompt.positive_points, colour), (prompt.negative_points, style.INVALID))
        for points, dot_colour in clicks:
            screen_points = viewport.to_screen(np.reshape(points, (-1, 2)))
            shape_painting.draw_dots(painter, screen_points, dot_colour, PROMPT_DOT_RADIUS)
        if prompt.box:
            shape_painting.paint_rubber_band(painter, np.array(prompt.box), colour, viewport)


def _paint_stroke(painter: QPainter, tool: StrokeTool, colour: str, viewport: Viewport) -> None:
    """The stroke so far, and a ring of the brush's size at the pointer."""
    if not tool.pointer:
        return
    radius = tool.size.radius_at(tool.pointer) * viewport.scale
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if tool.path:
        pen = QPen(style.translucent(colour, STROKE_OPACITY), 2 * radius)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        painter.drawPolyline(to_qpolygon(viewport.to_screen(np.array(tool.path))))
    centre = QPointF(*viewport.to_screen(tool.pointer.position))
    for pen in (cached_pen(HALO, 3), cached_pen(QColor(colour), 1.4)):
        painter.setPen(pen)
        painter.drawEllipse(centre, radius, radius)


def _paint_cut(painter: QPainter, tool: CutTool, viewport: Viewport) -> None:
    ends = [event.position for event in (tool.press_event, tool.pointer) if event]
    line = viewport.to_screen(np.vstack([tool.points, *ends]))
    if len(line) > 1:
        shape_painting.draw_polyline(painter, line, "white", width=1.4)
    shape_painting.draw_dots(painter, viewport.to_screen(tool.points), "white")
