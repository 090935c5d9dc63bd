"""The terms of eq. 3.8, as the density of the top-down sampler's scenes.

Objects are rows as in `inference.state`. Places are per square metre, and angles relative to the
uniform density, so an angle that is NaN, for unknown, is simply summed out. The sampler also keeps
upright objects from overlapping, which has no density in closed form and is left out here.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.compiled import inner, routine
from epviewer.inference.graph import state
from epviewer.inference.graph.state import EDGED, HIGH, LENGTH, LOW, OFFSETS, ROUND, WIDTH, Graph
from epviewer.inference.state import ANGLE, CATEGORY, PARENT, X, Y
from epviewer.priors.graph import GENERATIONS, LEAST_MIDDLE, NEAR_EDGE

ROOT, ABSENT = -1, -2


@inner
def parent_of(objects: Floats, row: int) -> int:
    return int(objects[row, PARENT]) - 1


@inner
def set_parent(objects: Floats, row: int, parent: int) -> None:
    objects[row, PARENT] = parent + 1


@inner
def inset(table: Floats, x: float, y: float) -> float:
    if not table[EDGED]:
        return math.inf
    if table[ROUND]:
        radius = 2 * math.sqrt((x / table[LENGTH]) ** 2 + (y / table[WIDTH]) ** 2)
        return float((1 - radius) * min(table[LENGTH], table[WIDTH]) / 2)
    return float(min(table[LENGTH] / 2 - abs(x), table[WIDTH] / 2 - abs(y)))


@inner
def inward(table: Floats, x: float, y: float) -> float:
    """The direction that leads in from the nearest edge."""
    if not table[EDGED]:
        return math.nan
    if table[ROUND]:
        return math.atan2(-y, -x)
    if table[LENGTH] / 2 - abs(x) < table[WIDTH] / 2 - abs(y):
        return math.pi if x > 0 else 0.0
    return -math.pi / 2 if y > 0 else math.pi / 2


@inner
def facing(graph: Graph, objects: Floats, row: int) -> float:
    if graph.is_round[int(objects[row, CATEGORY])]:
        return inward(graph.table, objects[row, X], objects[row, Y])
    return float(objects[row, ANGLE])


@routine
def log_room(graph: Graph, objects: Floats, parent: int, link: int) -> float:
    """The chance that a child falls on the table. The sampler draws again until it does."""
    x, y, ahead = objects[parent, X], objects[parent, Y], facing(graph, objects, parent)
    if inset(graph.table, x, y) > graph.links[link, HIGH] or math.isnan(ahead):
        return 0.0
    cos, sin, inside = math.cos(ahead), math.sin(ahead), 0
    for k in range(OFFSETS):
        along, left = graph.offsets[link, k, 0], graph.offsets[link, k, 1]
        inside += inset(graph.table, x + cos * along - sin * left, y + sin * along + cos * left) > 0
    return math.log(max(inside, 1) / OFFSETS)


@routine
def log_pose(graph: Graph, objects: Floats, row: int, parent: int) -> float:
    """The density of a child's pose, or the intensity of a root's."""
    category, table = int(objects[row, CATEGORY]), graph.table
    x, y = objects[row, X], objects[row, Y]
    angle = math.nan if graph.is_round[category] else objects[row, ANGLE]
    distance = inset(table, x, y)
    if distance <= 0:
        return -math.inf
    if parent == ROOT:
        rate, strip = graph.roots[category, state.RATE], graph.roots[category, state.STRIP]
        widest = min(table[LENGTH], table[WIDTH]) / 2 - LEAST_MIDDLE
        if table[EDGED] and strip > 0 and strip < widest:
            middle = (1 - 2 * strip / table[LENGTH]) * (1 - 2 * strip / table[WIDTH])
            share = graph.roots[category, state.INNER_SHARE]
            rate *= share / middle if distance >= strip else (1 - share) / (1 - middle)
        total = math.log(max(rate, 1e-12))
        if distance <= NEAR_EDGE and not math.isnan(angle):
            total += graph.roots[category, state.ALIGNMENT] * math.cos(angle - inward(table, x, y))
            total -= graph.roots[category, state.ALIGNMENT_NORM]
        return total

    link, links = graph.link_of[int(objects[parent, CATEGORY]), category], graph.links
    across, along = x - objects[parent, X], y - objects[parent, Y]
    distance = math.sqrt(across * across + along * along)
    if link < 0 or distance <= max(links[link, LOW], 0) or distance >= links[link, HIGH]:
        return -math.inf
    share = (distance - links[link, LOW]) / (links[link, HIGH] - links[link, LOW])
    total = (links[link, state.BETA_A] - 1) * math.log(share) - links[link, state.BETA_NORM]
    total += (links[link, state.BETA_B] - 1) * math.log1p(-share) - math.log(math.tau * distance)
    bearing, ahead, mixture = math.atan2(along, across), facing(graph, objects, parent), 0.0
    if not math.isnan(ahead):
        for k in range(graph.parts[link]):
            cos = math.cos(bearing - ahead - graph.bearings[link, k, 0])
            mixture += math.exp(graph.bearings[link, k, 1] * cos - graph.bearings[link, k, 2])
        total += math.log(mixture / graph.parts[link])
    if not math.isnan(angle):
        cos = math.cos(angle - bearing - links[link, state.TURN])
        total += links[link, state.TURN_CONCENTRATION] * cos - links[link, state.TURN_NORM]
    return float(total - log_room(graph, objects, parent, link))


@routine
def log_poses_below(graph: Graph, objects: Floats, count: int, row: int) -> float:
    """Of an object's children."""
    total = 0.0
    for child in range(count):
        if parent_of(objects, child) == row:
            total += log_pose(graph, objects, child, row)
    return total


