import csv
import json
import runpy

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
CATEGORIES = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
TABLES = "summary precision_recall progress steps confusion reliability calibration photos"
PLOTS = "precision_recall progress entropy levels confusion reliability intervals"


def annotation(image, category, box, **more):
    bbox = [*map(float, box[:2]), *map(float, boxes.sides(box))]
    return {"image_id": image, "category_id": int(category) + 1, "bbox": bbox} | more


@pytest.mark.parametrize("seed", range(4))
def test_both_measures_agree_with_the_independent_scorer(shared, priors, tmp_path, seed):
    rng = np.random.default_rng(seed)
    images = []
    labels = []
    guesses = []
    found = []
    for number in range(12):
        size = rng.integers(300, 700, 2)
        unlabelled = [NAMES[number % 4]] * (number < 5)
        images.append({"id": number, "file_name": f"{number}.jpg", "unlabelled": unlabelled})
        images[-1] |= {"width": int(size[0]), "height": int(size[1])}
        corners = rng.random((14, 2)) * 0.7 * size
        true = np.hstack([corners, corners + size * 0.3 * rng.random((14, 1)) ** 2 + 4]).round()
        true = np.minimum(true, np.tile(size, 2))
        kinds = rng.integers(4, size=14)
        for box, kind, luck in zip(true, kinds, rng.random(14), strict=True):
            labels.append(
                annotation(number, kind, box, iscrowd=int(luck < 0.1), ignore=int(luck > 0.9))
            )
        rows = rng.integers(14, size=40)
        near = true[rows] + rng.normal(0, 0.13, (40, 4)) * np.tile(boxes.sides(true[rows]), 2)
        near = np.clip(near, 0, np.tile(size, 2))
        found.append(Detections(near, kinds[rows], rng.integers(1, 30, 40) / 30))
        guesses += [
            annotation(number, *row[:2], score=row[2])
            for row in zip(kinds[rows], near, found[-1].scores, strict=True)
        ]
    truth = {"images": images, "categories": CATEGORIES, "annotations": labels}
    (tmp_path / "truth.json").write_text(json.dumps(truth))

    photos = read_coco(tmp_path / "truth.json").photos
    examples = [to_ground_truth(photo, priors.categories, priors.table_labels) for photo in photos]
    judged = list(map(match_by_measure, examples, found))
    theirs = runpy.run_path(str(shared / "tools/score.py"))["score"](
        truth, truth | {"annotations": guesses}
    )
    for measure, expected in theirs.items():
        ours = average_precisions([photo[measure] for photo in judged])[0]
        assert ours == pytest.approx([expected[name] for name in NAMES[:4]], abs=1e-9)
        assert 0.05 < ours.mean() < 0.95


def test_a_resampling_scores_as_the_repeated_photos_would(rng):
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
def looks(monkeypatch, sighting_model):
    """Puts a stand-in in the detectors' place, and lists the annocells that it is shown."""
    shown = []
    look = default_fixtures.fake_patch_detector(
        default_fixtures.place_settings(sighting_model.priors)
    )

    class Lookout:
        identity = "stand-in"

        def __init__(self, *_):
            pass

        def make_patch_detector(self, photo):
            return lambda cells: (shown.extend(cells), look(cells))[1]

    monkeypatch.setattr(detector, "DetectorEnsemble", Lookout)
    return shown


@pytest.fixture
def labels(tmp_path, sighting_model):
    """The stand-in sees the same in both photos. The second's labels lack a glass."""
    things = default_fixtures.place_settings(sighting_model.priors)
    images = []
    annotations = []
    for number, name in enumerate(["a.png", "=b.png"]):
        Image.new("RGB", (640, 480), (number, 0, 0)).save(tmp_path / name)
        images.append({"id": number, "file_name": name, "width": 640, "height": 480})
        for row in np.delete(things, [4] * number, axis=0):
            annotations.append(
                annotation(number, row[0], default_fixtures.FRAME.to_pixels(row[1:5]))
            )
    coco = {"images": images, "categories": CATEGORIES, "annotations": annotations}
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    return tmp_path / "labels.json"


