"""The plane from what a photo shows. Marked corners are in test_calibration.py."""

import runpy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from epviewer.geometry import polygons
from epviewer.geometry.camera import Camera, back_project, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import outlines
from epviewer.geometry.plane.calibration import calibrate
from epviewer.geometry.plane.evidence import CalibrationInput, SeenObject, SeenTop
from epviewer.geometry.plane.lines import PhotoLines, find_lines
from epviewer.geometry.plane.posterior import PlanePosterior
from epviewer.priors.parameters import default_priors
from tests.support.paths import ROOT

FRAME = Frame(1600, 1200)
LENS_PRIOR = default_priors().camera.lens_prior
PLATE, BOTTLE, GLASS, UTENSIL = default_priors().categories
CAMERA = Camera((0.4, -1.0, 0.7), yaw=1.9, pitch=0.6, roll=0.03, focal=1300, principal=(800, 600))
OVERHEAD = replace(CAMERA, position=(0, 0, 1.2), pitch=np.pi / 2, roll=0)
SEATS = [(-0.4, -0.25), (0.3, -0.25), (-0.35, 0.25), (0.35, 0.25)]


def fit(**evidence):
    return calibrate(CalibrationInput(FRAME, **evidence), LENS_PRIOR)


def plate(x, y, diameter=0.27, camera=CAMERA):
    rim = Ellipse(x, y, diameter / 2, diameter / 2).project(camera.homography(PLATE.height))
    return SeenObject(PLATE, rim.box, rim=rim)


def standing(kind, x, y):
    solid = kind.make_solid(x, y, angle=0, size=1)
    return SeenObject(kind, solid.box(CAMERA), outline=solid.silhouette(CAMERA))


def tilt_error(found, camera=CAMERA):
    return np.degrees(np.arccos(min(found.camera.axes[:, 2] @ camera.axes[:, 2], 1)))


def measure(found, camera=CAMERA):
    """What it makes of a metre on the table, and the range of that."""
    ends = project_points(camera.homography(), np.array([[-0.4, -0.3], [0.4, 0.3]]))
    metres = np.linalg.norm(np.diff(back_project(found.homography, ends), axis=0))
    return metres, metres * found.length_uncertainty(ends)


def draw_room(size, turn):
    """A grid of floor tiles that are turned from the table, with posts standing on it."""
    image = np.full((FRAME.height, FRAME.width, 3), 200, np.uint8)
    cos, sin = np.cos(turn), np.sin(turn)
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    for x in np.arange(-0.6, 0.7, 0.4):
        for y in np.arange(-0.4, 0.9, 0.4):
            for step in np.eye(3) * 0.25:
                start = np.array([x, y, 0]) + step / 5
                ends = project_points(CAMERA.matrix, np.array([start, start + step]) @ rotation)
                first, second = np.round((ends - 0.5) * 16).astype(int).tolist()
                cv2.line(image, first, second, (30, 30, 30), 5, cv2.LINE_AA, 4)
    return cv2.resize(image, size)


def test_no_evidence_gives_a_broad_and_unreliable_prior(rng):
    found = fit()
    assert (found.is_reliable, found.scale_source) == (False, None)
    cameras = found.draw_cameras(rng, 200)
    assert np.std([camera.pitch for camera in cameras]) > np.radians(12)
    assert np.std(np.log([camera.focal for camera in cameras])) > 0.25


def test_lines_in_the_pixels_give_the_tilt_and_the_focal_length():
    found = fit(lines=find_lines(draw_room((1600, 1200), turn=0.5)))
    assert tilt_error(found) < 1
    assert found.focal == pytest.approx(CAMERA.focal, rel=0.04)
    assert found.is_reliable


def test_the_x_axis_follows_the_table_and_not_the_room():
    corners = project_points(CAMERA.homography(), polygons.rectangle(1.2, 0.8))
    lines = find_lines(draw_room((1600, 1200), turn=0.5))
    found = fit(lines=lines, top=SeenTop(corners, np.ones(4, bool)))
    sides = np.abs(np.diff(back_project(found.homography, corners[:3]), axis=0))
    assert sides / sides.max() == pytest.approx(np.diag([1, 0.8 / 1.2]), abs=0.03)


