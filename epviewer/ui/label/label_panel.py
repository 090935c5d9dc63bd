"""Beside the canvas: the labels with their counts, the photo's shapes, and its state."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QMenu, QVBoxLayout, QWidget

from epviewer.ui.label import finishing
from epviewer.ui.label.draft_controls import DraftControls
from epviewer.ui.label.label_list import LabelList
from epviewer.ui.label.shape_list import ShapeList
from epviewer.ui.widgets import controls
from epviewer.workspace.label import label_edits
from epviewer.workspace.session import Session


class LabelPanel(QWidget):
    """The right side of the Label view, while shapes are being drawn or selected."""

    def __init__(self, session: Session, menus: Mapping[str, QMenu]) -> None:
        super().__init__()
        editor = session.editor
        self._editor = editor
        self.labels = LabelList(editor, menus["Labels"])
        self.new_label = controls.TextField(
            "New label", partial(label_edits.add_label, editor), on_leaving=False
        )
        self.shapes = ShapeList(editor, session.suggester, menus["Edit"])
        self.draft_controls = DraftControls(session)
        self.done = controls.checkbox("Done", partial(finishing.set_done, self, session))
        self.done.setToolTip("Every label is complete in this photo (W, which also goes on)")
        self.split = controls.TextField(
            "Split, such as train", partial(label_edits.set_split, editor)
        )

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.labels, 2)
        column.addWidget(self.new_label)
        column.addWidget(self.draft_controls)
        column.addWidget(self.shapes, 3)
        column.addLayout(controls.hbox(self.done, self.split))

    def refresh(self) -> None:
        entry = self._editor.photo_labels.entry
        self.labels.refresh()
        self.draft_controls.refresh()
        self.shapes.refresh()
        self.done.setChecked(bool(entry and entry.done))
        self.split.set_stored_text(entry.split if entry else "")
        for widget in (self.done, self.split):
            widget.setEnabled(self._editor.is_editable)
