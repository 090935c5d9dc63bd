"""The list of photos, with its search, its filter and the progress."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QProgressBar, QTableView, QVBoxLayout, QWidget

from epviewer.geometry.arrays import Pixels
from epviewer.scene.words import counted
from epviewer.ui import style, widgets
from epviewer.ui.widgets import Index
from epviewer.workspace.bench import Workbench
from epviewer.workspace.library import STATES, Filter, Library
from epviewer.workspace.thumbnails import Thumbnails

ICON = QSize(56, 42)


class PhotoModel(QAbstractListModel):
    def __init__(self, bench: Workbench, thumbnails: Thumbnails[QIcon]) -> None:
        super().__init__()
        self.names: list[str] = []
        self._bench, self._thumbnails = bench, thumbnails
        blank = QPixmap(ICON)
        blank.fill(Qt.GlobalColor.transparent)
        self._blank = QIcon(blank)

    def show_names(self, names: list[str]) -> None:
        self.beginResetModel()
        self.names = names
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.names)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.names[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{name}\n{_state(self._bench.library, name)}"
        if role == Qt.ItemDataRole.DecorationRole:
            return self._thumbnails.of(self._bench.project.file_of(name)) or self._blank
        return None


class PhotoList(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._filters: dict[str, Filter] = {}
        self._offered_for: object = None
        self._row: int | None = None
        self.search = widgets.Field("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: bench.turn(0))
        self.filter = widgets.choice(lambda _: self._filter())
        # A table, because a list view visits every row to lay itself out.
        self.view = QTableView()
        self.thumbnails = Thumbnails(
            bench.post, 2 * ICON.width(), _icon, self.view.viewport().update
        )
        self.model = PhotoModel(bench, self.thumbnails)
        self.view.setModel(self.model)
        self.view.setIconSize(ICON)
        self.view.setShowGrid(False)
        self.view.setWordWrap(False)
        self.view.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.view.verticalHeader().setDefaultSectionSize(ICON.height() + 4)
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
        bench, library = self._bench, self._bench.library
        if library.shown is not self.model.names:
            self.model.show_names(library.shown)
            if library.shown is library.names:
                self.thumbnails.forget()  # the files may have changed
            self._row = None
        row = library.row_of(bench.name)
        if row is None:
            self.view.clearSelection()
        elif row != self._row or not self.view.selectionModel().isRowSelected(row):
            self.view.setCurrentIndex(self.model.index(row))
        self._row = row
        self.view.viewport().update()

        total, done = len(library.names), library.totals.done
        self.progress.setMaximum(max(total, 1))
        self.progress.setValue(done)
        listed = f", {len(library.shown):,} listed" * (len(library.shown) < total)
        self.counts.setText(f"{done:,} of {total:,} done{listed}")
        self._offer_filters(library)
        if self.search.text() != library.filter.search:
            self.search.setText(library.filter.search)

    def _offer_filters(self, library: Library) -> None:
        """There is one for each label, so they are made anew only when something has changed."""
        names = [label.name for label in self._bench.labels]
        in_force = library.filter.searching("")
        if (names, library.totals.splits, in_force) == self._offered_for:
            return
        self._offered_for = names, library.totals.splits, in_force
        filters = {"All photos": Filter(), **{state: Filter(state=state) for state in STATES}}
        filters["Missing"] = Filter(missing=True)
        filters |= {f"Has {name}": Filter(label=name) for name in names}
        filters |= {f"Split: {split}": Filter(split=split) for split in library.totals.splits}
        if in_force not in filters.values():
            filters[self.filter.currentText()] = in_force
        if filters != self._filters:
            self._filters = filters
            self.filter.clear()
            self.filter.addItems(list(filters))
        self.filter.setCurrentIndex(list(filters.values()).index(in_force))

    def _filter(self) -> None:
        self._bench.set_filter(
            self._filters[self.filter.currentText()].searching(self.search.text())
        )

    def _chosen(self, index: QModelIndex) -> None:
        self.window().setFocus()
        self._bench.go_to(self.model.names[index.row()])


def _state(library: Library, name: str) -> str:
    summary = library.summary(name)
    count = sum(summary.counts.values())
    parts = (
        "✓" * summary.done,
        counted(count, "shape") * bool(count or summary.done),
        f"+{summary.drafts}?" * bool(summary.drafts),
        "#" * summary.has_plane,
        "unfinished" * summary.unfinished,
        "(missing)" * (name in library.missing),
    )
    return " ".join(filter(None, parts))


def _icon(pixels: Pixels) -> QIcon:
    image = style.image_of(pixels)
    tile = QPixmap(ICON * 2)
    tile.fill(Qt.GlobalColor.transparent)
    smooth = Qt.TransformationMode.SmoothTransformation
    image = image.scaled(tile.size(), Qt.AspectRatioMode.KeepAspectRatio, smooth)
    with QPainter(tile) as painter:
        painter.drawImage(tile.rect().center() - image.rect().center(), image)
    icon = QIcon(tile)
    icon.addPixmap(tile, QIcon.Mode.Selected)
    return icon
