"""The master graph (fig. 3.5), the course of learning (3.12), and the data models (5.30 on)."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.priors.graph import GraphPrior, LinkPrior, RootPrior
from epviewer.records.output_samples import DataModelSamples
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.plots import LinePlot, PlotSeries, paint_plot, round_up_axis_limit
from epviewer.ui.painting.primitives import ALIGN_CENTRE, LINE_HEIGHT
from epviewer.workspace.model.model_report import ModelReport

NODE_RADIUS = 40  # pixels, like the other sizes
TRUTH_COLUMN_WIDTH = 170
MAX_STRIP_HEIGHT = 70


def mean_count(link: LinkPrior) -> float:
    """The mean number of children that a parent has by this link."""
    return float(np.average(range(len(link.counts)), weights=link.counts))


def mean_distance(link: LinkPrior) -> float:
    """The mean distance from a parent to its child, in centimetres."""
    beta = link.distance
    return 100 * (beta.low + (beta.high - beta.low) * beta.a / (beta.a + beta.b))


def paint_master_graph(
    painter: QPainter, rect: QRectF, graph: GraphPrior, names: Sequence[str], origin: str
) -> None:
    """Paint a circle for each category, and an arrow for each link from parent to child.

    `origin` says where the graph comes from.
    """
    column = primitives.ColumnPainter(painter, rect)
    column.draw_heading("Which objects are laid beside which", origin)
    column.draw_note(
        "In a circle: how many stand on their own on a square metre. "
        "On an arrow: how many each parent has, and how far away."
    )
    area = column.remaining
    centres = _node_centres(area, len(names))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for link in graph.links:
        parent_centre = centres[names.index(link.parent)]
        if link.parent == link.child:
            x, y = _paint_loop(painter, parent_centre, area)
        else:
            x, y = _paint_arrow(painter, parent_centre, centres[names.index(link.child)])
        text = f"{mean_count(link):.2f}, at {mean_distance(link):.0f} cm"
        primitives.draw_caption(painter, text, QPointF(x - 44, y - 7), style.PANEL)
    for category, (name, centre) in enumerate(zip(names, centres, strict=True)):
        rate_text = f"{graph.roots[name].rate:.2f}" if name in graph.roots else "never alone"
        _paint_node(painter, QPointF(*centre), style.category_colour(category), name, rate_text)


def _node_centres(area: QRectF, count: int) -> Floats:
    """Points (count, 2) round an ellipse, which leaves room at the sides for loops."""
    angles = 2 * np.pi * (np.arange(count) + 0.5) / count - np.pi
    x_radius = min(area.width() / 2, area.height()) - 3 * NODE_RADIUS
    y_radius = area.height() / 2 - NODE_RADIUS - 8
    on_circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.asarray(on_circle * (x_radius, y_radius) + area.center().toTuple())


def _paint_loop(painter: QPainter, centre: Floats, area: QRectF) -> Floats:
    """Paint a link from a node to itself on its outer side, and return where its caption goes."""
    outwards = np.array([math.copysign(1, centre[0] - area.center().x()), 0])
    loop_centre = centre + outwards * NODE_RADIUS * 1.1
    painter.setPen(primitives.cached_pen(style.TEXT, 2))
    painter.drawEllipse(QPointF(*loop_centre), NODE_RADIUS / 2, NODE_RADIUS / 2)
    return np.asarray(centre + outwards * (NODE_RADIUS * 1.6 + 52))


def _paint_arrow(painter: QPainter, parent_centre: Floats, child_centre: Floats) -> Floats:
    """Paint a link between two nodes, and return where its caption goes."""
    direction = (child_centre - parent_centre) / np.linalg.norm(child_centre - parent_centre)
    sideways = 6 * direction[::-1] * (1, -1)  # to keep clear of an arrow that goes the other way
    tail = parent_centre + direction * NODE_RADIUS + sideways
    head = child_centre - direction * (NODE_RADIUS + 3) + sideways
    primitives.draw_arrow(painter, QPointF(*tail), QPointF(*head), QColor(style.TEXT))
    return np.asarray(tail + 0.35 * (head - tail))


def _paint_node(painter: QPainter, centre: QPointF, colour: str, name: str, rate_text: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawEllipse(centre, NODE_RADIUS, NODE_RADIUS)
    upper = QRectF(centre.x() - NODE_RADIUS, centre.y() - LINE_HEIGHT, 2 * NODE_RADIUS, LINE_HEIGHT)
    lower = upper.translated(0, LINE_HEIGHT)
    primitives.draw_text(
        painter, upper, name, "black", ALIGN_CENTRE, primitives.NORMAL_FONT, bold=True
    )
    primitives.draw_text(painter, lower, rate_text, "black", ALIGN_CENTRE)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def learning_plots(history: Sequence[GraphPrior]) -> list[LinePlot]:
    """Six plots of how the graph's parameters moved, from the graph at each iteration."""

    def root_plot(title: str, value_of: Callable[[RootPrior], float]) -> LinePlot:
        values = {
            name: [value_of(graph.roots[name]) for graph in history] for name in history[0].roots
        }
        return _history_plot(title, values, len(history))

    def link_plot(title: str, value_of: Callable[[LinkPrior], float]) -> LinePlot:
        values = {
            f"{link.parent} → {link.child}": [value_of(graph.links[index]) for graph in history]
            for index, link in enumerate(history[0].links)
        }
        return _history_plot(title, values, len(history))

    return [
        root_plot("Roots on a square metre", lambda root: root.rate),
        root_plot("Share of them in the middle", lambda root: root.inner_share),
        link_plot("Children of a parent", mean_count),
        link_plot("Their distance, in cm", mean_distance),
        link_plot("Concentration of their bearing", _mean_bearing_concentration),
        link_plot("Concentration of their direction", lambda link: link.turn.concentration),
    ]


