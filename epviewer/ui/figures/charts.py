"""The evaluation's charts. Each `plot_` function fills one pyqtgraph widget with panels.

They are generators that yield before every panel, so that a window can go on with its events.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from typing import Any, TypeAlias

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPen

from epviewer.evaluation.measures import MEASURE_NAMES
from epviewer.evaluation.tables import MEAN_CATEGORY, PLOT_NAMES, ResultRow, ResultTables
from epviewer.evaluation.trials import MAIN_RUN, NO_PRIOR_RUN
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.records.labels import PALETTE
from epviewer.ui import style

ChartWidget: TypeAlias = Any  # pg.GraphicsLayoutWidget; pyqtgraph has no annotations
Panel: TypeAlias = Any  # pg.PlotItem
ChartFunction = Callable[[ChartWidget, ResultTables], Iterator[None]]

PANEL_SIZE = 400, 320  # pixels, in a saved chart
MIN_CHART_WIDTH = 800
LEGEND_HEIGHT = 40
LOG_AXIS_RATIO = 40  # costs that span more than this factor get a logarithmic axis
ENTROPY_LABELS = {
    "chosen_entropy": "of the chosen annocells",
    "max_entropy": "the greatest",
    "mean_entropy": "the mean",
}


def plot_precision_recall(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Each run's precision against recall, for each measure and category."""
    pens = _run_pens(tables)
    categories = [
        name for name in _distinct(tables["summary"], "category") if name != MEAN_CATEGORY
    ]
    for row, (measure, title) in enumerate(MEASURE_NAMES.items()):
        for column, category in enumerate(categories):
            yield
            panel = _add_panel(widget, row, column, f"{category}: {title}", "recall", "precision")
            panel.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.02)
            rows = _where(tables["precision_recall"], measure=measure, category=category)
            for run in reversed(_distinct(rows, "run")):
                points = _where(rows, run=run)
                # The best precision at each recall or any higher one.
                envelope = np.maximum.accumulate(_values(points, "precision")[::-1])[::-1]
                recalls = [0, *_values(points, "recall")]
                panel.plot(recalls, envelope, stepMode="center", pen=pens[run])
    _add_run_legend(widget, pens)


