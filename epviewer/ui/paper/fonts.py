"""The typeface of figures, also where Qt finds none by itself."""

import os
from functools import cache
from pathlib import Path

from PIL import ImageFont
from PySide6.QtGui import QFont, QFontDatabase

from epviewer.ui.painting.primitives import SMALL_FONT

FAMILIES = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")  # the first that is there
WINDOWS_FONT_FILES = ("arial.ttf", "arialbd.ttf")


def ensure_fonts() -> None:
    """Give Qt a font if it has none, as with its offscreen platform on Windows, or in a container.

    Without one, all text would be left out.
    """
    if QFontDatabase.families():
        return
    if windows_folder := os.environ.get("WINDIR"):
        for name in WINDOWS_FONT_FILES:
            QFontDatabase.addApplicationFont(str(Path(windows_folder, "Fonts", name)))
    if not QFontDatabase.families():
        pillows_own = ImageFont.load_default(SMALL_FONT)
        assert isinstance(pillows_own, ImageFont.FreeTypeFont)
        QFontDatabase.addApplicationFontFromData(pillows_own.font_bytes)


def page_font() -> QFont:
    """The font of all text on a page. It is not hinted, so its letters keep their places."""
    font = QFont(_family())
    font.setPixelSize(SMALL_FONT)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


@cache
def _family() -> str:
    installed = QFontDatabase.families()
    return next((family for family in FAMILIES if family in installed), QFont().defaultFamily())
