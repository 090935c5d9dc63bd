"""`--network` and `--find`, with functions for networks."""

import json
import logging
import shutil
import sys

import numpy as np
import pytest

from epviewer.geometry import boxes
from epviewer.networks.detectors.function import FunctionDetector
from epviewer.pursuit.default import detector
from epviewer.pursuit.model_folder import CARD_FILE, MANIFEST_FILE, resolve_model_folder
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.training.default import selection
from tests.support import function_networks as functions
from tests.support.table_datasets import edit_json

pytestmark = pytest.mark.slow

BY_COLOUR = functions.name_of(functions.by_colour)
TIMID = functions.name_of(functions.timid)


@pytest.fixture
def labels(tmp_path):
    return functions.write_labelled_photos(tmp_path / "photos", 2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "found.json"


@pytest.fixture
def detect(epviewer, labels, out):
    return lambda *options: epviewer(
        "detect", labels.parent, "--out", out, "--questions", 2, "--boxes-only", *options
    )


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    """Modules may be written here. They are forgotten after the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


def found_in_first_photo(out):
    """The names of the rectangles that have a sure detection in the right place, and of others."""
    coco = json.loads(out.read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    found = []
    for annotation in coco["annotations"]:
        if annotation["image_id"] == 1 and annotation["score"] >= SCORE_THRESHOLD:
            name = names[annotation["category_id"]]
            x, y, width, height = annotation["bbox"]
            box = np.array([x, y, x + width, y + height])
            is_right = boxes.iou(box, np.array(functions.BOXES[name], float)) > 0.8
            found.append(name if is_right else f"misplaced {name}")
    return sorted(found)


def test_a_function_finds_a_new_category_at_once_and_is_named_in_the_result(detect, out):
    code, messages = detect("--network", BY_COLOUR, "--find", "candle")
    assert code == 0
    assert [BY_COLOUR in line for line in messages if "no calibration" in line] == [True]
    assert found_in_first_photo(out) == ["candle", "glass", "plate"]
    info = json.loads(out.read_text())["info"]
    assert (info["networks"], info["boxes_only"]) == ([BY_COLOUR], True)

    assert detect("--network", BY_COLOUR)[0] == 0
    assert found_in_first_photo(out) == ["glass", "plate"]
    assert json.loads(out.read_text())["info"]["model"] != info["model"]


def test_the_devices_fallback_is_one_line(detect, monkeypatch):
    def choose_device(_):
        logging.getLogger("epviewer.networks.runtime.devices").warning("cuda does not work")
        return "cpu"

    monkeypatch.setattr(detector, "choose_device", choose_device)
    for _ in range(2):
        _, messages = detect("--network", BY_COLOUR, "--method", "tiling")
        assert messages.count("epviewer: cuda does not work") == 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--network", functions.name_of(functions.raises)], "raises: RuntimeError: no weights at"),
        (["--network", functions.name_of(functions.gives_nonsense)], "nonsense: it gave a score"),
        (["--network", "absent_module:f"], "network absent_module:f: ModuleNotFoundError"),
        (["--network", "no such thing"], "network no such thing: there is no such folder"),
        (["--network", BY_COLOUR, "--recipe", "dissertation"], "need the default recipe"),
        (["--find", " "], "needs a name"),
        ([f"--find={word}" for word in "abcde"], "only 4 more"),
    ],
)
def test_a_bad_choice_is_one_line_and_writes_nothing(detect, out, options, reason):
    code, messages = detect(*options)
    (line,) = [line for line in messages if "no calibration" not in line]
    assert (code, reason in line) == (1, True)
    assert not list(out.parent.glob("found*"))


def test_after_a_failure_only_the_same_networks_resume(detect, out, monkeypatch):
    by_colour = functions.by_colour
    whole_photos = []

    def failing_on_second_photo(patch):
        if patch.width / patch.height == pytest.approx(4 / 3, abs=0.01):
            whole_photos.append(patch)
        return None if len(whole_photos) == 2 else by_colour(patch)

    monkeypatch.setattr(functions, "by_colour", failing_on_second_photo)
    options = ("--method", "tiling", "--network", BY_COLOUR)
    code, messages = detect(*options)
    assert code == 1
    assert f"1.png: network {BY_COLOUR}: it returned None" in messages[-1]
    assert "--resume" in messages[-1]

    for others in (["--network", TIMID], ["--find", "candle"]):
        code, messages = detect(*options, *others, "--resume")
        assert (code, "another model or network" in messages[-1]) == (1, True)
    assert detect(*options, "--resume")[0] == 0
    assert len(whole_photos) == 3
    assert len(json.loads(out.read_text())["images"]) == 2


def test_a_networks_files_are_inputs(epviewer, labels, working_folder):
    folder = working_folder / "network"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "results.json").write_text("{}")
    (folder / CARD_FILE).write_text("{}")
    functions.write_telltale_module(working_folder, "own")
    model = shutil.copytree(resolve_model_folder(None), working_folder / "model")
    edit_json(model / MANIFEST_FILE, lambda content: content.update(networks=[str(folder), "a/b"]))
    for arguments in (
        ["detect", labels.parent, "--out", folder / "config.json", "--network", "network"],
        ["detect", labels.parent, "--out", folder / "config.json", "--model", model],
        ["detect", labels.parent, "--out", "own.py", "--network", "own:find"],
        ["evaluate", labels, "--out", folder, "--network", folder],
        ["train", labels, "--out", folder, "--network", folder],
    ):
        code, (line,) = epviewer(*arguments, "--force")
        assert (code, "one of the inputs" in line) == (1, True)


def test_evaluate_scores_a_new_category_and_keeps_no_answers_of_a_function(
    epviewer, tmp_path, monkeypatch
):
    labels = functions.write_labelled_photos(tmp_path / "photos", 1)
    out = tmp_path / "results"
    monkeypatch.setattr("epviewer.cli.evaluate._draw_charts", lambda *_: True)
    monkeypatch.setattr("epviewer.evaluation.trials.EQUAL_BUDGET_METHODS", ())
    monkeypatch.setattr("epviewer.evaluation.trials.UNBUDGETED_METHODS", ())

    def candle_precision():
        options = ("--network", BY_COLOUR, "--find", "candle")
        code, messages = epviewer("evaluate", labels, "--out", out, *options, prints="box AP50")
        assert (code, sum("no calibration" in line for line in messages)) == (0, 1)
        results = json.loads((out / "results.json").read_text())
        assert results["info"]["networks"] == [BY_COLOUR]
        wanted = {"run": "ep", "measure": "box", "category": "candle"}
        return next(row["ap"] for row in results["summary"] if wanted.items() <= row.items())

    assert candle_precision() == 1
    monkeypatch.setattr(functions, "by_colour", lambda patch: [])
    assert candle_precision() == 0


def test_a_word_that_no_network_knows_is_refused_before_any_work(
    epviewer, detect, labels, tmp_path, monkeypatch
):
    monkeypatch.setattr(FunctionDetector, "known_names", ["plate"])
    options = ("--network", functions.name_of(functions.raises), "--find", "candle")
    training = epviewer("train", labels, "--out", tmp_path / "model", *options)
    for code, (line,) in (detect(*options), training):
        assert (code, "none of the networks knows candle" in line) == (1, True)


def test_training_calibrates_a_function_which_the_model_then_never_imports(
    epviewer, detect, out, working_folder, monkeypatch
):
    monkeypatch.setattr(selection, "EXTRA_CELLS", {})
    mark = functions.write_telltale_module(working_folder, "own")
    options = ("--network", "own:find", "--find", "candle")
    assert detect(*options)[0] == 0
    assert found_in_first_photo(out) == []

    labels = functions.write_labelled_photos(working_folder / "training", 6)
    assert epviewer("train", labels, "--out", "model", *options)[0] == 0
    assert "`own:find`" in (working_folder / "model" / CARD_FILE).read_text()
    code, messages = detect("--model", "model", "--network", "own:find")
    assert (code, any("own:find" in line for line in messages)) == (0, False)
    assert found_in_first_photo(out) == ["candle", "glass", "plate"]

    mark.unlink()
    del sys.modules["own"]
    for code, messages in (
        detect("--model", "model"),
        epviewer("train", labels, "--out", "model", "--stage", "calibration"),
    ):
        assert (code, "own:find, and a model never runs code" in messages[-1]) == (1, True)
    assert not mark.exists()
