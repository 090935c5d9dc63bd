"""Colours and the application's look. Photos and plots sit on a dark ground in both themes."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QLabel

from epviewer.geometry.arrays import Pixels
from epviewer.records.labels import PALETTE

BACKGROUND = "#1b1d21"
PANEL = "#26292f"
TEXT = "#e8e8e8"
MUTED = "#9aa0a8"
QUESTION = "#f0e442"
TABLE = "#ffffff"
ALERT = "#ffb199"
INVALID = "#ff3b30"
HIT = "#00c08b"
FALSE_ALARM = "#ff6e4a"
MISS = "#f0e442"
UNSCORED = "#bbbbbb"
LEVEL_COLOURS = "#ffffff", "#f0e442", "#a6f07a", "#c4b0ff"  # of annocells
# Button, window, base, text, faint text, disabled text, highlight.
THEMES = {
    "dark": ("#353942", PANEL, BACKGROUND, TEXT, MUTED, "#6c717a", "#2f6fa8"),
    "light": ("#e6e8eb", "#f2f3f5", "#ffffff", "#1b1d21", "#5c626b", "#a3a8af", "#2f6fa8"),
}

# For what follows the theme: the counterparts of the colours that suit only a dark ground.
LIGHT_THEME_COLOURS = {
    BACKGROUND: "#ffffff",
    PANEL: "#e6e8eb",
    TEXT: "#1b1d21",
    MUTED: "#6b717a",
    HIT: "#007f5c",
    FALSE_ALARM: "#c63d1a",
    **dict(zip(LEVEL_COLOURS, ("#1b1d21", "#c9b800", "#58ad24", "#8a6be0"), strict=True)),
}


def is_light_theme() -> bool:
    return QApplication.palette().color(QPalette.ColorRole.Base).lightness() > 127


def themed(colour: str) -> str:
    return LIGHT_THEME_COLOURS.get(colour, colour) if is_light_theme() else colour


def category_colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def translucent(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def to_qimage(pixels: Pixels) -> QImage:
    """A copy, in the format that Qt draws fastest."""
    height, width, _ = pixels.shape
    view = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return view.convertToFormat(QImage.Format.Format_RGB32)


def swatch_icon(colour: str) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(QColor(colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)
    return icon


def plain_label(text: str = "", css: str = "", faint: bool = False) -> QLabel:
    """A label that never reads a file's or a category's name as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setStyleSheet(css)
    if faint:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def heading_label(text: str, points_larger: int = 0) -> QLabel:
    label = plain_label(text)
    font = label.font()
    font.setBold(not points_larger)
    font.setPointSizeF(font.pointSizeF() + points_larger)
    label.setFont(font)
    return label


def apply_theme(name: str) -> None:
    button, window, base, text, faint, disabled, highlight = map(QColor, THEMES[name])
    palette = QPalette(button, window)
    role = QPalette.ColorRole
    for part in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(part, text)
        palette.setColor(QPalette.ColorGroup.Disabled, part, disabled)
    palette.setColor(role.Base, base)
    palette.setColor(QPalette.ColorGroup.Disabled, role.Base, window)
    palette.setColor(role.PlaceholderText, faint)
    palette.setColor(role.Link, highlight.lighter(160 if name == "dark" else 100))
    palette.setColor(role.Highlight, highlight)
    palette.setColor(role.HighlightedText, QColor("white"))
    QApplication.setPalette(palette)
