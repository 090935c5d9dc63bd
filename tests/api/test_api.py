import dataclasses
import json
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import epviewer as ep
from epviewer.geometry import boxes
from epviewer.geometry.camera import project_points
from epviewer.records.labels import PlaneAnnotation
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from tests.support import function_networks, outlined_run
from tests.support.default_fixtures import FRAME
from tests.support.made_up_run import write_made_up_run
from tests.support.paths import ROOT

PAGE = (ROOT / "docs/python.md").read_text("utf-8")


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(ROOT / "data", tmp_path / "my-photos")


@pytest.mark.download
def test_the_manuals_example_finds_what_is_labelled(demo, monkeypatch, capsys):
    monkeypatch.chdir(demo.parent)
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert capsys.readouterr().out.count(" asks about ") == 4
    photo = names["project"].photos[0]
    best = names["step"].detections[0]
    labelled = np.array([shape.box for shape in photo.shapes if shape.label == best.category])
    assert boxes.iou(labelled, np.array(best.box)).max() > 0.5
    placed = project_points(np.array(names["step"].homography), np.array([best.place]))[0]
    assert np.abs(placed - boxes.centres(np.array(best.box))).max() < best.box[3] - best.box[1]


def test_the_manual_has_every_name_and_field():
    for name in ep.__all__:
        assert name in PAGE
        record = getattr(ep, name)
        if isinstance(record, type):
            members = {*vars(record), *getattr(record, "__annotations__", ())} - {"source"}
            public = [member for member in members if member[0] != "_"]
            assert [member for member in public if not re.search(f"[`.]{member}[`(]", PAGE)] == []


@pytest.mark.slow
def test_importing_is_free_and_a_project_needs_no_model_and_no_qt():
    script = """if True:
        import sys, epviewer
        print([name for name in sys.modules if name.startswith(("epviewer.", "numpy"))])
        print(len(epviewer.open_project(sys.argv[1]).photos))
        print({"torch", "numba", "PySide6"} & {*sys.modules})
    """
    printed = subprocess.check_output([sys.executable, "-c", script, ROOT / "data"], text=True)
    assert printed.split() == ["[]", "11", "set()"]


@pytest.mark.slow
def test_a_project_lists_new_moved_and_resized_photos_and_is_left_unchanged(demo):
    before = (demo / "labels.epv").read_bytes()
    shapes = ep.open_project(demo).photo("images/rendered-1.jpg").shapes
    (demo / "images/rendered-1.jpg").rename(demo / "images/moved.jpg")
    for name in ("new.jpg", "rendered-2.jpg"):
        Image.new("RGB", (64, 48)).save(demo / "images" / name)
    project = ep.open_project(demo)
    assert len(project.photos) == 12
    assert project.photo("images/moved.jpg").shapes == shapes != ()
    for name in ("images/new.jpg", "images/rendered-2.jpg"):
        assert (project.photo(name).shapes, project.photo(name).homography) == ((), None)
    assert ["rendered-2.jpg" in line for line in project.problems] == [True]
    assert (demo / "labels.epv").read_bytes() == before


@pytest.mark.slow
def test_the_steps_are_those_of_detect(fake_detector, epviewer, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "epviewer.cli.detect.load_detector", lambda *_, **__: fake_detector._detector
    )
    photo = tmp_path / "a.png"
    Image.new("RGB", (FRAME.width, FRAME.height)).save(photo)
    epviewer("detect", photo, "--out", tmp_path / "found.json", "--questions", 3, "--seed", 5)
    coco = json.loads((tmp_path / "found.json").read_text())
    steps = list(fake_detector.pursue(str(photo), questions=3, seed=5, threshold=0))
    assert [(len(step.questions), step.is_last) for step in steps] == [
        (0, False),
        (2, False),
        (1, True),
    ]
    asked = [question for step in steps for question in step.questions]
    squares = [[*question.box[:2], FRAME.long_side / 2**question.level] for question in asked]
    assert squares == coco["images"][0]["questions"]
    assert np.array(steps[-1].table).round(2).tolist() == coco["images"][0]["table"]
    assert steps[-1].detections
    for detection, written in zip(steps[-1].detections, coco["annotations"], strict=True):
        x, y, width, height = written["bbox"]
        assert detection.box == pytest.approx((x, y, x + width, y + height), abs=0.02)
        assert detection.category == fake_detector.categories[written["category_id"] - 1]
        if detection.place is None:
            assert written["place_cm"] is None
        else:
            assert [round(100 * metres, 1) for metres in detection.place] == written["place_cm"]


