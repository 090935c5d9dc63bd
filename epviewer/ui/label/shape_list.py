"""The list of the photo's shapes. A tick shows or hides one."""

from collections.abc import Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractListModel, QItemSelection, QItemSelectionModel, QPoint, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QListView, QMenu

from epviewer.records.labels import MANUAL_MAKER, MODEL_MAKER, Shape
from epviewer.ui import style
from epviewer.ui.widgets.controls import ModelIndex
from epviewer.workspace.label import shape_edits
from epviewer.workspace.label.suggester import Suggester
from epviewer.workspace.project.editor import ProjectEditor

Role = Qt.ItemDataRole

MAX_TOOLTIP_LINE_LENGTH = 200


class ShapeListModel(QAbstractListModel):
    """A row for each shape: its tick, its label's colour and name, and its states."""

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__()
        self.shapes: Sequence[Shape] = ()
        self.doubtful_ids: frozenset[str] = frozenset()  # of the rows in bold
        self._editor = editor

    def set_shapes(self, shapes: Sequence[Shape]) -> None:
        """Replace the rows. The model is reset only if their number changes."""
        if len(shapes) == len(self.shapes):
            self.shapes = shapes
        else:
            self.beginResetModel()
            self.shapes = shapes
            self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.shapes)

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        shape = self.shapes[index.row()]
        if role == Role.DisplayRole:
            return _row_text(shape)
        if role == Role.DecorationRole:
            colours = (label.colour for label in self._editor.labels if label.name == shape.label)
            return style.swatch_icon(next(colours, style.MUTED))
        if role == Role.FontRole and shape.id in self.doubtful_ids:
            font = QFont()
            font.setBold(True)
            return font
        if role == Role.CheckStateRole:
            return Qt.CheckState.Unchecked if shape.hidden else Qt.CheckState.Checked
        if role == Role.ToolTipRole:
            return _tooltip(shape)
        return None

    def setData(self, index: ModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        shape = self.shapes[index.row()]
        title = "Show" if shape.hidden else "Hide"
        shape_edits.update_shapes(self._editor, title, [shape], hidden=not shape.hidden)
        return True


class ShapeList(QListView):
    """Lists the photo's shapes. Its selection and the editor's follow each other."""

    def __init__(self, editor: ProjectEditor, suggester: Suggester, context_menu: QMenu) -> None:
        super().__init__()
        self._editor = editor
        self._suggester = suggester
        self._context_menu = context_menu
        self._model = ShapeListModel(editor)
        self._is_refreshing = False  # then a change of the selection is not the user's
        self._shown_state: object = None
        self._shown_photo: str | None = None
        self.setModel(self._model)
        self.setUniformItemSizes(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_context_menu)
        self.selectionModel().selectionChanged.connect(self._on_selection_changed)

    def refresh(self) -> None:
        shapes = self._suggester.shapes_by_doubt
        doubtful_ids = self._suggester.doubtful_ids
        selected_ids = self._editor.selected_ids
        state = shapes, doubtful_ids, selected_ids, self._editor.labels
        if state == self._shown_state:
            return
        self._shown_state = state
        self._is_refreshing = True
        self._model.doubtful_ids = doubtful_ids
        self._model.set_shapes(shapes)
        if self._editor.photo_name != self._shown_photo:
            self._shown_photo = self._editor.photo_name
            self.scrollToTop()  # where the doubtful drafts are
        self._select_rows([row for row, shape in enumerate(shapes) if shape.id in selected_ids])
        self._is_refreshing = False
        self.viewport().update()

    def _select_rows(self, rows: Sequence[int]) -> None:
        selection = QItemSelection()
        for first, last in _consecutive_ranges(rows):  # Qt's work grows with the ranges squared
            selection.select(self._model.index(first), self._model.index(last))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if len(rows) == 1:
            self.scrollTo(self._model.index(rows[0]))

    def _on_selection_changed(self) -> None:
        if not self._is_refreshing:
            self.window().setFocus()
            shapes = self._model.shapes
            self._editor.select(shapes[index.row()].id for index in self.selectedIndexes())

    def _show_context_menu(self, position: QPoint) -> None:
        self._context_menu.popup(self.mapToGlobal(position))


def _row_text(shape: Shape) -> str:
    draft_text = "draft" if shape.score is None else f"draft {shape.score:.2f}"
    states = {
        draft_text: shape.draft,
        "locked": shape.locked,
        "ignored": shape.is_ignored,
        "crowd": shape.is_crowd,
        "model": shape.maker.startswith(MODEL_MAKER) and not shape.draft,
    }
    return " · ".join([shape.label, *(name for name, applies in states.items() if applies)])


def _tooltip(shape: Shape) -> str:
    """A shape's kind, maker and attributes, escaped so that imported text is never markup."""
    maker = "drawn by hand" if shape.maker == MANUAL_MAKER else shape.maker
    lines = [f"{shape.kind}, {maker}"]
    lines += [f"{name} = {value}" for name, value in shape.attributes.items()]
    html = "<br>".join(escape(line[:MAX_TOOLTIP_LINE_LENGTH]) for line in lines)
    return f"<qt>{html}</qt>"


def _consecutive_ranges(rows: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the last of each stretch of consecutive rows. The rows must be in order."""
    row_set = set(rows)
    firsts = [row for row in rows if row - 1 not in row_set]
    lasts = [row for row in rows if row + 1 not in row_set]
    return list(zip(firsts, lasts, strict=True))
