"""The charts that compare sources: precision against recall, and scores with their ranges."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QPen

from epviewer.evaluation import report
from epviewer.evaluation.measures import MEASURE_NAMES, MEASURES
from epviewer.evaluation.rows import (
    ResultRow,
    ResultTables,
    column_values,
    distinct_values,
    rows_where,
)
from epviewer.evaluation.sources import MAIN_RUN
from epviewer.evaluation.summary import MEAN_NAMES, MIN_RANGE_PHOTOS, reference_run
from epviewer.ui import style
from epviewer.ui.figures.chart_parts import (
    RUN_COLOURS,
    ChartWidget,
    Panel,
    add_legend,
    add_panel,
    add_run_legend,
    dot_options,
    run_pens,
)

BOX_MEASURE_NAMES = {measure: MEASURE_NAMES[measure] for measure in reversed(MEASURES)}
RANGE_MEASURES = ("box", "cell", "mask")
RANGE_COLUMNS = 2  # of panels
NAME_AXIS_WIDTH = 130  # pixels, for the sources' names
RANGE_LEGEND = f"A line is a 95% range. Fewer than {MIN_RANGE_PHOTOS} photos give none."


def plot_precision_recall(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Each source's precision against recall, for each measure and category."""
    pens = run_pens(tables)
    yield from _plot_curves(widget, tables, tables["precision_recall"], "run", pens)
    add_run_legend(widget, pens, tables["precision_recall"])


def plot_budgets(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Entropy Pursuit's precision against recall, with a curve for each budget of questions."""
    run = budget_run(tables)
    rows = rows_where(tables["budgets"], run=run)
    budgets = sorted(distinct_values(rows, "questions"))
    pens = {
        budget: pg.mkPen(colour, width=2)
        for budget, colour in zip(budgets, RUN_COLOURS, strict=False)
    }
    yield from _plot_curves(widget, tables, rows, "questions", pens)
    add_legend(
        widget, {f"{run} within {budget}": pen.color().name() for budget, pen in pens.items()}
    )


def budget_run(tables: ResultTables) -> str:
    """Entropy Pursuit's run at a fixed budget, if there is one, or else the main run."""
    runs = distinct_values(tables["budgets"], "run")
    budgeted = (run for run in runs if run.removeprefix(f"{MAIN_RUN}-").isdigit())
    return next(budgeted, MAIN_RUN)


def plot_intervals(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """Each source's mean AP over the categories that all can find, with its range."""
    for index, (measure, mean_name, categories) in enumerate(_means(tables)):
        yield
        panel = add_panel(
            widget, *divmod(index, RANGE_COLUMNS), MEASURE_NAMES[measure], categories, ""
        )
        panel.setXRange(0, 1)
        rows = rows_where(tables["summary"], measure=measure, category=mean_name)
        _draw_ranges(panel, rows, "ap", run_pens(tables))
    add_legend(widget, {RANGE_LEGEND: style.TEXT})


def plot_differences(widget: ChartWidget, tables: ResultTables) -> Iterator[None]:
    """The same means less the main run's, on the same resamplings of the photos."""
    for index, (measure, mean_name, categories) in enumerate(_means(tables)):
        yield
        against = reference_run(measure)
        title = f"{MEASURE_NAMES[measure]} less {against}'s"
        panel = add_panel(widget, *divmod(index, RANGE_COLUMNS), title, categories, "")
        panel.addLine(x=0, pen=pg.mkPen(style.TEXT))
        rows = rows_where(
            tables["differences"], measure=measure, category=mean_name, against=against
        )
        _draw_ranges(panel, rows, "difference", run_pens(tables))
    add_legend(widget, {RANGE_LEGEND: style.TEXT})


def _means(tables: ResultTables) -> Iterator[tuple[str, str, str]]:
    """For each measure with a range chart: its name, that of its mean, and what that is over."""
    for measure in report.scored_measures(tables):
        mean_name = report.headline_mean(tables, measure)
        rows = rows_where(tables["summary"], measure=measure, category=mean_name)
        if measure in RANGE_MEASURES and rows:
            yield measure, mean_name, escape(f"mean over {rows[0]['scored_on']}")


def _plot_curves(
    widget: ChartWidget,
    tables: ResultTables,
    rows: list[ResultRow],
    curve_column: str,
    pens: Mapping[Any, QPen],
) -> Iterator[None]:
    """A panel for each measure and category, with a curve for each value of `curve_column`."""
    all_names = distinct_values(rows_where(tables["summary"], measure="box"), "category")
    categories = [name for name in all_names if name not in MEAN_NAMES]
    for row, (measure, title) in enumerate(BOX_MEASURE_NAMES.items()):
        for column, category in enumerate(categories):
            yield
            panel = add_panel(widget, row, column, f"{category}: {title}", "recall", "precision")
            panel.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.02)
            panel_rows = rows_where(rows, measure=measure, category=category)
            for curve in reversed(distinct_values(panel_rows, curve_column)):
                points = rows_where(panel_rows, **{curve_column: curve})
                # The best precision at each recall or any higher one.
                envelope = np.maximum.accumulate(column_values(points, "precision")[::-1])[::-1]
                recalls = [0, *column_values(points, "recall")]
                panel.plot(recalls, envelope, stepMode="center", pen=pens[curve])


def _draw_ranges(
    panel: Panel, rows: list[ResultRow], value_column: str, pens: Mapping[str, QPen]
) -> None:
    panel.invertY()
    panel.setYRange(-0.5, max(len(rows), 1) - 0.5)
    panel.getAxis("left").setTicks([list(enumerate(column_values(rows, "run")))])
    panel.getAxis("left").setWidth(NAME_AXIS_WIDTH)
    for y, row in enumerate(rows):
        pen = pens[row["run"]]
        if row["low"] is not None:
            panel.plot([row["low"], row["high"]], [y, y], pen=pen)
        panel.plot([row[value_column]], [y], **dot_options(pen, 9))
