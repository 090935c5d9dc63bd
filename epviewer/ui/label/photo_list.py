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


class PhotoListModel(QAbstractListModel):
    def __init__(self, editor: ProjectEditor, thumbnails: ThumbnailCache[QIcon]) -> None:
        super().__init__()
        self.names: list[str] = []
        self._editor = editor
        self._thumbnails = thumbnails
        blank = QPixmap(ICON_SIZE)
        blank.fill(Qt.GlobalColor.transparent)
        self._blank = QIcon(blank)

    def set_names(self, names: list[str]) -> None:
        self.beginResetModel()
        self.names = names
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.names)

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.names[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{name}\n{_state(self._editor.photo_index, name)}"
        if role == Qt.ItemDataRole.DecorationRole:
            return self._thumbnails.get(self._editor.project.absolute_path(name)) or self._blank
        return None


class PhotoList(QWidget):
    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__()
        self._editor = editor
        self._filters: dict[str, PhotoFilter] = {}
        self._offered_for: object = None
        self._row: int | None = None
        self.search = controls.TextField("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: editor.go_by_offset(0))
        self.filter = controls.combo_box(lambda _: self._filter())
        # A table, because a list view visits every row to lay itself out.
        self.view = QTableView()
        self.thumbnails = ThumbnailCache(
            editor.post, 2 * ICON_SIZE.width(), _icon, self.view.viewport().update
        )
        self.model = PhotoListModel(editor, self.thumbnails)
        self.view.setModel(self.model)
        self.view.setIconSize(ICON_SIZE)
        self.view.setShowGrid(False)
        self.view.setWordWrap(False)
        self.view.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.view.verticalHeader().setDefaultSectionSize(ICON_SIZE.height() + 4)
        for header in (self.view.horizontalHeader(), self.view.verticalHeader()):
            header.hide()
        self.view.pressed.connect(self._chosen)
        self.counts = style.plain_label(faint=True)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(6)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        for widget in (self.search, self.filter, self.view, self.progress, self.counts):
            column.addWidget(widget)

    def refresh(self) -> None:
        editor = self._editor
        library = self._editor.photo_index
        if library.filtered_names is not self.model.names:
            self.model.set_names(library.filtered_names)
            if library.filtered_names is library.names:
                self.thumbnails.clear()  # the files may have changed
            self._row = None
        row = library.row_of(editor.photo_name)
        if row is None:
            self.view.clearSelection()
        elif row != self._row or not self.view.selectionModel().isRowSelected(row):
            self.view.setCurrentIndex(self.model.index(row))
        self._row = row
        self.view.viewport().update()

        total = len(library.names)
        done = library.totals.done_count
        self.progress.setMaximum(max(total, 1))
        self.progress.setValue(done)
        listed = f", {len(library.filtered_names):,} listed" * (len(library.filtered_names) < total)
        self.counts.setText(f"{done:,} of {total:,} done{listed}")
        self._offer_filters(library)
        if self.search.text() != library.filter.search:
            self.search.setText(library.filter.search)

    def _offer_filters(self, library: PhotoIndex) -> None:
        """There is one for each label, so they are made anew only when something has changed."""
        names = [label.name for label in self._editor.labels]
        in_force = library.filter.with_search("")
        if (names, library.totals.splits, in_force) == self._offered_for:
            return
        self._offered_for = names, library.totals.splits, in_force
        filters = {
            "All photos": PhotoFilter(),
            **{state: PhotoFilter(state=state) for state in STATE_FILTERS},
        }
        filters["Missing"] = PhotoFilter(missing_only=True)
        filters |= {f"Has {name}": PhotoFilter(label=name) for name in names}
        filters |= {f"Split: {split}": PhotoFilter(split=split) for split in library.totals.splits}
        if in_force not in filters.values():
            filters[self.filter.currentText()] = in_force
        if filters != self._filters:
            self._filters = filters
            self.filter.clear()
            self.filter.addItems(list(filters))
        self.filter.setCurrentIndex(list(filters.values()).index(in_force))

    def _filter(self) -> None:
        self._editor.set_filter(
            self._filters[self.filter.currentText()].with_search(self.search.text())
        )

    def _chosen(self, index: QModelIndex) -> None:
        self.window().setFocus()
        self._editor.go_to_photo(self.model.names[index.row()])


def _state(library: PhotoIndex, name: str) -> str:
    summary = library.summary(name)
    count = sum(summary.shape_counts.values())
    parts = (
        "✓" * summary.done,
        format_count(count, "shape") * bool(count or summary.done),
        f"+{summary.draft_count}?" * bool(summary.draft_count),
        "#" * summary.has_plane,
        "unfinished" * summary.has_sketch,
        "(missing)" * (name in library.missing_names),
    )
    return " ".join(filter(None, parts))


def _icon(pixels: Pixels) -> QIcon:
    image = style.to_qimage(pixels)
    tile = QPixmap(ICON_SIZE * 2)
    tile.fill(Qt.GlobalColor.transparent)
    smooth = Qt.TransformationMode.SmoothTransformation
    image = image.scaled(tile.size(), Qt.AspectRatioMode.KeepAspectRatio, smooth)
    with QPainter(tile) as painter:
        painter.drawImage(tile.rect().center() - image.rect().center(), image)
    icon = QIcon(tile)
    icon.addPixmap(tile, QIcon.Mode.Selected)
    return icon
