"""The first screen."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QWidget

from epviewer.ui import style
from epviewer.ui.widgets import controls

OPEN_ACTIONS = (
    ("Open folder", "Label its photos. Every edit is kept at once, in labels.epv in that folder."),
    ("Open photo", "Watch the detector find the tableware, question by question."),
    ("Open project", "Go on with an .epv file."),
)


def create_welcome_page(commands: Mapping[str, QAction]) -> QWidget:
    page = QWidget()
    grid = QGridLayout(page)
    grid.setSpacing(16)
    title = style.heading_label("Open some photos of tables, or drop them here", 7)
    grid.addWidget(title, 1, 1, 1, 2, Qt.AlignmentFlag.AlignHCenter)
    for row, (name, words) in enumerate(OPEN_ACTIONS, 2):
        grid.addWidget(controls.button(name, commands[name].trigger), row, 1)
        grid.addWidget(style.plain_label(words, faint=True), row, 2)
    grid.addWidget(style.plain_label("F1 lists the keys.", faint=True), 2 + len(OPEN_ACTIONS), 2)
    for outer in (0, 3 + len(OPEN_ACTIONS)):
        grid.setRowStretch(outer, 1)
    for outer in (0, 3):
        grid.setColumnStretch(outer, 1)
    return page
