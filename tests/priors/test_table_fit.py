"""A table's fit from labels: what it uses, and what it does not make up."""

from dataclasses import replace

import numpy as np
import pytest

from epviewer.geometry import polygons, table_outlines
from epviewer.geometry.camera import Camera, back_project
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.solids import Solid
from epviewer.priors.table_fit import fit_table
from epviewer.priors.table_report import describe_table_size, fit_warning
from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, as_points
from tests.support import marked_tables as made
from tests.support.marked_tables import CAMERA, CORNERS, FRAME, disc, polygon, to_pixels


def metres_and_range(table_fit, ends):
    on_table = back_project(table_fit.calibration.homography, ends)
    metres = np.linalg.norm(on_table[1] - on_table[0])
    return metres, metres * table_fit.length_range(ends)


@pytest.mark.parametrize("stored_default", [0.27, 0.25])
@pytest.mark.parametrize(("dinner", "bread"), [(0.27, 0.155), (0.28, 0.17), (0.255, 0.14)])
def test_bread_plates_do_not_make_a_dinner_plate_a_giant(priors, stored_default, dinner, bread):
    camera = Camera((0, -0.55, 0.85), np.pi / 2, 1.0, 0, 700, (320, 240))
    shapes = [
        disc("plate", x, y, diameter, 0.02, camera)
        for x, y, diameter in ((0, -0.1, dinner), (-0.18, 0.15, bread), (0.33, 0.15, bread))
    ]
    plane = PlaneAnnotation(plate_diameter=stored_default)
    ends = to_pixels([(-dinner / 2, -0.1), (dinner / 2, -0.1)], camera)
    metres, (low, high) = metres_and_range(fit_table(plane, shapes, FRAME, None, priors), ends)
    assert metres == pytest.approx(dinner, rel=0.12)
    assert low < dinner < high


@pytest.mark.parametrize("margin", [0, 4])
def test_a_table_that_leaves_the_photo_at_both_ends_has_a_width_only(priors, margin):
    """A careless hand stops some pixels short of the photo's edge."""
    outline = made.visible_top(9, 0.9).outlines[0]
    outline = outline.clip(margin, (FRAME.width - margin, FRAME.height - margin))
    shapes = [polygon("table", outline), *made.plates()]
    table_fit = fit_table(PlaneAnnotation(), shapes, FRAME, None, priors)
    words = describe_table_size(table_fit).split()
    assert "by" not in words
    assert float(words[1]) == pytest.approx(90, rel=0.05)


def test_a_table_with_one_edge_in_view_has_no_size(priors):
    edge = to_pixels([(-1, -0.45), (1, -0.45)])
    outline = table_outlines.outline_of_edges(edge[None], to_pixels([0, 0]), FRAME)
    shapes = [polygon("table", outline), *made.plates()]
    table_fit = fit_table(PlaneAnnotation(), shapes, FRAME, None, priors)
    assert describe_table_size(table_fit) == "Table: its size is not in view"


def test_upright_objects_give_a_scale_where_there_is_no_plate(priors):
    plane = PlaneAnnotation(corners=as_points(CORNERS))
    assert not fit_table(plane, [], FRAME, None, priors).is_metric
    glasses = [
        polygon("glass", Solid(Ellipse(x, y, 0.04, 0.04), 0.12).silhouette(CAMERA))
        for x, y in made.PLACES
    ]
    table_fit = fit_table(plane, glasses, FRAME, None, priors)
    assert table_fit.is_metric
    assert table_fit.table_shape.length == pytest.approx(1.0, rel=0.1)


def test_drafts_bear_only_on_a_plane_that_was_drafted_with_them(priors):
    plane = PlaneAnnotation(corners=as_points(CORNERS))
    drafts = made.plates(draft=True, attributes={"score": 0.9}, maker="model:a")
    assert not fit_table(plane, drafts, FRAME, None, priors).is_metric
    assert fit_table(replace(plane, draft=True), drafts, FRAME, None, priors).is_metric
    for maker in ("model:a", "model:b"):
        shapes = [polygon("table", CORNERS, maker=maker), *drafts]
        assert fit_table(plane, shapes, FRAME, None, priors).is_metric == (maker == "model:a")


def test_an_unsure_top_is_doubtful_and_says_so(priors):
    shapes = [made.visible_top(1.6, 0.9), *made.plates()]
    assert fit_table(PlaneAnnotation(), shapes, FRAME, None, priors).is_reliable
    table_fit = fit_table(PlaneAnnotation(unsure=True), shapes, FRAME, None, priors)
    assert not table_fit.placed.is_reliable
    assert "unsure" in fit_warning(table_fit)


def test_an_oval_table_has_two_sizes(priors):
    rim = as_points(to_pixels(Ellipse(0, 0, 0.7, 0.45).rim_points(5)))
    shapes = [Shape("table", ShapeKind.ELLIPSE, (rim,)), *made.plates()]
    top = fit_table(PlaneAnnotation(round=True), shapes, FRAME, None, priors).table_shape
    assert (top.length, top.width) == pytest.approx((1.4, 0.9), rel=0.06)


def test_stored_lines_settle_the_proportions_of_an_end_on_table(priors):
    camera = Camera((0, -1.5, 0.8), np.pi / 2, 0.5, 0, 900, (320, 240))
    corners = to_pixels([(-0.3, -0.5), (0.3, -0.5), (0.3, 0.5), (-0.3, 0.5)], camera)
    feet = np.random.default_rng(0).uniform(-0.45, 0.45, (30, 2))
    uprights = np.stack([to_pixels(feet, camera), to_pixels(feet, camera, 0.25)], axis=1)
    plane = PlaneAnnotation(corners=as_points(corners))
    errors = []
    for lines in ((), as_points(uprights.reshape(-1, 2))):
        top = fit_table(replace(plane, lines=lines), [], FRAME, None, priors).table_shape
        errors.append(abs(top.length / top.width / 0.6 - 1))
    assert errors[1] < 0.04 < 0.1 < errors[0]


def test_round_outlines_are_told_from_straight_ones():
    frame = Frame(640, 480)
    view = np.array([0, 0, 640, 480])
    assert not table_outlines.is_round(CORNERS, frame)
    assert not table_outlines.is_round(made.visible_top(9, 0.9).outlines[0], frame)
    for radius, count in ((0.4, 12), (0.4, 60), (0.8, 60)):
        rim = to_pixels(Ellipse(0, 0, radius, radius).rim_points(count))
        (seen,) = polygons.clip_to_box(rim, view)
        assert table_outlines.is_round(seen, frame)
