import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from epviewer.cli.main import COMMANDS, app
from tests.support.paths import ROOT


def test_the_version_is_the_projects(epviewer):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert epviewer("--version", prints=f"epviewer {version}\n") == (0, [])


@pytest.mark.parametrize("name", COMMANDS)
def test_every_argument_is_explained_and_every_example_parses(name, epviewer):
    command = typer.main.get_group(app).commands[name]
    assert [parameter.name for parameter in command.params if not parameter.help] == []
    lines = [line.strip() for line in command.help.replace("\\\n", " ").splitlines()]
    examples = [line for line in lines if line.startswith("epviewer ")]
    assert examples
    for example in examples:
        arguments = shlex.split(example)[1:]
        assert name in ("open", arguments[0])
        command.make_context(name, arguments if name == "open" else arguments[1:])
    assert epviewer("help", name, prints=examples[0].split("  ")[0]) == (0, [])


def test_a_mistyped_command_is_named_unless_a_folder_has_that_name(epviewer, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("epviewer.ui.app.run_window", lambda path, *_: opened.append(path) or 0)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.chdir(tmp_path)
    code, (line,) = epviewer("exports", "photos", "labels.json")
    assert (code, opened) == (2, [])
    assert "did you mean 'epviewer export'?" in line
    Path("exports").mkdir()
    assert epviewer("exports") == (0, [])
    assert opened == [Path("exports")]


@pytest.mark.slow
def test_nothing_heavy_is_imported_before_a_command_runs():
    script = "import sys, epviewer.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "typer" in loaded
    assert {"numpy", "PIL", "PySide6", "sqlalchemy", "numba", "torch"} & {*loaded} == set()
