"""One particle's chain: annealing new answers in, then sampling.

The prior is the lattice's field, unless a graph is given. The two are compiled separately.
"""

import math

import numpy as np

from epviewer.geometry.annocells import EMPTY_CASE
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.graph.moves import try_random_move
from epviewer.inference.graph.state import GraphArrays
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.likelihood import likelihood_delta, total_log_likelihood
from epviewer.inference.kernels.projection import project_object_box, set_projection_matrix
from epviewer.inference.kernels.state import (
    MAX_OBJECTS,
    OBJECT_COLUMNS,
    AnswerLikelihoods,
    ChainState,
    PhotoConstants,
)
from epviewer.inference.mrf.increments import commit_object
from epviewer.inference.mrf.moves import set_focus, try_birth, try_camera_move, try_death, try_shift
from epviewer.inference.mrf.state import FieldLattice, empty_chain_state

WHOLE_TABLE_SHARE = 0.1  # of a round's moves; the rest stay in the part that the photo shows
CAMERA_MOVES_PER_ROUND = 2
# A uniform draw picks the field's move: a birth below the first, a death below the second.
BIRTH_BELOW = 0.4
DEATH_BELOW = 0.8


@inline_kernel
def _copy_rows(source: Floats, count: int, target: Floats, start: int) -> None:
    for row in range(count):
        for column in range(OBJECT_COLUMNS):
            target[start + row, column] = source[row, column]


@inline_kernel
def load_scene(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    camera: Floats,
    objects: Floats,
    graph: GraphArrays | None,
) -> None:
    """Put a camera and objects into a chain's state, and compute its counts afresh."""
    state.block_counts[:] = 0
    state.cell_counts[:] = 0
    state.cell_totals[:] = 0
    state.cell_side_sums[:] = 0.0
    state.annoints[:] = 0
    state.scale_cases[:] = EMPTY_CASE
    for parameter in range(len(camera)):
        state.camera[parameter] = camera[parameter]
    set_projection_matrix(state.projection, camera, constants.photo_box)
    state.object_count[0] = len(objects)
    _copy_rows(objects, len(objects), state.objects, 0)
    for row in range(len(objects)):
        project_object_box(
            state.objects, row, state.projection, constants.category_sizes, constants.photo_box
        )
        if graph is None:
            commit_object(lattice, likelihoods, state, row, 1)
        else:
            likelihood_delta(likelihoods, state, row, 1, True)


@inline_kernel
def _run_round(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    move_count: int,
    use_camera: bool,
    rng: np.random.Generator,
    graph: GraphArrays | None,
) -> None:
    """Move the camera a few times, then the objects `move_count` times.

    Without `use_camera` the camera plays no part, and every move may touch any site.
    """
    if use_camera and not constants.camera_known:
        for _ in range(CAMERA_MOVES_PER_ROUND):
            try_camera_move(lattice, constants, likelihoods, state, rng)
    if graph is None:
        _move_field(lattice, constants, likelihoods, state, move_count, use_camera, rng)
    else:
        for _ in range(move_count):
            try_random_move(graph, constants, likelihoods, state, rng)


@inline_kernel
def _move_field(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    move_count: int,
    use_camera: bool,
    rng: np.random.Generator,
) -> None:
    """Run the field's moves, first over the whole table and then over the part in the photo."""
    site_count, first_row = set_focus(lattice, constants, state, True)
    for move in range(move_count):
        if use_camera and move == int(move_count * WHOLE_TABLE_SHARE):
            site_count, first_row = set_focus(lattice, constants, state, False)
        draw = rng.random()
        if draw < BIRTH_BELOW:
            try_birth(lattice, constants, likelihoods, state, site_count, first_row, rng)
        elif draw < DEATH_BELOW:
            try_death(lattice, constants, likelihoods, state, site_count, first_row, rng)
        else:
            try_shift(lattice, constants, likelihoods, state, first_row, rng)


