import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from epviewer.cli.train import run_train
from epviewer.geometry import matching
from epviewer.geometry.frame import Frame
from epviewer.inference.mrf.learning import FieldLearningSchedule
from epviewer.networks.detectors.detr import Detr
from epviewer.networks.patch_heads.token_store import TokenStore
from epviewer.outputs.guard import MANIFEST_NAME
from epviewer.pursuit import model_folder
from epviewer.pursuit.settings import Recipe
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import LabelledPhoto, box_shape
from epviewer.training.default import inherited_fits
from epviewer.training.dissertation import overlap, trainer
from epviewer.training.dissertation.patches import (
    PatchPlan,
    patch_targets,
    plan_patches,
    table_targets,
)
from epviewer.training.dissertation.split import split_examples
from epviewer.training.request import TrainRequest


def example_of(priors, *shapes, unlabelled=()):
    shapes = tuple(
        box_shape(label, np.array(box), attributes=attributes) for label, box, attributes in shapes
    )
    photo = LabelledPhoto(Path("a.png"), Frame(100, 100), shapes, unlabelled)
    return to_ground_truth(photo, priors.categories, priors.table_labels)


def test_targets_count_whole_objects_and_leave_the_ignored_open(priors):
    example = example_of(
        priors,
        ("cup", [0, 0, 25, 25], {}),
        ("wine glass", [30, 30, 40, 40], {}),
        ("fork", [40, 40, 60, 45], {}),  # cut by the patch's edge
        ("bottle", [10, 30, 15, 45], {"ignore": 1}),
        unlabelled=("plate",),
    )
    plan = PatchPlan(example, np.array([[0, 0, 0.5, 0.5]] * 2), np.array([False, True]))
    targets = patch_targets([plan], 2)
    assert targets.counts[0].tolist() == [0, 0, 2, 0]
    assert targets.known[0].tolist() == [False, False, True, True]
    assert targets.scale[0] == pytest.approx([0, 1, 0, 0])  # the mean of 0.5 and 0.2
    assert targets.whole_map[:, 2].tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]
    assert targets.whole_map[0, 3, 3] == 0
    assert targets.seen_map[0, 3, 3] > 0


def test_table_patches_are_half_table_and_background_a_tenth(priors):
    example = example_of(priors, ("table", [0, 50, 100, 100], {}), ("plate", [80, 0, 90, 10], {}))
    squares = np.array([[0, y, 0.2, y + 0.2] for y in (0.31, 0.35, 0.41)] + [[0.8, 0, 1, 0.2]])
    assert table_targets(example, squares) == pytest.approx([0, np.nan, 1, np.nan], nan_ok=True)


def test_empty_patches_lie_on_the_table_and_cut_objects_too(priors, rng):
    example = example_of(priors, ("table", [0, 40, 100, 100], {}), ("plate", [40, 60, 60, 70], {}))
    targets = patch_targets(plan_patches([example], 1000, rng), 4)
    empty = targets.counts.sum(axis=1) == 0
    shows_plate = targets.seen_map[:, 0].any(axis=1)
    assert len(empty) == 1000
    assert (empty & shows_plate).sum() > 150
    assert (empty & ~shows_plate & (targets.table == 1)).sum() > 30
    assert (~empty).sum() > 300


def test_the_data_models_photos_are_kept_from_the_heads(priors):
    examples = [example_of(priors, *[("cup", [0, 0, 9, 9], {})] * count) for count in range(20)]
    for_heads, held_out = split_examples(examples, 3)
    assert [len(example.boxes) for example in held_out] == [18, 14, 10]
    assert len(for_heads) == 17
    assert not set(for_heads) & set(held_out)


