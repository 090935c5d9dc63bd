"""Splits survive every way that a source states them."""

import pytest

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.records.splits import is_held_out, split_from_name, split_role, strictest_split
from tests.support.label_files import BOX, FORMATS, write_labels, write_photo
from tests.support.label_reading import ROW, coco_content, read_source, write_files

PLATE = ("plate", *BOX)
TWO_PHOTOS = {"a.jpg": [PLATE], "b.jpg": [PLATE]}
TRAIN_AND_VAL = {"a.jpg": "train", "b.jpg": "val"}
NAMES_BY_ROLE = {
    "val": ["val2017", "dev", "Validation", "valid", "train-dev", "\uff56\uff41\uff4c"],
    "test": ["test-dev", "Testing", "holdout", "held_out", "testset"],
    "train": ["train2014", "trainval", "Training"],
    "": ["", "latest", "interval", "device", "day 1"],
}


@pytest.mark.parametrize(
    ("name", "role"),
    [(name, role) for role, names in NAMES_BY_ROLE.items() for name in names],
)
def test_what_a_split_s_name_means(name, role):
    assert split_role(name) == role
    assert is_held_out(name) == (role in ("val", "test"))


def test_a_folder_that_says_more_is_no_split():
    assert [split_from_name(name) for name in ("test_kitchen", "obj_valid_data")] == ["", "val"]


def test_the_strictest_of_several_splits():
    assert strictest_split(["", "day 1", "train", "val2017"]) == "val2017"


def write_yolo_dataset(folder, files, names=("a", "b")):
    for name in names:
        write_photo(folder / f"images/{name}.jpg")
    return write_files(folder, {f"labels/{name}.txt": ROW for name in names} | files)


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "nc: 1\ntrain: x.txt\nval: [lists/y.txt]", "x.txt": "./images/a.jpg"}
        | {"lists/y.txt": "../images/b.jpg"},
        {"train.txt": "/content/set/images/a.jpg\n", "valid.txt": "C:\\set\\images\\b.jpg\r\n"},
        {"obj.data": "train = data/x.txt\nvalid = data/y.txt", "x.txt": "data/images/a.jpg"}
        | {"y.txt": "data/images/b.jpg"},
        {"trainval.txt": "a\nb", "val.txt": "b"},
    ],
)
@pytest.mark.parametrize("source", [".", "labels"])
def test_yolo_s_lists(tmp_path, files, source):
    result = read_source(write_yolo_dataset(tmp_path, {"obj.names": "plate"} | files) / source)
    assert result.splits == TRAIN_AND_VAL
    assert result.problems == ""
    assert "two splits" not in result.notes


def test_darknet_s_own_file_can_be_imported(tmp_path):
    data = "classes = 1\nvalid = data/v.txt\nnames = data/mine.names"
    result = read_source(
        write_yolo_dataset(tmp_path, {"o.data": data, "v.txt": "b.jpg", "mine.names": "cup"})
        / "o.data"
    )
    assert result.splits == {"a.jpg": "", "b.jpg": "val"}
    assert result.categories == ["cup"]


@pytest.mark.parametrize(
    ("settings", "splits"),
    [
        ("train: images/monday\nval: images/friday", TRAIN_AND_VAL),
        ("path: /gone\ntrain: /gone/images/monday\nvalid: ../images/friday", TRAIN_AND_VAL),
        ("train: images\nval: images/friday", TRAIN_AND_VAL),
        ("train: [images/monday, images/friday]\nval: images/friday", TRAIN_AND_VAL),
        ("train: images\nval: images", {"a.jpg": "", "b.jpg": ""}),
    ],
)
def test_yaml_keys_point_at_folders_of_any_name(tmp_path, settings, splits):
    write_yolo_dataset(
        tmp_path, {"data.yaml": f"names: [plate]\n{settings}"}, ["monday/a", "friday/b"]
    )
    assert read_source(tmp_path).splits == read_source(tmp_path / "data.yaml").splits == splits


def test_a_list_does_not_reach_another_photo_of_the_same_name(tmp_path):
    write_photo(tmp_path / "other/a.jpg")
    lists = {"test.txt": "other/a.jpg\n/gone/test/b.jpg"}
    assert read_source(write_yolo_dataset(tmp_path, lists, ["a", "train/b"])).splits == {
        "a.jpg": "",
        "b.jpg": "train",
    }


