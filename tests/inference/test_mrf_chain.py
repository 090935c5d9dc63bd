"""The compiled chain against answers that are known exactly."""

from dataclasses import replace

import numba
import numpy as np
import pytest
import scipy.special
import scipy.stats

from epviewer.geometry import annocells
from epviewer.inference.mrf import state
from epviewer.inference.mrf.chain import advance_particle, load_scene
from epviewer.inference.mrf.increments import field_delta, likelihood_delta, total_log_likelihood
from epviewer.inference.mrf.moves import set_focus, try_birth, try_camera_move, try_death, try_shift
from epviewer.inference.mrf.samples import WeightedSamples
from tests.support.dissertation_fixtures import scene_log_likelihood
from tests.support.tiny_table import NO_OBJECTS, TinyTable, code_of

compiled_code_of = numba.njit(code_of)


@numba.njit
def visit(lattice, view, evidence, chain, birth_share, rng):
    """The Hastings ratios take births and deaths to be proposed equally often."""
    codes = np.zeros(60_000, np.int64)
    sites, first = set_focus(lattice, view, chain, True)
    for sample in range(len(codes)):
        for _ in range(15):
            if rng.random() < birth_share:
                try_birth(lattice, view, evidence, chain, sites, first, rng)
            else:
                try_death(lattice, view, evidence, chain, sites, first, rng)
            try_shift(lattice, view, evidence, chain, first, rng)
        codes[sample] = compiled_code_of(chain.objects[: chain.object_count[0]])
    return codes


def visited(tiny, birth_share, rng):
    chain = state.empty_chain_state(tiny.lattice, tiny.view)
    load_scene(tiny.lattice, tiny.view, tiny.evidence, chain, tiny.camera, NO_OBJECTS, None)
    return visit(tiny.lattice, tiny.view, tiny.evidence, chain, birth_share, rng)


@pytest.mark.parametrize("seed", range(3))
def test_chain_matches_enumeration_on_a_tiny_table(priors, seed):
    rng = np.random.default_rng(seed)
    tiny = TinyTable(priors, rng)
    _, _, objects, ends = tiny.advance(
        state.empty_likelihoods(2), NO_OBJECTS, (3, 2, 60_000, 30), rng
    )
    assert tiny.distance([code_of(scene) for scene in np.split(objects, ends[:-1])]) < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_chain_with_a_wrong_hastings_ratio_is_caught(priors, seed):
    rng = np.random.default_rng(seed)
    tiny = TinyTable(priors, rng)
    assert tiny.distance(visited(tiny, 0.5, rng)) < 0.03
    assert tiny.distance(visited(tiny, 0.57, rng)) > 0.06


def test_marks_keep_their_prior(priors, rng):
    tiny = TinyTable(priors, rng)
    objects = tiny.advance(tiny.evidence, NO_OBJECTS, (0, 0, 3000, 300), rng)[2]
    for kind, spread in enumerate((0.1, 0.3)):
        marks = objects[objects[:, state.CATEGORY] == kind]
        assert scipy.stats.kstest(marks[:, state.LOG_SIZE], "logistic", (0, spread)).pvalue > 1e-3
        assert scipy.stats.kstest(marks[:, state.X] % 0.05, "uniform", (0, 0.05)).pvalue > 1e-3


def test_annealing_weighs_a_particle_by_the_probability_of_the_answers(priors, rng):
    tiny = TinyTable(priors, rng)
    nothing = state.empty_likelihoods(2)
    exact = scipy.special.softmax(tiny.log_prior) @ np.exp(tiny.log_likelihood)
    fixed = tiny.lattice, tiny.view, nothing, nothing, tiny.camera
    _, _, objects, ends = advance_particle(*fixed, NO_OBJECTS, 0, 0, 4000, 100, False, rng, None)
    growths = [
        tiny.advance(nothing, s, (3, 3, 1, 10), rng)[0] for s in np.split(objects, ends[:-1])
    ]
    assert np.exp(growths).mean() == pytest.approx(exact, rel=0.05)


@pytest.fixture
def busy(model, rng):
    """A real table after many moves of every kind, under random answers about half the cells."""
    priors = model.priors
    lattice = model.lattices[3]
    view = state.build_photo_constants(
        np.array([0, 0.1, 1, 0.9]), priors.categories, priors.camera, None
    )
    evidence = state.AnswerLikelihoods(
        rng.random(1036) < 0.5, rng.normal(0, 0.1, (1036, 16)), rng.normal(0, 0.1, (1036, 8))
    )
    chain = state.empty_chain_state(lattice, view)
    camera = np.array([1.2, 0.3, 0.8, 0, 0, 0, 1, 0.5, 0.5])
    load_scene(lattice, view, evidence, chain, camera, NO_OBJECTS, None)
    for round_ in range(60):
        try_camera_move(lattice, view, evidence, chain, rng)
        sites, first = set_focus(lattice, view, chain, round_ % 2 == 0)
        for _ in range(10):
            try_birth(lattice, view, evidence, chain, sites, first, rng)
            try_shift(lattice, view, evidence, chain, first, rng)
            try_death(lattice, view, evidence, chain, sites, first, rng)
    assert chain.object_count[0] > 8
    assert (chain.camera != camera).sum() > 4
    return lattice, view, evidence, chain


def test_local_changes_equal_the_difference_of_whole_recomputations(model, busy):
    lattice, _, evidence, chain = busy
    field = model.fields[3]
    objects = chain.objects[: chain.object_count[0]]

    def totals(rows):
        kinds = rows[:, state.CATEGORY].astype(int)
        seen = rows[:, state.X1] > rows[:, state.X0]
        bits = field.layout.occupancy(kinds, rows[:, [state.X, state.Y]])
        energy = field.layout.features(bits[None])[0] @ field.weights
        return np.array(
            [energy, scene_log_likelihood(evidence, rows[seen, state.X0 :], kinds[seen])]
        )

    assert total_log_likelihood(evidence, chain) == pytest.approx(totals(objects)[1])
    for row in range(len(objects)):
        changes = [
            field_delta(lattice, chain, row, -1, False),
            likelihood_delta(evidence, chain, row, -1, False),
        ]
        expected = totals(np.delete(objects, row, axis=0)) - totals(objects)
        assert changes == pytest.approx(expected, abs=1e-9)


def test_marginals_are_the_weighted_annoints_of_the_samples(busy):
    chain = busy[-1]
    objects = chain.objects[: chain.object_count[0]]
    starts = np.array([0, 5, 5, len(objects)])
    samples = WeightedSamples(
        np.array([0.2, 0.3, 0.5]), np.ones(3), np.zeros((3, 9)), objects, starts
    )
    expected = np.zeros((1036, 16))
    for sample, weight in enumerate(samples.weights):
        rows = samples.sample_objects(sample)
        rows = rows[rows[:, state.X1] > rows[:, state.X0]]
        bits = annocells.annobits(rows[:, state.X0 :], rows[:, state.CATEGORY], 4)
        expected[np.arange(1036), annocells.annoints(bits)] += weight
    assert samples.annoint_marginals(4) == pytest.approx(expected)
    assert replace(samples, object_starts=starts * 0).annoint_marginals(4)[:, 0] == pytest.approx(1)
