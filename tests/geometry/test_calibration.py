import json
import runpy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD, Base

from epviewer.geometry import boxes, polygons
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.calibration import calibrate
from epviewer.geometry.plane.corners import check_corners
from epviewer.geometry.plane.evidence import CalibrationInput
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
LENS_PRIOR = default_priors().camera.lens_prior
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/calibration.py"))
END_ON = Camera(
    position=(0, -2.2, 1), yaw=np.pi / 2, pitch=0.45, roll=0, focal=2600, principal=(800, 600)
)


def project_by_opencv(rotation, length, width, focal=1400.0):
    """The corners of a rectangle 3 m away, and its camera's height."""
    rectangle = np.pad(polygons.rectangle(length, width), ((0, 0), (0, 1)))
    matrix = np.array([[focal, 0, 800], [0, focal, 600], [0, 0, 1]])
    shift = np.array([0.1, 0, 3])
    corners = cv2.projectPoints(rectangle, np.array(rotation), shift, matrix, None)[0][:, 0]
    return corners, abs(cv2.Rodrigues(np.array(rotation))[0][:, 2] @ shift)


@pytest.mark.parametrize(
    "rotation", [(0.9, 0.3, 0.5), (2.2, 0.5, -0.3), (0.0, 0.0, 0.4), (3.14, 0, 0)]
)
def test_with_the_focal_length_the_camera_is_opencv_s(rotation):
    corners, height = project_by_opencv(rotation, 1.7, 0.8)
    calibration = calibrate(CalibrationInput(FRAME, corners, width=0.8, focal=1400), LENS_PRIOR)
    rectangle = polygons.rectangle(*calibration.size)
    assert calibration.size == pytest.approx((1.7, 0.8), rel=0.005)
    assert calibration.camera.position[2] == pytest.approx(height, rel=0.01)
    assert project_points(calibration.corner_homography, rectangle) == pytest.approx(corners)
    by_camera = project_points(calibration.camera.homography(), rectangle)
    assert by_camera == pytest.approx(project_points(calibration.homography, rectangle), abs=1)
    assert calibration.is_reliable


def test_an_oblique_view_gives_the_focal_length_too():
    camera = Camera(
        position=(-2.5, -2.3, 1.6), yaw=0.75, pitch=0.45, roll=0, focal=2200, principal=(800, 600)
    )
    corners = project_points(camera.homography(), polygons.rectangle(2, 1.2))
    calibration = calibrate(CalibrationInput(FRAME, corners), LENS_PRIOR)
    assert calibration.focal == pytest.approx(2200, rel=0.03)
    assert (calibration.size, calibration.scale_source) == (
        pytest.approx((2 / 1.2, 1), rel=0.01),
        None,
    )


@pytest.mark.slow
def test_ranges_contain_the_truth_for_simulated_tables(rng):
    errors, reliable, is_in_range = BENCHMARK["simulated"](80, False, rng).T
    assert is_in_range.mean() > 0.9
    assert reliable.sum() > 10
    assert (errors * reliable).max() < 0.1


@pytest.mark.slow
def test_real_rectangles(shared):
    raw, ideal, centred, with_lines = BENCHMARK["real_photos"](shared / "planes")
    assert (len(raw), len(ideal)) == (22, 13)
    for outcomes in (raw, with_lines):
        errors, reliable, is_in_range = outcomes.T
        assert reliable.sum() >= 10
        assert (errors * reliable).max() <= 0.1
        assert is_in_range.sum() >= 19
    # This camera's principal point is 22 pixels off centre, which the corners cannot show.
    assert (ideal[:, 0] <= 0.02).sum() >= 12
    assert centred[:, 0].max() <= 0.01


@pytest.mark.slow
@given(st.lists(st.floats(-3000, 5000), min_size=8, max_size=8))
def test_any_four_points_give_a_result_through_them_or_a_reason(numbers):
    corners = np.reshape(numbers, (4, 2))
    corners = corners[np.argsort(np.angle((corners - corners.mean(axis=0)) @ [1, 1j]))]
    try:
        check_corners(corners)
    except ValueError:
        return
    calibration = calibrate(CalibrationInput(FRAME, corners), LENS_PRIOR)
    rectangle = polygons.rectangle(*calibration.size)
    assert project_points(calibration.corner_homography, rectangle) == pytest.approx(
        corners, abs=1e-3
    )
    assert calibration.aspect_range[0] <= calibration.size[0] <= calibration.aspect_range[1]


def test_a_camera_survives_its_parameters_and_its_axes(rng):
    view = np.array([0.0, 0, 640, 480])
    for parameters in default_priors().camera.sample(rng, 30):
        camera = camera_from_parameters(parameters, view)
        again = Camera.from_axes(
            camera.axes, np.array(camera.position), camera.focal, camera.principal
        )
        again = camera_from_parameters(camera_to_parameters(again, view), view)
        assert again.matrix == pytest.approx(camera.matrix)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [True, False])
