"""Running an `epviewer` command to see what it costs. It needs Linux or macOS."""

import os
import subprocess
import sys
from dataclasses import dataclass
from time import perf_counter

BYTES_PER_MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024  # of `ru_maxrss`


@dataclass(frozen=True)
class Cost:
    seconds: float  # by the clock
    gigabytes: float  # of memory, at the peak


def measure_command(*arguments: object) -> Cost:
    """Run `epviewer` with these arguments. It must succeed.

    Linux counts this process's memory as the least that a child has, so load networks afterwards.
    """
    command = [sys.executable, "-m", "epviewer", *map(str, arguments)]
    started = perf_counter()
    process_id = os.posix_spawn(sys.executable, command, os.environ)
    _, status, usage = os.wait4(process_id, 0)
    seconds = perf_counter() - started
    if exit_code := os.waitstatus_to_exitcode(status):
        raise subprocess.CalledProcessError(exit_code, command)
    return Cost(seconds=seconds, gigabytes=usage.ru_maxrss * BYTES_PER_MEMORY_UNIT / 1e9)
