"""The Label view: it draws a `Session`, and holds no state of its own."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget, QVBoxLayout, QWidget

from epviewer.ui.label.canvas import LabelCanvas
from epviewer.ui.label.label_panel import LabelPanel
from epviewer.ui.label.photo_list import PhotoList
from epviewer.workspace.session import Session

if TYPE_CHECKING:
    from epviewer.ui.label.crop_window import CropWindow
    from epviewer.ui.label.plane_panel import PlanePanel

WIDTHS = 230, 900, 230  # pixels, at first: the photos, the canvas and the panel


class LabelView(QWidget):
    """The list of photos, the canvas and a panel, side by side.

    While the table's plane is being worked on, its panel takes the place of the labels'.
    """

    def __init__(self, session: Session, menus: Mapping[str, QMenu]) -> None:
        """`menus` has the window's menus by title. Some also serve as context menus."""
        super().__init__()
        self.setAccessibleName("labels")
        self._session = session
        self.crop_window: CropWindow | None = None  # until it is first asked for
        self.photos = PhotoList(session, menus["Dataset"])
        self.canvas = LabelCanvas(session, menus["Edit"])
        self.panel = LabelPanel(session, menus)
        self._panels = QStackedWidget()  # so that the photo keeps its size, whichever is shown
        self._panels.addWidget(self.panel)

        splitter = QSplitter()
        for widget in (self.photos, self.canvas, self._panels):
            splitter.addWidget(widget)
        canvas_index = splitter.indexOf(self.canvas)
        splitter.setStretchFactor(canvas_index, 1)
        splitter.setCollapsible(canvas_index, False)
        splitter.setSizes(WIDTHS)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(splitter)

    @cached_property
    def plane_panel(self) -> "PlanePanel":
        from epviewer.ui.label.plane_panel import PlanePanel  # not needed at launch

        panel = PlanePanel(self._session)
        self._panels.addWidget(panel)
        return panel

    def refresh(self) -> None:
        is_on_plane = self._session.tools.current.is_plane_tool
        self._panels.setCurrentWidget(self.plane_panel if is_on_plane else self.panel)
        self.photos.refresh()
        if is_on_plane:
            self.plane_panel.refresh()
        else:
            self.panel.refresh()
        self.canvas.refresh()
        if self.crop_window:
            self.crop_window.refresh()

    def show_crops(self, label: str | None = None) -> None:
        """Open the grid of a label's crops, by default where the user left it."""
        from epviewer.ui.label.crop_window import CropWindow  # not needed at launch

        self.crop_window = self.crop_window or CropWindow(self, self._session)
        self.crop_window.show_label(label)

    def show_statistics(self) -> None:
        from epviewer.ui.label.statistics_window import StatisticsWindow  # not needed at launch

        StatisticsWindow(self, self._session, self.show_crops).open()

    def hideEvent(self, event: QHideEvent) -> None:
        if self.crop_window and not event.spontaneous():  # as minimising is
            self.crop_window.hide()