def test_a_broken_line_is_found_whole_in_the_photo_s_own_pixels():
    image = np.zeros((1500, 2000, 3), np.uint8)
    image[700:] = 255
    image[600:800, 980:1020] = 128
    longest = find_lines(image).segments[0]
    assert np.ptp(longest[:, 0]) > 1900
    assert longest[:, 1] == pytest.approx(700, abs=1)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (100, 100)])
def test_a_blank_or_tiny_photo_has_no_lines_and_still_a_plane(shape):
    lines = find_lines(np.zeros((*shape, 3), np.uint8))
    found = calibrate(CalibrationInput(lines.frame, lines=lines), LENS_PRIOR)
    assert len(lines.segments) == 0
    assert np.isfinite(found.homography).all()
    assert not found.is_reliable


def test_lines_that_point_anywhere_are_not_believed(rng):
    starts = rng.uniform(0, 1200, (120, 1, 2))
    segments = np.hstack([starts, starts + rng.normal(0, 100, starts.shape)])
    assert not fit(lines=PhotoLines(FRAME, segments)).is_reliable


@pytest.mark.parametrize("camera", [CAMERA, OVERHEAD])
def test_dinner_plates_give_the_plane_in_metres(camera):
    found = fit(objects=[plate(x, y, camera=camera) for x, y in SEATS])
    assert tilt_error(found, camera) < 1.5
    assert measure(found, camera)[0] == pytest.approx(1, abs=0.03)
    assert (found.is_reliable, found.scale_source, found.plate_count) == (True, "plates", 4)


def test_bread_plates_do_not_make_the_dinner_plate_larger():
    found = fit(objects=[plate(0, -0.2), plate(-0.3, 0.1, 0.15), plate(0.3, 0.1, 0.15)])
    metres, (low, high) = measure(found)
    assert metres == pytest.approx(1, abs=0.04)
    assert low < 1 < high


@pytest.mark.parametrize("typed", [0.31, 0.17])
def test_a_typed_size_holds_for_the_plates_that_have_it(typed):
    plates = [plate(0, -0.2, 0.31), plate(-0.3, 0.1, 0.17), plate(0.3, 0.1, 0.17)]
    found = fit(objects=plates, plate_diameter=typed, is_plate_diameter_known=True)
    assert measure(found)[0] == pytest.approx(1, abs=0.025)


def test_plates_of_one_unknown_size_leave_the_others_in_range():
    _, (low, high) = measure(fit(objects=[plate(x, y, 0.2) for x, y in SEATS]))
    assert low < 1 < high


def test_boxes_alone_give_the_plane():
    objects = [plate(x, y) for x, y in SEATS] + [standing(GLASS, x / 3, y) for x, y in SEATS]
    found = fit(objects=[SeenObject(seen.kind, seen.box) for seen in objects])
    assert tilt_error(found) < 3
    assert measure(found)[0] == pytest.approx(1, abs=0.06)


def test_upright_objects_alone_give_the_plane_and_the_scale():
    found = fit(objects=[standing(BOTTLE, x, y) for x, y in SEATS])
    assert tilt_error(found) < 3
    assert measure(found)[0] == pytest.approx(1, abs=0.1)
    assert found.scale_source == "objects"


def test_wrong_objects_are_outvoted():
    clock = Ellipse(300, 150, 80, 78, 1.5)
    wrong = [
        SeenObject(PLATE, clock.box, rim=clock),
        SeenObject(GLASS, np.array([900.0, 20, 1500, 1100])),
        SeenObject(UTENSIL, np.array([500.0, 500, 500, 500]), outline=np.full((3, 2), 500.0)),
    ]
    found = fit(objects=[plate(x, y) for x, y in SEATS] + wrong)
    assert tilt_error(found) < 1.5
    assert measure(found)[0] == pytest.approx(1, abs=0.04)


def test_a_round_top_and_exif_give_the_tilt():
    outline = project_points(CAMERA.homography(), Ellipse(0, 0, 0.5, 0.5).rim_points(24))
    found = fit(top=SeenTop(outline, np.ones(24, bool)), exif_focal=CAMERA.focal)
    assert tilt_error(found) < 2


def test_a_handle_makes_an_axis_less_sure():
    glass = np.array([[100, 100], [180, 100], [170, 300], [110, 300]], float)
    mug = np.insert(glass, 2, [[178, 140], [230, 150], [220, 220], [174, 230]], axis=0)
    plain = outlines.symmetry_axis(glass, FRAME)
    assert np.diff(plain.ends).real == pytest.approx(0, abs=1e-6)
    assert outlines.symmetry_axis(mug, FRAME).spread > 5 * plain.spread


