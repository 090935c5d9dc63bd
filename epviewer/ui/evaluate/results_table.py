"""Rows of the evaluation's tables in a widget."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from epviewer.evaluation.tables import ResultRow
from epviewer.ui.widgets.controls import ModelIndex

Role = Qt.ItemDataRole
ROOT = QModelIndex()
CENTRED = int(Qt.AlignmentFlag.AlignCenter)


class ResultsTableModel(QAbstractTableModel):
    """Each column is a heading and the key of its values. After them come the `links`."""

    def __init__(self, columns: Mapping[str, str], links: Sequence[str] = ()) -> None:
        super().__init__()
        self.rows: list[ResultRow] = []
        self.headings = [*columns, *links]
        self._keys = list(columns.values())
        self._order: tuple[int, Qt.SortOrder] | None = None

    def set_rows(self, rows: Sequence[ResultRow]) -> None:
        self.beginResetModel()
        self.rows = list(rows)
        if self._order:
            key = self._keys[self._order[0]]
            down = self._order[1] is Qt.SortOrder.DescendingOrder
            self.rows.sort(key=lambda row: row[key], reverse=down)
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._keys):
            self._order = column, order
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
        if role == Role.InitialSortOrderRole and section:
            return Qt.SortOrder.DescendingOrder.value
        return None

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        column = index.column()
        if role == Role.DisplayRole:
            is_link = column >= len(self._keys)
            return (
                self.headings[column]
                if is_link
                else str(self.rows[index.row()][self._keys[column]])
            )
        if role == Role.ForegroundRole and column >= len(self._keys):
            return QApplication.palette().brush(QPalette.ColorRole.Link)
        return CENTRED if role == Role.TextAlignmentRole and column else None


def create_results_table(
    rows: ResultsTableModel,
    widths: Sequence[int],
    clicked: Callable[[ResultRow, str], None] | None = None,
) -> QTableView:
    """`widths` are those of the columns after the first, which takes the rest."""
    table = QTableView(showGrid=False, wordWrap=False)
    table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    table.setModel(rows)
    table.setTextElideMode(Qt.TextElideMode.ElideLeft)
    table.setSelectionMode(QTableView.SelectionMode.NoSelection)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(22)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    for column, width in enumerate(widths, 1):
        table.setColumnWidth(column, width)
    if clicked:
        table.clicked.connect(lambda at: clicked(rows.rows[at.row()], rows.headings[at.column()]))
    return table