def plot_progress(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Each run's mean AP against the questions and the seconds that it has spent on a photo."""
    pens = _run_pens(tables)
    for row, (measure, title) in enumerate(MEASURE_NAMES.items()):
        for column, cost in enumerate(("questions", "seconds")):
            yield
            panel_title = f"{title} against {cost}"
            panel = _add_panel(widget, row, column, panel_title, f"{cost} a photo", title)
            rows = _where(tables["progress"], measure=measure, category=MEAN_CATEGORY)
            rows = [result for result in rows if result["step"]]
            costs = _values(rows, cost)
            panel.setLogMode(x=bool(max(costs) > LOG_AXIS_RATIO * min(costs)))
            for run in reversed(_distinct(rows, "run")):
                points = _where(rows, run=run)
                pen = pens[run]
                panel.plot(_values(points, cost), _values(points, "ap"), pen=pen, **_dots(pen, 5))
    _add_run_legend(widget, {run: pen for run, pen in pens.items() if run != "prior"})


def plot_entropy(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The annocells' entropy before each step."""
    colours = dict(zip(ENTROPY_LABELS, PALETTE, strict=False))
    max_entropy = max(_values(tables["steps"], "max_entropy"))
    for column, run in enumerate(_stepwise_runs(tables)):
        yield
        panel = _add_panel(widget, 0, column, f"{run}: entropy before each step", "step", "bits")
        panel.setYRange(0, max_entropy)
        rows = _where(tables["steps"], run=run)
        for name, colour in colours.items():
            panel.plot(_values(rows, "step"), _values(rows, name), pen=pg.mkPen(colour, width=2))
    _add_legend(widget, {ENTROPY_LABELS[name]: colour for name, colour in colours.items()})


def plot_levels(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The fraction of each step's questions that is at each level of annocells, as stacked bars."""
    for column, run in enumerate(_stepwise_runs(tables)):
        yield
        title = f"{run}: the level asked"
        panel = _add_panel(widget, 0, column, title, "step", "share of the questions")
        rows = _where(tables["steps"], run=run)
        steps = _values(rows, "step")
        bottoms = np.zeros(len(rows))
        for level in range(LEVEL_COUNT):
            fractions = np.array(_values(rows, f"level_{level}"))
            bars = pg.BarGraphItem(
                x=steps,
                y0=bottoms,
                height=fractions,
                width=0.85,
                brush=PALETTE[level],
                pen=pg.mkPen(None),
            )
            panel.addItem(bars)
            bottoms = bottoms + fractions  # a new array, since the bars hold on to the old
    _add_legend(widget, {f"level {level}": PALETTE[level] for level in range(LEVEL_COUNT)})


def plot_confusion(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The confusion matrix of each network's answers, at each level of annocells."""
    for row, network in enumerate(_distinct(tables["confusion"], "network")):
        for column, level in enumerate(_distinct(tables["confusion"], "level")):
            yield
            title = f"{network}, level {level}"
            panel = _add_panel(widget, row, column, title, "answer", "truth (cells)")
            _draw_confusion_matrix(panel, _where(tables["confusion"], network=network, level=level))
    _add_legend(widget, {"Shares of each row, over the annocells that were asked": style.TEXT})


def plot_reliability(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The fraction of detections that are right against their score. A dot grows with its count."""
    pens = {run: pen for run, pen in _run_pens(tables).items() if run in (MAIN_RUN, NO_PRIOR_RUN)}
    for column, measure in enumerate(MEASURE_NAMES):
        yield
        title = f"by the {measure} measure"
        for calibration in _where(tables["calibration"], run=MAIN_RUN, measure=measure):
            title += f": ep's error is {calibration['error']:.3f}"
        panel = _add_panel(widget, 0, column, title, "score", "share that is right")
        panel.plot([0, 1], [0, 1], pen=pg.mkPen(style.MUTED, style=Qt.PenStyle.DashLine))
        for run, pen in reversed(pens.items()):
            rows = _where(tables["reliability"], run=run, measure=measure)
            counts = np.array(_values(rows, "detections"))
            sizes = 4 + 12 * np.sqrt(counts / counts.max(initial=1))
            scores = _values(rows, "mean_score")
            panel.plot(scores, _values(rows, "share_right"), pen=pen, **_dots(pen, sizes))
    _add_run_legend(widget, pens)


def plot_intervals(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Each run's mean AP, with its 95% interval."""
    pens = _run_pens(tables)
    for column, (measure, title) in enumerate(MEASURE_NAMES.items()):
        yield
        panel = _add_panel(widget, 0, column, title, "mean over the categories", "")
        panel.invertY()
        panel.setXRange(0, 1)
        panel.getAxis("left").setTicks([list(enumerate(pens))])
        panel.getAxis("left").setWidth(90)
        rows = _where(tables["summary"], measure=measure, category=MEAN_CATEGORY)
        for y, result in enumerate(rows):
            pen = pens[result["run"]]
            panel.plot([result["low"], result["high"]], [y, y], pen=pen)
            panel.plot([result["ap"]], [y], **_dots(pen, 9))
    _add_legend(widget, {"95% of the resamplings of the photos fall on each line": style.TEXT})


_CHART_FUNCTIONS = (  # in the order of PLOT_NAMES
    plot_precision_recall,
    plot_progress,
    plot_entropy,
    plot_levels,
    plot_confusion,
    plot_reliability,
    plot_intervals,
)
CHARTS = dict(zip(PLOT_NAMES, _CHART_FUNCTIONS, strict=True))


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


def _where(rows: Iterable[ResultRow], **values: Any) -> list[ResultRow]:
    """The rows that have the given values in the named columns."""
    return [row for row in rows if all(row[column] == value for column, value in values.items())]


def _values(rows: Iterable[ResultRow], column: str) -> list[Any]:
    return [row[column] for row in rows]


def _distinct(rows: Iterable[ResultRow], column: str) -> list[Any]:
    """A column's values, each once, in the order in which they first appear."""
    return list(dict.fromkeys(_values(rows, column)))


def _stepwise_runs(tables: ResultTables) -> list[str]:
    """The runs with a budget, in which every photo takes every step, or else the main run."""
    budgeted = [run for run in _distinct(tables["steps"], "run") if run[-1].isdigit()]
    return budgeted or [MAIN_RUN]


def _run_pens(tables: ResultTables) -> dict[str, QPen]:
    return {
        run: pg.mkPen(style.category_colour(index), width=3 if run == MAIN_RUN else 1.6)
        for index, run in enumerate(_distinct(tables["summary"], "run"))
    }


def _dots(pen: QPen, size: object) -> dict[str, Any]:
    """The options of `Panel.plot` for dots in the pen's colour, of one size or each of its own."""
    return {"symbolSize": size, "symbolPen": None, "symbolBrush": pen.color()}


def _add_panel(
    widget: ChartWidget, row: int, column: int, title: str, x_label: str, y_label: str
) -> Panel:
    panel = widget.addPlot(row + 1, column, enableMenu=False)  # the first row is the legend's
    panel.setTitle(escape(title), color=style.TEXT)
    panel.hideButtons()
    for side, label in (("bottom", x_label), ("left", y_label)):
        axis = panel.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setTextPen(style.TEXT)
        axis.setLabel(label)
    panel.showGrid(x=True, y=True, alpha=0.15)
    return panel


def _add_legend(widget: ChartWidget, colours: Mapping[str, str]) -> None:
    """Add a row of names in their colours above the panels, which must all be there."""
    entries = [
        f'<span style="color: {colour}">&#9632; {escape(name)}</span>'
        for name, colour in colours.items()
    ]
    widget.addLabel("&nbsp;&nbsp; ".join(entries), 0, 0, colspan=widget.ci.layout.columnCount())


def _add_run_legend(widget: ChartWidget, pens: Mapping[str, QPen]) -> None:
    _add_legend(widget, {run: pen.color().name() for run, pen in pens.items()})


def _draw_confusion_matrix(panel: Panel, rows: list[ResultRow]) -> None:
    """Draw a row for each true class, as fractions of its annocells."""
    classes = _distinct(rows, "truth")
    counts = np.reshape(_values(rows, "cells"), (len(classes), -1))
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
