"""The list of a project's history steps, any of which can be undone or redone."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, QTimer
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QDialog, QTreeView, QVBoxLayout, QWidget

from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.util.errors import UserError
from epviewer.workspace.session import Session

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

COLUMNS = {"Step": 60, "Time": 160, "Edit": 240, "What it changed": 300}  # widths, in pixels
SIZE = 900, 480
WATCH_MILLISECONDS = 100  # between two looks at whether a large step has been reversed
HINT = "Any step can be undone by itself, unless a later one has changed the same thing."

_ROOT = QModelIndex()


class HistoryTableModel(QAbstractTableModel):
    """A row for each history step. One that is undone is struck out."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.steps: list[HistoryStep] = []

    def set_steps(self, steps: list[HistoryStep]) -> None:
        self.beginResetModel()
        self.steps = steps
        self.endResetModel()

    def rowCount(self, parent: controls.ModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.steps)

    def columnCount(self, parent: controls.ModelIndex = _ROOT) -> int:
        return len(COLUMNS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        return list(COLUMNS)[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: controls.ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        step = self.steps[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            texts = (str(step.number), step.local_time, step.title, step.description)
            return texts[index.column()]
        if role == Qt.ItemDataRole.FontRole and step.undone:
            font = QFont()
            font.setStrikeOut(True)
            return font
        return None


class HistoryDialog(QDialog):
    """Lists the history steps, newest first, with a button that reverses the selected one."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.setWindowTitle("History")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(*SIZE)

        self.model = HistoryTableModel(self)
        self.view = QTreeView(rootIsDecorated=False, uniformRowHeights=True)
        self.view.setModel(self.model)
        for column, width in enumerate(COLUMNS.values()):
            self.view.setColumnWidth(column, width)
        self.view.selectionModel().currentChanged.connect(self._refresh_reverse_button)
        self.message = style.plain_label(HINT)
        self.message.setWordWrap(True)
        self.reverse_button = controls.button("", self._reverse_selected_step)
        self.reverse_button.setAutoDefault(False)
        self._watch_timer = QTimer(self, interval=WATCH_MILLISECONDS)
        self._watch_timer.timeout.connect(self._show_end_of_large_step)
        close_button = controls.button("Close", self.accept)

        layout = QVBoxLayout(self)
        layout.addWidget(self.view)
        layout.addWidget(self.message)
        layout.addLayout(controls.hbox(None, self.reverse_button, close_button))
        self._load_steps(selected_row=0)

    @property
    def _selected_step(self) -> HistoryStep | None:
        index = self.view.currentIndex()
        return self.model.steps[index.row()] if index.isValid() else None

    def _load_steps(self, selected_row: int) -> None:
        editor = self._session.editor
        with editor.catch_user_errors():
            self.model.set_steps(editor.project.history.steps()[::-1])
        self.view.setCurrentIndex(self.model.index(selected_row, 0))
        self._refresh_reverse_button()

    def _refresh_reverse_button(self) -> None:
        step = self._selected_step
        self.reverse_button.setEnabled(step is not None and not self._watch_timer.isActive())
        self.reverse_button.setText("Redo this step" if step and step.undone else "Undo this step")

    def _reverse_selected_step(self) -> None:
        step = self._selected_step
        if step is None:
            return
        editor = self._session.editor
        editor.error = None  # so that any at the end of a large step is that step's
        self._session.tools.current.reset()
        try:
            editor.reverse_history_step(step)
        except UserError as error:
            self.message.setText(str(error))
        else:
            self.message.setText(HINT)
            if self._session.many_photos.jobs.pending:
                self.message.setText(editor.status_message or "")
                self._watch_timer.start()
        self._load_steps(self.view.currentIndex().row())

    def _show_end_of_large_step(self) -> None:
        if not self._session.many_photos.jobs.pending:
            self._watch_timer.stop()
            self.message.setText(self._session.editor.error or HINT)
            self._load_steps(self.view.currentIndex().row())
