"""Exports that come back corrected, and the other ways in which an import meets what is there."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from epviewer.records.labels import Label, Shape, ShapeKind, box_shape
from epviewer.records.project import CompleteLabel, LabelBaseline, PhotoEntry
from epviewer.services.importing.shape_ids import compute_digests
from epviewer.store.edits import Edit, RecordChange, additions_of, removals_of
from epviewer.store.project import Project
from tests.support.corrections import (
    FORK,
    GLASS,
    MOVED,
    PLATE,
    RELABELLED,
    SIZE,
    Labeller,
    correct_in_place,
)
from tests.support.gui_driver import stored_records
from tests.support.label_files import FORMATS, boxes_in, write_labels, write_photo


@pytest.fixture
def labeller(epviewer, tmp_path):
    return Labeller(epviewer, tmp_path)


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("label_format", FORMATS)
def test_a_corrected_export_updates_its_shapes(labeller, label_format, is_moved):
    ids = [shape.id for shape in stored_records(labeller.project)]
    out = labeller.export(label_format)
    correct_in_place(label_format, out)
    if is_moved:
        out = out.rename(out.with_stem("returned"))
    assert "2 updated; 1 removed" in labeller.import_from(out)
    assert boxes_in(labeller.project) == {"a.png": [MOVED, RELABELLED]}
    assert [shape.id for shape in stored_records(labeller.project)] == ids[:2]
    assert labeller.import_from(out).endswith("; 2 were there already")
    assert labeller.run("undo", labeller.project)[0] == 0
    assert labeller.boxes == [PLATE, GLASS, FORK]
    labeller.import_from(out)
    assert labeller.boxes == [MOVED, RELABELLED]


@pytest.mark.parametrize("label_format", FORMATS)
def test_a_tool_that_drops_all_of_ours_still_updates_round_after_round(labeller, label_format):
    labeller.export(label_format)
    labeller.other_tool(
        label_format, "back", MOVED, RELABELLED, ("fork", 0, 80, 9, 99), ("glass", 2, 2, 6, 6)
    )
    labeller.import_from(labeller.root / "back")
    assert labeller.boxes == [MOVED, RELABELLED, ("fork", 0, 80, 9, 99), ("glass", 2, 2, 6, 6)]
    labeller.other_tool(label_format, "back", MOVED, GLASS, ("fork", 0, 80, 9, 99))
    labeller.import_from(labeller.root / "back")
    assert labeller.boxes == [MOVED, GLASS, ("fork", 0, 80, 9, 99)]


@pytest.mark.parametrize("label_format", ["coco", "yolo"])
def test_a_shape_that_changed_on_both_sides_is_reported_and_both_versions_stay(
    labeller, label_format
):
    out = labeller.export(label_format)
    labeller.move("plate", -5)
    labeller.move("fork", 5)
    labeller.edit(RecordChange(labeller.shape("glass"), None))
    correct_in_place(label_format, out)
    messages = labeller.import_from(out)
    assert "3 changed on both sides" in messages
    assert all(f"a.png ({label})" in messages for label in ("plate", "glass", "fork"))
    ours = [("plate", 5, 10, 45, 40), ("fork", 125, 20, 185, 30)]
    for _ in range(2):
        assert labeller.boxes == [*ours, MOVED, RELABELLED]
        drafts = [shape.draft for shape in stored_records(labeller.project)]
        assert drafts == [False, False, True, True]
        labeller.import_from(out)


def test_what_changed_only_here_is_left_alone(labeller):
    out = labeller.export("yolo")
    labeller.move("plate", 4)
    labeller.edit(RecordChange(labeller.shape("fork"), None))
    labeller.draw("glass", 1, 1, 9, 9)
    before = stored_records(labeller.project)
    assert "1 shape deleted here since" in labeller.import_from(out)
    assert stored_records(labeller.project) == before


@pytest.mark.parametrize("label_format", ["cvat", "yolo"])
def test_an_older_export_does_not_remove_what_was_drawn_after_it(labeller, label_format):
    old = labeller.export(label_format, "old")
    labeller.draw("glass", 1, 1, 9, 9)
    labeller.export(label_format, "new")
    correct_in_place(label_format, old)
    labeller.import_from(old.rename(labeller.root / "returned"))
    assert labeller.boxes == [MOVED, RELABELLED, ("glass", 1, 1, 9, 9)]


@pytest.mark.parametrize("keeps_our_fields", [False, True])
def test_two_people_s_corrections_of_one_export_are_both_kept(labeller, keeps_our_fields):
    out = labeller.export("coco")
    content = json.loads(out.read_text())
    if not keeps_our_fields:
        del content["images"][0]["epviewer"]
    del content["annotations"][2]
    for person, left in (("first", 14), ("second", 6), ("copy of the second", 6)):
        content["annotations"][0]["bbox"][0] = left
        (labeller.root / f"{person}.json").write_text(json.dumps(content))
        labeller.import_from(labeller.root / f"{person}.json")
    assert labeller.boxes == [MOVED, GLASS, ("plate", 6, 10, 46, 40)]
    assert [shape.draft for shape in stored_records(labeller.project)] == [False, False, True]


def test_a_detector_s_guess_in_an_export_corrects_nothing(labeller):
    out = labeller.export("labelme")
    content = json.loads((out / "a.json").read_text())
    guess = {"label": "plate", "shape_type": "rectangle", "points": [[14, 10], [54, 40]]}
    (out / "a.json").write_text(json.dumps(content | {"shapes": [guess | {"score": 0.3}]}))
    labeller.import_from(out)
    assert labeller.boxes == [PLATE, GLASS, FORK, MOVED]
    assert stored_records(labeller.project)[-1].draft


def test_an_export_that_has_no_baseline_gives_drafts_where_it_differs(labeller):
    out = labeller.export("coco")
    with Project.open(labeller.project / "labels.epv") as project:
        project.apply(Edit("As in format 1", removals_of(project.records(LabelBaseline))))
    out.write_text(out.read_text().replace('"baseline"', '"unknown"'))
    correct_in_place("coco", out)
    assert "kept: a.png (fork)" in labeller.import_from(out)
    labeller.import_from(out)
    assert labeller.boxes == [PLATE, GLASS, FORK, MOVED, RELABELLED]
    assert [shape.draft for shape in stored_records(labeller.project)] == [False] * 3 + [True] * 2


def test_labels_follow_a_renamed_photo_and_not_its_exported_copy(labeller):
    out = labeller.export("cvat")
    (labeller.project / "a.png").rename(labeller.project / "z.png")
    correct_in_place("cvat", out)
    labeller.import_from(out)
    assert boxes_in(labeller.project) == {"z.png": [MOVED, RELABELLED]}


@pytest.mark.parametrize("is_moved", [False, True])
def test_an_export_s_photo_is_known_after_it_was_saved_anew_or_resized(labeller, is_moved):
    out = labeller.export("yolo")
    correct_in_place("yolo", out)
    if is_moved:
        out = out.rename(labeller.root / "returned")
    (copy,) = out.glob("images/**/*.png")
    write_photo(copy, (100, 50))
    code, lines = labeller.run("import", labeller.project, out)
    assert labeller.boxes == [PLATE, GLASS, FORK]
    assert (code, "add --rescale" in lines[0]) == (1, True)
    write_photo(copy, SIZE)
    labeller.import_from(out)
    assert boxes_in(labeller.project) == {"a.png": [MOVED, RELABELLED]}


def test_rounding_and_parted_outlines_are_no_change(labeller):
    parts = ((1.234, 70.567), (9.876, 70.123), (5.555, 90.432)), ((20, 70), (30, 70), (25, 90))
    labeller.edit(
        *additions_of(
            [Shape("fork", ShapeKind.POLYGON, parts, id="two", photo="a.png", position=9)]
        )
    )
    before = stored_records(labeller.project)
    (file,) = labeller.export("labelme-xml").glob("**/*.xml")
    text = re.sub(r"<epviewer>.*?</epviewer>", "", file.read_text())
    file.write_text(re.sub(r"(?<=>)\d+\.\d+", lambda number: f"{float(number[0]):.1f}", text))
    labeller.import_from(file)
    assert stored_records(labeller.project) == before


def test_the_first_file_does_not_pass_for_a_later_export(labeller):
    labeller.draw("glass", 1, 1, 9, 9)
    labeller.export("coco")
    for folder in ("first", "a copy"):
        labeller.import_from(*labeller.other_tool("coco", folder, PLATE, GLASS, FORK))
        assert len(labeller.boxes) == 4


def test_somebody_else_s_labels_only_add(labeller):
    labeller.export("voc")
    messages = labeller.import_from(*labeller.other_tool("voc", "theirs", MOVED))
    assert "no later version of an export" in messages
    assert labeller.boxes == [PLATE, GLASS, FORK, MOVED]


def test_a_file_that_was_imported_and_then_corrected_updates_too(labeller):
    labeller.import_from(*labeller.other_tool("coco", "first", MOVED, GLASS, ("fork", 1, 1, 9, 9)))
    assert labeller.boxes == [MOVED, GLASS, ("fork", 1, 1, 9, 9)]


def test_a_selection_of_the_classes_and_a_damaged_file_remove_nothing(labeller):
    out = labeller.export("yolo")
    labeller.import_from(*labeller.other_tool("coco", "plates", PLATE))
    file = next(out.glob("labels/**/*.txt"))
    file.write_text(file.read_text().splitlines()[0] + "\n1 0.5 oops 0.1 0.1\n")
    assert labeller.run("import", labeller.project, out)[0] == 1
    assert labeller.boxes == [PLATE, GLASS, FORK]


@pytest.mark.parametrize("label_format", FORMATS)
def test_what_a_format_cannot_hold_comes_back_as_no_change(labeller, label_format):
    rim = [(100 + 30 * np.cos(angle), 50 + 10 * np.sin(angle)) for angle in range(5)]
    cases = [
        (ShapeKind.POLYGON, [(150.3, 60.7), (230.2, 70.1), (160.6, 95.5)], {"note": "cut"}),
        (ShapeKind.ELLIPSE, rim, {}),
        (ShapeKind.POLYLINE, [(1.5, 1.5), (30.5, 1.5)], {}),
        (ShapeKind.POINT, [(5.5, 90.5)], {}),
        (ShapeKind.BOX, [(20.4, 60.6), (40.2, 80.9)], {"iscrowd": 1}),
        (ShapeKind.BOX, [(60.4, 70.6), (70.2, 80.9)], {"ignore": 1, "occluded": True}),
    ]
    shapes = [
        Shape(
            "plate",
            kind,
            (tuple(points),),
            attributes,
            id=str(index),
            photo="a.png",
            position=3 + index,
        )
        for index, (kind, points, attributes) in enumerate(cases)
    ]
    labeller.edit(*additions_of(shapes))
    before = stored_records(labeller.project)
    labeller.import_from(labeller.export(label_format))
    assert stored_records(labeller.project) == before


def test_a_polygon_that_went_out_as_a_box_survives_being_relabelled(labeller):
    triangle = (((10.4, 10.3), (49.8, 20.0), (20.0, 39.6)),)
    plate = labeller.shape("plate")
    labeller.edit(
        RecordChange(plate, replace(plate, kind=ShapeKind.POLYGON, parts=triangle, original={}))
    )
    labeller.export("voc")
    labeller.import_from(*labeller.other_tool("voc", "back", ("bowl", *PLATE[1:]), GLASS, FORK))
    assert labeller.shape("bowl").parts == triangle
    assert len(labeller.boxes) == 3
    (moved,) = labeller.other_tool("voc", "back", ("bowl", *MOVED[1:]), GLASS, FORK)
    assert "has replaced its outline: a.png (bowl)" in labeller.import_from(moved)


def test_a_label_that_was_renamed_since_the_export_is_no_conflict(labeller):
    out = labeller.export("labelme")
    plate = stored_records(labeller.project, Label)[0]
    labeller.edit(RecordChange(plate, replace(plate, name="dish", synonyms=("plate",))))
    correct_in_place("labelme", out)
    labeller.import_from(out)
    assert labeller.boxes == [("dish", *MOVED[1:]), ("dish", *GLASS[1:])]


def test_an_unfinished_photo_is_not_finished_by_a_trip_through_another_tool(labeller):
    (entry,) = stored_records(labeller.project, PhotoEntry)
    removals = [
        RecordChange(record, None) for record in stored_records(labeller.project, CompleteLabel)
    ]
    labeller.edit(RecordChange(entry, replace(entry, done=False)), *removals)
    labeller.export("cvat")
    labeller.import_from(*labeller.other_tool("cvat", "back", MOVED, GLASS, FORK))
    assert labeller.boxes == [MOVED, GLASS, FORK]
    assert not stored_records(labeller.project, PhotoEntry)[0].done
    assert stored_records(labeller.project, CompleteLabel) == []


def test_a_rotated_photo_s_copy_is_known_as_its_original(epviewer, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    project = write_photo(tmp_path / "photos/a.jpg", SIZE[::-1], exif=exif).parent
    epviewer("import", project, *write_labels("voc", tmp_path / "in", {"a.jpg": [PLATE]}, SIZE))
    epviewer("export", project, tmp_path / "out", "--format", "yolo")
    next(tmp_path.glob("out/labels/**/*.txt")).write_text("0 0.75 0.5 0.1 0.2\n")
    assert epviewer("import", project, tmp_path / "out")[0] == 0
    assert boxes_in(project) == {"a.jpg": [("plate", 140, 40, 160, 60)]}


@pytest.mark.parametrize("confirmed", [PLATE, MOVED, ("bowl", *PLATE[1:])])
def test_a_confirmed_shape_takes_the_place_of_its_draft(epviewer, tmp_path, confirmed):
    project = write_photo(tmp_path / "photos/a.png", SIZE).parent
    (detections,) = write_labels("coco", tmp_path / "found", {"a.png": [PLATE, FORK]}, SIZE)
    detections.write_text(detections.read_text().replace('"bbox"', '"score": 0.8, "bbox"'))
    epviewer("import", project, detections)
    (checked,) = write_labels("coco", tmp_path / "checked", {"a.png": [confirmed]}, SIZE)
    assert "1 draft confirmed" in epviewer("import", project, checked)[1][-1]
    epviewer("import", project, detections)
    assert boxes_in(project) == {"a.png": [confirmed, FORK]}
    assert [shape.draft for shape in stored_records(project)] == [False, True]


def test_a_photo_that_either_side_holds_out_stays_held_out(labeller):
    for split, expected in (("train", "train"), ("val", "val"), ("train", "val")):
        labeller.other_tool("voc", f"{split}-set/{split}", PLATE)
        labeller.import_from(labeller.root / f"{split}-set")
        assert stored_records(labeller.project, PhotoEntry)[0].split == expected


def test_digests_are_those_that_projects_have_stored():
    shapes = [box_shape("Plate", np.array([1, 2, 31.004, 42]))] * 2
    assert compute_digests(shapes, ["plate"] * 2, "a2.png") == [
        "1bdf4aca5c69231ab65c",
        "8efc64d04475ffea4ef6",
    ]
