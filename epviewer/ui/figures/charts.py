"""The evaluation's plots. Each function lays some of its tables out on one sheet.

They pause before every panel, so that a window can go on with its events.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt

from epviewer.evaluation.measures import MEASURE_NAMES
from epviewer.evaluation.tables import MEAN_CATEGORY, PLOT_NAMES, ResultRow, ResultTables
from epviewer.evaluation.trials import MAIN_RUN, NO_PRIOR_RUN
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.records.labels import PALETTE
from epviewer.ui import style

PANEL_SIZE = 400, 320  # pixels
ENTROPY_LABELS = {
    "chosen_entropy": "of the chosen annocells",
    "max_entropy": "the greatest",
    "mean_entropy": "the mean",
}


def _where(rows: Iterable[ResultRow], **wanted: Any) -> list[ResultRow]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _values(rows: Iterable[ResultRow], column: str) -> list[Any]:
    return [row[column] for row in rows]


def _each(rows: Iterable[ResultRow], column: str) -> list[Any]:
    return list(dict.fromkeys(_values(rows, column)))


def _pens(tables: ResultTables) -> dict[str, Any]:
    return {
        run: pg.mkPen(style.category_colour(number), width=3 if run == MAIN_RUN else 1.6)
        for number, run in enumerate(_each(tables["summary"], "run"))
    }


def _panel(sheet: Any, row: int, column: int, title: str, x: str, y: str) -> Any:
    plot = sheet.addPlot(row + 1, column, enableMenu=False)
    plot.setTitle(escape(title), color=style.TEXT)
    plot.hideButtons()
    for side, label in (("bottom", x), ("left", y)):
        axis = plot.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setTextPen(style.TEXT)
        axis.setLabel(label)
    plot.showGrid(True, True, 0.15)
    return plot


def _key(sheet: Any, colours: Mapping[str, str]) -> None:
    """Above the panels, once they are all there."""
    parts = [
        f'<span style="color: {c}">&#9632; {escape(name)}</span>' for name, c in colours.items()
    ]
    sheet.addLabel("&nbsp;&nbsp; ".join(parts), 0, 0, colspan=sheet.ci.layout.columnCount())


def _run_key(sheet: Any, pens: Mapping[str, Any]) -> None:
    _key(sheet, {run: pen.color().name() for run, pen in pens.items()})


def plot_precision_recall(sheet: Any, tables: ResultTables) -> Iterator[None]:
    pens = _pens(tables)
    names = [n for n in _each(tables["summary"], "category") if n != MEAN_CATEGORY]
    for row, (measure, title) in enumerate(MEASURE_NAMES.items()):
        for column, name in enumerate(names):
            yield
            plot = _panel(sheet, row, column, f"{name}: {title}", "recall", "precision")
            plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.02)
            own = _where(tables["precision_recall"], measure=measure, category=name)
            for run in reversed(_each(own, "run")):
                points = _where(own, run=run)
                envelope = np.maximum.accumulate(_values(points, "precision")[::-1])[::-1]
                recalls = [0, *_values(points, "recall")]
                plot.plot(recalls, envelope, stepMode="center", pen=pens[run])
    _run_key(sheet, pens)


def plot_progress(sheet: Any, tables: ResultTables) -> Iterator[None]:
    pens = _pens(tables)
    for row, (measure, title) in enumerate(MEASURE_NAMES.items()):
        for column, cost in enumerate(("questions", "seconds")):
            yield
            plot = _panel(sheet, row, column, f"{title} against {cost}", f"{cost} a photo", title)
            own = [
                r
                for r in _where(tables["progress"], measure=measure, category=MEAN_CATEGORY)
                if r["step"]
            ]
            costs = _values(own, cost)
            plot.setLogMode(x=bool(max(costs) > 40 * min(costs)))
            for run in reversed(_each(own, "run")):
                points = _where(own, run=run)
                marks = {"symbolSize": 5, "symbolPen": None, "symbolBrush": pens[run].color()}
                plot.plot(
                    _values(points, cost), _values(points, "ap"), pen=pens[run], **marks
                )
    _run_key(sheet, {run: pen for run, pen in pens.items() if run != "prior"})


def _stepwise_runs(tables: ResultTables) -> list[str]:
    """Those with a budget, on which every photo takes every step, if there are any."""
    return [run for run in _each(tables["steps"], "run") if run[-1].isdigit()] or [MAIN_RUN]


def plot_entropy(sheet: Any, tables: ResultTables) -> Iterator[None]:
    colours = dict(zip(ENTROPY_LABELS, PALETTE, strict=False))
    top = max(_values(tables["steps"], "max_entropy"))
    for column, run in enumerate(_stepwise_runs(tables)):
        yield
        plot = _panel(sheet, 0, column, f"{run}: entropy before each step", "step", "bits")
        plot.setYRange(0, top)
        rows = _where(tables["steps"], run=run)
        for name, colour in colours.items():
            plot.plot(
                _values(rows, "step"), _values(rows, name), pen=pg.mkPen(colour, width=2)
            )
    _key(sheet, {ENTROPY_LABELS[name]: colour for name, colour in colours.items()})


def plot_levels(sheet: Any, tables: ResultTables) -> Iterator[None]:
    for column, run in enumerate(_stepwise_runs(tables)):
        yield
        plot = _panel(sheet, 0, column, f"{run}: the level asked", "step", "share of the questions")
        rows = _where(tables["steps"], run=run)
        steps = _values(rows, "step")
        below = np.zeros(len(rows))
        for level in range(LEVEL_COUNT):
            shares = np.array(_values(rows, f"level_{level}"))
            look = {"width": 0.85, "brush": PALETTE[level], "pen": pg.mkPen(None)}
            plot.addItem(pg.BarGraphItem(x=steps, y0=below, height=shares, **look))
            below = below + shares
    _key(sheet, {f"level {level}": PALETTE[level] for level in range(LEVEL_COUNT)})


def plot_confusion(sheet: Any, tables: ResultTables) -> Iterator[None]:
    shades = pg.ColorMap([0, 1], [style.PANEL, "#0072b2"])
    for row, network in enumerate(_each(tables["confusion"], "network")):
        for column, level in enumerate(_each(tables["confusion"], "level")):
            own = _where(tables["confusion"], network=network, level=level)
            classes = _each(own, "truth")
            counts = np.reshape(_values(own, "cells"), (len(classes), -1))
            totals = counts.sum(axis=1)
            shares = counts / np.maximum(totals, 1e-9)[:, None]
            yield
            plot = _panel(
                sheet, row, column, f"{network}, level {level}", "answer", "truth (cells)"
            )
            plot.showGrid(False, False)
            plot.invertY()
            plot.addItem(pg.ImageItem(shades.map(shares), axisOrder="row-major", autoLevels=False))
            truths = [f"{name} ({total:.0f})" for name, total in zip(classes, totals, strict=True)]
            for side, ticks in (("bottom", classes), ("left", truths)):
                plot.getAxis(side).setTicks([[(n + 0.5, tick) for n, tick in enumerate(ticks)]])
            plot.getAxis("left").setWidth(115)
            for (true, answer), share in np.ndenumerate(shares):
                text = pg.TextItem(
                    f"{share:.2f}" * bool(totals[true]), style.TEXT, anchor=(0.5, 0.5)
                )
                text.setPos(answer + 0.5, true + 0.5)
                plot.addItem(text)
    _key(sheet, {"Shares of each row, over the annocells that were asked": style.TEXT})


def plot_reliability(sheet: Any, tables: ResultTables) -> Iterator[None]:
    pens = {run: pen for run, pen in _pens(tables).items() if run in (MAIN_RUN, NO_PRIOR_RUN)}
    for column, measure in enumerate(MEASURE_NAMES):
        errors = _values(_where(tables["calibration"], run=MAIN_RUN, measure=measure), "error")
        title = f"by the {measure} measure" + "".join(f": ep's error is {e:.3f}" for e in errors)
        yield
        plot = _panel(sheet, 0, column, title, "score", "share that is right")
        plot.plot(
            [0, 1], [0, 1], pen=pg.mkPen(style.MUTED, style=Qt.PenStyle.DashLine)
        )
        for run, pen in reversed(pens.items()):
            rows = _where(tables["reliability"], run=run, measure=measure)
            counts = np.array(_values(rows, "detections"))
            sizes = 4 + 12 * np.sqrt(counts / counts.max(initial=1))
            marks = {"symbolSize": sizes, "symbolPen": None, "symbolBrush": pen.color()}
            plot.plot(
                _values(rows, "mean_score"), _values(rows, "share_right"), pen=pen, **marks
            )
    _run_key(sheet, pens)


def plot_intervals(sheet: Any, tables: ResultTables) -> Iterator[None]:
    pens = _pens(tables)
    for column, (measure, title) in enumerate(MEASURE_NAMES.items()):
        yield
        plot = _panel(sheet, 0, column, title, "mean over the categories", "")
        plot.invertY()
        plot.setXRange(0, 1)
        plot.getAxis("left").setTicks([list(enumerate(pens))])
        plot.getAxis("left").setWidth(90)
        for place, row in enumerate(
            _where(tables["summary"], measure=measure, category=MEAN_CATEGORY)
        ):
            pen = pens[row["run"]]
            plot.plot([row["low"], row["high"]], [place, place], pen=pen)
            plot.plot(
                [row["ap"]], [place], symbolSize=9, symbolPen=None, symbolBrush=pen.color()
            )
    _key(sheet, {"95% of the resamplings of the photos fall on each line": style.TEXT})


_DRAWERS = (
    plot_precision_recall,
    plot_progress,
    plot_entropy,
    plot_levels,
    plot_confusion,
    plot_reliability,
    plot_intervals,
)
CHARTS = dict(zip(PLOT_NAMES, _DRAWERS, strict=True))


def create_chart_widget() -> Any:
    sheet = pg.GraphicsLayoutWidget()
    sheet.setBackground(style.BACKGROUND)
    sheet.setAntialiasing(True)
    sheet.setAcceptDrops(False)  # so that the window gets them
    sheet.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return sheet


def build_chart(chart: Callable[[Any, ResultTables], Iterator[None]], tables: ResultTables) -> Any:
    list(chart(sheet := create_chart_widget(), tables))
    sheet.resize(chart_size(sheet, PANEL_SIZE).expandedTo(QSize(800, 0)))
    return sheet


def chart_size(sheet: Any, panel: tuple[int, int]) -> QSize:
    grid = sheet.ci.layout
    return QSize(panel[0] * grid.columnCount(), panel[1] * (grid.rowCount() - 1) + 40)
