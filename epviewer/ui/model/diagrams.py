"""The master graph (fig. 3.5), the course of learning (3.12), and the data models (5.30 on)."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.priors.graph import GraphPrior, LinkPrior
from epviewer.records.output_samples import DataModelSamples
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.plots import LinePlot, PlotSeries, paint_plot, round_up_axis_limit
from epviewer.workspace.model.model_report import ModelReport

NODE_RADIUS = 40  # pixels of radius
TRUTH_COLUMN_WIDTH = 170


def mean_count(link: LinkPrior) -> float:
    return float(np.average(range(len(link.counts)), weights=link.counts))


def mean_distance(link: LinkPrior) -> float:
    """In centimetres."""
    beta = link.distance
    return 100 * (beta.low + (beta.high - beta.low) * beta.a / (beta.a + beta.b))


def paint_master_graph(painter: QPainter, rect: QRectF, survey: ModelReport) -> None:
    graph = survey.graph_history[-1]
    names = survey.priors.category_names
    column = primitives.ColumnPainter(painter, rect)
    column.draw_heading(
        "Which objects are laid beside which", "as learned" if survey.tables else "as set"
    )
    column.draw_note(
        "In a circle: how many stand on their own on a square metre. "
        "On an arrow: how many each parent has, and how far away."
    )
    turns = 2 * np.pi * (np.arange(len(names)) + 0.5) / len(names) - np.pi
    room = column.remaining
    reach = np.array(
        [
            min(room.width() / 2, room.height()) - 3 * NODE_RADIUS,
            room.height() / 2 - NODE_RADIUS - 8,
        ]
    )
    places = np.column_stack([np.cos(turns), np.sin(turns)]) * reach + room.center().toTuple()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for link in graph.links:
        start, end = (places[names.index(name)] for name in (link.parent, link.child))
        if link.parent == link.child:
            outwards = np.array([math.copysign(1, start[0] - room.center().x()), 0])
            painter.setPen(primitives.cached_pen(style.TEXT, 2))
            painter.drawEllipse(
                QPointF(*(start + outwards * NODE_RADIUS * 1.1)), NODE_RADIUS / 2, NODE_RADIUS / 2
            )
            label = start + outwards * (NODE_RADIUS * 1.6 + 52)
        else:
            along = (end - start) / np.linalg.norm(end - start)
            aside = 6 * along[::-1] * (1, -1)
            ends = start + along * NODE_RADIUS + aside, end - along * (NODE_RADIUS + 3) + aside
            primitives.draw_arrow(painter, QPointF(*ends[0]), QPointF(*ends[1]), QColor(style.TEXT))
            label = ends[0] + 0.35 * (ends[1] - ends[0])
        words = f"{mean_count(link):.2f}, at {mean_distance(link):.0f} cm"
        primitives.draw_caption(painter, words, QPointF(label[0] - 44, label[1] - 7), style.PANEL)
    for number, (name, place) in enumerate(zip(names, places, strict=True)):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(style.category_colour(number)))
        painter.drawEllipse(QPointF(*place), NODE_RADIUS, NODE_RADIUS)
        line = QRectF(
            place[0] - NODE_RADIUS,
            place[1] - primitives.LINE_HEIGHT,
            2 * NODE_RADIUS,
            primitives.LINE_HEIGHT,
        )
        primitives.draw_text(
            painter, line, name, "black", primitives.ALIGN_CENTRE, primitives.NORMAL_FONT, True
        )
        rate = f"{graph.roots[name].rate:.2f}" if name in graph.roots else "never alone"
        primitives.draw_text(
            painter,
            line.translated(0, primitives.LINE_HEIGHT),
            rate,
            "black",
            primitives.ALIGN_CENTRE,
        )
        painter.setBrush(Qt.BrushStyle.NoBrush)


def learning_plots(path: Sequence[GraphPrior]) -> list[LinePlot]:
    def plot(title: str, courses: dict[str, list[float]]) -> LinePlot:
        steps = np.arange(len(path), dtype=float)
        series = [
            PlotSeries(name, style.category_colour(number), steps, np.array(values))
            for number, (name, values) in enumerate(courses.items())
        ]
        top = round_up_axis_limit(max((max(values) for values in courses.values()), default=1))
        return LinePlot(title, series, max(len(path) - 1, 1), top)

    roots = {name: [graph.roots[name] for graph in path] for name in path[0].roots}
    links = {
        f"{k.parent} → {k.child}": [g.links[n] for g in path] for n, k in enumerate(path[0].links)
    }
    by_link = {
        "Children of a parent": mean_count,
        "Their distance, in cm": mean_distance,
        "Concentration of their bearing": lambda k: float(
            np.mean([b.concentration for b in k.bearings])
        ),
        "Concentration of their direction": lambda k: k.turn.concentration,
    }
    return [
        plot("Roots on a square metre", {n: [r.rate for r in own] for n, own in roots.items()}),
        plot(
            "Share of them in the middle",
            {n: [r.inner_share for r in own] for n, own in roots.items()},
        ),
        *(
            plot(title, {n: list(map(value, own)) for n, own in links.items()})
            for title, value in by_link.items()
        ),
    ]


def paint_learning(painter: QPainter, rect: QRectF, survey: ModelReport) -> None:
    width, height = rect.width() / 2, rect.height() / 3
    for number, plot in enumerate(learning_plots(survey.graph_history)):
        row, column = divmod(number, 2)
        own = QRectF(rect.x() + column * width, rect.y() + row * height, width - 12, height - 4)
        paint_plot(painter, own, plot, "iteration")


def paint_network_outputs(
    painter: QPainter, rect: QRectF, outputs: DataModelSamples, of_scales: bool
) -> None:
    """Each bar is one output, with its proportions stacked."""
    strips = outputs.categories
    names = outputs.classes
    column = primitives.ColumnPainter(painter, rect)
    colours = [style.MUTED, *map(style.category_colour, range(len(names) - 1))]
    if of_scales:
        strips = outputs.scales
        names = [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS]
        colours = list(style.LEVEL_COLOURS)
    primitives.draw_legend(
        painter,
        column.take_row(primitives.LINE_HEIGHT + 4),
        [list(map(primitives.LegendEntry, names, colours))],
    )
    half = (rect.width() - TRUTH_COLUMN_WIDTH) / 2
    heading = column.take_row(primitives.LINE_HEIGHT + 4)
    seen = (
        "ScaleNet's outputs"
        if of_scales
        else "CatNet's outputs, as the model sees them (eighth roots)"
    )
    titles = {
        0: "The annocell holds",
        TRUTH_COLUMN_WIDTH: seen,
        TRUTH_COLUMN_WIDTH + half: "Samples of the fitted Dirichlet model",
    }
    for left, words in titles.items():
        primitives.draw_text(painter, heading.adjusted(left, 0, 0, 0), words, bold=True)
    height = min(column.remaining.height() / max(len(strips), 1), 70)
    for strip in strips:
        row = column.take_row(height).adjusted(0, 1, 0, -2)
        primitives.draw_text(
            painter, QRectF(row.x(), row.y(), TRUTH_COLUMN_WIDTH - 6, row.height()), strip.truth
        )
        for left, shares in (
            (TRUTH_COLUMN_WIDTH, strip.real),
            (TRUTH_COLUMN_WIDTH + half, strip.sampled),
        ):
            _stacks(
                painter,
                row.adjusted(left, 0, 0, 0),
                (half - 12) / len(strip.sampled),
                shares,
                colours,
            )


def _stacks(
    painter: QPainter, row: QRectF, width: float, shares: Floats, colours: list[str]
) -> None:
    ends = row.height() * np.cumsum(shares[np.argsort(shares[:, 0])], axis=1)
    for number, stack in enumerate(ends.tolist()):
        for low, high, colour in zip([0, *stack], stack, colours, strict=False):
            painter.fillRect(
                QRectF(row.x() + number * width, row.bottom() - high, width - 1, high - low),
                QColor(colour),
            )
