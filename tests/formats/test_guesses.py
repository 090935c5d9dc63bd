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

every_dialect = pytest.mark.parametrize("label_format", DIALECTS)
PIXEL_FORMATS = [name for name in FORMATS if name != "yolo"]
DATA_YAML = {"data.yaml": "names: [plate, glass]"}


@every_dialect
@pytest.mark.parametrize(
    ("name", "value", "score"),
    [("score", 37.5, 37.5), ("score", "0.12", 0.12), ("Confidence", "87%", 0.87), ("score", 0, 0)],
)
def test_a_shape_with_a_score_is_a_draft(tmp_path, label_format, name, value, score):
    result = read_source(write_files(tmp_path, with_attribute(label_format, name, value)))
    assert [(shape.draft, shape.attributes["score"]) for shape in result.shapes] == [(True, score)]
    assert result.done == {"a.jpg": False}
    assert "plate" in result.photos["a.jpg"].unlabelled


@every_dialect
def test_a_constant_score_of_one_is_no_guess(tmp_path, label_format):
    result = read_source(write_files(tmp_path, with_attribute(label_format, "score", 1)))
    assert [shape.draft for shape in result.shapes] == [False]
    assert result.done == {"a.jpg": True}
    assert "all exactly 1" in result.notes


def test_a_score_of_one_among_others_is_a_guess(tmp_path):
    results = coco_content(
        [{"score": 1}, {"score": 0.4, "image_id": 2}], ["a.jpg", "b.jpg", "c.jpg"]
    )
    result = read_source(write_files(tmp_path, {"results.json": results}))
    assert [shape.draft for shape in result.shapes] == [True, True]
    assert not any(result.done.values())


@pytest.mark.parametrize("annotations", [[], [{"score": 1.0}]])
def test_what_detect_wrote_is_never_done(tmp_path, annotations):
    results = coco_content(annotations) | {"info": {"epviewer": "0.4.0", "recipe": "default"}}
    (photo,) = read_coco(write_files(tmp_path, {"found.json": results}) / "found.json").photos
    assert not photo.done
    assert list(photo.unlabelled) == ["plate", "glass"]
    assert [shape.draft for shape in photo.shapes] == [True] * len(annotations)


@pytest.mark.parametrize("label_format", ["coco", "cvat"])
def test_a_file_with_no_object_at_all_finishes_no_photo(tmp_path, label_format):
    write_labels(label_format, tmp_path, {"a.jpg": []})
    result = read_source(tmp_path)
    assert result.done == {"a.jpg": False}
    assert "no object at all" in result.notes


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


@pytest.mark.parametrize("label_format", PIXEL_FORMATS)
def test_an_accepted_suggestion_comes_back_accepted(epviewer, tmp_path, label_format):
    write_photo(tmp_path / "a.jpg")
    accepted = {"score": 0.4, "epviewer": {"maker": "model:default"}}
    write_files(tmp_path, {"in.json": coco_content([accepted], epviewer={"done": True})})
    epviewer("import", tmp_path, tmp_path / "in.json")
    out = tmp_path / ("out.json" if label_format == "coco" else "out")
    assert epviewer("export", tmp_path, out, "--format", label_format)[0] == 0
    result = read_source(out)
    assert [(shape.draft, shape.attributes["score"]) for shape in result.shapes] == [(False, 0.4)]
    assert result.done == {"a.jpg": True}


def test_cvat_s_default_score_is_none(tmp_path):
    score = "<attribute><name>score</name><default_value>0</default_value></attribute>"
    label = f"<label><name>plate</name><attributes>{score}</attributes></label>"
    text = with_attribute("cvat", "score", 0)["a.xml"]
    text = text.replace("<image", f"<meta><task><labels>{label}</labels></task></meta><image")
    (shape,) = read_source(write_files(tmp_path, {"a.xml": text})).shapes
    assert not shape.draft


def test_a_damaged_extension_leaves_the_photo_unfinished(tmp_path):
    result = read_source(
        write_files(tmp_path, {"a.json": coco_content([{}], epviewer={"done": False, "plane": 3})})
    )
    assert result.done == {"a.jpg": False}
    assert "epviewer's data" in result.problems


def test_a_yolo_export_of_0_4_0_finishes_no_photo(tmp_path):
    files = {**DATA_YAML, "labels/a.txt": ROW, "labels/b.txt": ""}
    result = read_source(write_files(tmp_path, files | {".epviewer-export": "\n".join(files)}))
    assert result.done == {"a.jpg": False, "b.jpg": False}
    assert len(result.shapes) == 1
    assert "0.4.0" in result.notes


@pytest.mark.parametrize("content", [b"\xff\xfe0\x00", "plate 1 2 3 4", "0;0.5;0.5;0.2;0.2", "\0"])
@pytest.mark.parametrize("other", [ROW, ""])
def test_an_unreadable_yolo_file_makes_no_background(tmp_path, content, other):
    for name in "ab":
        write_photo(tmp_path / f"images/{name}.jpg")
    result = read_source(
        write_files(tmp_path, {**DATA_YAML, "labels/a.txt": content, "labels/b.txt": other})
    )
    assert "a.txt" in result.problems
    assert [name for name, done in result.done.items() if done] == ["b.jpg"]


def test_a_yolo_file_that_fits_no_photo_makes_no_background(tmp_path):
    write_photo(tmp_path / "images/renamed.jpg")
    result = read_source(write_files(tmp_path, {**DATA_YAML, "labels/old.txt": ROW}))
    assert not result.done["renamed.jpg"]
    assert "fit no photo" in result.notes


