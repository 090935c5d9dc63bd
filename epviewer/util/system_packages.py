"""What epviewer needs that pip cannot install, and the commands that do.

The launcher imports this before anything is installed, so it needs only the standard library.
"""

import ctypes
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.util import system

MITSUBA = "mitsuba>=3.9,<4"  # as the extra `render` has it
MIN_LLVM = 19  # Mitsuba's kernels abort the whole process under version 15
FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")
# What Qt loads on Linux, with Debian's package for each.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


@dataclass(frozen=True)
class SystemPackage:
    """Something that a Linux package manager installs."""

    name: str  # as a message shows it
    apt: str
    dnf: str


FONT = SystemPackage(name="a font", apt="fonts-dejavu-core", dnf="dejavu-sans-fonts")
VENV = SystemPackage(name="Python's venv", apt="python3-venv", dnf="python3")
LLVM = SystemPackage(name=f"LLVM {MIN_LLVM} or newer", apt=f"libllvm{MIN_LLVM}", dnf="llvm-libs")


def missing_for_window() -> list[SystemPackage]:
    """What the window needs and this computer lacks. Windows and macOS always have it all."""
    if system.IS_WINDOWS or system.IS_MACOS:
        return []
    missing = [
        SystemPackage(name=library, apt=package, dnf=f"'{library}()(64bit)'")
        for library, package in QT_LIBRARIES.items()
        if not _can_load(library)
    ]
    if not any(any(Path(folder).expanduser().rglob("*.[ot]t[fc]")) for folder in FONT_FOLDERS):
        missing.append(FONT)
    return missing


def install_advice(packages: Sequence[SystemPackage]) -> str:
    """The command that installs these on this Linux, or their names if its manager is unknown."""
    if shutil.which("apt-get"):
        return "sudo apt-get install " + " ".join(package.apt for package in packages)
    if shutil.which("dnf"):
        return "sudo dnf install " + " ".join(package.dnf for package in packages)
    names = ", ".join(package.name for package in packages)
    return f"with your package manager, install {names}"


def llvm_advice() -> str:
    """The command that installs LLVM, by which Mitsuba renders faster."""
    if system.IS_WINDOWS:
        return "winget install LLVM.LLVM"
    if system.IS_MACOS:
        return "brew install llvm"
    return install_advice([LLVM])


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
