"""What the canvas shows, in two layers: a cached backdrop, and what changes with the pointer."""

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
from epviewer.ui.painting.grids import GRID_COLOUR
from epviewer.ui.painting.viewport import Viewport, render_warped_photo
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.tools.drawing import DrawingTool
from epviewer.workspace.session import Session

# A backdrop that takes longer than this to render is only stretched while the viewport moves.
SLOW_BACKDROP_SECONDS = 0.04
MAGNIFIER_SIDE = 150  # pixels
MAGNIFIER_GAP = 24
MAGNIFIER_ZOOM = 4
CROSSHAIR_SPAN = (4, 16)  # pixels from the magnifier's centre to the two ends of each arm
CROSSHAIR_DIRECTIONS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


class CanvasPainter:
    """Paints a `LabelCanvas`. The backdrop is the photo with the shapes that are not selected."""

    def __init__(self, widget: QWidget, session: Session) -> None:
        self.shape_painter = shape_painting.ShapePainter(widget)
        self.brightness = 0  # steps up or down
        self._widget = widget
        self._session = session

        self._backdrop = QImage()
        self._backdrop_viewport = Viewport()
        self._backdrop_key: object = None  # all else that it depends on
        self._backdrop_seconds = 0.0  # that it took to render

        self._selected_shapes: list[Shape] = []
        self._unselected_shapes: list[Shape] = []
        self._selection_key: object = None  # what those two lists depend on

    def paint(
        self, painter: QPainter, loaded_photo: LoadedPhoto, viewport: Viewport, is_moving: bool
    ) -> None:
        """Paint everything. `is_moving` says that the user is zooming or panning."""
        editor = self._session.editor
        self.shape_painter.colours = {label.name: label.colour for label in editor.labels}
        self._split_by_selection()
        self._update_backdrop(loaded_photo, viewport, is_moving)
        self._paint_backdrop(painter, viewport)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_selection(painter, viewport)
        self._paint_unfinished(painter, viewport)
        if self._session.tools.current.is_plane_tool:
            self._paint_plane(painter, loaded_photo, viewport)

    def _split_by_selection(self) -> None:
        shapes = self._session.editor.photo_labels.shapes
        selected_ids = self._session.editor.selected_ids
        if (shapes, selected_ids) == self._selection_key:
            return
        self._selection_key = shapes, selected_ids
        visible = [shape for shape in shapes if not shape.hidden]
        self._selected_shapes = [shape for shape in visible if shape.id in selected_ids]
        self._unselected_shapes = [shape for shape in visible if shape.id not in selected_ids]

    def _update_backdrop(
        self, loaded_photo: LoadedPhoto, viewport: Viewport, is_moving: bool
    ) -> None:
        size = self._widget.size()
        pixel_ratio = self._widget.devicePixelRatioF()
        appearance = self.brightness, self.shape_painter.colours, self.shape_painter.shows_names
        key = loaded_photo, self._unselected_shapes, appearance, size, pixel_ratio
        may_stretch = is_moving and self._backdrop_seconds > SLOW_BACKDROP_SECONDS
        if key == self._backdrop_key and (viewport == self._backdrop_viewport or may_stretch):
            return
        started = perf_counter()
        to_photo = np.linalg.inv(viewport.matrix)
        self._backdrop = render_warped_photo(
            loaded_photo, to_photo, size, pixel_ratio, viewport.scale, self.brightness
        )
        with QPainter(self._backdrop) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.shape_painter.paint(painter, self._unselected_shapes, viewport)
        self._backdrop_key = key
        self._backdrop_viewport = viewport
        self._backdrop_seconds = perf_counter() - started

    def _paint_backdrop(self, painter: QPainter, viewport: Viewport) -> None:
        painter.save()
        if viewport != self._backdrop_viewport:
            backdrop_to_photo, _ = self._backdrop_viewport.transform.inverted()
            painter.setTransform(backdrop_to_photo * viewport.transform)
        painter.drawImage(0, 0, self._backdrop)
        painter.restore()

    def _paint_selection(self, painter: QPainter, viewport: Viewport) -> None:
        """Paint the selected shapes, where a drag has them just now, and their handles."""
        tools = self._session.tools
        tool = tools.current
        shapes = [tool.preview_shapes.get(shape.id, shape) for shape in self._selected_shapes]
        self.shape_painter.paint(painter, shapes, viewport, selected=True)
        if tool is tools.select and tools.select.shape_with_handles:
            hovered_handle = None
            if tool.pointer and not tool.press_event:
                hovered_handle = tools.select.handle_at(tool.pointer)
            shape_painting.paint_handles(painter, shapes[0], hovered_handle, viewport)

    def _paint_unfinished(self, painter: QPainter, viewport: Viewport) -> None:
        """Paint what is not a shape yet: a sketch, a rubber band, the segmenter's prompts."""
        tools = self._session.tools
        tool = tools.current
        colour = self.shape_painter.colour(self._session.editor.current_label)
        if isinstance(tool, DrawingTool):
            shape_painting.paint_sketch(painter, tool, colour, viewport)
        if tool.rubber_band is not None:
            band_colour = "white" if tool is tools.select else colour
            shape_painting.paint_rubber_band(painter, tool.rubber_band, band_colour, viewport)
        for prompt in tools.segment.pending_prompts:
            points = np.reshape(prompt.positive_points, (-1, 2))
            shape_painting.draw_dots(painter, viewport.to_screen(points), colour, radius=5)
            if prompt.box:
                shape_painting.paint_rubber_band(painter, np.array(prompt.box), colour, viewport)

    def _paint_plane(
        self, painter: QPainter, loaded_photo: LoadedPhoto, viewport: Viewport
    ) -> None:
        """Paint the table's grid, the magnifier, and the corners or the ruler."""
        tools = self._session.tools
        table_fit = self._session.live_tabletop
        if table_fit:
            table_to_screen = viewport.matrix @ table_fit.calibration.homography
            plane_painting.paint_grid(painter, table_fit, table_to_screen)
            if tools.corners.unsaved_corners is None:
                plane_painting.paint_bottle(painter, table_fit, viewport)
        magnified_point = self._magnified_point()
        if magnified_point is not None:
            self._paint_magnifier(painter, loaded_photo, magnified_point, viewport)
        if tools.current is tools.corners:
            has_error = bool(tools.corners.error)
            plane_painting.paint_corners(painter, tools.corners.corners, has_error, viewport)
        elif len(tools.ruler.endpoints):
            endpoints = tools.ruler.endpoints
            if pointer := tools.current.pointer:  # which stands in for a missing second end
                endpoints = np.vstack([endpoints, pointer.position])[:2]
            plane_painting.paint_ruler(painter, endpoints, table_fit, viewport)

    def _magnified_point(self) -> Floats | None:
        """The corner that is being dragged, or the pointer while there is a point to place."""
        tool = self._session.tools.current
        corners_tool = self._session.tools.corners
        if tool is corners_tool:
            if tool.press_event and corners_tool.active_corner is not None:
                return np.asarray(corners_tool.corners[corners_tool.active_corner])
            if len(corners_tool.corners) >= 4:
                return None
        return tool.pointer.position if tool.pointer else None

    def _paint_magnifier(
        self, painter: QPainter, loaded_photo: LoadedPhoto, point: Floats, viewport: Viewport
    ) -> None:
        """Paint an enlarged circle of the photo about `point`: above and left of it, if it fits."""
        radius = MAGNIFIER_SIDE / 2
        position = viewport.to_screen(point)
        direction = np.where(position > MAGNIFIER_SIDE + MAGNIFIER_GAP, -1, 1)
        centre = position + direction * (radius + MAGNIFIER_GAP / 2)

        scale = MAGNIFIER_ZOOM * viewport.scale
        x, y = (radius - scale * point).tolist()
        magnified = Viewport(scale, x, y)
        image = render_warped_photo(
            loaded_photo,
            np.linalg.inv(magnified.matrix),
            QSize(MAGNIFIER_SIDE, MAGNIFIER_SIDE),
            self._widget.devicePixelRatioF(),
            scale,
            self.brightness,
        )
        rim = QPainterPath()
        rim.addEllipse(QRectF(0, 0, MAGNIFIER_SIDE, MAGNIFIER_SIDE))

        painter.save()
        painter.translate(QPointF(*(centre - radius)))
        painter.setClipPath(rim)
        painter.drawImage(0, 0, image)
        tools = self._session.tools
        if tools.current is tools.corners and len(tools.corners.corners) == 4:
            outline = magnified.to_screen(shape_painting.close_ring(tools.corners.corners))
            shape_painting.draw_polyline(painter, outline, GRID_COLOUR, width=1)
        for arm_direction in CROSSHAIR_DIRECTIONS:
            arm = radius + np.outer(CROSSHAIR_SPAN, arm_direction)
            shape_painting.draw_polyline(painter, arm, style.QUESTION, width=1)
        painter.setClipping(False)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.strokePath(rim, primitives.cached_pen(QColor("white"), 2))
        painter.restore()
