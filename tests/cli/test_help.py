import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from epviewer.cli.commands import COMMANDS
from epviewer.cli.parser import app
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
    monkeypatch.setattr("epviewer.ui.app.run_window", lambda paths, *_: opened.extend(paths) or 0)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.chdir(tmp_path)
    code, (line,) = epviewer("exports", "photos", "labels.json")
    assert (code, opened) == (2, [])
    assert "did you mean 'epviewer export'?" in line
    Path("exports").mkdir()
    assert epviewer("exports") == (0, [])
    assert opened == [Path("exports")]


def test_paths_alone_open_the_window_as_the_command_open_does(epviewer, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("epviewer.ui.app.run_window", lambda *given: calls.append(given) or 0)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.chdir(tmp_path)
    for name in ("a.jpg", "b.jpg", "history"):
        Path(name).touch()
    for arguments in ([], ["open"], ["*.jpg"], ["open", "a.jpg", "b.jpg"]):
        assert epviewer(*arguments) == (0, [])
    assert calls[0] == calls[1]
    assert calls[2] == calls[3]
    assert calls[2][0] == [Path("a.jpg"), Path("b.jpg")]
    assert epviewer("history")[0] == 2  # the command, whose project is missing, and not the file
    assert len(calls) == 4


@pytest.mark.slow
def test_nothing_heavy_is_imported_before_a_command_runs():
    script = "import sys, epviewer.cli.main, epviewer.cli.parser; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "typer" in loaded
    assert {"numpy", "PIL", "PySide6", "sqlalchemy", "numba", "torch"} & {*loaded} == set()
