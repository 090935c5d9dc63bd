"""Accuracy, speed and memory of the dissertation's recipe on labelled photos.

    python benchmarks/dissertation.py ../shared/photos/val.json ../shared/tools/score.py

Prints each figure beside its goal, and exits with 1 if one is missed. About half an hour on two
cores. The networks' answers are cached in the output folder, so a second run is shorter.
"""

import sys
from pathlib import Path

import numpy as np
from commands import measure_command
from goals import report_goals
from peer import Peer, arguments, scored
from PIL import Image

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.formats.results.detections_json import build_image_entry, write_detections
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import Photo, read_photo
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, Recipe
from epviewer.records.steps import Step

NOISE = 0.02
SEED_GAP = 0.03
STEP_SHARE = 0.1
MAX_GIGABYTES = 3
RUNS = {
    "cnn": PursuitSettings(PursuitMethod.CNN),
    "prior": PursuitSettings(PursuitMethod.PRIOR),
    "ep-60": PursuitSettings(PursuitMethod.EP, 60),
    "ep-60-seed-1": PursuitSettings(PursuitMethod.EP, 60, seed=1),
    "random-140": PursuitSettings(PursuitMethod.RANDOM, 140),
    "random-140-seed-1": PursuitSettings(PursuitMethod.RANDOM, 140, seed=1),
    "all": PursuitSettings(PursuitMethod.ALL),
    "all-seed-1": PursuitSettings(PursuitMethod.ALL, seed=1),
}
LIVE = "ep-60"  # runs with its networks, as `detect` does, and is the one that is timed


def peak_gigabytes(photo: Photo, out: Path) -> float:
    """Of `epviewer detect` asking every question about a 24-megapixel photo, with a figure."""
    Image.fromarray(photo.pixels).resize((6000, 4000)).save(out / "large.jpg")
    options = ["--out", out / "large.json", "--method", "all", "--figures", out / "figures"]
    options += ["--recipe", "dissertation", "--force"]
    return measure_command("detect", out / "large.jpg", *options).gigabytes


def main() -> int:
    args = arguments(__doc__, Path("out/dissertation"))
    args.out.mkdir(parents=True, exist_ok=True)
    paths = [photo.path for photo in read_coco(args.truth).photos]
    gigabytes = peak_gigabytes(read_photo(paths[0]), args.out)

    detector = load_detector(args.model, Recipe.DISSERTATION, "cpu")
    peer = Peer()
    entries: dict[str, list] = {name: [] for name in [*RUNS, "ep-20"]}
    step_seconds = []
    peer_seconds = []
    for number, path in enumerate(paths, 1):
        print(f"photo {number} of {len(paths)}", file=sys.stderr)
        photo = read_photo(path)
        answerer = detector.cached_answerers(photo, photo_cache_path(args.out / "cache", path))[0]()
        for name, settings in RUNS.items():
            if name == LIVE:
                peer_seconds.append(peer.seconds(photo))
                steps: list[Step] = list(detector.pursue(photo, settings))
                step_seconds += [step.inference_seconds for step in steps]
                entries["ep-20"].append(build_image_entry(path.name, photo.frame, steps[:11], 0))
            else:
                steps = list(detector.create_pursuit(answerer, photo.frame, settings).steps())
            seconds = sum(step.network_seconds + step.inference_seconds for step in steps)
            entries[name].append(build_image_entry(path.name, photo.frame, steps, seconds))

    ap = {}
    print(
        "| run | plate | bottle | glass | utensil | cell AP | box AP50 |",
        "| --- " * 7 + "|",
        sep="\n",
    )
    for name, found in entries.items():
        write_detections(args.out / f"{name}.json", detector.category_names, found, {})
        scores = scored(args.scorer, args.truth, args.out / f"{name}.json")
        ap[name] = scores["cell"]["mean"]
        row = [
            *(scores["cell"][c] for c in detector.category_names),
            ap[name],
            scores["box"]["mean"],
        ]
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in row), "|")

    detr = float(np.median(peer_seconds))
    share = np.mean(step_seconds) / detr
    slow_share = np.percentile(step_seconds, 95) / detr
    gap = max(abs(ap[name] - ap[f"{name}-seed-1"]) for name in ("ep-60", "random-140", "all"))
    whole = np.mean([entry["seconds"] for entry in entries[LIVE]]) / detr
    print(f"\nDETR: {detr:.2f} s a photo. {LIVE}, networks included: {whole:.1f} times that.")
    print(f"A step's inference, 95th percentile: {slow_share:.3f} of DETR.\n")
    at_least = {
        "cnn": (ap["cnn"], 0.48),
        "ep-60": (ap["ep-60"], 0.45),
        "ep-60 less random-140": (ap["ep-60"] - ap["random-140"], -NOISE),
        "all less ep-60": (ap["all"] - ap["ep-60"], -NOISE),
    }
    at_most = {
        "widest gap between two seeds": (gap, SEED_GAP),
        "a step's mean inference over DETR's pass": (share, STEP_SHARE),
        "peak memory in GB": (gigabytes, MAX_GIGABYTES),
    }
    return report_goals(at_least, at_most)


if __name__ == "__main__":
    sys.exit(main())
