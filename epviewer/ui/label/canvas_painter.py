"""What the canvas shows, in two layers: a kept backdrop, and what changes with the pointer."""

from time import perf_counter

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath
from PySide6.QtWidgets import QWidget

from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape
from epviewer.ui import style
from epviewer.ui.label import plane_painting, shape_painting
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport, render_warped_photo
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.tools.drawing import DrawingTool
from epviewer.workspace.session import Session

SLOW_BACKDROP_SECONDS = (
    0.04  # seconds: a backdrop that takes longer is stretched while the view moves
)
MAGNIFIER_SIDE = 150
MAGNIFIER_ZOOM = 4
MAGNIFIER_GAP = 24


class CanvasPainter:
    def __init__(self, widget: QWidget, session: Session) -> None:
        self.shape_painter = shape_painting.ShapePainter(widget)
        self.brightness = 0
        self._widget = widget
        self._session = session
        self._backdrop = QImage()
        self._view = Viewport()
        self._seconds = 0.0
        self._key: object = None
        self._split: tuple[object, list[Shape], list[Shape]] = (None, [], [])

    def paint(self, painter: QPainter, picture: LoadedPhoto, view: Viewport, moving: bool) -> None:
        editor = self._session.editor
        tools = self._session.tools
        self.shape_painter.colours = {label.name: label.colour for label in editor.labels}
        if (state := (editor.photo_labels.shapes, editor.selected_ids)) != self._split[0]:
            shown = [shape for shape in editor.photo_labels.shapes if not shape.hidden]
            rest = [shape for shape in shown if shape.id not in editor.selected_ids]
            self._split = state, rest, [shape for shape in shown if shape.id in editor.selected_ids]
        _, rest, selected = self._split
        self._paint_backdrop(painter, picture, rest, view, moving)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        tool = tools.current
        colour = self.shape_painter.colour(editor.current_label)
        selected = [tool.preview_shapes.get(shape.id, shape) for shape in selected]
        self.shape_painter.paint(painter, selected, view, selected=True)
        if tool is tools.select and tools.select.shape_with_handles:
            hovers = tool.pointer and not tool.press_event
            grip = tools.select.handle_at(tool.pointer) if tool.pointer and hovers else None
            shape_painting.paint_handles(painter, selected[0], grip, view)
        if isinstance(tool, DrawingTool):
            shape_painting.paint_sketch(painter, tool, colour, view)
        if tool.rubber_band is not None:
            shape_painting.paint_rubber_band(
                painter, tool.rubber_band, "white" if tool is tools.select else colour, view
            )
        for prompt in tools.segment.pending_prompts:
            shape_painting.draw_dots(
                painter, view.to_screen(np.reshape(prompt.positive_points, (-1, 2))), colour, 5
            )
            if prompt.box:
                shape_painting.paint_rubber_band(painter, np.array(prompt.box), colour, view)
        if tool.is_plane_tool:
            self._paint_plane(painter, picture, view)

    def _paint_backdrop(
        self,
        painter: QPainter,
        picture: LoadedPhoto,
        shapes: list[Shape],
        view: Viewport,
        moving: bool,
    ) -> None:
        size = self._widget.size()
        ratio = self._widget.devicePixelRatioF()
        looks = self.brightness, self.shape_painter.colours, self.shape_painter.shows_names
        key = picture, shapes, looks, size, ratio
        if key != self._key or (
            view != self._view and not (moving and self._seconds > SLOW_BACKDROP_SECONDS)
        ):
            started = perf_counter()
            to_photo = np.linalg.inv(view.matrix)
            self._backdrop = render_warped_photo(
                picture, to_photo, size, ratio, view.scale, self.brightness
            )
            with QPainter(self._backdrop) as onto:
                onto.setRenderHint(QPainter.RenderHint.Antialiasing)
                self.shape_painter.paint(onto, shapes, view)
            self._key = key
            self._view = view
            self._seconds = perf_counter() - started
        painter.save()
        if view != self._view:
            painter.setTransform(self._view.transform.inverted()[0] * view.transform)
        painter.drawImage(0, 0, self._backdrop)
        painter.restore()

    def _paint_plane(self, painter: QPainter, picture: LoadedPhoto, view: Viewport) -> None:
        session = self._session
        tools = self._session.tools
        tool = tools.current
        corners = tools.corners
        top = session.live_tabletop
        if top:
            plane_painting.paint_grid(painter, top, view.matrix @ top.calibration.homography)
            if corners.unsaved_corners is None:
                plane_painting.paint_bottle(painter, top, view)
        if tool is corners and tool.press_event and corners.active_corner is not None:
            self._paint_lens(painter, picture, corners.corners[corners.active_corner], view)
        elif tool.pointer and (tool is not corners or len(corners.corners) < 4):
            self._paint_lens(painter, picture, tool.pointer.position, view)
        ends = tools.ruler.endpoints
        if tool is corners:
            plane_painting.paint_corners(painter, corners.corners, bool(corners.error), view)
        elif len(ends):
            ends = np.vstack([ends, tool.pointer.position])[:2] if tool.pointer else ends
            plane_painting.paint_ruler(painter, ends, top, view)

    def _paint_lens(
        self, painter: QPainter, picture: LoadedPhoto, at: Floats, view: Viewport
    ) -> None:
        """Beside the point, on whichever side has room."""
        scale = MAGNIFIER_ZOOM * view.scale
        half = MAGNIFIER_SIDE / 2
        place = view.to_screen(at)
        centre = place + np.where(place > MAGNIFIER_SIDE + MAGNIFIER_GAP, -1, 1) * (
            half + MAGNIFIER_GAP / 2
        )
        within = Viewport(scale, *(half - scale * at).tolist())
        size = QSize(MAGNIFIER_SIDE, MAGNIFIER_SIDE)
        ratio = self._widget.devicePixelRatioF()
        image = render_warped_photo(
            picture, np.linalg.inv(within.matrix), size, ratio, scale, self.brightness
        )
        rim = QPainterPath()
        rim.addEllipse(QRectF(0, 0, MAGNIFIER_SIDE, MAGNIFIER_SIDE))
        painter.save()
        painter.translate(QPointF(*(centre - half)))
        painter.setClipPath(rim)
        painter.drawImage(0, 0, image)
        tools = self._session.tools
        if tools.current is tools.corners and len(corners := tools.corners.corners) == 4:
            shape_painting.draw_polyline(
                painter,
                within.to_screen(shape_painting.close_ring(corners)),
                plane_painting.GRID_COLOUR,
                1,
            )
        for arm in np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]):
            shape_painting.draw_polyline(painter, half + np.outer([4, 16], arm), style.QUESTION, 1)
        painter.setClipping(False)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.strokePath(rim, primitives.cached_pen(QColor("white"), 2))
        painter.restore()
