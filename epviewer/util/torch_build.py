"""Which build of torch suits this computer, and how it is installed.

PyPI has one build for each system: with CUDA 13 for Linux, and without CUDA for Windows. The others
are on PyTorch's own indexes, whose addresses uv knows.

The launcher imports this before anything is installed, so it needs only the standard library.
"""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from epviewer.util import system

CPU_BUILD = "cpu"  # the builds have uv's names
CUDA_12_BUILD = "cu126"
CUDA_13_BUILD = "cu130"
TORCH_PACKAGES = ("torch", "torchvision")  # both must be of one build

# The compute capabilities that the builds have code for, and the drivers that they need.
MIN_CUDA_12_CAPABILITY = 5.0
MAX_CUDA_12_CAPABILITY = 9.0
MIN_CUDA_13_CAPABILITY = 7.5
MIN_DRIVER = {CUDA_12_BUILD: 528, CUDA_13_BUILD: 580}
QUERY_SECONDS = 20

_CARD_QUERY = ("nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader")
_CARD_LINE = re.compile(r"^(?P<name>.+), (?P<capability>\d+\.\d+), (?P<driver>\d+)\.", re.MULTILINE)


@dataclass(frozen=True)
class NvidiaCard:
    """A graphics card, as its driver describes it."""

    name: str
    capability: float  # CUDA's compute capability, such as 8.6
    driver: int  # the major version


def find_nvidia_card() -> NvidiaCard | None:
    """The newest of this computer's NVIDIA cards, if a driver answers."""
    try:
        answer = subprocess.run(
            _CARD_QUERY, capture_output=True, text=True, errors="replace", timeout=QUERY_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    cards = [
        NvidiaCard(
            name=line["name"], capability=float(line["capability"]), driver=int(line["driver"])
        )
        for line in _CARD_LINE.finditer(answer.stdout)
    ]
    return max(cards, key=lambda card: card.capability, default=None)


def best_build(card: NvidiaCard | None) -> str:
    """The build that has code for this card and, if there is a choice, runs on its driver."""
    if card is None or card.capability < MIN_CUDA_12_CAPABILITY:
        return CPU_BUILD
    if card.capability < MIN_CUDA_13_CAPABILITY:
        return CUDA_12_BUILD
    if card.driver < MIN_DRIVER[CUDA_13_BUILD] and card.capability <= MAX_CUDA_12_CAPABILITY:
        return CUDA_12_BUILD
    return CUDA_13_BUILD


def pypi_build() -> str:
    """The build that plain pip installs. On a Mac that is the only one, and it uses the GPU."""
    return CPU_BUILD if system.IS_WINDOWS or system.IS_MACOS else CUDA_13_BUILD


def requirement_name(requirement: str) -> str:
    """The "torch" of "torch>=2.9,<2.15"."""
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0]


def uv_arguments(python: str, build: str, requirements: Iterable[str], replace: bool) -> list[str]:
    """What follows `uv`, to install a build for this Python within the project's `requirements`.

    With `replace`, it takes the place of any torch that is there.
    """
    arguments = ["pip", "install", "--python", python, "--torch-backend", build]
    if replace:
        arguments += [f"--reinstall-package={name}" for name in TORCH_PACKAGES]
    return arguments + [each for each in requirements if requirement_name(each) in TORCH_PACKAGES]
