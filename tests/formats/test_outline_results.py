"""Outlines, the top and the plane, in `FOUND.json`, in a run's JSON and in an import."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pycocotools.coco
import pytest
from PIL import Image

from epviewer import open_project
from epviewer.formats.labels.coco.coco_detections import read_external_results
from epviewer.formats.results.run_json import write_run_json
from epviewer.geometry import boxes
from epviewer.geometry.camera import project_points
from epviewer.records.labels import PlaneAnnotation, ShapeKind
from epviewer.records.project import PhotoEntry
from epviewer.records.table import DetectedTable
from tests.support import outlined_run as run
from tests.support.gui_driver import stored_records

PLANE_FIELDS = ("table_sure", "table_corners", "homography", "focal", "reliable")


@pytest.fixture
def detect(epviewer, tmp_path, monkeypatch):
    """Runs `detect` with a detector that gives this step, and returns the file."""

    def detect(step, *options):
        detector = run.OutliningDetector(step)
        monkeypatch.setattr("epviewer.cli.detect.load_detector", lambda *_: detector)
        Image.new("RGB", (640, 480)).save(tmp_path / "a.png")
        out = tmp_path / "found.json"
        assert epviewer("detect", tmp_path / "a.png", "--out", out, *options)[0] == 0
        assert len(detector.prepared_for) == 1
        return out

    return detect


def only_image(file):
    (image,) = json.loads(file.read_text())["images"]
    return image


@pytest.mark.filterwarnings("ignore:__array__")  # pycocotools' own
def test_pycocotools_makes_a_mask_of_every_annotation_and_finds_its_area(detect):
    coco = pycocotools.coco.COCO(detect(run.outlined_step(run.found_table())))
    plate, fork, glass = coco.anns.values()
    for annotation in (plate, fork, glass):
        assert coco.annToMask(annotation).sum() == pytest.approx(annotation["area"], rel=0.02)
    assert (fork["area"], len(fork["segmentation"]), fork["ellipse"]) == (600, 2, None)
    assert glass["area"] == boxes.area(run.GLASS_BOX)

    ellipse = plate["ellipse"]
    drawn = np.zeros((480, 640), np.uint8)
    cv2.ellipse(
        drawn, (ellipse["centre"], np.multiply(2, ellipse["radii"]), ellipse["degrees"]), 1, -1
    )
    mask = coco.annToMask(plate)
    assert (drawn & mask).sum() / (drawn | mask).sum() > 0.94


def test_with_boxes_only_an_annotation_has_no_segmentation(detect):
    file = detect(run.outlined_step(run.found_table()), "--boxes-only")
    _, fork, _ = json.loads(file.read_text())["annotations"]
    assert ("segmentation" in fork, fork["area"]) == (False, boxes.area(run.FORK_BOX))


def test_the_homography_takes_the_tables_corners_to_those_in_the_file(detect):
    image = only_image(detect(run.outlined_step(run.found_table())))
    corners = project_points(np.array(image["homography"]), run.TOP.outline)
    assert image["table"] == pytest.approx(corners, abs=0.01)
    assert image["table_corners"] == [*image["table"][:3], None]
    assert (image["table_sure"], image["reliable"], image["note"]) == (True, True, None)


@pytest.mark.parametrize(("is_sure", "is_reliable"), [(True, False), (False, True), (False, False)])
def test_what_is_unsure_is_named(detect, is_sure, is_reliable):
    image = only_image(detect(run.outlined_step(run.found_table(is_sure, is_reliable))))
    assert (image["table_sure"], image["reliable"]) == (is_sure, is_reliable)
    assert ("top" in image["note"], "plane" in image["note"]) == (not is_sure, not is_reliable)


@pytest.mark.parametrize("table", [None, DetectedTable(run.FRAME.to_unit(run.CORNERS), None)])
def test_no_table_or_one_with_no_plane_gives_nulls(detect, table):
    image = only_image(detect(run.outlined_step(table)))
    assert [image[field] for field in PLANE_FIELDS] == [None] * 5
    assert bool(image["table"]) == bool(table)


def test_a_runs_steps_have_the_same_fields_and_their_scenes(detect, tmp_path):
    step = run.outlined_step(run.found_table())
    steps = [step, run.outlined_step(None), replace(step, belief=None)]
    write_run_json(tmp_path / "run.json", run.FRAME, steps, run.NAMES, {"method": "ep"})
    first, tableless, bare = json.loads((tmp_path / "run.json").read_text())["steps"]
    image = only_image(detect(step))
    assert [first[field] for field in PLANE_FIELDS] == [image[field] for field in PLANE_FIELDS]
    assert (tableless["scenes"], bare["scenes"]) == ([], None)

    (scene,) = first["scenes"]
    assert scene["homography"] == pytest.approx(run.HOMOGRAPHY)
    (bottle,) = scene["objects"]
    left, top, right, bottom = run.FRAME.to_pixels(run.SOLIDS[0].box(run.CAMERA))
    assert bottle["category_id"] == 2
    assert bottle["bbox"] == pytest.approx([left, top, right - left, bottom - top], abs=1)


def test_an_import_gives_outline_drafts_and_no_homography(detect, epviewer, tmp_path):
    file = detect(run.outlined_step(run.found_table()))
    assert epviewer("import", tmp_path / "labels.epv", file)[0] == 0
    shapes = {shape.label: shape for shape in stored_records(tmp_path)}
    assert all(shape.draft and "ellipse" not in shape.attributes for shape in shapes.values())
    kinds = [shapes[label].kind for label in ("plate", "utensil", "glass")]
    assert kinds == [ShapeKind.ELLIPSE, ShapeKind.POLYGON, ShapeKind.BOX]
    assert shapes["plate"].box == pytest.approx(run.RIM.box, abs=0.05)
    assert np.array_equal(shapes["utensil"].outlines, run.FORK_PARTS)

    assert stored_records(tmp_path, PlaneAnnotation) == []
    assert open_project(tmp_path).photo("a.png").homography is None
    assert epviewer("export", tmp_path, tmp_path / "out.json")[0] == 0
    assert "homography" not in (tmp_path / "out.json").read_text()


def test_an_import_keeps_nothing_of_the_run_but_the_scores(detect, epviewer, tmp_path):
    file = detect(run.outlined_step(run.found_table(is_sure=False)))
    content = json.loads(file.read_text())
    content["images"][0]["room"] = "kitchen"
    file.write_text(json.dumps(content))
    assert epviewer("import", tmp_path / "labels.epv", file)[0] == 0
    (entry,) = stored_records(tmp_path, PhotoEntry)
    assert entry.attributes.keys() - {"epviewer"} == {"file_name", "room"}
    assert [list(shape.attributes) for shape in stored_records(tmp_path)] == [["score"]] * 3


def test_faint_detections_are_left_out_until_a_lower_threshold_is_given(detect, epviewer, tmp_path):
    def imported_scores(*options):
        code, messages = epviewer("import", tmp_path / "labels.epv", file, *options)
        assert code == 0
        scores = sorted(shape.attributes["score"] for shape in stored_records(tmp_path))
        return scores, " ".join(messages)

    detections = replace(run.DETECTIONS, scores=np.array([0.4, 0.25, 0.02]))
    file = detect(run.outlined_step(None, detections))
    assert imported_scores("--threshold", "0.3")[0] == [0.4]
    scores, messages = imported_scores()
    assert scores == [0.25, 0.4]
    assert "1 detection with a score under 0.1 left out" in messages
    scores, messages = imported_scores("--threshold", "0")
    assert scores == [0.02, 0.25, 0.4]
    assert "left out" not in messages


@pytest.mark.parametrize(("options", "count"), [((), 3), (("--threshold", "0.2"), 2)])
def test_another_detectors_results_have_no_threshold_unless_one_is_given(
    detect, epviewer, tmp_path, options, count
):
    detections = replace(run.DETECTIONS, scores=np.array([0.4, 0.25, 0.02]))
    file = detect(run.outlined_step(None, detections))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"info": {}}))
    assert epviewer("import", tmp_path / "labels.epv", file, *options)[0] == 0
    assert len(stored_records(tmp_path)) == count


@pytest.mark.parametrize("ellipse", ["round", {"centre": [1, 1], "radii": [0, 0], "degrees": 0}])
def test_a_spoilt_ellipse_leaves_the_plate_its_polygon(detect, epviewer, tmp_path, ellipse):
    file = detect(run.outlined_step(None))
    content = json.loads(file.read_text())
    content["annotations"][0]["ellipse"] = ellipse
    file.write_text(json.dumps(content))
    assert epviewer("import", tmp_path / "labels.epv", file)[0] == 0
    assert [shape.kind for shape in stored_records(tmp_path, label="plate")] == [ShapeKind.POLYGON]


def test_a_half_hidden_plate_is_compared_by_its_box_and_not_by_its_ellipse(detect, tmp_path):
    half_boxes = run.DETECTIONS.boxes - [0, 0, 30, 0]
    file = detect(run.outlined_step(None, replace(run.DETECTIONS, boxes=half_boxes)))
    results = read_external_results(file, None, {"a.png": tmp_path / "a.png"})
    assert results.photos["a.png"].detections.boxes == pytest.approx(half_boxes, abs=0.02)
