"""Beside the canvas: the labels with their counts, the photo's shapes, and its state."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from epviewer.ui import style, widgets
from epviewer.ui.label.shape_list import ShapeList
from epviewer.workspace import label_edits, shape_edits
from epviewer.workspace.desk import Desk

COLUMNS = {
    "": "Its key",
    "Label": "Right-click to rename, merge or recolour",
    "Here": "Shapes in this photo",
    "All": "Shapes in the project",
    "✓": "Every such object in this photo has its shape",
}
NAME, COMPLETE = map(list(COLUMNS).index, ("Label", "✓"))


class Panel(QWidget):
    def __init__(self, desk: Desk, menus: Mapping[str, QMenu]) -> None:
        super().__init__()
        bench = desk.bench
        self._bench, self._menu = bench, menus["Labels"]
        self._shown: object = None
        self.labels = QTreeWidget()
        self.labels.setHeaderLabels(list(COLUMNS))
        for number, words in enumerate(COLUMNS.values()):
            self.labels.headerItem().setToolTip(number, words)
        self.labels.setRootIsDecorated(False)
        self.labels.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header = self.labels.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(16)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.labels.itemClicked.connect(self._clicked)
        self.labels.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.labels.customContextMenuRequested.connect(self._show_menu)
        self.new_label = widgets.Field(
            "New label", partial(label_edits.add_label, bench), on_leaving=False
        )
        self.shapes = ShapeList(bench, menus["Edit"])
        self.done = widgets.switch("Done", desk.set_done)
        self.done.setToolTip("Every label is complete in this photo (W, which also goes on)")
        self.split = widgets.Field("Split, such as train", partial(label_edits.set_split, bench))

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.labels, 2)
        column.addWidget(self.new_label)
        column.addWidget(self.shapes, 3)
        column.addLayout(widgets.row(self.done, self.split))

    def refresh(self) -> None:
        bench, entry = self._bench, self._bench.sheet.entry
        self.shapes.refresh()
        self.done.setChecked(bool(entry and entry.done))
        self.split.show_text(entry.split if entry else "")
        for widget in (self.done, self.split):
            widget.setEnabled(bench.editable)
        here, everywhere = (
            bench.library.summary(bench.name or "").counts,
            bench.library.totals.shapes,
        )
        state = bench.labels, bench.label, here, everywhere, bench.sheet.complete
        if state == self._shown:
            return
        self._shown = state
        while self.labels.topLevelItemCount() > len(bench.labels):
            self.labels.takeTopLevelItem(0)
        for row, label in enumerate(bench.labels):
            item = self.labels.topLevelItem(row) or QTreeWidgetItem(self.labels)
            counts = (f"{some.get(label.name, 0):,}" for some in (here, everywhere))
            for number, text in enumerate([str((row + 1) % 10) * (row < 10), label.name, *counts]):
                item.setText(number, text)
            item.setText(COMPLETE, "☑" if label.name in bench.sheet.complete else "☐")
            item.setIcon(NAME, style.swatch(label.colour))
            if label.name == bench.label:
                self.labels.setCurrentItem(item)
        self.labels.doItemsLayout()

    def _clicked(self, item: QTreeWidgetItem, column: int) -> None:
        name, bench, self._shown = item.text(NAME), self._bench, None
        self.window().setFocus()
        if column == COMPLETE:
            label_edits.set_complete(bench, name, name not in bench.sheet.complete)
        else:
            shape_edits.choose_label(bench, name)
        self.refresh()

    def _show_menu(self, at: QPoint) -> None:
        if item := self.labels.itemAt(at):
            self._bench.label = item.text(NAME)
            self._bench.changed()
        self._menu.popup(self.labels.viewport().mapToGlobal(at))
