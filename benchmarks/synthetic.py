"""The default recipe and the calibration on rendered scenes, whose truth is exact.

    python benchmarks/synthetic.py
    python benchmarks/synthetic.py --metres-only --count 12

The pictures and the networks' answers stay in the output folder, so a second run is quick, and an
interrupted one loses little. It exits with 1 if a goal is missed.
"""

import argparse
import contextlib
import io
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from goals import report_goals
from metres import Errors, calibration_errors, pursuit_errors
from peer import Peer
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from epviewer.evaluation.measures import average_precisions, match_by_measure, match_to_objects
from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.geometry.frame import Frame
from epviewer.networks.caches import kept_arrays, photo_cache_path
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PriorKind, PursuitSettings
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.ground_truth import GroundTruth, to_ground_truth
from epviewer.records.labels import LabelledPhoto
from epviewer.records.steps import Step
from epviewer.render.scene_sampling import Layout
from epviewer.services.synth import LABELS_FILE, RenderSettings, render_folder
from epviewer.util.progress import ignore_progress

TABLES = range(1000, 1050), RenderSettings(Frame(1024, 768), samples_per_pixel=4)
LAID_TABLES = (
    range(3000, 3050),
    RenderSettings(Frame(1024, 768), samples_per_pixel=4, layout=Layout(laid=True)),
)
LONG_TABLES = (
    range(2000, 2010),
    RenderSettings(Frame(4000, 3000), samples_per_pixel=2, layout=Layout(long=True)),
)
NOT_IN_COCO = "plate"

the_peer = cache(Peer)


@dataclass(frozen=True)
class Trial:
    photo: LabelledPhoto
    ground_truth: GroundTruth
    step: Step  # the last
    cache: Path  # the folder of the networks' answers


def rendered(out: Path, seed: int, render_settings: RenderSettings) -> LabelledPhoto:
    folder = out / f"scenes/{seed}"
    if not (folder / LABELS_FILE).exists():
        shutil.rmtree(folder, ignore_errors=True)
        render_folder(folder, 1, seed, render_settings, ignore_progress)
    return read_coco(folder / LABELS_FILE).photos[0]


def trial(
    out: Path, detector: RecipeDetector, labelled: LabelledPhoto, settings: PursuitSettings
) -> Trial:
    photo = read_photo(labelled.path)
    kept = photo_cache_path(out / "cache", labelled.path)
    answerer = detector.cached_answerers(photo, kept)[0]()
    *_, step = detector.create_pursuit(answerer, photo.frame, settings).steps()
    ground_truth = to_ground_truth(labelled, detector.categories, detector.priors.table_labels)
    return Trial(photo=labelled, ground_truth=ground_truth, step=step, cache=kept)


def peer_detections(one: Trial, detector: RecipeDetector) -> Detections:
    def run_peer() -> dict[str, np.ndarray]:
        found = the_peer().detections(read_photo(one.photo.path), detector.categories)[0]
        return {"boxes": found.boxes, "categories": found.categories, "scores": found.scores}

    return Detections(**kept_arrays(one.cache / "peer.npz", run_peer))


