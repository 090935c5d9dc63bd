"""Colours and the application's look."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QLabel

BACKGROUND, PANEL, TEXT, FAINT = "#1b1d21", "#26292f", "#e8e8e8", "#9aa0a8"
QUESTION, TABLE, ALERT = "#f0e442", "#ffffff", "#ffb199"
# Okabe and Ito's colours, which stay apart for colour-blind eyes.
_CATEGORY_COLOURS = ("#e69f00", "#00c08b", "#56b4e9", "#e58fc0", "#d55e00", "#0072b2")


def category_colour(number: int) -> str:
    return _CATEGORY_COLOURS[number % len(_CATEGORY_COLOURS)]


def translucent(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def plain_label(text: str = "", css: str = "") -> QLabel:
    """A label that never reads a file's or a category's name as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setStyleSheet(css)
    return label


def apply_theme(app: QApplication) -> None:
    app.setStyle("Fusion")
    palette = QPalette(QColor("#353942"), QColor(PANEL))
    role = QPalette.ColorRole
    for part in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(part, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor("#6c717a"))
    palette.setColor(role.Base, QColor(BACKGROUND))
    palette.setColor(role.Highlight, QColor("#3d8fd1"))
    app.setPalette(palette)
