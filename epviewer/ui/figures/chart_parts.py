"""What the evaluation's charts are made of: rows of a table, panels, pens and legends."""

from collections.abc import Mapping
from html import escape
from itertools import cycle
from typing import Any, TypeAlias

import pyqtgraph as pg
from PySide6.QtGui import QPen

from epviewer.evaluation.rows import ResultRow, ResultTables, distinct_values
from epviewer.evaluation.sources import MAIN_RUN
from epviewer.records.labels import PALETTE
from epviewer.ui import style

ChartWidget: TypeAlias = Any  # pg.GraphicsLayoutWidget; pyqtgraph has no annotations
Panel: TypeAlias = Any  # pg.PlotItem

RUN_COLOURS = (*PALETTE, "#ffffff", "#b9a0ff", "#a6f07a", "#ffb199")
LEGEND_ROW_LENGTH = 6  # entries


def run_pens(tables: ResultTables) -> dict[str, QPen]:
    """A pen for each source, which is the same in every chart."""
    runs = distinct_values([*tables["summary"], *tables["tops"]], "run")
    return {
        run: pg.mkPen(colour, width=3 if run == MAIN_RUN else 1.6)
        for run, colour in zip(runs, cycle(RUN_COLOURS))
    }


def dot_options(pen: QPen, size: object) -> dict[str, Any]:
    """The options of `Panel.plot` for dots in the pen's colour, of one size or each of its own."""
    return {"symbolSize": size, "symbolPen": None, "symbolBrush": pen.color()}


def add_panel(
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


def add_legend(widget: ChartWidget, colours: Mapping[str, str]) -> None:
    """Add a row of names in their colours above the panels, which must all be there."""
    entries = [
        f'<span style="color: {colour}">&#9632; {escape(name)}</span>'
        for name, colour in colours.items()
    ]
    starts = range(0, len(entries), LEGEND_ROW_LENGTH)
    lines = ["&nbsp;&nbsp; ".join(entries[start : start + LEGEND_ROW_LENGTH]) for start in starts]
    widget.addLabel("<br>".join(lines), 0, 0, colspan=max(widget.ci.layout.columnCount(), 1))


def add_run_legend(widget: ChartWidget, pens: Mapping[str, QPen], rows: list[ResultRow]) -> None:
    """A legend of the sources that these rows have."""
    runs = distinct_values(rows, "run")
    add_legend(widget, {run: pen.color().name() for run, pen in pens.items() if run in runs})
