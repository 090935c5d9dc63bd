"""The terms of eq. 3.8, as the density of the top-down sampler's scenes.

Objects are rows as in `inference.state`. Places are per square metre, and angles relative to the
uniform density, so an angle that is NaN, for unknown, is simply summed out. The sampler also keeps
upright objects from overlapping, which has no density in closed form and is left out here.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph import state
from epviewer.inference.graph.state import (
    MAX_DISTANCE,
    MIN_DISTANCE,
    OFFSET_COUNT,
    TABLE_HAS_EDGES,
    TABLE_IS_ROUND,
    TABLE_LENGTH,
    TABLE_WIDTH,
    GraphArrays,
)
from epviewer.inference.kernels.jit import inline_kernel, subkernel
from epviewer.inference.mrf.state import ANGLE, CATEGORY, PARENT, X, Y
from epviewer.priors.graph import EDGE_ALIGNMENT_DISTANCE, GENERATIONS, MIN_INNER_RADIUS

ROOT = -1
ABSENT = -2


@inline_kernel
def parent_of(objects: Floats, row: int) -> int:
    return int(objects[row, PARENT]) - 1


@inline_kernel
def set_parent(objects: Floats, row: int, parent: int) -> None:
    objects[row, PARENT] = parent + 1


@inline_kernel
def distance_inside_edge(table: Floats, x: float, y: float) -> float:
    if not table[TABLE_HAS_EDGES]:
        return math.inf
    if table[TABLE_IS_ROUND]:
        radius = 2 * math.sqrt((x / table[TABLE_LENGTH]) ** 2 + (y / table[TABLE_WIDTH]) ** 2)
        return float((1 - radius) * min(table[TABLE_LENGTH], table[TABLE_WIDTH]) / 2)
    return float(min(table[TABLE_LENGTH] / 2 - abs(x), table[TABLE_WIDTH] / 2 - abs(y)))


@inline_kernel
def inward_direction(table: Floats, x: float, y: float) -> float:
    """The direction that leads in from the nearest edge."""
    if not table[TABLE_HAS_EDGES]:
        return math.nan
    if table[TABLE_IS_ROUND]:
        return math.atan2(-y, -x)
    if table[TABLE_LENGTH] / 2 - abs(x) < table[TABLE_WIDTH] / 2 - abs(y):
        return math.pi if x > 0 else 0.0
    return -math.pi / 2 if y > 0 else math.pi / 2


@inline_kernel
def facing_direction(graph: GraphArrays, objects: Floats, row: int) -> float:
    if graph.is_round[int(objects[row, CATEGORY])]:
        return inward_direction(graph.table, objects[row, X], objects[row, Y])
    return float(objects[row, ANGLE])


@subkernel
def log_child_on_table(graph: GraphArrays, objects: Floats, parent: int, link: int) -> float:
    """The chance that a child falls on the table. The sampler draws again until it does."""
    x = objects[parent, X]
    y = objects[parent, Y]
    ahead = facing_direction(graph, objects, parent)
    if distance_inside_edge(graph.table, x, y) > graph.link_parameters[
        link, MAX_DISTANCE
    ] or math.isnan(ahead):
        return 0.0
    cos = math.cos(ahead)
    sin = math.sin(ahead)
    inside = 0
    for k in range(OFFSET_COUNT):
        along = graph.child_offsets[link, k, 0]
        left = graph.child_offsets[link, k, 1]
        inside += (
            distance_inside_edge(
                graph.table, x + cos * along - sin * left, y + sin * along + cos * left
            )
            > 0
        )
    return math.log(max(inside, 1) / OFFSET_COUNT)


@subkernel
def log_pose_density(graph: GraphArrays, objects: Floats, row: int, parent: int) -> float:
    """The density of a child's pose, or the intensity of a root's."""
    category = int(objects[row, CATEGORY])
    table = graph.table
    x, y = objects[row, X], objects[row, Y]
    angle = math.nan if graph.is_round[category] else objects[row, ANGLE]
    distance = distance_inside_edge(table, x, y)
    if distance <= 0:
        return -math.inf
    if parent == ROOT:
        rate = graph.root_parameters[category, state.RATE]
        strip = graph.root_parameters[category, state.STRIP]
        widest = min(table[TABLE_LENGTH], table[TABLE_WIDTH]) / 2 - MIN_INNER_RADIUS
        if table[TABLE_HAS_EDGES] and strip > 0 and strip < widest:
            middle = (1 - 2 * strip / table[TABLE_LENGTH]) * (1 - 2 * strip / table[TABLE_WIDTH])
            share = graph.root_parameters[category, state.INNER_SHARE]
            rate *= share / middle if distance >= strip else (1 - share) / (1 - middle)
        total = math.log(max(rate, 1e-12))
        if distance <= EDGE_ALIGNMENT_DISTANCE and not math.isnan(angle):
            total += graph.root_parameters[category, state.ALIGNMENT] * math.cos(
                angle - inward_direction(table, x, y)
            )
            total -= graph.root_parameters[category, state.ALIGNMENT_NORM]
        return total

    link = graph.link_index[int(objects[parent, CATEGORY]), category]
    links = graph.link_parameters
    across = x - objects[parent, X]
    along = y - objects[parent, Y]
    distance = math.sqrt(across * across + along * along)
    if (
        link < 0
        or distance <= max(links[link, MIN_DISTANCE], 0)
        or distance >= links[link, MAX_DISTANCE]
    ):
        return -math.inf
    share = (distance - links[link, MIN_DISTANCE]) / (
        links[link, MAX_DISTANCE] - links[link, MIN_DISTANCE]
    )
    total = (links[link, state.BETA_A] - 1) * math.log(share) - links[link, state.BETA_NORM]
    total += (links[link, state.BETA_B] - 1) * math.log1p(-share) - math.log(math.tau * distance)
    bearing = math.atan2(along, across)
    ahead = facing_direction(graph, objects, parent)
    mixture = 0.0
    if not math.isnan(ahead):
        for k in range(graph.component_counts[link]):
            cos = math.cos(bearing - ahead - graph.bearings[link, k, 0])
            mixture += math.exp(graph.bearings[link, k, 1] * cos - graph.bearings[link, k, 2])
        total += math.log(mixture / graph.component_counts[link])
    if not math.isnan(angle):
        cos = math.cos(angle - bearing - links[link, state.TURN])
        total += links[link, state.TURN_CONCENTRATION] * cos - links[link, state.TURN_NORM]
    return float(total - log_child_on_table(graph, objects, parent, link))


@subkernel
def log_child_pose_densities(graph: GraphArrays, objects: Floats, count: int, row: int) -> float:
    """Of an object's children."""
    total = 0.0
    for child in range(count):
        if parent_of(objects, child) == row:
            total += log_pose_density(graph, objects, child, row)
    return total


