"""The first screen, which is shown while nothing is open."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QWidget

from epviewer.ui import style
from epviewer.ui.widgets import controls

# The title of each action that gets a button, and what it is for.
OPEN_ACTIONS = (
    ("Open folder", "Label its photos. Every edit is kept at once, in labels.epv in that folder."),
    ("Open photo", "Watch the detector find the tableware, question by question."),
    ("Open project", "Go on with an .epv file."),
)


def create_welcome_page(actions: Mapping[str, QAction]) -> QWidget:
    page = QWidget()
    grid = QGridLayout(page)
    grid.setSpacing(16)
    heading = style.heading_label("Open some photos of tables, or drop them here", points_larger=7)
    grid.addWidget(heading, 1, 1, 1, 2, Qt.AlignmentFlag.AlignHCenter)
    for row, (title, purpose) in enumerate(OPEN_ACTIONS, start=2):
        grid.addWidget(controls.button(title, actions[title].trigger), row, 1)
        grid.addWidget(style.plain_label(purpose, faint=True), row, 2)
    hint_row = 2 + len(OPEN_ACTIONS)
    grid.addWidget(style.plain_label("F1 lists the keys.", faint=True), hint_row, 2)
    # Empty rows and columns all around keep it in the middle.
    for row in (0, hint_row + 1):
        grid.setRowStretch(row, 1)
    for column in (0, 3):
        grid.setColumnStretch(column, 1)
    return page
