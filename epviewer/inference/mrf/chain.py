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
from epviewer.inference.kernels.projection import project_object_box, set_projection_matrix
from epviewer.inference.mrf.increments import commit_object, likelihood_delta, total_log_likelihood
from epviewer.inference.mrf.moves import set_focus, try_birth, try_camera_move, try_death, try_shift
from epviewer.inference.mrf.state import (
    MAX_OBJECTS,
    OBJECT_COLUMNS,
    AnswerLikelihoods,
    ChainState,
    FieldLattice,
    PhotoConstants,
    empty_chain_state,
)

WHOLE_TABLE_SHARE = 0.1  # of a round's moves; the rest stay in the part that the photo shows
CAMERA_MOVES_PER_ROUND = 2  # a round


@inline_kernel
def _copy_rows(source: Floats, count: int, target: Floats, start: int) -> None:
    for row in range(count):
        for k in range(OBJECT_COLUMNS):
            target[start + row, k] = source[row, k]


@inline_kernel
def load_scene(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    camera: Floats,
    objects: Floats,
    graph: GraphArrays | None,
) -> None:
    """Put a scene into a chain, and count its tallies afresh."""
    chain.block_counts[:] = 0
    chain.cell_counts[:] = 0
    chain.cell_totals[:] = 0
    chain.cell_side_sums[:] = 0.0
    chain.annoints[:] = 0
    chain.scale_cases[:] = EMPTY_CASE
    for k in range(len(camera)):
        chain.camera[k] = camera[k]
    set_projection_matrix(chain.projection, camera, view.photo_box)
    chain.object_count[0] = len(objects)
    _copy_rows(objects, len(objects), chain.objects, 0)
    for row in range(len(objects)):
        project_object_box(
            chain.objects, row, chain.projection, view.category_sizes, view.photo_box
        )
        if graph is None:
            commit_object(lattice, evidence, chain, row, 1)
        else:
            likelihood_delta(evidence, chain, row, 1, True)


@inline_kernel
def _run_round(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    moves: int,
    in_view: bool,
    rng: np.random.Generator,
    graph: GraphArrays | None,
) -> None:
    """Without `in_view` the camera plays no part, and every move may touch any site."""
    for _ in range(CAMERA_MOVES_PER_ROUND if in_view and not view.camera_known else 0):
        try_camera_move(lattice, view, evidence, chain, rng)
    if graph is None:
        _move_field(lattice, view, evidence, chain, moves, in_view, rng)
    else:
        for _ in range(moves):
            try_random_move(graph, view, evidence, chain, rng)


@inline_kernel
def _move_field(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    moves: int,
    in_view: bool,
    rng: np.random.Generator,
) -> None:
    sites, first = set_focus(lattice, view, chain, True)
    for move in range(moves):
        if in_view and move == int(moves * WHOLE_TABLE_SHARE):
            sites, first = set_focus(lattice, view, chain, False)
        kind = rng.random()
        if kind < 0.4:
            try_birth(lattice, view, evidence, chain, sites, first, rng)
        elif kind < 0.8:
            try_death(lattice, view, evidence, chain, sites, first, rng)
        else:
            try_shift(lattice, view, evidence, chain, first, rng)


@kernel
def advance_particle(
    lattice: FieldLattice,
    view: PhotoConstants,
    before: AnswerLikelihoods,
    after: AnswerLikelihoods,
    camera: Floats,
    objects: Floats,
    stages: int,
    stage_rounds: int,
    samples: int,
    moves: int,
    in_view: bool,
    rng: np.random.Generator,
    graph: GraphArrays | None,
) -> tuple[float, Floats, Floats, Ints]:
    """Take a scene from the posterior under `before` to the one under `after`, then sample.

    Returns the log of the factor by which the particle's weight grows, each sample's camera, all
    the samples' objects, and where each sample's objects end.

    A stage looks at the scene after each of its rounds. The weight grows by the mean of their
    likelihood ratios, and the chain goes on from one drawn in proportion to its ratio. That is as
    exact as weighing the last scene alone, and much less noisy.
    """
    chain = empty_chain_state(lattice, view)
    news = AnswerLikelihoods(
        after.asked,
        after.by_annoint - before.by_annoint,
        after.by_scale_case - before.by_scale_case,
    )
    now = AnswerLikelihoods(after.asked, before.by_annoint.copy(), before.by_scale_case.copy())
    chosen = np.empty((MAX_OBJECTS, OBJECT_COLUMNS))
    chosen_camera = camera.copy()
    load_scene(lattice, view, now, chain, camera, objects, graph)

    log_growth = 0.0
    reached = 0.0
    for stage in range(stages):
        rise = ((stage + 1) / stages) ** 2 - reached
        total = -math.inf
        count = 0
        for _ in range(stage_rounds):
            _run_round(lattice, view, now, chain, moves, in_view, rng, graph)
            log_ratio = rise * total_log_likelihood(news, chain)
            total = np.logaddexp(total, log_ratio)
            if rng.random() < math.exp(log_ratio - total):
                count = chain.object_count[0]
                chosen_camera = chain.camera.copy()
                _copy_rows(chain.objects, count, chosen, 0)
        log_growth += total - math.log(stage_rounds)
        reached += rise
        _add_share(now, news, rise)
        load_scene(lattice, view, now, chain, chosen_camera, chosen[:count], graph)

    cameras = np.empty((samples, len(camera)))
    sampled = np.empty((samples * MAX_OBJECTS, OBJECT_COLUMNS))
    ends = np.empty(samples, np.int64)
    end = 0
    for sample in range(samples):
        _run_round(lattice, view, now, chain, moves, in_view, rng, graph)
        _copy_rows(chain.objects, chain.object_count[0], sampled, end)
        end += chain.object_count[0]
        ends[sample] = end
        for k in range(len(camera)):
            cameras[sample, k] = chain.camera[k]
    return log_growth, cameras, sampled[:end].copy(), ends


@inline_kernel
def _add_share(evidence: AnswerLikelihoods, news: AnswerLikelihoods, share: float) -> None:
    for cell in range(len(news.asked)):
        if news.asked[cell]:
            for annoint in range(news.by_annoint.shape[1]):
                evidence.by_annoint[cell, annoint] += share * news.by_annoint[cell, annoint]
            for case in range(news.by_scale_case.shape[1]):
                evidence.by_scale_case[cell, case] += share * news.by_scale_case[cell, case]
