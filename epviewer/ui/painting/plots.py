"""Small plots that are redrawn at every step. pyqtgraph's take several frames to do that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from epviewer.geometry.arrays import Floats
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import to_qpolygon

MAX_MARKERS = 40


@dataclass(frozen=True, eq=False)
class PlotSeries:
    label: str  # in the key; may be empty
    colour: str
    xs: Floats
    ys: Floats  # NaN where there is none
    is_line: bool = True
    marked_point: tuple[float, float] | None = None


@dataclass(frozen=True)
class LinePlot:
    title: str
    series: Sequence[PlotSeries]
    x_max: float  # both axes start at zero
    y_max: float
    cursor: float | None = None
    empty_text: str = ""  # what is written in it if it has no points


def round_up_axis_limit(value: float) -> float:
    """For the top of a scale."""
    power = 10.0 ** math.floor(math.log10(max(value, 0.01)))
    return next(round(n * power, 3) for n in (1, 1.5, 2, 3, 4, 5, 7, 10) if n * power >= value)


def plot_area(rect: QRectF) -> QRectF:
    """The part between the axes."""
    return rect.adjusted(20, 2 * primitives.LINE_HEIGHT + 5, -7, -primitives.LINE_HEIGHT)


def paint_plot(painter: QPainter, rect: QRectF, plot: LinePlot, across: str) -> None:
    column = primitives.ColumnPainter(painter, rect)
    field = plot_area(rect)
    primitives.draw_text(painter, column.take_row(primitives.LINE_HEIGHT), plot.title, bold=True)
    key = column.take_row(primitives.LINE_HEIGHT)
    for series in plot.series:
        if series.label:
            key.setLeft(
                key.x() + 8 + primitives.draw_text(painter, key, series.label, series.colour)
            )
    painter.fillRect(field, QColor(style.PANEL))
    for value, y in ((plot.y_max, field.top()), (0, field.bottom())):
        primitives.draw_text(
            painter,
            QRectF(rect.x() - 4, y - 7, 20, 14),
            f"{value:g}",
            style.MUTED,
            primitives.ALIGN_RIGHT,
        )
    below = QRectF(field.x(), field.bottom(), field.width(), primitives.LINE_HEIGHT)
    for words, align in (
        ("0", primitives.ALIGN_LEFT),
        (across, primitives.ALIGN_CENTRE),
        (f"{plot.x_max:g}", primitives.ALIGN_RIGHT),
    ):
        primitives.draw_text(painter, below, words, style.MUTED, align)

    scale = np.array([field.width() / plot.x_max, -field.height() / plot.y_max])
    origin = np.array([field.x(), field.bottom()])
    if not any(np.isfinite(series.ys).any() for series in plot.series):
        primitives.draw_text(painter, field, plot.empty_text, style.MUTED, primitives.ALIGN_CENTRE)
    elif plot.cursor is not None:
        x = field.x() + plot.cursor * scale[0]
        painter.fillRect(QRectF(x - 0.5, field.y(), 1, field.height()), QColor(style.MUTED))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for series in plot.series:
        points = np.column_stack([series.xs, series.ys])
        points = points[np.isfinite(points).all(axis=1)] * scale + origin
        few = len(points) <= MAX_MARKERS
        drawn = to_qpolygon(points)
        if series.is_line:
            painter.setPen(primitives.cached_pen(series.colour, 1.5 if few else 1))
            painter.drawPolyline(drawn)
        if few or not series.is_line:
            dots = QPen(primitives.cached_pen(series.colour, 3.5 if few else 1))
            dots.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(dots)
            painter.drawPoints(drawn)
    for series in plot.series:
        if series.marked_point and np.isfinite(series.marked_point).all():
            painter.setPen(primitives.cached_pen(style.BACKGROUND, 1.5))
            painter.setBrush(QColor(series.colour))
            painter.drawEllipse(QPointF(*(series.marked_point * scale + origin)), 5, 5)
    painter.setBrush(Qt.BrushStyle.NoBrush)
