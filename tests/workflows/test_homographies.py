"""Every place that shows a homography shows the same one, and exports bring it back whole."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import epviewer as api
from epviewer.cli.calibrate import print_calibration
from epviewer.geometry import polygons
from epviewer.geometry.camera import Camera
from epviewer.records.labels import Label, PlaneAnnotation, Shape, as_points
from epviewer.records.plane_fit import PlaneState
from epviewer.services import plane_marks
from epviewer.services.plane_marks import refresh_plane_fit
from epviewer.store.edits import Edit, RecordChange, additions_of
from epviewer.store.project import Project
from tests.support import marked_tables as made
from tests.support.gui_driver import wait_until
from tests.support.label_files import project_with
from tests.support.marked_tables import CORNERS, disc, to_pixels

END_ON = Camera((0, -1.5, 0.8), np.pi / 2, 0.5, 0, 620, (320, 240))
END_ON_CORNERS = to_pixels(polygons.rectangle(0.9, 1.6), END_ON)
MAT = as_points(to_pixels(polygons.rectangle(0.45, 0.3)))
LINES = as_points(to_pixels([(-0.4, y) if end else (0.4, y) for y in (0, 0.1) for end in (0, 1)]))
DRAFT = {"draft": True, "attributes": {"score": 0.8}, "maker": "model:x"}

# Each photo's shapes, the fields of its plane, and what that comes to.
CASES = {
    "typed": ([], {"corners": as_points(CORNERS), "length": 1.0, "width": 0.7}, "reliable"),
    "mistyped": ([], {"corners": as_points(CORNERS), "length": 1.0, "width": 70}, "doubtful"),
    "end-on": ([], {"corners": as_points(END_ON_CORNERS)}, "doubtful"),
    # As format 2 stored its modes: from the plates, with and without any, and a rectangle.
    "plates": (made.plates(), {"is_table": False}, "reliable"),
    "no plates": ([], {"is_table": False}, "none"),
    "no mode": (made.plates(), {"plate_diameter": 0.25}, "reliable"),
    "mat": (
        [disc("table", 0, 0, 1.3)],
        {"corners": MAT, "is_table": False, "round": True, "length": 0.45, "width": 0.3},
        "reliable",
    ),
    "diameter": (
        [disc("table", 0, 0, 1.3), *made.plates()],
        {"round": True, "diameter": 1.3, "lines": LINES * 2},
        "reliable",
    ),
    "copy": (
        [],
        {"corners": MAT, "length": 0.45, "width": 0.3, "copied": True, "unsure": True},
        "doubtful",
    ),
    "drafted": (
        [made.visible_top(1.6, 0.9, draft=True), *made.plates(**DRAFT)],
        {"draft": True, "edges": as_points(to_pixels([(-0.5, -0.45), (0.5, -0.45)]))},
        "reliable",
    ),
}
LABEL_NAMES = [label.name for label in made.LABELS]


def make_project(folder, names):
    photos = {}
    for name in names:
        Image.new("RGB", (640, 480), (len(photos), 90, 90)).save(folder / f"{name}.png")
        photos[folder / f"{name}.png"] = CASES[name][0]
    path = folder / "labels.epv"
    project_with(path, photos, LABEL_NAMES)
    planes = [PlaneAnnotation(f"{name}.png", **CASES[name][1]) for name in names]
    with Project.open(path) as project:
        project.commit(Edit("Mark", additions_of(planes)))
    return path


def state_of(homography, is_reliable):
    if homography is None:
        return "none"
    return "reliable" if is_reliable else "doubtful"


def stored_states(path):
    with Project.open(path) as project:
        return {name: one.plane_state for name, one in project.photo_summaries().items()}


@pytest.mark.slow
def test_the_list_the_grid_the_panel_python_and_the_export_agree(new_user, epviewer, tmp_path):
    path = make_project(tmp_path, CASES)
    unfitted = {photo.name: photo for photo in api.open_project(path, drafts=True).photos}
    user = new_user(path)
    expected = {f"{name}.png": case[2] for name, case in CASES.items()}
    wait_until(lambda: not user.session.plane_estimator.check_jobs.pending)
    assert stored_states(path) == expected  # without visiting any
    assert epviewer("export", path, tmp_path / "out.json", "--drafts")[0] == 0
    images = json.loads((tmp_path / "out.json").read_text())["images"]

    user.keys("C")
    for image in images:
        name = image["file_name"]
        user.editor.go_to_photo(name)
        user.wait()
        state = expected.pop(name)
        grid = user.session.live_tabletop
        assert user.editor.photo_index.summary(name).plane_state == state
        assert user.view.plane_panel.state.text().lower().startswith(state.replace("none", "no "))
        assert state_of(grid, grid and grid.placed.is_reliable) == state
        assert state_of(image.get("homography"), image.get("reliable")) == state
        assert state_of(unfitted[name].homography, unfitted[name].reliable) == state
        assert state == "reliable" or user.view.plane_panel.warning.isVisible()
        if grid:
            shown = grid.placed.exported_homography.tolist()
            assert shown == image["homography"] == unfitted[name].homography
    assert not expected


def test_calibrate_gives_what_the_window_does(new_user, tmp_path, capsys):
    image = Image.new("RGB", (640, 480), "white")
    for foot in np.random.default_rng(0).uniform(-0.7, 0.7, (25, 2)):
        ends = [*to_pixels(foot, END_ON), *to_pixels(foot, END_ON, 0.3)]
        ImageDraw.Draw(image).line(ends, "black", 3)
    image.save(tmp_path / "a.png")
    user = new_user(tmp_path)
    user.keys("C")
    user.click(*END_ON_CORNERS)
    user.wait()
    plane = user.editor.photo_labels.plane
    assert plane.lines

    print_calibration(tmp_path / "a.png", np.array(plane.corners), *[None] * 4, as_json=True)
    printed = json.loads(capsys.readouterr().out)
    shown = user.session.plane_estimator.fit.plane
    assert printed["homography"] == shown.exported_homography.tolist()
    assert printed["reliable"] == shown.is_reliable


@pytest.mark.parametrize("label_format", ["coco", "labelme", "csv"])
def test_an_export_brings_every_plane_back(epviewer, tmp_path, label_format):
    path = make_project(tmp_path, ["mat", "diameter", "copy", "drafted"])
    out = tmp_path / {"coco": "out.json", "labelme": "out", "csv": "out.csv"}[label_format]
    assert epviewer("export", path, out, "--format", label_format, "--drafts")[0] == 0
    assert epviewer("import", tmp_path / "new.epv", out)[0] == 0
    planes = []
    homographies = []
    for one in (path, tmp_path / "new.epv"):
        with Project.open(one) as project:
            planes.append([replace(plane, photo="") for plane in project.records(PlaneAnnotation)])
        photos = api.open_project(one, drafts=True).photos
        homographies.append([photo.homography for photo in photos if photo.homography])
    assert planes[0] == planes[1]
    if label_format != "csv":  # which has no shapes
        assert np.array(homographies[0]) == pytest.approx(np.array(homographies[1]))


def test_a_stored_fit_is_used_until_an_edit_bears_on_it(tmp_path, monkeypatch):
    path = make_project(tmp_path, ["plates"])

    def state_after(record, **fields):
        with Project.open(path) as project:
            refresh_plane_fit(project, "plates.png")
            before = project.records(record)[0]
            project.commit(Edit("Edit", [RecordChange(before, replace(before, **fields))]))
        return stored_states(path)["plates.png"]

    assert state_after(Shape, hidden=True) is PlaneState.RELIABLE
    with monkeypatch.context() as patch:
        patch.setattr(plane_marks, "table_fit", None)
        (photo,) = api.open_project(path).photos
    assert state_after(Shape, label="glass") is PlaneState.UNCHECKED
    assert api.open_project(path).photos[0].homography != photo.homography
    assert state_after(Label, name="mat") is PlaneState.UNCHECKED
    assert api.open_project(path).photos[0].homography is None
