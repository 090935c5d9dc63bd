"""What the canvas shows, in two layers: a kept backdrop, and what changes with the pointer."""

from time import perf_counter

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath
from PySide6.QtWidgets import QWidget

from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Shape
from epviewer.ui import ink, style
from epviewer.ui.label import painting, plane_painting
from epviewer.ui.viewport import Viewport, rendered
from epviewer.workspace.desk import Desk
from epviewer.workspace.pictures import Picture
from epviewer.workspace.tools.drawing import Draw

SLOW = 0.04  # seconds: a backdrop that takes longer is stretched while the view moves
LENS_SIDE, LENS_POWER, LENS_GAP = 150, 4, 24


class Scenery:
    def __init__(self, widget: QWidget, desk: Desk) -> None:
        self.shapes = painting.ShapePainter(widget)
        self.brightness = 0
        self._widget, self._desk = widget, desk
        self._backdrop, self._view, self._seconds = QImage(), Viewport(), 0.0
        self._key: object = None
        self._split: tuple[object, list[Shape], list[Shape]] = (None, [], [])

    def paint(self, painter: QPainter, picture: Picture, view: Viewport, moving: bool) -> None:
        bench, tools = self._desk.bench, self._desk.tools
        self.shapes.colours = {label.name: label.colour for label in bench.labels}
        if (state := (bench.sheet.shapes, bench.selection)) != self._split[0]:
            shown = [shape for shape in bench.sheet.shapes if not shape.hidden]
            rest = [shape for shape in shown if shape.id not in bench.selection]
            self._split = state, rest, [shape for shape in shown if shape.id in bench.selection]
        _, rest, selected = self._split
        self._paint_backdrop(painter, picture, rest, view, moving)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        tool, colour = tools.current, self.shapes.colour(bench.label)
        selected = [tool.previews.get(shape.id, shape) for shape in selected]
        self.shapes.paint(painter, selected, view, selected=True)
        if tool is tools.select and tools.select.handled:
            hovers = tool.pointer and not tool.pressed
            grip = tools.select.grip_at(tool.pointer) if tool.pointer and hovers else None
            painting.paint_handles(painter, selected[0], grip, view)
        if isinstance(tool, Draw):
            painting.paint_sketch(painter, tool, colour, view)
        if tool.band is not None:
            painting.paint_band(
                painter, tool.band, "white" if tool is tools.select else colour, view
            )
        for prompt in tools.segment.prompts:
            painting.dots(painter, view.to_screen(np.reshape(prompt.on, (-1, 2))), colour, 5)
            if prompt.box:
                painting.paint_band(painter, np.array(prompt.box), colour, view)
        if tool.magnifies:
            self._paint_plane(painter, picture, view)

    def _paint_backdrop(
        self, painter: QPainter, picture: Picture, shapes: list[Shape], view: Viewport, moving: bool
    ) -> None:
        size, ratio = self._widget.size(), self._widget.devicePixelRatioF()
        looks = self.brightness, self.shapes.colours, self.shapes.names_shown
        key = picture, shapes, looks, size, ratio
        if key != self._key or (view != self._view and not (moving and self._seconds > SLOW)):
            started, to_photo = perf_counter(), np.linalg.inv(view.matrix)
            self._backdrop = rendered(picture, to_photo, size, ratio, view.scale, self.brightness)
            with QPainter(self._backdrop) as onto:
                onto.setRenderHint(QPainter.RenderHint.Antialiasing)
                self.shapes.paint(onto, shapes, view)
            self._key, self._view, self._seconds = key, view, perf_counter() - started
        painter.save()
        if view != self._view:
            painter.setTransform(self._view.transform.inverted()[0] * view.transform)
        painter.drawImage(0, 0, self._backdrop)
        painter.restore()

    def _paint_plane(self, painter: QPainter, picture: Picture, view: Viewport) -> None:
        desk, tools = self._desk, self._desk.tools
        tool, corners, top = tools.current, tools.corners, desk.live_top
        if top:
            plane_painting.paint_grid(painter, top, view.matrix @ top.calibration.homography)
            if corners.unsaved is None:
                plane_painting.paint_bottle(painter, top, view)
        if tool is corners and tool.pressed and corners.held is not None:
            self._paint_lens(painter, picture, corners.corners[corners.held], view)
        elif tool.pointer and (tool is not corners or len(corners.corners) < 4):
            self._paint_lens(painter, picture, tool.pointer.at, view)
        ends = tools.ruler.ends
        if tool is corners:
            plane_painting.paint_corners(painter, corners.corners, bool(corners.fault), view)
        elif len(ends):
            ends = np.vstack([ends, tool.pointer.at])[:2] if tool.pointer else ends
            plane_painting.paint_ruler(painter, ends, top, view)

    def _paint_lens(self, painter: QPainter, picture: Picture, at: Floats, view: Viewport) -> None:
        """Beside the point, on whichever side has room."""
        scale, half = LENS_POWER * view.scale, LENS_SIDE / 2
        place = view.to_screen(at)
        centre = place + np.where(place > LENS_SIDE + LENS_GAP, -1, 1) * (half + LENS_GAP / 2)
        within = Viewport(scale, *(half - scale * at).tolist())
        size, ratio = QSize(LENS_SIDE, LENS_SIDE), self._widget.devicePixelRatioF()
        image = rendered(picture, np.linalg.inv(within.matrix), size, ratio, scale, self.brightness)
        rim = QPainterPath()
        rim.addEllipse(QRectF(0, 0, LENS_SIDE, LENS_SIDE))
        painter.save()
        painter.translate(QPointF(*(centre - half)))
        painter.setClipPath(rim)
        painter.drawImage(0, 0, image)
        tools = self._desk.tools
        if tools.current is tools.corners and len(corners := tools.corners.corners) == 4:
            painting.line(painter, within.to_screen(painting.ring(corners)), plane_painting.GRID, 1)
        for arm in np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]):
            painting.line(painter, half + np.outer([4, 16], arm), style.QUESTION, 1)
        painter.setClipping(False)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.strokePath(rim, ink.pen(QColor("white"), 2))
        painter.restore()
