"""The Metropolis-Hastings moves of the attributed graph (section 3.4.2).

Births and deaths are proposed equally often, and so are additions and deletions of edges. Only
leaves die.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.compiled import inner, routine
from epviewer.inference.graph.density import (
    ROOT,
    children,
    draw_child,
    log_attached,
    log_pose,
    log_poses_below,
    log_room,
    parent_of,
    set_parent,
    von_mises,
)
from epviewer.inference.graph.state import HIGH, LENGTH, TURN, TURN_CONCENTRATION, WIDTH, Graph
from epviewer.inference.moves import copy_row, nudge_object, size_log_prior
from epviewer.inference.projection import set_box
from epviewer.inference.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    MOST_OBJECTS,
    Chain,
    Evidence,
    View,
    X,
    Y,
)
from epviewer.inference.tallies import evidence_change


@routine
def _birth_log_ratio(
    graph: Graph, objects: Floats, count: int, row: int, parent: int, others: int
) -> float:
    """The prior's ratio over that of the proposals, for a leaf that is born beside some others."""
    ratio = log_attached(graph, objects, count, row, parent) - math.log(others + 1)
    if parent == ROOT:
        return ratio + math.log(2 * len(graph.roots) * graph.table[LENGTH] * graph.table[WIDTH])
    if ratio == -math.inf:
        return ratio
    link = graph.link_of[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    proposal = log_pose(graph, objects, row, parent) + log_room(graph, objects, parent, link)
    return ratio - proposal + math.log(2 * others * len(graph.ends))


@routine
def try_birth(
    graph: Graph, view: View, evidence: Evidence, chain: Chain, rng: np.random.Generator
) -> None:
    """Of a root anywhere, or of a child by any link of any object."""
    row, objects, parent = chain.used[0], chain.objects, ROOT
    if row == MOST_OBJECTS:
        return
    if rng.random() < 0.5:
        objects[row, CATEGORY] = int(rng.random() * len(graph.roots))
        objects[row, X] = graph.table[LENGTH] * (rng.random() - 0.5)
        objects[row, Y] = graph.table[WIDTH] * (rng.random() - 0.5)
        objects[row, ANGLE] = math.tau * rng.random()
    else:
        parent, link = int(rng.random() * row), int(rng.random() * len(graph.ends))
        if row == 0 or len(graph.ends) == 0 or graph.ends[link, 0] != objects[parent, CATEGORY]:
            return
        x, y, _, _ = draw_child(graph, objects, parent, link, rng)
        turn = graph.links[link, TURN] + von_mises(graph.links[link, TURN_CONCENTRATION], rng)
        objects[row, CATEGORY], objects[row, X], objects[row, Y] = graph.ends[link, 1], x, y
        objects[row, ANGLE] = math.atan2(y - objects[parent, Y], x - objects[parent, X]) + turn
    objects[row, LOG_SIZE] = rng.logistic(0.0, view.shapes[int(objects[row, CATEGORY]), 3])
    set_parent(objects, row, ROOT)
    set_box(objects, row, chain.matrix, view.shapes, view.box)
    ratio = _birth_log_ratio(graph, objects, row, row, parent, row)
    if math.log(rng.random()) < ratio + evidence_change(evidence, chain, row, 1, False):
        evidence_change(evidence, chain, row, 1, True)
        set_parent(objects, row, parent)
        chain.used[0] += 1


@routine
def try_death(graph: Graph, evidence: Evidence, chain: Chain, rng: np.random.Generator) -> None:
    count, objects = chain.used[0], chain.objects
    row = int(rng.random() * count)
    if count == 0 or children(objects, count, row, -1):
        return
    parent = parent_of(objects, row)
    set_parent(objects, row, ROOT)
    ratio = _birth_log_ratio(graph, objects, count, row, parent, count - 1)
    set_parent(objects, row, parent)
    if math.log(rng.random()) < evidence_change(evidence, chain, row, -1, False) - ratio:
        evidence_change(evidence, chain, row, -1, True)
        chain.used[0] -= 1
        copy_row(objects, count - 1, row)
        for other in range(count - 1):
            if parent_of(objects, other) == count - 1:
                set_parent(objects, other, row)


@inner
def _may_adopt(graph: Graph, objects: Floats, parent: int, row: int) -> bool:
    link = graph.link_of[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    squared = (objects[row, X] - objects[parent, X]) ** 2 + (
        objects[row, Y] - objects[parent, Y]
    ) ** 2
    return bool(parent != row and link >= 0 and squared < graph.links[link, HIGH] ** 2)


@routine
def try_edge(graph: Graph, chain: Chain, rng: np.random.Generator) -> None:
    """A root is adopted by one of the objects in reach, or a child becomes a root.

    Cycles and excess depth have no density, so such a proposal is refused.
    """
    count, objects = chain.used[0], chain.objects
    if count == 0:
        return
    row = int(rng.random() * count)
    old = parent = parent_of(objects, row)
    candidates = 0
    for other in range(count):
        if _may_adopt(graph, objects, other, row):
            candidates += 1
            if old == ROOT and rng.random() * candidates < 1:
                parent = other
    if parent == ROOT:
        return
    set_parent(objects, row, ROOT)
    gain = log_attached(graph, objects, count, row, parent) + math.log(candidates)
    gain -= log_attached(graph, objects, count, row, ROOT)
    accepted = math.log(rng.random()) < (gain if old == ROOT else -gain)
    set_parent(objects, row, parent if accepted == (old == ROOT) else ROOT)


@routine
def _log_own(graph: Graph, view: View, objects: Floats, count: int, row: int) -> float:
    """All the terms that an object's pose and size are in."""
    own = log_pose(graph, objects, row, parent_of(objects, row))
    return (
        own
        + log_poses_below(graph, objects, count, row)
        + size_log_prior(objects, row, view.shapes)
    )


@routine
def try_pose(
    graph: Graph, view: View, evidence: Evidence, chain: Chain, rng: np.random.Generator
) -> None:
    count, objects = chain.used[0], chain.objects
    if count == 0:
        return
    row = int(rng.random() * count)
    copy_row(objects, row, count)  # the scratch row keeps it as it was
    change = -_log_own(graph, view, objects, count, row)
    nudge_object(objects, row, rng)
    change += _log_own(graph, view, objects, count, row)
    if change == -math.inf:
        copy_row(objects, count, row)
        return
    set_box(objects, row, chain.matrix, view.shapes, view.box)
    change += evidence_change(evidence, chain, count, -1, True)
    if not math.log(rng.random()) < change + evidence_change(evidence, chain, row, 1, False):
        copy_row(objects, count, row)
    evidence_change(evidence, chain, row, 1, True)


@inner
def try_any(
    graph: Graph, view: View, evidence: Evidence, chain: Chain, rng: np.random.Generator
) -> None:
    kind = rng.random()
    if kind < 0.35:
        try_birth(graph, view, evidence, chain, rng)
    elif kind < 0.7:
        try_death(graph, evidence, chain, rng)
    elif kind < 0.8:
        try_edge(graph, chain, rng)
    else:
        try_pose(graph, view, evidence, chain, rng)
