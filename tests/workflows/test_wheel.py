"""The wheel, installed away from the checkout and run from a folder of its own."""

import ast
import json
import os
import subprocess
import sys
from importlib.metadata import Distribution, packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

from tests.support.paths import ROOT

pytestmark = pytest.mark.download

BROUGHT_BY = {"drjit": "mitsuba", "pydantic-core": "pydantic", "shiboken6": "pyside6-essentials"}

# A first launch, which closes once the demo's saved run is on the screen.
WINDOW = """
import time, epviewer
from PySide6.QtWidgets import QApplication
from epviewer.cli.main import main

def watch(app):
    (window,) = (one for one in app.topLevelWidgets() if hasattr(one, "playback"))
    end = time.monotonic() + 60
    while not window.playback.shown_steps and time.monotonic() < end:
        app.processEvents()
        time.sleep(0.01)
    shows_run = bool(window.playback.shown_steps)
    print(epviewer.__file__, shows_run, window.grab().width() > 0, sep="\\n")
    window.close()
    return 0

QApplication.exec = watch
main()
"""


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def imported_in(package):
    for file in package.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.fixture
def site(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    site = tmp_path / "site"
    alone = ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *alone, "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *alone, "--no-compile", "--target", site, wheel], check=True)
    return site


def test_the_installed_wheel_is_whole_and_runs_from_another_folder(site, tmp_path):
    """One test, so that the wheel is built once however the tests are shared out."""
    package = site / "epviewer"
    (info,) = site.glob("*.dist-info")
    assert files_in(ROOT / "epviewer") - files_in(package) == set()
    for folder in ("resources", "data"):
        assert files_in(package / folder) == files_in(ROOT / folder)

    wheel = Distribution.at(info)
    owners = packages_distributions()
    needs = map(Requirement, wheel.requires)
    needs = [n for n in needs if not n.marker or n.marker.evaluate({"extra": "render"})]
    declared = {canonicalize_name(need.name) for need in needs}
    for module in {*imported_in(package)} - {"epviewer", *sys.stdlib_module_names}:
        names = map(canonicalize_name, owners.get(module, []))
        assert declared & {BROUGHT_BY.get(name, name) for name in names}, module

    home = tmp_path / "home"
    home.mkdir()
    settings = {
        "PYTHONPATH": str(site),
        "XDG_CONFIG_HOME": str(home),
        "XDG_DATA_HOME": str(home),
        # At a new path the sampler would be compiled again, so its warm-up runs as plain Python.
        "NUMBA_DISABLE_JIT": "1",
    }

    def run(*arguments):
        command = [sys.executable, *arguments]
        env = os.environ | settings
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    script = site / "bin" / ("epviewer.exe" if sys.platform == "win32" else "epviewer")
    assert run(script, "--version") == [f"epviewer {wheel.version}"]
    assert run("-c", WINDOW) == [str(package / "__init__.py"), "True", "True"]

    with Image.open(package / "data/images/rendered-1.jpg") as photo:
        photo.reduce(4).save(home / "small.jpg")
    cheaply = "--recipe", "dissertation", "--method", "cnn", "--questions", "2"
    run(script, "detect", "small.jpg", "--out", "found.json", *cheaply)
    (image,) = json.loads((home / "found.json").read_text())["images"]
    assert len(image["questions"]) == 2

    run(script, "import", "new.epv", "found.json")  # a new project is made by the migrations
    assert (home / "new.epv").is_file()
