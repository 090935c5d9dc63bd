"""The list of a project's steps, any of which can be undone or redone."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QDialog, QTreeView, QVBoxLayout, QWidget

from epviewer.scene.errors import UserError
from epviewer.store.history import HistoryStep
from epviewer.ui import style, widgets
from epviewer.workspace.desk import Desk

COLUMNS = {"Step": 60, "Time": 160, "Edit": 240, "What it changed": 300}  # with their widths
SIZE = 900, 480
HINT = "Any step can be undone by itself, unless a later one has changed the same thing."

_TOP = QModelIndex()


class StepTable(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.steps: list[HistoryStep] = []

    def show_steps(self, steps: list[HistoryStep]) -> None:
        self.beginResetModel()
        self.steps = steps
        self.endResetModel()

    def rowCount(self, parent: widgets.Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.steps)

    def columnCount(self, parent: widgets.Index = _TOP) -> int:
        return len(COLUMNS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        return list(COLUMNS)[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: widgets.Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        step = self.steps[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return (str(step.number), step.local_time, step.title, step.description)[index.column()]
        if role == Qt.ItemDataRole.FontRole and step.undone:
            font = QFont()
            font.setStrikeOut(True)
            return font
        return None


class HistoryDialog(QDialog):
    def __init__(self, parent: QWidget, desk: Desk) -> None:
        super().__init__(parent)
        self._desk = desk
        self.setWindowTitle("History")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(*SIZE)

        self.table = StepTable(self)
        self.view = QTreeView(rootIsDecorated=False, uniformRowHeights=True)
        self.view.setModel(self.table)
        for column, width in enumerate(COLUMNS.values()):
            self.view.setColumnWidth(column, width)
        self.view.selectionModel().currentChanged.connect(self._offer)
        self.message = style.plain_label(HINT)
        self.message.setWordWrap(True)
        self.reverse = widgets.button("", self._reverse)
        self.reverse.setAutoDefault(False)

        layout = QVBoxLayout(self)
        layout.addWidget(self.view)
        layout.addWidget(self.message)
        layout.addLayout(widgets.row(None, self.reverse, widgets.button("Close", self.accept)))
        self._list_steps(row=0)

    @property
    def _chosen(self) -> HistoryStep | None:
        index = self.view.currentIndex()
        return self.table.steps[index.row()] if index.isValid() else None

    def _list_steps(self, row: int) -> None:
        """The newest first."""
        bench = self._desk.bench
        with bench.guarded():
            self.table.show_steps(bench.project.history.steps()[::-1])
        self.view.setCurrentIndex(self.table.index(row, 0))
        self._offer()

    def _offer(self) -> None:
        step = self._chosen
        self.reverse.setEnabled(step is not None)
        self.reverse.setText("Redo this step" if step and step.undone else "Undo this step")

    def _reverse(self) -> None:
        if step := self._chosen:
            self._desk.tools.current.reset()
            try:
                self._desk.bench.reverse(step)
            except UserError as error:
                self.message.setText(str(error))
            else:
                self.message.setText(HINT)
            self._list_steps(self.view.currentIndex().row())
