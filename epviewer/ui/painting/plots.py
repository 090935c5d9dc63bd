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

MAX_MARKERS = 40  # a line through more points than this is thin, and has no dots
ROUND_LIMITS = (1, 1.5, 2, 3, 4, 5, 7, 10)  # times a power of ten
Y_LABEL_WIDTH = 20  # pixels
MARK_RADIUS = 5


@dataclass(frozen=True, eq=False)
class PlotSeries:
    """One line, or one set of dots, of a plot."""

    label: str  # in the legend; may be empty
    colour: str
    xs: Floats
    ys: Floats  # NaN where there is none
    is_line: bool = True
    marked_point: tuple[float, float] | None = None  # drawn as a large dot


@dataclass(frozen=True)
class LinePlot:
    """All that `paint_plot` draws. Both axes start at zero."""

    title: str
    series: Sequence[PlotSeries]
    x_max: float
    y_max: float
    cursor: float | None = None  # the x of a vertical line
    empty_text: str = ""  # what is written in it if it has no points


def round_up_axis_limit(value: float) -> float:
    """The smallest round number that is at least `value`, for the end of an axis."""
    power = 10.0 ** math.floor(math.log10(max(value, 0.01)))
    return next(round(limit * power, 3) for limit in ROUND_LIMITS if limit * power >= value)


def plot_area(rect: QRectF) -> QRectF:
    """The part of a plot's rectangle that is between the axes."""
    return rect.adjusted(Y_LABEL_WIDTH, 2 * primitives.LINE_HEIGHT + 5, -7, -primitives.LINE_HEIGHT)


def paint_plot(painter: QPainter, rect: QRectF, plot: LinePlot, x_label: str) -> None:
    area = plot_area(rect)
    _paint_title_and_legend(painter, rect, plot)
    painter.fillRect(area, QColor(style.PANEL))
    _paint_axis_labels(painter, rect, plot, x_label)

    # A point of the data is painted at `point * scale + origin`.
    scale = np.array([area.width() / plot.x_max, -area.height() / plot.y_max])
    origin = np.array([area.x(), area.bottom()])
    if not any(np.isfinite(series.ys).any() for series in plot.series):
        primitives.draw_text(painter, area, plot.empty_text, style.MUTED, primitives.ALIGN_CENTRE)
    elif plot.cursor is not None:
        x = area.x() + plot.cursor * scale[0]
        painter.fillRect(QRectF(x - 0.5, area.y(), 1, area.height()), QColor(style.MUTED))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for series in plot.series:
        points = np.column_stack([series.xs, series.ys])
        points = points[np.isfinite(points).all(axis=1)]
        _paint_series(painter, series, points * scale + origin)
    for series in plot.series:
        if series.marked_point and np.isfinite(series.marked_point).all():
            centre = QPointF(*(series.marked_point * scale + origin))
            painter.setPen(primitives.cached_pen(style.BACKGROUND, 1.5))
            painter.setBrush(QColor(series.colour))
            painter.drawEllipse(centre, MARK_RADIUS, MARK_RADIUS)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def _paint_title_and_legend(painter: QPainter, rect: QRectF, plot: LinePlot) -> None:
    column = primitives.ColumnPainter(painter, rect)
    primitives.draw_text(painter, column.take_row(primitives.LINE_HEIGHT), plot.title, bold=True)
    legend_row = column.take_row(primitives.LINE_HEIGHT)
    for series in plot.series:
        if series.label:
            width = primitives.draw_text(painter, legend_row, series.label, series.colour)
            legend_row.setLeft(legend_row.x() + 8 + width)


def _paint_axis_labels(painter: QPainter, rect: QRectF, plot: LinePlot, x_label: str) -> None:
    area = plot_area(rect)
    for value, y in ((plot.y_max, area.top()), (0, area.bottom())):
        beside = QRectF(rect.x() - 4, y - 7, Y_LABEL_WIDTH, 14)
        primitives.draw_text(painter, beside, f"{value:g}", style.MUTED, primitives.ALIGN_RIGHT)
    below = QRectF(area.x(), area.bottom(), area.width(), primitives.LINE_HEIGHT)
    primitives.draw_text(painter, below, "0", style.MUTED, primitives.ALIGN_LEFT)
    primitives.draw_text(painter, below, x_label, style.MUTED, primitives.ALIGN_CENTRE)
    primitives.draw_text(painter, below, f"{plot.x_max:g}", style.MUTED, primitives.ALIGN_RIGHT)


def _paint_series(painter: QPainter, series: PlotSeries, screen_points: Floats) -> None:
    is_sparse = len(screen_points) <= MAX_MARKERS
    polygon = to_qpolygon(screen_points)
    if series.is_line:
        painter.setPen(primitives.cached_pen(series.colour, 1.5 if is_sparse else 1))
        painter.drawPolyline(polygon)
    if is_sparse or not series.is_line:
        dot_pen = QPen(primitives.cached_pen(series.colour, 3.5 if is_sparse else 1))
        dot_pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(dot_pen)
        painter.drawPoints(polygon)
