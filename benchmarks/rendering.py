"""A picture of `synth` with LLVM and without, and how soon it says what to install.

    python benchmarks/rendering.py [--size WxH]

Each time is of the whole command, for one picture. The first needs LLVM 19 or newer, which is
hidden from the second by naming a library that does not exist.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass

from goals import Goals

ADVICE = "faster with LLVM"
MAX_ADVICE_SECONDS = 2


@dataclass(frozen=True)
class Timing:
    """Seconds from the launch."""

    finished: float
    advised: float | None


def time_synth(size: str, variables: Mapping[str, str]) -> Timing:
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "epviewer", "synth", out, "--count", "1", "--size", size],
            env={**os.environ, **variables, "PYTHONDONTWRITEBYTECODE": ""},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            times = [time.perf_counter() - started for line in process.stderr if ADVICE in line]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Timing(finished=time.perf_counter() - started, advised=min(times, default=None))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", default="1024x768")
    size = parser.parse_args().size
    goals = Goals()
    with_llvm = time_synth(size, {})
    if with_llvm.advised is not None:
        raise RuntimeError("Mitsuba finds no LLVM here; 'epviewer doctor' says how to install it")
    without = time_synth(size, {"DRJIT_LIBLLVM_PATH": "no-such-library"})
    goals.show("a picture with LLVM, in seconds", with_llvm.finished)
    goals.show("a picture without LLVM, in seconds", without.finished)
    goals.show("the second over the first", without.finished / with_llvm.finished)
    advised = without.advised or float("inf")
    goals.at_most("until it says what to install, in seconds", advised, MAX_ADVICE_SECONDS)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
