"""The gallery of an evaluation's errors, as crops that lead to their photos."""

from functools import partial

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QApplication, QGridLayout, QMenu, QSizePolicy, QVBoxLayout, QWidget

from epviewer.evaluation.errors import DetectionError
from epviewer.ui import style
from epviewer.ui.evaluate.error_filters import ErrorFilterPanel
from epviewer.ui.evaluate.error_tiles import TILE_LEGEND, build_error_tile
from epviewer.ui.painting import primitives
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.ui.widgets.crop_grid import CropGrid, CropTile
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.util.text import format_count
from epviewer.workspace.evaluate.error_gallery import ErrorSelection
from epviewer.workspace.evaluate.error_opening import ErrorOpener
from epviewer.workspace.session import Session, ViewKind

PANEL_WIDTH = 250  # pixels, like the tiles' sides
MIN_TILE_SIDE = 96
TILE_SIDE = 146
MAX_TILE_SIDE = 360
CLICK_HINT = "Click to open one, Shift+click to mend its label, or right-click."


class ErrorsPage(QWidget):
    """The Evaluate view's second tab."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self._session = session
        self._gallery = session.evaluation.gallery
        self._opener = ErrorOpener(session)
        self._selection: ErrorSelection | None = None  # that is shown
        self._choices: object = None  # with which that was made
        self.shown_errors: list[DetectionError] = []

        self.filters = ErrorFilterPanel(self._gallery)
        self.grid = CropGrid(session.editor.post)
        self.grid.set_tile_side(TILE_SIDE)
        self.grid.clicked.connect(lambda index: self._open(index.row()))
        self.grid.opened.connect(self._open)
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.customContextMenuRequested.connect(self._show_menu)
        self.menu = QMenu(self)
        self.count_label = style.plain_label(faint=True)
        self.count_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._lay_out(buttons)

    def refresh(self) -> None:
        """Catch up with the session. While the errors only grow, the grid keeps its place."""
        gallery = self._gallery
        self.filters.refresh()
        if gallery.selection is self._selection:
            return
        choices = (gallery.source, gallery.filter)
        self._selection = gallery.selection
        self.shown_errors = self._selection.errors
        self.grid.set_tiles(len(self.shown_errors), self._tile, keep_place=choices == self._choices)
        self._choices = choices
        photo_count = len({error.photo for error in self.shown_errors})
        counts = (
            f"{format_count(len(self.shown_errors), 'error')} in "
            f"{format_count(photo_count, 'photo')}, the highest score first. {CLICK_HINT}"
        )
        self.count_label.setText(counts if self.shown_errors else "No error passes these filters.")

    def _lay_out(self, buttons: ActionButtons) -> None:
        tile_side = controls.slider(MIN_TILE_SIDE, MAX_TILE_SIDE, self.grid.set_tile_side)
        controls.set_slider_value(tile_side, TILE_SIDE)
        legend = PaintWidget("legend", _paint_legend)
        legend.setFixedHeight(primitives.LINE_HEIGHT + 8)

        panel = QWidget()
        panel.setFixedWidth(PANEL_WIDTH)
        column = QVBoxLayout(panel)
        column.setContentsMargins(0, 0, 4, 4)
        column.addWidget(self.filters)
        column.addStretch()
        column.addLayout(controls.hbox(style.plain_label("Tiles"), tile_side))
        column.addWidget(buttons.create_button("Export the errors as CSV", "These errors as CSV…"))

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.addWidget(panel, 0, 0, 3, 1)
        grid.addWidget(self.count_label, 0, 1)
        grid.addWidget(self.grid, 1, 1)
        grid.addWidget(legend, 2, 1)
        grid.setRowStretch(1, 1)

    def _tile(self, index: int) -> CropTile:
        error = self.shown_errors[index]
        file = self._session.editor.project.absolute_path(error.photo)
        action = f"Click to open it in {self._opener.views_for(error)[0].value}."
        return build_error_tile(error, file, self._gallery.filter.threshold, action)

    def _open(self, index: int) -> None:
        error = self.shown_errors[index]
        view = self._opener.views_for(error)[0]
        if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
            view = ViewKind.LABEL
        if self._session.view is ViewKind.EVALUATE:  # a double click reports twice
            self._opener.open(error, view)

    def _show_menu(self, position: QPoint) -> None:
        index = self.grid.indexAt(position)
        if not index.isValid():
            return
        error = self.shown_errors[index.row()]
        self.menu.clear()
        for view in self._opener.views_for(error):
            self.menu.addAction(f"Open in {view.value}", partial(self._opener.open, error, view))
        self.menu.popup(self.grid.viewport().mapToGlobal(position))


def _paint_legend(painter: QPainter, rect: QRectF) -> None:
    primitives.draw_legend(painter, rect, [TILE_LEGEND])