def test_the_cell_measure_agrees_with_the_independent_scorer(shared, rng):
    scorer = runpy.run_path(str(shared / "tools/score.py"))
    scorer["outcomes"].__globals__.update(SLACK=0, distinct=lambda detections: detections)
    origins = rng.uniform(0, 0.7, (70, 2))
    true_boxes, detected_boxes = np.split(
        np.hstack([origins, origins + rng.uniform(0.04, 0.14, (70, 2))]), [25]
    )
    ignored = rng.random(25) < 0.2
    scores = np.linspace(1, 0.1, 45)

    def entries(boxes, **columns):
        return [
            {"box": box, "cell": scorer["best_cell"](box), "crowd": False}
            | {name: column[index] for name, column in columns.items()}
            for index, box in enumerate(boxes)
        ]

    scorer_outcomes = scorer["outcomes"](
        entries(detected_boxes, score=scores),
        entries(true_boxes, ignore=ignored),
        scorer["cell_match"],
    )
    hits, counted = matching.match_detections(
        matching.cell_overlap(detected_boxes, true_boxes), ignored
    )
    precision = matching.average_precision(scores[counted], hits[counted], (~ignored).sum())
    assert 0.2 < precision < 0.95
    assert precision == pytest.approx(
        scorer["average_precision"](list(scorer_outcomes), (~ignored).sum())
    )


@pytest.fixture
def labels(tmp_path, rng):
    """Narrow drawings of a brown table with white discs and blue bars on it."""
    images = []
    annotations = []
    for index in range(5):
        image = Image.new("RGB", (320, 100), (200, 210, 220))
        draw = ImageDraw.Draw(image)
        draw.rectangle([0, 20, 320, 100], (120, 80, 40))
        annotations.append({"image_id": index, "category_id": 3, "bbox": [0, 20, 320, 80]})
        for category, left in enumerate(rng.permutation([10, 110, 210])[:2].tolist(), 1):
            x = left + int(rng.integers(40))
            if category == 1:
                width, height = 50, 28
                draw.ellipse([x, 40, x + width, 40 + height], "white")
            else:
                width, height = 18, 34
                draw.rectangle([x, 40, x + width, 40 + height], "blue")
            box = [x, 40, width, height]
            annotations.append({"image_id": index, "category_id": category, "bbox": box})
        image.save(tmp_path / f"{index}.png")
        images.append({"id": index, "file_name": f"{index}.png", "width": 320, "height": 100})
    names = ["Plate", "cup", "table", "bottle", "fork"]
    categories = [{"id": index, "name": name} for index, name in enumerate(names, 1)]
    path = tmp_path / "labels.json"
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path


@pytest.fixture
def small_stages(monkeypatch):
    monkeypatch.setattr(trainer, "TABLE_SIDES", (0.9, 1.1))
    monkeypatch.setattr(trainer, "THOROUGH_SCHEDULE", FieldLearningSchedule(100, 400, 100))
    monkeypatch.setattr(overlap, "EXPONENTS", (0.2, 0.5))


class Interrupted(Exception):
    pass


@pytest.mark.usefixtures("small_stages")
@pytest.mark.download
def test_an_interrupted_training_resumes_to_the_same_working_model(
    epviewer, labels, tmp_path, monkeypatch
):
    straight = tmp_path / "straight"
    resumed = tmp_path / "resumed"
    code, messages = epviewer(
        "train", labels, "--out", straight, "--patches", 400, "--trunk", "dinov2-112"
    )
    assert code == 0
    assert "no bottle to learn from" in messages[0]
    assert sorted(path.name for path in straight.iterdir()) == sorted(
        [
            MANIFEST_NAME,
            model_folder.CARD_FILE,
            model_folder.FIELDS_FILE,
            model_folder.HEADS_FILE,
            model_folder.MANIFEST_FILE,
            model_folder.PROVENANCE_FILE,
        ]
    )
    assert "| Heads | 4 | 4 | 0 | 4 | 0 |" in (straight / model_folder.CARD_FILE).read_text()

    appended = []
    append = TokenStore.append

    def counting_append(store, patches):
        appended.append(len(patches))
        append(store, patches)

    monkeypatch.setattr(TokenStore, "append", counting_append)
    request = TrainRequest(labels, resumed, Recipe.DISSERTATION, trunk="dinov2-112", patches=400)
    for stage in ("Running the trunk", "Fitting the heads", "Learning the fields", "Trying all"):

        def on_progress(task, done, total, stage=stage):
            if task.startswith(stage) and (done > 0.4 * total or stage == "Trying all"):
                raise Interrupted

        with pytest.raises(Interrupted):
            run_train(request, None, on_progress)
        assert not (resumed / model_folder.MANIFEST_FILE).exists()
    tasks = set()
    assert run_train(request, None, lambda task, *_: tasks.add(task))
    assert not tasks & {"Running the trunk on patches", "Fitting the heads", "Learning the fields"}
    assert sum(appended) == 400
    assert model_folder.hash_model(resumed) == model_folder.hash_model(straight)

    out = tmp_path / "found.json"
    epviewer("detect", tmp_path / "1.png", "--out", out, "--model", resumed, "--method", "cnn")
    detections = json.loads(out.read_bytes())["annotations"]
    annotations = json.loads(labels.read_bytes())["annotations"]
    labelled = [annotation for annotation in annotations if annotation["image_id"] == 1]

    def first_box(entries, category_id):
        return next(entry["bbox"] for entry in entries if entry["category_id"] == category_id)

    for detected_id, labelled_id in ((1, 1), (3, 2)):
        x, _, width, _ = first_box(detections, detected_id)
        true_x, _, true_width, _ = first_box(labelled, labelled_id)
        assert x < true_x + true_width / 2 < x + width


