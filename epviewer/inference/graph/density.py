"""The terms of eq. 3.8, as the density of the top-down sampler's scenes.

Objects are rows as in `kernels.state`, of which the first `count` are in use. Positions are per
square metre, and angles relative to the uniform density, so an angle that is NaN, for unknown, is
simply summed out. The sampler also keeps upright objects from overlapping, which has no density in
closed form and is left out here.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.state import (
    ALIGNMENT,
    ALIGNMENT_NORM,
    BEARING_CONCENTRATION,
    BEARING_MEAN,
    BEARING_NORM,
    BETA_A,
    BETA_B,
    BETA_NORM,
    CHILD_CATEGORY,
    INNER_SHARE,
    MAX_DISTANCE,
    MIN_DISTANCE,
    OFFSET_COUNT,
    PARENT_CATEGORY,
    RATE,
    STRIP,
    TABLE_HAS_EDGES,
    TABLE_IS_ROUND,
    TABLE_LENGTH,
    TABLE_WIDTH,
    TURN,
    TURN_CONCENTRATION,
    TURN_NORM,
    GraphArrays,
)
from epviewer.inference.kernels.jit import inline_kernel, subkernel
from epviewer.inference.kernels.state import ANGLE, CATEGORY, PARENT, X, Y
from epviewer.priors.graph import EDGE_ALIGNMENT_DISTANCE, GENERATIONS, MIN_INNER_RADIUS

# In place of a parent's row: the object has no parent, or it is not in the scene at all.
ROOT = -1
ABSENT = -2
ANY_CATEGORY = -1


@inline_kernel
def parent_of(objects: Floats, row: int) -> int:
    """The row of an object's parent, or `ROOT` or `ABSENT`."""
    return int(objects[row, PARENT]) - 1


@inline_kernel
def set_parent(objects: Floats, row: int, parent: int) -> None:
    objects[row, PARENT] = parent + 1


@inline_kernel
def distance_inside_edge(table: Floats, x: float, y: float) -> float:
    """How many metres a point is inside the table's edge. It is negative off the table."""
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
    """The direction in which an object faces. A round one faces in from the nearest edge."""
    if graph.is_round[int(objects[row, CATEGORY])]:
        return inward_direction(graph.table, objects[row, X], objects[row, Y])
    return float(objects[row, ANGLE])


@subkernel
def log_child_on_table(graph: GraphArrays, objects: Floats, parent: int, link: int) -> float:
    """The log probability that a child falls on the table. The sampler redraws until it does."""
    x, y = objects[parent, X], objects[parent, Y]
    facing = facing_direction(graph, objects, parent)
    max_distance = graph.link_parameters[link, MAX_DISTANCE]
    if distance_inside_edge(graph.table, x, y) > max_distance or math.isnan(facing):
        return 0.0
    cos, sin = math.cos(facing), math.sin(facing)
    inside_count = 0
    for offset in range(OFFSET_COUNT):
        ahead = graph.child_offsets[link, offset, 0]
        left = graph.child_offsets[link, offset, 1]
        child_x = x + cos * ahead - sin * left
        child_y = y + sin * ahead + cos * left
        if distance_inside_edge(graph.table, child_x, child_y) > 0:
            inside_count += 1
    return math.log(max(inside_count, 1) / OFFSET_COUNT)


