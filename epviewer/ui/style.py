"""Colours and the application's look. Photos and plots have a dark background in both themes."""

from typing import NamedTuple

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
LEVEL_COLOURS = "#ffffff", "#f0e442", "#a6f07a", "#c4b0ff"  # of annocells, by level
# Of a model's categories. They are drawn beside annocells, and beside grey boxes that do not count.
CATEGORY_COLOURS = tuple(colour for colour in PALETTE if colour not in (*LEVEL_COLOURS, UNSCORED))
SWATCH_SIDE = 12  # pixels


class Theme(NamedTuple):
    """The colours that a palette for Qt's own widgets is made from."""

    button: str
    window: str
    base: str  # behind lists and text fields
    text: str
    faint_text: str
    disabled_text: str
    highlight: str


THEMES = {
    "dark": Theme(
        button="#353942",
        window=PANEL,
        base=BACKGROUND,
        text=TEXT,
        faint_text=MUTED,
        disabled_text="#6c717a",
        highlight="#2f6fa8",
    ),
    "light": Theme(
        button="#e6e8eb",
        window="#f2f3f5",
        base="#ffffff",
        text="#1b1d21",
        faint_text="#5c626b",
        disabled_text="#a3a8af",
        highlight="#2f6fa8",
    ),
}

# For what follows the theme: the counterparts of the colours that suit only a dark background.
LIGHT_THEME_COLOURS = {
    BACKGROUND: "#ffffff",
    PANEL: "#e6e8eb",
    TEXT: "#1b1d21",
    MUTED: "#6b717a",
    HIT: "#007f5c",
    FALSE_ALARM: "#c63d1a",
    **dict(zip(LEVEL_COLOURS, ("#1b1d21", "#c9b800", "#58ad24", "#8a6be0"), strict=True)),
}


def create_application(*arguments: str) -> QApplication:
    """Start Qt in the one style that the themes are made for."""
    app = QApplication(["epviewer", *arguments])
    app.setStyle("Fusion")
    return app


def apply_theme(name: str) -> None:
    """Give the whole application the palette of one of `THEMES`."""
    theme = THEMES[name]
    role = QPalette.ColorRole
    disabled = QPalette.ColorGroup.Disabled
    highlight = QColor(theme.highlight)
    palette = QPalette(QColor(theme.button), QColor(theme.window))
    for text_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(text_role, QColor(theme.text))
        palette.setColor(disabled, text_role, QColor(theme.disabled_text))
    palette.setColor(role.Base, QColor(theme.base))
    palette.setColor(disabled, role.Base, QColor(theme.window))
    palette.setColor(role.PlaceholderText, QColor(theme.faint_text))
    palette.setColor(role.Link, highlight.lighter(160 if name == "dark" else 100))
    palette.setColor(role.Highlight, highlight)
    palette.setColor(role.HighlightedText, QColor("white"))
    QApplication.setPalette(palette)


def is_light_theme() -> bool:
    return QApplication.palette().color(QPalette.ColorRole.Base).lightness() > 127


def themed(colour: str) -> str:
    """The colour itself in the dark theme, and its counterpart, if any, in the light one."""
    return LIGHT_THEME_COLOURS.get(colour, colour) if is_light_theme() else colour


def category_colour(index: int) -> str:
    return CATEGORY_COLOURS[index % len(CATEGORY_COLOURS)]


def translucent(colour: str, opacity: float) -> QColor:
    """The colour at an opacity from 0 to 1."""
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def to_qimage(pixels: Pixels) -> QImage:
    """Copy RGB pixels of shape (height, width, 3) into the format that Qt draws fastest."""
    height, width, _ = pixels.shape
    borrowed = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)


def swatch_icon(colour: str) -> QIcon:
    """A square of the colour, which stays the same in a selected row."""
    square = QPixmap(SWATCH_SIDE, SWATCH_SIDE)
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
    """A plain label that stands out: by a larger font if that is asked for, or else by bold."""
    label = plain_label(text)
    font = label.font()
    font.setBold(points_larger == 0)
    font.setPointSizeF(font.pointSizeF() + points_larger)
    label.setFont(font)
    return label
