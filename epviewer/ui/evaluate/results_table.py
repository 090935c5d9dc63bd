"""Rows of the evaluation's tables in a widget."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView, QTableWidget, QTableWidgetItem

from epviewer.evaluation.report import ScoreSheet
from epviewer.evaluation.rows import ResultRow
from epviewer.ui.widgets.controls import ModelIndex

Role = Qt.ItemDataRole
ROOT = QModelIndex()
CENTRED = int(Qt.AlignmentFlag.AlignCenter)
LEFT_ALIGNED = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ROW_HEIGHT = 22  # pixels, like the next two
SHEET_ROW_HEIGHT = 20
COLUMN_GAP = 12
MAX_SHEET_ROWS = 12  # that are in view at once


class ResultsTableModel(QAbstractTableModel):
    """Rows of results that can be sorted, with perhaps some links at the end of each."""

    def __init__(self, columns: Mapping[str, str], links: Sequence[str] = ()) -> None:
        """`columns` gives the key in a row for each heading. `links` are the links' texts."""
        super().__init__()
        self.rows: list[ResultRow] = []
        self.headings = [*columns, *links]
        self._keys = list(columns.values())
        self._sort_key: str | None = None
        self._is_descending = False

    def set_rows(self, rows: Sequence[ResultRow]) -> None:
        """Replace the rows, and keep to the order that was chosen."""
        self.beginResetModel()
        self.rows = list(rows)
        if self._sort_key is not None:
            self.rows.sort(key=itemgetter(self._sort_key), reverse=self._is_descending)
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._keys):
            self._sort_key = self._keys[column]
            self._is_descending = order is Qt.SortOrder.DescendingOrder
            self.set_rows(self.rows)

    def rowCount(self, parent: ModelIndex = ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: ModelIndex = ROOT) -> int:
        return len(self.headings)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if role == Role.DisplayRole and orientation is Qt.Orientation.Horizontal:
            return self.headings[section] if section < len(self._keys) else ""
        if role == Role.InitialSortOrderRole and section > 0:
            return Qt.SortOrder.DescendingOrder.value
        return None

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        column = index.column()
        is_link = column >= len(self._keys)
        if role == Role.DisplayRole and is_link:
            return self.headings[column]
        if role == Role.DisplayRole:
            return str(self.rows[index.row()][self._keys[column]])
        if role == Role.ForegroundRole and is_link:
            return QApplication.palette().brush(QPalette.ColorRole.Link)
        if role == Role.TextAlignmentRole and column > 0:
            return CENTRED
        return None


def create_results_table(
    model: ResultsTableModel,
    widths: Sequence[int],
    on_click: Callable[[ResultRow, str], None] | None = None,
) -> QTableView:
    """A read-only table of a model's rows. `on_click` gets the row and the column's heading.

    `widths` are those of the columns after the first, in pixels. The first takes the rest.
    """
    table = QTableView(showGrid=False, wordWrap=False)
    table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    table.setModel(model)
    table.setTextElideMode(Qt.TextElideMode.ElideLeft)
    table.setSelectionMode(QTableView.SelectionMode.NoSelection)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    for column, width in enumerate(widths, 1):
        table.setColumnWidth(column, width)
    if on_click:
        table.clicked.connect(
            lambda index: on_click(model.rows[index.row()], model.headings[index.column()])
        )
    return table


class ScoreSheetTable(QTableWidget):
    """A sheet of scores. It is as tall as its rows, up to a limit."""

    def __init__(self) -> None:
        super().__init__()
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(SHEET_ROW_HEIGHT)
        self.verticalHeader().setDefaultSectionSize(SHEET_ROW_HEIGHT)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setDefaultAlignment(LEFT_ALIGNED)

    def show_sheet(self, sheet: ScoreSheet, titles: Mapping[str, str]) -> None:
        """`titles` has a fuller name for each source."""
        self.clearContents()
        self.setColumnCount(len(sheet.headings))
        self.setRowCount(len(sheet.rows))
        self.setHorizontalHeaderLabels(sheet.headings)
        for row, (source, *cells) in enumerate(sheet.rows):
            for column, text in enumerate([titles[source], *cells]):
                self.setItem(row, column, QTableWidgetItem(text))
        self.resizeColumnsToContents()
        for column in range(len(sheet.headings) - 1):
            self.setColumnWidth(column, self.columnWidth(column) + COLUMN_GAP)
        rows_height = SHEET_ROW_HEIGHT * min(len(sheet.rows), MAX_SHEET_ROWS)
        header_height = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(rows_height + header_height + 2 * self.frameWidth())
