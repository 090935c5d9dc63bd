"""A run's plots by step, side by side."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui import style
from epviewer.ui.painting.plots import (
    LinePlot,
    PlotSeries,
    paint_plot,
    plot_area,
    round_up_axis_limit,
)
from epviewer.workspace.pursue.snapshot import HeatmapQuantity

GAP = 6  # pixels
WIDTHS = np.array([1.35, 0.8, 1, 1])  # relative
BLUE = "#56b4e9"
GREEN = "#00c08b"
PINK = "#e58fc0"


def build_step_plots(
    curves: RunCurves, step_number: int, quantity: HeatmapQuantity
) -> list[LinePlot]:
    """The four plots of a run, with the cursor on a step and that step's values in the legends.

    The first shows `quantity`.
    """

    def series(column: str, label_format: str, colour: str, is_line: bool = True) -> PlotSeries:
        values = curves[column]
        has_value = step_number < len(values) and np.isfinite(values[step_number])
        return PlotSeries(
            label=label_format.format(values[step_number]) if has_value else "",
            colour=colour,
            xs=np.arange(len(values), dtype=float),
            ys=values,
            is_line=is_line,
        )

    def plot(title: str, lines: list[PlotSeries], y_max: float, empty_text: str = "") -> LinePlot:
        return LinePlot(
            title=title,
            series=lines,
            x_max=_x_max(curves),
            y_max=y_max,
            cursor=step_number,
            empty_text=empty_text,
        )

    entropies = [
        series("question_entropy", "asked {:.1f}", style.QUESTION),
        series("max_entropy", "max {:.1f}", PINK),
        series("mean_entropy", "mean {:.2f}", BLUE),
    ]
    levels = [series("level", "{:.2g} on average", style.TEXT, is_line=False)]
    precisions = [series("box", "box {:.2f}", GREEN), series("cell", "cell {:.2f}", BLUE)]
    agreement = [series("agreement", "{:.0%} in common", PINK)]
    information = [
        series("information", "asked, in all {:.1f}", style.QUESTION),
        series("runner_up_information", "best other {:.1f}", PINK),
    ]
    if quantity is HeatmapQuantity.INFORMATION:
        max_bits = round_up_axis_limit(np.nan_to_num(curves["information"]).max(initial=1))
        first_plot = plot("Information expected, in bits", information, max_bits, "not recorded")
    else:
        max_bits = math.ceil(np.nan_to_num(curves["max_entropy"]).max(initial=1))
        first_plot = plot("Entropy before, in bits", entropies, max_bits, "no scene model")
    return [
        first_plot,
        plot("Level asked", levels, LEVEL_COUNT - 1),
        plot("Average precision", precisions, 1, "no finished labels"),
        plot("Chains agree", agreement, 1, "not recorded"),
    ]


def paint_step_plots(
    painter: QPainter, rect: QRectF, curves: RunCurves, step_number: int, quantity: HeatmapQuantity
) -> None:
    plots = build_step_plots(curves, step_number, quantity)
    for plot, plot_rect in zip(plots, plot_rects(rect), strict=True):
        paint_plot(painter, plot_rect, plot, "step")


def step_at(rect: QRectF, curves: RunCurves, position: QPointF) -> int:
    """The number of the step at a position in the plots. Beside the axes it is out of range."""
    rects = plot_rects(rect)
    plot_rect = next((each for each in rects if position.x() <= each.right()), rects[-1])
    area = plot_area(plot_rect)
    return round((position.x() - area.x()) / area.width() * _x_max(curves))


def plot_rects(rect: QRectF) -> list[QRectF]:
    """Each plot's part of the rectangle, from the left."""
    widths = (rect.width() + GAP) * WIDTHS / WIDTHS.sum()
    lefts = rect.x() + np.cumsum(widths) - widths
    return [
        QRectF(left, rect.y(), width - GAP, rect.height())
        for left, width in zip(lefts, widths, strict=True)
    ]


def _x_max(curves: RunCurves) -> int:
    return max(len(curves) - 1, 1)
