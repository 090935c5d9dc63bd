"""The list of photos, with its search, its filter, its order and the progress."""

import html
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractListModel, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QMenu,
    QProgressBar,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from epviewer.geometry.arrays import Pixels
from epviewer.priors.table_labels import table_label_names
from epviewer.records.plane_fit import PlaneState
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.controls import ModelIndex
from epviewer.util.text import format_count
from epviewer.workspace.background.thumbnails import ThumbnailCache
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.photo_index import (
    PHOTO_ORDERS,
    STATE_FILTERS,
    PhotoFilter,
    PhotoIndex,
)
from epviewer.workspace.session import Session

ICON_SIZE = QSize(56, 42)
THUMBNAIL_SIZE = ICON_SIZE * 2  # so that it is sharp on a HiDPI screen
SELECTED_OPACITY = 0.5  # of the highlight of a selected photo that is not the current one
MAX_VISIBLE_FILTERS = 24
MAX_STATE_LETTERS = 19  # that fit under a name. A longer line drops its noun
NAME_ORDER = "By name"
PLANE_MARKS = {PlaneState.UNCHECKED: "#…", PlaneState.DOUBTFUL: "#?", PlaneState.RELIABLE: "#"}


class PhotoListModel(QAbstractListModel):
    """A row for each photo that passes the filter: its thumbnail, its name and its state."""

    def __init__(self, editor: ProjectEditor, thumbnails: ThumbnailCache[QIcon]) -> None:
        super().__init__()
        self.names: list[str] = []
        self.selected_names: Collection[str | None] = ()
        self._editor = editor
        self._thumbnails = thumbnails
        blank = QPixmap(ICON_SIZE)
        blank.fill(Qt.GlobalColor.transparent)
        self._blank_icon = QIcon(blank)  # until a thumbnail has loaded

    def set_names(self, names: list[str]) -> None:
        self.beginResetModel()
        self.names = names
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.names)

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.names[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{name}\n{_state_text(self._editor.photo_index, name)}"
        if role == Qt.ItemDataRole.DecorationRole:
            thumbnail = self._thumbnails.get(self._editor.project.absolute_path(name))
            return thumbnail or self._blank_icon
        if role == Qt.ItemDataRole.ToolTipRole:
            return _tool_tip(self._editor.photo_index, name)
        if role == Qt.ItemDataRole.BackgroundRole and name in self.selected_names:
            colour = QApplication.palette().highlight().color()
            colour.setAlphaF(1 if name == self._editor.photo_name else SELECTED_OPACITY)
            return colour
        if role == Qt.ItemDataRole.ForegroundRole and name in self.selected_names:
            is_current = name == self._editor.photo_name
            return QApplication.palette().highlightedText().color() if is_current else None
        return None


class PhotoList(QWidget):
    """The left side of the Label view, where the user picks the photo to work on.

    Ctrl and Shift select further photos, and leave the current one on the canvas.
    """

    def __init__(self, session: Session, context_menu: QMenu) -> None:
        super().__init__()
        editor = session.editor
        self._editor = editor
        self._many_photos = session.many_photos
        self._context_menu = context_menu
        self._anchor: str | None = None  # from which Shift selects, if not the current photo
        self._all_names: list[str] = []
        self._filters: dict[str, PhotoFilter] = {}  # by their text in the combo box
        self._filters_key: object = None  # what those depend on
        self._current_row: int | None = None

        self.search = controls.TextField("Search")
        # Only once there is text to clear, as its icon has Qt load a theme and every image plug-in.
        self.search.textChanged.connect(lambda _: self.search.setClearButtonEnabled(True))
        self.search.textChanged.connect(self._apply_filter)
        self.search.returnPressed.connect(lambda: editor.go_by_offset(0))
        self.filter = controls.combo_box(lambda _: self._apply_filter())
        self.filter.setMaxVisibleItems(MAX_VISIBLE_FILTERS)
        self.order = controls.combo_box(lambda _: self._apply_filter())
        self.order.addItems([NAME_ORDER, *PHOTO_ORDERS])
        self.order.setToolTip(
            "The order. Doubt is how many mistakes the model expects in its drafts"
        )
        self.view = _PhotoTable()
        self.thumbnails = ThumbnailCache(
            editor.post, THUMBNAIL_SIZE.width(), _thumbnail_icon, self.view.viewport().update
        )
        self.model = PhotoListModel(editor, self.thumbnails)
        self.view.setModel(self.model)
        self.view.row_pressed.connect(self._on_row_pressed)
        self.view.customContextMenuRequested.connect(self._show_context_menu)
        self.counts = style.plain_label(faint=True)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(6)

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        for widget in (self.search, self.filter, self.order, self.view, self.progress, self.counts):
            column.addWidget(widget)

    def refresh(self) -> None:
        photo_index = self._editor.photo_index
        self._refresh_rows(photo_index)
        self._refresh_progress(photo_index)
        self._refresh_filters(photo_index)
        self.order.setCurrentText(photo_index.filter.order or NAME_ORDER)
        if self.search.text() != photo_index.filter.search:
            self.search.setText(photo_index.filter.search)

    def _refresh_rows(self, photo_index: PhotoIndex) -> None:
        if photo_index.names is not self._all_names:
            self._all_names = photo_index.names
            self.thumbnails.clear()  # the files may have changed
        if photo_index.filtered_names is not self.model.names:
            self.model.set_names(photo_index.filtered_names)
            self._current_row = None
        row = photo_index.row_of(self._editor.photo_name)
        if row is not None and row != self._current_row:
            self.view.scrollTo(self.model.index(row))
        self._current_row = row
        self.model.selected_names = self._many_photos.chosen_names or {self._editor.photo_name}
        self.view.viewport().update()

    def _refresh_progress(self, photo_index: PhotoIndex) -> None:
        total = len(photo_index.names)
        done_count = photo_index.totals.done_count
        listed_count = len(photo_index.filtered_names)
        self.progress.setMaximum(max(total, 1))
        self.progress.setValue(done_count)
        text = f"{done_count:,} of {total:,} done"
        if listed_count < total:
            text += f", {listed_count:,} listed"
        if self._many_photos.chosen_names:
            text = f"{self._many_photos.selected_count:,} of {listed_count:,} selected"
        self.counts.setText(text)

    def _refresh_filters(self, photo_index: PhotoIndex) -> None:
        """Fill the combo box. It has a filter for each label, so this is done only on a change."""
        splits = photo_index.totals.splits
        current_filter = photo_index.filter.condition
        key = self._editor.labels, splits, current_filter
        if key == self._filters_key:
            return
        self._filters_key = key
        filters = {"All photos": PhotoFilter()}
        filters |= {state: PhotoFilter(state=state) for state in STATE_FILTERS}
        table_names = frozenset(table_label_names(self._editor.labels))
        filters["No table"] = PhotoFilter(absent_labels=table_names)
        filters["Missing"] = PhotoFilter(missing_only=True)
        filters |= {
            f"Has {label.name}": PhotoFilter(label=label.name) for label in self._editor.labels
        }
        filters |= {f"Split: {split}": PhotoFilter(split=split) for split in splits}
        filters["No split"] = PhotoFilter(split="")
        if current_filter not in filters.values():  # its label or its split has gone
            filters[self.filter.currentText()] = current_filter
        if filters != self._filters:
            self._filters = filters
            self.filter.clear()
            self.filter.addItems(list(filters))
        self.filter.setCurrentIndex(list(filters.values()).index(current_filter))

    def _apply_filter(self) -> None:
        chosen_filter = self._filters[self.filter.currentText()]
        order = self.order.currentText() if self.order.currentIndex() else None
        self._editor.set_filter(replace(chosen_filter, search=self.search.text(), order=order))

    def _on_row_pressed(self, row: int, modifiers: Qt.KeyboardModifier) -> None:
        self.window().setFocus()
        names = self.model.names
        many_photos = self._many_photos
        adds = bool(modifiers & Qt.KeyboardModifier.ControlModifier)
        kept = set(many_photos.selected_names).intersection(names) if adds else set()
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            anchor = self._anchor if many_photos.chosen_names else None
            anchor_row = self._editor.photo_index.row_of(anchor or self._editor.photo_name) or 0
            first, last = sorted((anchor_row, row))
            self._anchor = names[anchor_row]
            many_photos.select(kept.union(names[first : last + 1]))
        elif adds:
            self._anchor = names[row]
            many_photos.select(kept ^ {names[row]})
        else:
            self._anchor = None
            many_photos.select(())
            self._editor.go_to_photo(names[row])

    def _show_context_menu(self, position: QPoint) -> None:
        """The menu is about the selection, which a click outside it changes first."""
        row = self.view.rowAt(position.y())
        if row >= 0 and self.model.names[row] not in self.model.selected_names:
            self._on_row_pressed(row, Qt.KeyboardModifier.NoModifier)
        self._context_menu.popup(self.view.viewport().mapToGlobal(position))


class _PhotoTable(QTableView):
    """A table that looks like a list. A real list view visits every row to lay itself out.

    It keeps no selection of its own: Qt's takes seconds over thousands of scattered rows.
    """

    row_pressed = Signal(int, Qt.KeyboardModifier)  # by the left button, with the keys held

    def __init__(self) -> None:
        super().__init__()
        self.setIconSize(ICON_SIZE)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(ICON_SIZE.height() + 4)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self.rowAt(round(event.position().y()))
        if row >= 0 and event.button() is Qt.MouseButton.LeftButton:
            self.row_pressed.emit(row, event.modifiers())


def _state_text(photo_index: PhotoIndex, name: str) -> str:
    """The line under a photo's name, such as "12 drafts #" or "3 shapes +2? #"."""
    summary = photo_index.summary(name)
    shape_count = sum(summary.shape_counts.values())
    parts = []
    if summary.done:
        parts.append("✓")
    if shape_count or summary.done:
        parts.append(format_count(shape_count, "shape"))
    if summary.draft_count:
        in_words = format_count(summary.draft_count, "draft")
        parts.append(f"+{summary.draft_count}?" if parts else in_words)
    if summary.plane_state.has_homography:
        parts.append(PLANE_MARKS[summary.plane_state])
    if summary.split:
        parts.append(f"· {summary.split}" if parts else summary.split)
    if summary.has_sketch:
        parts.append("unfinished")
    if name in photo_index.missing_names:
        parts.append("(missing)")
    text = " ".join(parts)
    return text if len(text) <= MAX_STATE_LETTERS else re.sub(r" shapes?\b", "", text, count=1)


def _tool_tip(photo_index: PhotoIndex, name: str) -> str:
    """The line under a photo's name in words, and what it has no room for."""
    summary = photo_index.summary(name)
    lines = [name, "Done" if summary.done else "Not done"]
    lines += [f"{label}: {count:,}" for label, count in summary.shape_counts.items()]
    if summary.draft_count:
        lines.append(format_count(summary.draft_count, "draft"))
    if summary.doubt:
        lines.append(f"Doubt: {summary.doubt:.1f} mistakes expected")
    drafted = ", drafted" if summary.is_plane_draft else ""
    lines.append(f"Homography: {summary.plane_state}{drafted}")
    lines.append(f"Split: {summary.split or 'none'}")
    return f"<p style='white-space: pre'>{'<br>'.join(map(html.escape, lines))}</p>"


def _thumbnail_icon(pixels: Pixels) -> QIcon:
    """The pixels centred on a transparent tile."""
    image = style.to_qimage(pixels).scaled(
        THUMBNAIL_SIZE,
        Qt.AspectRatioMode.KeepAspectRatio,
        Qt.TransformationMode.SmoothTransformation,
    )
    tile = QPixmap(THUMBNAIL_SIZE)
    tile.fill(Qt.GlobalColor.transparent)
    with QPainter(tile) as painter:
        painter.drawImage(tile.rect().center() - image.rect().center(), image)
    return QIcon(tile)
