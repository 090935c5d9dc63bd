import shutil
import tomllib

import numpy as np
import platformdirs
import pytest
from PySide6.QtWidgets import QApplication, QFileDialog

from epviewer.evaluation.measures import average_precisions, match_by_measure
from epviewer.geometry import annocells
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.model_folder import hash_model, resolve_model_folder
from epviewer.pursuit.settings import Recipe
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.project import SavedRun
from epviewer.services.datasets import read_project_labels
from epviewer.store.project import Project
from epviewer.store.run_encoding import decode_steps
from epviewer.ui import app
from epviewer.ui.shell import dialogs, preferences
from epviewer.ui.shell.window import MainWindow
from epviewer.util.progress import ignore_progress
from epviewer.workspace.project.demo import COPY_NAME, ensure_demo_copy
from epviewer.workspace.session import ViewKind
from tests.support.gui_driver import FakeModels, stored_records, wait_until
from tests.support.paths import ROOT


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: tmp_path / name)
    return tmp_path / "epviewer"


@pytest.fixture
def launch(qtbot, monkeypatch):
    """Starts with no path, as `make run` does, and with no networks."""
    windows = []

    def window(early_session):
        windows.append(MainWindow(early_session))
        windows[-1].models = early_session.session._model_loader
        return windows[-1]

    def launched():
        app.run_window([], None, Recipe.DEFAULT, "cpu")
        return windows[-1]

    monkeypatch.setattr("epviewer.ui.shell.window.MainWindow", window)
    monkeypatch.setattr(app, "ModelLoader", lambda *_: FakeModels())
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(app.signal, "signal", lambda *_: None)
    monkeypatch.setattr(QApplication, "exec", lambda _: 0)
    yield launched
    for one in windows:
        one.close()


def test_a_first_launch_plays_a_saved_run_in_a_copy_with_no_model(launch, home):
    window = launch()
    playback = window.playback
    wait_until(lambda: playback.shown_steps)
    assert (window.session.view, window.editor.project.path) == (
        ViewKind.PURSUE,
        home / COPY_NAME / "labels.epv",
    )
    assert playback.current_run.saved_run
    window.playback_timer.setInterval(1)
    playback.play()
    assert len(playback.shown_steps) == 1
    wait_until(lambda: not playback.is_playing)
    assert len(playback.shown_steps) > 2
    assert (window.models.asked_for, window.banner.isVisible()) == ([], False)


def test_the_last_project_comes_before_the_demo(launch, home, folder):
    preferences.set_last_project(folder)
    assert launch().editor.opened_path == folder
    assert not home.exists()


def test_the_file_menu_opens_the_demo_if_the_project_may_be_left(launch, home, folder, monkeypatch):
    preferences.set_last_project(folder)
    window = launch()
    window.session.model_manager.training_notes = ["of the project before"]
    with monkeypatch.context() as patch:
        patch.setattr(dialogs, "confirm_close_project", lambda *_: False)
        window.action_registry["Open the demo"].trigger()
    assert window.editor.opened_path == folder
    window.action_registry["Open the demo"].trigger()
    wait_until(lambda: window.playback.shown_steps)
    assert (window.session.view, window.editor.opened_path) == (ViewKind.PURSUE, home / COPY_NAME)
    assert (window.session.model_manager.training_notes, window.models.asked_for) == ([], [])


def test_the_demo_points_to_the_user_s_own_photos(launch, folder, monkeypatch):
    start_folders = []

    def choose_folder(parent, title, start_folder):
        start_folders.append(start_folder)
        return str(folder)

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", choose_folder)
    window = launch()
    wait_until(lambda: window.playback.shown_steps)
    assert "File > Open folder" in window.status_label.text()
    for _ in range(2):
        window.action_registry["Open folder"].trigger()
    assert start_folders == ["", str(folder)]


def test_the_demo_takes_the_shipped_model_whose_runs_it_has(launch, folder, tmp_path):
    preferences.set_last_project(folder)
    window = launch()
    manager = window.session.model_manager
    trained = shutil.copytree(resolve_model_folder(None), tmp_path / "my-model")
    manager.use_model(trained, Recipe.DEFAULT)
    window.open_demo()
    assert manager.active_folder(Recipe.DEFAULT) is None
    window.open([folder])
    assert manager.active_folder(Recipe.DEFAULT) == trained


def test_a_demo_that_cannot_be_copied_leaves_the_first_screen_and_says_why(launch, home):
    home.write_text("in the way")
    window = launch()
    assert window.session.view is ViewKind.WELCOME
    assert "cannot copy the demo" in window.editor.error


def test_the_users_copy_is_never_overwritten(home):
    (ensure_demo_copy() / "labels.epv").write_text("edited")
    assert (ensure_demo_copy() / "labels.epv").read_text() == "edited"
    assert [path.name for path in home.iterdir()] == [COPY_NAME]


def test_the_demo_is_small_sound_and_in_the_wheel(epviewer):
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*")) < 11e6
    assert epviewer("check", ensure_demo_copy())[0] == 0
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"]["data"] == "epviewer/data"


def test_the_saved_runs_are_the_shipped_models_and_find_the_tableware():
    runs = {run.photo: run for run in stored_records(ensure_demo_copy(), SavedRun)}
    priors = default_priors()
    models = {run.model for run in runs.values()}
    assert models == {hash_model(resolve_model_folder(None))}, "run scripts/make_demo.py"
    with Project.open(ensure_demo_copy() / "labels.epv") as project:
        photos = read_project_labels(project, ignore_progress).photos
    judged = []
    for photo in photos:
        found = decode_steps(runs[f"images/{photo.path.name}"].steps)[-1].detections
        judged.append(match_by_measure(to_ground_truth(photo, priors.categories, ()), found)["box"])
    assert len(judged) == 11
    assert np.mean(average_precisions(judged)) > 0.8


def test_the_first_picture_has_something_to_pursue():
    first = min(stored_records(ensure_demo_copy(), SavedRun), key=lambda run: run.photo)
    _, *steps = decode_steps(first.steps)
    assert first.settings["known"] is None  # it finds the table for itself
    assert steps[-1].belief.table.plane.is_reliable

    levels = [annocells.LEVELS[step.answers.cells].mean() for step in steps]
    assert np.mean(levels[:3]) + 0.5 < np.mean(levels[-3:])
    shown = [step.detections.above_threshold(SCORE_THRESHOLD) for step in steps]
    assert len(shown[0].scores) < 0.7 * len(shown[-1].scores)
    ever_shown = set(np.concatenate([detections.identities for detections in shown]))
    assert ever_shown - set(shown[-1].identities), "nothing is given up"
