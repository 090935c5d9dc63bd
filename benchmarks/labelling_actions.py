"""How many actions a careful user needs for a photo's outlines, its top and its homography.

    python benchmarks/labelling_actions.py ../shared [--overlap 0.75] [--keep FOLDER]

The user works the real session and tools, with SAM 2, once on drafted photos and once without
drafts. No photos have both kinds of truth, so the objects are counted on photos/val and the table
on tabletops, and the two means are added. It exits with 1 if the goal is missed.

An action is a click, a key, a drag, or a turn of the wheel. The rules:

- An outline is right if it overlaps COCO's mask by 0.75, which the scorer calls ready. A plate has
  no mask, so its outline's box must overlap the true box as much. A box is no outline.
- Objects that the scorer ignores are not labelled, and drafts of them are left alone. Any other
  draft that is shown is rejected. The slider stays where it starts.
- For each object that is not right, the user drags a box round it; then, if the outline is nearly
  right, clicks its largest error once; then traces it, zooming in and out if it is thin, and
  brushes in its further parts. The hand is unsteady. SAM 2 always looks at the whole photo.
- Every attempt counts, whether it helps or not, and so does every wrong label.
- A trace is one drag, but a slow one. So there is a second total, with each trace clicked vertex by
  vertex instead.
- The top must overlap the true one by 0.85, or is mended by a box and then a trace. The
  homography's proportions must be within 10%, or the table's edges are marked one by one. If that
  fails too, the user is charged for marking a rectangle. Nobody types a length.
- One key accepts the photo. Looking and waiting cost nothing.
"""

import argparse
import importlib
import json
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from goals import Goals
from labelling_hands import Hands
from labelling_table_user import TableChecker
from labelling_user import ObjectChecker, TrueObject
from PIL import Image

from epviewer.geometry import boxes
from epviewer.pursuit.recipes import load_detector
from epviewer.services.suggesting.batch import ProjectDrafter, SuggestRequest, open_for_drafting
from epviewer.util.progress import ignore_progress
from epviewer.workspace.background.model_loader import ModelLoader

GOAL = 14
READY_OVERLAP = 0.75
TOP_VALUE = 255  # in the masks of tabletops


@dataclass
class Tally:
    """What a set of photos took."""

    actions: Counter = field(default_factory=Counter)  # by purpose
    outcomes: Counter = field(default_factory=Counter)
    totals: list[int] = field(default_factory=list)  # of each photo
    polygon_surplus: int = 0

    def add(self, hands: Hands, outcomes, polygon_surplus: int) -> None:
        self.actions += hands.counts
        self.totals.append(hands.counts.total())
        self.outcomes.update(outcomes)
        self.polygon_surplus += polygon_surplus
        hands.counts = Counter()

    def mean(self, with_polygons: bool = False) -> float:
        return (sum(self.totals) + with_polygons * self.polygon_surplus) / len(self.totals)

    def show(self, title: str) -> None:
        count = len(self.totals)
        print(f"{title}: {self.mean():.1f} actions a photo, median {np.median(self.totals):g}")
        print(
            "  for", ", ".join(f"{name} {n / count:.1f}" for name, n in self.actions.most_common())
        )
        print("  got by", ", ".join(f"{name} {n}" for name, n in sorted(self.outcomes.items())))


def read_objects(shared: Path, name: str) -> dict[str, tuple[list[TrueObject], list]]:
    """For each photo of a set, the objects to label and the boxes of those that are ignored."""
    scorer = importlib.import_module("score_outlines")
    found = {}
    for file, labels in ((f"{name}_outlines", scorer.CATEGORIES), (name, ("plate",))):
        coco = json.loads((shared / "photos" / f"{file}.json").read_bytes())
        images = {image["id"]: image for image in coco["images"]}
        names = {category["id"]: category["name"] for category in coco["categories"]}
        for image in images.values():
            found.setdefault(Path(image["file_name"]).name, ([], []))
        for annotation in coco["annotations"]:
            image = images[annotation["image_id"]]
            label = names[annotation["category_id"]]
            if label not in labels:
                continue
            objects, ignored_boxes = found[Path(image["file_name"]).name]
            x, y, width, height = annotation["bbox"]
            box = np.array([x, y, x + width, y + height], float)
            is_small = max(width, height) < scorer.SMALLEST * max(image["width"], image["height"])
            if is_small or annotation.get("ignore") or annotation.get("iscrowd"):
                ignored_boxes.append(box)
            elif label == "plate":
                objects.append(TrueObject(label, box, mask=None))
            else:
                mask = scorer.mask_of(annotation, image["height"], image["width"])
                objects.append(TrueObject(label, box, mask))
    return found


