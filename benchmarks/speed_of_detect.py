"""The parts of speed.py that time `epviewer detect`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
from peer import scored
from PIL import Image
from speed_of_chains import EVERY, detector_of, seconds

from epviewer.photos.decoder import read_photo
from epviewer.pursuit.photo_reader import PhotoReader
from epviewer.pursuit.settings import PursuitSettings, Recipe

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
WITHOUT_BFLOAT16 = {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}
LAUNCH_ROUNDS = 3


def detect(args, paths, *options, environment=None, checkout=None):
    """Run `epviewer detect`, ours or a checkout's. Returns its file, and each photo's time."""
    out = Path(tempfile.mkdtemp(dir=args.scratch)) / "found.json"
    command = [*EPVIEWER, "detect", *[path.resolve() for path in paths], "--out", out, *options]
    environment = os.environ | (environment or {})
    subprocess.run(command, check=True, capture_output=True, env=environment, cwd=checkout)
    return out, [image["seconds"] for image in json.loads(out.read_bytes())["images"]]


def photos(args, goals):
    """Mean times over the peer's. What is slow to repeat takes every sixth photo."""
    some = args.paths[::EVERY]
    command = [sys.executable, args.scorer.with_name("peer.py"), args.scratch / "peer.json", *some]
    peer = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    goals.show("the peer's boxes, in seconds", peer["boxes"])
    goals.show("the peer's outlines, in seconds", peer["outlines"])

    def box_ap(found):
        return scored(args.scorer, args.truth, found)["box"]["without_plate"]

    found, times = detect(args, args.paths, "--boxes-only")
    goals.at_least("box AP50 without plates", box_ap(found), 0.79)
    goals.at_most("a photo's boxes over one DETR pass", np.mean(times) / peer["boxes"], 1)
    goals.show("the same for the median photo", np.median(times) / peer["boxes"])
    # The few photos stand for all of them by the ratio of their times here.
    to_all_photos = np.mean(times) / np.mean(times[::EVERY])
    _, slow_times = detect(args, some, "--boxes-only", environment=WITHOUT_BFLOAT16)
    ratio = np.mean(slow_times) * to_all_photos / peer["boxes"]
    goals.at_most("the same without bfloat16", ratio, 1.5)
    if args.earlier:
        _, earlier_times = detect(args, some, checkout=args.earlier)
        ratio = np.mean(times[::EVERY]) / np.mean(earlier_times)
        goals.at_most("a photo's boxes over the earlier version's", ratio, 0.5)

    one_pass = ["--boxes-only", "--network", "detr", "--method", "tiling", "--questions", "1"]
    found, alone_times = detect(args, args.paths, *one_pass)
    goals.show("DETR alone on our runtime: box AP50", box_ap(found))
    goals.show("its time over the peer's", np.mean(alone_times) / peer["boxes"])

    for name, environment, goal in (("", None, 0.6), (" without bfloat16", WITHOUT_BFLOAT16, 1)):
        _, whole_times = detect(args, some, environment=environment)
        ratio = np.mean(whole_times) * to_all_photos / peer["outlines"]
        goals.at_most(f"a photo's whole scene over DETR and SAM 2{name}", ratio, goal)


def launch(args, goals):
    def until_first_question(checkout=None):
        """The seconds, and how many kernels were compiled."""
        out = Path(tempfile.mkdtemp(dir=args.scratch)) / "found.json"
        command = [sys.executable, "-c", FIRST_QUESTION, "detect", args.paths[0].resolve()]
        started = time.time()
        lines = subprocess.run(
            [*command, "--out", out],
            capture_output=True,
            check=True,
            env=os.environ | {"NUMBA_DEBUG_CACHE": "1"},
            text=True,
            cwd=checkout,
        ).stdout
        return float(lines.split()[-1]) - started, lines.count("data saved")

    checkouts = [None, args.earlier] if args.earlier else [None]
    rounds = [list(map(until_first_question, checkouts)) for _ in range(1 + LAUNCH_ROUNDS)]
    seconds_by_version, compiled = np.median(rounds[1:], axis=0).T
    goals.at_most("kernels compiled at later launches", compiled[0], 0)
    goals.show("launch to the first question, in seconds", seconds_by_version[0])
    if args.earlier:
        goals.at_most("the same over the earlier version's", np.divide(*seconds_by_version), 1)


def many_photos(args, goals):
    """With one random question a photo, which gives patches of every size."""
    (folder := args.scratch / "photos").mkdir()
    for number, path in zip(range(MANY + 10), cycle(args.paths)):
        (folder / f"{number}.jpg").symlink_to(path.resolve())
    out = args.scratch / "found.json"
    journal = args.scratch / "found.json.partial"
    command = [*EPVIEWER, "detect", folder, "--out", out, "--method", "random", "--questions", "1"]
    command.append("--boxes-only")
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
    settings = PursuitSettings(questions=2, boxes_only=True)
    reader = PhotoReader(detector, settings, [large] * 2)
    for _ in range(6):
        started = time.perf_counter()
        photo = reader.read(large)
        waited.append(time.perf_counter() - started)
        list(detector.pursue(photo, settings))
    reader.close()
    decoding = np.median([seconds(read_photo, large) for _ in range(3)])
    goals.at_most(
        "the wait for the next 24 megapixels over their decoding",
        np.mean(waited[1:]) / decoding,
        0.1,
    )