def _mean_bearing_concentration(link: LinkPrior) -> float:
    return float(np.mean([bearing.concentration for bearing in link.bearings]))


def _history_plot(title: str, values_by_name: dict[str, list[float]], length: int) -> LinePlot:
    iterations = np.arange(length, dtype=float)
    series = [
        PlotSeries(name, style.category_colour(index), xs=iterations, ys=np.array(values))
        for index, (name, values) in enumerate(values_by_name.items())
    ]
    max_value = max((max(values) for values in values_by_name.values()), default=1)
    return LinePlot(title, series, x_max=max(length - 1, 1), y_max=round_up_axis_limit(max_value))


def paint_learning(painter: QPainter, rect: QRectF, model_report: ModelReport) -> None:
    """Paint the `learning_plots` in three rows of two."""
    width, height = rect.width() / 2, rect.height() / 3
    for index, plot in enumerate(learning_plots(model_report.graph_history)):
        row, column = divmod(index, 2)
        left, top = rect.x() + column * width, rect.y() + row * height
        paint_plot(painter, QRectF(left, top, width - 12, height - 4), plot, "iteration")


def paint_network_outputs(
    painter: QPainter, rect: QRectF, outputs: DataModelSamples, of_scales: bool
) -> None:
    """Paint CatNet's or ScaleNet's outputs beside samples of their data model.

    There is a row for each ground truth. Each bar is one output, with its proportions stacked.
    """
    if of_scales:
        strips = outputs.scales
        names: Sequence[str] = [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS]
        colours = list(style.LEVEL_COLOURS)
        real_title = "ScaleNet's outputs"
    else:
        strips = outputs.categories
        names = outputs.classes
        colours = [style.MUTED, *map(style.category_colour, range(len(names) - 1))]
        real_title = "CatNet's outputs, as the model sees them (eighth roots)"
    column = primitives.ColumnPainter(painter, rect)
    legend = list(map(primitives.LegendEntry, names, colours))
    primitives.draw_legend(painter, column.take_row(LINE_HEIGHT + 4), [legend])

    strip_width = (rect.width() - TRUTH_COLUMN_WIDTH) / 2
    real_left = TRUTH_COLUMN_WIDTH
    sampled_left = TRUTH_COLUMN_WIDTH + strip_width
    heading = column.take_row(LINE_HEIGHT + 4)
    for left, title in (
        (0, "The annocell holds"),
        (real_left, real_title),
        (sampled_left, "Samples of the fitted Dirichlet model"),
    ):
        primitives.draw_text(painter, heading.adjusted(left, 0, 0, 0), title, bold=True)

    height = min(column.remaining.height() / max(len(strips), 1), MAX_STRIP_HEIGHT)
    for strip in strips:
        row = column.take_row(height).adjusted(0, 1, 0, -2)
        truth_rect = QRectF(row.x(), row.y(), TRUTH_COLUMN_WIDTH - 6, row.height())
        primitives.draw_text(painter, truth_rect, strip.truth)
        bar_width = (strip_width - 12) / len(strip.sampled)
        for left, fractions in ((real_left, strip.real), (sampled_left, strip.sampled)):
            _paint_stacked_bars(painter, row.adjusted(left, 0, 0, 0), bar_width, fractions, colours)


def _paint_stacked_bars(
    painter: QPainter, row: QRectF, bar_width: float, fractions: Floats, colours: list[str]
) -> None:
    """A bar for each row of `fractions` (bars, classes), in the order of their first class."""
    ordered = fractions[np.argsort(fractions[:, 0])]
    for index, tops in enumerate((row.height() * np.cumsum(ordered, axis=1)).tolist()):
        left = row.x() + index * bar_width
        for low, high, colour in zip([0, *tops], tops, colours, strict=False):
            segment = QRectF(left, row.bottom() - high, bar_width - 1, high - low)
            painter.fillRect(segment, QColor(colour))
