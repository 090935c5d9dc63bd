"""The Metropolis-Hastings moves of the attributed graph (section 3.4.2).

Births and deaths are proposed equally often, and so are additions and deletions of edges. Only
leaves die.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.density import (
    ANY_CATEGORY,
    ROOT,
    count_children,
    is_within_reach,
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
    CHILD_CATEGORY,
    PARENT_CATEGORY,
    TABLE_LENGTH,
    TABLE_WIDTH,
    TURN,
    TURN_CONCENTRATION,
    GraphArrays,
)
from epviewer.inference.kernels.jit import inline_kernel, subkernel
from epviewer.inference.kernels.likelihood import likelihood_delta
from epviewer.inference.kernels.projection import project_object_box
from epviewer.inference.kernels.rows import copy_row, perturb_object, size_log_prior
from epviewer.inference.kernels.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    MAX_OBJECTS,
    SIZE_SPREAD,
    AnswerLikelihoods,
    ChainState,
    PhotoConstants,
    X,
    Y,
)

# A uniform draw picks the first move whose bound it is below, or else a move of a pose.
BIRTH_BELOW = 0.35
DEATH_BELOW = 0.7
LINK_MOVE_BELOW = 0.8


@subkernel
def _birth_log_ratio(
    graph: GraphArrays, objects: Floats, count: int, row: int, parent: int, other_count: int
) -> float:
    """The prior's ratio over that of the proposals, for a leaf that is born beside some others."""
    log_ratio = log_attachment_weight(graph, objects, count, row, parent) - math.log(
        other_count + 1
    )
    if parent == ROOT:
        return log_ratio + math.log(
            2 * len(graph.root_parameters) * graph.table[TABLE_LENGTH] * graph.table[TABLE_WIDTH]
        )
    if log_ratio == -math.inf:
        return log_ratio
    link = graph.link_index[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    log_proposal = log_pose_density(graph, objects, row, parent)
    log_proposal += log_child_on_table(graph, objects, parent, link)
    return log_ratio - log_proposal + math.log(2 * other_count * len(graph.link_categories))


@subkernel
def try_birth(
    graph: GraphArrays,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    rng: np.random.Generator,
) -> None:
    """Propose a new root anywhere, or a new child by any link of any object."""
    row = state.object_count[0]
    objects = state.objects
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
            or graph.link_categories[link, PARENT_CATEGORY] != objects[parent, CATEGORY]
        ):
            return
        x, y, _, _ = sample_child_position(graph, objects, parent, link, rng)
        deviation = sample_von_mises(graph.link_parameters[link, TURN_CONCENTRATION], rng)
        turn = graph.link_parameters[link, TURN] + deviation
        objects[row, CATEGORY] = graph.link_categories[link, CHILD_CATEGORY]
        objects[row, X] = x
        objects[row, Y] = y
        objects[row, ANGLE] = math.atan2(y - objects[parent, Y], x - objects[parent, X]) + turn
    size_spread = constants.category_sizes[int(objects[row, CATEGORY]), SIZE_SPREAD]
    objects[row, LOG_SIZE] = rng.logistic(0.0, size_spread)
    set_parent(objects, row, ROOT)
    project_object_box(
        objects, row, state.projection, constants.category_sizes, constants.photo_box
    )
    log_ratio = _birth_log_ratio(graph, objects, row, row, parent, row)
    if math.log(rng.random()) < log_ratio + likelihood_delta(likelihoods, state, row, 1, False):
        likelihood_delta(likelihoods, state, row, 1, True)
        set_parent(objects, row, parent)
        state.object_count[0] += 1


@subkernel
def try_death(
    graph: GraphArrays, likelihoods: AnswerLikelihoods, state: ChainState, rng: np.random.Generator
) -> None:
    """Propose to remove an object, if it is a leaf. The last row then takes its place."""
    count = state.object_count[0]
    objects = state.objects
    row = int(rng.random() * count)
    if count == 0 or count_children(objects, count, row, ANY_CATEGORY) > 0:
        return
    parent = parent_of(objects, row)
    set_parent(objects, row, ROOT)
    log_ratio = _birth_log_ratio(graph, objects, count, row, parent, count - 1)
    set_parent(objects, row, parent)
    if math.log(rng.random()) < likelihood_delta(likelihoods, state, row, -1, False) - log_ratio:
        likelihood_delta(likelihoods, state, row, -1, True)
        state.object_count[0] -= 1
        copy_row(objects, count - 1, row)
        for other in range(count - 1):
            if parent_of(objects, other) == count - 1:
                set_parent(objects, other, row)


@subkernel
def try_link_move(graph: GraphArrays, state: ChainState, rng: np.random.Generator) -> None:
    """A root is adopted by one of the objects in reach, or a child becomes a root.

    Cycles and excess depth have no density, so such a proposal is refused.
    """
    count = state.object_count[0]
    objects = state.objects
    if count == 0:
        return
    row = int(rng.random() * count)
    old_parent = parent = parent_of(objects, row)
    candidate_count = 0
    for other in range(count):
        if other != row and is_within_reach(graph, objects, row, other):
            candidate_count += 1
            if old_parent == ROOT and rng.random() * candidate_count < 1:
                parent = other
    if parent == ROOT:
        return
    set_parent(objects, row, ROOT)
    gain = log_attachment_weight(graph, objects, count, row, parent) + math.log(candidate_count)
    gain -= log_attachment_weight(graph, objects, count, row, ROOT)
    log_draw = math.log(rng.random())
    if old_parent == ROOT:
        new_parent = parent if log_draw < gain else ROOT
    else:
        new_parent = ROOT if log_draw < -gain else parent
    set_parent(objects, row, new_parent)


@subkernel
def _log_object_density(
    graph: GraphArrays, constants: PhotoConstants, objects: Floats, count: int, row: int
) -> float:
    """All the terms of the log prior in which an object's pose and size appear."""
    total = log_pose_density(graph, objects, row, parent_of(objects, row))
    total += log_child_pose_densities(graph, objects, count, row)
    return total + size_log_prior(objects, row, constants.category_sizes)


@subkernel
def try_pose_move(
    graph: GraphArrays,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    rng: np.random.Generator,
) -> None:
    """Propose a symmetric step in one object's position, angle and size."""
    count = state.object_count[0]
    objects = state.objects
    if count == 0:
        return
    row = int(rng.random() * count)
    copy_row(objects, row, count)  # the scratch row keeps it as it was
    change = -_log_object_density(graph, constants, objects, count, row)
    perturb_object(objects, row, rng)
    change += _log_object_density(graph, constants, objects, count, row)
    if change == -math.inf:
        copy_row(objects, count, row)
        return
    project_object_box(
        objects, row, state.projection, constants.category_sizes, constants.photo_box
    )
    change += likelihood_delta(likelihoods, state, count, -1, True)
    if not math.log(rng.random()) < change + likelihood_delta(likelihoods, state, row, 1, False):
        copy_row(objects, count, row)
    likelihood_delta(likelihoods, state, row, 1, True)


@inline_kernel
def try_random_move(
    graph: GraphArrays,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    rng: np.random.Generator,
) -> None:
    """Propose a birth, a death, a change of link or a change of pose."""
    draw = rng.random()
    if draw < BIRTH_BELOW:
        try_birth(graph, constants, likelihoods, state, rng)
    elif draw < DEATH_BELOW:
        try_death(graph, likelihoods, state, rng)
    elif draw < LINK_MOVE_BELOW:
        try_link_move(graph, state, rng)
    else:
        try_pose_move(graph, constants, likelihoods, state, rng)
