import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from epviewer.evaluation.report import format_summary
from epviewer.geometry import boxes
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.settings import PursuitSettings
from epviewer.services.scoring import evaluate_detector
from epviewer.services.scoring_request import ScoringRequest
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.default_fixtures import FRAME, FakeDefaultDetector
from tests.support.pursue_driver import coco_content

pytestmark = pytest.mark.slow  # the fake detector feeds the compiled samplers

MAIN_SETTINGS = PursuitSettings(questions=4, boxes_only=True)


@pytest.fixture
def fake_detector(sighting_model, fake_objects):
    """It lists the settings of its pursuits in `pursued`."""
    detector = FakeDefaultDetector(sighting_model, fake_objects)
    create_pursuit = detector.create_pursuit
    detector.pursued = []

    def recording(answerer, frame, settings, known=None):
        detector.pursued.append(settings)
        return create_pursuit(answerer, frame, settings, known)

    detector.create_pursuit = recording
    return detector


@pytest.fixture
def coco(tmp_path, fake_objects):
    """Two photos, with the boxes of what the fake detector sees."""
    images = {1: "a.png", 2: "b.png"}
    for image_id, name in images.items():
        Image.new("RGB", (640, 480), (image_id, 0, 0)).save(tmp_path / name)
    objects = [(row[0], FRAME.to_pixels(row[1:5])) for row in fake_objects[:-1]]
    return coco_content(images, [(image_id, *one) for image_id in images for one in objects])


@pytest.fixture
def evaluate(fake_detector, tmp_path):
    def run(content, **fields):
        (tmp_path / "labels.json").write_text(json.dumps(content))
        request = ScoringRequest(
            source=tmp_path / "labels.json",
            model_folder=resolve_model_folder(None),
            runs={"ep": MAIN_SETTINGS},
            cache_folder=tmp_path / "cache",
        )
        return evaluate_detector(fake_detector, replace(request, **fields), ignore_progress)

    return run


def with_outline(annotation):
    """The annotation with an outline that is its box without a small corner."""
    left, top, width, height = annotation["bbox"]
    corners = boxes.corners(np.array([left, top, left + width, top + height]))
    points = np.vstack([corners[0] + [width / 9, 0], corners[1:], corners[0] + [0, height / 9]])
    return annotation | {"segmentation": [points.ravel().tolist()]}


def test_the_segmenter_is_asked_for_only_where_there_are_outlines(evaluate, coco, fake_detector):
    def outlined_run_count(results):
        count = sum(not settings.boxes_only for settings in fake_detector.pursued)
        fake_detector.pursued.clear()
        assert count == len(results.result_entries.get("ep-outlined", []))
        return count

    assert outlined_run_count(evaluate(coco)) == 0
    labels = coco["annotations"]
    coco["annotations"] = [with_outline(one) if one["image_id"] == 1 else one for one in labels]
    assert outlined_run_count(evaluate(coco, scores_outlines=False)) == 0
    results = evaluate(coco)
    assert outlined_run_count(results) == 1
    means = {
        (row["run"], row["measure"]): row
        for row in results.tables["summary"]
        if row["category"] == "mean"
    }
    assert [measure for run, measure in means if run == "ep-outlined"] == ["mask", "mask50"]
    assert means["ep-outlined", "mask50"]["ap"] == 1 > means["ep-outlined", "mask"]["ap"]
    assert (means["ep-outlined", "mask"]["photos"], means["ep", "box"]["photos"]) == (1, 2)


def test_labels_of_nothing_but_tables_score_the_tops(evaluate, coco, fake_objects):
    left, top, right, bottom = FRAME.to_pixels(fake_objects[-1, 1:5]).tolist()
    table = {"image_id": 1, "category_id": 1, "bbox": [left, top, right - left, bottom - top]}
    content = coco | {"categories": [{"id": 1, "name": "table"}]}
    results = evaluate(content | {"annotations": [with_outline(table)]})
    assert results.tables["summary"] == []
    assert [(row["run"], row["photos"]) for row in results.tables["tops"]] == [
        ("ep", 1),
        ("ep-outlined", 1),
    ]
    assert 0.5 < results.tables["tops"][0]["mean"] <= 1
    assert format_summary(results.tables).startswith("overlap of the table's top, on 1 photo")


def test_the_curves_by_budget_are_those_of_runs_with_that_budget(evaluate, coco):
    runs = {"ep": MAIN_SETTINGS, "ep-2": replace(MAIN_SETTINGS, questions=2)}
    tables = evaluate(coco, runs=runs, limit=1).tables
    for budget, run in ((4, "ep"), (2, "ep-2")):
        columns = "measure", "category", "score", "recall", "precision"
        at_budget = [
            row for row in tables["budgets"] if (row["run"], row["questions"]) == ("ep", budget)
        ]
        of_run = [row for row in tables["precision_recall"] if row["run"] == run]
        assert of_run
        assert [[row[column] for column in columns] for row in at_budget] == [
            [row[column] for column in columns] for row in of_run
        ]


def test_a_bare_list_beside_a_project_needs_its_ids(evaluate, coco, epviewer, tmp_path):
    (tmp_path / "ids.json").write_text(json.dumps(coco))
    (tmp_path / "list.json").write_text(json.dumps(coco["annotations"]))
    assert epviewer("import", tmp_path / "labels.epv", tmp_path / "ids.json")[0] == 0
    fields = {"source": tmp_path / "labels.epv", "result_files": [tmp_path / "list.json"]}
    with pytest.raises(UserError, match="--ids"):
        evaluate(coco, **fields)
    summary = evaluate(coco, id_file=tmp_path / "ids.json", limit=1, **fields).tables["summary"]
    assert {row["ap"] for row in summary if row["run"] == "list.json"} == {1}


def test_labels_that_a_model_drafted_are_counted_in_a_note(evaluate, coco):
    assert not any("drafts" in note for note in evaluate(coco, limit=1).notes)
    for annotation in coco["annotations"][::7]:  # one in each photo
        annotation["epviewer"] = {"maker": "model:default"}
    assert "1 label began as a model's drafts" in evaluate(coco, limit=1).notes[-1]
