"""The list of the project's labels, each with its key, its counts and its tick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from epviewer.records.labels import Label
from epviewer.ui import style
from epviewer.ui.widgets.controls import ModelIndex
from epviewer.workspace.label import label_edits, shape_edits
from epviewer.workspace.project.editor import ProjectEditor

Role = Qt.ItemDataRole

DIGIT_KEYS = "1234567890"  # of the first labels, in order
TICKED = "☑"
UNTICKED = "☐"
CELL_MARGIN = 12  # pixels beside a cell's text
ROW_MARGIN = 4  # pixels above and below it
EYE_SIDE = 14  # pixels


class LabelColumn(IntEnum):
    KEY = 0
    NAME = 1
    PHOTO_COUNT = 2
    PROJECT_COUNT = 3
    COMPLETE = 4
    SHOWN = 5


COLUMN_TITLES = ("", "Label", "Here", "All", "✓", "")
TOOL_TIPS = (
    "Its key",
    "Right-click to rename, merge or recolour",
    "Shapes in this photo",
    "Shapes in the project",
    "Every such object in this photo has its shape",
    "Click to hide or show all the shapes of a label",
)


@dataclass(frozen=True)
class LabelRows:
    """What the list shows. The counts are of shapes, by the label's name."""

    labels: Sequence[Label] = ()
    photo_counts: Mapping[str, int] = field(default_factory=dict)
    project_counts: Mapping[str, int] = field(default_factory=dict)
    complete: frozenset[str] = frozenset()  # the labels whose objects in this photo all have shapes
    hidden: frozenset[str] = frozenset()

    def text(self, row: int, column: int) -> str:
        name = self.labels[row].name
        match column:
            case LabelColumn.KEY:
                return DIGIT_KEYS[row] if row < len(DIGIT_KEYS) else ""
            case LabelColumn.NAME:
                return name
            case LabelColumn.PHOTO_COUNT:
                return f"{self.photo_counts.get(name, 0):,}"
            case LabelColumn.PROJECT_COUNT:
                return f"{self.project_counts.get(name, 0):,}"
            case LabelColumn.COMPLETE:
                return TICKED if name in self.complete else UNTICKED
            case _:
                return ""


class LabelListModel(QAbstractTableModel):
    """Gives `LabelRows` to Qt."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = LabelRows()

    def set_rows(self, rows: LabelRows) -> None:
        """Replace the rows. The model is reset only if their number changes."""
        if len(rows.labels) == len(self.rows.labels):
            self.rows = rows
        else:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.rows.labels)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(LabelColumn)

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return self.rows.text(index.row(), index.column())
        label = self.rows.labels[index.row()]
        is_hidden = label.name in self.rows.hidden
        if role == Role.DecorationRole and index.column() == LabelColumn.NAME:
            return style.swatch_icon(label.colour)
        if role == Role.DecorationRole and index.column() == LabelColumn.SHOWN:
            return _eye_icon(
                is_hidden, style.themed(style.FALSE_ALARM if is_hidden else style.MUTED)
            )
        if role == Role.ToolTipRole and index.column() == LabelColumn.SHOWN:
            return TOOL_TIPS[LabelColumn.SHOWN]
        if role == Role.ForegroundRole and is_hidden:
            return QColor(style.themed(style.MUTED))
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation is not Qt.Orientation.Horizontal:
            return None
        if role == Role.DisplayRole:
            return COLUMN_TITLES[section]
        return TOOL_TIPS[section] if role == Role.ToolTipRole else None


class LabelList(QTableView):
    """Lists the labels. A click chooses one, ticks it as complete in this photo, or hides it.

    Its sizes are fixed, so that Qt asks only about the rows that are in view.
    """

    def __init__(self, editor: ProjectEditor, context_menu: QMenu) -> None:
        super().__init__()
        self._editor = editor
        self._context_menu = context_menu
        self._model = LabelListModel()
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)

        row_header = self.verticalHeader()
        row_header.hide()
        row_header.setMinimumSectionSize(0)
        row_header.setDefaultSectionSize(self.fontMetrics().height() + ROW_MARGIN)
        header = self.horizontalHeader()
        header.setSectionsClickable(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setMinimumSectionSize(CELL_MARGIN)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(LabelColumn.NAME, QHeaderView.ResizeMode.Stretch)

        self.clicked.connect(self._on_clicked)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_context_menu)

    def refresh(self) -> None:
        editor = self._editor
        rows = LabelRows(
            labels=editor.labels,
            photo_counts=editor.photo_index.summary(editor.photo_name or "").shape_counts,
            project_counts=dict(editor.photo_index.totals.shape_counts),
            complete=editor.photo_labels.complete,
            hidden=editor.hidden_labels,
        )
        has_changed = rows != self._model.rows
        self._model.set_rows(rows)
        if has_changed:
            self._fit_columns(rows)
            self.viewport().update()
        self._highlight(editor.current_label)

    def _fit_columns(self, rows: LabelRows) -> None:
        widest_texts = {
            LabelColumn.KEY: DIGIT_KEYS[-1],
            LabelColumn.PHOTO_COUNT: f"{max(rows.photo_counts.values(), default=0):,}",
            LabelColumn.PROJECT_COUNT: f"{max(rows.project_counts.values(), default=0):,}",
            LabelColumn.COMPLETE: TICKED,
        }
        width_of = self.fontMetrics().horizontalAdvance
        for column, text in widest_texts.items():
            text_width = max(width_of(text), width_of(COLUMN_TITLES[column]))
            self.setColumnWidth(column, text_width + CELL_MARGIN)
        self.setColumnWidth(LabelColumn.SHOWN, EYE_SIDE + CELL_MARGIN // 2)

    def _highlight(self, name: str | None) -> None:
        """Select a label's row. It scrolls only on a change, so it stays where the user put it."""
        names = [label.name for label in self._model.rows.labels]
        if name in names:
            row = names.index(name)
            if not self.selectionModel().isRowSelected(row):
                self.setCurrentIndex(self._model.index(row, LabelColumn.NAME))

    def _on_clicked(self, index: QModelIndex) -> None:
        editor = self._editor
        name = self._model.rows.labels[index.row()].name
        self.window().setFocus()
        if index.column() == LabelColumn.COMPLETE:
            label_edits.set_complete(editor, name, name not in editor.photo_labels.complete)
        elif index.column() == LabelColumn.SHOWN:
            label_edits.set_hidden(editor, name, name not in editor.hidden_labels)
        else:
            shape_edits.choose_label(editor, name)
        self.refresh()

    def _show_context_menu(self, position: QPoint) -> None:
        index = self.indexAt(position)
        if index.isValid():
            self._editor.current_label = self._model.rows.labels[index.row()].name
            self._editor.notify_changed()
        self._context_menu.popup(self.viewport().mapToGlobal(position))


@cache
def _eye_icon(is_closed: bool, colour: str) -> QIcon:
    """An eye, struck through if it `is_closed`. It stays the same in a selected row."""
    pixmap = QPixmap(2 * EYE_SIDE, 2 * EYE_SIDE)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    centre = QPointF(EYE_SIDE / 2, EYE_SIDE / 2)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(colour))
        painter.drawEllipse(centre, 0.44 * EYE_SIDE, 0.27 * EYE_SIDE)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(centre, 0.1 * EYE_SIDE, 0.1 * EYE_SIDE)
        if is_closed:
            painter.drawLine(1, EYE_SIDE - 1, EYE_SIDE - 1, 1)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
