import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from epviewer.evaluation.measures import average_precisions
from epviewer.evaluation.outline_measures import match_outlines, outlined_categories, top_overlap
from epviewer.formats.labels.coco.coco_detections import read_external_results
from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.geometry import boxes
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, as_points, box_shape
from tests.support.default_fixtures import FRAME
from tests.support.scoring_fixtures import CATEGORIES, NAMES, findings_of, truth_of

BOX = np.array([100.0, 100, 200, 200])
TRIANGLE = boxes.corners(BOX)[:3]


def polygon(label, points):
    return Shape(label, ShapeKind.POLYGON, (as_points(points),))


def mask_aps(truth_file, found_file, categories):
    """Shape (overlaps, categories), as an evaluation reads and scores the two files."""
    truths = [to_ground_truth(photo, categories, ()) for photo in read_coco(truth_file).photos]
    results = read_external_results(found_file, None, {one.path.name: one.path for one in truths})
    by_photo = [
        match_outlines(truth, results.findings_for(truth.path.name, truth.frame, categories), mask)
        for truth, mask in zip(truths, outlined_categories(truths), strict=True)
        if mask.any()
    ]
    return np.vstack([average_precisions(matches) for matches in zip(*by_photo, strict=True)])


def test_mask_ap_agrees_with_pycocotools(rng, tmp_path):
    def annotation(image, category, points):
        box = boxes.bounding_box(points)
        return {
            "image_id": image,
            "category_id": category,
            "bbox": [*box[:2], *boxes.sides(box)],
            "segmentation": [points.ravel().tolist()],
            "area": float(boxes.area(box)),
            "iscrowd": 0,
        }

    angles = np.linspace(0, 2 * np.pi, 9)[:-1]
    labels = []
    found = []
    for image in range(8):
        for category in rng.integers(4, size=10).tolist():
            spokes = rng.uniform(25, 70, (8, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
            points = rng.uniform(100, 380, 2) + spokes
            labels.append(annotation(image, category, points) | {"id": len(labels) + 1})
            for noise in rng.uniform(0, 14, rng.integers(3)):
                near = points + rng.normal(0, noise, points.shape)
                found.append(annotation(image, category, near) | {"score": rng.random()})
    truth = {
        "info": {},
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in range(8)
        ],
        "categories": [{"id": index, "name": name} for index, name in enumerate(NAMES)],
        "annotations": labels,
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps(truth | {"annotations": found}))

    coco = COCO(tmp_path / "truth.json")
    reference = COCOeval(coco, coco.loadRes(found), "segm")
    reference.params.recThrs = np.linspace(0, 1, 2001)  # its usual 101 only sample the curve
    reference.params.areaRng = reference.params.areaRng[:1]
    reference.params.maxDets = [100]
    reference.evaluate()
    reference.accumulate()
    expected = reference.eval["precision"][..., 0, 0].mean(axis=1)
    aps = mask_aps(tmp_path / "truth.json", tmp_path / "found.json", CATEGORIES)
    assert aps == pytest.approx(expected, abs=2e-3)
    assert 0.1 < aps.mean() < 0.6


@pytest.mark.slow
def test_mask_ap_agrees_with_the_independent_scorer_on_real_masks(shared, priors, monkeypatch):
    monkeypatch.syspath_prepend(shared / "tools")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    files = shared / "photos/val_outlines.json", shared / "photos/detr_sam_val.json"
    score = runpy.run_path(str(shared / "tools/score_outlines.py"))["score"]
    expected = score(*(json.loads(file.read_bytes()) for file in files))
    aps = mask_aps(*files, priors.categories)[:, 1:]
    for measure, values in (("mask AP50", aps[0]), ("mask AP", aps.mean(axis=0))):
        assert values == pytest.approx([expected[measure][name] for name in NAMES[1:]], abs=1e-9)


def test_outlines_are_scored_only_where_the_labels_have_them():
    outlined_glass = polygon("glass", TRIANGLE)
    truths = [
        truth_of([outlined_glass, box_shape("plate", BOX), polygon("bottle", TRIANGLE)]),
        truth_of([outlined_glass, box_shape("bottle", BOX)]),
        truth_of([box_shape("glass", BOX)]),
        truth_of([]),
    ]
    scored = [np.array(NAMES)[mask].tolist() for mask in outlined_categories(truths)]
    assert scored == [["bottle", "glass"], ["glass"], [], ["bottle", "glass"]]
    assert not np.any(outlined_categories(truths[2:]))


@pytest.mark.parametrize(
    "segmentation",
    [None, {"size": [480, 640], "counts": "\x00damaged"}, {"size": [4, 4], "counts": [8, 8]}],
)
def test_a_detection_with_no_usable_outline_is_scored_as_its_box(segmentation):
    truth = truth_of(
        [polygon("glass", np.add(boxes.corners(BOX), [12, 0]))]
    )  # an overlap of 88 / 112
    findings = findings_of([("glass", BOX, 0.9)], segmentations=(segmentation,))
    matches = match_outlines(truth, findings, np.ones(4, bool))
    assert [bool(one.hits[0]) for one in matches] == [True] * 6 + [False] * 4


def test_the_top_s_overlap_agrees_with_the_independent_scorer(shared):
    scorer = runpy.run_path(str(shared / "tools/score_tables.py"))
    notched = np.array([(50, 400), (150, 150), (280, 150), (300, 300), (340, 150), (600, 420)])
    found = np.array([(20, 440), (170, 120), (420, 170), (560, 400)], float)
    mask = 255 * scorer["filled"](notched, (FRAME.height, FRAME.width))
    expected = scorer["errors"]({}, mask, {"table": found.tolist()})["top"]
    truth = truth_of([polygon("table", TRIANGLE - 90), polygon("table", notched)])
    assert top_overlap(truth, (found,)) == pytest.approx(expected, abs=0.01)
    assert 0.5 < expected < 0.9
    assert top_overlap(truth, ()) == 0


def test_a_top_is_an_outlined_table_or_its_marked_corners_and_never_a_box():
    table_box = box_shape("table", BOX)
    plane = PlaneAnnotation(corners=as_points(boxes.corners(BOX)))
    assert truth_of([table_box]).tops == ()
    assert truth_of([table_box], plane=replace(plane, is_table=False)).tops == ()
    marked = truth_of([table_box], plane=plane)
    assert top_overlap(marked, (TRIANGLE,)) == pytest.approx(0.5, abs=0.01)


def test_a_file_gives_its_tops_as_a_field_or_as_outlined_detections(tmp_path):
    def read_tops(first_image, annotations):
        images = [{"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in (0, 1)]
        content = {
            "info": {"epviewer": "0.5.0", "recipe": "default"},
            "images": [images[0] | first_image, images[1]],
            "categories": [{"id": 1, "name": "dining table"}],
            "annotations": [{"image_id": 0, "category_id": 1} | one for one in annotations],
        }
        (tmp_path / "found.json").write_text(json.dumps(content))
        photos = {name: tmp_path / name for name in ("0.jpg", "1.jpg")}
        results = read_external_results(tmp_path / "found.json", None, photos)
        tops = [
            results.findings_for(name, FRAME, CATEGORIES, ["dining table"]).top for name in photos
        ]
        return [top and top[0].tolist() for top in tops]

    outlined = {"segmentation": [TRIANGLE.ravel().tolist()], "score": 0.5}
    assert read_tops({"table": TRIANGLE.tolist()}, []) == [TRIANGLE.tolist(), ()]
    assert read_tops({}, [outlined]) == [TRIANGLE.tolist(), ()]
    assert read_tops({"table": "oak"}, [{"bbox": [0, 0, 9, 9]}]) == [None, None]