def test_drawn_cameras_share_the_frame_and_scatter_about_the_truth(rng):
    found = fit(objects=[plate(x, y) for x, y in SEATS]).recentred(np.array([0.2, 0.1]), 0.7)
    place = back_project(found.homography, found.anchor)
    cameras = found.draw_cameras(rng, 100)
    for camera in cameras:
        assert project_points(camera.homography(), place) == pytest.approx(found.anchor)
    assert np.median([camera.yaw for camera in cameras]) == pytest.approx(
        found.camera.yaw, abs=0.03
    )
    low, high = np.quantile([camera.position[2] for camera in cameras], [0.05, 0.95])
    assert 0.4 < low < CAMERA.position[2] < high < 1


def test_a_refit_gives_the_same_as_a_first_fit():
    lines = find_lines(draw_room((1600, 1200), turn=0))
    objects = [plate(x, y) for x, y in SEATS]
    fit(lines=lines)
    first = fit(lines=PhotoLines(FRAME, lines.segments), objects=objects)
    assert np.array_equal(fit(lines=lines, objects=objects).homography, first.homography)


def test_narrowing_a_prior_agrees_with_reweighing_draws(rng):
    factor = np.array([[0.3, 0], [0.5, 0.4]])
    broad = PlanePosterior(np.ones(1), means=np.array([[0.25, 1.0]]), factors=factor[None])
    draws = broad.draw(rng, 100_000)

    def density(spread):
        return np.exp(-((draws[:, 0] / spread) ** 2) / 2) / spread

    weights = 0.3 + 0.7 * density(0.1) / density(0.6)
    mixed = broad.with_narrower_prior([0], spread=0.6, narrow_spread=0.1, share=0.7)
    mixed_draws = mixed.draw(rng, 100_000)
    assert mixed_draws.mean(axis=0) == pytest.approx(np.average(draws, 0, weights), abs=0.01)
    assert np.cov(mixed_draws.T) == pytest.approx(np.cov(draws.T, aweights=weights), abs=0.01)


@pytest.mark.slow
def test_simulated_tables_are_measured_well_and_their_ranges_hold(rng):
    benchmark = runpy.run_path(str(ROOT / "benchmarks/plane.py"))
    photos = [benchmark["simulate_photo"](rng) for _ in range(20)]
    rows = [benchmark["measure"](photo, calibrate(photo.evidence, LENS_PRIOR)) for photo in photos]
    tilts, shapes, _, is_reliable, is_in_range, is_right = np.transpose(rows)
    assert np.median(tilts) < 1.5
    assert np.median(shapes) < 0.01
    assert is_in_range.mean() >= 0.8
    assert is_reliable.sum() >= 16
    assert (is_reliable > is_right).sum() <= 1


def test_a_wrong_top_does_not_move_the_horizon():
    low = replace(CAMERA, position=(0.4, -1.3, 0.4), pitch=0.2)
    everything = polygons.rectangle(1600, 1200) + np.array([800, 600])
    top = SeenTop(everything, np.zeros(4, bool), is_sure=False)
    found = fit(objects=[plate(x, y, camera=low) for x, y in SEATS], top=top)
    assert tilt_error(found, low) < 1.5


def test_any_evidence_gives_a_finite_camera(rng):
    for _ in range(10):
        objects = []
        for kind in rng.choice([PLATE, BOTTLE, GLASS, UTENSIL], rng.integers(6)):
            outline = rng.uniform(0, 1200, 2) + rng.normal(0, rng.choice([1, 30, 600]), (6, 2))
            rim = Ellipse.fit(outline) if rng.random() < 0.5 else None
            box = np.append(outline.min(axis=0), outline.max(axis=0))
            objects.append(SeenObject(kind, box, rng.random(), outline, rim))
        outline = polygons.convex_hull(rng.uniform(0, 1200, (rng.integers(3, 40), 2)))
        found = fit(objects=objects, top=SeenTop(outline, rng.random(len(outline)) < 0.8))
        cameras = [found.camera, *found.draw_cameras(rng, 3)]
        assert np.isfinite([camera.matrix for camera in cameras]).all()
        assert found.homography[2, 2] > 0  # the origin is in front of the camera
