"""The names on the canvas: where they are, which is pointed at, and what a click on one does."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QWidget

from epviewer.records.labels import Shape
from epviewer.ui.label import name_tags
from epviewer.ui.label.name_tags import NameTag
from epviewer.ui.label.shape_painting import MAX_DETAILED_SHAPES, ShapePainter
from epviewer.ui.label.tag_buttons import TagButtons, is_near
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport
from epviewer.workspace.project.editor import ProjectEditor


class TagLayer:
    """Keeps the tags of the shapes that are in view, and paints them."""

    def __init__(self, widget: QWidget, editor: ProjectEditor, shape_painter: ShapePainter) -> None:
        self.shows_names = True
        self.tags: list[NameTag] = []
        self.buttons = TagButtons(editor)
        self.hovered: NameTag | None = None  # that is pointed at, or whose shape is
        self._widget = widget
        self._editor = editor
        self._shape_painter = shape_painter
        self._key: object = None  # all that the tags' places depend on

    def lay_out(self, shapes: Sequence[Shape], viewport: Viewport) -> None:
        """Place the tags of these shapes, unless nothing has changed."""
        doubtful_ids = self._shape_painter.doubtful_ids
        key = shapes, doubtful_ids, viewport, self._widget.size()
        if key == self._key:
            return
        self._key = key
        self.leave()
        paths = self._shape_painter.paths_in_view(shapes, viewport)
        self.tags = []
        if len(paths) <= MAX_DETAILED_SHAPES:
            screen = QRectF(self._widget.rect())
            self.tags = name_tags.place_tags(paths, doubtful_ids, viewport, screen, self._metrics())

    def hover(self, position: QPointF, shape: Shape | None) -> None:
        """Follow the pointer, which is over `shape`. A tag comes before the shape under it."""
        reachable = [tag for tag in self.tags if self._is_shown(tag) or tag is self.hovered]
        self.buttons.follow_pointer(
            position, reachable, QRectF(self._widget.rect()), self._metrics()
        )
        if self.buttons.tag:
            self.hovered = self.buttons.tag
        elif not (self.hovered and is_near(self.hovered.rect, position)):
            shape_id = shape.id if shape else None
            self.hovered = next((tag for tag in self.tags if tag.path.shape.id == shape_id), None)

    def leave(self) -> None:
        self.hovered = None
        self.buttons.fold()

    def paint(self, painter: QPainter, shapes: Sequence[Shape]) -> None:
        """Paint the tags that these shapes show by themselves."""
        shape_ids = {shape.id for shape in shapes}
        for tag in self.tags:
            if tag.path.shape.id in shape_ids and self._is_shown(tag):
                name_tags.draw_tag(painter, tag, self._shape_painter.colour(tag.path.shape.label))

    def paint_hovered(self, painter: QPainter, viewport: Viewport) -> None:
        """Paint the shape that is pointed at, its tag, and any buttons."""
        if tag := self.hovered:
            self._shape_painter.paint_highlight(painter, tag.path, viewport)
            name_tags.draw_tag(painter, tag, self._shape_painter.colour(tag.path.shape.label))
            self.buttons.paint(painter)

    def _is_shown(self, tag: NameTag) -> bool:
        is_selected = tag.path.shape.id in self._editor.selected_ids
        return tag.path.crosses_itself or (tag.has_room and (self.shows_names or is_selected))

    def _metrics(self) -> QFontMetrics:
        font = QFont(self._widget.font())
        font.setPixelSize(primitives.SMALL_FONT)
        return QFontMetrics(font)
