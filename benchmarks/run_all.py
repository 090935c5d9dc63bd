"""Run the benchmarks behind docs/figures.md in turn, and keep what each one prints.

    python benchmarks/run_all.py ../shared
    python benchmarks/run_all.py ../shared scene transfers

All of them take some hours on two cores. One that fails or misses a goal does not stop the rest,
and one that lacks something is skipped, with the reason. The exit code is 0 if all have passed.
"""

import argparse
import os
import platform
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import epviewer
from epviewer.util.display import has_display

FOLDER = Path(__file__).resolve().parent
VAL = "{shared}/photos/val.json"
SCORER = "{shared}/tools/score.py"
VAL_PROJECT = "{out}/val.epv"
TRACEBACK = "Traceback (most recent call last)"


@dataclass(frozen=True)
class Benchmark:
    """How a script is run. In braces, its arguments name the options of this one."""

    arguments: tuple[str, ...] = ()
    optional_arguments: tuple[str, ...] = ()  # left out if their option is not given
    preparation: tuple[str, ...] = ()  # the arguments of an `epviewer` command that goes first
    needs_screen: bool = False
    only_by_name: bool = False


BENCHMARKS = {
    "scene": Benchmark(("{shared}",)),
    "accuracy": Benchmark((VAL, SCORER)),
    "large_photos": Benchmark(("{shared}/photos",)),
    "speed": Benchmark((VAL, SCORER), optional_arguments=("--earlier", "{earlier}")),
    "first_click": Benchmark(),
    "start_up": Benchmark((VAL,)),
    "no_network": Benchmark(),
    "large_project": Benchmark(),
    "rendering": Benchmark(),
    "drafting": Benchmark(("{shared}/photos/laid",)),
    "labelling": Benchmark(("{labelme}",), needs_screen=True),
    "labelling_actions": Benchmark(("{shared}",)),
    "labelling_growth": Benchmark(),
    "many_photos": Benchmark(),
    "transfers": Benchmark(),
    "growth": Benchmark(),
    "calibration": Benchmark(("{shared}/planes",)),
    "plane": Benchmark(),
    "inspector": Benchmark(
        (VAL_PROJECT, "--download"), preparation=("import", VAL_PROJECT, VAL), needs_screen=True
    ),
    "synthetic": Benchmark(),
    "dissertation": Benchmark((VAL, SCORER)),
    "priors": Benchmark((VAL, SCORER)),
    "optimiser": Benchmark(),
    "trunks": Benchmark(("{shared}/photos/train.json",)),
    "training": Benchmark(("{shared}/photos/train.json",)),
    "gpu": Benchmark(only_by_name=True),
}


class Verdict(StrEnum):
    PASSED = "passed"
    MISSED = "missed a goal"
    FAILED = "failed"


class LackingError(Exception):
    """A benchmark cannot run here. The message says what it needs."""


def fill_in(arguments: Sequence[str], options: Mapping[str, Path]) -> list[str]:
    """The arguments, with the path of each option in place of its name."""
    try:
        return [argument.format_map(options) for argument in arguments]
    except KeyError as error:
        raise LackingError(f"it needs --{error.args[0]}") from None


def commands_of(name: str, options: Mapping[str, Path]) -> list[list[str]]:
    """The commands that prepare and run a benchmark, in order."""
    benchmark = BENCHMARKS[name]
    command = [sys.executable, str(FOLDER / f"{name}.py"), *fill_in(benchmark.arguments, options)]
    if benchmark.needs_screen and not has_display():
        raise LackingError("it needs a screen with a window manager")
    with suppress(LackingError):
        command += fill_in(benchmark.optional_arguments, options)
    if not benchmark.preparation:
        return [command]
    return [[sys.executable, "-m", "epviewer", *fill_in(benchmark.preparation, options)], command]


def run(commands: Sequence[Sequence[str]], log: Path) -> Verdict:
    """Run commands until one ends badly, with all that they print in `log`."""
    with log.open("w", encoding="utf-8") as file:
        print(describe_setting(), file=file)
        for command in commands:
            print("$", shlex.join(command), file=file, flush=True)
            process = subprocess.run(
                command,
                stdout=file,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},  # so that the log can be watched
            )
            if process.returncode:
                break
    if not process.returncode:
        return Verdict.PASSED
    # A benchmark exits with 1 for a missed goal, and so does Python for an exception.
    has_crashed = TRACEBACK in log.read_text("utf-8", errors="replace")
    is_miss = process.returncode == 1 and command is commands[-1] and not has_crashed
    return Verdict.MISSED if is_miss else Verdict.FAILED


def describe_setting() -> str:
    """What the figures are of, so that none is taken for another version's."""
    return (
        f"epviewer {epviewer.__version__}, Python {platform.python_version()}, "
        f"{platform.platform()}, {os.cpu_count()} cores, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    )


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path, help="the folder with photos/, planes/ and tools/")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--out", type=Path, default=Path("out/figures"), help="for the logs")
    parser.add_argument("--labelme", type=Path, help="a Python that has labelme 7")
    parser.add_argument("--earlier", type=Path, help="a checkout of a version to compare with")
    args = parser.parse_intermixed_args(arguments)
    if not args.shared.is_dir():
        parser.error(f"{args.shared}: no such folder")
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}; there are {', '.join(BENCHMARKS)}")
    return args


def main(arguments: Sequence[str] | None = None) -> int:
    args = parse_arguments(arguments)
    names = args.names or [name for name, one in BENCHMARKS.items() if not one.only_by_name]
    options = {key: path.absolute() for key, path in vars(args).items() if isinstance(path, Path)}
    args.out.mkdir(parents=True, exist_ok=True)
    print(describe_setting())
    passed_count = 0
    for name in names:
        print(f"{name:<20}", end="", flush=True)
        log = args.out / f"{name}.txt"
        started = time.monotonic()
        try:
            verdict = run(commands_of(name, options), log)
        except LackingError as lack:
            print(f"skipped: {lack}")
            continue
        print(f"{verdict:<15}{time.monotonic() - started:6.0f} s  {log}", flush=True)
        passed_count += verdict is Verdict.PASSED
    return int(passed_count < len(names))


if __name__ == "__main__":
    sys.exit(main())
