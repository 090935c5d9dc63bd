from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import scipy.stats

from epviewer.geometry import polygons
from epviewer.geometry.camera import project_points
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.kernels.camera import camera_log_prior
from epviewer.inference.kernels.state import build_photo_constants
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.distributions import VonMises
from epviewer.priors.graph import GraphPrior, sample_scene
from epviewer.priors.table import TABLE_SIDES

VIEW = np.array([0, 0.125, 1, 0.875])


def as_scipy(distribution):
    if isinstance(distribution, VonMises):
        return scipy.stats.vonmises(max(distribution.concentration, 1e-12), distribution.mean)
    scale = distribution.high - distribution.low
    return scipy.stats.beta(distribution.a, distribution.b, distribution.low, scale)


@pytest.fixture(scope="module")
def scenes(priors):
    rng = np.random.default_rng(0)
    return [
        sample_scene(priors.graph, priors.categories, TableShape(2.0, 1.2), rng)
        for _ in range(1500)
    ]


def test_the_camera_prior_covers_close_ups_overhead_views_and_truncated_tables(priors, rng):
    cameras = [camera_from_parameters(row, VIEW) for row in priors.camera.sample(rng, 3000)]
    corners = np.array(
        [project_points(camera.homography(), polygons.rectangle(1.1, 1.1)) for camera in cameras]
    )
    whole = ((corners >= VIEW[:2]) & (corners <= VIEW[2:])).all(axis=(1, 2))
    assert np.mean([camera.position[2] < 0.3 for camera in cameras]) > 0.05
    assert np.mean([camera.pitch > np.radians(70) for camera in cameras]) > 0.03
    assert 0.02 < whole.mean() < 0.6


@pytest.mark.slow
def test_the_compiled_camera_density_agrees_with_scipy(priors, rng):
    compiled_prior = build_photo_constants(
        VIEW, priors.categories, priors.camera, None
    ).camera_prior
    families = [as_scipy(distribution) for distribution in priors.camera.distributions]
    cameras = priors.camera.sample(rng, 400)
    expected = sum(
        family.logpdf(column) for family, column in zip(families, cameras.T, strict=True)
    )
    log_densities = [camera_log_prior(camera, compiled_prior) for camera in cameras]
    assert np.diff(log_densities) == pytest.approx(np.diff(expected))
    for family, column in zip(families, cameras.T, strict=True):
        assert scipy.stats.kstest(column, family.cdf).pvalue > 1e-4
    assert camera_log_prior(-cameras[0], compiled_prior) == -np.inf


def test_square_tables_get_the_weight_of_the_rectangles_nearest_in_area(priors, rng):
    roots = np.sqrt(priors.table.sample(rng, 50_000).prod(axis=1))
    nearest = np.abs(roots[:, None] - TABLE_SIDES).argmin(axis=1)
    expected = np.bincount(nearest, minlength=10) / len(roots)
    assert priors.table.square_weights(TABLE_SIDES) == pytest.approx(expected, abs=0.006)


def test_roots_are_poisson_in_the_table_s_area(priors, scenes):
    for index, name in enumerate(priors.category_names):
        counts = [
            sum(node.category == index and node.parent < 0 for node in scene) for scene in scenes
        ]
        rate = priors.graph.roots[name].rate * 2.0 * 1.2
        assert np.mean(counts) == pytest.approx(rate, abs=4 * np.sqrt(rate / len(scenes)))
        assert np.var(counts) == pytest.approx(rate, rel=0.15)


def test_roots_keep_to_the_edge_as_often_as_set(priors, scenes):
    plates = np.array(
        [(node.x, node.y) for scene in scenes for node in scene if node.category == 0]
    )
    root = priors.graph.roots["plate"]
    inner = (np.abs(plates) <= np.array([1.0, 0.6]) - root.strip).all(axis=1)
    assert inner.mean() == pytest.approx(root.inner_share, abs=0.02)


def test_children_follow_the_master_graph_for_three_generations(priors, scenes):
    depths = set()
    max_children = Counter()
    for scene in scenes:
        depth = []
        for node in scene:
            depth.append(1 if node.parent < 0 else depth[node.parent] + 1)
        depths.update(depth)
        for (parent, child), count in Counter(
            (node.parent, node.category) for node in scene
        ).items():
            if parent >= 0:
                link = priors.category_names[scene[parent].category], priors.category_names[child]
                max_children[link] = max(max_children[link], count)
    assert depths == {1, 2, 3}
    assert max_children == {
        ("plate", "utensil"): 3,
        ("plate", "glass"): 3,
        ("bottle", "glass"): 4,
        ("utensil", "utensil"): 3,
    }


def test_utensils_lie_beside_their_plate_and_point_across_the_table(scenes):
    offsets = []
    angles = []
    for scene in scenes:
        for node in scene:
            plate = scene[node.parent]
            near_long_edge = plate.y < -0.3 and abs(plate.x) < 0.6
            if node.category == 3 and node.parent >= 0 and plate.category == 0 and near_long_edge:
                offsets.append((node.x - plate.x, node.y - plate.y))
                angles.append(node.angle)
    along, across = np.abs(offsets).mean(axis=0)
    assert along > 2 * across
    assert np.abs(np.sin(angles)).mean() > 0.72  # 0.64 if they pointed anywhere


def test_upright_objects_never_overlap_even_on_a_crowded_table(priors, rng):
    roots = {name: replace(root, rate=30) for name, root in priors.graph.roots.items()}
    for _ in range(10):
        scene = sample_scene(
            GraphPrior(roots, priors.graph.links), priors.categories, TableShape(1, 1), rng
        )
        upright = [node for node in scene if priors.categories[node.category].upright]
        assert len(upright) > 40
        assert all(max(abs(node.x), abs(node.y)) < 0.5 for node in scene)
        for a, b in combinations(upright, 2):
            radius_sum = sum(
                node.size * priors.categories[node.category].length / 2 for node in (a, b)
            )
            assert np.hypot(a.x - b.x, a.y - b.y) >= radius_sum


def test_a_graph_with_an_unknown_category_is_refused(priors):
    with pytest.raises(ValueError, match="utensil"):
        replace(priors, categories=priors.categories[:3])
