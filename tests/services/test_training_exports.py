"""Exports that are ready to train on, checked with pycocotools, Pillow and the csv module."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image
from pycocotools.coco import COCO

import epviewer as api
from epviewer.formats.labels.reading.listing import ellipse_shape
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, as_points, box_shape
from epviewer.records.project import PhotoEntry
from epviewer.store.edits import Edit
from epviewer.store.project import Project
from tests.support.gui_driver import stored_records
from tests.support.label_files import FORMATS, SIZE, project_with, write_photo

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools with NumPy 2

LABELS = "plate", "utensil", "table"
CORNERS = (10.0, 10.0), (50.0, 10.0), (55.0, 35.0), (5.0, 35.0)


def box(label, *sides, **fields):
    return box_shape(label, np.array(sides, float), **fields)


def polygon(label, *points, **fields):
    return Shape(label, ShapeKind.POLYGON, (tuple(points),), **fields)


def geometry(project):
    return [
        (shape.label, shape.kind, np.vstack(shape.parts).round(2).tolist(), shape.draft)
        for shape in stored_records(project)
    ]


AT_THE_EDGE = [
    box("plate", -10, 5, 20, 50),
    box("plate", 70, 0, 90, 10),  # wholly outside
    ellipse_shape("plate", Ellipse(55, 20, 15, 8, 0.3)),
    polygon("utensil", (-8, 2), (9, 2), (9, 6), (-4, 6), (-4, 10), (9, 10), (9, 14), (-8, 14)),
    polygon("table", (1, 1), (9, 1), (9, 9), original={"box": [-2.0, 1, 9, 9], "area": 30}),
    polygon("table", (-50, -50), (200, -50), (200, 90), (-20, 300)),  # around the whole photo
    Shape("utensil", ShapeKind.POINT, (((0.0, 40.0),),)),
    Shape("utensil", ShapeKind.POLYLINE, (((-5.0, 3.0), (30.0, 8.0)),)),
]


@pytest.fixture
def cut_export(epviewer, tmp_path):
    project = project_with(
        tmp_path / "a.epv", {write_photo(tmp_path / "a.png"): AT_THE_EDGE}, LABELS
    )
    assert epviewer("export", project, tmp_path / "out.json")[0] == 0
    return project, tmp_path / "out.json"


def test_coco_has_nothing_outside_the_photo(cut_export):
    annotations = COCO(cut_export[1]).dataset["annotations"]
    photo = shapely.box(0, 0, *SIZE)
    inside = [shape for index, shape in enumerate(AT_THE_EDGE) if index != 1]
    for shape, annotation in zip(inside, annotations, strict=True):
        left, top, width, height = annotation["bbox"]
        assert min(width, height) >= 1
        assert photo.covers(shapely.box(left, top, left + width, top + height))
        parts = [shapely.Polygon(np.reshape(part, (-1, 2))) for part in annotation["segmentation"]]
        assert photo.covers(shapely.union_all(parts))
        if shape.is_closed and not shape.original:
            expected = shapely.Polygon(shape.outlines[0]).intersection(photo)
            assert shapely.union_all(parts).symmetric_difference(expected).area < 0.01
            assert annotation["area"] == pytest.approx(expected.area, abs=0.01)
            assert [left, top, left + width, top + height] == pytest.approx(
                expected.bounds, abs=0.01
            )


def test_cut_shapes_come_back_whole(epviewer, cut_export, tmp_path):
    project, out = cut_export
    assert epviewer("import", tmp_path / "new.epv", out)[0] == 0
    assert geometry(tmp_path / "new.epv") == geometry(project)
    assert stored_records(tmp_path / "new.epv")[4].original == AT_THE_EDGE[4].original


@pytest.mark.parametrize("keeps_our_fields", [True, False])
def test_only_a_cut_shape_that_was_edited_elsewhere_changes(epviewer, cut_export, keeps_our_fields):
    project, out = cut_export
    before = geometry(project)
    content = json.loads(out.read_text())
    content["annotations"][0] |= {"bbox": [0, 5, 25, 35], "segmentation": []}
    if not keeps_our_fields:
        for entry in content["images"] + content["annotations"]:
            del entry["epviewer"]
    out.write_text(json.dumps(content))
    assert epviewer("import", project, out)[0] == 0
    assert geometry(project) == [("plate", "box", [[0, 5], [25, 40]], False), *before[1:]]


@pytest.fixture
def drafted(tmp_path):
    """A photo with an accepted shape, two drafts and a drafted homography."""
    shapes = [
        box("plate", 2, 2, 12, 12),
        box("plate", 20, 10, 30, 20, draft=True, attributes={"score": 0.875}),
        polygon("utensil", (40, 5), (50, 5), (45, 30), draft=True, attributes={"score": 0.125}),
    ]
    photos = {write_photo(tmp_path / "photos/a.png"): (shapes, {"done": False})}
    project = project_with(tmp_path / "photos/a.epv", photos, LABELS)
    with Project.open(project) as opened:
        opened.apply(Edit("", (), (PlaneAnnotation("a.png", CORNERS, width=0.8, draft=True),)))
    return project


def test_drafts_stay_out_unless_they_are_asked_for(epviewer, drafted, tmp_path):
    def export(*options):
        assert epviewer("export", drafted, tmp_path / "out.json", *options)[0] == 0
        content = COCO(tmp_path / "out.json").dataset
        scores = [annotation.get("score") for annotation in content["annotations"]]
        return scores, "homography" in content["images"][0]

    assert export() == ([None], False)
    assert export("--drafts") == ([None, 0.875, 0.125], True)
    assert export("--drafts", "--threshold", "0.5") == ([None, 0.875], True)
    assert epviewer("export", drafted, tmp_path / "out.json", "--threshold", "0.5")[0] != 0
    assert (
        epviewer("export", drafted, tmp_path / "out.json", "--drafts", "--threshold", "40")[0] != 0
    )


@pytest.mark.parametrize("label_format", FORMATS)
def test_drafts_come_back_as_drafts(epviewer, drafted, tmp_path, label_format):
    out = tmp_path / ("out.json" if label_format == "coco" else "out")
    assert epviewer("export", drafted, out, "--format", label_format, "--drafts")[0] == 0
    before = stored_records(drafted)
    assert epviewer("import", drafted, out)[0] == 0
    assert stored_records(drafted) == before

    new = tmp_path / "new.epv"
    assert epviewer("import", new, out)[0] == 0
    assert geometry(new) == geometry(drafted)
    assert [shape.score for shape in stored_records(new)] == [None, 0.875, 0.125]
    assert [plane.draft for plane in stored_records(new, PlaneAnnotation)] == [True]
    assert not stored_records(new, PhotoEntry)[0].done


def test_a_draft_of_ours_with_a_score_of_one_stays_a_draft(epviewer, tmp_path):
    draft = box("plate", 1, 1, 9, 9, draft=True, attributes={"score": 1})
    project = project_with(tmp_path / "a.epv", {write_photo(tmp_path / "a.png"): [draft]})
    epviewer("export", project, tmp_path / "out.json", "--drafts")
    epviewer("import", tmp_path / "new.epv", tmp_path / "out.json")
    assert [shape.draft for shape in stored_records(tmp_path / "new.epv")] == [True]


def test_python_exports_and_reads_drafts(drafted, tmp_path):
    project = api.open_project(drafted)
    assert len(project.photo("a.png").shapes) == 1
    shapes = api.open_project(drafted, drafts=True).photo("a.png").shapes
    assert [shape.score for shape in shapes if shape.draft] == [0.875, 0.125]
    report = project.export(tmp_path / "masks", "masks", drafts=True)
    assert "2 shapes (1 draft)" in report.summary  # a mask cannot show that a draft is faint
    with pytest.raises(api.UserError, match="no format is called mask;"):
        project.export(tmp_path / "masks", "mask")


def read_masks(folder):
    """The first photo's entry in the legend, its instances and its classes."""
    entry = json.loads((folder / "legend.json").read_text())["photos"][0]
    names = entry["instances_file"], entry["classes_file"]
    return entry, *(np.array(Image.open(folder / name)) for name in names)


