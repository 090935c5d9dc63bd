"""Importing and exporting 3,000 photos with 51,000 polygons, beside json.load and pycocotools.

    python benchmarks/transfers.py [--rounds N] [--only PART ...]

The parts are `formats` (each one, both ways), `window` (its longest gaps) and `tenfold` (COCO with
ten times the data, which writes 2 GB to the temporary folder). Each time is the median of fresh
processes, without loading Python's modules. A round of all parts takes about seven minutes.
Prints each ratio beside its goal, and exits with 1 if one is missed.
"""

import argparse
import contextlib
import hashlib
import io
import json
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from goals import Goals
from pycocotools.coco import COCO
from transfer_data import SHAPES_PER_PHOTO, write_coco, write_homographies, write_label_studio

from epviewer.cli.projects import run_export, run_import
from epviewer.formats.common.label_formats import WRITABLE_FORMATS, LabelFormat
from epviewer.services.requests import ExportRequest, ImportRequest
from epviewer.util.progress import ignore_progress

PHOTOS = 3000
PARTS = "formats", "window", "tenfold"
PEER_TRIES = 3
MAX_COCO_OVER_PEER = 10  # the peer is json.load and pycocotools' index
MAX_OVER_JSON = 15  # of the other formats, over json.load alone
MAX_GROWTH = 12
MAX_GAP = 0.1  # seconds, as for the inspector

Seconds = dict[str, float]  # by what was timed


def in_own_process(call, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def _timed(call, *arguments) -> float:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.perf_counter()
        result = call(*arguments)
        seconds = time.perf_counter() - start
    assert result is not False
    return seconds


def time_of(call, *arguments) -> float:
    return in_own_process(_timed, call, *arguments)


def time_import(project: Path, source: Path) -> float:
    return time_of(run_import, ImportRequest(project, source), False, ignore_progress)


def time_export(project: Path, out: Path, label_format: LabelFormat) -> float:
    return time_of(run_export, project, ExportRequest(out, label_format), ignore_progress)


def load_json(file: Path) -> object:
    with file.open() as opened:
        return json.load(opened)


def hash_photos(folder: Path) -> None:
    for photo in folder.iterdir():
        hashlib.sha256(photo.read_bytes()).digest()


def time_coco(data: Path, work: Path) -> Seconds:
    """Import a folder's labels.json as first.epv, and export that."""
    return {
        "import coco": time_import(work / "first.epv", data / "labels.json"),
        "export coco": time_export(work / "first.epv", work / "out.json", LabelFormat.COCO),
    }


def time_peers(data: Path) -> Seconds:
    """The least of a few tries, since one slow second here would flatter every ratio."""
    labels = data / "labels.json"
    return {
        "json.load": min(time_of(load_json, labels) for _ in range(PEER_TRIES)),
        "peer": min(time_of(COCO, labels) for _ in range(PEER_TRIES)),
        "hashing": time_of(hash_photos, data / "images"),
    }


def time_other_formats(data: Path, work: Path) -> Seconds:
    """Export first.epv with copies of its photos, and import each export as a new project.

    COCO has no homographies, so the photos get them last, all the same as from a fixed camera.
    """
    project = work / "first.epv"
    seconds = {}
    for label_format in WRITABLE_FORMATS:
        if label_format.is_folder:
            out = work / label_format
            seconds[f"export {label_format}"] = time_export(project, out, label_format)
            if label_format.is_readable:
                seconds[f"import {label_format}"] = time_import(work / f"{label_format}.epv", out)
            shutil.rmtree(out)
    seconds["import label-studio"] = time_import(work / "tasks.epv", data / "tasks.json")
    seconds["export objects"] = time_export(project, work / "objects.csv", LabelFormat.OBJECTS)

    seconds["import csv"] = time_import(project, data / "homographies.csv")
    seconds["export csv"] = time_export(project, work / "planes.csv", LabelFormat.CSV)
    seconds["measuring"] = time_export(project, work / "measured.csv", LabelFormat.OBJECTS)
    return seconds


def time_window(data: Path) -> Seconds:
    """The longest gap of each task."""
    from transfer_gaps import window_gaps  # which loads Qt

    gaps = window_gaps(data, PHOTOS * SHAPES_PER_PHOTO)
    return {f"gap {task}": seconds for task, seconds in gaps.items()}


def one_round(small: Path, large: Path, parts: list[str]) -> Seconds:
    seconds = {}
    if "formats" in parts or "tenfold" in parts:
        with tempfile.TemporaryDirectory(dir=small.parent) as work:
            seconds |= time_peers(small) | time_coco(small, Path(work))
            if "formats" in parts:
                seconds |= time_other_formats(small, Path(work))
    if "window" in parts:
        seconds |= in_own_process(time_window, small)
    if "tenfold" in parts:
        with tempfile.TemporaryDirectory(dir=small.parent) as work:
            tenfold = time_coco(large, Path(work))
        seconds |= {f"tenfold {name}": value for name, value in tenfold.items()}
    return seconds


def report(seconds: Seconds, goals: Goals) -> None:
    if "peer" in seconds:
        names = "json.load", "peer", "hashing"
        print(", ".join(f"{name} {seconds[name]:.2f} s" for name in names))
    for name, value in seconds.items():
        kind, _, subject = name.partition(" ")
        if kind == "gap":
            goals.at_most(f"the window's longest gap in seconds: {subject}", value, MAX_GAP)
        elif kind == "tenfold":
            growth = value / seconds[subject]
            goals.at_most(f"{subject} of ten times the data ({value:.0f} s)", growth, MAX_GROWTH)
        elif kind == "measuring":  # which is geometry, and has no peer
            title = f"export objects, each measured in centimetres ({value:.1f} s), over json.load"
            goals.show(title, value / seconds["json.load"])
        elif subject == LabelFormat.COCO:
            spared = seconds["hashing"] if kind == "import" else 0
            ratio = (value - spared) / seconds["peer"]
            goals.at_most(f"{name} ({value:.1f} s), over the peer", ratio, MAX_COCO_OVER_PEER)
        elif kind in ("import", "export"):
            title = f"{name} ({value:.1f} s), over json.load"
            goals.at_most(title, value / seconds["json.load"], MAX_OVER_JSON)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    goals = Goals()
    with tempfile.TemporaryDirectory() as scratch:
        for variable in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):  # the user's own are left alone
            os.environ[variable] = scratch
        small = Path(scratch, "small")
        large = Path(scratch, "large")
        write_coco(small, PHOTOS)
        if "formats" in options.only:
            write_label_studio(small / "labels.json", small / "tasks.json")
            write_homographies(small / "images", small / "homographies.csv")
        if "tenfold" in options.only:
            write_coco(large, 10 * PHOTOS)
        rounds = [one_round(small, large, options.only) for _ in range(options.rounds)]
    medians = {name: statistics.median(seconds[name] for seconds in rounds) for name in rounds[0]}
    report(medians, goals)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
