"""The list of photos, with its search, its filter and the progress."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QProgressBar, QTableView, QVBoxLayout, QWidget

from epviewer.geometry.arrays import Pixels
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.controls import ModelIndex
from epviewer.util.text import format_count
from epviewer.workspace.background.thumbnails import ThumbnailCache
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.photo_index import STATE_FILTERS, PhotoFilter, PhotoIndex

ICON_SIZE = QSize(56, 42)
THUMBNAIL_SIZE = ICON_SIZE * 2  # so that it is sharp on a HiDPI screen


class PhotoListModel(QAbstractListModel):
    """A row for each photo that passes the filter: its thumbnail, its name and its state."""

    def __init__(self, editor: ProjectEditor, thumbnails: ThumbnailCache[QIcon]) -> None:
        super().__init__()
        self.names: list[str] = []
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
        return None


class PhotoList(QWidget):
    """The left side of the Label view, where the user picks the photo to work on."""

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__()
        self._editor = editor
        self._filters: dict[str, PhotoFilter] = {}  # by their text in the combo box
        self._filters_key: object = None  # what those depend on
        self._current_row: int | None = None

        self.search = controls.TextField("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._apply_filter)
        self.search.returnPressed.connect(lambda: editor.go_by_offset(0))
        self.filter = controls.combo_box(lambda _: self._apply_filter())
        self.view = _create_table_view()
        self.thumbnails = ThumbnailCache(
            editor.post, THUMBNAIL_SIZE.width(), _thumbnail_icon, self.view.viewport().update
        )
        self.model = PhotoListModel(editor, self.thumbnails)
        self.view.setModel(self.model)
        self.view.pressed.connect(self._go_to_photo)
        self.counts = style.plain_label(faint=True)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(6)

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        for widget in (self.search, self.filter, self.view, self.progress, self.counts):
            column.addWidget(widget)

    def refresh(self) -> None:
        photo_index = self._editor.photo_index
        self._refresh_rows(photo_index)
        self._refresh_progress(photo_index)
        self._refresh_filters(photo_index)
        if self.search.text() != photo_index.filter.search:
            self.search.setText(photo_index.filter.search)

    def _refresh_rows(self, photo_index: PhotoIndex) -> None:
        if photo_index.filtered_names is not self.model.names:
            self.model.set_names(photo_index.filtered_names)
            if photo_index.filtered_names is photo_index.names:
                self.thumbnails.clear()  # the files may have changed
            self._current_row = None
        row = photo_index.row_of(self._editor.photo_name)
        if row is None:
            self.view.clearSelection()
        elif row != self._current_row or not self.view.selectionModel().isRowSelected(row):
            self.view.setCurrentIndex(self.model.index(row))
        self._current_row = row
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
        self.counts.setText(text)

    def _refresh_filters(self, photo_index: PhotoIndex) -> None:
        """Fill the combo box. It has a filter for each label, so this is done only on a change."""
        label_names = [label.name for label in self._editor.labels]
        splits = photo_index.totals.splits
        current_filter = photo_index.filter.with_search("")
        key = label_names, splits, current_filter
        if key == self._filters_key:
            return
        self._filters_key = key
        filters = {"All photos": PhotoFilter()}
        filters |= {state: PhotoFilter(state=state) for state in STATE_FILTERS}
        filters["Missing"] = PhotoFilter(missing_only=True)
        filters |= {f"Has {name}": PhotoFilter(label=name) for name in label_names}
        filters |= {f"Split: {split}": PhotoFilter(split=split) for split in splits}
        if current_filter not in filters.values():  # its label or its split has gone
            filters[self.filter.currentText()] = current_filter
        if filters != self._filters:
            self._filters = filters
            self.filter.clear()
            self.filter.addItems(list(filters))
        self.filter.setCurrentIndex(list(filters.values()).index(current_filter))

    def _apply_filter(self) -> None:
        chosen_filter = self._filters[self.filter.currentText()]
        self._editor.set_filter(chosen_filter.with_search(self.search.text()))

    def _go_to_photo(self, index: QModelIndex) -> None:
        self.window().setFocus()
        self._editor.go_to_photo(self.model.names[index.row()])


def _create_table_view() -> QTableView:
    """A table that looks like a list. A real list view visits every row to lay itself out."""
    view = QTableView()
    view.setIconSize(ICON_SIZE)
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setTextElideMode(Qt.TextElideMode.ElideLeft)
    view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    view.verticalHeader().setDefaultSectionSize(ICON_SIZE.height() + 4)
    view.horizontalHeader().hide()
    view.verticalHeader().hide()
    return view


def _state_text(photo_index: PhotoIndex, name: str) -> str:
    """The line under a photo's name, such as "✓ 3 shapes +2? #"."""
    summary = photo_index.summary(name)
    shape_count = sum(summary.shape_counts.values())
    parts = []
    if summary.done:
        parts.append("✓")
    if shape_count or summary.done:
        parts.append(format_count(shape_count, "shape"))
    if summary.draft_count:
        parts.append(f"+{summary.draft_count}?")
    if summary.plane_state.has_homography:
        parts.append("#")
    if summary.has_sketch:
        parts.append("unfinished")
    if name in photo_index.missing_names:
        parts.append("(missing)")
    return " ".join(parts)


def _thumbnail_icon(pixels: Pixels) -> QIcon:
    """The pixels centred on a transparent tile, which stays the same in a selected row."""
    image = style.to_qimage(pixels).scaled(
        THUMBNAIL_SIZE,
        Qt.AspectRatioMode.KeepAspectRatio,
        Qt.TransformationMode.SmoothTransformation,
    )
    tile = QPixmap(THUMBNAIL_SIZE)
    tile.fill(Qt.GlobalColor.transparent)
    with QPainter(tile) as painter:
        painter.drawImage(tile.rect().center() - image.rect().center(), image)
    icon = QIcon(tile)
    icon.addPixmap(tile, QIcon.Mode.Selected)
    return icon
