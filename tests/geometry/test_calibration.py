import json
import runpy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from epviewer.geometry import boxes, polygons
from epviewer.geometry.calibration import CalibrationInput, calibrate, check_corners
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.photos.decoder import read_header
from epviewer.priors.camera import camera_from_parameters, camera_to_parameters
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.dissertation.reasoner import create_dissertation_pursuit
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.table import KnownTable
from tests.support import dissertation_fixtures
from tests.support.paths import ROOT

FRAME = Frame(1600, 1200)
LENS = default_priors().camera.lens_prior
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/calibration.py"))
END_ON = Camera((0, -2.2, 1), np.pi / 2, 0.45, 0, 2600, (800, 600))


def by_opencv(rotation, length, width, focal=1400.0):
    """The corners of a rectangle 3 m away, and its camera's height."""
    top = np.pad(polygons.rectangle(length, width), ((0, 0), (0, 1)))
    matrix = np.array([[focal, 0, 800], [0, focal, 600], [0, 0, 1]])
    shift = np.array([0.1, 0, 3])
    corners = cv2.projectPoints(top, np.array(rotation), shift, matrix, None)[0][:, 0]
    return corners, abs(cv2.Rodrigues(np.array(rotation))[0][:, 2] @ shift)


@pytest.mark.parametrize(
    "rotation", [(0.9, 0.3, 0.5), (2.2, 0.5, -0.3), (0.0, 0.0, 0.4), (3.14, 0, 0)]
)
def test_with_the_focal_length_the_camera_is_opencv_s(rotation):
    corners, height = by_opencv(rotation, 1.7, 0.8)
    found = calibrate(CalibrationInput(FRAME, corners, width=0.8, focal=1400), LENS)
    top = polygons.rectangle(*found.size)
    assert found.size == pytest.approx((1.7, 0.8), rel=0.005)
    assert found.camera.position[2] == pytest.approx(height, rel=0.01)
    assert project_points(found.corner_homography, top) == pytest.approx(corners)
    same = project_points(found.camera.homography(), top), project_points(found.homography, top)
    assert same[0] == pytest.approx(same[1], abs=1)
    assert found.is_reliable


def test_an_oblique_view_gives_the_focal_length_too():
    camera = Camera((-2.5, -2.3, 1.6), 0.75, 0.45, 0, 2200, (800, 600))
    found = calibrate(
        CalibrationInput(FRAME, project_points(camera.homography(), polygons.rectangle(2, 1.2))),
        LENS,
    )
    assert found.focal == pytest.approx(2200, rel=0.03)
    assert (found.size, found.scale_source) == (pytest.approx((2 / 1.2, 1), rel=0.01), None)


def test_ranges_hold_the_truth_for_simulated_tables(rng):
    errors, reliable, held = BENCHMARK["simulated"](80, False, rng).T
    assert held.mean() > 0.9
    assert reliable.sum() > 10
    assert (errors * reliable).max() < 0.1


def test_real_rectangles(shared):
    raw, ideal, centred = BENCHMARK["real_photos"](shared / "planes")
    errors, reliable, held = raw.T
    assert (len(raw), len(ideal)) == (22, 13)
    assert reliable.sum() >= 10
    assert (errors * reliable).max() <= 0.1
    assert held.sum() >= 19
    # This camera's principal point is 22 pixels off centre, which the corners cannot show.
    assert (ideal[:, 0] <= 0.02).sum() >= 12
    assert centred[:, 0].max() <= 0.01


@given(st.lists(st.floats(-3000, 5000), min_size=8, max_size=8))
def test_any_four_points_give_a_result_through_them_or_a_reason(numbers):
    corners = np.reshape(numbers, (4, 2))
    corners = corners[np.argsort(np.angle((corners - corners.mean(axis=0)) @ [1, 1j]))]
    try:
        check_corners(corners)
    except ValueError:
        return
    found = calibrate(CalibrationInput(FRAME, corners), LENS)
    top = polygons.rectangle(*found.size)
    assert project_points(found.corner_homography, top) == pytest.approx(corners, abs=1e-3)
    assert found.aspect_range[0] <= found.size[0] <= found.aspect_range[1]


def test_a_camera_survives_its_parameters_and_its_axes(rng):
    view = np.array([0.0, 0, 640, 480])
    for parameters in default_priors().camera.sample(rng, 30):
        camera = camera_from_parameters(parameters, view)
        again = Camera.from_axes(
            camera.axes, np.array(camera.position), camera.focal, camera.principal
        )
        assert camera_from_parameters(
            camera_to_parameters(again, view), view
        ).matrix == pytest.approx(camera.matrix)