@kernel
def advance_particle(
    lattice: FieldLattice,
    constants: PhotoConstants,
    before: AnswerLikelihoods,
    after: AnswerLikelihoods,
    camera: Floats,
    objects: Floats,
    level_count: int,
    rounds_per_level: int,
    sample_count: int,
    move_count: int,
    use_camera: bool,
    rng: np.random.Generator,
    graph: GraphArrays | None,
) -> tuple[float, Floats, Floats, Ints]:
    """Take a scene from the posterior under `before` to the one under `after`, then sample.

    Returns the log of the factor by which the particle's weight grows, each sample's camera, all
    the samples' objects, and where each sample's objects end.

    An annealing level looks at the scene after each of its rounds. The weight grows by the mean of
    their likelihood ratios, and the chain goes on from one drawn in proportion to its ratio. That
    is as exact as weighing the last scene alone, and much less noisy.
    """
    state = empty_chain_state(lattice, constants)
    likelihood_change = AnswerLikelihoods(
        asked=after.asked,
        by_annoint=after.by_annoint - before.by_annoint,
        by_scale_case=after.by_scale_case - before.by_scale_case,
    )
    annealed = AnswerLikelihoods(
        asked=after.asked,
        by_annoint=before.by_annoint.copy(),
        by_scale_case=before.by_scale_case.copy(),
    )
    chosen_objects = np.empty((MAX_OBJECTS, OBJECT_COLUMNS))
    chosen_camera = camera.copy()
    load_scene(lattice, constants, annealed, state, camera, objects, graph)

    log_growth = 0.0
    exponent = 0.0  # how much of the change is annealed in, from 0 to 1
    for level in range(level_count):
        exponent_step = ((level + 1) / level_count) ** 2 - exponent
        log_ratio_sum = -math.inf
        chosen_count = 0
        for _ in range(rounds_per_level):
            _run_round(lattice, constants, annealed, state, move_count, use_camera, rng, graph)
            log_ratio = exponent_step * total_log_likelihood(likelihood_change, state)
            log_ratio_sum = np.logaddexp(log_ratio_sum, log_ratio)
            if rng.random() < math.exp(log_ratio - log_ratio_sum):
                chosen_count = state.object_count[0]
                chosen_camera = state.camera.copy()
                _copy_rows(state.objects, chosen_count, chosen_objects, 0)
        log_growth += log_ratio_sum - math.log(rounds_per_level)
        exponent += exponent_step
        _add_fraction(annealed, likelihood_change, exponent_step)
        load_scene(
            lattice, constants, annealed, state, chosen_camera, chosen_objects[:chosen_count], graph
        )

    cameras = np.empty((sample_count, len(camera)))
    sampled_objects = np.empty((sample_count * MAX_OBJECTS, OBJECT_COLUMNS))
    ends = np.empty(sample_count, np.int64)
    end = 0
    for sample in range(sample_count):
        _run_round(lattice, constants, annealed, state, move_count, use_camera, rng, graph)
        _copy_rows(state.objects, state.object_count[0], sampled_objects, end)
        end += state.object_count[0]
        ends[sample] = end
        for parameter in range(len(camera)):
            cameras[sample, parameter] = state.camera[parameter]
    return log_growth, cameras, sampled_objects[:end].copy(), ends


@inline_kernel
def _add_fraction(
    likelihoods: AnswerLikelihoods, change: AnswerLikelihoods, fraction: float
) -> None:
    """Add a fraction of `change` to `likelihoods`, in place."""
    for cell in range(len(change.asked)):
        if change.asked[cell]:
            for annoint in range(change.by_annoint.shape[1]):
                likelihoods.by_annoint[cell, annoint] += fraction * change.by_annoint[cell, annoint]
            for case in range(change.by_scale_case.shape[1]):
                likelihoods.by_scale_case[cell, case] += fraction * change.by_scale_case[cell, case]