@inner
def depth_of(objects: Floats, row: int) -> int:
    depth = 0
    while parent_of(objects, row) >= 0:
        row, depth = parent_of(objects, row), depth + 1
    return depth


@inner
def descends(objects: Floats, row: int, ancestor: int) -> bool:
    """An object descends from itself."""
    while row >= 0 and row != ancestor:
        row = parent_of(objects, row)
    return row == ancestor


@inner
def children(objects: Floats, count: int, row: int, category: int) -> int:
    """Of a category, or with -1 of all."""
    total = 0
    for child in range(count):
        if parent_of(objects, child) == row and category in (-1, int(objects[child, CATEGORY])):
            total += 1
    return total


@routine
def log_family(graph: Graph, objects: Floats, count: int, row: int) -> float:
    """That an object and its descendants have just the children that they have, even if none."""
    total, is_leaf = 0.0, not children(objects, count, row, -1)  # as most are
    for member in range(row if is_leaf else 0, row + 1 if is_leaf else max(count, row + 1)):
        if not descends(objects, member, row):
            continue
        depth = depth_of(objects, member)
        if depth >= GENERATIONS:
            return -math.inf
        for link in range(len(graph.ends) if depth < GENERATIONS - 1 else 0):
            if graph.ends[link, 0] == objects[member, CATEGORY]:
                born = 0 if is_leaf else children(objects, count, member, graph.ends[link, 1])
                total += graph.log_counts[link, born]
    return total


@routine
def log_attached(graph: Graph, objects: Floats, count: int, row: int, parent: int) -> float:
    """What an object and its descendants add under a parent, or as a root.

    It must be a root when this is called. With `count` for its row, it is a newborn.
    """
    if parent >= 0 and (parent_of(objects, parent) == ABSENT or descends(objects, parent, row)):
        return -math.inf
    total = log_pose(graph, objects, row, parent)
    if total == -math.inf:
        return total
    if parent >= 0:
        category = int(objects[row, CATEGORY])
        link = graph.link_of[int(objects[parent, CATEGORY]), category]
        siblings = children(objects, count, parent, category)
        total += graph.log_counts[link, siblings + 1] - graph.log_counts[link, siblings]
    set_parent(objects, row, parent)
    total += log_family(graph, objects, count, row)
    set_parent(objects, row, ROOT)
    return total


@routine
def draw_child(
    graph: Graph, objects: Floats, parent: int, link: int, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """x and y, on the table or not, the distance, and the bearing from where the parent faces."""
    links, part = graph.links, int(rng.random() * graph.parts[link])
    bearing = graph.bearings[link, part, 0] + von_mises(graph.bearings[link, part, 1], rng)
    share = rng.beta(links[link, state.BETA_A], links[link, state.BETA_B])
    distance = links[link, LOW] + (links[link, HIGH] - links[link, LOW]) * share
    ahead = facing(graph, objects, parent)
    turned = math.tau * rng.random() if math.isnan(ahead) else ahead + bearing
    x, y = objects[parent, X], objects[parent, Y]
    return x + distance * math.cos(turned), y + distance * math.sin(turned), distance, bearing


@inner
def von_mises(concentration: float, rng: np.random.Generator) -> float:
    """About zero, by rejection. numba's generators lack it."""
    while True:
        angle = math.tau * (rng.random() - 0.5)
        if rng.random() < math.exp(concentration * (math.cos(angle) - 1)):
            return angle
