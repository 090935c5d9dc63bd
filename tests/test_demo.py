import tomllib
from pathlib import Path

import numpy as np
import platformdirs
import pytest
from hands import StandIns, stored, until
from PySide6.QtWidgets import QApplication

from epviewer.evaluation.measures import average_precisions, outcomes
from epviewer.priors.parameters import shipped_priors
from epviewer.pursuit.folder import identity, model_folder
from epviewer.pursuit.settings import Recipe
from epviewer.scene.examples import as_example
from epviewer.scene.progress import silent
from epviewer.scene.records import SavedRun
from epviewer.store.project import Project
from epviewer.store.runs import decode_steps
from epviewer.ui import app, dialogs, preferences
from epviewer.ui.window import Window
from epviewer.workspace.demo import own_demo
from epviewer.workspace.desk import View
from epviewer.workspace.material import labelled_photos

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: tmp_path / name)
    return tmp_path / "epviewer"


@pytest.fixture
def launch(qtbot, monkeypatch):
    """Starts with no path, as `make run` does, and with no networks."""
    windows = []

    def window(_):
        windows.append(Window(models := StandIns()))
        windows[-1].models = models
        return windows[-1]

    def launched():
        app.run_window(None, None, Recipe.DEFAULT, "cpu")
        return windows[-1]

    monkeypatch.setattr(app, "Window", window)
    monkeypatch.setattr(app.signal, "signal", lambda *_: None)
    monkeypatch.setattr(QApplication, "exec", lambda _: 0)
    yield launched
    for one in windows:
        one.close()


def test_a_first_launch_plays_a_saved_run_in_a_copy_with_no_model(launch, home):
    window = launch()
    playback = window.playback
    until(lambda: playback.shown)
    assert (window.desk.view, window.bench.project.path) == (View.PURSUE, home / "demo/labels.epv")
    assert playback.current.saved
    window.pace.setInterval(1)
    playback.run()
    assert len(playback.shown) == 1
    until(lambda: not playback.playing)
    assert len(playback.shown) > 2
    assert (window.models.asked_for, window.banner.isVisible()) == ([], False)


def test_the_last_project_comes_before_the_demo(launch, home, folder):
    preferences.set_last_project(folder)
    assert launch().bench.opened == folder
    assert not home.exists()


def test_the_file_menu_opens_the_demo_if_the_project_may_be_left(launch, home, folder, monkeypatch):
    preferences.set_last_project(folder)
    window = launch()
    window.desk.modelling.notes = ["of the project before"]
    with monkeypatch.context() as patch:
        patch.setattr(dialogs, "may_leave", lambda _: False)
        window.commands["Open the demo"].trigger()
    assert window.bench.opened == folder
    window.commands["Open the demo"].trigger()
    until(lambda: window.playback.shown)
    assert (window.desk.view, window.bench.opened) == (View.PURSUE, home / "demo")
    assert (window.desk.modelling.notes, window.models.asked_for) == ([], [])


def test_a_demo_that_cannot_be_copied_leaves_the_first_screen_and_says_why(launch, home):
    home.write_text("in the way")
    window = launch()
    assert window.desk.view is View.WELCOME
    assert "cannot copy the demo" in window.bench.error


def test_the_users_copy_is_never_overwritten(home):
    (own_demo() / "labels.epv").write_text("edited")
    assert (own_demo() / "labels.epv").read_text() == "edited"
    assert [path.name for path in home.iterdir()] == ["demo"]


def test_the_demo_is_small_sound_and_in_the_wheel(epviewer):
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*")) < 5e6
    assert epviewer("check", own_demo())[0] == 0
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"]["data"] == "epviewer/data"


def test_the_saved_runs_are_the_shipped_models_and_find_the_tableware():
    runs, priors = {run.photo: run for run in stored(own_demo(), SavedRun)}, shipped_priors()
    models = {run.model for run in runs.values()}
    assert models == {identity(model_folder(None))}, "run scripts/make_demo.py"
    with Project.open(own_demo() / "labels.epv") as project:
        photos = labelled_photos(project, silent).photos
    judged = []
    for photo in photos:
        found = decode_steps(runs[f"images/{photo.path.name}"].steps)[-1].detections
        judged.append(outcomes(as_example(photo, priors.categories, ()), found)["box"])
    assert len(judged) == 8
    assert np.mean(average_precisions(judged)) > 0.8
