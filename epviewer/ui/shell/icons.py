"""The actions' icons, as SVG strokes in a square of 24. An icon font takes too long to load.

The drawing tools' icons are in `tool_menu`, each beside its tool.
"""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

SIDE = 60  # pixels, enough for three times the usual pixel ratio


def ellipse_path(x: float, y: float, x_radius: float, y_radius: float) -> str:
    """The SVG path of an ellipse about (x, y)."""
    arc = f"a{x_radius} {y_radius} 0 0 0"
    return f"M{x - x_radius} {y}{arc} {2 * x_radius} 0{arc} {-2 * x_radius} 0"


def _circle(x: float, y: float, radius: float) -> str:
    return ellipse_path(x, y, radius, radius)


LABEL = "M3 6h12l6 6-6 6H3z" + _circle(8, 12, 0.8)
PURSUE = _circle(10, 10, 7) + "M15 15l6 6M7.5 7.5h5v5h-5z"
COMPARE = "M3 5h7.5v14H3zM13.5 5H21v14h-7.5z"
EVALUATE = "M4 4v16h16M7 7h4l4 3 4 7"
MODEL = (
    _circle(12, 5.5, 2.5)
    + _circle(5.5, 18, 2.5)
    + _circle(18.5, 18, 2.5)
    + "M10.8 8l-4 7.6M13.2 8l4 7.6"
)
NETWORKS = "M12 3l9 4.5-9 4.5-9-4.5zM3 12l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5"
UNDO = "M8 5l-5 5 5 5M3 10h12a5 5 0 0 1 0 10h-4"
REDO = "M16 5l5 5-5 5M21 10H9a5 5 0 0 0 0 10h4"
SUGGEST = "M9 17c0-3-3-4-3-8a6 6 0 0 1 12 0c0 4-3 5-3 8zM10 21h4"
ACCEPT = "M4 13l5 5L20 6"
REJECT = "M5 5l14 14M19 5L5 19"
BACK = "M19 5v14l-10-7zM5 5v14"
STEP = "M5 5v14l10-7zM19 5v14"
RUN = "M7 4v16l13-8z"
STOP = "M6 6h12v12H6z"


def render_icon(svg_path: str, colour: QColor, disabled_colour: QColor) -> QIcon:
    icon = QIcon()
    icon.addPixmap(_render_strokes(svg_path, colour), QIcon.Mode.Normal)
    icon.addPixmap(_render_strokes(svg_path, disabled_colour), QIcon.Mode.Disabled)
    return icon


def _render_strokes(svg_path: str, colour: QColor) -> QPixmap:
    svg = (
        f'<svg viewBox="0 0 24 24"><path d="{svg_path}" fill="none" stroke="{colour.name()}" '
        'stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    pixmap = QPixmap(SIDE, SIDE)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    return pixmap
