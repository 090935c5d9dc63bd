import pytest

from epviewer.records.labels import ShapeKind
from tests.support.label_files import BOX, boxes_in, write_photo
from tests.support.label_reading import read_source, write_files

SIZE = {"original_width": 60, "original_height": 40}
PLATE = {"x": 25, "y": 25, "width": 50, "height": 20, "rotation": 0, "rectanglelabels": ["plate"]}
# Label Studio's own encoder gives this for the pixels from (5, 10) to (25, 12).
BRUSH = [0, 0, 37, 128, 57, 27, 255, 9, 115, 0, 201, 255, 250, 124, 3, 39, 255, 241, 172, 176, 0]


def annotation(*values, **fields):
    return {"result": [{**SIZE, "value": value} for value in values], **fields}


def read_task(folder, image="/data/upload/1/a.jpg", **task):
    return read_source(
        write_files(folder, {"export.json": [{"id": 1, "data": {"image": image}, **task}]})
    )


@pytest.mark.parametrize(
    ("value", "kind", "box"),
    [
        (PLATE, ShapeKind.BOX, [15, 10, 45, 18]),
        (PLATE | {"height": -20}, ShapeKind.BOX, [15, 2, 45, 10]),
        (PLATE | {"rotation": 90}, ShapeKind.POLYGON, [7, 10, 15, 40]),  # about its first corner
        ({"points": [[0, 0], [50, 0], [50, 50]]}, ShapeKind.POLYGON, [0, 0, 30, 20]),
        (
            {"x": 50, "y": 50, "radiusX": 25, "radiusY": 10, "rotation": 90},
            ShapeKind.ELLIPSE,
            [26, 5, 34, 35],
        ),
        ({"x": 50, "y": 25, "width": 0.4}, ShapeKind.POINT, [30, 10, 30, 10]),
        ({"format": "rle", "rle": BRUSH}, ShapeKind.POLYGON, [5, 10, 25, 12]),
    ],
)
def test_each_kind_of_region(tmp_path, value, kind, box):
    result = read_task(tmp_path, annotations=[annotation({"labels": ["plate"]} | value)])
    (shape,) = result.shapes
    assert shape.label == "plate"
    assert shape.kind == kind
    assert shape.box == pytest.approx(box)
    assert not shape.draft
    assert result.done == {"a.jpg": True}


def test_a_damaged_region_costs_only_itself(tmp_path):
    result = read_task(tmp_path, annotations=[annotation({"rle": BRUSH[:-4]}, PLATE)])
    assert len(result.shapes) == 1
    assert result.done == {"a.jpg": False}
    assert "region 1: its brush's run lengths are damaged" in result.problems


def test_results_with_one_id_are_one_region(tmp_path):
    outline = {key: PLATE[key] for key in ("x", "y", "width", "height")}
    results = [
        {"id": "r", **SIZE, "value": outline, "score": 0.4, "origin": "prediction-changed"},
        {"id": "r", "value": outline | {"labels": ["cup"]}},
        {"id": "r", "from_name": "state", "value": outline | {"choices": ["full"]}},
        {"id": "s", "value": {"choices": ["indoors"]}},
        {"type": "relation", "from_id": "r", "to_id": "s"},
    ]
    result = read_task(tmp_path, annotations=[{"result": results}])
    (shape,) = result.shapes
    assert shape.label == "cup"
    assert not shape.draft
    assert shape.attributes == {"score": 0.4, "state": "full"}
    assert result.photos["a.jpg"].flags == {"indoors": True}


@pytest.mark.parametrize(
    ("task", "drafts", "done"),
    [
        ({"annotations": [], "predictions": [annotation(PLATE)]}, [True], False),
        ({"annotations": [], "drafts": [annotation(PLATE)], "predictions": [7]}, [True], False),
        ({"annotations": [annotation(PLATE, was_cancelled=True)]}, [], False),
        ({"annotations": []}, [], False),
        ({"annotations": [annotation()], "predictions": [annotation(PLATE)]}, [], True),
        ({"completions": [annotation(PLATE)]}, [False], True),
    ],
)
def test_only_a_submitted_annotation_finishes_a_photo(tmp_path, task, drafts, done):
    result = read_task(tmp_path, **task)
    assert [shape.draft for shape in result.shapes] == drafts
    assert result.done == {"a.jpg": done}


@pytest.mark.parametrize(("is_truth", "count"), [(False, 2), (True, 1)])
def test_one_of_several_annotators_is_taken(tmp_path, is_truth, count):
    annotations = [
        annotation(PLATE, PLATE, updated_at="2025-03-02"),
        annotation(PLATE, updated_at="2025-03-01", ground_truth=is_truth),
    ]
    result = read_task(tmp_path, annotations=annotations)
    assert len(result.shapes) == count
    assert "several annotations" in result.notes


@pytest.mark.parametrize(
    ("url", "actual"),
    [
        ("/data/upload/3/12345678-my_table.jpg", "photos/my table.jpg"),
        ("/data/upload/3/0a1b2c3d-a.jpg", "images/0a1b2c3d-a.jpg"),
        ("/data/local-files/?d=home/ana/b/s%C3%BCd+1.jpg", "b/süd+1.jpg"),
        ("https://example.com/b/a%201.jpg?signature=x/y.z", "a 1.jpg"),
        ("s3://bucket/b/a.jpg", "b/a.jpg"),
    ],
)
def test_the_photo_behind_an_address(tmp_path, url, actual):
    write_photo(tmp_path / actual)
    (photo,) = read_task(tmp_path, url, annotations=[annotation(PLATE)]).photos.values()
    assert photo.path == tmp_path / actual


def test_json_min(epviewer, tmp_path):
    write_photo(tmp_path / "a.jpg")
    plate = PLATE | SIZE | {"x": 100 * 5 / 60, "width": 100 * 20 / 60}
    first = {"picture": "/data/upload/1/a.jpg", "id": 1, "annotator": 1, "annotation_id": 1}
    rows = [
        first | {"label": [plate], "updated_at": "2025-03-02"},
        first | {"label": [plate, plate], "updated_at": "2025-03-01"},
        {"picture": "/data/upload/1/b.jpg", "id": 2, "annotator": None, "annotation_id": None},
    ]
    source = write_files(tmp_path, {"min.json": rows}) / "min.json"
    assert read_source(source).done == {"a.jpg": True, "b.jpg": False}
    code, lines = epviewer("import", tmp_path, source)
    assert code == 0
    assert "Label Studio JSON" in "".join(lines)
    assert boxes_in(tmp_path) == {"a.jpg": [("plate", *BOX)]}
