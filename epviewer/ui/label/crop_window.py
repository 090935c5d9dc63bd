"""The window with all the shapes of one label, in which wrong ones are found and mended."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QSizePolicy, QVBoxLayout, QWidget

from epviewer.ui import style
from epviewer.ui.label.label_list import DIGIT_KEYS
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.crop_grid import CropGrid, CropOutline, CropTile
from epviewer.util.text import format_count
from epviewer.workspace.background.crops import Crop
from epviewer.workspace.label.crop_review import CropOrder, CropQuery, CropSource
from epviewer.workspace.session import Session

TILE_SIDES = 48, 72, 256  # pixels: the smallest, at first, and the largest
MAX_HINTED_LABELS = 6


class CropWindow(QDialog):
    """Shows `Session.crop_review`. Closing only hides it, so that the user's place is kept."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self._session = session
        self._editor = session.editor
        self._review = session.crop_review
        self._shown_ids: list[str] = []
        self._shown_query: CropQuery | None = None
        self._shown_version: int | None = None
        self.setWindowTitle("Crops by label")

        self.label = self._choice("label", "The label (A and D go through them)", min_letters=14)
        self.source = self._choice("source", "Drafts show from the slider's score", min_letters=14)
        self.split = self._choice("split", "The split", min_letters=7)
        self.order = self._choice("order", "Odd shapes have the form of another label's", 14)
        smallest, usual, largest = TILE_SIDES
        self.grid = CropGrid(session.editor.post, multi_select=True)
        self.grid.opened.connect(self._open_shape)
        self.grid.selection_changed.connect(self._refresh_status)
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.customContextMenuRequested.connect(
            lambda position: self._menu().popup(self.grid.viewport().mapToGlobal(position))
        )
        self.zoom = controls.slider(smallest, largest, self.grid.set_tile_side)
        self.zoom.setValue(usual)
        self.zoom.setFixedWidth(120)
        self.zoom.setToolTip("The size of the crops")
        self._label_menu = QMenu("Relabel as", self)
        self._label_menu.aboutToShow.connect(self._fill_label_menu)
        self.relabel = controls.button(self._label_menu.title(), lambda: None)
        self.relabel.setMenu(self._label_menu)
        self.accept_button = controls.button("Accept", self._accept)
        self.delete_button = controls.button("Delete", self._delete)
        for button in (self.relabel, self.accept_button, self.delete_button):
            button.setAutoDefault(False)
        self.status = style.plain_label()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hint = style.plain_label(faint=True)

        choices = self.label, self.source, self.split, self.order, self.zoom
        edits = self.relabel, self.accept_button, self.delete_button
        footer = controls.hbox(self.status, self.hint)
        footer.setStretchFactor(self.status, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addLayout(controls.hbox(*choices, None, *edits))
        column.addWidget(self.grid, 1)
        column.addLayout(footer)
        self._add_keys()
        self.resize(parent.window().size())

    def show_label(self, label: str | None = None) -> None:
        """Come to the front with this label, or else where the user left off."""
        query = self._review.query or CropQuery(self._first_label())
        self._editor.status_message = None  # which was about something else
        self._review.show(replace(query, label=label or query.label))
        self.show()
        self.raise_()
        self.activateWindow()
        self.grid.setFocus()
        self.refresh()

    def refresh(self) -> None:
        query = self._review.query
        if query is None:  # another project has been opened
            self.hide()
        if query is None or not self.isVisible():
            return
        photo_index = self._editor.photo_index
        names = [label.name for label in self._editor.labels]
        counts = photo_index.totals.shape_counts
        self.label.set_options(
            [(f"{name} ({counts[name]:,})", name) for name in names], query.label
        )
        self.source.set_options({source.value: source for source in CropSource}, query.source)
        splits = [("All splits", None), *((split, split) for split in photo_index.totals.splits)]
        self.split.set_options([*splits, ("No split", "")], query.split)
        self.order.set_options({order.value: order for order in CropOrder}, query.order)
        keys = [
            f"{key} {name}"
            for key, name in zip(DIGIT_KEYS[:MAX_HINTED_LABELS], names, strict=False)
        ]
        self.hint.setText(" · ".join([*keys, "Y accept", "Del delete", "Enter open"]))
        self._refresh_tiles()
        self._refresh_status()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow():
            self._review.refresh()  # the user may have edited in the main window
        super().changeEvent(event)

    def _first_label(self) -> str:
        """The current label, unless only others have shapes."""
        current_label = self._editor.current_label or ""
        counts = +self._editor.photo_index.totals.shape_counts
        if current_label in counts or not counts:
            return current_label
        return max(counts, key=counts.__getitem__)

    def _choice(self, field: str, tooltip: str, min_letters: int) -> controls.ValueComboBox:
        return controls.ValueComboBox(partial(self._choose, field), tooltip, min_letters)

    def _choose(self, field: str, value: Any) -> None:
        if self._review.query:
            self._review.show(replace(self._review.query, **{field: value}))
        self.grid.setFocus()

    def _add_keys(self) -> None:
        editor = self._editor
        handlers: dict[str, Callable[[], object]] = {
            "Y": self._accept,
            "Del Backspace N": self._delete,
            "A": partial(self._go_to_label, -1),
            "D": partial(self._go_to_label, 1),
            "Ctrl+Z": partial(self._reverse, editor.undo),
            "Ctrl+Shift+Z Ctrl+Y": partial(self._reverse, editor.redo),
        }
        for index, key in enumerate(DIGIT_KEYS):
            handlers[key] = partial(self._relabel_by_index, index)
        for keys, handler in handlers.items():
            action = QAction(self, autoRepeat=False)
            action.setShortcuts([QKeySequence(key) for key in keys.split()])
            action.triggered.connect(lambda _=False, handler=handler: handler())
            self.addAction(action)

    def _menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(
            "Open in its photo", lambda: self._open_shape(self.grid.currentIndex().row())
        )
        menu.addMenu(self._label_menu)
        menu.addAction("Accept", self._accept)
        menu.addAction("Delete", self._delete)
        return menu

    def _fill_label_menu(self) -> None:
        self._label_menu.clear()
        for label in self._editor.labels:
            action = self._label_menu.addAction(label.name.replace("&", "&&"))
            action.setIcon(style.swatch_icon(label.colour))
            action.triggered.connect(lambda _=False, name=label.name: self._relabel(name))

    def _refresh_tiles(self) -> None:
        review = self._review
        if review.ids is not self._shown_ids:
            is_same_query = review.shown_query == self._shown_query == review.query
            self._shown_ids = review.ids
            self._shown_query = review.shown_query
            self.grid.set_tiles(len(review.ids), self._tile_at, keep_place=is_same_query)
        elif self._shown_version != self._editor.photo_index.version:
            self.grid.viewport().update()
        self._shown_version = self._editor.photo_index.version

    def _refresh_status(self) -> None:
        selected_count = len(self.grid.selected_indices)
        for widget in (self.relabel, self.accept_button, self.delete_button):
            widget.setEnabled(selected_count > 0)
        text = format_count(len(self._shown_ids), "crop")
        if selected_count:
            text += f", {selected_count:,} selected"
        if self._review.is_busy:
            progress = self._session.progress
            text = f"{progress.task if progress else 'Reading the shapes'}…"
        if message := self._editor.error or self._editor.status_message:
            text += f". {message}"
        self.status.setText(text)

    def _tile_at(self, index: int) -> CropTile | None:
        reviewed = self._review.shape_at(index)
        if reviewed is None:
            return None
        shape = reviewed.shape
        colours = (label.colour for label in self._editor.labels if label.name == shape.label)
        colour = next(colours, style.TEXT)  # another window may just have added the label
        outlines = [
            CropOutline(points, colour, is_dashed=shape.draft, is_closed=shape.is_closed)
            for points in shape.outlines
        ]
        left, top, right, bottom = shape.extent.tolist()
        score = "" if shape.score is None else f"{shape.score:.2f}"
        state = f"draft {score}" if shape.draft else shape.kind.value
        file = self._editor.project.absolute_path(shape.photo)
        return CropTile(
            crop=Crop(file, reviewed.frame, (left, top, right, bottom)),
            outlines=outlines,
            caption=(score or "draft") if shape.draft else "",
            tool_tip=f"{shape.photo}\n{state}, {right - left:.0f} x {bottom - top:.0f} pixels",
        )

    def _edit(self, edit: Callable[[list[int]], None]) -> None:
        """Edit the selected crops. The arrow keys go on from where the first was."""
        indices = self.grid.selected_indices
        if indices:
            self._editor.show_error(None)
            edit(indices)
            self.grid.set_cursor(min(indices[0], self.grid.tile_count - 1))
        self.grid.setFocus()

    def _relabel(self, label: str) -> None:
        self._edit(partial(self._review.relabel, label=label))

    def _relabel_by_index(self, index: int) -> None:
        if index < len(self._editor.labels):
            self._relabel(self._editor.labels[index].name)

    def _accept(self) -> None:
        self._edit(self._review.accept)

    def _delete(self) -> None:
        self._edit(self._review.delete)

    def _reverse(self, undo_or_redo: Callable[[], None]) -> None:
        undo_or_redo()
        self._review.refresh()

    def _go_to_label(self, offset: int) -> None:
        if count := self.label.count():
            self._choose(
                "label", self._editor.labels[(self.label.currentIndex() + offset) % count].name
            )

    def _open_shape(self, index: int) -> None:
        if index >= 0 and self._review.go_to_shape(index):
            self.hide()