@pytest.mark.download
def test_the_default_recipe_resumes_and_leaves_out_what_detr_was_trained_on(
    epviewer, labels, tmp_path, monkeypatch
):
    coco = json.loads(labels.read_bytes())
    for image in coco["images"][2:]:
        image["coco_split"] = "train2017"
    labels.write_text(json.dumps(coco))
    monkeypatch.setattr(inherited_fits, "MIN_OBJECTS_TO_FIT", 0)  # so that it fits
    detr_calls = []
    call_detr = Detr.detect

    def counting_call(*arguments):
        detr_calls.append(1)
        return call_detr(*arguments)

    monkeypatch.setattr(Detr, "detect", counting_call)

    def on_progress(task, done, total):
        if task.startswith("Looking") and done:
            raise Interrupted

    with pytest.raises(Interrupted):
        run_train(TrainRequest(labels, tmp_path / "m"), None, on_progress)
    assert detr_calls
    assert epviewer("train", labels, "--out", tmp_path / "m")[0] == 0
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == sorted(
        [
            MANIFEST_NAME,
            model_folder.CARD_FILE,
            model_folder.MANIFEST_FILE,
            model_folder.PROVENANCE_FILE,
        ]
    )
    assert (
        f"| 2 | {len(detr_calls)} | 2 | 0 | 2 | 0 |"
        in (tmp_path / "m" / model_folder.CARD_FILE).read_text()
    )
    out = tmp_path / "found.json"
    assert epviewer("detect", tmp_path / "4.png", "--out", out, "--model", tmp_path / "m")[0] == 0
    assert json.loads(out.read_bytes())["info"]["model"] == model_folder.hash_model(tmp_path / "m")


def test_unusable_photos_and_too_few_labels_are_named(epviewer, labels, tmp_path):
    code, (line,) = epviewer("train", labels, "--out", tmp_path / "m", "--images", tmp_path / "no")
    assert code == 1
    assert "is --images right?" in line

    Image.new("RGB", (100, 320)).save(tmp_path / "1.png")
    for index in (2, 3, 4):
        (tmp_path / f"{index}.png").unlink()
    code, messages = epviewer("train", labels, "--out", tmp_path / "m")
    assert code == 1
    assert "1.png: upright it is 100 x 320" in messages[0]
    assert "at least two photos" in messages[4]
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("recipe", Recipe)
def test_the_shipped_model_is_small_and_says_what_it_was_trained_on(recipe):
    folder = model_folder.resolve_model_folder(None, recipe)
    assert sum(path.stat().st_size for path in folder.parents[1].rglob("*")) < 40e6
    card = (folder / model_folder.CARD_FILE).read_text()
    assert all(phrase in card for phrase in ("COCO", "model-labelled", "set, not learned"))


def test_a_detection_in_a_crowd_does_not_count_against_an_overlap_discount(priors):
    corners = np.array([[20.0, 20, 80, 80], [500, 300, 600, 400], [0, 0, 400, 400]])
    shapes = (
        box_shape("glass", corners[1]),
        box_shape("glass", corners[2], attributes={"iscrowd": 1}),
    )
    photo = LabelledPhoto(Path(), Frame(640, 480), shapes)
    example = to_ground_truth(photo, priors.categories, priors.table_labels)
    detections = Detections(corners[:2], example.categories, np.array([0.9, 0.8]))
    assert overlap.pooled_average_precision([(example, detections)]) == 1
