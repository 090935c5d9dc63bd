"""Guesses never become truth: what makes a shape a draft, and a photo done."""

import pytest

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.records.labels import ShapeKind
from epviewer.util.errors import UserError
from tests.support.label_files import BOX, FORMATS, write_labels, write_photo
from tests.support.label_reading import (
    DIALECTS,
    ROW,
    coco_content,
    read_source,
    with_attribute,
    write_files,
)

every_dialect = pytest.mark.parametrize("form", DIALECTS)
NAMES = {"data.yaml": "names: [plate, glass]"}


@every_dialect
@pytest.mark.parametrize(
    ("name", "value", "score"),
    [("score", 37.5, 37.5), ("score", "0.12", 0.12), ("Confidence", "87%", 0.87), ("score", 0, 0)],
)
def test_a_shape_with_a_score_is_a_draft(tmp_path, form, name, value, score):
    found = read_source(write_files(tmp_path, with_attribute(form, name, value)))
    assert [(shape.draft, shape.attributes["score"]) for shape in found.shapes] == [(True, score)]
    assert found.done == {"a.jpg": False}
    assert "plate" in found.photos["a.jpg"].unlabelled


@every_dialect
def test_a_constant_score_of_one_is_no_guess(tmp_path, form):
    found = read_source(write_files(tmp_path, with_attribute(form, "score", 1)))
    assert ([shape.draft for shape in found.shapes], found.done) == ([False], {"a.jpg": True})
    assert "all exactly 1" in found.notes


def test_a_score_of_one_among_others_is_a_guess(tmp_path):
    results = coco_content(
        [{"score": 1}, {"score": 0.4, "image_id": 2}], ["a.jpg", "b.jpg", "c.jpg"]
    )
    found = read_source(write_files(tmp_path, {"results.json": results}))
    assert [shape.draft for shape in found.shapes] == [True, True]
    assert not any(found.done.values())


@pytest.mark.parametrize("annotations", [[], [{"score": 1.0}]])
def test_what_detect_wrote_is_never_done(tmp_path, annotations):
    results = coco_content(annotations) | {"info": {"epviewer": "0.4.0", "recipe": "default"}}
    (found,) = read_coco(write_files(tmp_path, {"found.json": results}) / "found.json").photos
    assert (found.done, list(found.unlabelled)) == (False, ["plate", "glass"])
    assert [shape.draft for shape in found.shapes] == [True] * len(annotations)


@pytest.mark.parametrize("form", ["coco", "cvat"])
def test_a_file_with_no_object_at_all_finishes_no_photo(tmp_path, form):
    write_labels(form, tmp_path, {"a.jpg": []})
    found = read_source(tmp_path)
    assert (found.done, "no object at all" in found.notes) == ({"a.jpg": False}, True)


def test_an_empty_list_of_detections_says_so(tmp_path):
    with pytest.raises(UserError, match="an empty list"):
        read_source(write_files(tmp_path, {"results.json": []}) / "results.json")


@pytest.mark.parametrize(
    "files",
    [
        {**with_attribute("labelme", "score", 0.5), "b.json": {"imagePath": "b.jpg", "shapes": []}},
        {**with_attribute("voc", "score", 0.5), "b.xml": "<annotation><size/></annotation>"},
        {"a.txt": "0 0.5 0.5 0.2 0.2 0.5", "b.txt": ""},
    ],
)
def test_an_empty_file_among_results_is_no_empty_photo(tmp_path, files):
    assert read_source(write_files(tmp_path, files)).done == {"a.jpg": False, "b.jpg": False}


@pytest.mark.parametrize("form", [form for form in FORMATS if form != "yolo"])
def test_an_accepted_suggestion_comes_back_accepted(epviewer, tmp_path, form):
    write_photo(tmp_path / "a.jpg")
    accepted = {"score": 0.4, "epviewer": {"maker": "model:default"}}
    write_files(tmp_path, {"in.json": coco_content([accepted], epviewer={"done": True})})
    epviewer("import", tmp_path, tmp_path / "in.json")
    out = tmp_path / ("out.json" if form == "coco" else "out")
    assert epviewer("export", tmp_path, out, "--format", form)[0] == 0
    found = read_source(out)
    assert [(shape.draft, shape.attributes["score"]) for shape in found.shapes] == [(False, 0.4)]
    assert found.done == {"a.jpg": True}


