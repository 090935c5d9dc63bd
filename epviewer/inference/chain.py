"""One particle's chain: annealing new answers in, then sampling.

The prior is the lattice's field, unless a graph is given. The two are compiled separately.
"""

import math

import numpy as np

from epviewer.geometry.annocells import EMPTY_CASE
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.compiled import inner, kernel
from epviewer.inference.graph.moves import try_any
from epviewer.inference.graph.state import Graph
from epviewer.inference.moves import set_focus, try_birth, try_camera, try_death, try_shift
from epviewer.inference.projection import set_box, set_matrix
from epviewer.inference.state import (
    COLUMNS,
    MOST_OBJECTS,
    Chain,
    Evidence,
    Lattice,
    View,
    blank_chain,
)
from epviewer.inference.tallies import evidence_change, log_likelihood, tally

WHOLE_TABLE_SHARE = 0.1  # of a round's moves; the rest stay in the part that the photo shows
CAMERA_MOVES = 2  # a round


@inner
def _copy_rows(source: Floats, count: int, target: Floats, start: int) -> None:
    for row in range(count):
        for k in range(COLUMNS):
            target[start + row, k] = source[row, k]


@inner
def load(
    lattice: Lattice,
    view: View,
    evidence: Evidence,
    chain: Chain,
    camera: Floats,
    objects: Floats,
    graph: Graph | None,
) -> None:
    """Put a scene into a chain, and count its tallies afresh."""
    chain.in_block[:] = 0
    chain.held[:] = 0
    chain.held_total[:] = 0
    chain.held_scale[:] = 0.0
    chain.annoints[:] = 0
    chain.cases[:] = EMPTY_CASE
    for k in range(len(camera)):
        chain.camera[k] = camera[k]
    set_matrix(chain.matrix, camera, view.box)
    chain.used[0] = len(objects)
    _copy_rows(objects, len(objects), chain.objects, 0)
    for row in range(len(objects)):
        set_box(chain.objects, row, chain.matrix, view.shapes, view.box)
        if graph is None:
            tally(lattice, evidence, chain, row, 1)
        else:
            evidence_change(evidence, chain, row, 1, True)


@inner
def _run_round(
    lattice: Lattice,
    view: View,
    evidence: Evidence,
    chain: Chain,
    moves: int,
    in_view: bool,
    rng: np.random.Generator,
    graph: Graph | None,
) -> None:
    """Without `in_view` the camera plays no part, and every move may touch any site."""
    for _ in range(CAMERA_MOVES if in_view and not view.camera_known else 0):
        try_camera(lattice, view, evidence, chain, rng)
    if graph is None:
        _move_field(lattice, view, evidence, chain, moves, in_view, rng)
    else:
        for _ in range(moves):
            try_any(graph, view, evidence, chain, rng)


@inner
def _move_field(
    lattice: Lattice,
    view: View,
    evidence: Evidence,
    chain: Chain,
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
def advance(
    lattice: Lattice,
    view: View,
    before: Evidence,
    after: Evidence,
    camera: Floats,
    objects: Floats,
    stages: int,
    stage_rounds: int,
    samples: int,
    moves: int,
    in_view: bool,
    rng: np.random.Generator,
    graph: Graph | None,
) -> tuple[float, Floats, Floats, Ints]:
    """Take a scene from the posterior under `before` to the one under `after`, then sample.

    Returns the log of the factor by which the particle's weight grows, each sample's camera, all
    the samples' objects, and where each sample's objects end.

    A stage looks at the scene after each of its rounds. The weight grows by the mean of their
    likelihood ratios, and the chain goes on from one drawn in proportion to its ratio. That is as
    exact as weighing the last scene alone, and much less noisy.
    """
    chain = blank_chain(lattice, view)
    news = Evidence(
        after.asked, after.by_annoint - before.by_annoint, after.by_case - before.by_case
    )
    now = Evidence(after.asked, before.by_annoint.copy(), before.by_case.copy())
    chosen, chosen_camera = np.empty((MOST_OBJECTS, COLUMNS)), camera.copy()
    load(lattice, view, now, chain, camera, objects, graph)

    log_growth, reached = 0.0, 0.0
    for stage in range(stages):
        rise = ((stage + 1) / stages) ** 2 - reached
        total, count = -math.inf, 0
        for _ in range(stage_rounds):
            _run_round(lattice, view, now, chain, moves, in_view, rng, graph)
            log_ratio = rise * log_likelihood(news, chain)
            total = np.logaddexp(total, log_ratio)
            if rng.random() < math.exp(log_ratio - total):
                count, chosen_camera = chain.used[0], chain.camera.copy()
                _copy_rows(chain.objects, count, chosen, 0)
        log_growth += total - math.log(stage_rounds)
        reached += rise
        _add_share(now, news, rise)
        load(lattice, view, now, chain, chosen_camera, chosen[:count], graph)

    cameras = np.empty((samples, len(camera)))
    sampled, ends = np.empty((samples * MOST_OBJECTS, COLUMNS)), np.empty(samples, np.int64)
    end = 0
    for sample in range(samples):
        _run_round(lattice, view, now, chain, moves, in_view, rng, graph)
        _copy_rows(chain.objects, chain.used[0], sampled, end)
        end += chain.used[0]
        ends[sample] = end
        for k in range(len(camera)):
            cameras[sample, k] = chain.camera[k]
    return log_growth, cameras, sampled[:end].copy(), ends


@inner
def _add_share(evidence: Evidence, news: Evidence, share: float) -> None:
    for cell in range(len(news.asked)):
        if news.asked[cell]:
            for annoint in range(news.by_annoint.shape[1]):
                evidence.by_annoint[cell, annoint] += share * news.by_annoint[cell, annoint]
            for case in range(news.by_case.shape[1]):
                evidence.by_case[cell, case] += share * news.by_case[cell, case]
