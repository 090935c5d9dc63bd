"""Objects' places and sizes, against the solids from which their shapes were drawn."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from epviewer.geometry import polygons
from epviewer.geometry.camera import Camera, back_project, plane_motion, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.object_measures import measure_objects
from epviewer.records.labels import LabelledPhoto, Shape, ShapeKind, box_shape
from epviewer.records.plane_fit import PlacedPlane
from tests.support.marked_tables import CAMERA, FRAME, LABELS, disc, polygon, to_pixels

LOW_CAMERA = Camera((0, -0.9, 0.2), np.pi / 2, 0.1, 0, 620, (320, 240))  # below a bottle's top
OVERHEAD_CAMERA = Camera((0.1, 0.05, 1.0), np.pi / 2, np.pi / 2, 0, 620, (320, 240))


def plane_of(camera, **fields):
    matrix = tuple(camera.homography().ravel().tolist())
    return replace(PlacedPlane(matrix, camera, TableShape(2, 2), True, True, True), **fields)


def measure(shape, camera=CAMERA, **fields):
    photo = LabelledPhoto(Path("a.jpg"), FRAME, (shape,), placed_plane=plane_of(camera, **fields))
    return measure_objects(photo, LABELS)[0]


def cylinder(radius, height):
    return Solid(Ellipse(0.1, 0.05, radius, radius), height)


@pytest.mark.parametrize("camera", [CAMERA, LOW_CAMERA])
@pytest.mark.parametrize("as_box", [False, True])
def test_an_upright_object_has_its_own_place_width_and_height(camera, as_box):
    solid = cylinder(0.055, 0.3)  # far from a usual glass
    shape = polygon("glass", solid.silhouette(camera))
    found = measure(box_shape("glass", shape.box) if as_box else shape, camera)
    assert (found.x, found.y) == pytest.approx((0.1, 0.05), abs=0.005)
    assert (found.length, found.width) == pytest.approx((0.11, 0.11), rel=0.05)
    assert found.height == pytest.approx(0.3, rel=0.03)


@pytest.mark.parametrize(
    "parts",
    [
        [(0.037, 0, 0.2), (0.014, 0.2, 0.31)],  # a bottle
        [(0.033, 0, 0.004), (0.004, 0, 0.1), (0.042, 0.1, 0.21)],  # a wine glass
    ],
)
def test_a_neck_or_a_stem_does_not_mislead(parts):
    silhouettes = []
    for radius, bottom, top in parts:
        rim = Ellipse(0.1, 0.05, radius, radius).rim_points()
        ends = np.vstack([to_pixels(rim, height=bottom), to_pixels(rim, height=top)])
        silhouettes.append(shapely.MultiPoint(ends).convex_hull)
    outline = shapely.get_coordinates(shapely.union_all(silhouettes).exterior)[:-1]
    found = measure(polygon("bottle", outline))
    assert (found.x, found.y) == pytest.approx((0.1, 0.05), abs=0.005)
    assert found.width == pytest.approx(2 * max(part[0] for part in parts), rel=0.05)
    assert found.height == pytest.approx(parts[-1][2], abs=0.01)


def test_from_above_an_upright_object_has_a_place_and_no_height():
    shape = polygon("glass", cylinder(0.04, 0.12).silhouette(OVERHEAD_CAMERA))
    found = measure(shape, OVERHEAD_CAMERA)
    assert (found.x, found.y) == pytest.approx((0.1, 0.05), abs=0.005)
    assert found.width == pytest.approx(0.08, rel=0.1)
    assert found.height is None


def test_a_plate_is_measured_at_its_rim():
    found = measure(disc("plate", -0.2, 0.1, 0.27, height=0.02))
    assert (found.x, found.y, found.length) == pytest.approx((-0.2, 0.1, 0.27), abs=0.001)
    assert (found.height, found.angle, found.is_reliable) == (None, None, True)


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_flat_object_is_in_the_exported_homography_s_frame(is_mirrored):
    on_table = project_points(plane_motion([0.2, 0.1], 0.5), polygons.rectangle(0.2, 0.02))
    pixels = to_pixels(on_table)
    found = measure(polygon("napkin", pixels), is_mirrored=is_mirrored)
    exported = back_project(plane_of(CAMERA, is_mirrored=is_mirrored).exported_homography, pixels)
    assert (found.x, found.y) == pytest.approx(exported.mean(axis=0))
    assert (found.length, found.width) == pytest.approx((0.2, 0.02))
    assert found.angle == pytest.approx(np.pi - 0.5 if is_mirrored else 0.5)


def test_what_cannot_be_measured_or_trusted_says_so():
    plate = disc("plate", 0, 0, 0.27)
    assert measure(plate, is_metric=False) is None
    assert not measure(plate, scale_error=0.4).is_reliable
    assert not measure(box_shape("plate", np.array([0.0, 300, 80, 350]))).is_reliable
    assert measure(box_shape("bottle", np.array([300.0, 10, 320, 60])), LOW_CAMERA) is None
    point = measure(Shape("crumb", ShapeKind.POINT, ((tuple(to_pixels([0.1, 0.2])),),)))
    assert (point.x, point.y, point.length) == pytest.approx((0.1, 0.2, 0))