def test_cvat_s_default_score_is_none(tmp_path):
    score = "<attribute><name>score</name><default_value>0</default_value></attribute>"
    label = f"<label><name>plate</name><attributes>{score}</attributes></label>"
    text = with_attribute("cvat", "score", 0)["a.xml"]
    text = text.replace("<image", f"<meta><task><labels>{label}</labels></task></meta><image")
    assert [
        shape.draft for shape in read_source(write_files(tmp_path, {"a.xml": text})).shapes
    ] == [False]


def test_damaged_data_of_ours_leaves_the_photo_unfinished(tmp_path):
    found = read_source(
        write_files(tmp_path, {"a.json": coco_content([{}], epviewer={"done": False, "plane": 3})})
    )
    assert (found.done, "epviewer's data" in found.problems) == ({"a.jpg": False}, True)


def test_a_yolo_export_of_0_4_0_finishes_no_photo(tmp_path):
    files = {**NAMES, "labels/a.txt": ROW, "labels/b.txt": ""}
    found = read_source(write_files(tmp_path, files | {".epviewer-export": "\n".join(files)}))
    assert (found.done, len(found.shapes)) == ({"a.jpg": False, "b.jpg": False}, 1)
    assert "0.4.0" in found.notes


@pytest.mark.parametrize("content", [b"\xff\xfe0\x00", "plate 1 2 3 4", "0;0.5;0.5;0.2;0.2", "\0"])
@pytest.mark.parametrize("other", [ROW, ""])
def test_an_unreadable_yolo_file_makes_no_background(tmp_path, content, other):
    for name in "ab":
        write_photo(tmp_path / f"images/{name}.jpg")
    found = read_source(
        write_files(tmp_path, {**NAMES, "labels/a.txt": content, "labels/b.txt": other})
    )
    assert "a.txt" in found.problems
    assert [name for name, done in found.done.items() if done] == ["b.jpg"]


def test_a_yolo_file_that_fits_no_photo_makes_no_background(tmp_path):
    write_photo(tmp_path / "images/renamed.jpg")
    found = read_source(write_files(tmp_path, {**NAMES, "labels/old.txt": ROW}))
    assert (found.done["renamed.jpg"], "fit no photo" in found.notes) == (False, True)


def test_an_annotation_that_fits_no_photo_makes_no_empty_one(tmp_path):
    labels = coco_content([{}, {"image_id": "b.jpg"}], ["a.jpg", "b.jpg"])
    assert read_source(write_files(tmp_path, {"a.json": labels})).done == {
        "a.jpg": True,
        "b.jpg": False,
    }


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("name", "actual"),
    [
        ("s%C3%BCd%201.jpg", "süd 1.jpg"),
        ("süd 1.jpg", "s%C3%BCd%201.jpg"),
        ("0a1b2c3d-my_table.jpg", "my table.jpg"),
    ],
)
def test_a_name_that_the_web_has_changed_finds_its_photo(tmp_path, form, name, actual):
    write_photo(tmp_path / actual)
    write_labels(form, tmp_path, {name: [("plate", *BOX)]})
    assert {name: len(one.shapes) for name, one in read_source(tmp_path).photos.items()} == {
        actual: 1
    }


def test_a_date_is_no_upload_s_prefix(tmp_path):
    write_photo(tmp_path / "a.jpg")
    found = read_source(write_files(tmp_path, {"a.json": coco_content([{}], ["20240131-a.jpg"])}))
    assert list(found.photos) == ["20240131-a.jpg"]


