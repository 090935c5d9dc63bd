"""What a check finds, and the commands that it can advise."""

import importlib.util
import shlex
import sys
from dataclasses import dataclass
from importlib.metadata import requires
from pathlib import Path

from epviewer.util import system, torch_build


@dataclass(frozen=True)
class Finding:
    """One line of the report."""

    subject: str
    text: str
    mend: str = ""  # a command or a step, if it could be better
    is_broken: bool = False  # as against slow, optional or not yet downloaded


def declared_requirements() -> list[str]:
    """What epviewer needs without any extra, such as "torch<2.15,>=2.9"."""
    return [each for each in requires("epviewer") or [] if "extra ==" not in each]


def pip_advice(*arguments: str) -> str:
    """The command that installs into this very Python, which as a tool of uv's has no pip."""
    if importlib.util.find_spec("pip"):
        return _command_line([sys.executable, "-m", "pip", "install", *arguments])
    return _command_line(["uv", "pip", "install", "--python", sys.executable, *arguments])


def torch_advice(build: str) -> str:
    """The command that replaces this Python's torch with a build."""
    environment = Path(sys.prefix)
    launcher = environment.with_name("run.py")
    if environment.name == ".venv" and environment.parent == Path(__file__).parents[3]:
        return _command_line([sys.executable, str(launcher), "setup", "--torch", build])
    arguments = torch_build.uv_arguments(
        sys.executable, build, declared_requirements(), replace=True
    )
    return _command_line(["uv", *arguments]) + "  (pip install uv, if you lack it)"


def _command_line(words: list[str]) -> str:
    if system.IS_WINDOWS:  # its shells take < and > for redirections
        return " ".join(f'"{word}"' if set(word) & set(" <>,&") else word for word in words)
    return shlex.join(words)
