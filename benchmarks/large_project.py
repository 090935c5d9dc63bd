"""The commands and Python that read the whole of a large project.

    python benchmarks/large_project.py [--photos N]

Each photo has 17 outlines. Each time is the processor's, for a process of its own. It is given over
the time that sqlite3 and json take to read the outlines' points. It needs Linux or macOS.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from goals import Goals
from many_photos import write_project
from start_up import seconds

PEER_SCRIPT = """
import json, sqlite3, sys
rows = sqlite3.connect(sys.argv[1]).execute("SELECT parts FROM shapes")
outlines = [json.loads(parts) for (parts,) in rows]
"""
OPEN_SCRIPT = """
import sys, epviewer
boxes = [shape.box for photo in epviewer.open_project(sys.argv[1]).photos for shape in photo.shapes]
"""
MAX_READING_RATIO = 3
MAX_RESTORING_RATIO = 6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, default=3000)
    photo_count = parser.parse_args().photos
    goals = Goals()
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch), photo_count)
        project = Path(scratch, "labels.epv")
        peer_seconds = seconds("-c", PEER_SCRIPT, project)
        goals.show("reading the points, in seconds", peer_seconds)
        ratio = seconds("-c", OPEN_SCRIPT, project) / peer_seconds
        goals.at_most("open_project, and every shape's box", ratio, MAX_READING_RATIO)
        ratio = seconds("-m", "epviewer", "check", project) / peer_seconds
        goals.at_most("epviewer check", ratio, MAX_READING_RATIO)
        out = Path(scratch, "{round}.epv")
        ratio = seconds("-m", "epviewer", "restore", project, "--out", out) / peer_seconds
        goals.at_most("epviewer restore", ratio, MAX_RESTORING_RATIO)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
