"""The top's shape in metres, from its outline and a camera."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.camera import plane_motion, project_points
from epviewer.geometry.edges import edges_of
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.table_top.finder import TopFinder
from epviewer.inference.table_top.placing import place_top
from epviewer.inference.table_top.plane_shapes import plausible_side
from epviewer.inference.table_top.records import TopOutline
from epviewer.priors.distributions import ScaledBeta
from epviewer.priors.table import TablePrior
from tests.inference.table_top.scenes import (
    FRAME,
    NO_OBJECTS,
    PHOTO_BOX,
    RECTANGLE,
    ROUND,
    TWO_ROWS,
    Scene,
    camera_at,
    overlap,
)

PRIOR = TablePrior(ScaledBeta(low=0.5, high=3, a=2, b=3.5))


def outline_of(vertices, is_round=False):
    """An outline that is real wherever it is off the photo's border."""
    vertices = polygons.convex_hull(vertices)
    middles = edges_of(vertices).mean(axis=1)
    is_at_border = np.isclose(np.tile(middles, 2), PHOTO_BOX).any(axis=1)
    return TopOutline(vertices, ~is_at_border, is_round, is_sure=True)


def seen_outline(shape, camera):
    vertices = polygons.visible_part(shape.outline, camera.homography(), PHOTO_BOX)
    return outline_of(vertices, shape.round)


def on_plane(placed):
    return project_points(plane_motion(placed.centre, placed.angle), placed.shape.outline)


@pytest.mark.parametrize("shape", [RECTANGLE, ROUND, TableShape(1.7, 1.0, round=True)])
@pytest.mark.parametrize("bearing", [-1.57, -0.9, 2.0])
def test_a_whole_top_is_measured_whatever_the_planes_origin(shape, bearing):
    camera = camera_at(bearing=bearing)
    to_table = plane_motion(np.array([0.7, -2.0]), 0.6)
    homography = 3 * camera.homography() @ to_table
    placed = place_top(seen_outline(shape, camera), homography, FRAME, NO_OBJECTS, PRIOR)
    assert placed.shape.round == shape.round
    assert placed.is_side_measured.all()
    assert overlap(project_points(to_table, on_plane(placed)), shape.outline) > 0.97


def test_corners_are_given_where_two_measured_sides_meet():
    camera = camera_at(distance=0.6, height=0.5, bearing=-0.1)
    placed = place_top(
        seen_outline(RECTANGLE, camera), camera.homography(), FRAME, NO_OBJECTS, PRIOR
    )
    assert placed.is_side_measured.sum() == 3
    fixed = placed.corners[np.isfinite(placed.corners[:, 0])]
    far_corners = project_points(camera.homography(), np.array([[-0.8, -0.45], [-0.8, 0.45]]))
    assert np.sort(fixed, axis=0) == pytest.approx(np.sort(far_corners, axis=0), abs=0.5)


def test_a_top_that_fills_the_photo_gets_the_priors_size_and_no_measured_side():
    homography = camera_at(distance=0.05, height=0.4).homography()
    placed = place_top(outline_of(boxes.corners(PHOTO_BOX)), homography, FRAME, NO_OBJECTS, PRIOR)
    mean_side = 0.5 + 2.5 * 2 / 5.5
    assert (placed.shape.length, placed.shape.width) == pytest.approx((mean_side,) * 2, abs=0.02)
    assert not placed.is_side_measured.any()
    assert np.isnan(placed.corners).all()


def test_a_side_that_runs_out_is_as_long_as_such_sides_are_on_average():
    sides = PRIOR.side.sample(np.random.default_rng(0), 100_000)
    assert plausible_side(PRIOR, 1.8) == pytest.approx(sides[sides > 1.8].mean(), abs=0.01)
    assert plausible_side(PRIOR, 5.0) == 5.0


def test_an_arc_gives_the_whole_circle():
    camera = camera_at(distance=0.6, height=0.45)
    placed = place_top(seen_outline(ROUND, camera), camera.homography(), FRAME, NO_OBJECTS, PRIOR)
    assert overlap(on_plane(placed), ROUND.outline) > 0.9
    assert not placed.is_side_measured.all()


def test_the_shape_completes_a_hidden_corner():
    camera = camera_at()
    cut = np.array([[-0.8, -0.45], [0.8, -0.45], [0.8, 0.15], [0.5, 0.45], [-0.8, 0.45]])
    outline = outline_of(project_points(camera.homography(), cut))
    middles = project_points(np.linalg.inv(camera.homography()), outline.edges.mean(axis=1))
    outline = replace(outline, is_real_edge=middles.sum(axis=1) < 0.9)
    placed = place_top(outline, camera.homography(), FRAME, NO_OBJECTS, PRIOR)
    truth = seen_outline(RECTANGLE, camera).vertices
    assert overlap(placed.outline, truth) > 0.99 > overlap(outline.vertices, truth)


def test_a_wrong_camera_neither_bends_the_outline_nor_gives_corners():
    outline = seen_outline(RECTANGLE, camera_at(bearing=-1.1))
    outline = replace(outline, is_real_edge=np.array([True, True, True, False]))
    homography = camera_at(distance=0.3, height=2.0).homography()
    placed = place_top(outline, homography, FRAME, NO_OBJECTS, PRIOR)
    assert np.array_equal(placed.outline, outline.vertices)
    assert np.isnan(placed.corners).all()


def test_a_rough_outline_gives_a_top_that_holds_the_objects():
    camera = camera_at()
    scene = Scene(camera)
    outline = TopFinder(FRAME).find(scene.sightings, scene.objects)
    placed = place_top(outline, camera.homography(), FRAME, scene.objects, PRIOR)
    assert shapely.contains_xy(shapely.Polygon(on_plane(placed)), np.array(TWO_ROWS)).all()
    assert overlap(on_plane(placed), RECTANGLE.outline) > 0.65
    assert not placed.is_side_measured.any()


@pytest.mark.parametrize("is_round", [False, True])
def test_what_is_beyond_the_horizon_is_left_out(is_round):
    homography = replace(camera_at(), pitch=0.0).homography()
    sky = outline_of(boxes.corners(np.array([50.0, 20, 400, 150])), is_round)
    assert place_top(sky, homography, FRAME, NO_OBJECTS, PRIOR) is None
    across = outline_of(boxes.corners(np.array([50.0, 100, 400, 350])), is_round)
    placed = place_top(across, homography, FRAME, NO_OBJECTS, PRIOR)
    assert 0 < placed.shape.area < 1000
