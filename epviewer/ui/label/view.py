"""The Label view: it draws a `Desk`, and holds no state of its own."""

from collections.abc import Mapping

from PySide6.QtWidgets import QMenu, QSplitter, QVBoxLayout, QWidget

from epviewer.ui.label.canvas import Canvas
from epviewer.ui.label.panel import Panel
from epviewer.ui.label.photo_list import PhotoList
from epviewer.ui.label.plane_panel import PlanePanel
from epviewer.workspace.desk import Desk

WIDTHS = 230, 900, 230, 360


class LabelView(QWidget):
    """While the plane is being worked on, its panel takes the place of the labels'."""

    def __init__(self, desk: Desk, menus: Mapping[str, QMenu]) -> None:
        super().__init__()
        self.setAccessibleName("labels")
        self._desk = desk
        self.photos, self.canvas = PhotoList(desk.bench), Canvas(desk, menus["Edit"])
        self.panel, self.plane_panel = Panel(desk, menus), PlanePanel(desk)
        parts = QSplitter()
        for widget in (self.photos, self.canvas, self.panel, self.plane_panel):
            parts.addWidget(widget)
        parts.setStretchFactor(1, 1)
        parts.setCollapsible(1, False)
        parts.setSizes(WIDTHS)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(parts)

    def refresh(self) -> None:
        on_plane = self._desk.tools.current.magnifies
        self.panel.setVisible(not on_plane)
        self.plane_panel.setVisible(on_plane)
        self.photos.refresh()
        (self.plane_panel if on_plane else self.panel).refresh()
        self.canvas.refresh()
