"""The launcher's tasks: running epviewer, testing it, and setting it up."""

import argparse
import os
import signal
import subprocess
from pathlib import Path

from epviewer.util import system
from epviewer.util.errors import UserError
from scripts.launcher import installing
from scripts.launcher.environment import ROOT, Environment, run_command, say

MAIN = Environment(ROOT / ".venv")
LOWEST = Environment(ROOT / ".venv-lowest")
QUICK_TESTS = ("-m", "not download and not slow")
SCREEN_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY")
INTERRUPTED = 128 + signal.SIGINT  # the exit code


def main(arguments: list[str], usage: str) -> int:
    """Do what the command line says, and return the exit code."""
    try:
        match arguments:
            case ["-h" | "--help"]:
                print(usage)
            case ["setup", *options]:
                set_up(options)
            case ["test", *options]:
                test_everything(options)
            case ["test-quick", *options]:
                installing.ensure_set_up(MAIN, installing.TEST_EXTRA)
                _run_pytest(MAIN, *QUICK_TESTS, *options)
            case ["test-lowest", *options]:
                test_lowest(options)
            case _:
                return run_epviewer(arguments)
    except subprocess.CalledProcessError as error:
        say(f"this failed: {subprocess.list2cmdline(error.cmd)}")
        return error.returncode
    except (UserError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def set_up(options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python run.py setup")
    parser.add_argument("--torch", metavar="BUILD", help="such as cpu, cu126 or cu130")
    parser.add_argument("--dev", action="store_true", help="with the tools that the tests need")
    chosen = parser.parse_args(options)
    extra = installing.TEST_EXTRA if chosen.dev else installing.RUN_EXTRA
    installing.set_up(MAIN, extra, chosen.torch)


def run_epviewer(arguments: list[str]) -> int:
    has_screen = _has_screen()
    # The doctor is for when things are broken, so a set-up that fails must not keep it away.
    if arguments != ["doctor"] or not MAIN.program("epviewer").exists():
        installing.ensure_set_up(MAIN, installing.RUN_EXTRA, needs_qt=has_screen)
    command = [str(MAIN.program("epviewer")), *epviewer_arguments(arguments, has_screen)]
    if not system.IS_WINDOWS:
        os.execv(command[0], command)
    # On Windows, exec would give the prompt back at once. Ctrl+C reaches the child by itself.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def epviewer_arguments(arguments: list[str], has_screen: bool) -> list[str]:
    """The same arguments, unless they are a lone path: that is opened, or drawn with no screen."""
    match arguments:
        case ["--", path]:
            pass
        case [path] if not path.isalpha() and not path.startswith("-"):  # so it is no command
            pass
        case _:
            return arguments
    path = os.path.expanduser(path)  # noqa: PTH111, as pathlib raises for a name such as ~1.jpg
    if has_screen:
        return ["open", "--", path]
    return ["detect", "--out", str(Path("out", "found.json")), "--figures", "out", "--", path]


def test_everything(options: list[str]) -> None:
    installing.ensure_set_up(MAIN, installing.TEST_EXTRA)
    installing.install_labelme_reader(MAIN)
    run_command(MAIN.program("ruff"), "check", ".")
    run_command(MAIN.program("ruff"), "format", "--check", ".")
    run_command(MAIN.python, "-m", "mypy")
    run_command(MAIN.program("lint-imports"), "--no-cache", "--no-logo")
    _run_pytest(MAIN, *options)


def test_lowest(options: list[str]) -> None:
    installing.set_up_lowest(LOWEST)
    # Another version of numba would overwrite the kernels that the usual one has compiled.
    os.environ["NUMBA_CACHE_DIR"] = str(LOWEST.folder / "kernels")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # here, only what is imported gets compiled
    _run_pytest(LOWEST, *QUICK_TESTS, *options)


def _run_pytest(environment: Environment, *options: str) -> None:
    in_two_processes = ("--numprocesses", "2", "--dist", "worksteal")
    command = (environment.python, "-m", "pytest", *in_two_processes, *options)
    run_command(*command, variables={"OMP_NUM_THREADS": "1"})


def _has_screen() -> bool:
    return system.IS_WINDOWS or system.IS_MACOS or any(map(os.getenv, SCREEN_VARIABLES))
