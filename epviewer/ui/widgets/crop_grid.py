"""A grid of pictures of single objects. It loads and paints only those that are in view."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import (
    QEvent,
    QItemSelectionModel,
    QRect,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QHelpEvent, QImage, QKeyEvent, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QToolTip

from epviewer.geometry.arrays import Floats
from epviewer.ui import style
from epviewer.ui.painting.primitives import cached_pen
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.ui.widgets.controls import ModelIndex
from epviewer.workspace.background.crops import Crop, CropCache
from epviewer.workspace.background.jobs import PostCallback

DEFAULT_TILE_SIDE = 96  # pixels
TILE_MARGIN = 3  # pixels around a picture, which show that it is selected
PICTURE_SIDE_STEP = 64  # pictures are loaded in multiples of this, so zooming seldom reloads
OUTLINE_WIDTH = 1.5
CAPTION_OPACITY = 0.65  # of the band behind it
SELECTION_COLOUR = "#4da3ff"
SELECTION_OPACITY = 0.3  # over the picture
SCROLL_STEP = 24  # pixels


@dataclass(frozen=True, eq=False)
class CropOutline:
    """A line that is drawn over a crop."""

    points: Floats  # (n, 2), in the photo's pixels
    colour: str
    is_dashed: bool = False
    is_closed: bool = True
    is_dotted: bool = False


@dataclass(frozen=True, eq=False)
class CropTile:
    """What one cell of the grid shows."""

    crop: Crop
    outlines: Sequence[CropOutline] = ()
    caption: str = ""  # a short line or two, in a corner of the picture
    tool_tip: str = ""


class CropGrid(QListView):
    """Shows any number of tiles, which go by their index. Call `close_loader` at the end."""

    opened = Signal(int)  # by a double click or Enter
    selection_changed = Signal()

    def __init__(self, post: PostCallback, multi_select: bool = False) -> None:
        super().__init__()
        self.tile_side = DEFAULT_TILE_SIDE
        self._tile_at: Callable[[int], CropTile | None] = lambda _: None
        self._waiting: dict[Crop, set[int]] = {}  # the tiles that were painted without a picture
        self._pictures = CropCache(post, self._picture_side, style.to_qimage, self._show_loaded)
        # Laying out visits every row, which only a model of Qt's own answers quickly enough.
        self._rows = QStringListModel(self)
        self.setModel(self._rows)
        self.setItemDelegate(_TileDelegate(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if multi_select:
            self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
            self.setSelectionRectVisible(True)
        self.doubleClicked.connect(lambda index: self.opened.emit(index.row()))
        self.selectionModel().selectionChanged.connect(lambda: self.selection_changed.emit())

    @property
    def tile_count(self) -> int:
        return self._rows.rowCount()

    @property
    def is_loading(self) -> bool:
        """Whether pictures of tiles that have been painted are still to come."""
        return self._pictures.is_loading

    @property
    def selected_indices(self) -> list[int]:
        indices = set[int]()
        selection = self.selectionModel().selection()
        for rows in map(selection.at, range(selection.count())):
            indices.update(range(rows.top(), rows.bottom() + 1))
        return sorted(indices)

    def set_tiles(
        self, count: int, tile_at: Callable[[int], CropTile | None], keep_place: bool = False
    ) -> None:
        """Show other tiles, none of them selected. With `keep_place`, it does not scroll back."""
        place = self.verticalScrollBar().value() if keep_place else 0
        self._pictures.cancel(self._waiting)
        self._waiting.clear()
        self._tile_at = tile_at
        self.selectionModel().clear()
        surplus = self.tile_count - count
        if surplus > 0:
            self._rows.removeRows(count, surplus)
        elif surplus < 0:
            self._rows.insertRows(self.tile_count, -surplus)
        self.executeDelayedItemsLayout()
        self.verticalScrollBar().setValue(place)
        self.viewport().update()

    def set_cursor(self, index: int) -> None:
        """Let the arrow keys go on from this tile, without selecting it."""
        flag = QItemSelectionModel.SelectionFlag.NoUpdate
        self.selectionModel().setCurrentIndex(self._rows.index(index), flag)

    def tile_rect(self, index: int) -> QRect:
        """Where a tile is in the viewport."""
        return self.visualRect(self._rows.index(index))

    def set_tile_side(self, pixels: int) -> None:
        self.tile_side = pixels
        self.doItemsLayout()

    def close_loader(self) -> None:
        self._pictures.close()

    def paint_tile(self, painter: QPainter, cell: QRect, index: int, is_selected: bool) -> None:
        """Paint one tile, and ask for its picture if that is not there yet."""
        tile = self._tile_at(index)
        rect = cell.adjusted(TILE_MARGIN, TILE_MARGIN, -TILE_MARGIN, -TILE_MARGIN)
        painter.save()
        if is_selected:
            painter.fillRect(cell, QColor(SELECTION_COLOUR))
        painter.setClipRect(rect, Qt.ClipOperation.IntersectClip)
        painter.fillRect(rect, QColor(style.PANEL))
        if tile:
            caption = tile.caption
            if picture := self._picture_of(tile.crop, index):
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(rect, picture)
            elif self._pictures.is_unreadable(tile.crop):
                caption = "no photo"
            _paint_outlines(painter, rect, tile)
            _paint_caption(painter, rect, caption)
        if is_selected:
            painter.fillRect(rect, style.translucent(SELECTION_COLOUR, SELECTION_OPACITY))
        painter.restore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.opened.emit(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Tiles have no text to search."""

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(SCROLL_STEP)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            index = self.indexAt(event.pos())
            tile = self._tile_at(index.row()) if index.isValid() else None
            QToolTip.showText(event.globalPos(), tile.tool_tip if tile else "", self)
            return True
        return super().viewportEvent(event)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        view = self.viewport().rect()
        passed = [
            crop
            for crop, indices in self._waiting.items()
            if not any(self.tile_rect(index).intersects(view) for index in indices)
        ]
        self._pictures.cancel(passed)
        for crop in passed:
            del self._waiting[crop]

    @property
    def _picture_side(self) -> int:
        device_pixels = self.tile_side * self.devicePixelRatioF()
        return PICTURE_SIDE_STEP * math.ceil(device_pixels / PICTURE_SIDE_STEP)

    def _picture_of(self, crop: Crop, index: int) -> QImage | None:
        self._pictures.set_side(self._picture_side)
        picture = self._pictures.get(crop)
        if picture is None:
            self._waiting.setdefault(crop, set()).add(index)
        return picture

    def _show_loaded(self, crops: Sequence[Crop]) -> None:
        for crop in crops:
            for index in self._waiting.pop(crop, ()):
                self.viewport().update(self.tile_rect(index))