@every_dialect
def test_a_turned_box_stays_turned(tmp_path, form):
    (shape,) = read_source(write_files(tmp_path, with_attribute(form, "rotation", 90.0))).shapes
    assert (shape.kind, shape.box) == (ShapeKind.POLYGON, pytest.approx([11, 4, 19, 24]))
    assert shape.parts[0][0] == pytest.approx((19, 4))  # clockwise


def test_turned_boxes_with_a_geometry_of_their_own(tmp_path):
    turned = "<robndbox><cx>15</cx><cy>14</cy><w>20</w><h>8</h><angle>1.570796</angle></robndbox>"
    text = f"<annotation><object><name>a</name>{turned}</object></annotation>"
    (shape,) = read_source(write_files(tmp_path / "voc", {"a.xml": text})).shapes
    assert shape.parts[0][0] == pytest.approx((19, 4), abs=1e-3)

    diamond = [[10, 0], [20, 10], [10, 20], [0, 10]]
    upright = [[0, 0], [20, 0], [20, 9], [0, 9]]
    shapes = [{"label": "a", "shape_type": "rectangle", "points": p} for p in (diamond, upright)]
    found = read_source(write_files(tmp_path / "labelme", {"a.json": {"shapes": shapes}}))
    assert [shape.kind for shape in found.shapes] == [ShapeKind.POLYGON, ShapeKind.BOX]


@every_dialect
@pytest.mark.parametrize(
    ("name", "value", "meaning"),
    [("difficult", 1, (True, False)), ("is_crowd", "true", (False, True))],
)
def test_other_words_for_ignoring(tmp_path, form, name, value, meaning):
    (shape,) = read_source(write_files(tmp_path, with_attribute(form, name, value))).shapes
    assert (shape.is_ignored, shape.is_crowd) == meaning


def test_the_text_false_ignores_nothing(tmp_path):
    (shape,) = read_source(write_files(tmp_path, with_attribute("cvat", "ignore", "false"))).shapes
    assert not shape.is_ignored


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("word", ["__ignore__", "DontCare"])
def test_a_region_to_ignore_is_no_class(tmp_path, form, word):
    photos = {"a.jpg": [(word, *BOX)], "b.jpg": [("plate", *BOX), ("glass", *BOX)]}
    write_labels(form, tmp_path, photos)
    found = read_source(tmp_path)
    regions = found.photos["a.jpg"].shapes
    assert [(one.label, one.is_ignored, one.is_crowd) for one in regions] == [
        ("plate", True, True),
        ("glass", True, True),
    ]
    assert (found.categories, found.done["a.jpg"]) == (["plate", "glass"], True)


def test_among_many_labels_a_region_leaves_the_absent_ones_open(tmp_path):
    many = [(f"label {n}", *BOX) for n in range(20)]
    write_labels("coco", tmp_path, {"a.jpg": [("__ignore__", *BOX), many[3]], "b.jpg": many})
    found = read_source(tmp_path).photos["a.jpg"]
    assert [shape.label for shape in found.shapes] == ["label 3", "label 3"]
    assert len(found.unlabelled) == 19


@pytest.mark.parametrize(
    ("partly", "absent", "still_open"),
    [([1], [2], ["plate"]), ([], [], ["glass"]), ([], [2], [])],
)
def test_lvis_says_which_categories_are_complete(tmp_path, partly, absent, still_open):
    labels = coco_content([{}], not_exhaustive_category_ids=partly, neg_category_ids=absent)
    (found,) = read_source(write_files(tmp_path, {"a.json": labels})).photos.values()
    assert (list(found.unlabelled), found.done) == (still_open, not still_open)


@pytest.mark.parametrize("form", [form for form in FORMATS if form != "yolo"])
def test_shares_in_place_of_pixels_are_set_aside(tmp_path, form):
    write_labels(form, tmp_path, {"a.jpg": [("plate", 0.1, 0.2, 0.5, 0.9)]})
    found = read_source(tmp_path)
    assert (found.shapes, found.done) == ([], {"a.jpg": False})
    assert "under a pixel" in found.problems
