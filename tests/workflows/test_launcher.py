"""run.py, on pretended systems. The commands that it would run are recorded, and not run."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from epviewer.util import system, system_packages, torch_build
from epviewer.util.errors import UserError
from epviewer.util.torch_build import NvidiaCard
from scripts.launcher import installing, tasks
from scripts.launcher.environment import Environment
from tests.support.paths import ROOT

NEW_CARD = NvidiaCard(name="RTX 4060", capability=8.9, driver=581)
OLD_CARD = NvidiaCard(name="GTX 1080", capability=6.1, driver=581)


@pytest.fixture
def computer(monkeypatch, tmp_path):
    """A Linux with no card. A command fails if it has the word `failing`."""
    computer = SimpleNamespace(commands=[], card=None, pip_settings="", failing=None, lacks=[])
    environment = Environment(tmp_path / ".venv")

    def run(command, check=False, **_):
        words = [str(word) for word in command]
        computer.commands.append(words)
        if computer.failing in words and check:
            raise subprocess.CalledProcessError(3, command)
        if "venv" in words:
            environment.python.parent.mkdir(parents=True, exist_ok=True)
            for name in ("python", "pip"):
                environment.program(name).touch()
        return subprocess.CompletedProcess(command, 0, computer.pip_settings)

    def become(name):
        monkeypatch.setattr(system, "IS_WINDOWS", name == "windows")
        monkeypatch.setattr(system, "IS_MACOS", name == "macos")

    become("linux")
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    monkeypatch.setattr(tasks, "MAIN", environment)
    monkeypatch.setattr(torch_build, "find_nvidia_card", lambda: computer.card)
    monkeypatch.setattr(system_packages, "missing_for_window", lambda: computer.lacks)
    computer.become = become
    computer.launch = lambda *arguments: tasks.main(list(arguments), usage="")
    computer.ran = lambda word: [words for words in computer.commands if word in words]
    return computer


@pytest.mark.parametrize(
    ("name", "card", "build"),
    [
        ("linux", None, "cpu"),
        ("linux", NEW_CARD, None),
        ("linux", OLD_CARD, "cu126"),
        ("windows", None, None),
        ("windows", NEW_CARD, "cu130"),
        ("windows", OLD_CARD, "cu126"),
        ("macos", None, None),
    ],
)
def test_torch_comes_from_pypi_only_where_that_build_suits(computer, name, card, build):
    computer.become(name)
    computer.card = card
    assert computer.launch("setup") == 0
    (project,) = computer.ran("--editable")
    assert project[0].endswith("python.exe") == (name == "windows")
    if build is None:
        assert not computer.ran("uv")
        return
    (torch,) = computer.ran("--torch-backend")
    assert torch[torch.index("--torch-backend") + 1] == build
    assert [word.partition(">")[0] for word in torch[-2:]] == ["torch", "torchvision"]
    assert computer.commands.index(torch) < computer.commands.index(project)


@pytest.mark.parametrize(
    ("setting", "is_a_source"),
    [
        ("global.index-url='file:///mirror'", True),
        (":env:.find-links='wheels'", True),
        ("install.no-index='true'", True),
        ("global.cache-dir='my.index-url'", False),
    ],
)
def test_a_user_s_own_sources_are_the_only_ones(computer, capsys, setting, is_a_source):
    computer.pip_settings = f"global.timeout='60'\n{setting}\n"
    assert computer.launch("setup") == 0
    assert bool(computer.ran("uv")) != is_a_source
    assert ("setup --torch cpu" in capsys.readouterr().err) == is_a_source


def test_pypi_stands_in_unless_a_build_was_asked_for(computer):
    computer.failing = "--torch-backend"
    assert computer.launch("setup", "--torch", "cu126") == 3
    assert computer.ran("--reinstall-package=torch")
    assert not computer.ran("--editable")
    assert computer.launch("setup") == 0
    assert computer.ran("--editable")


def test_a_set_up_is_repeated_only_if_it_failed_or_is_outdated(computer, monkeypatch):
    def count_installs(extra):
        computer.commands.clear()
        installing.ensure_set_up(tasks.MAIN, extra)
        return len(computer.ran("--editable"))

    computer.failing = "--editable"
    assert computer.launch("setup") == 3
    computer.failing = None
    extras = ["render", "render", "dev", "dev", "render"]
    assert [count_installs(extra) for extra in extras] == [1, 0, 1, 0, 0]
    monkeypatch.setattr(installing, "_project", lambda: {"dependencies": ["torch>=3"]})
    assert count_installs("render") == 1


@pytest.mark.parametrize("step", ["check", "format", "mypy", "--no-logo", "pytest"])
def test_any_step_that_fails_fails_the_tests(computer, step):
    assert computer.launch("test") == 0
    computer.failing = step
    assert computer.launch("test") == 3


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="apt is Linux's")
@pytest.mark.parametrize(
    ("manager", "advice"),
    [
        ("apt-get", "sudo apt-get install fonts-dejavu-core"),
        ("dnf", "sudo dnf install dejavu-sans-fonts"),
        ("pacman", "install a font"),
    ],
)
def test_what_cannot_be_installed_is_named(computer, monkeypatch, capsys, manager, advice):
    monkeypatch.setattr("shutil.which", lambda name: name == manager)
    computer.lacks = [system_packages.FONT]
    computer.failing = "apt-get"
    assert computer.launch("setup") == 0
    assert bool(computer.ran("fonts-dejavu-core")) == (manager == "apt-get")
    assert advice in capsys.readouterr().err


def test_an_intel_mac_is_told_before_anything_is_installed(computer, monkeypatch, capsys):
    computer.become("macos")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    assert computer.launch("setup") == 1
    assert "Intel" in capsys.readouterr().err
    assert computer.commands == []


def test_a_lone_path_is_opened_or_drawn_and_the_rest_is_passed_on():
    assert tasks.epviewer_arguments(["--", "-a b.jpg"], True) == ["open", "--", "-a b.jpg"]
    assert Path(tasks.epviewer_arguments(["~/a.jpg"], True)[-1]) == Path.home() / "a.jpg"
    assert tasks.epviewer_arguments(["--", "train"], False)[:2] == ["detect", "--out"]
    for arguments in ([], ["doctor"], ["--version"], ["detect", "a.jpg", "--out", "a.json"]):
        assert tasks.epviewer_arguments(arguments, False) == arguments


def test_every_dependency_has_a_lowest_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert all("==" in installing.lowest_pin(each) for each in project["dependencies"])
    assert installing.lowest_pin("torch>=2.9,<2.15") == "torch==2.9"
    with pytest.raises(UserError, match="no lowest version for tqdm"):
        installing.lowest_pin("tqdm")
    extras = project["optional-dependencies"]
    assert extras["render"] == [system_packages.MITSUBA]
    assert system_packages.MITSUBA in extras["dev"]


@pytest.mark.slow
def test_the_launcher_needs_only_the_standard_library(tmp_path):
    command = [sys.executable, "-S", "-E", ROOT / "run.py", "--help"]
    assert "python run.py test" in subprocess.check_output(command, cwd=tmp_path, text=True)
