"""The typeface of figures, also where Qt finds none by itself."""

import os
from pathlib import Path

from PIL import ImageFont
from PySide6.QtGui import QFont, QFontDatabase, QRawFont

from epviewer.ui.painting.primitives import SMALL_FONT

FAMILIES = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans", "Aileron")  # by preference
# Arial, and for the letters that it lacks: symbols, Chinese and Japanese, and Korean.
WINDOWS_FONT_FILES = ("arial.ttf", "arialbd.ttf", "seguisym.ttf", "msyh.ttc", "malgun.ttf")


def ensure_fonts() -> None:
    """Give Qt a font if it has none, as with its offscreen platform on Windows, or in a container.

    Without one, all text would be left out.
    """
    if _has_letters():
        return
    if windows_folder := os.environ.get("WINDIR"):
        for name in WINDOWS_FONT_FILES:
            QFontDatabase.addApplicationFont(str(Path(windows_folder, "Fonts", name)))
    if not _has_letters():
        pillows_own = ImageFont.load_default(SMALL_FONT)
        assert isinstance(pillows_own, ImageFont.FreeTypeFont)
        QFontDatabase.addApplicationFontFromData(pillows_own.font_bytes)


def page_font() -> QFont:
    """The font of all text on a page. It is not hinted, so its letters keep their places."""
    installed = QFontDatabase.families()
    font = QFont(next((name for name in FAMILIES if name in installed), QFont().defaultFamily()))
    font.setPixelSize(SMALL_FONT)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _has_letters() -> bool:
    """Qt lists names such as "Sans Serif" even where no font stands behind them."""
    if not QFontDatabase.families():  # as on Windows, where asking any further would crash
        return False
    return bool(QRawFont.fromFont(page_font()).familyName())
