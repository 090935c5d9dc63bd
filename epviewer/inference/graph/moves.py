"""The Metropolis-Hastings moves of the attributed graph (section 3.4.2).

Births and deaths are proposed equally often, and so are additions and deletions of edges. Only
leaves die.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.density import (
    ROOT,
    count_children,
    log_attachment_weight,
    log_child_on_table,
    log_child_pose_densities,
    log_pose_density,
    parent_of,
    sample_child_position,
    sample_von_mises,
    set_parent,
)
from epviewer.inference.graph.state import (
    MAX_DISTANCE,
    TABLE_LENGTH,
    TABLE_WIDTH,
    TURN,
    TURN_CONCENTRATION,
    GraphArrays,
)
from epviewer.inference.kernels.jit import inline_kernel, subkernel
from epviewer.inference.kernels.projection import project_object_box
from epviewer.inference.mrf.increments import likelihood_delta
from epviewer.inference.mrf.moves import copy_row, perturb_object, size_log_prior
from epviewer.inference.mrf.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    MAX_OBJECTS,
    AnswerLikelihoods,
    ChainState,
    PhotoConstants,
    X,
    Y,
)


@subkernel
def _birth_log_ratio(
    graph: GraphArrays, objects: Floats, count: int, row: int, parent: int, others: int
) -> float:
    """The prior's ratio over that of the proposals, for a leaf that is born beside some others."""
    ratio = log_attachment_weight(graph, objects, count, row, parent) - math.log(others + 1)
    if parent == ROOT:
        return ratio + math.log(
            2 * len(graph.root_parameters) * graph.table[TABLE_LENGTH] * graph.table[TABLE_WIDTH]
        )
    if ratio == -math.inf:
        return ratio
    link = graph.link_index[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    proposal = log_pose_density(graph, objects, row, parent) + log_child_on_table(
        graph, objects, parent, link
    )
    return ratio - proposal + math.log(2 * others * len(graph.link_categories))


@subkernel
def try_birth(
    graph: GraphArrays,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    rng: np.random.Generator,
) -> None:
    """Of a root anywhere, or of a child by any link of any object."""
    row = chain.object_count[0]
    objects = chain.objects
    parent = ROOT
    if row == MAX_OBJECTS:
        return
    if rng.random() < 0.5:
        objects[row, CATEGORY] = int(rng.random() * len(graph.root_parameters))
        objects[row, X] = graph.table[TABLE_LENGTH] * (rng.random() - 0.5)
        objects[row, Y] = graph.table[TABLE_WIDTH] * (rng.random() - 0.5)
        objects[row, ANGLE] = math.tau * rng.random()
    else:
        parent = int(rng.random() * row)
        link = int(rng.random() * len(graph.link_categories))
        if (
            row == 0
            or len(graph.link_categories) == 0
            or graph.link_categories[link, 0] != objects[parent, CATEGORY]
        ):
            return
        x, y, _, _ = sample_child_position(graph, objects, parent, link, rng)
        turn = graph.link_parameters[link, TURN] + sample_von_mises(
            graph.link_parameters[link, TURN_CONCENTRATION], rng
        )
        objects[row, CATEGORY] = graph.link_categories[link, 1]
        objects[row, X] = x
        objects[row, Y] = y
        objects[row, ANGLE] = math.atan2(y - objects[parent, Y], x - objects[parent, X]) + turn
    objects[row, LOG_SIZE] = rng.logistic(0.0, view.category_sizes[int(objects[row, CATEGORY]), 3])
    set_parent(objects, row, ROOT)
    project_object_box(objects, row, chain.projection, view.category_sizes, view.photo_box)
    ratio = _birth_log_ratio(graph, objects, row, row, parent, row)
    if math.log(rng.random()) < ratio + likelihood_delta(evidence, chain, row, 1, False):
        likelihood_delta(evidence, chain, row, 1, True)
        set_parent(objects, row, parent)
        chain.object_count[0] += 1


@subkernel
def try_death(
    graph: GraphArrays, evidence: AnswerLikelihoods, chain: ChainState, rng: np.random.Generator
) -> None:
    count = chain.object_count[0]
    objects = chain.objects
    row = int(rng.random() * count)
    if count == 0 or count_children(objects, count, row, -1):
        return
    parent = parent_of(objects, row)
    set_parent(objects, row, ROOT)
    ratio = _birth_log_ratio(graph, objects, count, row, parent, count - 1)
    set_parent(objects, row, parent)
    if math.log(rng.random()) < likelihood_delta(evidence, chain, row, -1, False) - ratio:
        likelihood_delta(evidence, chain, row, -1, True)
        chain.object_count[0] -= 1
        copy_row(objects, count - 1, row)
        for other in range(count - 1):
            if parent_of(objects, other) == count - 1:
                set_parent(objects, other, row)


@inline_kernel
def _may_adopt(graph: GraphArrays, objects: Floats, parent: int, row: int) -> bool:
    link = graph.link_index[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    squared = (objects[row, X] - objects[parent, X]) ** 2 + (
        objects[row, Y] - objects[parent, Y]
    ) ** 2
    return bool(
        parent != row and link >= 0 and squared < graph.link_parameters[link, MAX_DISTANCE] ** 2
    )


@subkernel
def try_link_move(graph: GraphArrays, chain: ChainState, rng: np.random.Generator) -> None:
    """A root is adopted by one of the objects in reach, or a child becomes a root.

    Cycles and excess depth have no density, so such a proposal is refused.
    """
    count = chain.object_count[0]
    objects = chain.objects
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
    gain = log_attachment_weight(graph, objects, count, row, parent) + math.log(candidates)
    gain -= log_attachment_weight(graph, objects, count, row, ROOT)
    accepted = math.log(rng.random()) < (gain if old == ROOT else -gain)
    set_parent(objects, row, parent if accepted == (old == ROOT) else ROOT)


@subkernel
def _log_own(
    graph: GraphArrays, view: PhotoConstants, objects: Floats, count: int, row: int
) -> float:
    """All the terms that an object's pose and size are in."""
    own = log_pose_density(graph, objects, row, parent_of(objects, row))
    return (
        own
        + log_child_pose_densities(graph, objects, count, row)
        + size_log_prior(objects, row, view.category_sizes)
    )


@subkernel
def try_pose_move(
    graph: GraphArrays,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    rng: np.random.Generator,
) -> None:
    count = chain.object_count[0]
    objects = chain.objects
    if count == 0:
        return
    row = int(rng.random() * count)
    copy_row(objects, row, count)  # the scratch row keeps it as it was
    change = -_log_own(graph, view, objects, count, row)
    perturb_object(objects, row, rng)
    change += _log_own(graph, view, objects, count, row)
    if change == -math.inf:
        copy_row(objects, count, row)
        return
    project_object_box(objects, row, chain.projection, view.category_sizes, view.photo_box)
    change += likelihood_delta(evidence, chain, count, -1, True)
    if not math.log(rng.random()) < change + likelihood_delta(evidence, chain, row, 1, False):
        copy_row(objects, count, row)
    likelihood_delta(evidence, chain, row, 1, True)


@inline_kernel
def try_random_move(
    graph: GraphArrays,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    rng: np.random.Generator,
) -> None:
    kind = rng.random()
    if kind < 0.35:
        try_birth(graph, view, evidence, chain, rng)
    elif kind < 0.7:
        try_death(graph, evidence, chain, rng)
    elif kind < 0.8:
        try_link_move(graph, chain, rng)
    else:
        try_pose_move(graph, view, evidence, chain, rng)
