"""Every goal for speed, each as a ratio of two things that are measured side by side.

    python benchmarks/speed.py ../shared/photos/val.json ../shared/tools/score.py [--only PART...]

It takes a quarter of an hour, and needs Linux for the memory. It exits with 1 if a goal is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import speed_of_chains
import speed_of_detect
from goals import Goals
from peer import Peer

from epviewer.formats.labels.coco.coco_reader import read_coco

PARTS = {
    "steps": speed_of_chains.steps,
    "chains": speed_of_chains.chains,
    "answers": speed_of_chains.many_answers,
    "photos": speed_of_detect.photos,
    "launch": speed_of_detect.launch,
    "many": speed_of_detect.many_photos,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("truth", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--cache", type=Path, default=Path("out/accuracy/cache"))
    parser.add_argument("--earlier", type=Path, help="a checkout of a version to compare with")
    args = parser.parse_args()
    goals = Goals()
    args.paths = [photo.path for photo in read_coco(args.truth).photos]
    args.peer = Peer()
    for name in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            args.scratch = Path(scratch)
            PARTS[name](args, goals)
    return goals.missed


if __name__ == "__main__":
    sys.exit(main())
