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
    CHILD_CATEGORY,
    MAX_DISTANCE,
    MIN_DISTANCE,
    OFFSET_COUNT,
    PARENT_CATEGORY,
    TABLE_HAS_EDGES,
    GraphArrays,
)
from epviewer.inference.kernels.jit import inline_kernel, kernel, subkernel
from epviewer.inference.kernels.state import ANGLE, CATEGORY, X, Y
from epviewer.priors.graph import EDGE_ALIGNMENT_DISTANCE, GENERATIONS

HISTOGRAM_BINS = 72
INSET_BIN_WIDTH = 0.01  # metres
MIN_VISIBLE_CHILD_SHARE = 0.9  # of where a parent's children could be, for their number to count
MAX_IMPUTED_DRAWS = 20
GOLDEN_ANGLE = 2.4  # radians: its multiples spread evenly around the circle


class GraphHistograms(NamedTuple):
    """The counts to which the graph is fitted, with a row for each category or link.

    Angles run from zero to a full turn, and distances over their link's range.
    """

    insets: Floats  # of the roots, by category
    alignments: Floats
    child_counts: Floats  # by link
    distances: Floats
    bearings: Floats
    turns: Floats


def empty_histograms(graph: GraphArrays) -> GraphHistograms:
    by_category = (len(graph.root_parameters), HISTOGRAM_BINS)
    by_link = (len(graph.link_categories), HISTOGRAM_BINS)
    return GraphHistograms(
        insets=np.zeros(by_category),
        alignments=np.zeros(by_category),
        child_counts=np.zeros(graph.log_counts.shape),
        distances=np.zeros(by_link),
        bearings=np.zeros(by_link),
        turns=np.zeros(by_link),
    )


@inline_kernel
def _add_angle(histogram: Floats, row: int, angle: float, weight: float) -> None:
    if not math.isnan(angle):
        histogram[row, int(angle / math.tau % 1 * HISTOGRAM_BINS) % HISTOGRAM_BINS] += weight


@inline_kernel
def _is_in_photo(half_planes: Floats, x: float, y: float) -> bool:
    for edge in range(len(half_planes)):
        if half_planes[edge, 0] * x + half_planes[edge, 1] * y + half_planes[edge, 2] < 0:
            return False
    return True


@subkernel
def _children_mostly_visible(
    graph: GraphArrays, half_planes: Floats, objects: Floats, parent: int, link: int
) -> bool:
    """Whether the photo shows nearly all of the table where a parent's children could be."""
    facing = facing_direction(graph, objects, parent)
    on_table_count = 0
    visible_count = 0
    for offset in range(OFFSET_COUNT):
        angle = GOLDEN_ANGLE * offset if math.isnan(facing) else facing
        ahead = graph.child_offsets[link, offset, 0]
        left = graph.child_offsets[link, offset, 1]
        x = objects[parent, X] + math.cos(angle) * ahead - math.sin(angle) * left
        y = objects[parent, Y] + math.sin(angle) * ahead + math.cos(angle) * left
        if distance_inside_edge(graph.table, x, y) > 0:
            on_table_count += 1
            if _is_in_photo(half_planes, x, y):
                visible_count += 1
    return visible_count >= MIN_VISIBLE_CHILD_SHARE * on_table_count


@subkernel
def _could_be_seen(
    graph: GraphArrays, half_planes: Floats, objects: Floats, row: int, x: float, y: float
) -> bool:
    """Whether an object could have been put at another position, and been seen there."""
    radius = graph.radii[int(objects[row, CATEGORY])]
    if radius > 0:  # upright objects may not overlap
        for other in range(len(objects)):
            other_radius = graph.radii[int(objects[other, CATEGORY])]
            distance = math.hypot(x - objects[other, X], y - objects[other, Y])
            if other != row and other_radius > 0 and distance < radius + other_radius:
                return False
    return distance_inside_edge(graph.table, x, y) > 0 and _is_in_photo(half_planes, x, y)


