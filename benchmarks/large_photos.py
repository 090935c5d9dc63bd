"""What choosing the questions adds to tiling, on photos that are larger than the networks' input.

    python benchmarks/large_photos.py ../shared/photos

No large real photo has labels, so two kinds stand in for them. A banquet is a rendered long table.
A collage is a photo of `val` beside three of `train` that have no tableware, which is the case that
most favours choosing. The pictures and the answers are kept in the output folder.
"""

import argparse
import contextlib
import io
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from goals import Goals
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from epviewer.geometry.frame import Frame
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.steps import Step
from epviewer.render.scene_sampling import Layout
from epviewer.services.synth import IMAGES_FOLDER, LABELS_FILE, RenderSettings, render_folder
from epviewer.util.progress import ignore_progress

BUDGETS = 4, 8, 16
METHODS = PursuitMethod.EP, PursuitMethod.TILING
BANQUET_COUNT = 6
BANQUET_SEED = 3000
BANQUET_SETTINGS = RenderSettings(Frame(1600, 1200), 4, Layout(long=True, laid=True))
EVERY = 4  # of val's photos, one in so many gets a collage
TILE = 640  # pixels: COCO's photos are no larger
MIN_SIDE = 32  # pixels: a smaller object is not scored


@dataclass(frozen=True)
class LabelledObject:
    category: str
    box: list[float]  # left, top, width, height
    is_ignored: bool


Pictures = dict[Path, list[LabelledObject]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="the folder with val.json and train.json")
    parser.add_argument("--out", type=Path, default=Path("out/large-photos"))
    args = parser.parse_args()
    detector = load_detector(None)
    compare("collages", make_collages(args.photos, args.out / "collages"), detector, args.out)
    compare("banquets", make_banquets(args.out / "banquets"), detector, args.out)


def read_pictures(labels: Path, folder: Path) -> Pictures:
    """The objects of each photo of a COCO file, whose photos are in `folder`."""
    coco = json.loads(labels.read_bytes())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    by_image = defaultdict(list)
    for one in coco["annotations"]:
        is_ignored = bool(one.get("ignore") or one.get("iscrowd"))
        by_image[one["image_id"]].append(
            LabelledObject(names[one["category_id"]], one["bbox"], is_ignored)
        )
    return {folder / Path(one["file_name"]).name: by_image[one["id"]] for one in coco["images"]}


def make_banquets(out: Path) -> Pictures:
    if not (out / LABELS_FILE).exists():
        render_folder(out, BANQUET_COUNT, BANQUET_SEED, BANQUET_SETTINGS, ignore_progress)
    return read_pictures(out / LABELS_FILE, out / IMAGES_FOLDER)


def make_collages(photos: Path, out: Path) -> Pictures:
    tables = read_pictures(photos / "val.json", photos / "val")
    others = read_pictures(photos / "train.json", photos / "train")
    empty = [path for path, objects in others.items() if not objects]
    rng = np.random.default_rng(0)
    out.mkdir(parents=True, exist_ok=True)
    collages = {}
    for path in sorted(tables)[::EVERY]:
        (left, top), *corners = rng.permutation([(0, 0), (TILE, 0), (0, TILE), (TILE, TILE)])
        collage = Image.new("RGB", (2 * TILE, 2 * TILE))
        collage.paste(Image.open(path), (left, top))
        for corner, other in zip(corners, rng.choice(empty, 3, replace=False), strict=True):
            collage.paste(ImageOps.fit(Image.open(other), (TILE, TILE)), tuple(corner))
        file = out / f"{path.stem}.png"
        if not file.exists():
            collage.save(file)
        collages[file] = [
            replace(one, box=np.add(one.box, [left, top, 0, 0]).tolist()) for one in tables[path]
        ]
    return collages


def compare(title: str, pictures: Pictures, detector: RecipeDetector, out: Path) -> None:
    """Print each method's box AP50 at each budget. `ep` may stop before it has spent that."""
    goals = Goals()
    for method in METHODS:
        settings = PursuitSettings(method, questions=max(BUDGETS), boxes_only=True)
        runs = [pursue(path, detector, settings, out / "answers") for path in pictures]
        for budget in BUDGETS:
            steps = [[step for step in run if step.question_count <= budget][-1] for run in runs]
            asked = np.mean([step.question_count for step in steps])
            box_ap = average_precision(pictures, steps, detector.category_names)
            goals.show(f"{title}, {method}, budget {budget} ({asked:.1f} asked): box AP50", box_ap)


def pursue(
    path: Path, detector: RecipeDetector, settings: PursuitSettings, cache: Path
) -> list[Step]:
    photo = read_photo(path)
    create_answerer, _ = detector.cached_answerers(photo, photo_cache_path(cache, path))
    return list(detector.create_pursuit(create_answerer(), photo.frame, settings).steps())


def average_precision(pictures: Pictures, steps: list[Step], categories: list[str]) -> float:
    """The mean over the categories, by pycocotools, in which a crowd is what is ignored."""
    labelled = []
    found = []
    for image_id, (objects, step) in enumerate(zip(pictures.values(), steps, strict=True)):
        for one in objects:
            if one.category in categories:
                is_ignored = one.is_ignored or max(one.box[2:]) < MIN_SIDE
                entry = coco_entry(image_id, categories.index(one.category), one.box)
                labelled.append(entry | {"id": len(labelled) + 1, "iscrowd": int(is_ignored)})
        detections = step.detections
        rows = zip(detections.categories, detections.boxes, detections.scores, strict=True)
        for category, (left, top, right, bottom), score in rows:
            box = [left, top, right - left, bottom - top]
            found.append(coco_entry(image_id, int(category), box) | {"score": score})

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "images": [{"id": image_id} for image_id in range(len(steps))],
            "categories": [{"id": category} for category in range(len(categories))],
            "annotations": labelled,
        }
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[1])


def coco_entry(image_id: int, category: int, box: list[float]) -> dict:
    return {"image_id": image_id, "category_id": category, "bbox": box, "area": box[2] * box[3]}


if __name__ == "__main__":
    main()
