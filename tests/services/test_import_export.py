import json
import shutil
from dataclasses import replace

import numpy as np
import pycocotools.coco
import pytest
from PIL import Image, ImageOps

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.geometry import polygons
from epviewer.geometry.camera import project_points
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import Label, PlaneAnnotation
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from tests.support.gui_driver import stored_records
from tests.support.paths import RELEASED_PROJECTS


def coco_file(folder, *annotations, name="a2.png", size=(640, 480), categories=("plate",)):
    image = {"id": 0, "file_name": name, "width": size[0], "height": size[1]}
    content = {
        "images": [image],
        "annotations": [
            {"image_id": 0, "category_id": 0} | annotation for annotation in annotations
        ],
        "categories": [{"id": index, "name": name} for index, name in enumerate(categories)],
    }
    (folder / "in.json").write_text(json.dumps(content))
    return folder / "in.json"


@pytest.fixture
def exported(epviewer, tmp_path):
    def export(project):
        out = tmp_path / "out/o.json"
        assert epviewer("export", project, out, "--format", "coco", "--force")[0] == 0
        return json.loads(out.read_bytes())

    return export


def test_a_triangle_is_exported_as_coco_wants_it(epviewer, folder, exported, tmp_path):
    triangle = {"segmentation": [0, 0, 10, 0, 0, 10], "id": 0}
    assert epviewer("import", folder, coco_file(folder, triangle))[0] == 0
    (annotation,) = exported(folder)["annotations"]
    assert [annotation[key] for key in ("id", "image_id", "category_id", "area")] == [1, 1, 1, 50]
    assert annotation["bbox"] == [0, 0, 10, 10]
    assert annotation["segmentation"] == [[0, 0, 10, 0, 0, 10]]
    coco = pycocotools.coco.COCO(tmp_path / "out/o.json")
    assert 40 < coco.annToMask(coco.anns[1]).sum() < 60
    assert read_coco(tmp_path / "out/o.json").photos[0].path.samefile(folder / "a2.png")


def test_everything_but_drafts_survives_export_and_import(epviewer, exported, tmp_path):
    first = shutil.copytree(RELEASED_PROJECTS, tmp_path / "p") / "format-1.epv"
    (image,) = exported(first)["images"]
    assert (image["unlabelled"], image["split"], image["metric"]) == (["Löffel"], "val", True)
    rectified = project_points(
        np.linalg.inv(image["homography"]),
        np.array(stored_records(first, PlaneAnnotation)[0].corners),
    )
    assert rectified == pytest.approx(polygons.rectangle(1.2, 2 * rectified[2, 1]))

    second = tmp_path / "p/second.epv"
    assert epviewer("import", second, tmp_path / "out/o.json")[0] == 0
    for record_type in (PlaneAnnotation, CompleteLabel):
        assert stored_records(second, record_type) == stored_records(first, record_type)
    ours, theirs = (
        [
            (shape.label, shape.kind, shape.parts, shape.attributes, shape.maker)
            for shape in stored_records(path)
            if not shape.draft
        ]
        for path in (first, second)
    )
    assert ours == theirs
    assert "homography" not in stored_records(second, PhotoEntry)[0].attributes  # it is derived
    before = stored_records(first)
    epviewer("import", first, tmp_path / "out/o.json")
    assert stored_records(first) == before


def test_importing_twice_adds_nothing_even_after_an_edit(epviewer, folder):
    source = coco_file(folder, *[{"bbox": [1, 2, 30, 40]}] * 2)
    epviewer("import", folder, source)
    shape, _ = stored_records(folder)
    with Project.open(folder / "labels.epv") as project:
        project.apply(Edit("", (RecordChange(shape, shape.translated(np.ones(2))),)))
    for name in ("a2.png", "renamed.png"):
        (folder / "a2.png").rename(folder / name)
        code, lines = epviewer("import", folder, source)
        assert (code, [shape.photo for shape in stored_records(folder)]) == (0, [name] * 2)
        assert "2 were there already" in lines[-1]


