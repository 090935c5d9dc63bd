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

WHOLE_POSE = np.array([*POSE, TOP.length, TOP.width, 0])


def staged(model, freedom=state.POSE_FIXED, answers=None, pose=WHOLE_POSE):
    stage = sampler_inputs.build_object_constants(
        model.priors, model.kinds, FRAME.photo_box, freedom
    )
    windows = visibility.build_patch_regions(FRAME)
    seen = sampler_inputs.build_observations(
        answers or empty_answers(4), windows, model.kinds, stage
    )
    (bare,) = posterior.empty_chain_states(stage, [pose.copy()])
    count = len(seen.answer_indices)
    scene = bare._replace(
        objects=np.zeros((count, bare.objects.shape[1])), assignments=np.full(count, -1)
    )
    chain.run_pose_moves(stage, seen, scene, 0, 1.0, np.random.default_rng(0))
    return stage, seen, scene


@numba.njit
def placed(stage, scene, category, found):
    rows = np.empty((len(found), 5))
    for i, (x0, y0, x1, y1) in enumerate(found):
        rows[i] = box_prior.place_on_table(
            stage, scene.projection, scene.pose, category, (x0, y0, x1, y1)
        )
    return rows


@pytest.mark.parametrize("category", range(4))
def test_a_projected_object_s_box_leads_back_to_its_place_and_size(sighting_model, category, rng):
    stage, _, scene = staged(sighting_model)
    camera = camera_from_parameters(POSE, FRAME.photo_box)
    kind = sighting_model.priors.categories[category]
    truth = rng.uniform([-0.4, -0.4, 0, -0.3], [0.4, 0.4, np.pi, 0.3], (50, 4))
    found = np.array(
        [kind.make_solid(x, y, turn, np.exp(s)).box(camera) for x, y, turn, s in truth]
    )
    rows = placed(stage, scene, category, found)
    assert rows[:, 1:3] == pytest.approx(truth[:, :2], abs=0.025)
    assert np.median(np.abs(rows[:, 4] - truth[:, 3])) < 0.07


@pytest.mark.parametrize("category", range(4))
def test_the_density_of_boxes_on_the_table_sums_to_the_room_that_they_have(
    sighting_model, category, rng
):
    stage, _, scene = staged(sighting_model, pose=WHOLE_POSE * [1.5, 1, 1.5, *[1] * 9])
    draws = rng.uniform([0, 0.2, -7, -7], [1, 0.8, 0, 0], (1_000_000, 4))
    halves = np.exp(draws[:, 2:]) / 2
    found = np.hstack([draws[:, :2] - halves, draws[:, :2] + halves])
    total = placed(stage, scene, category, found)[:, 0].mean() * 0.6 * 49
    extent = sighting_model.priors.categories[category].length
    room = (TOP.length - extent) * (TOP.width - extent)
    assert total == pytest.approx(room / (TOP.area + box_prior.FRINGE_AREA), rel=0.1)


@pytest.mark.parametrize("is_round", [False, True])
def test_the_outline_is_the_part_of_the_table_that_the_camera_sees(sighting_model, is_round, rng):
    stage = staged(sighting_model)[0]
    for camera in sighting_model.priors.camera.sample(rng, 30):
        outline = unsighted.sample_prior_objects(
            stage, np.array([*camera, 2, 1.2, is_round]), 1, rng
        )[1]
        homography = camera_from_parameters(camera, stage.photo_box).homography()
        true = shapely.Polygon(
            polygons.visible_part(TableShape(2, 1.2, is_round).outline, homography, stage.photo_box)
        )
        assert (shapely.Polygon(outline) ^ true).area < (0.04 if is_round else 1e-9)


def test_with_no_answers_the_pose_follows_its_prior(sighting_model, rng):
    stage, seen, scene = staged(sighting_model, state.POSE_FREE)
    visited = []
    for _ in range(3000):
        chain.run_pose_moves(stage, seen, scene, 150, 1.0, rng)
        visited.append(scene.pose.copy())
    sides = stage.typical_table_side * np.exp(rng.normal(0, 0.5, (6000, 2)))
    cameras = sighting_model.priors.camera.sample(rng, 6000)
    direct = np.column_stack([cameras, sides, rng.integers(2, size=6000)])
    direct = direct[np.isfinite(chain.pose_log_densities(stage, seen, scene, direct))]
    for column in (0, 2, 4, 6, state.POSE_LENGTH, state.POSE_IS_ROUND):
        ours = np.array(visited)[:, column]
        theirs = direct[:, column]
        assert abs(ours.mean() - theirs.mean()) < 0.12 * theirs.std()
        assert ours.std() == pytest.approx(theirs.std(), rel=0.12)


