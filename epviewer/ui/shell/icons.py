"""The toolbar's icons, as SVG strokes in a square of 24. An icon font takes too long to load."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

SIDE = 60  # pixels, enough for three times the usual density


def _circle(x: float, y: float, radius: float, height: float | None = None) -> str:
    arc = f"a{radius} {height or radius} 0 0 0"
    return f"M{x - radius} {y}{arc} {2 * radius} 0{arc} {-2 * radius} 0"


ICON_PATHS = {
    "label": "M3 6h12l6 6-6 6H3z" + _circle(8, 12, 0.8),
    "pursue": _circle(10, 10, 7) + "M15 15l6 6M7.5 7.5h5v5h-5z",
    "compare": "M3 5h7.5v14H3zM13.5 5H21v14h-7.5z",
    "evaluate": "M4 4v16h16M7 7h4l4 3 4 7",
    "model": _circle(12, 5.5, 2.5)
    + _circle(5.5, 18, 2.5)
    + _circle(18.5, 18, 2.5)
    + "M10.8 8l-4 7.6M13.2 8l4 7.6",
    "undo": "M8 5l-5 5 5 5M3 10h12a5 5 0 0 1 0 10h-4",
    "redo": "M16 5l5 5-5 5M21 10H9a5 5 0 0 0 0 10h4",
    "select": "M6 3v16l4.5-4 3 6.5 2.5-1.2-3-6.3h6z",
    "polygon": "M4 9l9-5 8 7-4 9-11-2z",
    "box": "M4 6h16v12H4z",
    "ellipse": _circle(12, 12, 9.5, 6),
    "segment": "M4 20l10-10M16 2.5v3M21.5 8h-3M20.5 3.5l-2 2M11.5 3.5l1.5 1.5M19 11l1.5 1.5",
    "corners": "M7 5h10l5 14H2zM12 5v14M5 11h14",
    "ruler": "M2 8h20v8H2zM7 8v4M12 8v4M17 8v4",
    "suggest": "M9 17c0-3-3-4-3-8a6 6 0 0 1 12 0c0 4-3 5-3 8zM10 21h4",
    "accept": "M4 13l5 5L20 6",
    "fix": "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
    "reject": "M5 5l14 14M19 5L5 19",
    "back": "M19 5v14l-10-7zM5 5v14",
    "step": "M5 5v14l10-7zM19 5v14",
    "run": "M7 4v16l13-8z",
    "stop": "M6 6h12v12H6z",
}


def render_icon(name: str, colour: QColor, disabled: QColor) -> QIcon:
    result = QIcon()
    for mode, ink in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled)):
        svg = (
            f'<svg viewBox="0 0 24 24"><path d="{ICON_PATHS[name]}" fill="none" stroke="{ink.name()}" '
            'stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>'
        )
        pixmap = QPixmap(SIDE, SIDE)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(QByteArray(svg.encode())).render(painter)
        result.addPixmap(pixmap, mode)
    return result
