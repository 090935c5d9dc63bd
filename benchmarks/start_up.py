"""How long the commands and Python take over a small job, which is mostly their start.

    python benchmarks/start_up.py ../shared/photos/val.json

Each time is the processor's, and the least of a few. It is given over the time that Python takes
to import NumPy and SQLAlchemy, without which no project opens. It needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from goals import Goals

ROUNDS = 3
PEER = "-c", "import numpy, sqlalchemy"
DOCTORS_PEER = "-c", "import torchvision"  # the slowest of the libraries that it has to load
MAX_HELP_RATIO = 1.5
MAX_JOB_RATIO = 5
MAX_DOCTOR_RATIO = 2


def seconds(*arguments: object) -> float:
    """Of Python with these arguments, in which `{round}` stands for the round's number."""
    times = []
    for number in range(ROUNDS):
        command = [str(argument).replace("{round}", str(number)) for argument in arguments]
        before = os.times()
        subprocess.run(
            [sys.executable, *command],
            check=True,
            capture_output=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},  # an installed app has its bytecode
        )
        after = os.times()
        user_seconds = after.children_user - before.children_user
        times.append(user_seconds + after.children_system - before.children_system)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path, help="a small COCO file, with its photos")
    labels = parser.parse_args().labels
    goals = Goals()
    peer_seconds = seconds(*PEER)
    goals.show("import numpy, sqlalchemy, in seconds", peer_seconds)

    def time_command(goal: float, name: str, *arguments: object) -> None:
        ratio = seconds("-m", "epviewer", *name.split(), *arguments) / peer_seconds
        goals.at_most(f"epviewer {name}", ratio, goal)

    for name in ("--help", "--version", "detect --help"):
        time_command(MAX_HELP_RATIO, name)
    ratio = seconds("-c", "import epviewer") / peer_seconds
    goals.at_most("import epviewer", ratio, MAX_HELP_RATIO)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "{round}.epv")
        time_command(MAX_JOB_RATIO, "import", project, labels)
        time_command(MAX_JOB_RATIO, "check", project)
        time_command(MAX_JOB_RATIO, "history", project)
        time_command(MAX_JOB_RATIO, "export --no-photos", project, Path(scratch, "{round}.json"))
        script = "import sys, epviewer; epviewer.open_project(sys.argv[1])"
        goals.at_most("open_project", seconds("-c", script, project) / peer_seconds, MAX_JOB_RATIO)
        time_command(MAX_JOB_RATIO, "undo", project)
    script = "import epviewer; epviewer.load_detector()"
    goals.show("load_detector, with its networks prepared", seconds("-c", script) / peer_seconds)
    ratio = seconds("-m", "epviewer", "doctor") / seconds(*DOCTORS_PEER)
    goals.at_most("epviewer doctor, over importing torchvision", ratio, MAX_DOCTOR_RATIO)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
