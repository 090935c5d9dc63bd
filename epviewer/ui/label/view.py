"""The Label view: it draws a `Session`, and holds no state of its own."""

from collections.abc import Mapping

from PySide6.QtWidgets import QMenu, QSplitter, QVBoxLayout, QWidget

from epviewer.ui.label.canvas import LabelCanvas
from epviewer.ui.label.label_panel import LabelPanel
from epviewer.ui.label.photo_list import PhotoList
from epviewer.ui.label.plane_panel import PlanePanel
from epviewer.workspace.session import Session

WIDTHS = 230, 900, 230, 360


class LabelView(QWidget):
    """While the plane is being worked on, its panel takes the place of the labels'."""

    def __init__(self, session: Session, menus: Mapping[str, QMenu]) -> None:
        super().__init__()
        self.setAccessibleName("labels")
        self._session = session
        self.photos = PhotoList(session.editor)
        self.canvas = LabelCanvas(session, menus["Edit"])
        self.panel = LabelPanel(session, menus)
        self.plane_panel = PlanePanel(session)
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
        on_plane = self._session.tools.current.is_plane_tool
        self.panel.setVisible(not on_plane)
        self.plane_panel.setVisible(on_plane)
        self.photos.refresh()
        (self.plane_panel if on_plane else self.panel).refresh()
        self.canvas.refresh()