def test_a_known_table_needs_no_tablenet_and_finds_the_scene(model, metric):
    truth, categories = dissertation_fixtures.true_objects(model.priors)
    unit_camera = dissertation_fixtures.CAMERA
    parameters = camera_to_parameters(unit_camera, dissertation_fixtures.FRAME.photo_box)
    known = KnownTable(
        TableShape(1.2, 1.2, True),
        camera_from_parameters(parameters, np.array([0, 0, 640, 480])),
        metric,
    )
    answerer = dissertation_fixtures.oracle(truth, categories, table=None)
    *_, last = create_dissertation_pursuit(
        dissertation_fixtures.trusting(model),
        answerer,
        dissertation_fixtures.FRAME,
        PursuitSettings(),
        known=known,
    ).steps()
    detections = last.detections.above_threshold(0.6)
    assert sorted(detections.categories) == sorted(categories)
    true_boxes = dissertation_fixtures.FRAME.to_pixels(truth)
    assert (boxes.iou(true_boxes[:, None], detections.boxes).max(axis=1) > 0.3).all()
    assert (last.note, last.belief.scenes[0].table_shape.round) == (None, True)


@pytest.fixture
def calibrate_command(tmp_path, monkeypatch, capsys):
    from epviewer.cli.main import main

    def run(corners, *options, tags=None):
        exif = Image.Exif()
        exif.get_ifd(IFD.Exif).update(tags or {})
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


def test_the_command_s_frame_runs_from_corner_1(calibrate_command):
    corners = project_by_opencv((0.9, 0.3, 0.5), 1.7, 0.8)[0] - (900, 0)
    for order in ([0, 1, 2, 3], [1, 0, 3, 2]):
        code, result, _ = calibrate_command(corners[order], "--length", "1.7", "--width", "0.8")
        on_table = [[-0.85, -0.4], [0.85, -0.4], [0.85, 0.4], [-0.85, 0.4]]
        mapped = cv2.perspectiveTransform(np.array([on_table]), np.array(result["homography"]))[0]
        assert mapped == pytest.approx(corners[order])
        assert (code, result["length"], result["width"]) == (0, 1.7, 0.8)


def test_exif_determines_an_end_on_table(calibrate_command):
    corners = project_points(END_ON.homography(), polygons.rectangle(0.9, 1.8))
    code, result, message = calibrate_command(corners)
    assert (code, result["length"], result["width"], result["reliable"]) == (0, None, None, False)
    assert result["aspect_range"][0] < 0.5 < result["aspect_range"][1]
    assert "give the length and the width" in message
    _, result, _ = calibrate_command(corners, tags={Base.FocalLengthIn35mmFilm: 56})
    assert result["focal"] == pytest.approx(2600, rel=0.02)
    assert result["aspect"] == pytest.approx(0.5, rel=0.03)


def test_swapped_sizes_are_not_called_reliable(calibrate_command):
    _, result, message = calibrate_command(
        project_by_opencv((0.5, 0.3, 0.5), 1.7, 0.8)[0], "--length", "0.8", "--width", "1.7"
    )
    assert not result["reliable"]
    assert "swapped" in message


@pytest.mark.parametrize(
    ("corners", "options", "code", "reason"),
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
def test_bad_corners_get_a_reason(calibrate_command, corners, options, code, reason):
    exit_code, result, message = calibrate_command(corners, *options)
    assert (exit_code, result) == (code, None)
    assert reason in message


def test_a_real_camera_s_35_mm_equivalent_is_read(shared):
    header = read_header(shared / "formats/camera_exif/DSCN0010.jpg")
    assert header.focal / header.frame.long_side == pytest.approx(112 / 34.6, rel=0.01)


def test_the_focal_length_comes_from_the_sensor_s_size_after_resizing(tmp_path):
    exif = Image.Exif()
    # 50 mm, on a sensor of 6,000 pixels at 2,500 a centimetre.
    exif.get_ifd(IFD.Exif).update(
        {
            Base.FocalLength: 50.0,
            Base.ExifImageWidth: 6000,
            Base.FocalPlaneXResolution: 2500.0,
            Base.FocalPlaneResolutionUnit: 3,
        }
    )
    Image.new("RGB", (600, 400)).save(tmp_path / "a.jpg", exif=exif)
    assert read_header(tmp_path / "a.jpg").focal == pytest.approx(600 * 50 / 24)


def test_five_points_give_their_ellipse_and_a_hyperbola_none():
    truth = Ellipse(4000, 3000, 80, 30, 2.0)
    ellipse = Ellipse.from_five_points(truth.rim_points(12)[:5])
    assert np.array([*vars(ellipse).values()]) == pytest.approx([4000, 3000, 80, 30, 2.0])
    with pytest.raises(ValueError, match="no ellipse"):
        Ellipse.from_five_points(np.array([(x, 1 / x) for x in (-2, -1, 1, 2, 3)]))


def test_the_range_of_a_length_is_that_of_its_source():
    corners = project_by_opencv((0.9, 0.3, 0.5), 1.7, 0.8)[0]
    typed = calibrate(CalibrationInput(FRAME, corners, length=1.7), LENS_PRIOR)
    assert typed.length_uncertainty(corners[:2]) == pytest.approx([1, 1], abs=0.02)
    across = typed.length_uncertainty(corners[1:3])[1]
    assert across == pytest.approx(typed.aspect_range[1] * typed.size[1] / 1.7, abs=0.02)


@pytest.mark.parametrize("sizes", [("0.12", "0.8"), ("1.2", "80")])
def test_sizes_in_the_wrong_unit_are_not_called_reliable(calibrate_command, sizes):
    corners = "361,437 1239,437 1503,860 97,860"
    assert calibrate_command(corners, "--length", "1.2", "--width", "0.8")[1]["reliable"]
    assert not calibrate_command(corners, "--length", sizes[0], "--width", sizes[1])[1]["reliable"]
