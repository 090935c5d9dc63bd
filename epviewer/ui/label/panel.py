"""Beside the canvas: the labels with their counts, the photo's shapes, and its state."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QMenu, QVBoxLayout, QWidget

from epviewer.ui import widgets
from epviewer.ui.label.label_list import LabelList
from epviewer.ui.label.shape_list import ShapeList
from epviewer.workspace import label_edits
from epviewer.workspace.desk import Desk


class Panel(QWidget):
    def __init__(self, desk: Desk, menus: Mapping[str, QMenu]) -> None:
        super().__init__()
        bench = desk.bench
        self._bench = bench
        self.labels = LabelList(bench, menus["Labels"])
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
        entry = self._bench.sheet.entry
        self.labels.refresh()
        self.shapes.refresh()
        self.done.setChecked(bool(entry and entry.done))
        self.split.show_text(entry.split if entry else "")
        for widget in (self.done, self.split):
            widget.setEnabled(self._bench.editable)