def test_spellings_and_synonyms_give_one_label(epviewer, folder):
    epviewer("import", folder, coco_file(folder))
    (label,) = stored_records(folder, Label)
    with Project.open(folder / "labels.epv") as project:
        project.apply(Edit("", (RecordChange(label, replace(label, synonyms=("dish",))),)))
    boxes = [{"category_id": index, "bbox": [index, 0, 9, 9]} for index in range(3)]
    epviewer("import", folder, coco_file(folder, *boxes, categories=("Plate", " plate\n", "DISH")))
    assert [shape.label for shape in stored_records(folder)] == ["plate"] * 3
    assert len(stored_records(folder, Label)) == 1


def test_a_detector_s_results_are_drafts_and_no_training_labels(epviewer, folder, exported, priors):
    source = coco_file(folder, {"bbox": [1, 2, 30, 40], "score": 0.3})
    epviewer("import", folder, source)
    assert [shape.draft for shape in stored_records(folder)] == [True]
    assert exported(folder)["images"] == []
    ground_truth = to_ground_truth(
        read_coco(source).photos[0], priors.categories, priors.table_labels
    )
    assert (len(ground_truth.boxes), ground_truth.is_complete[0]) == (0, False)


def test_labels_wait_for_a_photo_that_is_not_found(epviewer, folder, tmp_path, exported):
    (tmp_path / "labels").mkdir()
    source = coco_file(tmp_path / "labels", {"bbox": [1, 2, 30, 40]})
    project = tmp_path / "a.epv"
    code, lines = epviewer("import", project, source)
    assert (code, "1 photo not found" in lines[0]) == (0, True)
    assert epviewer("check", project)[0] == 1
    assert epviewer("import", project, source, "--images", folder)[0] == 0
    assert [shape.photo for shape in stored_records(project)] == ["photos/a2.png"]
    (folder / "a2.png").rename(folder / "süd/c.png")
    assert epviewer("check", project)[0] == 0
    assert exported(project)["images"][0]["file_name"] == "photos/süd/c.png"


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("orientation", range(5, 9))
def test_labels_made_before_exif_orientation_are_oriented_with_the_photo(
    epviewer, tmp_path, orientation, late
):
    image = Image.new("L", (60, 40))
    exif = Image.Exif()
    image.paste(255, (5, 10, 25, 18))
    exif[0x112] = orientation
    image.save(tmp_path / "t.png", exif=exif)
    source = coco_file(tmp_path, {"bbox": [5, 10, 20, 8]}, name="t.png", size=(60, 40))
    if late:  # the photo is not found at first
        epviewer("import", tmp_path, source, "--images", tmp_path.parent)
    code, lines = epviewer("import", tmp_path, source)
    assert (code, "turned upright" in lines[0]) == (0, True)
    assert (len(stored_records(tmp_path)), epviewer("check", tmp_path)[0]) == (1, 0)
    with Image.open(tmp_path / "t.png") as saved:
        assert tuple(stored_records(tmp_path)[0].box) == ImageOps.exif_transpose(saved).getbbox()


def test_bad_entries_are_named_and_mistaken_arguments_lose_nothing(epviewer, folder):
    source = coco_file(folder, {"bbox": [1, 2, 3]}, {"bbox": [1, 2, 3, 4], "odd": float("nan")})
    code, lines = epviewer("import", folder, source)
    assert (code, "annotations[0]" in lines[0], len(stored_records(folder))) == (1, True, 1)
    code, lines = epviewer("import", folder, coco_file(folder, name="a10.png", size=(64, 48)))
    assert (code, "set aside" in lines[0], len(stored_records(folder, PhotoEntry))) == (1, True, 1)
    before = {path: path.read_bytes() for path in folder.glob("[!.]*.*")}
    for arguments in (
        ["export", folder, folder / "labels.epv"],
        ["export", folder, folder / "a2.png"],
        ["export", folder / "none.epv", folder / "in.json"],
        ["import", source, folder / "labels.epv"],
        ["import", folder / "new.epv", folder / "a2.png"],
    ):
        code, (_,) = epviewer(*arguments)
        assert code == 1
    assert {path: path.read_bytes() for path in folder.glob("[!.]*.*")} == before