def check_objects(hands: Hands, truth: dict, ready_overlap: float) -> Tally:
    smallest = 0.8 * importlib.import_module("score_outlines").SMALLEST  # as the scorer has it

    def is_too_small(shape) -> bool:
        return (
            boxes.longest_side(shape.box)
            < smallest * hands.editor.loaded_photo.photo.frame.long_side
        )

    tally = Tally()
    for seed, name in enumerate(hands.editor.photo_index.names):
        hands.open_photo(name)
        checker = ObjectChecker(hands, *truth[name], ready_overlap, np.random.default_rng(seed))
        checker.run(is_too_small)
        hands.finish_photo()
        tally.add(hands, checker.outcomes.values(), checker.polygon_surplus)
    return tally


def check_tables(hands: Hands, folder: Path) -> Tally:
    scorer = importlib.import_module("score_tables")
    tally = Tally()
    for seed, true in enumerate(json.loads((folder / "truth.json").read_bytes())["photos"]):
        hands.open_photo(Path(true["file"]).name)
        mask = np.asarray(Image.open(folder / true["mask"]))
        errors = partial(scorer.errors, true, mask)
        checker = TableChecker(hands, mask == TOP_VALUE, errors, np.random.default_rng(seed))
        checker.run()
        tally.add(hands, checker.outcomes, checker.polygon_surplus)
    return tally


def draft(photos: Path, folder: Path) -> None:
    """Copy photos to a folder, and draft those that are not drafted there yet."""
    if not folder.exists():
        shutil.copytree(photos, folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)
    with open_for_drafting(folder) as project:
        ProjectDrafter(project, SuggestRequest(), ignore_progress).run(load_detector(None))


def play(check, drafted_folder: Path, with_drafts: bool) -> Tally:
    """Let the user loose on a copy of a folder."""
    with tempfile.TemporaryDirectory() as temporary:
        left_out = None if with_drafts else shutil.ignore_patterns("*.epv*")
        folder = shutil.copytree(drafted_folder, Path(temporary) / "photos", ignore=left_out)
        hands = Hands(ModelLoader(), folder)
        try:
            return check(hands)
        finally:
            hands.session.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("--overlap", type=float, default=READY_OVERLAP)
    parser.add_argument("--keep", type=Path, help="a folder for the drafts, to use them again")
    arguments = parser.parse_args()
    shared = arguments.shared
    sys.path.append(str(shared / "tools"))
    truth = read_objects(shared, "val")
    objects = partial(check_objects, truth=truth, ready_overlap=arguments.overlap)
    tables = partial(check_tables, folder=shared / "tabletops")

    goals = Goals()
    with tempfile.TemporaryDirectory() as temporary:
        work = arguments.keep or Path(temporary)
        draft(shared / "photos" / "val", work / "val")
        draft(shared / "tabletops" / "photos", work / "tabletops")
        for with_drafts, title in ((False, "without drafts"), (True, "with drafts")):
            object_tally = play(objects, work / "val", with_drafts)
            table_tally = play(tables, work / "tabletops", with_drafts)
            object_tally.show(f"Objects {title}")
            table_tally.show(f"Table {title}")
            clicked = object_tally.mean(with_polygons=True) + table_tally.mean(with_polygons=True)
            goals.show(f"Actions a photo {title}, with polygons for traces", clicked)
            report = partial(goals.at_most, goal=GOAL) if with_drafts else goals.show
            report(f"Actions a photo {title}", object_tally.mean() + table_tally.mean())
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
