"""The expectation step: sampled links, counted into histograms."""

import math
from typing import NamedTuple

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.compiled import inner, kernel, routine
from epviewer.inference.graph.density import (
    children,
    depth_of,
    draw_child,
    facing,
    inset,
    inward,
    parent_of,
)
from epviewer.inference.graph.links import relink
from epviewer.inference.graph.state import EDGED, HIGH, LOW, OFFSETS, Graph
from epviewer.inference.state import ANGLE, CATEGORY, X, Y
from epviewer.priors.graph import GENERATIONS, NEAR_EDGE

BINS = 72
INSET_STEP = 0.01  # metres
MOSTLY_SEEN = 0.9  # of where a parent's children could be, for their number to count
MOST_MISSES = 20


class Histograms(NamedTuple):
    """Angles run from zero to a full turn, and distances over their link's range."""

    insets: Floats  # of the roots, by category
    alignments: Floats
    counts: Floats  # by link
    distances: Floats
    bearings: Floats
    turns: Floats


def empty_histograms(graph: Graph) -> Histograms:
    by_category, by_link = (len(graph.roots), BINS), (len(graph.ends), BINS)
    shapes = by_category, by_category, graph.log_counts.shape, by_link, by_link, by_link
    return Histograms(*map(np.zeros, shapes))


@inner
def _add_angle(histogram: Floats, row: int, angle: float, weight: float) -> None:
    if not math.isnan(angle):
        histogram[row, int(angle / math.tau % 1 * BINS) % BINS] += weight


@inner
def _in_view(view: Floats, x: float, y: float) -> bool:
    for edge in range(len(view)):
        if view[edge, 0] * x + view[edge, 1] * y + view[edge, 2] < 0:
            return False
    return True


@routine
def _mostly_seen(graph: Graph, view: Floats, objects: Floats, parent: int, link: int) -> bool:
    ahead, on, seen = facing(graph, objects, parent), 0, 0
    for k in range(OFFSETS):
        angle = 2.4 * k if math.isnan(ahead) else ahead  # the golden angle, for any way round
        along, left = graph.offsets[link, k, 0], graph.offsets[link, k, 1]
        x = objects[parent, X] + math.cos(angle) * along - math.sin(angle) * left
        y = objects[parent, Y] + math.sin(angle) * along + math.cos(angle) * left
        if inset(graph.table, x, y) > 0:
            on, seen = on + 1, seen + _in_view(view, x, y)
    return seen >= MOSTLY_SEEN * on


@routine
def _could_be_seen(
    graph: Graph, view: Floats, objects: Floats, row: int, x: float, y: float
) -> bool:
    """Whether an object could have been put at another place, and been seen there."""
    radius = graph.radii[int(objects[row, CATEGORY])]
    for other in range(len(objects) if radius else 0):
        theirs = graph.radii[int(objects[other, CATEGORY])]
        apart = math.hypot(x - objects[other, X], y - objects[other, Y])
        if other != row and theirs > 0 and apart < radius + theirs:
            return False
    return inset(graph.table, x, y) > 0 and _in_view(view, x, y)


@routine
def _add_child(
    graph: Graph,
    view: Floats,
    objects: Floats,
    row: int,
    sums: Histograms,
    weight: float,
    rng: np.random.Generator,
) -> None:
    """Only children that fitted on the table are seen. The draws that did not are imputed."""
    parent, category = parent_of(objects, row), int(objects[row, CATEGORY])
    link, ahead = (
        graph.link_of[int(objects[parent, CATEGORY]), category],
        facing(graph, objects, parent),
    )
    across, along = objects[row, X] - objects[parent, X], objects[row, Y] - objects[parent, Y]
    distance, bearing = math.hypot(across, along), math.atan2(along, across) - ahead
    if not graph.is_round[category]:
        _add_angle(sums.turns, link, objects[row, ANGLE] - math.atan2(along, across), weight)
    for _ in range(MOST_MISSES):
        share = (distance - graph.links[link, LOW]) / (
            graph.links[link, HIGH] - graph.links[link, LOW]
        )
        sums.distances[link, min(int(share * BINS), BINS - 1)] += weight
        _add_angle(sums.bearings, link, bearing + 0 * ahead, weight)
        x, y, distance, bearing = draw_child(graph, objects, parent, link, rng)
        if _could_be_seen(graph, view, objects, row, x, y):
            break


@kernel
def add_table(
    graph: Graph,
    view: Floats,
    objects: Floats,
    burn: int,
    sweeps: int,
    sums: Histograms,
    rng: np.random.Generator,
) -> None:
    """`view` has lines a x + b y + c, which are positive where the photo shows the table."""
    count, weight, table = len(objects), 1 / sweeps, graph.table
    seen = np.zeros((count, len(graph.ends)), np.bool_)
    for row in range(count):
        for link in range(len(graph.ends)):
            if graph.ends[link, 0] == objects[row, CATEGORY]:
                seen[row, link] = _mostly_seen(graph, view, objects, row, link)
    for sweep in range(-burn, sweeps):
        for row in range(count):
            relink(graph, objects, row, -math.inf, rng)
        for row in range(count if sweep >= 0 else 0):
            category, x, y = int(objects[row, CATEGORY]), objects[row, X], objects[row, Y]
            if parent_of(objects, row) >= 0:
                _add_child(graph, view, objects, row, sums, weight, rng)
            elif table[EDGED]:
                sums.insets[category, min(int(inset(table, x, y) / INSET_STEP), BINS - 1)] += weight
                if inset(table, x, y) <= NEAR_EDGE and not graph.is_round[category]:
                    _add_angle(
                        sums.alignments, category, objects[row, ANGLE] - inward(table, x, y), weight
                    )
            for link in range(len(graph.ends) if depth_of(objects, row) < GENERATIONS - 1 else 0):
                if seen[row, link]:
                    sums.counts[link, children(objects, count, row, graph.ends[link, 1])] += weight