@pytest.mark.slow
def test_only_a_projects_photo_brings_its_homography_and_only_if_that_is_ticked(
    demo, fake_detector
):
    photo = ep.open_project(demo).photo("images/rendered-1.jpg")
    assert next(fake_detector.pursue(photo)).table
    assert next(fake_detector.pursue(photo.path)).table is None
    with Project.open(demo / "labels.epv") as stored:
        (plane,) = stored.records(PlaneAnnotation, photo=photo.name)
        stored.apply(
            Edit("", (RecordChange(plane, dataclasses.replace(plane, for_pursuit=False)),))
        )
    assert next(fake_detector.pursue(ep.open_project(demo).photo(photo.name))).table is None


@pytest.mark.slow
def test_mistakes_are_raised_at_the_call(demo, fake_detector):
    project = ep.open_project(demo)
    for wrong in ({"method": "best"}, {"questions": -1}, {"method": "all", "questions": 2}):
        with pytest.raises(ValueError, match=r"best|questions"):
            fake_detector.pursue(project.photos[0], **wrong)
    for call in (ep.open_project, ep.load_detector, fake_detector.pursue, project.photo):
        with pytest.raises(ep.UserError, match="absent"):
            call(demo / "absent")


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: [one]])
def test_a_function_answers_and_a_word_is_found_with_a_warning(tmp_path, wrap):
    true_boxes = function_networks.write_photo(tmp_path / "a.png")
    with pytest.warns(UserWarning, match="no calibration is fitted") as warned:
        detector = ep.load_detector(networks=wrap(function_networks.by_colour), find=wrap("candle"))
    assert [warning.filename for warning in warned] == [__file__]
    assert detector.notes == (str(warned[0].message),)
    assert detector.networks == (function_networks.name_of(function_networks.by_colour),)
    *_, step = detector.pursue(tmp_path / "a.png", questions=2, boxes_only=True)
    assert len(step.detections) == len(true_boxes)
    for detection in step.detections:
        assert detection.box == pytest.approx(true_boxes[detection.category], abs=6)


@pytest.mark.download
@pytest.mark.filterwarnings("error:no calibration")
def test_the_shipped_networks_find_a_candle_with_no_training(shared):
    detector = ep.load_detector(find="candle", device="cpu")
    *_, step = detector.pursue(shared / "photos/laid/23.jpg", questions=8, boxes_only=True)
    with Image.open(shared / "photos/laid/23.jpg") as photo:
        candle = np.array([0.347, 0.4, 0.427, 0.6]) * np.tile(photo.size, 2)
    found = [detection.box for detection in step.detections if detection.category == "candle"]
    assert boxes.iou(np.reshape(found, (-1, 4)), candle).max(initial=0) > 0.6


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:no calibration")
def test_a_functions_error_names_it_and_keeps_its_traceback(tmp_path):
    function_networks.write_photo(tmp_path / "a.png")
    detector = ep.load_detector(networks=function_networks.raises)
    with pytest.raises(ep.UserError, match=r"network \S+:raises: RuntimeError") as raised:
        list(detector.pursue(tmp_path / "a.png", boxes_only=True))
    assert isinstance(raised.value.__cause__, RuntimeError)


def test_a_step_has_the_outlines_the_plane_and_the_scenes(tmp_path):
    table = outlined_run.found_table(is_reliable=False)
    *_, step = ep.load_run(write_made_up_run(tmp_path / "a.epvrun", table))
    plate, fork, glass = step.detections
    assert plate.ellipse == ep.Ellipse((300, 300), (70, 40), np.degrees(0.25))
    assert np.array_equal(fork.outlines, outlined_run.FORK_PARTS)
    assert (fork.ellipse, glass.outlines) == (None, ())
    corners = project_points(np.array(step.homography), outlined_run.TOP.outline)
    assert np.array(step.table_corners[:3]) == pytest.approx(corners[:3])
    assert (step.table_corners[3], step.table_sure, step.reliable) == (None, True, False)
    assert "plane is unsure" in step.note
    assert [placed.category for placed in step.scenes[0].objects] == ["bottle"]
    assert step in {step}
    assert json.loads(json.dumps(dataclasses.asdict(step)))["questions"][0]["annocell"] == 110


@pytest.mark.download
def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["own_policy.py", "--out", str(tmp_path), "--photos", "1"])
    names = runpy.run_path(str(ROOT / "examples/own_policy.py"))
    printed = capsys.readouterr().out
    assert "ep-4" in printed
    assert "coarse_first-4" in printed
    askers = [question.asked_by for step in names["saved"].steps for question in step.questions]
    assert askers == ["policy"] * 4 + ["user"]
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        "run.epvrun",
        "detections.pdf",
        "questions.pdf",
        "entropy.svg",
        "precision-recall.pdf",
    }