@pytest.mark.parametrize(
    "name",
    [
        "photos/val.json",
        "photos/train.json",
        "formats/coco_json/labelme_export/annotations.json",
        "formats/coco_json/panopticapi/panoptic_coco_detection_format.json",
        "formats/coco_json/datumaro/annotations/instances_val.json",
    ],
)
@pytest.mark.slow
def test_real_files_come_back_as_they_went_in(epviewer, shared, tmp_path, exported, name):
    def by_photo(coco):
        names = {category["id"]: category["name"] for category in coco["categories"]}
        photos = {image["id"]: (image["file_name"], []) for image in coco["images"]}
        for annotation in coco["annotations"]:
            ignored = bool(annotation.get("ignore"))  # which pycocotools honours only in a crowd
            fields = (
                names[annotation["category_id"]],
                ignored or bool(annotation.get("iscrowd")),
                ignored,
            )
            x, y, width, height = annotation["bbox"]
            right, bottom = round(x + width, 4), round(y + height, 4)
            outlines = annotation.get("segmentation") or [
                [x, y, right, y, right, bottom, x, bottom]
            ]
            shape = np.round(annotation["bbox"], 3).tolist(), outlines, annotation["area"]
            photos[annotation["image_id"]][1].append((*fields, *shape))
        return dict(photos.values())

    def is_within(outlines, frame):
        points = np.concatenate(outlines).reshape(-1, 2)
        return (points >= 0).all() and (points <= frame).all()

    epviewer("import", tmp_path / "a.epv", shared / name)
    given = json.loads((shared / name).read_bytes(), parse_float=lambda text: round(float(text), 4))
    returned = json.loads(
        json.dumps(exported(tmp_path / "a.epv")), parse_float=lambda text: round(float(text), 4)
    )
    frames = {image["file_name"]: (image["width"], image["height"]) for image in given["images"]}
    returned_shapes = by_photo(returned)
    assert returned_shapes.keys() == frames.keys()
    for photo, given_shapes in by_photo(given).items():
        for after, before in zip(returned_shapes[photo], given_shapes, strict=True):
            outlines = before[4]
            is_polygon = isinstance(outlines, list)
            if not is_polygon or is_within(outlines, frames[photo]):
                assert after == before
            else:  # an export cuts it at the edge
                assert after[:3] == before[:3]
                assert after[3] == pytest.approx(before[3], abs=1)
                assert is_within(after[4], frames[photo])


def test_absent_photos_of_one_name_from_two_files_are_kept_apart(epviewer, tmp_path):
    project = tmp_path / "a.epv"
    for left, split in enumerate(("train", "val")):
        coco_file(tmp_path, {"bbox": [left, 0, 9, 9]}).rename(tmp_path / f"{split}.json")
        epviewer("import", project, tmp_path / f"{split}.json")
    for colour, split in (("red", "val"), ("blue", "train")):
        images = tmp_path / f"far/{split}"
        images.mkdir(parents=True)
        Image.new("RGB", (640, 480), colour).save(images / "a2.png")
        epviewer("import", project, tmp_path / f"{split}.json", "--images", images)
    left_edges = {shape.photo: shape.box[0] for shape in stored_records(project)}
    assert left_edges == {"far/train/a2.png": 0, "far/val/a2.png": 1}
    assert len(stored_records(project)) == 2


def test_a_resized_photo_is_left_out_of_an_export_and_named(epviewer, folder):
    epviewer("import", folder, coco_file(folder, {"bbox": [1, 2, 30, 40]}))
    Image.new("RGB", (320, 240)).save(folder / "a2.png")
    code, lines = epviewer("export", folder, folder / "out.json")
    assert (code, "a2.png: upright it is 320 x 240" in lines[0]) == (1, True)
    assert json.loads((folder / "out.json").read_bytes())["annotations"] == []
