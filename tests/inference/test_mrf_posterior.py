"""Table, camera and field together."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.special
import shapely

from epviewer.geometry import annocells, boxes, polygons
from epviewer.inference.kernels import state
from epviewer.inference.mrf import particles
from epviewer.inference.mrf.clusters import cluster_samples
from epviewer.inference.mrf.field_sampler import FieldSampler
from epviewer.inference.mrf.particles import MrfSamplerSettings
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.inference.mrf.table_fit import table_log_likelihoods
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.dissertation.reasoner import create_dissertation_pursuit
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.table import DetectedTable
from tests.support import dissertation_fixtures

pytestmark = pytest.mark.slow  # they run compiled kernels

PHOTO_BOX = dissertation_fixtures.FRAME.photo_box


def sample_prior(model, table, settings, rng):
    constants = state.build_photo_constants(
        PHOTO_BOX, model.priors.categories, model.priors.camera, table
    )
    return particles.sample_prior(
        model.lattices, model.table_weights, model.priors.camera, constants, settings, rng
    )


def test_with_no_answers_the_posterior_is_the_prior(model, rng):
    settings = MrfSamplerSettings(
        particles=1500,
        annealing_levels=1,
        rounds_per_level=12,
        samples_per_particle=1,
        moves_per_round=400,
    )
    posterior = sample_prior(model, None, settings, rng)
    for _ in range(3):
        posterior = particles.update_posterior(posterior, posterior.likelihoods, settings, rng)
    samples = posterior.samples
    assert posterior.weights == pytest.approx(1 / 1500)

    direct = model.priors.camera.sample(rng, 20_000)
    compared = np.arange(9) != 1  # the azimuth is uniform on a circle
    error = (samples.cameras.mean(axis=0) - direct.mean(axis=0)) / direct.std(axis=0)
    assert np.abs(error[compared]).max() < 0.1
    assert samples.cameras.std(axis=0)[compared] == pytest.approx(
        direct.std(axis=0)[compared], rel=0.1
    )

    sides = np.array([field.layout.side for field in model.fields])
    assert samples.table_sides.mean() == pytest.approx(model.table_weights @ sides, abs=0.04)

    by_table = [
        FieldSampler(field.layout, model.priors, rng)
        .sample(field.weights, 300, 4000)
        .sum(axis=2)
        .mean(0)
        for field in model.fields
    ]
    counts = np.bincount(samples.objects[:, state.CATEGORY].astype(int)) / 1500
    assert counts == pytest.approx(model.table_weights @ by_table, rel=0.08)


def test_cameras_are_consistent_with_the_table_s_outline(model, rng):
    def median_misfit(table):
        samples = sample_prior(model, table, MrfSamplerSettings(particles=60), rng).samples
        misfits = []
        outline = shapely.Polygon(dissertation_fixtures.OUTLINE)
        for side, parameters in zip(samples.table_sides, samples.cameras, strict=True):
            corners = polygons.rectangle(side, side)
            camera = camera_from_parameters(parameters, PHOTO_BOX)
            visible = shapely.Polygon(
                polygons.visible_part(corners, camera.homography(), PHOTO_BOX)
            )
            misfits.append(
                visible.symmetric_difference(outline).area
                / max(min(visible.area, outline.area), 1e-9)
            )
        return np.median(misfits)

    # Eq. 5.4 is a likelihood here, so its bound of 0.25 is soft.
    assert median_misfit(DetectedTable(dissertation_fixtures.OUTLINE, None)) < 0.3
    assert median_misfit(None) > 0.4


def test_the_estimated_size_moves_the_table_as_importance_sampling_says(model, rng):
    all_sides = [field.layout.side for field in model.fields]
    sides = rng.choice(all_sides, 1_000_000, p=model.table_weights)
    cameras = model.priors.camera.sample(rng, len(sides))
    means = []
    for size in (0.4, 5.0):
        settings = MrfSamplerSettings(
            particles=300,
            annealing_levels=1,
            rounds_per_level=1,
            samples_per_particle=1,
            moves_per_round=10,
        )
        posterior = sample_prior(
            model, DetectedTable(dissertation_fixtures.OUTLINE, size), settings, rng
        )
        weights = scipy.special.softmax(table_log_likelihoods(sides, cameras, posterior.constants))
        means.append(posterior.samples.table_sides.mean())
        assert means[-1] == pytest.approx(weights @ sides, abs=0.07)
    assert means[1] > means[0] + 0.2


def test_answers_reach_the_table_and_the_camera_as_importance_sampling_says(model, rng):
    """Many small objects ask for a large table, seen from afar."""
    likelihoods = state.empty_likelihoods(4)
    cells = annocells.tiling(2)
    likelihoods.asked[cells] = True
    likelihoods.by_scale_case[cells, :3] = 0.6

    settings = MrfSamplerSettings(
        particles=2000,
        annealing_levels=1,
        rounds_per_level=12,
        samples_per_particle=1,
        moves_per_round=400,
    )
    before = sample_prior(model, None, settings, rng)
    log_weights = []
    for sample in range(settings.particles):
        rows = before.samples.sample_objects(sample)
        rows = rows[rows[:, state.X1] > rows[:, state.X0]]
        log_weights.append(
            dissertation_fixtures.scene_log_likelihood(
                likelihoods, rows[:, state.X0 :], rows[:, state.CATEGORY]
            )
        )
    after = particles.update_posterior(
        before, likelihoods, replace(settings, annealing_levels=3, rounds_per_level=3), rng
    )

    def side_and_distance(samples, weights):
        return weights @ np.column_stack([samples.table_sides, samples.cameras[:, 0]])

    exact = side_and_distance(before.samples, scipy.special.softmax(log_weights))
    assert (exact > side_and_distance(before.samples, before.weights) + 0.08).all()
    assert side_and_distance(after.samples, after.weights) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", [PursuitMethod.EP, PursuitMethod.ALL])
def test_with_perfect_answers_it_finds_the_scene(model, method, seed):
    truth, categories = dissertation_fixtures.true_objects(model.priors)
    pursuit = create_dissertation_pursuit(
        dissertation_fixtures.trusting(model),
        dissertation_fixtures.oracle(truth, categories),
        dissertation_fixtures.FRAME,
        PursuitSettings(method, 100, seed),
    )
    *_, last = pursuit.steps()
    detections = last.detections.above_threshold(0.65)
    assert sorted(detections.categories) == sorted(categories)
    overlaps = boxes.iou(dissertation_fixtures.FRAME.to_pixels(truth)[:, None], detections.boxes)
    assert ((overlaps * (categories[:, None] == detections.categories)).max(axis=1) > 0.3).all()


def test_clusters_keep_true_neighbours_apart_and_score_by_probability(rng):
    plates = np.array([[0.2, 0.4, 0.4, 0.5], [0.3, 0.42, 0.5, 0.52], [0.7, 0.7, 0.9, 0.8]])
    scenes = [plates[: 3 if n % 4 == 0 else 2] + rng.normal(0, 0.004, 4) for n in range(200)]
    objects = np.pad(np.vstack(scenes), ((0, 0), (state.X0, 0)))
    starts = np.cumsum([0, *map(len, scenes)])
    samples = WeightedSamples(
        np.full(200, 1 / 200), np.ones(200), np.zeros((200, 9)), objects, starts
    )
    cluster_boxes, categories, scores = cluster_samples(samples, 4)
    order = np.argsort(cluster_boxes[:, 0])
    assert cluster_boxes[order] == pytest.approx(plates, abs=0.003)
    assert scores[order] == pytest.approx([1, 1, 0.25])
    assert categories.tolist() == [0, 0, 0]