def test_masks_are_coco_s_with_the_smaller_shape_on_top(epviewer, tmp_path):
    shapes = [
        polygon("utensil", (18.3, 12.1), (44.6, 17.2), (19.9, 15.7)),
        ellipse_shape("plate", Ellipse(25, 16, 12, 8, 0.2)),
        polygon("table", (-5, 8), (55, 4), (70, 45), (2, 38)),
        box("plate", 45, 25, 55, 35, attributes={"iscrowd": 1}),
        Shape("plate", ShapeKind.POINT, (((3.0, 3.0),),)),
    ]
    photos = {write_photo(tmp_path / "photos/a.png"): (shapes, {"split": "val"})}
    project = project_with(tmp_path / "photos/a.epv", photos, LABELS)
    epviewer("export", project, tmp_path / "out.json")
    assert epviewer("export", project, tmp_path / "out", "--format", "masks")[0] == 0
    coco = COCO(tmp_path / "out.json")
    fork, plate, table, crowd, _ = (coco.annToMask(row) > 0 for row in coco.dataset["annotations"])

    entry, instances, classes = read_masks(tmp_path / "out")
    assert (instances == np.select([fork, crowd, plate, table], [1, 0, 2, 3])).all()
    assert (classes == np.select([fork, crowd, plate, table], [2, 255, 1, 3])).all()
    assert [(row["value"], row["label"], row["area"]) for row in entry["instances"]] == [
        (value, label, (instances == value).sum())
        for value, label in enumerate(["utensil", "plate", "table"], 1)
    ]
    assert (tmp_path / "out/splits/val.txt").read_text() == "a\n"
    assert epviewer("import", project, tmp_path / "out", "--format", "masks")[0] != 0


