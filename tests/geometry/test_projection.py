import cv2
import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from epviewer.geometry import boxes, polygons
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid
from epviewer.inference.kernels import state
from epviewer.inference.kernels.projection import project_object_box, set_projection_matrix
from epviewer.inference.mrf.table_fit import compare_table_outline
from epviewer.priors.camera import camera_from_parameters
from epviewer.records.table import DetectedTable

CAMERA = Camera(
    position=(-1.2, 0.4, 0.8), yaw=-0.3, pitch=0.6, roll=0.1, focal=700.0, principal=(330.0, 235.0)
)
VIEW = np.array([0, 0.125, 1, 0.875])


def test_the_camera_agrees_with_opencv(rng):
    level = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])  # looking along x, with z up
    orientation = Rotation.from_euler("ZYX", [CAMERA.yaw, CAMERA.pitch, CAMERA.roll]).as_matrix()
    rotation = level @ orientation.T
    calibration = np.array([[700.0, 0, 330], [0, 700, 235], [0, 0, 1]])
    points = rng.uniform(-0.5, 0.5, (20, 3))
    expected = cv2.projectPoints(
        points, cv2.Rodrigues(rotation)[0], -rotation @ CAMERA.position, calibration, None
    )[0][:, 0]
    assert project_points(CAMERA.matrix, points) == pytest.approx(expected)
    for point, pixel in zip(points, expected, strict=True):
        assert project_points(CAMERA.homography(point[2]), point[:2]) == pytest.approx(pixel)


def test_an_overhead_camera_is_well_defined():
    camera = camera_from_parameters(
        np.array([0, 0.7, 2, 0, 0, 0, 1, 0.5, 0.5]), np.array([0, 0, 1, 1])
    )
    visible = project_points(camera.homography(), polygons.rectangle(1.0, 1.0))
    assert visible.mean(axis=0) == pytest.approx([0.5, 0.5])
    assert shapely.Polygon(visible).area == pytest.approx(0.25)


@pytest.mark.parametrize(
    "truth", [Ellipse(3000, 2000, 90, 30, 0.4), Ellipse(0.1, 0, 0.1, 0.02, 2.5)]
)
@pytest.mark.parametrize("count", [5, 40])
def test_an_ellipse_is_recovered_from_its_rim(truth, count):
    assert vars(Ellipse.fit(truth.rim_points(count))) == pytest.approx(
        vars(truth), rel=1e-3, abs=1e-5
    )


def test_points_on_a_line_are_no_ellipse():
    with pytest.raises(ValueError, match="one line"):
        Ellipse.fit(np.outer(np.arange(6.0), [1, 2]))


def test_a_projected_ellipse_passes_through_its_projected_rim():
    on_table = Ellipse(0.2, -0.1, 0.3, 0.1, 0.7)
    image = on_table.project(CAMERA.homography())
    rim = project_points(CAMERA.homography(), on_table.rim_points())
    on_circle = project_points(np.linalg.inv(image.from_unit_circle), rim)
    assert np.linalg.norm(on_circle, axis=1) == pytest.approx(1)


def test_an_ellipse_behind_the_camera_has_no_image():
    with pytest.raises(ValueError, match="behind"):
        Ellipse(-4, 1, 0.1, 0.1).project(CAMERA.homography())


def test_an_upright_object_is_boxed_with_its_height():
    bottle = Solid(Ellipse(0.1, 0.2, 0.04, 0.04), 0.3)
    rim = bottle.base.rim_points(2000)
    surface = np.vstack([np.column_stack([rim, np.full(len(rim), z)]) for z in (0, 0.1, 0.3)])
    box = bottle.box(CAMERA)
    assert box == pytest.approx(
        boxes.bounding_box(project_points(CAMERA.matrix, surface)), abs=1e-3
    )
    assert boxes.bounding_box(bottle.silhouette(CAMERA)) == pytest.approx(box, abs=0.5)
    assert box[3] - box[1] > 2 * (box[2] - box[0])


@pytest.mark.slow
def test_compiled_boxes_are_the_solids_clipped_to_the_photo(priors, rng):
    constants = state.build_photo_constants(VIEW, priors.categories, priors.camera, None)
    matrix = np.zeros((3, 4))
    outcomes = set()
    for parameters in priors.camera.sample(rng, 600):
        camera = camera_from_parameters(parameters, VIEW)
        category = rng.integers(4)
        x, y, angle, log_size = rng.uniform(-1, 1, 4) * [1, 1, 3, 0.5]
        row = np.array([[category, x, y, angle, log_size, 0, 9, 9, 9, 9]])
        set_projection_matrix(matrix, parameters, VIEW)
        project_object_box(row, 0, matrix, constants.category_sizes, VIEW)
        assert matrix == pytest.approx(camera.matrix)
        try:
            whole = (
                priors.categories[category].make_solid(x, y, angle, np.exp(log_size)).box(camera)
            )
            fraction = boxes.covered_share(whole, VIEW)
        except ValueError:
            fraction = 0
        expected = boxes.intersection(whole, VIEW) if fraction >= 0.25 else np.zeros(4)
        assert row[0, state.X0 :] == pytest.approx(expected, abs=1e-7)
        if fraction < 0.25:
            outcomes.add("unseen")
        elif fraction < 0.99:
            outcomes.add("truncated")
        else:
            outcomes.add("whole")
    assert outcomes == {"unseen", "truncated", "whole"}


def test_a_table_that_passes_behind_the_camera_is_clipped_to_the_photo(rng):
    camera = Camera(
        position=(0.0, 0.0, 0.3), yaw=0.5, pitch=0.4, roll=0.0, focal=0.8, principal=(0.5, 0.5)
    )
    visible = shapely.Polygon(
        polygons.visible_part(polygons.rectangle(3, 3), camera.homography(), VIEW)
    )
    pixels = rng.uniform(VIEW[:2], VIEW[2:], (2000, 2))
    rays = np.column_stack([pixels, np.ones(2000)]) @ np.linalg.inv(camera.homography()).T
    on_table = (rays[:, 2] > 0) & (np.abs(rays[:, :2] / rays[:, 2:]).max(axis=1) < 1.5)
    assert 0.3 < on_table.mean() < 0.9
    assert np.array_equal(shapely.contains_xy(visible, *pixels.T), on_table)


@pytest.mark.slow
def test_the_outline_errors_of_a_table_agree_with_shapely(priors, rng):
    outline = polygons.convex_hull(rng.uniform([0, 0.4], VIEW[2:], (12, 2)))
    constants = state.build_photo_constants(
        VIEW, priors.categories, priors.camera, DetectedTable(outline, None)
    )
    detected = shapely.Polygon(outline)
    for parameters in priors.camera.sample(rng, 200):
        camera = camera_from_parameters(parameters, VIEW)
        part = polygons.visible_part(polygons.rectangle(1.5, 1.5), camera.homography(), VIEW)
        *errors, _ = compare_table_outline(
            1.5, camera.matrix, 1.0, constants, state.allocate_clip_buffer(constants)
        )
        visible = shapely.Polygon(part)
        smaller = max(min(visible.area, detected.area), 1e-9)
        expected = [
            min((detected - visible).area / smaller, 1e3),
            (visible - detected).area / smaller,
        ]
        assert errors == pytest.approx(expected, abs=1e-9)
