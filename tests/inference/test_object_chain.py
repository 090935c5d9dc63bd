"""The maths of the default recipe, each part against an answer that is worked out another way."""

import itertools

import numba
import numpy as np
import pytest
import scipy.stats
import shapely
from scipy.special import expit, logit, softmax

from epviewer.geometry import boxes, polygons
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.objects import box_prior, chain, posterior, state, unsighted, visibility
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
from epviewer.priors.camera import camera_from_parameters
from epviewer.records.answers import Sightings
from tests.support.default_fixtures import FRAME, GLASS, POSE, TOP, fake_patch_detector
from tests.support.reference_chain import ReferenceChain

pytestmark = pytest.mark.slow  # they run compiled kernels

WHOLE_POSE = np.array([*POSE, TOP.length, TOP.width, 0])


def set_up_chain(model, freedom=state.POSE_FIXED, answers=None, pose=WHOLE_POSE):
    constants = sampler_inputs.build_object_constants(
        model.priors, model.category_models, FRAME.photo_box, freedom
    )
    patch_regions = visibility.build_patch_regions(FRAME)
    observations = sampler_inputs.build_observations(
        answers or empty_answers(4), patch_regions, model.category_models, constants
    )
    (empty_state,) = posterior.empty_chain_states(constants, [pose.copy()])
    count = len(observations.answer_indices)
    chain_state = empty_state._replace(
        objects=np.zeros((count, empty_state.objects.shape[1])), assignments=np.full(count, -1)
    )
    chain.run_pose_moves(constants, observations, chain_state, 0, 1.0, np.random.default_rng(0))
    return constants, observations, chain_state


@numba.njit
def place_boxes(constants, chain_state, category, object_boxes):
    rows = np.empty((len(object_boxes), 5))
    for i, (x0, y0, x1, y1) in enumerate(object_boxes):
        rows[i] = box_prior.place_on_table(
            constants, chain_state.projection, chain_state.pose, category, (x0, y0, x1, y1)
        )
    return rows


@pytest.mark.parametrize("category", range(4))
def test_a_projected_object_s_box_leads_back_to_its_position_and_size(
    sighting_model, category, rng
):
    constants, _, chain_state = set_up_chain(sighting_model)
    camera = camera_from_parameters(POSE, FRAME.photo_box)
    category_spec = sighting_model.priors.categories[category]
    truth = rng.uniform([-0.4, -0.4, 0, -0.3], [0.4, 0.4, np.pi, 0.3], (50, 4))
    object_boxes = np.array(
        [
            category_spec.make_solid(x, y, angle, np.exp(log_size)).box(camera)
            for x, y, angle, log_size in truth
        ]
    )
    rows = place_boxes(constants, chain_state, category, object_boxes)
    assert rows[:, 1:3] == pytest.approx(truth[:, :2], abs=0.025)
    assert np.median(np.abs(rows[:, 4] - truth[:, 3])) < 0.07


@pytest.mark.parametrize("category", range(4))
def test_the_density_of_boxes_on_the_table_sums_to_the_area_that_they_have(
    sighting_model, category, rng
):
    constants, _, chain_state = set_up_chain(
        sighting_model, pose=WHOLE_POSE * [1.5, 1, 1.5, *[1] * 9]
    )
    draws = rng.uniform([0, 0.2, -7, -7], [1, 0.8, 0, 0], (1_000_000, 4))
    halves = np.exp(draws[:, 2:]) / 2
    object_boxes = np.hstack([draws[:, :2] - halves, draws[:, :2] + halves])
    total = place_boxes(constants, chain_state, category, object_boxes)[:, 0].mean() * 0.6 * 49
    extent = sighting_model.priors.categories[category].length
    free_area = (TOP.length - extent) * (TOP.width - extent)
    assert total == pytest.approx(free_area / (TOP.area + box_prior.FRINGE_AREA), rel=0.1)


@pytest.mark.parametrize("is_round", [False, True])
def test_the_outline_is_the_part_of_the_table_that_the_camera_sees(sighting_model, is_round, rng):
    constants = set_up_chain(sighting_model)[0]
    for camera in sighting_model.priors.camera.sample(rng, 30):
        outline = unsighted.sample_prior_objects(
            constants, np.array([*camera, 2, 1.2, is_round]), 1, rng
        )[1]
        homography = camera_from_parameters(camera, constants.photo_box).homography()
        expected = shapely.Polygon(
            polygons.visible_part(
                TableShape(2, 1.2, is_round).outline, homography, constants.photo_box
            )
        )
        assert (shapely.Polygon(outline) ^ expected).area < (0.04 if is_round else 1e-9)