def test_masks_hold_hundreds_of_instances_and_of_labels(epviewer, tmp_path):
    labels = [f"kind {number}" for number in range(300)]
    corners = [(index % 60, index // 60) for index in range(300)]
    shapes = [box(label, x, y, x + 1, y + 1) for label, (x, y) in zip(labels, corners, strict=True)]
    shapes.append(replace(box(labels[0], 0, 30, 9, 39), attributes={"ignore": 1}))
    photos = {write_photo(tmp_path / "photos/a.png"): shapes}
    project = project_with(tmp_path / "photos/a.epv", photos, labels)
    assert epviewer("export", project, tmp_path / "out", "--format", "masks")[0] == 0
    _, instances, classes = read_masks(tmp_path / "out")
    assert instances[:5].ravel().tolist() == classes[:5].ravel().tolist() == list(range(1, 301))
    assert classes[35, 5] == json.loads((tmp_path / "out/legend.json").read_text())["ignore"] > 300


def test_masks_fit_the_copy_of_a_photo_that_exif_turns(epviewer, tmp_path):
    image = Image.new("RGB", (80, 40), "blue")
    image.paste("red", (0, 0, 24, 40))  # which is the top, once it is upright
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    (tmp_path / "photos").mkdir()
    image.save(tmp_path / "photos/a.jpg", exif=exif)
    photos = {tmp_path / "photos/a.jpg": [box("plate", 0, 0, 40, 24)]}
    project = project_with(tmp_path / "photos/a.epv", photos)
    epviewer("export", project, tmp_path / "out", "--format", "masks")
    entry, instances, _ = read_masks(tmp_path / "out")
    copy = np.array(Image.open(tmp_path / "out" / entry["file_name"]))
    assert ((copy.argmax(axis=-1) == 0) == (instances == 1)).all()


def test_objects_have_their_place_and_size_in_centimetres(epviewer, tmp_path):
    def seen(points):
        """Where a camera that looks down at 45 degrees sees points of the table, in metres."""
        x, y = np.transpose(points)
        depth = 1.6 + y * np.sqrt(0.5)
        return as_points(
            np.column_stack([320 + 600 * x / depth, 240 - 600 * y * np.sqrt(0.5) / depth])
        )

    corners = seen([(-0.6, -0.4), (0.6, -0.4), (0.6, 0.4), (-0.6, 0.4)])
    knife = polygon("utensil", *seen([(0.2, -0.2), (0.22, -0.2), (0.22, 0.0), (0.2, 0.0)]))
    photos = {
        write_photo(tmp_path / "=a.png", (640, 480)): [knife],
        write_photo(tmp_path / "b.png"): [box("plate", 1, 2, 3, 4)],
    }
    project = project_with(tmp_path / "a.epv", photos, LABELS)
    with Project.open(project) as opened:
        opened.apply(Edit("", (), (PlaneAnnotation("=a.png", corners, length=1.2, width=0.8),)))
    code, lines = epviewer("export", project, tmp_path / "out.csv", "--format", "objects")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = {row["file_name"]: row for row in csv.DictReader(file)}

    measured = rows["'=a.png"]  # a spreadsheet must not take the name for a formula
    columns = "x_cm", "y_cm", "length_cm", "width_cm", "angle_degrees", "reliable"
    values = [float(measured[column]) for column in columns]
    assert values == pytest.approx([21, -10, 20, 2, 90, 1], abs=0.2)
    assert [rows["b.png"][column] for column in columns] == ["", "", "", "", "", "0"]
    assert (code, any("no homography in metres" in line for line in lines)) == (0, True)
