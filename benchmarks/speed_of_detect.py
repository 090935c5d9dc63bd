"""The parts of speed.py that time `epviewer detect`."""

import json
import os
import signal
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from time import perf_counter

import numpy as np
from peer import scored
from PIL import Image
from speed_of_chains import detector_of, seconds

from epviewer.cli.detect import prefetch_photos
from epviewer.formats.results.detections_json import (
    build_image_entry,
    detections_to_annotations,
    write_detections,
)
from epviewer.networks import detr, owl
from epviewer.networks.runtime.download import cached_file
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.settings import PursuitSettings, Recipe
from epviewer.util.progress import ignore_progress

MANY = 500
EPVIEWER = [sys.executable, "-m", "epviewer"]
# Each prints the time at which it has got so far.
FIRST_QUESTION = """
import os, time
from epviewer.cli.main import main
from epviewer.pursuit.loop import Pursuit
Pursuit.step = lambda *_: (print(time.time(), flush=True), os._exit(0))
main()
"""
BARE = """
import sys, time, safetensors.torch, torch
for file in sys.argv[1:]:
    weights = [tensor.clone() for tensor in safetensors.torch.load_file(file).values()]
print(time.time())
"""
AS_USUAL = """
import time, transformers
from epviewer.networks import detr, owl
transformers.DetrForObjectDetection.from_pretrained(detr.REPOSITORY)
transformers.OwlViTForObjectDetection.from_pretrained(owl.REPOSITORY)
print(time.time())
"""


def photos(args, goals):
    """The default pursuit and the peer take each photo in turn. Ours includes decoding it."""
    detector = detector_of(Recipe.DEFAULT)
    ours = []
    theirs = []
    spent = 0.0
    args.peer.seconds(read_photo(args.paths[0]))
    for path in args.paths:
        started = perf_counter()
        photo = read_photo(path)
        run = list(detector.pursue(photo, PursuitSettings()))
        ours.append(build_image_entry(path.name, photo.frame, run, perf_counter() - started))
        found, taken = args.peer.detections(photo, detector.categories)
        theirs.append(ours[-1] | {"annotations": detections_to_annotations(found)})
        spent += taken
    scores = []
    for entries in (ours, theirs):
        write_detections(file := args.scratch / "found.json", detector.category_names, entries, {})
        scores.append(scored(args.scorer, args.truth, file)["box"]["without_plate"])
    total = sum(entry["seconds"] for entry in ours)
    count = len(ours)
    goals.at_least(
        f"box AP50 ({scores[0]:.3f}) over DETR's ({scores[1]:.3f})", np.divide(*scores), 1
    )
    name = f"a photo's time ({total / count:.2f} s) over DETR's ({spent / count:.2f} s)"
    goals.at_most(name, total / spent, 2.5)


def launch(args, goals):
    def until_printed(*arguments):
        started = time.time()
        logs = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
        command = [sys.executable, "-c", *arguments]
        lines = subprocess.run(command, capture_output=True, check=True, env=logs, text=True).stdout
        return float(lines.split()[-1]) - started, lines.count("data saved")

    files = [cached_file(module.REPOSITORY, ignore_progress) for module in (detr, owl)]
    detect = FIRST_QUESTION, "detect", args.paths[0], "--out", args.scratch / "found.json"
    until_printed(*detect)
    rounds = [
        [until_printed(*one) for one in (detect, (BARE, *files), (AS_USUAL,))] for _ in range(5)
    ]
    (ours, _), (bare, _), (usual, _) = np.median(rounds, axis=0)
    goals.at_most("kernels compiled at later launches", sum(one[0][1] for one in rounds), 0)
    name = f"launch to the first question ({ours:.1f} s) over torch and"
    goals.at_most(f"{name} the bare weights", ours / bare, 1.5)
    goals.at_most(f"{name} transformers' loading", ours / usual, 1.5)


def many_photos(args, goals):
    """With one random question a photo, which gives patches of every size."""
    (folder := args.scratch / "photos").mkdir()
    for number, path in zip(range(MANY + 10), cycle(args.paths)):
        (folder / f"{number}.jpg").symlink_to(path.resolve())
    out = args.scratch / "found.json"
    journal = args.scratch / "found.json.partial"
    command = [*EPVIEWER, "detect", folder, "--out", out, "--method", "random", "--questions", "1"]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    peaks = []
    for count in (MANY // 5, MANY):
        while not journal.exists() or journal.read_bytes().count(b"\n") <= count:
            assert process.poll() is None
            time.sleep(0.5)
        status = Path(f"/proc/{process.pid}/status").read_text()
        peaks.append(int(status.split("RssAnon:")[1].split()[0]))
    process.send_signal(signal.SIGKILL)
    process.wait()
    done = [json.loads(line)[1] for line in journal.read_text().split("\n")[1:-1]]
    subprocess.run([*command, "--resume"], check=True, capture_output=True)
    images = json.loads(out.read_bytes())["images"]
    assert len(images) == MANY + 10
    again = sum(a["seconds"] != b["seconds"] for a, b in zip(done, images, strict=False))
    goals.at_most(
        f"memory after {MANY} photos over that after {MANY // 5}", peaks[1] / peaks[0], 1.1
    )
    goals.at_most("photos that were done again after a kill", again, 0)

    with Image.open(args.paths[0]) as image:
        image.resize((6000, 4000)).save(large := args.scratch / "large.jpg", quality=95)
    detector = detector_of(Recipe.DEFAULT)
    waited = []
    for photo in prefetch_photos([large] * 6):
        waited.append(seconds(photo.result))
        list(detector.pursue(photo.result(), PursuitSettings(questions=2)))
    decoding = np.median([seconds(read_photo, large) for _ in range(3)])
    goals.at_most(
        "the wait for the next 24 megapixels over their decoding",
        np.mean(waited[1:]) / decoding,
        0.1,
    )
