"""The evaluation's charts. Each `plot_` function fills one pyqtgraph widget with panels.

They are generators that yield before every panel, so that a window can go on with its events.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt

from epviewer.evaluation.rows import (
    ResultRow,
    ResultTables,
    column_values,
    distinct_values,
    rows_where,
)
from epviewer.evaluation.sources import MAIN_RUN, NO_PRIOR_RUN
from epviewer.evaluation.summary import MEAN_CATEGORY
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.photos.listing import EVALUATION_PLOT_NAMES
from epviewer.records.labels import PALETTE
from epviewer.ui import style
from epviewer.ui.figures import score_charts
from epviewer.ui.figures.chart_parts import (
    ChartWidget,
    Panel,
    add_legend,
    add_panel,
    add_run_legend,
    dot_options,
    run_pens,
)
from epviewer.ui.figures.score_charts import BOX_MEASURE_NAMES

ChartFunction = Callable[[ChartWidget, ResultTables], Iterator[None]]

PANEL_SIZE = 400, 320  # pixels, in a saved chart
MIN_CHART_WIDTH = 800
LEGEND_HEIGHT = 40
MAX_TICKED_STEPS = 12
LOG_AXIS_RATIO = 40  # costs that span more than this factor get a logarithmic axis
ENTROPY_LABELS = {
    "chosen_entropy": "of the chosen annocells",
    "max_entropy": "the greatest",
    "mean_entropy": "the mean",
}


def plot_progress(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Each run's mean AP against the questions and the seconds that it has spent on a photo."""
    pens = run_pens(tables)
    for row, (measure, title) in enumerate(BOX_MEASURE_NAMES.items()):
        for column, cost in enumerate(("questions", "seconds")):
            yield
            panel_title = f"{title} against {cost}"
            panel = add_panel(widget, row, column, panel_title, f"{cost} a photo", title)
            rows = rows_where(tables["progress"], measure=measure, category=MEAN_CATEGORY)
            rows = [result for result in rows if result["step"]]
            costs = column_values(rows, cost)
            panel.setLogMode(x=bool(costs and max(costs) > LOG_AXIS_RATIO * min(costs)))
            for run in reversed(distinct_values(rows, "run")):
                points = rows_where(rows, run=run)
                pen = pens[run]
                panel.plot(
                    column_values(points, cost),
                    column_values(points, "ap"),
                    pen=pen,
                    **dot_options(pen, 5),
                )
    add_run_legend(widget, pens, [row for row in tables["progress"] if row["step"]])