@pytest.mark.parametrize("metric", [True, False])
def test_a_known_table_needs_no_tablenet_and_finds_the_scene(model, metric):
    truth, kinds = dissertation_fixtures.true_objects(model.priors)
    unit = dissertation_fixtures.CAMERA
    parameters = camera_to_parameters(unit, dissertation_fixtures.FRAME.photo_box)
    known = KnownTable(
        TableShape(1.2, 1.2, True),
        camera_from_parameters(parameters, np.array([0, 0, 640, 480])),
        metric,
    )
    answerer = dissertation_fixtures.oracle(truth, kinds, table=None)
    *_, last = create_dissertation_pursuit(
        dissertation_fixtures.trusting(model),
        answerer,
        dissertation_fixtures.FRAME,
        PursuitSettings(),
        known=known,
    ).steps()
    found = last.detections.above_threshold(0.6)
    assert sorted(found.categories) == sorted(kinds)
    assert (
        boxes.iou(dissertation_fixtures.FRAME.to_pixels(truth)[:, None], found.boxes).max(axis=1)
        > 0.3
    ).all()
    assert (last.note, last.belief.scenes[0].table_shape.round) == (None, True)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    from epviewer.cli.main import main

    def run(corners, *options, tags=None):
        exif = Image.Exif()
        exif.get_ifd(0x8769).update(tags or {})
        Image.new("RGB", (1600, 1200)).save(tmp_path / "a.jpg", exif=exif)
        if not isinstance(corners, str):
            corners = " ".join(f"{x},{y}" for x, y in corners)
        arguments = [
            "calibrate",
            str(tmp_path / "a.jpg"),
            f"--corners={corners}",
            "--json",
            *options,
        ]
        monkeypatch.setattr("sys.argv", ["epviewer", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        return stopped.value.code, json.loads(printed.out or "null"), printed.err

    return run


def test_the_command_s_frame_runs_from_corner_1(command):
    corners = by_opencv((0.9, 0.3, 0.5), 1.7, 0.8)[0] - (900, 0)
    for order in ([0, 1, 2, 3], [1, 0, 3, 2]):
        code, result, _ = command(corners[order], "--length", "1.7", "--width", "0.8")
        flat = [[-0.85, -0.4], [0.85, -0.4], [0.85, 0.4], [-0.85, 0.4]]
        mapped = cv2.perspectiveTransform(np.array([flat]), np.array(result["homography"]))[0]
        assert mapped == pytest.approx(corners[order])
        assert (code, result["length"], result["width"]) == (0, 1.7, 0.8)


def test_exif_settles_an_end_on_table(command):
    corners = project_points(END_ON.homography(), polygons.rectangle(0.9, 1.8))
    code, result, message = command(corners)
    assert (code, result["length"], result["width"], result["reliable"]) == (0, None, None, False)
    assert result["aspect_range"][0] < 0.5 < result["aspect_range"][1]
    assert "give the length and the width" in message
    _, result, _ = command(corners, tags={41989: 56})
    assert result["focal"] == pytest.approx(2600, rel=0.02)
    assert result["aspect"] == pytest.approx(0.5, rel=0.03)


def test_swapped_sizes_are_not_called_reliable(command):
    _, result, message = command(
        by_opencv((0.5, 0.3, 0.5), 1.7, 0.8)[0], "--length", "0.8", "--width", "1.7"
    )
    assert not result["reliable"]
    assert "swapped" in message


@pytest.mark.parametrize(
    ("corners", "options", "code", "why"),
    [
        ("0,0 100,100 100,0 0,100", [], 1, "sides cross"),
        ("0,0 50,0 100,0 0,100", [], 1, "one line"),
        ("0,0 0,0 100,100 0,100", [], 1, "same place"),
        ("0,0 100,0 30,30 0,100", [], 1, "inside the other three"),
        ("0,0 100,0 100,100 0,100", ["--focal", "26"], 1, "in pixels"),
        ("0,0 100,0 100,100", [], 2, "X,Y X,Y X,Y X,Y"),
        ("0,0 100,0 100,100 nan,100", [], 2, "X,Y X,Y X,Y X,Y"),
        ("0,0 100,0 100,100 0,100", ["--length", "-1"], 2, "positive"),
    ],
)
def test_bad_corners_get_a_reason(command, corners, options, code, why):
    found, result, message = command(corners, *options)
    assert (found, result) == (code, None)
    assert why in message


def test_a_real_camera_s_35_mm_equivalent_is_read(shared):
    header = read_header(shared / "formats/camera_exif/DSCN0010.jpg")
    assert header.focal / header.frame.long_side == pytest.approx(112 / 34.6, rel=0.01)


def test_the_focal_length_comes_from_the_sensor_s_size_after_resizing(tmp_path):
    exif = Image.Exif()
    # 50 mm, on a sensor of 6,000 pixels at 2,500 a centimetre.
    exif.get_ifd(0x8769).update({37386: 50.0, 40962: 6000, 41486: 2500.0, 41488: 3})
    Image.new("RGB", (600, 400)).save(tmp_path / "a.jpg", exif=exif)
    assert read_header(tmp_path / "a.jpg").focal == pytest.approx(600 * 50 / 24)


def test_five_points_give_their_ellipse_and_a_hyperbola_none():
    true = Ellipse(4000, 3000, 80, 30, 2.0)
    found = Ellipse.from_five_points(true.rim_points(12)[:5])
    assert np.array([*vars(found).values()]) == pytest.approx([4000, 3000, 80, 30, 2.0])
    with pytest.raises(ValueError, match="no ellipse"):
        Ellipse.from_five_points(np.array([(x, 1 / x) for x in (-2, -1, 1, 2, 3)]))


def test_the_range_of_a_length_is_that_of_its_source():
    corners = by_opencv((0.9, 0.3, 0.5), 1.7, 0.8)[0]
    typed = calibrate(CalibrationInput(FRAME, corners, length=1.7), LENS)
    assert typed.length_uncertainty(corners[:2]) == pytest.approx([1, 1], abs=0.02)
    across = typed.length_uncertainty(corners[1:3])[1]
    assert across == pytest.approx(typed.aspect_range[1] * typed.size[1] / 1.7, abs=0.02)


@pytest.mark.parametrize("sizes", [("0.12", "0.8"), ("1.2", "80")])
def test_sizes_in_the_wrong_unit_are_not_called_reliable(command, sizes):
    corners = "361,437 1239,437 1503,860 97,860"
    assert command(corners, "--length", "1.2", "--width", "0.8")[1]["reliable"]
    assert not command(corners, "--length", sizes[0], "--width", sizes[1])[1]["reliable"]