@subkernel
def _add_child(
    graph: GraphArrays,
    half_planes: Floats,
    objects: Floats,
    row: int,
    histograms: GraphHistograms,
    weight: float,
    rng: np.random.Generator,
) -> None:
    """Count a child's distance, bearing and turn.

    Only children that fitted on the table are seen. The draws that did not are imputed.
    """
    parent = parent_of(objects, row)
    category = int(objects[row, CATEGORY])
    link = graph.link_index[int(objects[parent, CATEGORY]), category]
    facing = facing_direction(graph, objects, parent)
    dx = objects[row, X] - objects[parent, X]
    dy = objects[row, Y] - objects[parent, Y]
    distance = math.hypot(dx, dy)
    bearing = math.atan2(dy, dx) - facing
    if not graph.is_round[category]:
        _add_angle(histograms.turns, link, objects[row, ANGLE] - math.atan2(dy, dx), weight)
    low, high = graph.link_parameters[link, MIN_DISTANCE], graph.link_parameters[link, MAX_DISTANCE]
    for _ in range(MAX_IMPUTED_DRAWS):
        distance_bin = int((distance - low) / (high - low) * HISTOGRAM_BINS)
        histograms.distances[link, min(distance_bin, HISTOGRAM_BINS - 1)] += weight
        if not math.isnan(facing):
            _add_angle(histograms.bearings, link, bearing, weight)
        x, y, distance, bearing = sample_child_position(graph, objects, parent, link, rng)
        if _could_be_seen(graph, half_planes, objects, row, x, y):
            break


@subkernel
def _add_root(
    graph: GraphArrays, objects: Floats, row: int, histograms: GraphHistograms, weight: float
) -> None:
    """Count how far a root is from the table's edge, and its angle to that edge."""
    category = int(objects[row, CATEGORY])
    x, y = objects[row, X], objects[row, Y]
    inset = distance_inside_edge(graph.table, x, y)
    histograms.insets[category, min(int(inset / INSET_BIN_WIDTH), HISTOGRAM_BINS - 1)] += weight
    if inset <= EDGE_ALIGNMENT_DISTANCE and not graph.is_round[category]:
        angle = objects[row, ANGLE] - inward_direction(graph.table, x, y)
        _add_angle(histograms.alignments, category, angle, weight)


@kernel
def accumulate_histograms(
    graph: GraphArrays,
    half_planes: Floats,
    objects: Floats,
    burn_in_sweeps: int,
    sweeps: int,
    histograms: GraphHistograms,
    rng: np.random.Generator,
) -> None:
    """Sample one table's links, and add their mean counts to `histograms`.

    `half_planes` has lines a x + b y + c, which are positive where the photo shows the table.
    """
    count = len(objects)
    link_count = len(graph.link_categories)
    weight = 1 / sweeps
    children_visible = np.zeros((count, link_count), np.bool_)
    for row in range(count):
        for link in range(link_count):
            if graph.link_categories[link, PARENT_CATEGORY] == objects[row, CATEGORY]:
                children_visible[row, link] = _children_mostly_visible(
                    graph, half_planes, objects, row, link
                )
    for sweep in range(-burn_in_sweeps, sweeps):
        for row in range(count):
            resample_parent(graph, objects, row, -math.inf, rng)
        if sweep < 0:
            continue
        for row in range(count):
            if parent_of(objects, row) >= 0:
                _add_child(graph, half_planes, objects, row, histograms, weight, rng)
            elif graph.table[TABLE_HAS_EDGES]:
                _add_root(graph, objects, row, histograms, weight)
            if depth_of(objects, row) >= GENERATIONS - 1:  # it could have no children
                continue
            for link in range(link_count):
                if children_visible[row, link]:
                    category = graph.link_categories[link, CHILD_CATEGORY]
                    child_count = count_children(objects, count, row, category)
                    histograms.child_counts[link, child_count] += weight
