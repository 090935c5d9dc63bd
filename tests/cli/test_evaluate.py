import csv
import json
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from epviewer.evaluation.measures import MatchResults, average_precisions, match_by_measure
from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.geometry import boxes
from epviewer.networks.patch_heads.answerers import PatchNetworks
from epviewer.outputs.guard import REPLACED_FOLDER, OutputGuard
from epviewer.pursuit.default import detector
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import to_ground_truth
from tests.support import default_fixtures
from tests.support.dissertation_fixtures import oracle

NAMES = ["plate", "bottle", "glass", "utensil", "table"]
CATEGORIES = [{"id": index, "name": name} for index, name in enumerate(NAMES, 1)]
TABLES = (
    "summary differences precision_recall budgets progress steps confusion reliability "
    "calibration photos errors"
)
PLOTS = (
    "precision_recall progress entropy levels confusion reliability intervals differences budgets"
)


def annotation(image_id, category, box, **extra):
    bbox = [*map(float, box[:2]), *map(float, boxes.sides(box))]
    return {"image_id": image_id, "category_id": int(category) + 1, "bbox": bbox} | extra


@pytest.mark.parametrize("seed", range(4))
def test_both_measures_agree_with_the_independent_scorer(shared, priors, tmp_path, seed):
    rng = np.random.default_rng(seed)
    images = []
    labels = []
    results = []
    detections = []
    for index in range(12):
        size = rng.integers(300, 700, 2)
        images.append(
            {
                "id": index,
                "file_name": f"{index}.jpg",
                "width": int(size[0]),
                "height": int(size[1]),
                "unlabelled": [NAMES[index % 4]] if index < 5 else [],
            }
        )
        corners = rng.random((14, 2)) * 0.7 * size
        far_corners = corners + size * 0.3 * rng.random((14, 1)) ** 2 + 4
        true_boxes = np.minimum(np.hstack([corners, far_corners]).round(), np.tile(size, 2))
        categories = rng.integers(4, size=14)
        for box, category, luck in zip(true_boxes, categories, rng.random(14), strict=True):
            labels.append(
                annotation(index, category, box, iscrowd=int(luck < 0.1), ignore=int(luck > 0.9))
            )

        rows = rng.integers(14, size=40)
        errors = rng.normal(0, 0.13, (40, 4)) * np.tile(boxes.sides(true_boxes[rows]), 2)
        near_boxes = np.clip(true_boxes[rows] + errors, 0, np.tile(size, 2))
        scores = rng.integers(1, 30, 40) / 30
        detections.append(Detections(near_boxes, categories[rows], scores))
        for category, box, score in zip(categories[rows], near_boxes, scores, strict=True):
            results.append(annotation(index, category, box, score=score))
    truth = {"images": images, "categories": CATEGORIES, "annotations": labels}
    (tmp_path / "truth.json").write_text(json.dumps(truth))

    ground_truths = [
        to_ground_truth(photo, priors.categories, priors.table_labels)
        for photo in read_coco(tmp_path / "truth.json").photos
    ]
    matches = list(map(match_by_measure, ground_truths, detections))
    independent_score = runpy.run_path(str(shared / "tools/score.py"))["score"]
    for measure, expected in independent_score(truth, truth | {"annotations": results}).items():
        aps = average_precisions([by_measure[measure] for by_measure in matches])[0]
        assert aps == pytest.approx([expected[name] for name in NAMES[:4]], abs=1e-9)
        assert 0.05 < aps.mean() < 0.95


def test_a_resampling_scores_as_the_repeated_photos_would(rng, monkeypatch):
    monkeypatch.setattr("epviewer.evaluation.measures.MAX_DRAWN_DETECTIONS", 70)  # some at a time
    photos = [
        MatchResults(
            rng.integers(2, size=9), rng.random(9), rng.random(9) < 0.5, np.array([9, 8, 0])
        )
        for _ in range(6)
    ]
    draws = rng.multinomial(6, [1 / 6] * 6, 5)
    for counts, precisions in zip(draws, average_precisions(photos, draws), strict=True):
        repeated = [
            photo for photo, count in zip(photos, counts, strict=True) for _ in range(count)
        ]
        assert precisions == pytest.approx(average_precisions(repeated)[0], nan_ok=True)
        assert np.isnan(precisions).tolist() == [False, False, True]


@pytest.fixture
def shown_cells(monkeypatch, sighting_model):
    """Puts a stand-in in the detectors' place, and lists the annocells that it is shown."""
    shown = []
    patch_detector = default_fixtures.fake_patch_detector(
        default_fixtures.place_settings(sighting_model.priors)
    )

    def recording_detector(cells):
        shown.extend(cells)
        return patch_detector(cells)

    class FakeEnsemble:
        identity = "stand-in"
        is_repeatable = True
        networks = (SimpleNamespace(identity="stand-in"),) * 2

        def __init__(self, choices, *_):
            self.names = [choice.name for choice in choices]

        def can_name(self):
            return np.ones((2, 5), bool)

        def make_patch_detector(self, photo):
            return recording_detector

    monkeypatch.setattr(detector, "DetectorEnsemble", FakeEnsemble)
    return shown


