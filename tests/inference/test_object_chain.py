"""The maths of the default recipe, each part against an answer that is worked out another way."""

import itertools

import numpy as np
import pytest
import scipy.stats
from scipy.special import expit, logit

from epviewer.geometry import boxes
from epviewer.inference.objects import chain, posterior, state, visibility
from epviewer.inference.sightings import information, sampler_inputs
from epviewer.inference.sightings.answer_model import (
    OBJECTNESS_GRID,
    OUTCOME_EDGES,
    REAL_PROBABILITIES,
)
from epviewer.inference.sightings.answerer import (
    SightingAnswerer,
    answer_from_sightings,
    empty_answers,
)
from epviewer.records.answers import Sightings
from tests.support.default_fixtures import FRAME, GLASS, fake_patch_detector
from tests.support.reference_chain import ReferenceChain

pytestmark = pytest.mark.slow  # they run compiled kernels


def set_up_chain(model, answers):
    constants = sampler_inputs.build_object_constants(model.category_models, FRAME.photo_box)
    patch_regions = visibility.build_patch_regions(FRAME)
    observations = sampler_inputs.build_observations(
        answers, patch_regions, model.category_models, constants
    )
    (empty_state,) = posterior.empty_chain_states(constants, 1)
    count = len(observations.answer_indices)
    chain_state = empty_state._replace(
        objects=np.zeros((count, empty_state.objects.shape[1])), assignments=np.full(count, -1)
    )
    return constants, observations, chain_state


def exact_explanations(model, constants, observations, rng):
    """Two answers with a sighting each: the chance of none, either, both apart or
    both of one object. The box is integrated out by importance sampling."""
    category_model = model.category_models[GLASS]
    centre = observations.boxes.mean(axis=0)
    proposal = scipy.stats.multivariate_t(
        centre, np.diag(np.tile(boxes.sides(centre), 2) * 0.2) ** 2, 3
    )
    object_boxes = proposal.rvs(60_000, rng)
    object_boxes = object_boxes[(boxes.sides(object_boxes) > 0).all(axis=1)]
    sides = boxes.sides(object_boxes)
    logistic = np.sqrt(3) / np.pi
    size = np.log(sides).mean(axis=1)
    aspect = np.log(sides[:, 1] / sides[:, 0])
    density = scipy.stats.logistic.pdf(
        size, category_model.log_size[0], logistic * category_model.log_size[1]
    )
    density *= scipy.stats.logistic.pdf(
        aspect, category_model.log_aspect[0], logistic * category_model.log_aspect[1]
    )
    density *= (
        category_model.objects_per_photo
        / boxes.area(constants.photo_box)
        / sides.prod(axis=1)
        / proposal.pdf(object_boxes)
    )
    prior = density[:, None] * category_model.emission.objectness_prior / 60_000
    missed = []
    sighted = []
    for row, visibilities in enumerate(
        visibility.classify_visibilities(
            observations.patch_regions, boxes.intersection(object_boxes, constants.photo_box)
        ).T
    ):
        part = boxes.intersection(object_boxes, observations.patch_regions[row, :4])
        scales = observations.error_scales[row] * np.tile(boxes.sides(part), 2) + 1e-12
        errors = scipy.stats.multivariate_t(np.zeros(4), df=state.BOX_ERROR_DOF)
        fit = errors.pdf((observations.boxes[row] - part) / scales) / scales.prod(axis=1)
        missed.append(category_model.emission.miss_probabilities[visibilities])
        sighted.append(fit[:, None] * observations.likelihood_ratios[row, visibilities])
    first = (prior * sighted[0] * missed[1]).sum()
    second = (prior * missed[0] * sighted[1]).sum()
    weights = np.array([1, first, second, first * second, (prior * sighted[0] * sighted[1]).sum()])
    return weights / weights.sum()


def test_the_chain_explains_two_sightings_as_often_as_it_should(sighting_model, rng):
    answers = empty_answers(4)
    for cell, box in ((0, [0.2, 0.2, 0.25, 0.27]), (6, [0.24, 0.24, 0.29, 0.31])):
        sightings = Sightings(
            answer_rows=np.array([0]),
            categories=np.array([GLASS]),
            boxes=np.array([box]),
            scores=np.array([0.15]),
            is_truncated=np.array([False]),
        )
        answers = answers.concatenate(answer_from_sightings(cell, FRAME.photo_box, sightings, 4))
    constants, observations, chain_state = set_up_chain(sighting_model, answers=answers)

    def frequencies(observations):
        counts = np.zeros(5)
        for _ in range(20_000):
            chain.sweep_sightings(constants, observations, chain_state, 12, 0.4, rng)
            first, second = chain_state.assignments
            if first == second >= 0:
                counts[4] += 1
            else:
                counts[int(first >= 0) + 2 * int(second >= 0)] += 1
        return counts / counts.sum()

    exact = exact_explanations(sighting_model, constants, observations, rng)
    assert exact.min() > 0.03
    assert frequencies(observations) == pytest.approx(exact, abs=0.02)
    assert frequencies(
        observations._replace(likelihood_ratios=1.5 * observations.likelihood_ratios)
    ) != pytest.approx(exact, abs=0.02)