def test_a_photo_that_no_list_has_is_no_background(tmp_path):
    for name in ("empty", "spare"):
        write_photo(tmp_path / f"images/{name}.jpg")
    files = {"data.yaml": "nc: 1\nval: val.txt", "val.txt": "images/a.jpg\nimages/empty.jpg"}
    assert read_source(write_yolo_dataset(tmp_path, files, ["a"])).splits == {
        "a.jpg": "val",
        "empty.jpg": "val",
    }


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("annotations/instances_val2017.json", "val"),
        ("valid/_annotations.coco.json", "val"),
        ("image_info_test-dev2017.json", "test"),
        ("holdout/annotations/all.json", "test"),
        ("val_annotations.json", "val"),
        ("test/train.json", "train"),
        ("dev/labels.json", ""),
        ("test_kitchen.json", ""),
    ],
)
def test_one_coco_file_s_name_or_folder(tmp_path, name, split):
    file = write_files(tmp_path, {name: coco_content([{}])}) / name
    assert read_source(file).splits == {"a.jpg": split}
    assert read_coco(file).photos[0].split == split


def test_dev_beside_train_is_held_out(tmp_path):
    write_files(tmp_path, {"dev/a.json": coco_content([{}]), "train/a.json": coco_content([{}])})
    assert read_source(tmp_path / "dev").splits == {"a.jpg": "val"}


@pytest.mark.parametrize("label_format", FORMATS)
@pytest.mark.parametrize("folder", ["Testing", "test/labels", "labels/test"])
def test_a_split_s_folder_is_imported_by_itself(tmp_path, label_format, folder):
    write_labels(label_format, tmp_path / folder, {"a.jpg": [PLATE]})
    assert read_source(tmp_path / folder).splits == {"a.jpg": "test"}


@pytest.mark.parametrize("label_format", FORMATS)
def test_the_photo_s_own_folder(tmp_path, label_format):
    write_labels(label_format, tmp_path, {"train/a.jpg": [PLATE], "val2017/b.jpg": [PLATE]})
    assert read_source(tmp_path).splits == TRAIN_AND_VAL


@pytest.mark.parametrize("field", ["split", "subset"])
def test_a_photo_s_field_goes_before_the_file_s_name(tmp_path, field):
    write_files(tmp_path / "coco", {"train.json": coco_content([{}], **{field: "val"})})
    write_files(tmp_path / "labelme", {"a.json": {"shapes": [], field: "val"}})
    write_files(tmp_path / "voc", {"a.xml": f"<annotation><{field}>val</{field}></annotation>"})
    assert [read_source(folder).splits for folder in tmp_path.iterdir()] == [{"a.jpg": "val"}] * 3


@pytest.mark.parametrize(
    ("sets", "splits"),
    [
        (
            {"trainval": "file0\nfile1", "val": "file1", "cat_val": "file0 -1\nfile1  1"},
            TRAIN_AND_VAL,
        ),
        ({"Training": "file0.jpg", "dev": "file1", "default": "file0\nfile1"}, TRAIN_AND_VAL),
        ({"day1": "file0", "holdout": "file1"}, {"a.jpg": "day1", "b.jpg": "test"}),
    ],
)
def test_voc_s_image_sets(tmp_path, sets, splits):
    write_labels("voc", tmp_path / "Annotations", TWO_PHOTOS)
    result = read_source(
        write_files(tmp_path, {f"ImageSets/Main/{name}.txt": sets[name] for name in sets})
    )
    assert result.splits == splits
    assert "two splits" not in result.notes


@pytest.mark.parametrize(
    ("meta", "image"),
    [
        ("", 'subset="Validation"'),
        ("<job><subset>Validation</subset></job>", ""),
        (
            "<project><tasks><task><id>4</id><subset>val</subset></task></tasks></project>",
            'task_id="4"',
        ),
    ],
)
def test_cvat_s_subsets(tmp_path, meta, image):
    text = f'<annotations><meta>{meta}</meta><image name="a.jpg" {image}/></annotations>'
    assert read_source(write_files(tmp_path, {"annotations.xml": text})).splits == {"a.jpg": "val"}


@pytest.mark.parametrize("label_format", ["yolo", "voc", "coco"])
def test_a_photo_in_two_splits_is_held_out_and_named(tmp_path, label_format):
    write_photo(tmp_path / "a.jpg")
    files = {
        "yolo": {"a.txt": ROW, "train.txt": "a.jpg", "val.txt": "a.jpg"},
        "voc": {"a.xml": "<annotation><size/></annotation>"}
        | {f"ImageSets/Main/{split}.txt": "a" for split in ("train", "val")},
        "coco": {"val.json": coco_content([{}]), "z_train.json": coco_content([{}])},
    }
    result = read_source(write_files(tmp_path, files[label_format]))
    assert result.splits == {"a.jpg": "val"}
    assert f"1 photo listed in two splits, and so held out: {tmp_path}" in result.notes
