"""Other tools' own files, and the parts of their formats that our exports never use."""

import json

import pytest

from epviewer.records.labels import Label, ShapeKind
from epviewer.records.project import CompleteLabel, PhotoEntry
from tests.support.gui_driver import stored_records
from tests.support.label_files import BOX, FORMATS, boxes_in, write_labels, write_photo

# The shapes, the photos, and those of them that have no image.
SAMPLES = {
    "coco_json/datumaro": (3, 2, 0),
    "coco_json/labelme_export": (12, 3, 0),
    "coco_json/panopticapi": (50, 2, 0),
    "cvat_xml/datumaro/export_project": (12, 6, 0),
    "cvat_xml/datumaro/export_task": (4, 2, 0),
    "labelme_json/current": (21, 3, 0),  # its __ignore__ is a shape for each of three labels
    "labelme_json/current_bbox": (2, 1, 0),
    "labelme_json/current_flags": (0, 1, 0),
    "labelme_json/v2.7.1": (3, 1, 0),
    "labelme_json/v3.16.3": (7, 1, 0),
    "labelme_json/v5.7.0": (7, 1, 0),
    "labelme_xml": (85, 10, 5),
    "voc_xml/datumaro": (3, 1, 1),
    "voc_xml/labelme_export": (2, 1, 0),
    "yolo/datumaro_seg": (2, 1, 0),
    "yolo/roboflow_box/data.yaml": (10, 2, 0),
    "yolo/roboflow_seg": (3, 3, 0),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_import_whole_and_only_once(epviewer, shared, tmp_path, name):
    for _ in range(2):
        assert epviewer("import", tmp_path, shared / "formats" / name)[0] == 0
        hashes = [entry.hash for entry in stored_records(tmp_path, PhotoEntry)]
        assert (len(stored_records(tmp_path)), len(hashes), hashes.count(None)) == SAMPLES[name]


@pytest.mark.slow
def test_the_same_boxes_in_five_formats_agree(epviewer, shared, tmp_path):
    boxes_by_format = []
    images = shared / "formats/voc_xml/padilla"
    for label_format in ("voc_xml", "yolo", "coco_json", "cvat_xml", "labelme_json"):
        for project in (tmp_path / f"{label_format}.epv", tmp_path / "all.epv"):
            epviewer(
                "import", project, shared / "formats" / label_format / "padilla", "--images", images
            )
        boxes = boxes_in(tmp_path / f"{label_format}.epv")
        boxes_by_format.append(
            {name: sorted(boxes[name]) for name in boxes if (tmp_path / name).exists()}
        )
    assert boxes_by_format[1:] == boxes_by_format[:1] * 4
    assert [len(boxes) for boxes in boxes_by_format[0].values()] == [1, 4]
    assert len(stored_records(tmp_path / "all.epv")) == 273


def test_a_folder_of_two_formats_asks_which(epviewer, tmp_path):
    write_photo(tmp_path / "a.jpg")
    for label_format in ("voc", "yolo"):
        write_labels(label_format, tmp_path, {"a.jpg": [(label_format, *BOX)]})
    code, (line,) = epviewer("import", tmp_path, tmp_path)
    assert code == 1
    assert "yolo and voc" in line
    code, (line,) = epviewer("import", tmp_path, tmp_path / "file0.xml", "--format", "cvat")
    assert code == 1
    assert "not CVAT XML, but Pascal VOC" in line
    assert epviewer("import", tmp_path, tmp_path, "--format", "voc")[0] == 0
    assert boxes_in(tmp_path) == {"a.jpg": [("voc", *BOX)]}


def test_cvat_s_rarer_shapes(epviewer, tmp_path):
    write_photo(tmp_path / "images/a.jpg")
    (tmp_path / "annotations.xml").write_text(
        """<annotations><meta><job><labels><label><name>a</name><color>#AA0000</color></label>
        <label><name>b</name><attributes><attribute><name>c</name></attribute></attributes></label>
        <label><name>indoors</name><type>tag</type></label><label><name>d</name></label>
        </labels></job></meta><image name="a.jpg" width="60" height="40">
        <box label="a" xtl="10" ytl="18" xbr="30" ybr="22" rotation="90"/>
        <ellipse label="a" cx="30" cy="20" rx="10" ry="4" rotation="45"/>
        <mask label="a" rle="1, 3, 4" left="7" top="9" width="4" height="2"/>
        <skeleton label="a"><points points="1,2" outside="0"/><points points="0,0" outside="1"/>
        </skeleton><tag label="indoors"/><cuboid label="a"/></image></annotations>"""
    )
    code, lines = epviewer("import", tmp_path, tmp_path)
    assert code == 1
    assert "no shape like a cuboid" in lines[0]
    box, ellipse, mask, skeleton = stored_records(tmp_path)
    assert box.kind == ShapeKind.POLYGON
    assert box.box == pytest.approx([18, 10, 22, 30])
    assert ellipse.parts[0][0] == pytest.approx((30 + 50**0.5, 20 + 50**0.5))  # clockwise
    assert mask.extent.tolist() == [8, 9, 11, 10]
    assert skeleton.parts == (((1, 2),),)
    assert [complete.label for complete in stored_records(tmp_path, CompleteLabel)] == ["b", "d"]
    assert stored_records(tmp_path, Label)[0].colour == "#aa0000"


def test_yolo_s_backgrounds_predictions_and_poses(epviewer, tmp_path):
    for name in "abc":
        write_photo(tmp_path / f"set/images/valid/{name}.jpg")
    labels = tmp_path / "set/labels/valid"
    labels.mkdir(parents=True)
    (tmp_path / "set/data.yaml").write_text("names:\n  0: no\n  1: 1.10\nkpt_shape: [2, 2]")
    (labels / "a.txt").write_text("1 0.5 0.5 0.5 0.5 0.1 0.1 0.2 0.2\n7 0.5 0.5 0.1 0.1\n")
    (labels / "b.txt").write_text("0 30 20 10 10\n")
    code, lines = epviewer("import", tmp_path, tmp_path / "set")
    assert code == 1
    assert "no class 7" in lines[0]
    assert "not shares" in lines[1]
    assert boxes_in(tmp_path) == {"set/images/valid/a.jpg": [("1.10", 15, 10, 45, 30)]}
    entries = [(entry.split, entry.done) for entry in stored_records(tmp_path, PhotoEntry)]
    assert entries == [("val", False), ("val", False), ("val", True)]
    (tmp_path / "set/labels/train").mkdir()
    (tmp_path / "set/labels/train/d.txt").write_text("0 0.5 0.5 0.5 0.5")
    epviewer("import", tmp_path / "one split.epv", tmp_path / "set/labels/train")
    assert len(stored_records(tmp_path / "one split.epv", PhotoEntry)) == 1
    (labels / "c.txt").write_text("0 0.5 0.5 0.5 0.5 0.8\n")
    epviewer("import", tmp_path / "b.epv", labels / "c.txt")
    assert [(shape.label, shape.draft) for shape in stored_records(tmp_path / "b.epv")] == [
        ("no", True)
    ]
    assert stored_records(tmp_path / "b.epv", CompleteLabel) == []


def test_a_crowd_s_run_lengths_become_its_outline(epviewer, tmp_path):
    (source,) = write_labels(
        "coco", tmp_path, {write_photo(tmp_path / "a.jpg").name: [("plate", *BOX)]}
    )
    content = json.loads(source.read_bytes())
    rle = {"size": [40, 60], "counts": [5 * 40 + 10, *[8, 32] * 19, 8, 22 + 35 * 40]}
    content["annotations"][0] |= {"segmentation": rle, "iscrowd": 1, "bbox": None}
    source.write_text(json.dumps(content))
    epviewer("import", tmp_path, source)
    (shape,) = stored_records(tmp_path)
    assert shape.is_crowd
    assert sorted(shape.parts[0]) == [(5, 10), (5, 18), (25, 10), (25, 18)]


def test_a_detection_list_needs_ids_that_mean_one_thing(epviewer, tmp_path):
    names = [write_photo(tmp_path / "set" / name).name for name in ("b.jpg", "a.jpg", "c.jpg")]
    (id_file,) = write_labels("coco", tmp_path / "set", {name: [("plate", *BOX)] for name in names})
    detection_list = tmp_path / "runs/found.json"
    detection_list.parent.mkdir()
    detection_list.write_text(
        json.dumps([{"image_id": 1, "category_id": 0, "bbox": [1, 1, 2, 2], "score": 1}])
    )
    project = tmp_path / "a.epv"
    code, (line,) = epviewer("import", project, detection_list)
    assert code == 1
    assert "--ids" in line
    epviewer("import", project, id_file)
    assert epviewer("import", project, detection_list)[0] == 0
    assert [shape.photo for shape in stored_records(project) if shape.draft] == ["set/a.jpg"]

    write_labels("coco", detection_list.parent, {name: [("plate", *BOX)] for name in names[1:]})
    code, (line,) = epviewer("import", project, detection_list)
    assert code == 1
    assert "several" in line
    assert epviewer("import", tmp_path / "b.epv", detection_list, "--ids", id_file)[0] == 0
    (entry,) = stored_records(tmp_path / "b.epv", PhotoEntry)
    assert entry.path == "set/a.jpg"
    assert not entry.done


def test_the_yaml_that_is_named_gives_the_classes_and_the_folder(epviewer, tmp_path):
    for name in "ab":
        write_photo(tmp_path / f"sets/{name}/images/train/1.jpg")
        label_folder = tmp_path / f"sets/{name}/labels/train"
        _, data_yaml = write_labels("yolo", label_folder, {"1.jpg": [("x", *BOX)]})
        data_yaml.unlink()
        (tmp_path / f"{name}.yaml").write_text(
            f"path: sets/{name}\ntrain: images/train\nnames: [{name}]"
        )
    for project, source in (("1.epv", "b.yaml"), ("2.epv", "sets/b")):
        assert epviewer("import", tmp_path / project, tmp_path / source)[0] == 0
        assert boxes_in(tmp_path / project) == {"sets/b/images/train/1.jpg": [("b", *BOX)]}
    (tmp_path / "c.yaml").write_text("names: [c]")
    code, (line,) = epviewer("import", tmp_path, tmp_path / "sets/b")
    assert code == 1
    assert "b.yaml or c.yaml" in line


@pytest.mark.parametrize("label_format", FORMATS)
def test_tasks_that_number_their_photos_alike_are_kept_apart(epviewer, tmp_path, label_format):
    for task in ("t1", "t2"):
        write_photo(tmp_path / f"photos/{task}/0.jpg")
        write_labels(
            label_format, tmp_path / f"tasks/{task}/annotations", {"0.jpg": [(task, *BOX)]}
        )
    epviewer("import", tmp_path, tmp_path / "tasks", "--images", tmp_path / "photos")
    assert boxes_in(tmp_path) == {f"photos/{task}/0.jpg": [(task, *BOX)] for task in ("t1", "t2")}


def test_coco_s_files_for_one_split_share_its_photos(epviewer, tmp_path):
    write_photo(tmp_path / "val2017/1.jpg")
    for kind in ("instances", "person_keypoints"):
        (file,) = write_labels("coco", tmp_path / "annotations", {"1.jpg": [("person", *BOX)]})
        file.rename(file.with_name(f"{kind}_val2017.json"))
    epviewer("import", tmp_path, tmp_path)
    assert boxes_in(tmp_path) == {"val2017/1.jpg": [("person", *BOX)]}


def test_a_damaged_yolo_file_is_no_empty_photo(epviewer, tmp_path):
    for split, row in (("train", "0 0.5 0.5 0.1 0.1"), ("val", "0 0.5")):
        write_photo(tmp_path / f"images/{split}/a.jpg")
        (tmp_path / "labels" / split).mkdir(parents=True)
        (tmp_path / f"labels/{split}/a.txt").write_text(row)
    (tmp_path / "data.yaml").write_text("names: [plate]")
    assert epviewer("import", tmp_path, tmp_path)[0] == 1
    assert [entry.done for entry in stored_records(tmp_path, PhotoEntry)] == [True, False]
