"""Precision against recall after more and more questions (the dissertation's figure 6.7)."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QLineF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPen

from epviewer.evaluation.rows import ResultRow, distinct_values, rows_where
from epviewer.geometry.arrays import Floats
from epviewer.records.paper import FigureError
from epviewer.ui.painting import primitives
from epviewer.ui.painting.page_painter import PagePainter
from epviewer.ui.painting.primitives import LINE_HEIGHT, LegendEntry
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.ui.paper.legend import LegendItem, LineSample
from epviewer.ui.paper.sheet import Ink, Panel, SheetContent
from epviewer.util.text import format_list

MEASURE = "box"
READABLE_WIDTH = 140  # page units, like the other sizes
LEFT_MARGIN = 36  # for the ticks' numbers and the axis' name
BOTTOM_MARGIN = 28
EDGE_MARGIN = 5  # above and to the right, for half a number
TICKS = (0, 0.5, 1)
GRID_LINES = np.linspace(0, 1, 5)
# From the least budget to the greatest. A curve that a later one covers still shows at its edges.
LINE_WIDTHS = (2.6, 1.0)
VIRIDIS_RANGES = {False: (225, 0), True: (90, 255)}  # by whether the ground is dark


def budgets_sheet(rows: Sequence[ResultRow], runs: Sequence[str], is_dark: bool) -> SheetContent:
    """A panel for each run and category, with a curve for each budget.

    With no `runs`, it shows the `default_runs`.
    """
    rows = rows_where(rows, measure=MEASURE)
    if not rows:
        raise FigureError("there is no curve to draw: no run found any labelled object")
    for run in runs:
        if run not in run_names(rows):
            choices = format_list(run_names(rows), "or")
            raise FigureError(f"there are no curves of {run}; choose {choices}")
    runs = runs or default_runs(rows)
    rows = [row for row in rows if row["run"] in runs]
    categories = distinct_values(rows, "category")
    pens = _budget_pens(sorted(distinct_values(rows, "questions")), is_dark)
    panels = []
    for run in runs:
        for category in categories:
            of_panel = rows_where(rows, run=run, category=category)
            curves = [
                (precision_envelope(rows_where(of_panel, questions=budget)), pens[budget])
                for budget in pens
            ]
            panels.append(Panel(f"{run}: {category}", partial(_paint_plot, curves)))
    legend: list[LegendItem] = [LegendEntry("Boxes at IoU 0.5. Questions asked:")]
    legend += [LineSample(str(budget), pen) for budget, pen in pens.items()]
    return SheetContent(
        panels=panels,
        legend=[legend],
        aspect=1,
        extra_height=BOTTOM_MARGIN - LEFT_MARGIN,  # so that the axes are equally long
        readable_width=READABLE_WIDTH,
        row_length=len(categories),
    )


def run_names(rows: Sequence[ResultRow]) -> list[str]:
    """The runs that have curves."""
    return distinct_values(rows, "run")


def default_runs(rows: Sequence[ResultRow]) -> list[str]:
    """Those that were given one budget, which ends their names, or else all."""
    return [run for run in run_names(rows) if run[-1:].isdigit()] or run_names(rows)


def _budget_pens(budgets: Sequence[int], is_dark: bool) -> dict[int, QPen]:
    """Colours in order of lightness, so that they can be told apart in grey too."""
    first, last = VIRIDIS_RANGES[is_dark]
    levels = np.linspace(last, first, len(budgets))[::-1].astype(np.uint8)
    colours = cv2.applyColorMap(levels[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1].tolist()
    widths = np.linspace(*LINE_WIDTHS, len(budgets)).tolist()
    pens = {}
    for budget, colour, width in zip(budgets, colours, widths, strict=True):
        pens[budget] = QPen(QColor(*colour), width)
        pens[budget].setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        pens[budget].setCapStyle(Qt.PenCapStyle.FlatCap)
    return pens


def precision_envelope(rows: Sequence[ResultRow]) -> Floats:
    """The staircase of the best precision from each recall on, as (recall, precision) corners."""
    recalls = np.array([0, *(row["recall"] for row in rows)])
    precisions = np.array([row["precision"] for row in rows])
    envelope = np.maximum.accumulate(precisions[::-1])[::-1]
    return np.column_stack([recalls.repeat(2)[1:-1], envelope.repeat(2)])


def _paint_plot(
    curves: Sequence[tuple[Floats, QPen]], painter: PagePainter, size: QSizeF, ink: Ink
) -> None:
    area = QRectF(0, 0, size.width(), size.height())
    area.adjust(LEFT_MARGIN, EDGE_MARGIN, -EDGE_MARGIN, -BOTTOM_MARGIN)
    _paint_axes(painter, area, ink)
    scale = np.array([area.width(), -area.height()])
    for corners, pen in curves:
        painter.setPen(pen)
        painter.drawPolyline(to_qpolygon(corners * scale + (area.left(), area.bottom())))


def _paint_axes(painter: PagePainter, area: QRectF, ink: Ink) -> None:
    painter.setPen(primitives.cached_pen(ink.faint, 1))
    for fraction in GRID_LINES.tolist():
        x = area.left() + fraction * area.width()
        y = area.top() + fraction * area.height()
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        painter.drawLine(QLineF(area.left(), y, area.right(), y))
    painter.setPen(primitives.cached_pen(ink.text, 1))
    painter.drawPolyline([area.topLeft(), area.bottomLeft(), area.bottomRight()])

    centred = partial(primitives.draw_text, colour=ink.text, align=primitives.ALIGN_CENTRE)
    for tick in TICKS:
        x = area.left() + tick * area.width()
        y = area.bottom() - tick * area.height()
        below = QRectF(x - LEFT_MARGIN / 2, area.bottom(), LEFT_MARGIN, LINE_HEIGHT)
        beside = QRectF(0, y - LINE_HEIGHT / 2, LEFT_MARGIN - 3, LINE_HEIGHT)
        centred(painter, below, f"{tick:g}")
        primitives.draw_text(painter, beside, f"{tick:g}", ink.text, primitives.ALIGN_RIGHT)
    name_top = area.bottom() + BOTTOM_MARGIN - LINE_HEIGHT
    centred(painter, QRectF(area.left(), name_top, area.width(), LINE_HEIGHT), "recall")
    painter.save()
    painter.translate(0, area.bottom())
    painter.rotate(-90)
    centred(painter, QRectF(0, 0, area.height(), LINE_HEIGHT), "precision")
    painter.restore()
