"""The compiled chain against answers that are known exactly."""

from dataclasses import replace

import numba
import numpy as np
import pytest
import scipy.special
import scipy.stats

from epviewer.geometry import annocells
from epviewer.inference.kernels import state
from epviewer.inference.kernels.likelihood import likelihood_delta, total_log_likelihood
from epviewer.inference.mrf.chain import advance_particle, load_scene
from epviewer.inference.mrf.increments import field_delta
from epviewer.inference.mrf.moves import set_focus, try_birth, try_camera_move, try_death, try_shift
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.inference.mrf.state import empty_chain_state
from tests.support.dissertation_fixtures import scene_log_likelihood
from tests.support.tiny_table import NO_OBJECTS, TinyTable, code_of

pytestmark = pytest.mark.slow  # they run compiled kernels

compiled_code_of = numba.njit(code_of)


@numba.njit
def visit(lattice, constants, likelihoods, chain_state, birth_share, rng):
    """The Hastings ratios take births and deaths to be proposed equally often."""
    codes = np.zeros(60_000, np.int64)
    site_count, first_row = set_focus(lattice, constants, chain_state, True)
    for sample in range(len(codes)):
        for _ in range(15):
            if rng.random() < birth_share:
                try_birth(lattice, constants, likelihoods, chain_state, site_count, first_row, rng)
            else:
                try_death(lattice, constants, likelihoods, chain_state, site_count, first_row, rng)
            try_shift(lattice, constants, likelihoods, chain_state, first_row, rng)
        codes[sample] = compiled_code_of(chain_state.objects[: chain_state.object_count[0]])
    return codes


def visited_codes(tiny, birth_share, rng):
    chain_state = empty_chain_state(tiny.lattice, tiny.constants)
    load_scene(
        tiny.lattice, tiny.constants, tiny.likelihoods, chain_state, tiny.camera, NO_OBJECTS, None
    )
    return visit(tiny.lattice, tiny.constants, tiny.likelihoods, chain_state, birth_share, rng)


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
    assert tiny.distance(visited_codes(tiny, 0.5, rng)) < 0.03
    assert tiny.distance(visited_codes(tiny, 0.57, rng)) > 0.06


def test_marks_keep_their_prior(priors, rng):
    tiny = TinyTable(priors, rng)
    objects = tiny.advance(tiny.likelihoods, NO_OBJECTS, (0, 0, 3000, 300), rng)[2]
    for category, spread in enumerate((0.1, 0.3)):
        marks = objects[objects[:, state.CATEGORY] == category]
        assert scipy.stats.kstest(marks[:, state.LOG_SIZE], "logistic", (0, spread)).pvalue > 1e-3
        assert scipy.stats.kstest(marks[:, state.X] % 0.05, "uniform", (0, 0.05)).pvalue > 1e-3


def test_annealing_weighs_a_particle_by_the_probability_of_the_answers(priors, rng):
    tiny = TinyTable(priors, rng)
    no_answers = state.empty_likelihoods(2)
    exact = scipy.special.softmax(tiny.log_prior) @ np.exp(tiny.log_likelihood)
    fixed = tiny.lattice, tiny.constants, no_answers, no_answers, tiny.camera
    _, _, objects, ends = advance_particle(*fixed, NO_OBJECTS, 0, 0, 4000, 100, False, rng, None)
    growths = [
        tiny.advance(no_answers, scene, (3, 3, 1, 10), rng)[0]
        for scene in np.split(objects, ends[:-1])
    ]
    assert np.exp(growths).mean() == pytest.approx(exact, rel=0.05)


@pytest.fixture
def busy_chain(model, rng):
    """A real table after many moves of every kind, under random answers about half the cells."""
    priors = model.priors
    lattice = model.lattices[3]
    constants = state.build_photo_constants(
        np.array([0, 0.1, 1, 0.9]), priors.categories, priors.camera, None
    )
    likelihoods = state.AnswerLikelihoods(
        rng.random(1036) < 0.5, rng.normal(0, 0.1, (1036, 16)), rng.normal(0, 0.1, (1036, 8))
    )
    chain_state = empty_chain_state(lattice, constants)
    camera = np.array([1.2, 0.3, 0.8, 0, 0, 0, 1, 0.5, 0.5])
    load_scene(lattice, constants, likelihoods, chain_state, camera, NO_OBJECTS, None)
    for round_index in range(60):
        try_camera_move(lattice, constants, likelihoods, chain_state, rng)
        site_count, first_row = set_focus(lattice, constants, chain_state, round_index % 2 == 0)
        for _ in range(10):
            try_birth(lattice, constants, likelihoods, chain_state, site_count, first_row, rng)
            try_shift(lattice, constants, likelihoods, chain_state, first_row, rng)
            try_death(lattice, constants, likelihoods, chain_state, site_count, first_row, rng)
    assert chain_state.object_count[0] > 8
    assert (chain_state.camera != camera).sum() > 4
    return lattice, constants, likelihoods, chain_state


def test_local_changes_equal_the_difference_of_whole_recomputations(model, busy_chain):
    lattice, _, likelihoods, chain_state = busy_chain
    field = model.fields[3]
    objects = chain_state.objects[: chain_state.object_count[0]]

    def totals(rows):
        categories = rows[:, state.CATEGORY].astype(int)
        in_photo = rows[:, state.X1] > rows[:, state.X0]
        bits = field.layout.occupancy(categories, rows[:, [state.X, state.Y]])
        energy = field.layout.features(bits[None])[0] @ field.weights
        return np.array(
            [
                energy,
                scene_log_likelihood(likelihoods, rows[in_photo, state.X0 :], categories[in_photo]),
            ]
        )

    assert total_log_likelihood(likelihoods, chain_state) == pytest.approx(totals(objects)[1])
    for row in range(len(objects)):
        changes = [
            field_delta(lattice, chain_state, row, -1, False),
            likelihood_delta(likelihoods, chain_state, row, -1, False),
        ]
        expected = totals(np.delete(objects, row, axis=0)) - totals(objects)
        assert changes == pytest.approx(expected, abs=1e-9)


def test_marginals_are_the_weighted_annoints_of_the_samples(busy_chain):
    chain_state = busy_chain[-1]
    objects = chain_state.objects[: chain_state.object_count[0]]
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