@pytest.fixture
def labels(tmp_path, sighting_model):
    """The stand-in sees the same in both photos. The second's labels lack a glass."""
    fake_objects = default_fixtures.place_settings(sighting_model.priors)
    images = []
    annotations = []
    for index, name in enumerate(["a.png", "=b.png"]):
        Image.new("RGB", (640, 480), (index, 0, 0)).save(tmp_path / name)
        images.append({"id": index, "file_name": name, "width": 640, "height": 480})
        labelled = fake_objects if index == 0 else np.delete(fake_objects, 4, axis=0)
        for row in labelled:
            annotations.append(
                annotation(index, row[0], default_fixtures.FRAME.to_pixels(row[1:5]))
            )
    coco = {"images": images, "categories": CATEGORIES, "annotations": annotations}
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    return tmp_path / "labels.json"


def precisions(out):
    rows = json.loads((out / "results.json").read_bytes())["summary"]
    return {(row["run"], row["category"]): row["ap"] for row in rows if row["measure"] == "box"}


@pytest.mark.slow
def test_it_writes_every_table_and_plot_and_asks_nothing_twice(
    epviewer, labels, shown_cells, tmp_path, qapp
):
    out = tmp_path / "out"
    command = "evaluate", labels, "--out", out, "--questions", 4
    assert epviewer(*command, prints="ep-unaided")[0] == 0
    first = precisions(out)
    assert first["ep", "plate"] == first["all", "bottle"] == 1
    assert first["prior", "mean"] == 0 < first["random-4", "mean"] < first["ep-4", "mean"]
    results = json.loads((out / "results.json").read_bytes())
    for name in TABLES.split():
        with (out / f"{name}.csv").open(encoding="utf-8") as file:
            assert len(list(csv.DictReader(file))) == len(results[name]) > 0
    assert (out / "photos.csv").read_text().splitlines()[1].split(",")[::3] == ["'=b.png", "1"]
    whole_photo = [
        row for row in results["confusion"] if (row["network"], row["level"]) == ("CatNet", 0)
    ]
    assert sum(row["cells"] for row in whole_photo if row["truth"] == row["answer"]) == 2
    assert (out / "budgets.pdf").read_bytes().startswith(b"%PDF")
    for name in PLOTS.split():
        with Image.open(out / f"{name}.png") as plot:
            assert len(plot.getcolors(10**7)) > 50
    assert len(json.loads((out / "found/ep-4.json").read_bytes())["images"][0]["questions"]) == 4

    shown_cells.clear()
    for name in ("ep-16.json", "ep-8.json", "mine-2.json"):
        (out / "found" / name).write_text("{}")
    OutputGuard("evaluation").register(out / "found/ep-16.json")  # as if of another budget
    assert epviewer(*command, prints="ep-unaided")[0] == 0
    assert shown_cells == []
    assert precisions(out) == first
    assert not (out / "found/ep-16.json").exists()
    assert (out / "found/mine-2.json").exists()
    assert (out / "found/ep-8.json").exists()

    (out / "summary.csv").write_text("annotated")
    code, (line,) = epviewer(*command)
    assert code == 1
    assert "summary.csv: it has changed" in line
    assert epviewer(*command, "--force", prints="ep-unaided")[0] == 0
    assert [path.read_text() for path in (out / REPLACED_FOLDER).rglob("*.csv")] == ["annotated"]


@pytest.mark.usefixtures("shown_cells", "qapp")
@pytest.mark.slow
def test_a_project_is_scored_where_its_labels_are_complete(epviewer, labels, tmp_path):
    coco = json.loads(labels.read_bytes())
    coco["images"][1]["unlabelled"] = ["glass"]
    labels.write_text(json.dumps(coco))
    epviewer("import", tmp_path / "labels.epv", labels)
    assert (
        epviewer("evaluate", tmp_path, "--out", tmp_path / "out", "--questions", 2, prints="ep")[0]
        == 0
    )
    assert precisions(tmp_path / "out")["all", "mean"] == 1
    assert "0,0" in (tmp_path / "out/photos.csv").read_text().splitlines()[1]


@pytest.mark.usefixtures("shown_cells", "qapp")
@pytest.mark.slow
def test_a_missing_photo_is_named_and_labels_with_no_tableware_are_refused(
    epviewer, labels, tmp_path
):
    (tmp_path / "a.png").unlink()
    command = "evaluate", labels, "--out", tmp_path / "out", "--questions", 2
    code, messages = epviewer(*command, prints="ep")
    assert code == 1
    assert "a.png" in messages[0]
    assert precisions(tmp_path / "out")["ep", "plate"] == 1

    labels.write_text(json.dumps(json.loads(labels.read_bytes()) | {"annotations": []}))
    code, messages = epviewer(*command)
    assert code == 1
    assert "nothing to score" in messages[-1]


