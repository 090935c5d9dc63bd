"""From boxes to solids on a table and back, against exact projections."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.spatial

from epviewer.geometry import boxes
from epviewer.geometry.camera import project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid, project_rims
from epviewer.inference.scene.arranging import make_room
from epviewer.inference.scene.placing import FRINGE_AREA, CategorySizes, place_boxes
from epviewer.inference.scene.unsighted import OFF_TABLE, draw_prior_objects
from epviewer.inference.scene.views import (
    TableView,
    plausible_cameras,
    view_by_other_camera,
    view_of_table,
)
from epviewer.priors.camera import camera_from_parameters
from tests.support.default_fixtures import FRAME, POSE, TOP, UTENSIL

PIXEL_BOX = np.array([0, 0, FRAME.width, FRAME.height])


def view_from(pose):
    return TableView(camera_from_parameters(pose, FRAME.photo_box), TOP, FRAME.photo_box)


def place(view, priors, category, object_boxes, leans=1):
    count = len(object_boxes)
    sizes = CategorySizes.of(priors.categories, np.full(count, category))
    return place_boxes(view, sizes, object_boxes, np.broadcast_to(leans, count))


@pytest.mark.parametrize("category", range(4))
def test_a_projected_object_s_box_leads_back_to_the_object(priors, category, rng):
    view = view_from(POSE)
    truth = rng.uniform([-0.4, -0.4, 0, -0.3], [0.4, 0.4, np.pi, 0.3], (50, 4))
    solids = [
        priors.categories[category].make_solid(x, y, angle, np.exp(log_size))
        for x, y, angle, log_size in truth
    ]
    object_boxes = np.array([solid.box(view.camera) for solid in solids])
    leans = [np.sign(np.cov(solid.silhouette(view.camera).T)[0, 1]) for solid in solids]

    placement = place(view, priors, category, object_boxes, leans)

    assert placement.positions == pytest.approx(truth[:, :2], abs=0.025)
    assert np.median(np.abs(placement.log_sizes - truth[:, 3])) < 0.07
    shown = boxes.bounding_box(project_rims(placement.solids, view.matrix))
    assert np.median(boxes.iou(shown, object_boxes)) > 0.8
    if category == UTENSIL:
        assert np.median(np.abs(np.sin(placement.solids[:, 4] - truth[:, 2]))) < 0.15


@pytest.mark.parametrize("category", range(4))
def test_the_density_of_boxes_on_the_table_sums_to_the_area_that_they_have(priors, category, rng):
    view = view_from(POSE * [1.5, 1, 1.5, *[1] * 6])
    draws = rng.uniform([0, 0.2, -7, -7], [1, 0.8, 0, 0], (200_000, 4))
    halves = np.exp(draws[:, 2:]) / 2
    object_boxes = np.hstack([draws[:, :2] - halves, draws[:, :2] + halves])
    total = place(view, priors, category, object_boxes).densities.mean() * 0.6 * 49
    extent = priors.categories[category].length
    free_area = (TOP.length - extent) * (TOP.width - extent)
    assert total == pytest.approx(free_area / (TOP.area + FRINGE_AREA), rel=0.15)


def test_a_view_shows_the_table_where_the_shared_camera_does():
    camera = camera_from_parameters(POSE, PIXEL_BOX)
    view = view_of_table(camera, TOP, np.array([-0.3, 0.1]), 0.4, FRAME)
    turn = np.array([[np.cos(0.4), np.sin(0.4)], [-np.sin(0.4), np.cos(0.4)]])
    expected = project_points(camera.homography(), TOP.outline @ turn + [-0.3, 0.1])
    assert FRAME.to_pixels(project_points(view.homography, TOP.outline)) == pytest.approx(expected)

    twice_as_far = replace(camera, position=tuple(2 * np.array(camera.position)))
    other = view_by_other_camera(view, twice_as_far, FRAME)
    assert other.shape.length == pytest.approx(2 * TOP.length)
    corners = project_points(other.homography, other.shape.outline)
    assert FRAME.to_pixels(corners) == pytest.approx(expected)


def test_a_drawn_camera_that_would_make_an_object_huge_is_turned_down():
    best = camera_from_parameters(POSE, PIXEL_BOX)
    far_object = project_points(best.homography(), np.array([[-0.5, 0]]))
    slightly_off = replace(best, pitch=best.pitch - 0.05)
    grazing = replace(best, pitch=best.pitch - 0.4)
    above_horizon = replace(best, pitch=best.pitch - 0.6)
    assert plausible_cameras([grazing, slightly_off, above_horizon], best, far_object) == [
        slightly_off
    ]


def test_prior_objects_fall_evenly_on_the_table_and_have_their_own_boxes(sighting_model, rng):
    view = view_from(POSE * [2, 1, 2, *[1] * 6])
    categories = sighting_model.priors.categories
    draws = draw_prior_objects(
        [view], categories, sighting_model.category_models, FRAME.photo_box, rng
    )
    rows = np.flatnonzero(draws.view_indices != OFF_TABLE)
    positions = draws.solids[rows, :2]
    assert positions.mean(axis=0) == pytest.approx(0, abs=0.03)
    assert positions.std(axis=0) == pytest.approx([TOP.length, TOP.width] / np.sqrt(12), rel=0.05)
    for row in rows[:20]:
        solid = Solid(Ellipse(*draws.solids[row, :5]), draws.solids[row, 5])
        assert boxes.iou(draws.boxes[row], solid.box(view.camera)) > 0.85


def test_upright_objects_make_room_along_the_line_of_sight(rng):
    solids = np.tile([0, 0, 0.04, 0.04, 0, 0.1], (30, 1))
    solids[:, :2] = rng.uniform(-0.15, 0.15, (30, 2))
    are_upright = np.arange(30) >= 5
    are_sighted = np.arange(30) < 15
    viewpoint = np.array([1.0, 0.0])

    moved, is_kept = make_room(solids, are_upright, are_sighted, viewpoint)

    assert scipy.spatial.distance.pdist(moved[are_upright & is_kept, :2]).min() > 0.08 - 1e-9
    assert is_kept[are_sighted].all()
    assert not is_kept.all()
    assert np.array_equal(moved[~are_upright], solids[~are_upright])
    before = np.arctan2(*(viewpoint - solids[:, :2]).T)
    assert np.arctan2(*(viewpoint - moved[:, :2]).T) == pytest.approx(before)
