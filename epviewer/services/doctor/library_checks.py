"""Checks of Python, its packages, and the system's libraries below them."""

import importlib
import platform
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from epviewer.services.doctor.findings import (
    Finding,
    declared_requirements,
    pip_advice,
    torch_advice,
)
from epviewer.util import system_packages, torch_build
from epviewer.util.display import has_display
from epviewer.util.errors import cause

# The packages with compiled code, which can be installed and yet not load, and a module of each.
# Each comes after those that it imports.
COMPILED_MODULES = {
    "numpy": "numpy",
    "scipy": "scipy.linalg",
    "pillow": "PIL.Image",
    "pi-heif": "_pi_heif",
    "opencv-python-headless": "cv2",
    "shapely": "shapely",
    "pycocotools": "pycocotools.mask",
    "pydantic": "pydantic.main",
    "safetensors": "safetensors",
    "numba": "numba",
    "openvino": "openvino",
    "torch": "torch",
    "torchvision": "torchvision",
}
QT_PACKAGE = "PySide6-Essentials"


def check_versions() -> Iterator[Finding]:
    yield Finding("epviewer", f"{version('epviewer')}, in {Path(__file__).parents[2]}")
    yield Finding("Python", f"{platform.python_version()}, {sys.executable}")
    yield Finding("system", platform.platform())

    from packaging.requirements import Requirement

    good = []
    for declared in declared_requirements():
        requirement = Requirement(declared)
        try:
            installed = version(requirement.name)
        except PackageNotFoundError:
            text = "not installed"
        else:
            if requirement.specifier.contains(installed, prereleases=True):
                good.append(f"{requirement.name}={installed}")
                continue
            text = f"{installed}, but epviewer needs {requirement.specifier}"
        yield Finding(requirement.name, text, _package_advice(declared), is_broken=True)
    yield Finding("packages", " ".join(good))


def check_loading() -> Iterator[Finding]:
    """It stops at the first that fails, since those after it may fail only because of that."""
    import epviewer.networks  # noqa: F401, as it turns off OpenVINO's usage reports

    for package, module in COMPILED_MODULES.items():
        print("while loading", package, file=sys.stderr, flush=True)  # the last words of a crash
        try:
            importlib.import_module(module)
        except Exception as error:  # a broken library may raise anything
            yield _not_loading(package, error)
            return
    yield Finding("compiled code", f"all {len(COMPILED_MODULES)} packages load")


def check_window() -> Iterator[Finding]:
    if missing := system_packages.missing_for_window():
        text = "it lacks " + ", ".join(package.name for package in missing)
        yield Finding("window", text, system_packages.install_advice(missing), is_broken=True)
        return
    try:
        importlib.import_module("PySide6.QtWidgets")
    except Exception as error:
        yield _not_loading(QT_PACKAGE, error)
        return
    text = "Qt loads, and there are fonts"
    if not has_display():
        text += "; there is no display, which only the window needs"
    yield Finding("window", text)


def check_renderer() -> Iterator[Finding]:
    try:
        mitsuba = f"Mitsuba {version('mitsuba')}"
    except PackageNotFoundError:
        text = "Mitsuba is not installed; nothing else needs it"
        yield Finding("synth", text, pip_advice(system_packages.MITSUBA))
        return

    from epviewer.render.tracing import is_vectorised

    if is_vectorised():
        yield Finding("synth", f"{mitsuba}, with LLVM")
    else:
        text = f"{mitsuba} is slow, as it finds no {system_packages.LLVM.name}"
        yield Finding("synth", text, system_packages.llvm_advice())


def _not_loading(package: str, error: Exception) -> Finding:
    by_name = {torch_build.requirement_name(each).lower(): each for each in declared_requirements()}
    mend = _package_advice(by_name[package.lower()], "--force-reinstall")
    return Finding(package, f"does not load: {cause(error)}", mend, is_broken=True)


def _package_advice(requirement: str, *options: str) -> str:
    """The command that installs a package. For torch, it is the build that suits the card."""
    if torch_build.requirement_name(requirement) in torch_build.TORCH_PACKAGES:
        return torch_advice(torch_build.best_build(torch_build.find_nvidia_card()))
    return pip_advice(*options, requirement)
