"""The list of the project's labels, each with its key, its counts and its tick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPoint, Qt
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from epviewer.scene.labels import Label
from epviewer.ui import style
from epviewer.ui.widgets import Index
from epviewer.workspace import label_edits, shape_edits
from epviewer.workspace.bench import Workbench

Role = Qt.ItemDataRole

DIGIT_KEYS = "1234567890"  # of the first labels, in order
TICKED = "☑"
UNTICKED = "☐"
CELL_MARGIN = 12  # pixels beside a cell's text
ROW_MARGIN = 4


class Column(IntEnum):
    KEY = 0
    NAME = 1
    HERE = 2
    EVERYWHERE = 3
    COMPLETE = 4


TITLES = ("", "Label", "Here", "All", "✓")
TOOL_TIPS = (
    "Its key",
    "Right-click to rename, merge or recolour",
    "Shapes in this photo",
    "Shapes in the project",
    "Every such object in this photo has its shape",
)


@dataclass(frozen=True)
class LabelRows:
    """What the list shows. The counts are of shapes, by the label's name."""

    labels: Sequence[Label] = ()
    here: Mapping[str, int] = field(default_factory=dict)
    everywhere: Mapping[str, int] = field(default_factory=dict)
    complete: frozenset[str] = frozenset()

    def text(self, row: int, column: int) -> str:
        name = self.labels[row].name
        match column:
            case Column.KEY:
                return DIGIT_KEYS[row] if row < len(DIGIT_KEYS) else ""
            case Column.NAME:
                return name
            case Column.HERE:
                return f"{self.here.get(name, 0):,}"
            case Column.EVERYWHERE:
                return f"{self.everywhere.get(name, 0):,}"
            case _:
                return TICKED if name in self.complete else UNTICKED


class LabelModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows = LabelRows()

    def show_rows(self, rows: LabelRows) -> None:
        if len(rows.labels) == len(self.rows.labels):
            self.rows = rows
        else:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows.labels)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(Column)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return self.rows.text(index.row(), index.column())
        if role == Role.DecorationRole and index.column() == Column.NAME:
            return style.swatch(self.rows.labels[index.row()].colour)
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation is not Qt.Orientation.Horizontal:
            return None
        if role == Role.DisplayRole:
            return TITLES[section]
        return TOOL_TIPS[section] if role == Role.ToolTipRole else None


class LabelList(QTableView):
    """A table with set sizes, so that Qt asks only about the rows that are in view."""

    def __init__(self, bench: Workbench, menu: QMenu) -> None:
        super().__init__()
        self._bench = bench
        self._menu = menu
        self._model = LabelModel()
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)

        rows = self.verticalHeader()
        rows.hide()
        rows.setMinimumSectionSize(0)
        rows.setDefaultSectionSize(self.fontMetrics().height() + ROW_MARGIN)
        columns = self.horizontalHeader()
        columns.setSectionsClickable(False)
        columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        columns.setMinimumSectionSize(CELL_MARGIN)
        columns.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        columns.setSectionResizeMode(Column.NAME, QHeaderView.ResizeMode.Stretch)

        self.clicked.connect(self._clicked)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_menu)

    def refresh(self) -> None:
        bench = self._bench
        rows = LabelRows(
            labels=bench.labels,
            here=bench.library.summary(bench.name or "").counts,
            everywhere=bench.library.totals.shapes,
            complete=bench.sheet.complete,
        )
        changed = rows != self._model.rows
        self._model.show_rows(rows)
        if changed:
            self._fit_columns(rows)
            self.viewport().update()
        self._highlight(bench.label)

    def _fit_columns(self, rows: LabelRows) -> None:
        widest_texts = {
            Column.KEY: DIGIT_KEYS[-1],
            Column.HERE: f"{max(rows.here.values(), default=0):,}",
            Column.EVERYWHERE: f"{max(rows.everywhere.values(), default=0):,}",
            Column.COMPLETE: TICKED,
        }
        width_of = self.fontMetrics().horizontalAdvance
        for column, text in widest_texts.items():
            self.setColumnWidth(column, max(width_of(text), width_of(TITLES[column])) + CELL_MARGIN)

    def _highlight(self, name: str | None) -> None:
        """The list scrolls only when the label changes, so that it stays where the user put it."""
        names = [label.name for label in self._model.rows.labels]
        if name in names:
            row = names.index(name)
            if not self.selectionModel().isRowSelected(row):
                self.setCurrentIndex(self._model.index(row, Column.NAME))

    def _clicked(self, index: QModelIndex) -> None:
        bench = self._bench
        name = self._model.rows.labels[index.row()].name
        self.window().setFocus()
        if index.column() == Column.COMPLETE:
            label_edits.set_complete(bench, name, name not in bench.sheet.complete)
        else:
            shape_edits.choose_label(bench, name)
        self.refresh()

    def _show_menu(self, at: QPoint) -> None:
        index = self.indexAt(at)
        if index.isValid():
            self._bench.label = self._model.rows.labels[index.row()].name
            self._bench.changed()
        self._menu.popup(self.viewport().mapToGlobal(at))
