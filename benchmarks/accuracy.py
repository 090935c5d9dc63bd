"""The default recipe against its goals for accuracy.

    python benchmarks/accuracy.py ../shared/photos/val.json ../shared/tools/score.py

It runs `epviewer evaluate`, whose tables and plots stay in the output folder. It exits with 1 if
a goal is missed.
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from goals import report_goals
from peer import arguments, scored

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.formats.results.detections_json import build_image_entry, write_detections
from epviewer.inference.scene.presence import SCORE_FEATURES
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import read_photo
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.ground_truth import to_ground_truth
from epviewer.training.default.answer_fit import match_to_labels

BUDGETS = 4, 8
NOISE = 0.02


def by_budget(results: dict, run: str, measure: str) -> dict[int, float]:
    """The mean AP of the four categories after each number of questions."""
    wanted = run, measure, "mean"
    rows = [r for r in results["progress"] if (r["run"], r["measure"], r["category"]) == wanted]
    return {round(row["questions"]): row["ap"] for row in rows}


def write_ablations(detector, paths: list[Path], out: Path) -> None:
    """The default pursuit, scored by the posterior alone, with and without table and camera."""
    model = detector.model
    features = np.array(SCORE_FEATURES)
    ablations = {
        "ep-posterior": ["objectness", "place"],
        "ep-posterior-without-places": ["objectness"],
    }
    for name, kept in ablations.items():
        weights = tuple(np.isin(features, kept) * 1.0)
        entries = []
        detector.model = replace(model, score_weights=(weights,) * len(model.category_models))
        for path in paths:
            photo = read_photo(path)
            answerer = detector.cached_answerers(photo, photo_cache_path(out / "cache", path))[0]()
            steps = list(
                detector.create_pursuit(
                    answerer, photo.frame, PursuitSettings(boxes_only=True)
                ).steps()
            )
            entries.append(build_image_entry(path.name, photo.frame, steps, 0))
        write_detections(out / f"found/{name}.json", detector.category_names, entries, {})
    detector.model = model


def print_conflicts(truth: Path, found: Path) -> None:
    """How the detections end that some answers sighted and others missed."""
    priors = default_priors()
    coco = json.loads(found.read_bytes())
    verdicts = []
    for number, photo in enumerate(read_coco(truth).photos, 1):
        ground_truth = to_ground_truth(photo, priors.categories, priors.table_labels)
        for category in range(len(priors.category_names)):
            wanted = number, category + 1
            own = [a for a in coco["annotations"] if (a["image_id"], a["category_id"]) == wanted]
            corners = np.reshape([a["bbox"] for a in own], (-1, 2, 2)).cumsum(axis=1).reshape(-1, 4)
            hits, counted = match_to_labels(
                ground_truth, category, ground_truth.frame.to_unit(corners)
            )
            for a, hit, counts in zip(own, hits, counted, strict=True):
                if counts and a["missed_in"]:
                    verdicts.append((a["score"] >= SCORE_THRESHOLD, hit))
    shown, right = np.transpose(verdicts)
    for words, some in (("shown", shown), ("given up", ~shown)):
        print(f"Sighted and also missed, {words}: {some.sum()}, {right[some].mean():.0%} right")


def main() -> int:
    args = arguments(__doc__, Path("out/accuracy"))
    command = ["evaluate", args.truth, "--split", "all", "--out", args.out, "--device", "cpu"]
    command += ["--questions", str(BUDGETS[-1]), "--boxes-only"]
    if args.model:
        command += ["--model", args.model]
    subprocess.run([sys.executable, "-m", "epviewer", *command], check=True)
    results = json.loads((args.out / "results.json").read_bytes())
    paths = [photo.path for photo in read_coco(args.truth).photos]
    detector = load_detector(args.model, device="cpu")
    write_ablations(detector, paths, args.out)

    print("\n| run | plate | bottle | glass | utensil | box, no plates | cell, no plates |")
    scores = {}
    for path in sorted((args.out / "found").glob("*.json")):
        scores[path.stem] = scored(args.scorer, args.truth, path)
        box = scores[path.stem]["box"]
        cell = scores[path.stem]["cell"]
        row = [
            *(box[name] for name in detector.category_names),
            box["without_plate"],
            cell["without_plate"],
        ]
        print(f"| {path.stem} |", " | ".join(f"{value:.3f}" for value in row), "|")

    print_conflicts(args.truth, args.out / f"found/ep-{BUDGETS[-1]}.json")
    best = scores["ep"]
    (error,) = (
        r["error"] for r in results["calibration"] if (r["run"], r["measure"]) == ("ep", "box")
    )
    at_least = {
        "box AP50 without plates": (best["box"]["without_plate"], 0.79),
        "cell AP without plates": (best["cell"]["without_plate"], 0.85),
        "plate box AP50": (best["box"]["plate"], 0.70),
    }
    at_most = {"calibration error": (error, 0.07)}
    for measure in ("box", "cell"):
        ep, random, tiling = (
            by_budget(results, f"{m}-{BUDGETS[-1]}", measure) for m in ("ep", "random", "tiling")
        )
        for budget in BUDGETS:
            print(f"{measure} at {budget}:", *(f"{ap[budget]:.3f}" for ap in (ep, tiling, random)))
            at_least[f"{measure}: ep less random at {budget}"] = ep[budget] - random[budget], NOISE
            at_least[f"{measure}: ep less tiling at {budget}"] = ep[budget] - tiling[budget], 0
        curve = list(ep.values())
        fall = (np.maximum.accumulate(curve) - curve).max()
        at_most[f"{measure}: greatest fall as questions are added"] = fall, NOISE
    return report_goals(at_least, at_most)


if __name__ == "__main__":
    sys.exit(main())
