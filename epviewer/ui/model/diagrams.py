"""The master graph (fig. 3.5), the course of learning (3.12), and the data models (5.30 on)."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.priors.graph import GraphPrior, Link
from epviewer.scene.outputs import Outputs
from epviewer.ui import ink, style
from epviewer.ui.plots import Plot, Series, paint_plot, round_up
from epviewer.workspace.survey import Survey

NODE = 40  # pixels of radius
TRUTHS = 170


def mean_count(link: Link) -> float:
    return float(np.average(range(len(link.counts)), weights=link.counts))


def mean_distance(link: Link) -> float:
    """In centimetres."""
    beta = link.distance
    return 100 * (beta.low + (beta.high - beta.low) * beta.a / (beta.a + beta.b))


def paint_master_graph(painter: QPainter, rect: QRectF, survey: Survey) -> None:
    graph, names, column = survey.path[-1], survey.priors.names, ink.Column(painter, rect)
    column.heading(
        "Which objects are laid beside which", "as learned" if survey.tables else "as set"
    )
    column.note(
        "In a circle: how many stand on their own on a square metre. "
        "On an arrow: how many each parent has, and how far away."
    )
    turns = 2 * np.pi * (np.arange(len(names)) + 0.5) / len(names) - np.pi
    room = column.room
    reach = np.array(
        [min(room.width() / 2, room.height()) - 3 * NODE, room.height() / 2 - NODE - 8]
    )
    places = np.column_stack([np.cos(turns), np.sin(turns)]) * reach + room.center().toTuple()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for link in graph.links:
        start, end = (places[names.index(name)] for name in (link.parent, link.child))
        if link.parent == link.child:
            outwards = np.array([math.copysign(1, start[0] - room.center().x()), 0])
            painter.setPen(ink.pen(style.TEXT, 2))
            painter.drawEllipse(QPointF(*(start + outwards * NODE * 1.1)), NODE / 2, NODE / 2)
            label = start + outwards * (NODE * 1.6 + 52)
        else:
            along = (end - start) / np.linalg.norm(end - start)
            aside = 6 * along[::-1] * (1, -1)
            ends = start + along * NODE + aside, end - along * (NODE + 3) + aside
            ink.arrow(painter, QPointF(*ends[0]), QPointF(*ends[1]), QColor(style.TEXT))
            label = ends[0] + 0.35 * (ends[1] - ends[0])
        words = f"{mean_count(link):.2f}, at {mean_distance(link):.0f} cm"
        ink.caption(painter, words, QPointF(label[0] - 44, label[1] - 7), style.PANEL)
    for number, (name, place) in enumerate(zip(names, places, strict=True)):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(style.category_colour(number)))
        painter.drawEllipse(QPointF(*place), NODE, NODE)
        line = QRectF(place[0] - NODE, place[1] - ink.LINE, 2 * NODE, ink.LINE)
        ink.write(painter, line, name, "black", ink.CENTRE, ink.PLAIN, True)
        rate = f"{graph.roots[name].rate:.2f}" if name in graph.roots else "never alone"
        ink.write(painter, line.translated(0, ink.LINE), rate, "black", ink.CENTRE)
        painter.setBrush(Qt.BrushStyle.NoBrush)


def learning_plots(path: Sequence[GraphPrior]) -> list[Plot]:
    def plot(title: str, courses: dict[str, list[float]]) -> Plot:
        steps = np.arange(len(path), dtype=float)
        series = [
            Series(name, style.category_colour(number), steps, np.array(values))
            for number, (name, values) in enumerate(courses.items())
        ]
        top = round_up(max((max(values) for values in courses.values()), default=1))
        return Plot(title, series, max(len(path) - 1, 1), top)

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


def paint_learning(painter: QPainter, rect: QRectF, survey: Survey) -> None:
    width, height = rect.width() / 2, rect.height() / 3
    for number, plot in enumerate(learning_plots(survey.path)):
        row, column = divmod(number, 2)
        own = QRectF(rect.x() + column * width, rect.y() + row * height, width - 12, height - 4)
        paint_plot(painter, own, plot, "iteration")


def paint_outputs(painter: QPainter, rect: QRectF, outputs: Outputs, of_scales: bool) -> None:
    """Each bar is one output, with its proportions stacked."""
    strips, names, column = outputs.categories, outputs.classes, ink.Column(painter, rect)
    colours = [style.FAINT, *map(style.category_colour, range(len(names) - 1))]
    if of_scales:
        strips, names = outputs.scales, [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS]
        colours = list(style.LEVELS)
    ink.legend(painter, column.take(ink.LINE + 4), [list(map(ink.Key, names, colours))])
    half, heading = (rect.width() - TRUTHS) / 2, column.take(ink.LINE + 4)
    seen = (
        "ScaleNet's outputs"
        if of_scales
        else "CatNet's outputs, as the model sees them (eighth roots)"
    )
    titles = {
        0: "The annocell holds",
        TRUTHS: seen,
        TRUTHS + half: "Samples of the fitted Dirichlet model",
    }
    for left, words in titles.items():
        ink.write(painter, heading.adjusted(left, 0, 0, 0), words, bold=True)
    height = min(column.room.height() / max(len(strips), 1), 70)
    for strip in strips:
        row = column.take(height).adjusted(0, 1, 0, -2)
        ink.write(painter, QRectF(row.x(), row.y(), TRUTHS - 6, row.height()), strip.truth)
        for left, shares in ((TRUTHS, strip.real), (TRUTHS + half, strip.sampled)):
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