def test_an_annotation_that_fits_no_photo_makes_no_empty_one(tmp_path):
    labels = coco_content([{}, {"image_id": "b.jpg"}], ["a.jpg", "b.jpg"])
    assert read_source(write_files(tmp_path, {"a.json": labels})).done == {
        "a.jpg": True,
        "b.jpg": False,
    }


@pytest.mark.parametrize("label_format", FORMATS)
@pytest.mark.parametrize(
    ("name", "actual"),
    [
        ("s%C3%BCd%201.jpg", "süd 1.jpg"),
        ("süd 1.jpg", "s%C3%BCd%201.jpg"),
        ("0a1b2c3d-my_table.jpg", "my table.jpg"),
    ],
)
def test_a_name_that_the_web_has_changed_finds_its_photo(tmp_path, label_format, name, actual):
    write_photo(tmp_path / actual)
    write_labels(label_format, tmp_path, {name: [("plate", *BOX)]})
    assert {name: len(photo.shapes) for name, photo in read_source(tmp_path).photos.items()} == {
        actual: 1
    }


def test_a_date_is_no_upload_s_prefix(tmp_path):
    write_photo(tmp_path / "a.jpg")
    result = read_source(write_files(tmp_path, {"a.json": coco_content([{}], ["20240131-a.jpg"])}))
    assert list(result.photos) == ["20240131-a.jpg"]


@every_dialect
def test_a_rotated_box_stays_rotated(tmp_path, label_format):
    (shape,) = read_source(
        write_files(tmp_path, with_attribute(label_format, "rotation", 90.0))
    ).shapes
    assert shape.kind == ShapeKind.POLYGON
    assert shape.box == pytest.approx([11, 4, 19, 24])
    assert shape.parts[0][0] == pytest.approx((19, 4))  # clockwise


def test_rotated_boxes_with_a_geometry_of_their_own(tmp_path):
    rotated = "<robndbox><cx>15</cx><cy>14</cy><w>20</w><h>8</h><angle>1.570796</angle></robndbox>"
    text = f"<annotation><object><name>a</name>{rotated}</object></annotation>"
    (shape,) = read_source(write_files(tmp_path / "voc", {"a.xml": text})).shapes
    assert shape.parts[0][0] == pytest.approx((19, 4), abs=1e-3)

    diamond = [[10, 0], [20, 10], [10, 20], [0, 10]]
    upright = [[0, 0], [20, 0], [20, 9], [0, 9]]
    shapes = [
        {"label": "a", "shape_type": "rectangle", "points": points} for points in (diamond, upright)
    ]
    result = read_source(write_files(tmp_path / "labelme", {"a.json": {"shapes": shapes}}))
    assert [shape.kind for shape in result.shapes] == [ShapeKind.POLYGON, ShapeKind.BOX]


@every_dialect
@pytest.mark.parametrize(
    ("name", "value", "meaning"),
    [("difficult", 1, (True, False)), ("is_crowd", "true", (False, True))],
)
def test_other_words_for_ignoring(tmp_path, label_format, name, value, meaning):
    (shape,) = read_source(write_files(tmp_path, with_attribute(label_format, name, value))).shapes
    assert (shape.is_ignored, shape.is_crowd) == meaning


def test_the_text_false_ignores_nothing(tmp_path):
    (shape,) = read_source(write_files(tmp_path, with_attribute("cvat", "ignore", "false"))).shapes
    assert not shape.is_ignored


@pytest.mark.parametrize("label_format", FORMATS)
@pytest.mark.parametrize("label", ["__ignore__", "DontCare"])
def test_a_region_to_ignore_is_no_class(tmp_path, label_format, label):
    photos = {"a.jpg": [(label, *BOX)], "b.jpg": [("plate", *BOX), ("glass", *BOX)]}
    write_labels(label_format, tmp_path, photos)
    result = read_source(tmp_path)
    regions = result.photos["a.jpg"].shapes
    assert [(shape.label, shape.is_ignored, shape.is_crowd) for shape in regions] == [
        ("plate", True, True),
        ("glass", True, True),
    ]
    assert result.categories == ["plate", "glass"]
    assert result.done["a.jpg"]


def test_among_many_labels_a_region_leaves_the_absent_ones_incomplete(tmp_path):
    many = [(f"label {index}", *BOX) for index in range(20)]
    write_labels("coco", tmp_path, {"a.jpg": [("__ignore__", *BOX), many[3]], "b.jpg": many})
    photo = read_source(tmp_path).photos["a.jpg"]
    assert [shape.label for shape in photo.shapes] == ["label 3", "label 3"]
    assert len(photo.unlabelled) == 19


@pytest.mark.parametrize(
    ("partly", "absent", "incomplete"),
    [([1], [2], ["plate"]), ([], [], ["glass"]), ([], [2], [])],
)
def test_lvis_says_which_categories_are_complete(tmp_path, partly, absent, incomplete):
    labels = coco_content([{}], not_exhaustive_category_ids=partly, neg_category_ids=absent)
    (photo,) = read_source(write_files(tmp_path, {"a.json": labels})).photos.values()
    assert list(photo.unlabelled) == incomplete
    assert photo.done == (not incomplete)


@pytest.mark.parametrize("label_format", PIXEL_FORMATS)
def test_normalised_coordinates_in_place_of_pixels_are_skipped(tmp_path, label_format):
    write_labels(label_format, tmp_path, {"a.jpg": [("plate", 0.1, 0.2, 0.5, 0.9)]})
    result = read_source(tmp_path)
    assert result.shapes == []
    assert result.done == {"a.jpg": False}
    assert "under a pixel" in result.problems
