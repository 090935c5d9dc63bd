"""The expectation step: sampled links, counted into histograms."""

import math
from typing import NamedTuple

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.density import (
    count_children,
    depth_of,
    distance_inside_edge,
    facing_direction,
    inward_direction,
    parent_of,
    sample_child_position,
)
from epviewer.inference.graph.links import resample_parent
from epviewer.inference.graph.state import (
    MAX_DISTANCE,
    MIN_DISTANCE,
    OFFSET_COUNT,
    TABLE_HAS_EDGES,
    GraphArrays,
)
from epviewer.inference.kernels.jit import inline_kernel, kernel, subkernel
from epviewer.inference.mrf.state import ANGLE, CATEGORY, X, Y
from epviewer.priors.graph import EDGE_ALIGNMENT_DISTANCE, GENERATIONS

HISTOGRAM_BINS = 72
INSET_BIN_WIDTH = 0.01  # metres
MIN_VISIBLE_CHILD_SHARE = 0.9  # of where a parent's children could be, for their number to count
MAX_IMPUTED_DRAWS = 20


class GraphHistograms(NamedTuple):
    """Angles run from zero to a full turn, and distances over their link's range."""

    insets: Floats  # of the roots, by category
    alignments: Floats
    child_counts: Floats  # by link
    distances: Floats
    bearings: Floats
    turns: Floats


def empty_histograms(graph: GraphArrays) -> GraphHistograms:
    by_category = (len(graph.root_parameters), HISTOGRAM_BINS)
    by_link = (len(graph.link_categories), HISTOGRAM_BINS)
    shapes = by_category, by_category, graph.log_counts.shape, by_link, by_link, by_link
    return GraphHistograms(*map(np.zeros, shapes))


@inline_kernel
def _add_angle(histogram: Floats, row: int, angle: float, weight: float) -> None:
    if not math.isnan(angle):
        histogram[row, int(angle / math.tau % 1 * HISTOGRAM_BINS) % HISTOGRAM_BINS] += weight


@inline_kernel
def _in_view(view: Floats, x: float, y: float) -> bool:
    for edge in range(len(view)):
        if view[edge, 0] * x + view[edge, 1] * y + view[edge, 2] < 0:
            return False
    return True


@subkernel
def _mostly_seen(graph: GraphArrays, view: Floats, objects: Floats, parent: int, link: int) -> bool:
    ahead = facing_direction(graph, objects, parent)
    on = 0
    seen = 0
    for k in range(OFFSET_COUNT):
        angle = 2.4 * k if math.isnan(ahead) else ahead  # the golden angle, for any way round
        along = graph.child_offsets[link, k, 0]
        left = graph.child_offsets[link, k, 1]
        x = objects[parent, X] + math.cos(angle) * along - math.sin(angle) * left
        y = objects[parent, Y] + math.sin(angle) * along + math.cos(angle) * left
        if distance_inside_edge(graph.table, x, y) > 0:
            on = on + 1
            seen = seen + _in_view(view, x, y)
    return seen >= MIN_VISIBLE_CHILD_SHARE * on


@subkernel
def _could_be_seen(
    graph: GraphArrays, view: Floats, objects: Floats, row: int, x: float, y: float
) -> bool:
    """Whether an object could have been put at another place, and been seen there."""
    radius = graph.radii[int(objects[row, CATEGORY])]
    for other in range(len(objects) if radius else 0):
        theirs = graph.radii[int(objects[other, CATEGORY])]
        apart = math.hypot(x - objects[other, X], y - objects[other, Y])
        if other != row and theirs > 0 and apart < radius + theirs:
            return False
    return distance_inside_edge(graph.table, x, y) > 0 and _in_view(view, x, y)


@subkernel
def _add_child(
    graph: GraphArrays,
    view: Floats,
    objects: Floats,
    row: int,
    sums: GraphHistograms,
    weight: float,
    rng: np.random.Generator,
) -> None:
    """Only children that fitted on the table are seen. The draws that did not are imputed."""
    parent = parent_of(objects, row)
    category = int(objects[row, CATEGORY])
    link = graph.link_index[int(objects[parent, CATEGORY]), category]
    ahead = facing_direction(graph, objects, parent)
    across = objects[row, X] - objects[parent, X]
    along = objects[row, Y] - objects[parent, Y]
    distance = math.hypot(across, along)
    bearing = math.atan2(along, across) - ahead
    if not graph.is_round[category]:
        _add_angle(sums.turns, link, objects[row, ANGLE] - math.atan2(along, across), weight)
    for _ in range(MAX_IMPUTED_DRAWS):
        share = (distance - graph.link_parameters[link, MIN_DISTANCE]) / (
            graph.link_parameters[link, MAX_DISTANCE] - graph.link_parameters[link, MIN_DISTANCE]
        )
        sums.distances[link, min(int(share * HISTOGRAM_BINS), HISTOGRAM_BINS - 1)] += weight
        _add_angle(sums.bearings, link, bearing + 0 * ahead, weight)
        x, y, distance, bearing = sample_child_position(graph, objects, parent, link, rng)
        if _could_be_seen(graph, view, objects, row, x, y):
            break


@kernel
def accumulate_histograms(
    graph: GraphArrays,
    view: Floats,
    objects: Floats,
    burn: int,
    sweeps: int,
    sums: GraphHistograms,
    rng: np.random.Generator,
) -> None:
    """`view` has lines a x + b y + c, which are positive where the photo shows the table."""
    count = len(objects)
    weight = 1 / sweeps
    table = graph.table
    seen = np.zeros((count, len(graph.link_categories)), np.bool_)
    for row in range(count):
        for link in range(len(graph.link_categories)):
            if graph.link_categories[link, 0] == objects[row, CATEGORY]:
                seen[row, link] = _mostly_seen(graph, view, objects, row, link)
    for sweep in range(-burn, sweeps):
        for row in range(count):
            resample_parent(graph, objects, row, -math.inf, rng)
        for row in range(count if sweep >= 0 else 0):
            category = int(objects[row, CATEGORY])
            x = objects[row, X]
            y = objects[row, Y]
            if parent_of(objects, row) >= 0:
                _add_child(graph, view, objects, row, sums, weight, rng)
            elif table[TABLE_HAS_EDGES]:
                sums.insets[
                    category,
                    min(
                        int(distance_inside_edge(table, x, y) / INSET_BIN_WIDTH), HISTOGRAM_BINS - 1
                    ),
                ] += weight
                if (
                    distance_inside_edge(table, x, y) <= EDGE_ALIGNMENT_DISTANCE
                    and not graph.is_round[category]
                ):
                    _add_angle(
                        sums.alignments,
                        category,
                        objects[row, ANGLE] - inward_direction(table, x, y),
                        weight,
                    )
            for link in range(
                len(graph.link_categories) if depth_of(objects, row) < GENERATIONS - 1 else 0
            ):
                if seen[row, link]:
                    sums.child_counts[
                        link, count_children(objects, count, row, graph.link_categories[link, 1])
                    ] += weight
