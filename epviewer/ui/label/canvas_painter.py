"""What the canvas shows, in two layers: a cached backdrop, and what changes with the pointer."""

from time import perf_counter

import numpy as np
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from epviewer.records.labels import Shape
from epviewer.ui.label import plane_tool_painting, shape_painting, tool_painting
from epviewer.ui.label.tag_layer import TagLayer
from epviewer.ui.painting.viewport import Viewport, render_warped_photo
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label import shape_edits
from epviewer.workspace.session import Session

# A backdrop that takes longer than this to render is only stretched while the viewport moves.
SLOW_BACKDROP_SECONDS = 0.04


class CanvasPainter:
    """Paints a `LabelCanvas`. The backdrop is the photo with the shapes that are not selected."""

    def __init__(self, widget: QWidget, session: Session) -> None:
        self.shape_painter = shape_painting.ShapePainter(widget)
        self.tag_layer = TagLayer(widget, session.editor, self.shape_painter)
        self.brightness = 0  # steps up or down
        self._widget = widget
        self._session = session

        self._backdrop = QImage()
        self._backdrop_viewport = Viewport()
        self._backdrop_key: object = None  # all else that it depends on
        self._backdrop_seconds = 0.0  # that it took to render

        self._shown_shapes: list[Shape] = []
        self._selected_shapes: list[Shape] = []
        self._unselected_shapes: list[Shape] = []
        self._selection_key: object = None  # what those lists depend on

    def paint(
        self, painter: QPainter, loaded_photo: LoadedPhoto, viewport: Viewport, is_moving: bool
    ) -> None:
        """Paint everything. `is_moving` says that the user is zooming or panning."""
        editor = self._session.editor
        self.shape_painter.colours = {label.name: label.colour for label in editor.labels}
        self.shape_painter.doubtful_ids = self._session.suggester.doubtful_ids
        self._split_by_selection()
        self._update_backdrop(loaded_photo, viewport, is_moving)
        self._paint_backdrop(painter, viewport)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_selection(painter, viewport)
        self.tag_layer.paint_hovered(painter, viewport)
        self._paint_unfinished(painter, viewport)
        if self._session.tools.current.is_plane_tool:
            plane_tool_painting.paint_plane_tool(
                painter, self._session, loaded_photo, viewport, self.brightness
            )

    def _split_by_selection(self) -> None:
        editor = self._session.editor
        selected_ids = editor.selected_ids
        key = editor.photo_labels.shapes, selected_ids, editor.hidden_labels
        if key == self._selection_key:
            return
        self._selection_key = key
        visible = shape_edits.shown_shapes(editor)
        self._shown_shapes = visible
        self._selected_shapes = [shape for shape in visible if shape.id in selected_ids]
        self._unselected_shapes = [shape for shape in visible if shape.id not in selected_ids]

    def _update_backdrop(
        self, loaded_photo: LoadedPhoto, viewport: Viewport, is_moving: bool
    ) -> None:
        size = self._widget.size()
        pixel_ratio = self._widget.devicePixelRatioF()
        appearance = self.brightness, self.shape_painter.colours, self.tag_layer.shows_names
        grid = plane_tool_painting.resting_grid(self._session)
        key = (
            loaded_photo,
            grid,
            self._shown_shapes,
            self._unselected_shapes,
            self.shape_painter.doubtful_ids,
            appearance,
            size,
            pixel_ratio,
        )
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
            if grid:
                plane_tool_painting.paint_table_grid(painter, self._session, grid, viewport)
            self.shape_painter.paint(painter, self._unselected_shapes, viewport)
            self.tag_layer.lay_out(self._shown_shapes, viewport)
            painter.setFont(self._widget.font())
            self.tag_layer.paint(painter, self._unselected_shapes)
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
        tool = tools.working_tool
        is_stretched = viewport != self._backdrop_viewport  # so the tags are not in their places
        shapes = [tool.preview_shapes.get(shape.id, shape) for shape in self._selected_shapes]
        self.shape_painter.paint(painter, shapes, viewport, selected=True)
        if not (tool.preview_shapes or is_stretched):
            self.tag_layer.paint(painter, shapes)
        shows_handles = tool is tools.select or (tool is tools.check and tools.check.shows_handles)
        if shows_handles and shapes and tools.select.shape_with_handles:
            hovered_handle = None
            if tool.pointer and not tool.press_event:
                hovered_handle = tools.select.handle_at(tool.pointer)
            shape_painting.paint_handles(painter, shapes[0], hovered_handle, viewport)

    def _paint_unfinished(self, painter: QPainter, viewport: Viewport) -> None:
        selected = self._selected_shapes
        label = selected[0].label if len(selected) == 1 else self._session.editor.current_label
        colour = self.shape_painter.colour(label)
        tool_painting.paint_unfinished(painter, self._session.tools, colour, viewport)
