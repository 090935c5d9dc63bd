"""Small plots that are redrawn at every step. pyqtgraph's take several frames to do that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from epviewer.geometry.arrays import Floats
from epviewer.ui import ink, style
from epviewer.ui.viewport import polygon

MOST_DOTS = 40


@dataclass(frozen=True, eq=False)
class Series:
    words: str  # in the key; may be empty
    colour: str
    xs: Floats
    ys: Floats  # NaN where there is none
    joined: bool = True
    marked: tuple[float, float] | None = None


@dataclass(frozen=True)
class Plot:
    title: str
    series: Sequence[Series]
    right: float  # both axes start at zero
    top: float
    cursor: float | None = None
    blank: str = ""  # what is written in it if it has no points


def round_up(value: float) -> float:
    """For the top of a scale."""
    power = 10.0 ** math.floor(math.log10(max(value, 0.01)))
    return next(round(n * power, 3) for n in (1, 1.5, 2, 3, 4, 5, 7, 10) if n * power >= value)


def field_of(rect: QRectF) -> QRectF:
    """The part between the axes."""
    return rect.adjusted(20, 2 * ink.LINE + 5, -7, -ink.LINE)


def paint_plot(painter: QPainter, rect: QRectF, plot: Plot, across: str) -> None:
    column, field = ink.Column(painter, rect), field_of(rect)
    ink.write(painter, column.take(ink.LINE), plot.title, bold=True)
    key = column.take(ink.LINE)
    for series in plot.series:
        if series.words:
            key.setLeft(key.x() + 8 + ink.write(painter, key, series.words, series.colour))
    painter.fillRect(field, QColor(style.PANEL))
    for value, y in ((plot.top, field.top()), (0, field.bottom())):
        ink.write(
            painter, QRectF(rect.x() - 4, y - 7, 20, 14), f"{value:g}", style.FAINT, ink.RIGHT
        )
    below = QRectF(field.x(), field.bottom(), field.width(), ink.LINE)
    for words, align in (("0", ink.LEFT), (across, ink.CENTRE), (f"{plot.right:g}", ink.RIGHT)):
        ink.write(painter, below, words, style.FAINT, align)

    scale = np.array([field.width() / plot.right, -field.height() / plot.top])
    origin = np.array([field.x(), field.bottom()])
    if not any(np.isfinite(series.ys).any() for series in plot.series):
        ink.write(painter, field, plot.blank, style.FAINT, ink.CENTRE)
    elif plot.cursor is not None:
        x = field.x() + plot.cursor * scale[0]
        painter.fillRect(QRectF(x - 0.5, field.y(), 1, field.height()), QColor(style.FAINT))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for series in plot.series:
        points = np.column_stack([series.xs, series.ys])
        points = points[np.isfinite(points).all(axis=1)] * scale + origin
        few, drawn = len(points) <= MOST_DOTS, polygon(points)
        if series.joined:
            painter.setPen(ink.pen(series.colour, 1.5 if few else 1))
            painter.drawPolyline(drawn)
        if few or not series.joined:
            dots = QPen(ink.pen(series.colour, 3.5 if few else 1))
            dots.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(dots)
            painter.drawPoints(drawn)
    for series in plot.series:
        if series.marked and np.isfinite(series.marked).all():
            painter.setPen(ink.pen(style.BACKGROUND, 1.5))
            painter.setBrush(QColor(series.colour))
            painter.drawEllipse(QPointF(*(series.marked * scale + origin)), 5, 5)
    painter.setBrush(Qt.BrushStyle.NoBrush)