@inline_kernel
def depth_of(objects: Floats, row: int) -> int:
    depth = 0
    while parent_of(objects, row) >= 0:
        row = parent_of(objects, row)
        depth = depth + 1
    return depth


@inline_kernel
def is_descendant(objects: Floats, row: int, ancestor: int) -> bool:
    """An object descends from itself."""
    while row >= 0 and row != ancestor:
        row = parent_of(objects, row)
    return row == ancestor


@inline_kernel
def count_children(objects: Floats, count: int, row: int, category: int) -> int:
    """Of a category, or with -1 of all."""
    total = 0
    for child in range(count):
        if parent_of(objects, child) == row and category in (-1, int(objects[child, CATEGORY])):
            total += 1
    return total


@subkernel
def log_subtree_counts(graph: GraphArrays, objects: Floats, count: int, row: int) -> float:
    """That an object and its descendants have just the children that they have, even if none."""
    total = 0.0
    is_leaf = not count_children(objects, count, row, -1)  # as most are
    for member in range(row if is_leaf else 0, row + 1 if is_leaf else max(count, row + 1)):
        if not is_descendant(objects, member, row):
            continue
        depth = depth_of(objects, member)
        if depth >= GENERATIONS:
            return -math.inf
        for link in range(len(graph.link_categories) if depth < GENERATIONS - 1 else 0):
            if graph.link_categories[link, 0] == objects[member, CATEGORY]:
                born = (
                    0
                    if is_leaf
                    else count_children(objects, count, member, graph.link_categories[link, 1])
                )
                total += graph.log_counts[link, born]
    return total


@subkernel
def log_attachment_weight(
    graph: GraphArrays, objects: Floats, count: int, row: int, parent: int
) -> float:
    """What an object and its descendants add under a parent, or as a root.

    It must be a root when this is called. With `count` for its row, it is a newborn.
    """
    if parent >= 0 and (
        parent_of(objects, parent) == ABSENT or is_descendant(objects, parent, row)
    ):
        return -math.inf
    total = log_pose_density(graph, objects, row, parent)
    if total == -math.inf:
        return total
    if parent >= 0:
        category = int(objects[row, CATEGORY])
        link = graph.link_index[int(objects[parent, CATEGORY]), category]
        siblings = count_children(objects, count, parent, category)
        total += graph.log_counts[link, siblings + 1] - graph.log_counts[link, siblings]
    set_parent(objects, row, parent)
    total += log_subtree_counts(graph, objects, count, row)
    set_parent(objects, row, ROOT)
    return total


@subkernel
def sample_child_position(
    graph: GraphArrays, objects: Floats, parent: int, link: int, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """x and y, on the table or not, the distance, and the bearing from where the parent faces."""
    links = graph.link_parameters
    part = int(rng.random() * graph.component_counts[link])
    bearing = graph.bearings[link, part, 0] + sample_von_mises(graph.bearings[link, part, 1], rng)
    share = rng.beta(links[link, state.BETA_A], links[link, state.BETA_B])
    distance = (
        links[link, MIN_DISTANCE] + (links[link, MAX_DISTANCE] - links[link, MIN_DISTANCE]) * share
    )
    ahead = facing_direction(graph, objects, parent)
    turned = math.tau * rng.random() if math.isnan(ahead) else ahead + bearing
    x, y = objects[parent, X], objects[parent, Y]
    return x + distance * math.cos(turned), y + distance * math.sin(turned), distance, bearing


@inline_kernel
def sample_von_mises(concentration: float, rng: np.random.Generator) -> float:
    """About zero, by rejection. numba's generators lack it."""
    while True:
        angle = math.tau * (rng.random() - 0.5)
        if rng.random() < math.exp(concentration * (math.cos(angle) - 1)):
            return angle
