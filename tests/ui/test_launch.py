"""What the window has imported when it shows its first photo, which decides how soon that is."""

import os
import subprocess
import sys

import pytest

from tests.support.label_files import write_photo
from tests.support.paths import ROOT

# Runs `epviewer FOLDER`, with a loop of its own in place of Qt's.
LAUNCH = """
import sys, time
from PySide6.QtWidgets import QApplication, QMainWindow
from epviewer.cli.main import main

def show_first_photo(app):
    (window,) = [one for one in app.topLevelWidgets() if isinstance(one, QMainWindow)]
    window.poll_timer.stop()  # which loads what the first edit needs, a second later
    while not window.editor.loaded_photo:
        app.processEvents()
        time.sleep(0.001)
    window.grab()
    print(*sys.modules)
    window.close()
    return 0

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
    "networks",
    "pursuit.loop",
    "training",
    "ui.compare",
    "ui.evaluate",
    "ui.label.crop_window",
    "ui.label.statistics_window",
    "ui.model",
    "ui.paper",
    "ui.pursue",
    "ui.shell.networks_dialog",
    "ui.shell.settings_bar",
    "workspace.compare",
    "workspace.evaluate.evaluation",
    "workspace.model",
)


@pytest.mark.slow
def test_the_first_photo_waits_for_no_other_view_and_no_heavy_library(tmp_path):
    write_photo(tmp_path / "a.jpg")
    process = subprocess.run(
        [sys.executable, "-c", LAUNCH, tmp_path],
        cwd=ROOT,
        env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    loaded = set(process.stdout.split())
    assert "epviewer.ui.label.canvas" in loaded
    later = {*LATER_LIBRARIES, *(f"epviewer.{name}" for name in LATER_PACKAGES)}
    assert loaded & later == set()