def precisions(out):
    rows = json.loads((out / "results.json").read_bytes())["summary"]
    return {(row["run"], row["category"]): row["ap"] for row in rows if row["measure"] == "box"}


def test_it_writes_every_table_and_plot_and_asks_nothing_twice(
    epviewer, labels, looks, tmp_path, qapp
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
    whole_photo = [r for r in results["confusion"] if (r["network"], r["level"]) == ("CatNet", 0)]
    assert sum(row["cells"] for row in whole_photo if row["truth"] == row["answer"]) == 2
    for name in PLOTS.split():
        with Image.open(out / f"{name}.png") as plot:
            assert len(plot.getcolors(10**7)) > 50
    assert len(json.loads((out / "found/ep-4.json").read_bytes())["images"][0]["questions"]) == 4

    looks.clear()
    for name in ("ep-16.json", "ep-8.json", "mine-2.json"):
        (out / "found" / name).write_text("{}")
    OutputGuard("evaluation").register(out / "found/ep-16.json")  # as if of another budget
    assert epviewer(*command, prints="ep-unaided")[0] == 0
    assert (looks, precisions(out)) == ([], first)
    assert not (out / "found/ep-16.json").exists()
    assert (out / "found/mine-2.json").exists()
    assert (out / "found/ep-8.json").exists()

    (out / "summary.csv").write_text("annotated")
    code, (line,) = epviewer(*command)
    assert (code, "summary.csv: it has changed" in line) == (1, True)
    assert epviewer(*command, "--force", prints="ep-unaided")[0] == 0
    assert [path.read_text() for path in (out / REPLACED_FOLDER).rglob("*.csv")] == ["annotated"]


@pytest.mark.usefixtures("looks", "qapp")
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


@pytest.mark.usefixtures("looks", "qapp")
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


@pytest.mark.parametrize("name", ["photos.csv", "levels.png", "results.json"])
def test_a_file_of_the_user_s_is_never_replaced(epviewer, labels, tmp_path, name):
    (tmp_path / name).write_text("mine")
    code, (line,) = epviewer("evaluate", labels, "--out", tmp_path)
    assert (code, (tmp_path / name).read_text()) == (1, "mine")
    assert name in line


@pytest.mark.usefixtures("looks", "qapp")
def test_what_nobody_labelled_is_no_false_alarm_and_tiny_objects_alone_are_refused(
    epviewer, labels, tmp_path
):
    coco = json.loads(labels.read_bytes())
    coco["annotations"] = [a for a in coco["annotations"] if a["category_id"] in (2, 4)]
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
def test_the_dissertation_s_recipe_is_evaluated_from_its_cached_answers(
    epviewer, labels, tmp_path, sighting_model, monkeypatch
):
    true = default_fixtures.place_settings(sighting_model.priors)[:-1]
    made = []
    answers = oracle(true[:, 1:5], true[:, 0].astype(int)).ask(np.arange(1036))
    outputs = np.column_stack([answers.categories, answers.scales, answers.table])
    monkeypatch.setattr(PatchNetworks, "predict_all_cells", lambda *_: (made.append(1), outputs)[1])
    labels.write_text(
        json.dumps(
            (coco := json.loads(labels.read_bytes()))
            | {"images": coco["images"][:1], "annotations": coco["annotations"][:8]}
        )
    )
    command = "evaluate", labels, "--out", tmp_path / "out", "--recipe", "dissertation"
    assert epviewer(*command, prints="ep-60")[0] == 0
    rows = json.loads((tmp_path / "out/results.json").read_bytes())["summary"]
    cell = {r["run"]: r["ap"] for r in rows if (r["measure"], r["category"]) == ("cell", "mean")}
    assert cell["ep"] == cell["ep-60"] > cell["prior"] + 0.3
    assert made == [1]