def test_the_compiled_chain_visits_the_scenes_that_the_plain_one_does(sighting_model, fake_objects):
    answerer = SightingAnswerer(
        fake_patch_detector(fake_objects), FRAME, sighting_model.calibrations
    )
    answers = answerer.ask(np.array([0, 12, 13, 18, 110]))
    constants, observations, chain_state = set_up_chain(sighting_model, answers=answers)
    weakening = 10.0 ** -(5 + observations.categories[:, None, None])  # so that some die
    observations = observations._replace(
        likelihood_ratios=observations.likelihood_ratios * weakening
    )
    reference = ReferenceChain(constants, observations)
    counts = set()
    chain_rng = np.random.default_rng(0)
    reference_rng = np.random.default_rng(0)
    for _ in range(40):
        chain.sweep_sightings(constants, observations, chain_state, 1, 0.4, chain_rng)
        reference.sweep(0.4, reference_rng)
        explained = chain_state.assignments >= 0
        assert explained.tolist() == [assigned is not None for assigned in reference.assignments]
        expected = np.reshape(
            [assigned.box for assigned in reference.assignments if assigned], (-1, 4)
        )
        assert chain_state.objects[
            chain_state.assignments[explained], state.X0 : state.Y1 + 1
        ] == pytest.approx(expected)
        counts.add(chain_state.object_count[0])
    assert len(counts) > 2


def test_the_outcomes_of_an_answer_are_the_integrals_of_its_density(sighting_model):
    emission = sighting_model.category_models[GLASS].emission
    assert emission.outcome_probabilities.sum(axis=-1) == pytest.approx(1)
    for outcome, (low, high) in enumerate(itertools.pairwise([*OUTCOME_EDGES, 25]), 1):
        odds = np.linspace(low, high, 2000)
        densities = emission.score_density(
            expit(odds)[:, None], np.arange(visibility.VISIBILITY_COUNT)
        )
        integrals = np.trapezoid(densities, odds, axis=0)
        assert integrals == pytest.approx(emission.outcome_probabilities[..., outcome], abs=1e-4)


def test_the_information_about_an_object_matches_its_joint_distribution(sighting_model):
    category_model = sighting_model.category_models[GLASS]
    objectness = scipy.stats.norm.pdf(OBJECTNESS_GRID, logit(0.6), 1.5)
    objectness /= objectness.sum()
    and_real = objectness[None] * REAL_PROBABILITIES
    (bits,) = information.existence_bits(category_model, and_real, objectness - and_real)
    for a, b in ((2, 3), (0, 9), (3, visibility.NOT_VISIBLE), (visibility.NOT_VISIBLE,) * 2):
        joint = sum(
            probability * np.outer([real, 1 - real], np.outer(first, second))
            for probability, real, first, second in zip(
                objectness,
                REAL_PROBABILITIES,
                *category_model.emission.outcome_probabilities[[a, b]],
                strict=True,
            )
        )
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        assert bits[a, b] == pytest.approx(
            scipy.stats.entropy(joint.ravel(), independent.ravel(), 2), abs=1e-9
        )
    assert bits[3, visibility.NOT_VISIBLE] < bits[3, 3] < 2 * bits[3, visibility.NOT_VISIBLE]


def test_a_pair_is_chosen_jointly_and_not_as_the_two_best(sighting_model):
    expected = np.outer([1.0, 0.7], REAL_PROBABILITIES > 0.9)
    bits = information.discovery_bits(sighting_model.category_models[GLASS], expected)
    not_visible = visibility.NOT_VISIBLE
    cell_information = information.CellInformation(
        bits, np.array([[3, 3, not_visible], [not_visible, not_visible, 3]])
    )
    alone = cell_information.joint_bits(None)
    assert alone[0] == alone[1] > alone[2]
    cells, gains = cell_information.best_cells(2)
    assert cells.tolist() == [0, 2]
    assert gains == pytest.approx(alone[[0, 2]])