@inline_kernel
def is_within_reach(graph: GraphArrays, objects: Floats, row: int, parent: int) -> bool:
    """Whether a link joins the two objects' categories, and is long enough to join them.

    Nearly all pairs fail this, and it is far quicker than computing their density.
    """
    link = graph.link_index[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    if link < 0:
        return False
    dx = objects[row, X] - objects[parent, X]
    dy = objects[row, Y] - objects[parent, Y]
    return bool(dx**2 + dy**2 < graph.link_parameters[link, MAX_DISTANCE] ** 2)


@subkernel
def log_pose_density(graph: GraphArrays, objects: Floats, row: int, parent: int) -> float:
    """The log density of a child's pose, or the log intensity of a root's."""
    angle = math.nan if graph.is_round[int(objects[row, CATEGORY])] else objects[row, ANGLE]
    inset = distance_inside_edge(graph.table, objects[row, X], objects[row, Y])
    if inset <= 0:
        return -math.inf
    if parent == ROOT:
        return _log_root_intensity(graph, objects, row, angle, inset)
    return _log_child_density(graph, objects, row, angle, parent)


@inline_kernel
def _log_root_intensity(
    graph: GraphArrays, objects: Floats, row: int, angle: float, inset: float
) -> float:
    category = int(objects[row, CATEGORY])
    table = graph.table
    roots = graph.root_parameters
    rate = roots[category, RATE]
    strip = roots[category, STRIP]
    max_strip = min(table[TABLE_LENGTH], table[TABLE_WIDTH]) / 2 - MIN_INNER_RADIUS
    if table[TABLE_HAS_EDGES] and 0 < strip < max_strip:
        inner_area_share = (1 - 2 * strip / table[TABLE_LENGTH]) * (
            1 - 2 * strip / table[TABLE_WIDTH]
        )
        if inset >= strip:
            rate *= roots[category, INNER_SHARE] / inner_area_share
        else:
            rate *= (1 - roots[category, INNER_SHARE]) / (1 - inner_area_share)
    total = math.log(max(rate, 1e-12))
    if inset <= EDGE_ALIGNMENT_DISTANCE and not math.isnan(angle):
        inward = inward_direction(table, objects[row, X], objects[row, Y])
        total += roots[category, ALIGNMENT] * math.cos(angle - inward)
        total -= roots[category, ALIGNMENT_NORM]
    return total


@inline_kernel
def _log_child_density(
    graph: GraphArrays, objects: Floats, row: int, angle: float, parent: int
) -> float:
    """The product of the densities of a child's distance, bearing and turn, as a logarithm."""
    link = graph.link_index[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    if link < 0:
        return -math.inf
    links = graph.link_parameters
    dx = objects[row, X] - objects[parent, X]
    dy = objects[row, Y] - objects[parent, Y]
    distance = math.sqrt(dx * dx + dy * dy)
    low, high = links[link, MIN_DISTANCE], links[link, MAX_DISTANCE]
    if distance <= max(low, 0) or distance >= high:
        return -math.inf
    fraction = (distance - low) / (high - low)
    total = (links[link, BETA_A] - 1) * math.log(fraction) - links[link, BETA_NORM]
    total += (links[link, BETA_B] - 1) * math.log1p(-fraction) - math.log(math.tau * distance)

    direction = math.atan2(dy, dx)
    facing = facing_direction(graph, objects, parent)
    if not math.isnan(facing):
        mixture = 0.0
        for component in range(graph.component_counts[link]):
            cos = math.cos(direction - facing - graph.bearings[link, component, BEARING_MEAN])
            concentration = graph.bearings[link, component, BEARING_CONCENTRATION]
            mixture += math.exp(concentration * cos - graph.bearings[link, component, BEARING_NORM])
        total += math.log(mixture / graph.component_counts[link])
    if not math.isnan(angle):
        cos = math.cos(angle - direction - links[link, TURN])
        total += links[link, TURN_CONCENTRATION] * cos - links[link, TURN_NORM]
    return float(total - log_child_on_table(graph, objects, parent, link))


@subkernel
def log_child_pose_densities(graph: GraphArrays, objects: Floats, count: int, row: int) -> float:
    """The sum of `log_pose_density` over an object's children."""
    total = 0.0
    for child in range(count):
        if parent_of(objects, child) == row:
            total += log_pose_density(graph, objects, child, row)
    return total


@inline_kernel
def depth_of(objects: Floats, row: int) -> int:
    """How many ancestors an object has."""
    depth = 0
    while parent_of(objects, row) >= 0:
        row = parent_of(objects, row)
        depth += 1
    return depth


@inline_kernel
def is_descendant(objects: Floats, row: int, ancestor: int) -> bool:
    """Whether an object descends from another. It also descends from itself."""
    while row >= 0 and row != ancestor:
        row = parent_of(objects, row)
    return row == ancestor


@inline_kernel
def count_children(objects: Floats, count: int, row: int, category: int) -> int:
    """How many children an object has of one category, or of `ANY_CATEGORY`."""
    total = 0
    for child in range(count):
        if parent_of(objects, child) == row and category in (
            ANY_CATEGORY,
            int(objects[child, CATEGORY]),
        ):
            total += 1
    return total


@subkernel
def log_subtree_counts(graph: GraphArrays, objects: Floats, count: int, row: int) -> float:
    """The log probability that an object and its descendants have just the children they have."""
    total = 0.0
    is_leaf = count_children(objects, count, row, ANY_CATEGORY) == 0
    if is_leaf:  # as most are, so the other rows need no visit
        start, end = row, row + 1
    else:
        start, end = 0, max(count, row + 1)
    for member in range(start, end):
        if not is_descendant(objects, member, row):
            continue
        depth = depth_of(objects, member)
        if depth >= GENERATIONS:
            return -math.inf
        if depth == GENERATIONS - 1:  # the last generation draws no children
            continue
        for link in range(len(graph.link_categories)):
            if graph.link_categories[link, PARENT_CATEGORY] == objects[member, CATEGORY]:
                category = graph.link_categories[link, CHILD_CATEGORY]
                child_count = 0 if is_leaf else count_children(objects, count, member, category)
                total += graph.log_counts[link, child_count]
    return total


@subkernel
def log_attachment_weight(
    graph: GraphArrays, objects: Floats, count: int, row: int, parent: int
) -> float:
    """What an object and its descendants add to the log density, under a parent or as a root.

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
    """Draw a child's x, y, distance, and bearing from where its parent faces.

    The position may be off the table.
    """
    links = graph.link_parameters
    component = int(rng.random() * graph.component_counts[link])
    deviation = sample_von_mises(graph.bearings[link, component, BEARING_CONCENTRATION], rng)
    bearing = graph.bearings[link, component, BEARING_MEAN] + deviation
    fraction = rng.beta(links[link, BETA_A], links[link, BETA_B])
    low, high = links[link, MIN_DISTANCE], links[link, MAX_DISTANCE]
    distance = low + (high - low) * fraction
    facing = facing_direction(graph, objects, parent)
    direction = math.tau * rng.random() if math.isnan(facing) else facing + bearing
    x = objects[parent, X] + distance * math.cos(direction)
    y = objects[parent, Y] + distance * math.sin(direction)
    return x, y, distance, bearing


@inline_kernel
def sample_von_mises(concentration: float, rng: np.random.Generator) -> float:
    """Draw an angle about zero, by rejection. numba's generators lack this distribution."""
    while True:
        angle = math.tau * (rng.random() - 0.5)
        if rng.random() < math.exp(concentration * (math.cos(angle) - 1)):
            return angle
