"""pycocotools, torchvision and YOLO's trainers take our exports for what they mean."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
import yaml
from PIL import ExifTags, Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from epviewer.cli.projects import run_export
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.labels.yolo.yolo_writer import can_write_shape
from epviewer.geometry import polygons
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape, ShapeKind, as_points, box_shape
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.services.requests import ExportRequest
from epviewer.store.edits import Edit
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.gui_driver import stored_records
from tests.support.heic_files import copy_heic
from tests.support.label_files import FORMATS, project_with, write_photo

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools with NumPy 2

BOX = box_shape("plate", np.array([5.25, 10.5, 25.75, 18.125]))
IGNORED = box_shape("plate", np.array([30, 2, 50, 12]), attributes={"ignore": 1})
CROWD = box_shape("plate", np.array([30, 20, 50, 30]), attributes={"iscrowd": 1})
LINE = Shape("plate", ShapeKind.POLYLINE, (((2, 30), (20, 30)),))
POINT = Shape("plate", ShapeKind.POINT, (((55.5, 35.5),),))
TINY = box_shape("plate", np.array([1.1, 1.1, 1.3, 1.3]))


def project_of(folder, *shapes):
    return project_with(folder / "in/labels.epv", {write_photo(folder / "in/a.png"): list(shapes)})


def geometry_and_attributes(shapes):
    return [(shape.kind, shape.parts, shape.attributes, shape.original) for shape in shapes]


def write_oriented_photo(path, orientation):
    """Upright it is black, but for a white box at 8, 16, 24, 32."""
    if path.suffix == ".heic":
        return copy_heic(f"white-box-{orientation}", path)
    upright = Image.new("RGB", (64, 48))
    upright.paste("white", (8, 16, 24, 32))
    undo = {1: None, 2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 6: "ROTATE_90", 8: "ROTATE_270"}
    image = upright.transpose(Image.Transpose[undo[orientation]]) if undo[orientation] else upright
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif.tobytes())
    return path


def white_box(image):
    return list(image.convert("L").point(lambda value: 255 * (value > 128)).getbbox())


@pytest.fixture
def oriented_project(tmp_path):
    names = {"a.jpg": 1, "b.JPG": 6, "c.png": 3, "d.jpeg": 8, "e.webp": 2, "f.heic": 6, "g.tif": 6}
    white = [box_shape("plate", np.array([8, 16, 24, 32]))]
    photos = {
        write_oriented_photo(tmp_path / "in" / name, orientation): white
        for name, orientation in names.items()
    }
    return project_with(tmp_path / "in/labels.epv", photos)


def test_a_perfect_detector_scores_one_and_everything_has_a_mask(epviewer, tmp_path):
    project = project_of(tmp_path, BOX, IGNORED, CROWD, LINE, POINT)
    epviewer("export", project, tmp_path / "o.json")
    coco = COCO(tmp_path / "o.json")
    areas = [coco.annToMask(annotation).sum() for annotation in coco.anns.values()]
    assert areas == pytest.approx([20.5 * 7.625, 200, 200, 18, 1], rel=0.1)
    fields = "image_id", "category_id", "bbox"
    detections = [{name: coco.anns[n][name] for name in fields} | {"score": 1} for n in (1, 4, 5)]
    scoring = COCOeval(coco, coco.loadRes(detections), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("label_format", ["coco", "voc"])
def test_substitutes_come_back_as_exactly_what_they_were(epviewer, tmp_path, label_format):
    both = replace(BOX, attributes={"ignore": 1, "iscrowd": 1})
    shapes = BOX, IGNORED, both, LINE, POINT, TINY
    epviewer(
        "export", project_of(tmp_path, *shapes), tmp_path / "out.json", "--format", label_format
    )
    assert epviewer("import", tmp_path / "new.epv", tmp_path / "out.json")[0] == 0
    assert geometry_and_attributes(stored_records(tmp_path / "new.epv")) == geometry_and_attributes(
        shapes
    )


MOVED = (7, 11), (27, 19)
TRIANGLE = (1, 1), (9, 1), (1, 9)


@pytest.mark.parametrize("shape", [BOX, LINE])
@pytest.mark.parametrize(
    ("change", "kind", "points"),
    [
        ({"bbox": [7, 11, 20, 8]}, ShapeKind.BOX, MOVED),
        ({"segmentation": [[27, 11, 7, 11, 7, 19, 27, 19]]}, ShapeKind.BOX, MOVED),
        ({"segmentation": [], "bbox": [7, 11, 20, 8]}, ShapeKind.BOX, MOVED),
        ({"segmentation": [[1, 1, 9, 1, 1, 9]]}, ShapeKind.POLYGON, TRIANGLE),
    ],
)
def test_the_field_that_another_tool_changed_wins(epviewer, tmp_path, shape, change, kind, points):
    out = tmp_path / "o.json"
    epviewer("export", project_of(tmp_path, shape), out)
    content = json.loads(out.read_text())
    content["annotations"][0] |= change
    out.write_text(json.dumps(content))
    epviewer("import", tmp_path / "new.epv", out)
    assert geometry_and_attributes(stored_records(tmp_path / "new.epv")) == [
        (kind, (points,), {}, {})
    ]


def test_a_voc_box_that_was_moved_by_one_pixel_is_changed(epviewer, tmp_path):
    epviewer("export", project_of(tmp_path, BOX), tmp_path / "voc", "--format", "voc")
    file = tmp_path / "voc/Annotations/a.xml"
    file.write_text(file.read_text().replace("<xmin>5<", "<xmin>6<"))
    epviewer("import", tmp_path / "new.epv", tmp_path / "voc")
    assert stored_records(tmp_path / "new.epv")[0].box.tolist() == [6, 11, 26, 18]


@pytest.mark.slow
def test_torchvision_reads_our_voc(epviewer, tmp_path, oriented_project):
    from torchvision import datasets

    out = tmp_path / "VOCdevkit/VOC2012"
    assert epviewer("export", oriented_project, out, "--format", "voc")[0] == 0
    voc = datasets.VOCDetection(tmp_path, image_set="train")
    wrapped = datasets.wrap_dataset_for_transforms_v2(voc, target_keys=["boxes"])
    assert len(wrapped) == 7
    for image, target in wrapped:
        assert target["boxes"].tolist() == [white_box(image)]


@pytest.mark.slow
def test_torchvision_sees_oriented_photos_as_our_coco_does(epviewer, tmp_path, oriented_project):
    from torchvision import datasets

    out = tmp_path / "out/o.json"
    code, lines = epviewer("export", oriented_project, out)
    assert code == 0
    assert "o-images" in "".join(lines)
    root = out.parent / json.loads(out.read_text())["info"]["images"]
    coco = datasets.CocoDetection(root, out)
    wrapped = datasets.wrap_dataset_for_transforms_v2(coco, target_keys=["boxes", "masks"])
    assert len(wrapped) == 7
    for image, target in wrapped:
        assert target["boxes"].tolist() == [white_box(image)]
        assert target["masks"].sum() == 16 * 16


def test_coco_copies_photos_only_where_it_must_and_may(epviewer, tmp_path, oriented_project):
    lines = epviewer("export", oriented_project, tmp_path / "out/a.json", "--no-photos")[1]
    assert "torchvision would misread" in "".join(lines)
    epviewer("export", project_of(tmp_path / "plain", BOX), tmp_path / "out/b.json")
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == ["a.json", "b.json"]


@pytest.mark.parametrize("label_format", FORMATS)
def test_upright_copies_come_back_onto_their_originals(
    epviewer, tmp_path, oriented_project, label_format
):
    shapes_before = stored_records(oriented_project)
    paths_before = [entry.path for entry in stored_records(oriented_project, PhotoEntry)]
    epviewer("export", oriented_project, tmp_path / "out/o", "--format", label_format)
    copies = [
        path
        for path in (tmp_path / "out").rglob("[a-g].*")
        if path.suffix[1:] not in "xml txt json"
    ]
    assert [white_box(Image.open(copy)) for copy in copies] == [[8, 16, 24, 32]] * 7
    assert epviewer("import", oriented_project, tmp_path / "out/o")[0] == 0
    assert stored_records(oriented_project) == shapes_before
    assert [entry.path for entry in stored_records(oriented_project, PhotoEntry)] == paths_before


def test_labelme_files_beside_oriented_photos_leave_those_alone(epviewer, oriented_project):
    folder = oriented_project.parent
    before = {path: path.read_bytes() for path in folder.glob("?.*")}
    assert epviewer("export", oriented_project, folder, "--format", "labelme")[0] == 0
    assert {path: path.read_bytes() for path in before} == before
    assert json.loads((folder / "b.json").read_text())["imagePath"] == "b.JPG"


@pytest.fixture
def half_done(tmp_path):
    draft = replace(BOX, draft=True)
    photos = {
        "begun": ([BOX], {"done": False}),
        "crowded": [CROWD],
        "drafted": ([draft], {"done": False}),
        "empty": [],
        "full": [BOX, CROWD],
    }
    files = {write_photo(tmp_path / f"in/{name}.jpg"): given for name, given in photos.items()}
    return project_with(tmp_path / "in/labels.epv", files)


def test_yolo_has_an_empty_file_only_for_a_photo_that_is_empty(epviewer, tmp_path, half_done):
    output = "\n".join(epviewer("export", half_done, tmp_path / "out", "--format", "yolo")[1])
    labels = (tmp_path / "out/labels").iterdir()
    assert {file.stem: file.read_text().count("\n") for file in labels} == {"empty": 0, "full": 1}
    assert sorted(file.stem for file in (tmp_path / "out/images").iterdir()) == ["empty", "full"]
    assert "not done, which YOLO cannot say: begun.jpg" in output
    assert "only crowds" in output


def test_voc_lists_only_photos_that_are_done(epviewer, tmp_path, half_done):
    epviewer("export", half_done, tmp_path / "out", "--format", "voc")
    (listed,) = (tmp_path / "out/ImageSets/Main").iterdir()
    assert listed.name == "train.txt"
    assert listed.read_text().split() == ["crowded", "empty", "full"]


def test_photos_keep_their_ids_when_only_the_done_are_exported(tmp_path, half_done):
    def ids(out, done_only):
        run_export(half_done, ExportRequest(out, done_only=done_only), ignore_progress)
        return {image["file_name"]: image["id"] for image in json.loads(out.read_text())["images"]}

    assert ids(tmp_path / "all.json", False) == ids(tmp_path / "done.json", True) | {"begun.jpg": 1}


@pytest.mark.parametrize(
    ("label_format", "done_only"), [(LabelFormat.YOLO, False), (LabelFormat.CVAT, True)]
)
def test_with_no_photo_done_nothing_is_written(tmp_path, label_format, done_only):
    photos = {write_photo(tmp_path / "in/a.jpg"): ([BOX], {"done": False})}
    project = project_with(tmp_path / "in/labels.epv", photos)
    with pytest.raises(UserError, match=r"nothing to export.*not done"):
        run_export(
            project,
            ExportRequest(tmp_path / "out", label_format, done_only=done_only),
            ignore_progress,
        )
    assert not (tmp_path / "out").exists()


def project_of_splits(folder, splits):
    photos = {
        write_photo(folder / f"in/{number}.jpg", comment=str(number)): ([BOX], {"split": split})
        for number, split in enumerate(splits)
    }
    return project_with(folder / "in/labels.epv", photos)


@pytest.mark.parametrize(
    ("splits", "train", "val", "test"),
    [
        (["Training", "", "val2017", "dev", "test-dev", "holdout"], "01", "23", "45"),
        (["val2017", "Testing"], "", "0", "1"),
        (["holdout"], "", "", "0"),
        (["batch 2", "test"], "0", "0", "1"),
        (["", ""], "01", "01", ""),
    ],
)
def test_yolo_keeps_held_out_photos_apart(epviewer, tmp_path, splits, train, val, test):
    out = tmp_path / "out"
    lines = epviewer("export", project_of_splits(tmp_path, splits), out, "--format", "yolo")[1]
    data = yaml.safe_load((out / "data.yaml").read_text())

    def photos_of(split):
        return "".join(sorted(path.stem for path in (out / data.get(split, "none")).rglob("*.jpg")))

    assert photos_of("train") == train
    assert photos_of("val") == val
    assert photos_of("test") == test
    assert ("in both 'train' and 'val'" in "".join(lines)) == bool(train and train == val)


def test_voc_names_its_lists_by_role_and_the_splits_come_back(epviewer, tmp_path):
    splits = ["batch 2", "", "val2017", "test-dev", "holdout"]
    epviewer("export", project_of_splits(tmp_path, splits), tmp_path / "out", "--format", "voc")
    lists = {
        path.stem: path.read_text().split() for path in (tmp_path / "out/ImageSets/Main").iterdir()
    }
    assert lists == {"train": ["0", "1"], "val": ["2"], "test": ["3", "4"]}
    epviewer("import", tmp_path / "new.epv", tmp_path / "out")
    assert [entry.split for entry in stored_records(tmp_path / "new.epv", PhotoEntry)] == splits


@pytest.mark.parametrize("label_format", ["coco", "cvat"])
def test_among_many_labels_a_photo_lists_the_complete_ones(epviewer, tmp_path, label_format):
    labels = ["plate", *(f"label {number}" for number in range(100))]
    photos = {write_photo(tmp_path / "in/a.png"): ([BOX], {"done": False})}
    project = project_with(tmp_path / "in/labels.epv", photos, labels)
    with Project.open(project) as opened:
        opened.apply(Edit("", (), (CompleteLabel("a.png", "label 7"),)))
    out = tmp_path / "out"
    epviewer("export", project, out, "--format", label_format)
    assert (
        "unlabelled" not in (out if label_format == "coco" else out / "annotations.xml").read_text()
    )
    epviewer("import", tmp_path / "new.epv", out)
    (complete,) = stored_records(tmp_path / "new.epv", CompleteLabel)
    assert complete.label == "label 7"


def test_the_area_of_long_tangled_polygons_is_that_of_their_mask(rng):
    parts = [rng.uniform(0, 400, (40, 2)), rng.uniform(200, 600, (30, 2))]
    ys, xs = np.mgrid[0.5:600:2, 0.5:600:2]
    inside = np.any([shapely.contains_xy(shapely.Polygon(part), xs, ys) for part in parts], axis=0)
    assert polygons.union_area(parts) == pytest.approx(4 * inside.sum(), rel=0.01)
    bow_tie = np.array([[0, 0], [10, 10], [10, 0], [0, 10]])
    assert polygons.union_area([bow_tie]) == 50


def test_a_tangled_polygon_is_clipped_at_the_edge_for_yolo(rng):
    tangle = rng.uniform(-100, 300, (60, 2))
    (clipped,) = polygons.clip_to_box(tangle, np.array([0.0, 0, 200, 100]))
    points = rng.uniform((0, 0), (200, 100), (300, 2))
    for point in points:
        assert polygons.contains_point(clipped, point) == polygons.contains_point(tangle, point)
    assert clipped.min(axis=0).tolist() == [0, 0]
    assert clipped.max(axis=0).tolist() == [200, 100]
    shape = Shape("plate", ShapeKind.POLYGON, (as_points(tangle),))
    assert can_write_shape(shape, Frame(200, 100))
    assert not can_write_shape(shape.translated(np.array([900, 0])), Frame(200, 100))


def test_a_photo_that_changed_after_labelling_is_not_done(epviewer, tmp_path):
    project = project_of_splits(tmp_path, ["", ""])
    Image.new("RGB", (60, 40), "red").save(tmp_path / "in/0.jpg")
    lines = epviewer("export", project, tmp_path / "o.json")[1]
    images = json.loads((tmp_path / "o.json").read_text())["images"]
    states = [(image["epviewer"]["done"], image.get("unlabelled")) for image in images]
    assert states == [(False, ["plate"]), (True, None)]
    assert "0.jpg" in lines[0]


def test_identical_photos_share_their_strictest_split(epviewer, tmp_path):
    first = write_photo(tmp_path / "in/a.jpg")
    second = tmp_path / "in/b.jpg"
    second.write_bytes(first.read_bytes())
    photos = {first: ([BOX], {"split": "train"}), second: ([BOX], {"split": "holdout"})}
    project = project_with(tmp_path / "in/labels.epv", photos)
    lines = epviewer("export", project, tmp_path / "out", "--format", "yolo")[1]
    assert [folder.name for folder in (tmp_path / "out/images").iterdir()] == ["test"]
    assert "with an identical one: a.jpg" in "".join(lines)


def test_labelme_beside_the_photos_spares_a_file_of_the_same_name(epviewer, tmp_path):
    folder = project_of(tmp_path, BOX).parent
    (folder / "a.json").write_text("mine")
    assert epviewer("export", folder, folder, "--format", "labelme")[0] == 1
    assert (folder / "a.json").read_text() == "mine"
