"""What the window has imported when it shows its first photo, and how the rest follows."""

import os
import subprocess
import sys

import numpy as np
import pytest

from epviewer.records.labels import Label, box_shape
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.store.edits import Edit, additions_of
from epviewer.store.new_project import NewProject
from epviewer.store.project import Project
from epviewer.store.starting import default_labels
from epviewer.ui.shell.window import MainWindow
from epviewer.util import deferred
from epviewer.workspace.early_session import EarlySession
from tests.support.gui_driver import FakeModels, wait_until
from tests.support.label_files import BOX, project_with, write_photo
from tests.support.paths import ROOT

# Runs `epviewer FOLDER`, with a loop of its own in place of Qt's.
LAUNCH = """
import sys, time
from PySide6.QtWidgets import QApplication, QMainWindow
from epviewer.cli.main import main
from epviewer.workspace.project.editor import ProjectEditor

def show_first_photo(app):
    (window,) = [one for one in app.topLevelWidgets() if isinstance(one, QMainWindow)]
    while not window.editor.loaded_photo:
        app.processEvents()
        time.sleep(0.001)
    window.grab()
    print(*sys.modules)
    window.close()
    return 0

ProjectEditor.poll = lambda _: None  # or it would load what the first edit needs
QApplication.exec = show_first_photo
main()
"""
LATER_LIBRARIES = (
    "alembic",
    "huggingface_hub",
    "numba",
    "openvino",
    "pycocotools",
    "pydantic",
    "pyqtgraph",
    "rich",
    "scipy",
    "torch",
    "typer",
)
LATER_PACKAGES = (
    "api",
    "cli.arguments",
    "evaluation.report",
    "formats.labels",
    "formats.results",
    "geometry.plane.solver",
    "networks",
    "priors.table_fit",
    "pursuit.loop",
    "training",
    "ui.compare",
    "ui.evaluate",
    "ui.label.crop_window",
    "ui.label.plane_panel",
    "ui.label.statistics_window",
    "ui.model",
    "ui.paper",
    "ui.pursue",
    "ui.shell.networks_dialog",
    "ui.shell.settings_bar",
    "workspace.compare",
    "workspace.evaluate.evaluation",
    "workspace.model",
    "workspace.pursue.inspector",
    "workspace.pursue.snapshot",
)
LATER_MODULES = {*LATER_LIBRARIES, *(f"epviewer.{name}" for name in LATER_PACKAGES)}

# What only a project's file or its shapes need.
PROJECT_MODULES = {"sqlalchemy", "shapely", "pydantic_core", "importlib.metadata", "numpy.random"}


def modules_at_first_photo(folder):
    process = subprocess.run(
        [sys.executable, "-c", LAUNCH, folder],
        cwd=ROOT,
        env=os.environ | {"XDG_CONFIG_HOME": str(folder)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    loaded = set(process.stdout.split())
    assert "epviewer.ui.label.canvas" in loaded
    return loaded


@pytest.mark.slow
def test_a_new_folder_waits_for_no_other_view_no_heavy_library_and_no_database(tmp_path):
    write_photo(tmp_path / "a.jpg")
    assert modules_at_first_photo(tmp_path) & (LATER_MODULES | PROJECT_MODULES) == set()


@pytest.mark.slow
def test_a_project_waits_for_no_other_view_and_no_heavy_library(tmp_path):
    photos = {write_photo(tmp_path / "a.jpg"): [box_shape("plate", np.array(BOX))]}
    project_with(tmp_path / "labels.epv", photos, labels=["plate"])
    loaded = modules_at_first_photo(tmp_path)
    assert "sqlalchemy" in loaded
    assert loaded & LATER_MODULES == set()


@pytest.mark.slow
def test_no_thread_begins_before_pyside_has_set_itself_up(tmp_path):
    script = """if True:
        import os, sys, threading
        from epviewer.cli.main import main
        threading.Thread.start = lambda _: os._exit(7 if "PySide6.QtCore" in sys.modules else 1)
        main()
    """
    process = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, timeout=120)
    assert process.returncode == 7


def test_a_deferred_module_is_imported_by_its_first_use_or_with_all_the_rest(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(deferred, "_deferred_names", [])
    names = ["deferred_used", "deferred_unused"]
    for name in names:
        (tmp_path / f"{name}.py").write_text("value = 7")
    used, _ = map(deferred.DeferredModule, names)
    assert not sys.modules.keys() & names
    assert used.value == 7
    assert sys.modules.keys() & names == {"deferred_used"}
    deferred.import_deferred_modules()
    assert all(sys.modules.pop(name) for name in names)


def test_a_new_project_says_the_same_with_and_without_its_database(tmp_path):
    project = NewProject(tmp_path / "labels.epv", [PhotoSource("."), *default_labels()])

    def read():
        with project.reading():
            return (
                project.labels(),
                project.records(Label, name="glass"),
                project.records(PhotoSource),
                project.records(PhotoEntry),
                project.photo_labels("a.jpg"),
                project.photo_summaries(),
            )

    with project:
        without_database = read()
        stored = Project(project.database)
        assert read() == without_database
        assert stored.labels() == default_labels()
        stored.apply(Edit("Add", additions_of([PhotoEntry("a.jpg", 4, 3)])))
        assert list(project.photo_summaries()) == ["a.jpg"]


def test_a_window_takes_over_a_session_whose_photo_is_already_on_its_way(qtbot, folder):
    early_session = EarlySession(FakeModels())
    editor = early_session.session.editor
    early_session.session.open([folder])
    while not editor.photo_name:
        early_session.wait_for_listing()
    assert editor.loaded_photo is None  # nothing may start before the preferences are read
    window = MainWindow(early_session)
    wait_until(lambda: editor.loaded_photo)
    assert window.current_page is window.label_view
    editor.go_by_offset(1)
    assert editor.photo_name in window.windowTitle()
    window.close()