def exact_explanations(model, stage, seen, rng):
    """Two answers with a sighting each, high on a wall: the chance of none, either, both apart or
    both of one thing. The box is integrated out by importance sampling."""
    kind = model.kinds[GLASS]
    centre = seen.boxes.mean(axis=0)
    wide = scipy.stats.multivariate_t(
        centre, np.diag(np.tile(boxes.sides(centre), 2) * 0.2) ** 2, 3
    )
    found = wide.rvs(60_000, rng)
    found = found[(boxes.sides(found) > 0).all(axis=1)]
    sides = boxes.sides(found)
    logistic = np.sqrt(3) / np.pi
    size = np.log(sides).mean(axis=1)
    aspect = np.log(sides[:, 1] / sides[:, 0])
    density = scipy.stats.logistic.pdf(size, kind.log_size[0], logistic * kind.log_size[1])
    density *= scipy.stats.logistic.pdf(aspect, kind.log_aspect[0], logistic * kind.log_aspect[1])
    density *= (
        kind.objects_per_photo / boxes.area(stage.photo_box) / sides.prod(axis=1) / wide.pdf(found)
    )
    off_table = (
        1
        - REAL_PROBABILITIES * state.REAL_ON_TABLE_SHARE
        - (1 - REAL_PROBABILITIES) * state.LOOK_ALIKE_ON_TABLE_SHARE
    )
    prior = density[:, None] * kind.emission.objectness_prior * off_table / 60_000
    missed = []
    sighted = []
    for row, view in enumerate(
        visibility.classify_visibilities(
            seen.patch_regions, boxes.intersection(found, stage.photo_box)
        ).T
    ):
        part = boxes.intersection(found, seen.patch_regions[row, :4])
        scales = seen.error_scales[row] * np.tile(boxes.sides(part), 2) + 1e-12
        errors = scipy.stats.multivariate_t(np.zeros(4), df=state.BOX_ERROR_DOF)
        fit = errors.pdf((seen.boxes[row] - part) / scales) / scales.prod(axis=1)
        missed.append(kind.emission.miss_probabilities[view])
        sighted.append(fit[:, None] * seen.likelihood_ratios[row, view])
    first = (prior * sighted[0] * missed[1]).sum()
    second = (prior * missed[0] * sighted[1]).sum()
    weights = np.array([1, first, second, first * second, (prior * sighted[0] * sighted[1]).sum()])
    return weights / weights.sum()


def test_the_chain_explains_two_sightings_as_often_as_it_should(sighting_model, rng):
    answers = empty_answers(4)
    for cell, box in ((0, [0.2, 0.2, 0.25, 0.27]), (6, [0.234, 0.234, 0.284, 0.304])):
        one = Sightings(*map(np.array, ([0], [GLASS], [box], [0.15], [False])))
        answers = answers.concatenate(answer_from_sightings(cell, FRAME.photo_box, one, 4))
    stage, seen, scene = staged(sighting_model, answers=answers)

    def frequencies(seen):
        counts = np.zeros(5)
        for _ in range(20_000):
            chain.sweep_sightings(stage, seen, scene, 12, 0.4, rng)
            first, second = scene.assignments
            counts[4 if first == second >= 0 else (first >= 0) + 2 * (second >= 0)] += 1
        return counts / counts.sum()

    exact = exact_explanations(sighting_model, stage, seen, rng)
    assert exact.min() > 0.03
    assert frequencies(seen) == pytest.approx(exact, abs=0.02)
    assert frequencies(
        seen._replace(likelihood_ratios=1.5 * seen.likelihood_ratios)
    ) != pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("is_round", [0, 1])
def test_the_compiled_chain_visits_the_scenes_that_the_plain_one_does(
    sighting_model, things, is_round
):
    answerer = SightingAnswerer(fake_patch_detector(things), FRAME, sighting_model.calibrations)
    answers = answerer.ask(np.array([0, 12, 13, 18, 110]))
    pose = WHOLE_POSE + np.eye(12)[11] * is_round
    stage, seen, scene = staged(sighting_model, answers=answers, pose=pose)
    seen = seen._replace(
        likelihood_ratios=seen.likelihood_ratios * 10.0 ** -(1 + seen.categories[:, None, None])
    )  # so some die
    plain = ReferenceChain(stage, seen, scene)
    counts = set()
    ours = np.random.default_rng(0)
    theirs = np.random.default_rng(0)
    for _ in range(40):
        chain.sweep_sightings(stage, seen, scene, 1, 0.4, ours)
        plain.sweep(0.4, theirs)
        explained = scene.assignments >= 0
        assert explained.tolist() == [owner is not None for owner in plain.owners]
        expected = np.reshape([owner.box for owner in plain.owners if owner], (-1, 4))
        assert scene.objects[
            scene.assignments[explained], state.X0 : state.Y1 + 1
        ] == pytest.approx(expected)
        counts.add(scene.object_count[0])
    assert len(counts) > 2