def coco_precisions(
    ground_truths: Sequence[GroundTruth], found: Sequence[Detections]
) -> np.ndarray:
    """By pycocotools, with objects of every size. Shape (overlaps from 0.5 to 0.95, categories)."""

    def dataset(photos: Sequence[Detections]) -> COCO:
        coco = COCO()
        rows = []
        for image, one in enumerate(photos):
            for (x, y, u, v), kind, score in zip(
                one.boxes, one.categories, one.scores, strict=True
            ):
                ids = {"id": len(rows) + 1, "image_id": image, "category_id": int(kind)}
                box = {"bbox": [x, y, u - x, v - y], "area": (u - x) * (v - y), "iscrowd": 0}
                rows.append(ids | box | {"score": score})
        coco.dataset = {
            "images": [{"id": image} for image in range(len(photos))],
            "categories": [{"id": kind} for kind in range(len(ground_truths[0].is_complete))],
            "annotations": rows,
        }
        coco.createIndex()
        return coco

    truth = [
        Detections(e.frame.to_pixels(e.boxes), e.categories, np.ones(len(e.boxes)))
        for e in ground_truths
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(dataset(truth), dataset(found), "bbox")
        scorer.evaluate()
        scorer.accumulate()
    return scorer.eval["precision"][..., 0, -1].mean(axis=1)


def print_precisions(
    trials: Sequence[Trial], detector: RecipeDetector
) -> dict[tuple[str, str], np.ndarray]:
    """Returns them by run and measure."""
    names = detector.category_names
    ground_truths = [t.ground_truth for t in trials]
    table = {}
    scored = sum((~e.is_unscored).sum() for e in ground_truths)
    every = sum(len(e.boxes) for e in ground_truths)
    questions = np.mean([t.step.question_count for t in trials])
    print(f"\n{len(trials)} pictures, {every} objects, {scored} large enough for box AP50.")
    print(f"ep asks {questions:.1f} questions.\n")
    print("| run | measure |", " | ".join(names), "| mean | mean, no plates |")
    runs = {
        "ep": [t.step.detections for t in trials],
        "peer": [peer_detections(t, detector) for t in trials],
    }
    for run, found in runs.items():
        ours = [match_by_measure(e, f)["box"] for e, f in zip(ground_truths, found, strict=True)]
        coco = coco_precisions(ground_truths, found)
        table[run, "box AP50"] = average_precisions(ours)[0]
        table[run, "COCO AP50"] = coco[0]
        table[run, "COCO AP"] = coco.mean(axis=0)
    for (run, measure), row in table.items():
        means = row.mean(), np.delete(row, names.index(NOT_IN_COCO)).mean()
        print(f"| {run} | {measure} |", " | ".join(f"{v:.3f}" for v in (*row, *means)), "|")
    return table


def print_errors(trials: Sequence[Trial], detector: RecipeDetector) -> tuple[float, float]:
    """Returns the pursuit's median errors: of distances, relative, and of the edge, in metres."""
    ways: dict[str, list[Errors | None]] = {"pursuit": [], "plates": [], "corners and sizes": []}
    shown = placed = 0
    for one in trials:
        found = one.step.detections
        hits = np.where(
            found.scores >= SCORE_THRESHOLD, match_to_objects(one.ground_truth, found, "box")[0], -1
        )
        ways["pursuit"].append(errors := pursuit_errors(one.photo, one.step, hits))
        ways["plates"].append(calibration_errors(one.photo, detector.priors, False))
        ways["corners and sizes"].append(calibration_errors(one.photo, detector.priors, True))
        shown += (hits >= 0).sum()
        if errors:
            placed += len(errors.objects)
    print(f"\nOf {shown} right detections, {placed} have a place that can be measured.")
    print("Medians, and 90th percentiles in brackets, in per cent and in centimetres:\n")
    fields = "distances", "rescaled", "objects", "camera", "height", "edge", "side"
    print("| from | pictures |", " | ".join(fields), "|")
    for way, every in ways.items():
        some = [errors for errors in every if errors]
        columns = [100 * np.hstack([getattr(errors, name) for errors in some]) for name in fields]
        cells = ["{:.1f} ({:.0f})".format(*np.nanquantile(c, [0.5, 0.9])) for c in columns]
        print(f"| {way} | {len(some)} |", " | ".join(cells), "|")
    distances = [errors.distances for errors in ways["pursuit"] if errors]
    by_picture = np.median([np.median(pairs) for pairs in distances])
    print(f"\nWith each picture counted once, the pursuit's distances are {by_picture:.1%} off.")
    edges = [errors.edge for errors in ways["pursuit"] if errors]
    return float(np.median(np.hstack(distances))), float(np.nanmedian(edges))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--out", type=Path, default=Path("out/synthetic"))
    parser.add_argument("--prior", type=PriorKind, choices=[PriorKind.GAG, PriorKind.EVEN])
    parser.add_argument("--count", type=int, help="take only the first scenes of each kind")
    parser.add_argument("--metres-only", action="store_true", help="score no boxes")
    args = parser.parse_args()
    detector = load_detector(args.model, device="cpu")

    def trials(seeds: range, render_settings: RenderSettings) -> list[Trial]:
        photos = (rendered(args.out, seed, render_settings) for seed in seeds[: args.count])
        return [
            trial(args.out, detector, photo, PursuitSettings(prior=args.prior)) for photo in photos
        ]

    at_least = {}
    at_most = {}
    for name, scenes in {"the prior's tables": TABLES, "laid tables": LAID_TABLES}.items():
        print(f"\n## {name}")
        tables = trials(*scenes)
        distance_error, edge_error = print_errors(tables, detector)
        at_most[f"{name}: error of distances"] = distance_error, 0.04
        at_most[f"{name}: metres from the edge"] = edge_error, 0.04
        if not args.metres_only:
            precisions = print_precisions(tables, detector)
            at_least[f"{name}: box AP50"] = precisions["ep", "box AP50"].mean(), 0.8
    if not args.metres_only:
        print("\n## long tables")
        table = print_precisions(trials(*LONG_TABLES), detector)
        for measure in ("box AP50", "COCO AP50", "COCO AP"):
            gains = table["ep", measure] - table["peer", measure]
            gain = np.delete(gains, detector.category_names.index(NOT_IN_COCO)).mean()
            at_least[f"long tables: {measure} over the peer's"] = gain, 0.1
    print()
    return report_goals(at_least, at_most)


if __name__ == "__main__":
    sys.exit(main())
