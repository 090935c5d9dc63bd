"""Installing epviewer and what it needs, from the system's libraries to the right torch."""

import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from epviewer.util import system, system_packages, torch_build
from epviewer.util.errors import UserError
from scripts.launcher.environment import ROOT, Environment, run_command, say

RUN_EXTRA = "render"
TEST_EXTRA = "dev"  # it holds all of the other
RECORD_FILE = "installed"  # in an environment: what its last finished set-up was for
UV = "uv>=0.10"
LABELME = "labelme==6.3.1"


def ensure_set_up(environment: Environment, extra: str, needs_qt: bool = True) -> None:
    """Set up, unless that has been done for today's pyproject.toml."""
    record = environment.folder / RECORD_FILE
    last_record = record.read_text("utf-8") if record.is_file() else ""
    is_current = last_record in (_describe(extra), _describe(TEST_EXTRA))
    if not is_current or not environment.python.exists():
        set_up(environment, extra)
    elif needs_qt:
        install_system_packages()


def set_up(environment: Environment, extra: str, build: str | None = None) -> None:
    """Install the project with an extra. A `build` of torch replaces any that is there."""
    say(f"setting up {environment.folder}, which takes some minutes the first time")
    record = environment.folder / RECORD_FILE
    record.unlink(missing_ok=True)
    _prepare(environment)
    install_torch(environment, _project()["dependencies"], build)
    environment.pip_install("--editable", f".[{extra}]")
    say("compiling the packages, which takes about a minute and prints nothing")
    environment.compile_sources()
    record.write_text(_describe(extra), "utf-8")


def set_up_lowest(environment: Environment) -> None:
    """Install the project with the lowest version of each dependency, and today's test tools."""
    project = _project()
    requirements = [*project["dependencies"], *project["optional-dependencies"][RUN_EXTRA]]
    pins = [lowest_pin(requirement) for requirement in requirements]
    _prepare(environment)
    install_torch(environment, pins)
    environment.pip_install("--editable", ".", *pins, "hypothesis", "pytest-qt", "pytest-xdist")


def lowest_pin(requirement: str) -> str:
    """The requirement of just the lowest version: torch==2.9 for torch>=2.9,<2.15."""
    lowest = re.search(r">=\s*([\w.]+)", requirement)
    if not lowest:
        raise UserError(f"pyproject.toml gives no lowest version for {requirement}")
    return f"{torch_build.requirement_name(requirement)}=={lowest[1]}"


def install_torch(
    environment: Environment, requirements: Sequence[str], build: str | None = None
) -> None:
    """Install the `build` asked for, or else the one that suits this computer if pip would not."""
    if build:
        _install_build(environment, requirements, build, replace=True)
        return
    best = torch_build.best_build(torch_build.find_nvidia_card())
    if best == torch_build.pypi_build():
        return
    later = f"'python run.py setup --torch {best}' installs the build that suits this computer"
    if environment.has_own_sources():
        say(f"torch comes from the sources that pip is set to use; {later}")
        return
    try:
        _install_build(environment, requirements, best, replace=False)
    except subprocess.CalledProcessError:
        say(f"PyTorch's own index did not serve, so torch comes from PyPI; {later}")


def install_labelme_reader(environment: Environment) -> None:
    """The tests give our exports to labelme's reader, which needs none of its dependencies."""
    folder = environment.folder / "peers"
    if not folder.is_dir():
        environment.pip_install("--no-deps", "--target", folder, LABELME)


def install_system_packages() -> None:
    """Install what Linux lacks where there is apt, and elsewhere name it."""
    missing = system_packages.missing_for_window()
    if not importlib.util.find_spec("ensurepip"):  # Debian packs it apart
        missing.append(system_packages.VENV)
    if not missing:
        return
    if shutil.which("apt-get"):
        names = [package.apt for package in missing]
        say(f"installing {' '.join(names)}")
        sudo = [] if os.geteuid() == 0 else ["sudo"]
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([*apt, "update"], check=False)  # one stale source fails it
            run_command(*apt, "install", "-y", *names)
            return
    # Not fatal: detecting and training need none of Qt's libraries.
    say(f"the window needs more: {system_packages.install_advice(missing)}")


def _prepare(environment: Environment) -> None:
    if system.IS_MACOS and platform.machine() != "arm64":
        raise UserError(
            "torch has no build for Intel Macs; on Apple silicon, use a Python that is built for it"
        )
    install_system_packages()
    environment.create()


def _install_build(
    environment: Environment, requirements: Sequence[str], build: str, replace: bool
) -> None:
    say(f"installing torch's {build} build")
    environment.pip_install(UV)
    arguments = torch_build.uv_arguments(str(environment.python), build, requirements, replace)
    run_command(environment.python, "-m", "uv", "--no-cache", *arguments)


def _project() -> dict[str, Any]:
    return dict(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"])


def _describe(extra: str) -> str:
    """All that a set-up depends on. An editable install holds the checkout's path."""
    return json.dumps({"root": str(ROOT), "extra": extra, "project": _project()})