def test_with_things_the_pose_follows_its_density(sighting_model, things, rng):
    """Only the scale is free, so that can be summed over a grid."""
    answerer = SightingAnswerer(fake_patch_detector(things), FRAME, sighting_model.calibrations)
    stage, seen, scene = staged(sighting_model, state.POSE_SCALE_ONLY, answerer.ask(np.array([0])))
    chain.sweep_sightings(stage, seen, scene, 5, 0.4, rng)
    grid = np.linspace(-1.5, 1.5, 601)
    grown = np.isin(np.arange(12), [0, 2, 9, 10])
    poses = WHOLE_POSE * np.exp(grid[:, None] * grown)
    chances = softmax(chain.pose_log_densities(stage, seen, scene, poses))
    visited = []
    for _ in range(4000):
        chain.run_pose_moves(stage, seen, scene, 20, 1.0, rng)
        visited.append(np.log(scene.pose[0] / WHOLE_POSE[0]))
    spread = np.sqrt(chances @ (grid - chances @ grid) ** 2)
    assert np.mean(visited) == pytest.approx(chances @ grid, abs=0.1 * spread)
    assert np.std(visited) == pytest.approx(spread, rel=0.07)


def test_each_thing_weighs_on_the_pose_by_its_chance_of_being_real(sighting_model, things, rng):
    things[:3, -1] = 0.4
    answers = SightingAnswerer(fake_patch_detector(things), FRAME, sighting_model.calibrations).ask(
        np.array([0])
    )
    stage, seen, scene = staged(sighting_model, answers=answers)
    chain.sweep_sightings(stage, seen, scene, 10, 0.4, rng)
    rows = scene.objects[: scene.object_count[0]]
    assert np.ptp(rows[:, state.P_REAL_BY_APPEARANCE]) > 0.3

    plain = ReferenceChain(stage, seen, scene)
    expected = 0
    for row in rows:
        thing = int(row[state.CATEGORY]), row[state.X0 : state.Y1 + 1]
        density = state.REAL_ON_TABLE_SHARE * plain.on_table(*thing)
        density += (1 - state.REAL_ON_TABLE_SHARE) * plain.anywhere(*thing)
        expected += row[state.P_REAL_BY_APPEARANCE] * np.log(density)

    bare = scene._replace(object_count=np.zeros_like(scene.object_count))
    (with_things,) = chain.pose_log_densities(stage, seen, scene, WHOLE_POSE[None])
    (without,) = chain.pose_log_densities(stage, seen, bare, WHOLE_POSE[None])
    assert with_things - without == pytest.approx(expected)


def test_the_outcomes_of_a_look_are_the_integrals_of_its_density(sighting_model):
    emission = sighting_model.category_models[GLASS].emission
    assert emission.outcome_probabilities.sum(axis=-1) == pytest.approx(1)
    for outcome, (low, high) in enumerate(itertools.pairwise([*OUTCOME_EDGES, 25]), 1):
        odds = np.linspace(low, high, 2000)
        densities = emission.score_density(
            expit(odds)[:, None], np.arange(visibility.VISIBILITY_COUNT)
        )
        integrals = np.trapezoid(densities, odds, axis=0)
        assert integrals == pytest.approx(emission.outcome_probabilities[..., outcome], abs=1e-4)


def test_the_information_about_a_thing_matches_its_joint_distribution(sighting_model):
    kind = sighting_model.category_models[GLASS]
    clarities = scipy.stats.norm.pdf(OBJECTNESS_GRID, logit(0.6), 1.5)
    clarities /= clarities.sum()
    bits = information.existence_bits(kind, clarities[None])[0]
    for a, b in ((2, 3), (0, 9), (3, visibility.NOT_VISIBLE), (visibility.NOT_VISIBLE,) * 2):
        joint = sum(
            chance * np.outer([real, 1 - real], np.outer(first, second))
            for chance, real, first, second in zip(
                clarities,
                REAL_PROBABILITIES,
                *kind.emission.outcome_probabilities[[a, b]],
                strict=True,
            )
        )
        apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        assert bits[a, b] == pytest.approx(
            scipy.stats.entropy(joint.ravel(), apart.ravel(), 2), abs=1e-9
        )
    assert bits[3, visibility.NOT_VISIBLE] < bits[3, 3] < 2 * bits[3, visibility.NOT_VISIBLE]


def test_a_pair_is_chosen_jointly_and_not_as_the_two_best(sighting_model):
    expected = np.outer([1.0, 0.7], REAL_PROBABILITIES > 0.9)
    bits = information.discovery_bits(sighting_model.category_models[GLASS], expected)
    away = visibility.NOT_VISIBLE
    prospects = information.CellInformation(bits, np.array([[3, 3, away], [away, away, 3]]))
    alone = prospects.joint_bits(None)
    assert alone[0] == alone[1] > alone[2]
    cells, gains = prospects.best_cells(2)
    assert cells.tolist() == [0, 2]
    assert gains == pytest.approx(alone[[0, 2]])
