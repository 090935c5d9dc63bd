"""What a check finds, and the commands that it can advise."""

import importlib.util
import shlex
import shutil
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
    mend: str = ""  # commands, one a line, or a step, if it could be better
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
    if environment.name == ".venv" and environment.parent == Path(__file__).parents[3]:
        launcher = environment.with_name("run.py")
        return _command_line([sys.executable, str(launcher), "setup", "--torch", build])
    arguments = torch_build.uv_arguments(
        sys.executable, build, declared_requirements(), replace=True
    )
    if shutil.which("uv"):
        return _command_line(["uv", *arguments])
    return pip_advice("uv") + "\n" + _command_line([sys.executable, "-m", "uv", *arguments])


def _command_line(words: list[str]) -> str:
    if system.IS_WINDOWS:  # its shells take < and > for redirections
        return " ".join(f'"{word}"' if set(word) & set(" <>,&") else word for word in words)
    return shlex.join(words)
