"""The list of the photo's shapes. A tick shows or hides one."""

from collections.abc import Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractListModel, QItemSelection, QItemSelectionModel, Qt
from PySide6.QtWidgets import QListView, QMenu

from epviewer.records.labels import MANUAL_MAKER, Shape
from epviewer.ui import style
from epviewer.ui.widgets.controls import ModelIndex
from epviewer.workspace.label import shape_edits
from epviewer.workspace.project.editor import ProjectEditor

Role = Qt.ItemDataRole


class ShapeListModel(QAbstractListModel):
    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__()
        self.shapes: Sequence[Shape] = ()
        self._editor = editor

    def set_shapes(self, shapes: Sequence[Shape]) -> None:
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
            states = {"draft": shape.draft, "locked": shape.locked, "ignored": shape.is_ignored}
            states |= {"crowd": shape.is_crowd, "model": shape.maker.startswith("model:")}
            return " · ".join([shape.label, *(name for name, holds in states.items() if holds)])
        if role == Role.DecorationRole:
            colours = (label.colour for label in self._editor.labels if label.name == shape.label)
            return style.swatch_icon(next(colours, style.MUTED))
        if role == Role.CheckStateRole:
            return Qt.CheckState.Unchecked if shape.hidden else Qt.CheckState.Checked
        if role == Role.ToolTipRole:
            maker = "drawn by hand" if shape.maker == MANUAL_MAKER else shape.maker
            lines = [f"{shape.kind}, {maker}", *(f"{k} = {v}" for k, v in shape.attributes.items())]
            return f"<qt>{'<br>'.join(escape(line[:200]) for line in lines)}</qt>"
        return None

    def setData(self, index: ModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        shape = self.shapes[index.row()]
        title = "Show" if shape.hidden else "Hide"
        shape_edits.update_shapes(self._editor, title, [shape], hidden=not shape.hidden)
        return True


class ShapeList(QListView):
    def __init__(self, editor: ProjectEditor, menu: QMenu) -> None:
        super().__init__()
        self._editor = editor
        self._model = ShapeListModel(editor)
        self._following = False
        self._shown: object = None
        self.setModel(self._model)
        self.setUniformItemSizes(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(lambda at: menu.popup(self.mapToGlobal(at)))
        self.selectionModel().selectionChanged.connect(self._chosen)

    def refresh(self) -> None:
        editor = self._editor
        if (
            state := (editor.photo_labels.shapes, editor.selected_ids, editor.labels)
        ) == self._shown:
            return
        self._shown = state
        self._following = True
        self._model.set_shapes(editor.photo_labels.shapes)
        rows = [
            row
            for row, shape in enumerate(editor.photo_labels.shapes)
            if shape.id in editor.selected_ids
        ]
        chosen = QItemSelection()
        for first, last in _runs(rows):  # Qt's work grows with the square of the ranges
            chosen.select(self._model.index(first), self._model.index(last))
        self.selectionModel().select(chosen, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if len(rows) == 1:
            self.scrollTo(self._model.index(rows[0]))
        self._following = False
        self.viewport().update()

    def _chosen(self) -> None:
        if not self._following:
            self.window().setFocus()
            self._editor.select(self._model.shapes[i.row()].id for i in self.selectedIndexes())


def _runs(rows: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of consecutive rows."""
    members = set(rows)
    firsts = [row for row in rows if row - 1 not in members]
    lasts = [row for row in rows if row + 1 not in members]
    return list(zip(firsts, lasts, strict=True))
