"""A virtual environment in the checkout, and the commands that are run in it."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from epviewer.util import system

ROOT = Path(__file__).resolve().parents[2]
# The packages' own tests, which nothing imports. They are a seventh of the source.
UNUSED_SOURCES = r"site-packages[/\\].*[/\\]tests[/\\]"
# By any of these, a user has told pip where packages are to come from, or which.
SOURCE_SETTINGS = {"index-url", "extra-index-url", "find-links", "no-index", "constraint"}


def say(message: str) -> None:
    print("run.py:", message, file=sys.stderr, flush=True)


def run_command(*command: str | Path, variables: Mapping[str, str] | None = None) -> None:
    """Run a program in the checkout. If it fails, this raises CalledProcessError."""
    subprocess.run(command, cwd=ROOT, env={**os.environ, **(variables or {})}, check=True)


@dataclass(frozen=True)
class Environment:
    """A virtual environment, which need not exist yet."""

    folder: Path

    @property
    def python(self) -> Path:
        return self.program("python")

    def program(self, name: str) -> Path:
        if system.IS_WINDOWS:
            return self.folder / "Scripts" / f"{name}.exe"
        return self.folder / "bin" / name

    def create(self) -> None:
        """Make it, or finish making it. One whose Python has been uninstalled is made anew."""
        if self.python.is_symlink() and not self.python.exists():
            run_command(sys.executable, "-m", "venv", "--clear", self.folder)
        elif not self.program("pip").exists():
            run_command(sys.executable, "-m", "venv", self.folder)

    def pip_install(self, *arguments: str | Path) -> None:
        """Install packages. pip would compile them on one core, so `compile_sources` does that."""
        run_command(self.python, "-m", "pip", "install", "--no-compile", *arguments)

    def compile_sources(self) -> None:
        """Compile what is installed to bytecode, on all cores, so that it is quick to import."""
        library = self.folder / ("Lib" if system.IS_WINDOWS else "lib")
        command = [str(self.python), "-W", "ignore", "-m", "compileall", "-qq", "-j0"]
        command += ["-x", UNUSED_SOURCES, str(library)]
        subprocess.run(command, check=False)  # some packages hold files for other Pythons

    def has_own_sources(self) -> bool:
        """Whether pip is set, by a file or a variable, to take packages from elsewhere."""
        command = [str(self.python), "-m", "pip", "config", "list"]
        listing = subprocess.check_output(command, text=True, errors="replace")
        keys = (line.partition("=")[0] for line in listing.splitlines())  # as "global.index-url"
        return any(key.rpartition(".")[2] in SOURCE_SETTINGS for key in keys)