def plot_entropy(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The annocells' entropy before each step."""
    colours = dict(zip(ENTROPY_LABELS, PALETTE, strict=False))
    max_entropy = max(column_values(tables["steps"], "max_entropy"))
    for column, run in enumerate(_stepwise_runs(tables)):
        yield
        panel = add_panel(widget, 0, column, f"{run}: entropy before each step", "step", "bits")
        panel.setYRange(0, max_entropy)
        rows = rows_where(tables["steps"], run=run)
        _tick_whole_steps(panel, len(rows))
        for name, colour in colours.items():
            panel.plot(
                column_values(rows, "step"),
                column_values(rows, name),
                pen=pg.mkPen(colour, width=2),
            )
    add_legend(widget, {ENTROPY_LABELS[name]: colour for name, colour in colours.items()})


def plot_levels(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The fraction of each step's questions that is at each level of annocells, as stacked bars."""
    for column, run in enumerate(_stepwise_runs(tables)):
        yield
        title = f"{run}: the level asked"
        panel = add_panel(widget, 0, column, title, "step", "share of the questions")
        rows = rows_where(tables["steps"], run=run)
        steps = column_values(rows, "step")
        _tick_whole_steps(panel, len(rows))
        bottoms = np.zeros(len(rows))
        for level in range(LEVEL_COUNT):
            fractions = np.array(column_values(rows, f"level_{level}"))
            bars = pg.BarGraphItem(
                x=steps,
                y0=bottoms,
                height=fractions,
                width=0.85,
                brush=style.LEVEL_COLOURS[level],
                pen=pg.mkPen(None),
            )
            panel.addItem(bars)
            bottoms = bottoms + fractions  # a new array, since the bars hold on to the old
    add_legend(
        widget, {f"level {level}": colour for level, colour in enumerate(style.LEVEL_COLOURS)}
    )


def plot_confusion(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The confusion matrix of each network's answers, at each level of annocells."""
    for row, network in enumerate(distinct_values(tables["confusion"], "network")):
        for column, level in enumerate(distinct_values(tables["confusion"], "level")):
            yield
            title = f"{network}, level {level}"
            panel = add_panel(widget, row, column, title, "answer", "truth (cells)")
            _draw_confusion_matrix(
                panel, rows_where(tables["confusion"], network=network, level=level)
            )
    add_legend(widget, {"Shares of each row, over the annocells that were asked": style.TEXT})


def plot_reliability(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The fraction of detections that are right against their score. A dot grows with its count."""
    pens = {run: pen for run, pen in run_pens(tables).items() if run in (MAIN_RUN, NO_PRIOR_RUN)}
    for column, measure in enumerate(BOX_MEASURE_NAMES):
        yield
        title = f"by the {measure} measure"
        for calibration in rows_where(tables["calibration"], run=MAIN_RUN, measure=measure):
            title += f": ep's error is {calibration['error']:.3f}"
        panel = add_panel(widget, 0, column, title, "score", "share that is right")
        panel.plot([0, 1], [0, 1], pen=pg.mkPen(style.MUTED, style=Qt.PenStyle.DashLine))
        for run, pen in reversed(pens.items()):
            rows = rows_where(tables["reliability"], run=run, measure=measure)
            counts = np.array(column_values(rows, "detections"))
            sizes = 4 + 12 * np.sqrt(counts / counts.max(initial=1))
            scores = column_values(rows, "mean_score")
            panel.plot(
                scores, column_values(rows, "share_right"), pen=pen, **dot_options(pen, sizes)
            )
    add_run_legend(widget, pens, tables["reliability"])


_CHART_FUNCTIONS = (  # in the order of EVALUATION_PLOT_NAMES
    score_charts.plot_precision_recall,
    plot_progress,
    plot_entropy,
    plot_levels,
    plot_confusion,
    plot_reliability,
    score_charts.plot_intervals,
    score_charts.plot_differences,
    score_charts.plot_budgets,
)
CHARTS = dict(zip(EVALUATION_PLOT_NAMES, _CHART_FUNCTIONS, strict=True))


def create_chart_widget() -> ChartWidget:
    """An empty widget for one of `CHARTS` to fill."""
    widget = pg.GraphicsLayoutWidget()
    widget.setBackground(style.BACKGROUND)
    widget.setAntialiasing(True)
    widget.setAcceptDrops(False)  # so that the window gets them
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def build_chart(chart: ChartFunction, tables: ResultTables) -> ChartWidget:
    """Draw a whole chart at once, in a widget of the size at which it is saved."""
    widget = create_chart_widget()
    for _ in chart(widget, tables):
        pass
    widget.resize(chart_size(widget, PANEL_SIZE).expandedTo(QSize(MIN_CHART_WIDTH, 0)))
    return widget


def chart_size(widget: ChartWidget, panel_size: tuple[int, int]) -> QSize:
    """The size of a filled widget at which each panel has the given width and height."""
    panel_width, panel_height = panel_size
    grid = widget.ci.layout
    panel_rows = grid.rowCount() - 1  # the first has the legend
    return QSize(panel_width * grid.columnCount(), panel_height * panel_rows + LEGEND_HEIGHT)


def _stepwise_runs(tables: ResultTables) -> list[str]:
    """The runs with a budget, in which every photo takes every step, or else the main run."""
    budgeted = [run for run in distinct_values(tables["steps"], "run") if run[-1].isdigit()]
    return budgeted or [MAIN_RUN]


def _tick_whole_steps(panel: Panel, step_count: int) -> None:
    """Left to itself, a short axis would have a step 1.5."""
    if step_count <= MAX_TICKED_STEPS:
        panel.getAxis("bottom").setTickSpacing(levels=[(1, 0)])


def _draw_confusion_matrix(panel: Panel, rows: list[ResultRow]) -> None:
    """Draw a row for each true class, as fractions of its annocells."""
    classes = distinct_values(rows, "truth")
    counts = np.reshape(column_values(rows, "cells"), (len(classes), -1))
    totals = counts.sum(axis=1)
    fractions = counts / np.maximum(totals, 1e-9)[:, None]

    panel.showGrid(x=False, y=False)
    panel.invertY()
    shades = pg.ColorMap([0, 1], [style.PANEL, "#0072b2"])
    panel.addItem(pg.ImageItem(shades.map(fractions), axisOrder="row-major", autoLevels=False))
    truth_labels = [f"{name} ({total:.0f})" for name, total in zip(classes, totals, strict=True)]
    for side, labels in (("bottom", classes), ("left", truth_labels)):
        panel.getAxis(side).setTicks([[(index + 0.5, label) for index, label in enumerate(labels)]])
    panel.getAxis("left").setWidth(115)
    for (truth, answer), fraction in np.ndenumerate(fractions):
        text = f"{fraction:.2f}" if totals[truth] else ""
        item = pg.TextItem(text, style.TEXT, anchor=(0.5, 0.5))
        item.setPos(answer + 0.5, truth + 0.5)
        panel.addItem(item)
