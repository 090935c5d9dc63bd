import json

import pytest

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.records.ground_truth import to_ground_truth
from epviewer.util.errors import UserError


def coco_content(**changes):
    return {
        "categories": [{"id": 0, "name": " Wine_Glass\n"}, {"id": "7", "name": "dining table"}],
        "images": [
            {
                "id": 0,
                "file_name": "süd\\a.jpg",
                "width": 200,
                "height": 100,
                "unlabelled": ["Plate"],
            }
        ],
        "annotations": [
            {"image_id": "0", "category_id": 0.0, "bbox": [30, 40, -20, 10]},
            {"image_id": 0, "category_id": 7, "segmentation": [[0, 50, 200, 50, 100, 100]]},
            {
                "image_id": 0,
                "category_id": 0,
                "bbox": [190, 0, 40, 20],
                "iscrowd": 1,
                "segmentation": {},
            },
        ],
    } | changes


def write_coco_file(folder, content, encoding="utf-8"):
    path = folder / "instances_train.json"
    text = json.dumps(content, ensure_ascii=False, indent=1)
    path.write_text(text, encoding=encoding, newline="\r\n")
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_labels_reach_the_model_s_categories_however_they_are_written(tmp_path, priors, encoding):
    labels = read_coco(write_coco_file(tmp_path, coco_content(), encoding))
    ground_truth = to_ground_truth(labels.photos[0], priors.categories, priors.table_labels)
    assert labels.problems == []
    assert ground_truth.path == tmp_path / "train/süd/a.jpg"
    assert (ground_truth.boxes * 200).round(6).tolist() == [[10, 90, 30, 100], [190, 50, 200, 70]]
    assert ground_truth.categories.tolist() == [2, 2]
    assert ground_truth.is_ignored.tolist() == [False, True]
    assert ground_truth.is_complete.tolist() == [False, True, True, True]
    assert (ground_truth.tables[0] * 200).tolist() == [[0, 100], [200, 100], [100, 150]]


@pytest.mark.parametrize("folder", ["annotations/train", "annotations/images", "images/train"])
def test_photos_are_found_in_the_usual_folders(tmp_path, folder):
    photo = tmp_path / folder / "süd/a.jpg"
    photo.parent.mkdir(parents=True)
    photo.touch()
    (tmp_path / "annotations").mkdir(exist_ok=True)
    path = write_coco_file(tmp_path / "annotations", coco_content())
    assert read_coco(path).photos[0].path == photo
    assert read_coco(path, tmp_path / "far").photos[0].path == tmp_path / "far/train/süd/a.jpg"


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ({"bbox": [0, 0, float("nan"), 1]}, "finite"),
        ({"bbox": [1, 2, 3]}, "four numbers"),
        ({"bbox": None}, "neither a box nor a polygon"),
        ({"image_id": 5}, "no image has the id 5"),
        ({"category_id": 5}, "no category has the id 5"),
        ({"segmentation": [[1, 2, 3]]}, "odd number"),
    ],
)
def test_a_bad_annotation_is_named_and_the_others_load(tmp_path, damage, reason):
    content = coco_content()
    content["annotations"][0] |= damage
    labels = read_coco(write_coco_file(tmp_path, content))
    (problem,) = labels.problems
    assert "annotations[0]" in problem
    assert reason in problem
    assert len(labels.photos[0].shapes) == 2
    assert ("Wine_Glass" in labels.photos[0].unlabelled) != ("image_id" in damage)


@pytest.mark.parametrize(
    ("content", "encoding", "reason"),
    [
        (coco_content(), "utf-16", "not UTF-8"),
        (coco_content(), "cp1252", "not UTF-8"),
        ([{"image_id": 1, "score": 0.5}], "utf-8", "not a COCO file"),
        (coco_content(images=coco_content()["images"] * 2), "utf-8", "two images have the id 0"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(
    tmp_path, content, encoding, reason
):
    with pytest.raises(UserError, match=f"instances_train.json: .*{reason}"):
        read_coco(write_coco_file(tmp_path, content, encoding))


def test_a_truncated_file_is_named(tmp_path):
    path = write_coco_file(tmp_path, coco_content())
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="not valid JSON"):
        read_coco(path)


def test_other_tools_files_are_read_whole(shared):
    paths = sorted((shared / "formats/coco_json").rglob("*.json"))
    assert len(paths) >= 5
    for path in paths:
        labels = read_coco(path)
        raw = json.loads(path.read_bytes())
        assert labels.problems == []
        assert sum(len(photo.shapes) for photo in labels.photos) == len(raw["annotations"])


@pytest.mark.parametrize(
    ("outline", "kind"),
    [
        ([10, 20, 40, 20, 40, 30, 10, 30], "box"),
        ([40, 30, 40, 20, 10, 20, 10, 30, 40, 30], "box"),
        ([10, 20, 40, 30, 40, 20, 10, 30], "polygon"),  # a bow-tie
        ([10, 20, 40, 20, 40, 29, 10, 30], "polygon"),
    ],
)
def test_an_outline_that_only_repeats_the_bbox_is_a_box(tmp_path, outline, kind):
    box = {"image_id": 0, "category_id": 0, "bbox": [10, 20, 30, 10], "segmentation": [outline]}
    (shape,) = (
        read_coco(write_coco_file(tmp_path, coco_content(annotations=[box]))).photos[0].shapes
    )
    assert shape.kind == kind
    assert shape.box.tolist() == [10, 20, 40, 30]


def test_a_photo_that_has_only_an_address_is_found_by_its_end(tmp_path):
    (tmp_path / "7.jpg").touch()
    images = [{"id": 0, "coco_url": "http://example.com/train2017/7.jpg"}]
    labels = read_coco(write_coco_file(tmp_path, coco_content(images=images)))
    assert labels.photos[0].path == tmp_path / "7.jpg"
    assert labels.categories == ["Wine_Glass", "dining table"]


def test_photos_of_results_share_one_list_of_incomplete_labels(tmp_path):
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(2)]
    first, second = read_coco(
        write_coco_file(tmp_path, coco_content(images=images, annotations=[]))
    ).photos
    assert first.unlabelled.names is second.unlabelled.names