class _TileDelegate(QStyledItemDelegate):
    def __init__(self, grid: CropGrid) -> None:
        super().__init__(grid)
        self._grid = grid

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        side = self._grid.tile_side + 2 * TILE_MARGIN
        return QSize(side, side)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        self._grid.paint_tile(painter, option.rect, index.row(), is_selected)


def _paint_outlines(painter: QPainter, rect: QRect, tile: CropTile) -> None:
    left, top, side = tile.crop.window
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for outline in tile.outlines:
        pen = cached_pen(
            outline.colour, OUTLINE_WIDTH, dashed=outline.is_dashed, dotted=outline.is_dotted
        )
        painter.setPen(pen)
        on_screen = (outline.points - (left, top)) * rect.width() / side + (rect.x(), rect.y())
        polygon = to_qpolygon(on_screen)
        if len(on_screen) == 1:
            painter.drawEllipse(polygon.first(), 2 * OUTLINE_WIDTH, 2 * OUTLINE_WIDTH)
        elif outline.is_closed:
            painter.drawPolygon(polygon)
        else:
            painter.drawPolyline(polygon)


def _paint_caption(painter: QPainter, rect: QRect, caption: str) -> None:
    metrics = painter.fontMetrics()
    painter.setPen(QColor(style.TEXT))
    for lines_below, line in enumerate(reversed(caption.splitlines())):
        text = metrics.elidedText(line, Qt.TextElideMode.ElideRight, rect.width() - TILE_MARGIN)
        band = QRect(0, 0, metrics.horizontalAdvance(text) + 2 * TILE_MARGIN, metrics.height())
        band.moveBottomLeft(rect.bottomLeft())
        band.translate(0, -lines_below * metrics.height())
        painter.fillRect(band, style.translucent(style.BACKGROUND, CAPTION_OPACITY))
        painter.drawText(band, Qt.AlignmentFlag.AlignCenter, text)