def test_with_no_answers_the_pose_follows_its_prior(sighting_model, rng):
    constants, observations, chain_state = set_up_chain(sighting_model, state.POSE_FREE)
    visited = []
    for _ in range(3000):
        chain.run_pose_moves(constants, observations, chain_state, 150, 1.0, rng)
        visited.append(chain_state.pose.copy())
    sides = constants.typical_table_side * np.exp(rng.normal(0, 0.5, (6000, 2)))
    cameras = sighting_model.priors.camera.sample(rng, 6000)
    direct = np.column_stack([cameras, sides, rng.integers(2, size=6000)])
    direct = direct[
        np.isfinite(chain.pose_log_densities(constants, observations, chain_state, direct))
    ]
    for column in (0, 2, 4, 6, state.POSE_LENGTH, state.POSE_IS_ROUND):
        sampled = np.array(visited)[:, column]
        drawn = direct[:, column]
        assert abs(sampled.mean() - drawn.mean()) < 0.12 * drawn.std()
        assert sampled.std() == pytest.approx(drawn.std(), rel=0.12)


def exact_explanations(model, constants, observations, rng):
    """Two answers with a sighting each, high on a wall: the chance of none, either, both apart or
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
    off_table = (
        1
        - REAL_PROBABILITIES * state.REAL_ON_TABLE_SHARE
        - (1 - REAL_PROBABILITIES) * state.LOOK_ALIKE_ON_TABLE_SHARE
    )
    prior = density[:, None] * category_model.emission.objectness_prior * off_table / 60_000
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
    for cell, box in ((0, [0.2, 0.2, 0.25, 0.27]), (6, [0.234, 0.234, 0.284, 0.304])):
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


@pytest.mark.parametrize("is_round", [0, 1])
def test_the_compiled_chain_visits_the_scenes_that_the_plain_one_does(
    sighting_model, fake_objects, is_round
):
    answerer = SightingAnswerer(
        fake_patch_detector(fake_objects), FRAME, sighting_model.calibrations
    )
    answers = answerer.ask(np.array([0, 12, 13, 18, 110]))
    pose = WHOLE_POSE + np.eye(12)[11] * is_round
    constants, observations, chain_state = set_up_chain(sighting_model, answers=answers, pose=pose)
    weakening = 10.0 ** -(1 + observations.categories[:, None, None])  # so that some die
    observations = observations._replace(
        likelihood_ratios=observations.likelihood_ratios * weakening
    )
    reference = ReferenceChain(constants, observations, chain_state)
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


def test_with_objects_the_pose_follows_its_density(sighting_model, fake_objects, rng):
    """Only the scale is free, so that can be summed over a grid."""
    answerer = SightingAnswerer(
        fake_patch_detector(fake_objects), FRAME, sighting_model.calibrations
    )
    constants, observations, chain_state = set_up_chain(
        sighting_model, state.POSE_SCALE_ONLY, answerer.ask(np.array([0]))
    )
    chain.sweep_sightings(constants, observations, chain_state, 5, 0.4, rng)
    grid = np.linspace(-1.5, 1.5, 601)
    grown = np.isin(np.arange(12), [0, 2, 9, 10])
    poses = WHOLE_POSE * np.exp(grid[:, None] * grown)
    probabilities = softmax(chain.pose_log_densities(constants, observations, chain_state, poses))
    visited = []
    for _ in range(4000):
        chain.run_pose_moves(constants, observations, chain_state, 20, 1.0, rng)
        visited.append(np.log(chain_state.pose[0] / WHOLE_POSE[0]))
    spread = np.sqrt(probabilities @ (grid - probabilities @ grid) ** 2)
    assert np.mean(visited) == pytest.approx(probabilities @ grid, abs=0.1 * spread)
    assert np.std(visited) == pytest.approx(spread, rel=0.07)


def test_each_object_weighs_on_the_pose_by_its_probability_of_being_real(
    sighting_model, fake_objects, rng
):
    fake_objects[:3, -1] = 0.4
    answers = SightingAnswerer(
        fake_patch_detector(fake_objects), FRAME, sighting_model.calibrations
    ).ask(np.array([0]))
    constants, observations, chain_state = set_up_chain(sighting_model, answers=answers)
    chain.sweep_sightings(constants, observations, chain_state, 10, 0.4, rng)
    rows = chain_state.objects[: chain_state.object_count[0]]
    assert np.ptp(rows[:, state.P_REAL_BY_APPEARANCE]) > 0.3

    reference = ReferenceChain(constants, observations, chain_state)
    expected = 0
    for row in rows:
        category_and_box = int(row[state.CATEGORY]), row[state.X0 : state.Y1 + 1]
        density = state.REAL_ON_TABLE_SHARE * reference.on_table(*category_and_box)
        density += (1 - state.REAL_ON_TABLE_SHARE) * reference.off_table(*category_and_box)
        expected += row[state.P_REAL_BY_APPEARANCE] * np.log(density)

    empty_state = chain_state._replace(object_count=np.zeros_like(chain_state.object_count))
    (with_objects,) = chain.pose_log_densities(
        constants, observations, chain_state, WHOLE_POSE[None]
    )
    (without,) = chain.pose_log_densities(constants, observations, empty_state, WHOLE_POSE[None])
    assert with_objects - without == pytest.approx(expected)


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
    bits = information.existence_bits(category_model, objectness[None])[0]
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