@pytest.mark.usefixtures("shown_cells")
@pytest.mark.slow
def test_other_detectors_and_each_network_are_compared_on_what_all_can_find(
    epviewer, labels, tmp_path, monkeypatch
):
    monkeypatch.setattr("epviewer.cli.evaluate._draw_charts", lambda *_: True)
    coco = json.loads(labels.read_bytes())
    theirs = [label | {"score": 0.9} for label in coco["annotations"] if label["category_id"] > 2]
    (tmp_path / "=list.json").write_text(json.dumps(theirs))
    (tmp_path / "half.json").write_text(json.dumps(coco | {"images": coco["images"][:1]}))
    out = tmp_path / "out"
    files = "--against", tmp_path / "=list.json", "--against", tmp_path / "half.json"
    said = "compared on what all can find: glass, utensil"
    code, messages = epviewer("evaluate", labels, "--out", out, "--ep-only", *files, prints=said)
    assert code == 1
    assert any("half.json does not have this photo, so it is not" in line for line in messages)

    aps = precisions(out)
    runs = ["ep", "ep-unaided", "detr-alone", "owl-alone", "=list.json"]
    assert list(dict.fromkeys(run for run, _ in aps)) == runs
    assert aps["owl-alone", "plate"] == aps["=list.json", "shared mean"] == 1
    assert not {("detr-alone", "plate"), ("detr-alone", "mean"), ("=list.json", "bottle")} & {*aps}
    with (out / "differences.csv").open(encoding="utf-8") as file:
        differences = [row for row in csv.DictReader(file) if row["run"] == "'=list.json"]
    assert {(row["low"], row["verdict"]) for row in differences} == {("", "too few photos")}
    with (out / "errors.csv").open(encoding="utf-8") as file:
        errors = [row for row in csv.DictReader(file) if row["run"] != "owl-alone"]
    assert [(row["run"], row["photo"], row["kind"], row["category"]) for row in errors] == [
        (run, "'=b.png", "false", "glass") for run in runs[:3]
    ]


def test_another_detector_s_file_is_never_replaced(epviewer, labels, tmp_path):
    theirs = tmp_path / "out/results.json"
    theirs.parent.mkdir()
    theirs.write_text(labels.read_text())
    code, (line,) = epviewer(
        "evaluate", labels, "--out", theirs.parent, "--against", theirs, "--force"
    )
    assert (code, "one of the inputs" in line) == (1, True)


@pytest.mark.parametrize("name", ["photos.csv", "levels.png", "results.json"])
def test_a_file_of_the_user_s_is_never_replaced(epviewer, labels, tmp_path, name):
    (tmp_path / name).write_text("mine")
    code, (line,) = epviewer("evaluate", labels, "--out", tmp_path)
    assert code == 1
    assert (tmp_path / name).read_text() == "mine"
    assert name in line


@pytest.mark.usefixtures("shown_cells", "qapp")
@pytest.mark.slow
def test_what_nobody_labelled_is_no_false_alarm_and_tiny_objects_alone_are_refused(
    epviewer, labels, tmp_path
):
    coco = json.loads(labels.read_bytes())
    coco["annotations"] = [label for label in coco["annotations"] if label["category_id"] in (2, 4)]
    labels.write_text(json.dumps(coco))
    command = "evaluate", labels, "--out", tmp_path / "out", "--questions", 2
    assert epviewer(*command, prints="ep")[0] == 0
    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert [(row["hits"], row["false_alarms"]) for row in results["photos"]] == [(2, 0)] * 2
    assert {row["network"] for row in results["confusion"] if row["cells"]} == {
        "CatNet",
        "ScaleNet",
    }

    for label in coco["annotations"]:
        label["bbox"][2:] = 10, 20
    labels.write_text(json.dumps(coco))
    code, (line,) = epviewer(*command)
    assert code == 1
    assert "4.7%" in line


@pytest.mark.usefixtures("qapp")
@pytest.mark.download
def test_the_dissertation_s_recipe_is_evaluated_from_its_cached_answers(
    epviewer, labels, tmp_path, sighting_model, monkeypatch
):
    fake_objects = default_fixtures.place_settings(sighting_model.priors)[:-1]
    predictions = []
    answers = oracle(fake_objects[:, 1:5], fake_objects[:, 0].astype(int)).ask(np.arange(1036))
    outputs = np.column_stack([answers.categories, answers.scales, answers.table])

    def predict_all_cells(*_):
        predictions.append(1)
        return outputs

    monkeypatch.setattr(PatchNetworks, "predict_all_cells", predict_all_cells)
    coco = json.loads(labels.read_bytes())
    first_photo = coco | {"images": coco["images"][:1], "annotations": coco["annotations"][:8]}
    labels.write_text(json.dumps(first_photo))
    command = "evaluate", labels, "--out", tmp_path / "out", "--recipe", "dissertation"
    assert epviewer(*command, prints="ep-60")[0] == 0
    rows = json.loads((tmp_path / "out/results.json").read_bytes())["summary"]
    cell_aps = {
        row["run"]: row["ap"]
        for row in rows
        if (row["measure"], row["category"]) == ("cell", "mean")
    }
    assert cell_aps["ep"] == cell_aps["ep-60"] > cell_aps["prior"] + 0.3
    assert predictions == [1]
