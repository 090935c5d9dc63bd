"""`epviewer suggest`, and what is stored of a model's suggestions."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from epviewer.formats.labels.reading.listing import ellipse_shape
from epviewer.geometry.ellipses import Ellipse
from epviewer.pursuit.model_folder import hash_model, resolve_model_folder
from epviewer.records.labels import Label, PlaneAnnotation, Shape, ShapeKind, as_points, box_shape
from epviewer.records.project import Drafting, PhotoEntry, RejectedDraft
from epviewer.services.suggesting.overlap import is_same_object
from epviewer.store.edits import Edit, RecordChange, additions_of, assign_to_photo, removals_of
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from tests.support import outlined_run as run
from tests.support.drafting import DETECTIONS, STORED, DraftingDetector, draft_project, labels_of
from tests.support.gui_driver import stored_records

FIRST = "a2.png"


@pytest.fixture
def fake(monkeypatch):
    """The detector that the command loads."""
    detector = DraftingDetector()
    monkeypatch.setattr("epviewer.pursuit.recipes.load_detector", lambda *_: detector)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("epviewer.services.suggesting.batch.refresh_plane_fit", lambda *_: None)
    return detector


def commit(folder, changes):
    with Project.open(folder / "labels.epv") as project:
        project.commit(Edit("Edit", list(changes)))


def change_entry(folder, name, **fields):
    (entry,) = [entry for entry in stored_records(folder, PhotoEntry) if entry.path == name]
    commit(folder, [RecordChange(entry, replace(entry, **fields))])


def test_a_folder_is_drafted_once_and_its_drafts_stay_out_of_exports(fake, epviewer, folder):
    code, lines = epviewer("suggest", folder)
    assert (code, lines[-1].endswith("added 15 drafts to 3 photos")) == (0, True)
    shapes = stored_records(folder)
    assert labels_of(stored_records(folder, photo=FIRST)) == STORED
    assert all(shape.draft and shape.maker == "model:outliner" for shape in shapes)
    assert [plane.draft for plane in stored_records(folder, PlaneAnnotation)] == [True] * 3

    assert "added 0 drafts to 0 photos; 3 drafted before" in epviewer("suggest", folder)[1][-1]
    assert (stored_records(folder), len(fake.begun)) == (shapes, 3)
    assert "the history is empty" in epviewer("history", folder)[1][0]
    assert epviewer("check", folder)[0] == 0
    epviewer("export", folder, folder.parent / "out.json")
    exported = json.loads((folder.parent / "out.json").read_bytes())
    assert (exported["annotations"], exported["images"]) == ([], [])


def test_with_nothing_left_to_draft_no_network_is_loaded(fake, epviewer, folder, monkeypatch):
    loads = []
    monkeypatch.setattr(
        "epviewer.pursuit.recipes.load_detector", lambda *_: loads.append(1) or fake
    )
    fake.model_hash = hash_model(resolve_model_folder(None))
    epviewer("suggest", folder, "--threshold", 0.5)
    assert "3 drafted before" in epviewer("suggest", folder, "--threshold", 0.5)[1][-1]
    assert len(loads) == 1
    epviewer("suggest", folder, "--threshold", 0.5, "--find", "candle")
    epviewer("suggest", folder, "--threshold", 0.3)
    assert len(loads) == 3


def test_an_interrupted_run_goes_on_where_it_stopped(fake, epviewer, folder):
    fake.errors["a10.png"] = KeyboardInterrupt()
    assert epviewer("suggest", folder)[0] == 130
    fake.errors.clear()
    assert epviewer("suggest", folder, "--limit", 1)[1][-1].endswith("1 still to draft")
    epviewer("suggest", folder)
    assert fake.begun == [FIRST, "a10.png", "a10.png", "b.png"]
    assert len(stored_records(folder)) == 3 * len(STORED)


def test_a_bad_photo_costs_only_itself_but_a_failing_network_ends_the_run(fake, epviewer, folder):
    (folder / "a1.jpg").write_text("no photo")
    fake.errors[FIRST] = np.linalg.LinAlgError("singular")
    fake.errors["b.png"] = UserError("the network has failed")
    code, lines = epviewer("suggest", folder)
    assert code == 1
    assert ("a1.jpg" in lines[0], FIRST in lines[1], "network" in lines[-1]) == (True, True, True)
    assert {shape.photo for shape in stored_records(folder)} == {"a10.png"}


def test_split_and_threshold_choose_and_done_photos_are_passed_over(fake, epviewer, folder):
    epviewer("suggest", folder, "--threshold", 0.85)
    assert labels_of(stored_records(folder, photo=FIRST)) == ["plate", "table"]
    change_entry(folder, FIRST, split="train")
    change_entry(folder, "a10.png", split="train", done=True)
    code, (line,) = epviewer("suggest", folder, "--split", "tran")
    assert (code, line.endswith("it has train")) == (1, True)
    assert epviewer("suggest", folder, "--split", "train")[1][-1].endswith("1 photo; 1 done")
    assert sorted(labels_of(stored_records(folder, photo=FIRST))) == sorted(STORED)
    assert len(stored_records(folder)) == len(STORED) + 4


def test_no_project_is_started_where_it_would_hide_one_or_have_no_photos(fake, epviewer, folder):
    (folder.parent / "empty").mkdir()
    epviewer("suggest", folder, "--limit", 0)
    for path, why in [
        (folder / "süd", "did you mean"),
        (folder.parent, "did you mean"),
        (folder.parent / "empty", "no photos"),
        (folder.parent / "absent.epv", "No such file"),
    ]:
        code, (line,) = epviewer("suggest", path)
        assert (code, why in line) == (1, True)
    assert list(folder.parent.rglob("labels.epv")) == [folder / "labels.epv"]


def test_a_rejection_outlasts_a_new_model_a_move_a_rename_and_a_restore(fake, epviewer, folder):
    draft_project(folder, limit=1)
    plate, fork, glass, _, table = stored_records(folder)
    (plane,) = stored_records(folder, PlaneAnnotation)
    far_fork = fork.translated(np.array([-300, 100]))
    changes = [RecordChange(glass, replace(glass, label="bottle")), RecordChange(fork, far_fork)]
    commit(folder, [*removals_of([plate, table, plane]), *changes])
    (label,) = stored_records(folder, Label, name="plate")
    commit(folder, [RecordChange(label, replace(label, name="Teller", synonyms=("plate",)))])
    kept = labels_of(stored_records(folder))
    (folder / FIRST).rename(folder / "a1.png")
    assert epviewer("restore", folder, "--out", folder / "new.epv")[0] == 0

    draft_project(folder / "new.epv", DraftingDetector("newer"), limit=1)
    assert stored_records(folder / "new.epv", Drafting) == [Drafting("a1.png", "newer", 0.1, 2)]
    assert labels_of(stored_records(folder / "new.epv")) == kept
    assert stored_records(folder / "new.epv", PlaneAnnotation) == []


def test_undoing_a_rejection_forgets_it_and_so_does_forgetting_the_photo(fake, epviewer, folder):
    draft_project(folder, limit=1)
    drafts = stored_records(folder)
    commit(folder, removals_of(drafts[:2]))
    assert len(stored_records(folder, RejectedDraft)) == 2
    epviewer("undo", folder)
    assert (stored_records(folder), stored_records(folder, RejectedDraft)) == (drafts, [])

    others = stored_records(folder, PlaneAnnotation) + stored_records(folder, PhotoEntry)
    commit(folder, removals_of(drafts + others))
    assert stored_records(folder, RejectedDraft) + stored_records(folder, Drafting) == []
    epviewer("undo", folder)
    assert (stored_records(folder), stored_records(folder, RejectedDraft)) == (drafts, [])
    assert len(stored_records(folder, Drafting)) == 1


def test_a_new_model_replaces_only_drafts_that_nobody_has_begun_to_check(fake, folder):
    draft_project(folder, limit=2)
    plate = stored_records(folder, photo=FIRST)[0]
    commit(folder, [RecordChange(plate, replace(plate, draft=False))])
    draft_project(folder, DraftingDetector("newer", DETECTIONS.select(np.arange(2))), limit=2)
    assert {shape.maker for shape in stored_records(folder, photo=FIRST)} == {"model:outliner"}
    redrafted = stored_records(folder, photo="a10.png")
    assert {shape.maker for shape in redrafted} == {"model:newer"}
    assert labels_of(redrafted) == ["plate", "utensil", "table"]


@pytest.mark.parametrize(("maker", "is_kept"), [("model:old", False), ("import:other.json", True)])
def test_an_old_suggestions_box_gives_way_to_an_outline(fake, folder, maker, is_kept):
    draft_project(folder, limit=1)
    (drafting,) = stored_records(folder, Drafting)
    (plane,) = stored_records(folder, PlaneAnnotation)
    old = box_shape("glass", run.GLASS_BOX, maker=maker, draft=True)
    changes = removals_of([*stored_records(folder), plane, drafting])
    with Project.open(folder / "labels.epv") as project:
        project.apply(Edit("", [*changes, *additions_of(assign_to_photo([old], FIRST))]))
    draft_project(folder, limit=1)
    glasses = [shape for shape in stored_records(folder) if shape.label == "glass"]
    assert [shape.maker for shape in glasses] == [maker if is_kept else "model:outliner"]


def test_summaries_count_the_drafts_that_show_and_add_up_the_doubt(fake, folder):
    draft_project(folder, limit=1)
    odd = [{"score": "high"}, {"score": float("nan")}]
    shapes = [box_shape("glass", run.GLASS_BOX, attributes=one, draft=True) for one in odd]
    shapes.append(box_shape("glass", run.GLASS_BOX))
    commit(folder, additions_of(assign_to_photo(shapes, FIRST)))
    with Project.open(folder / "labels.epv") as project:
        summary = project.photo_summaries(draft_threshold=0.55)[FIRST]
    assert (summary.draft_count, summary.box_count, summary.is_drafted) == (6, 1, True)
    assert summary.doubt == pytest.approx(0.1 + 0.2 + 0.45 + 0.2)


def test_a_photo_whose_drafts_were_lost_to_damage_is_drafted_again(fake, epviewer, folder):
    draft_project(folder, limit=1)
    path = folder / "labels.epv"
    shutil.rmtree(folder / ".labels.epv.backups")
    start = path.read_bytes().index(b"ellipsemodel:outliner") // 4096 * 4096
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(4096))
    assert epviewer("restore", path, "--out", folder / "new.epv")[0] == 0
    assert stored_records(folder / "new.epv") == []
    draft_project(folder / "new.epv", limit=1)
    assert labels_of(stored_records(folder / "new.epv")) == STORED


def polygon(label, *points, **fields):
    return Shape(label, ShapeKind.POLYGON, (as_points(np.array(points)),), **fields)


def rim(radius):
    return ellipse_shape("plate", Ellipse(100, 100, radius, radius / 2))


FORK = polygon("utensil", (0, 0), (10, 0), (100, 90), (90, 90))


@pytest.mark.parametrize(
    ("draft", "shape", "is_same"),
    [
        (FORK, FORK.translated(np.array([2, 0])), True),
        (FORK, FORK.translated(np.array([12, 0])), False),  # a neighbour, with nearly its box
        (polygon("utensil", (0, 0), (10, 0), (30, 20), (20, 20)), FORK, True),  # its handle
        (FORK, box_shape("utensil", FORK.box), True),
        (FORK, replace(FORK, label="bottle"), True),
        (FORK, box_shape("utensil", np.array([0, 0, 300, 300]), attributes={"iscrowd": 1}), True),
        (FORK, box_shape("table", np.array([0, 0, 300, 300])), False),
        (rim(80), rim(76), True),
        (rim(80), rim(60), False),  # one plate on another
        (rim(60), rim(80), False),
    ],
)
def test_which_shapes_are_of_one_object(draft, shape, is_same):
    assert is_same_object(draft, shape) == is_same
