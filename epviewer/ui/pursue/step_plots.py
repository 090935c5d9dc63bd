"""A run's plots by step, side by side."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui import style
from epviewer.ui.painting.plots import LinePlot, PlotSeries, paint_plot, plot_area

GAP = 6
WIDTHS = np.array([1.35, 0.8, 1, 1])  # relative
BLUE = "#56b4e9"
GREEN = "#00c08b"
PINK = "#e58fc0"


def build_step_plots(curves: RunCurves, number: int) -> list[LinePlot]:
    """The keys give the values at the step of this number."""

    def series(column: str, words: str, colour: str, joined: bool = True) -> PlotSeries:
        values = curves[column]
        known = number < len(values) and np.isfinite(values[number])
        key = words.format(values[number]) if known else ""
        return PlotSeries(key, colour, np.arange(len(values), dtype=float), values, joined)

    entropies = (
        series("question_entropy", "asked {:.1f}", style.QUESTION),
        series("max_entropy", "max {:.1f}", PINK),
        series("mean_entropy", "mean {:.2f}", BLUE),
    )
    levels = [series("level", "{:.2g} on average", style.TEXT, False)]
    precisions = series("box", "box {:.2f}", GREEN), series("cell", "cell {:.2f}", BLUE)
    agreement = [series("agreement", "{:.0%} in common", PINK)]
    last = max(len(curves) - 1, 1)
    bits = math.ceil(np.nan_to_num(curves["max_entropy"]).max(initial=1))
    return [
        LinePlot("Entropy before, in bits", entropies, last, bits, number, "no scene model"),
        LinePlot("Level asked", levels, last, LEVEL_COUNT - 1, number),
        LinePlot("Average precision", precisions, last, 1, number, "no finished labels"),
        LinePlot("Chains agree", agreement, last, 1, number, "not recorded"),
    ]


def paint_step_plots(painter: QPainter, rect: QRectF, curves: RunCurves, number: int) -> None:
    for plot, own in zip(build_step_plots(curves, number), plot_rects(rect), strict=True):
        paint_plot(painter, own, plot, "step")


def step_at(rect: QRectF, curves: RunCurves, place: QPointF) -> int:
    own = next((own for own in plot_rects(rect) if place.x() <= own.right()), plot_rects(rect)[-1])
    field = plot_area(own)
    return round((place.x() - field.x()) / field.width() * max(len(curves) - 1, 1))


def plot_rects(rect: QRectF) -> list[QRectF]:
    widths = (rect.width() + GAP) * WIDTHS / WIDTHS.sum()
    lefts = rect.x() + np.cumsum(widths) - widths
    return [QRectF(x, rect.y(), w - GAP, rect.height()) for x, w in zip(lefts, widths, strict=True)]
