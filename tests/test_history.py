"""Taking mistakes back: in the window, from the command line, and after closing."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hands import stored
from PIL import Image
from stored_projects import begin, content, content_at, files_in, triangle

from epviewer.scene.labels import OWN, Label
from epviewer.scene.records import Baseline, PhotoEntry, SavedRun
from epviewer.scene.reframing import Unsized
from epviewer.store import history
from epviewer.store.edits import Change, Edit, added, removed
from epviewer.store.photo_files import describe, survey_project
from epviewer.store.project import Project
from epviewer.ui.history_dialog import HistoryDialog
from epviewer.workspace import label_edits


def titles(path):
    with Project.open(path / "labels.epv") as project:
        return [step.title for step in project.history.steps()]


def test_undo_goes_back_step_by_step_and_redo_forward(folder, epviewer):
    path = folder / "labels.epv"
    with begin(folder) as project:
        states = [content(project)]
        project.commit(Edit("Import cups.json", added(map(triangle, range(2500)))))
        states.append(content(project))
        project.commit(Edit("Delete 1 shape", removed([triangle(7)]), photo="a2.png"))
        states.append(content(project))
    before = files_in(folder)
    assert epviewer("history", folder, prints="Import cups.json: added 2,500 shapes\n3  ")[0] == 0
    assert files_in(folder) == before

    for state in states[-2::-1]:
        assert epviewer("undo", folder)[0] == 0
        assert content_at(path) == state
    epviewer("history", folder, prints="Delete 1 shape: removed 1 shape (a2.png) [undone]")
    for state in states[1:]:
        assert epviewer("redo", folder)[0] == 0
        assert content_at(path) == state
    assert epviewer("redo", folder) == (1, [f"epviewer: {path}: there is nothing to redo"])
    assert "no step 9" in epviewer("undo", folder, "--step", 9)[1][0]


def test_an_older_import_is_undone_and_later_work_stays(folder, epviewer):
    entry = replace(describe(folder / "süd/b.png", "süd/b.png"), done=True, split="val")
    imported = [triangle(number, entry.path, "cup") for number in range(3)]
    drawn = triangle(9, entry.path, "cup")
    with begin(folder) as project:
        project.commit(Edit("Import", added([Label("cup"), Label("fork"), entry, *imported])))
        project.commit(Edit("Draw", added([drawn])))
        project.commit(Edit("Lock", [Change(imported[0], replace(imported[0], locked=True))]))
        before = content(project)

    code, (line,) = epviewer("undo", folder, "--step", 2)
    assert code == 1
    assert "a cup on süd/b.png has been changed since; undo step 4 (Lock) first" in line
    assert content_at(folder / "labels.epv") == before

    assert epviewer("undo", folder)[0] == epviewer("undo", folder, "--step", 2)[0] == 0
    assert stored(folder) == [drawn]
    assert {label.name for label in stored(folder, Label)} == {"plate", "glass", "cup"}
    assert replace(entry, done=False, split="") in stored(folder, PhotoEntry)
    assert epviewer("redo", folder)[0] == epviewer("redo", folder)[0] == 0
    assert content_at(folder / "labels.epv") == before


def test_steps_follow_photos_that_swap_names_labels_that_are_renamed_and_a_copy(folder, epviewer):
    copy = folder.parent / "elsewhere/copy.epv"
    with begin(folder) as project:
        project.commit(Edit("Draw", added([triangle(1)])))
        project.commit(Edit("Delete", removed([triangle(1)])))
        project.commit(Edit("Rename", [Change(Label("plate"), Label("dish"))]))
        (folder / "a2.png").rename(folder / "spare")
        (folder / "a10.png").rename(folder / "a2.png")
        (folder / "spare").rename(folder / "a10.png")
        survey_project(project, thorough=True).write_to(project)
        project.copy_to(copy)
    for path, photo in ((folder, "a10.png"), (copy, "../photos/a10.png")):
        assert epviewer("undo", path, "--step", 3)[0] == 0
        assert stored(path) == [triangle(1, photo, "dish")]
        assert epviewer("undo", path, "--step", 4)[0] == 0
        assert stored(path) == [triangle(1, photo, "plate")]


def test_an_import_is_undone_after_its_absent_photo_has_come_with_another_size(folder, epviewer):
    entry = PhotoEntry("late.png", 1000, 1000, attributes={OWN: {"unsized": Unsized.RELATIVE}})
    with begin(folder) as project:
        project.commit(Edit("Import", added([entry, triangle(100, "late.png")])))
        Image.new("RGB", (200, 100)).save(folder / "late.png")
        survey_project(project).write_to(project)
        found = content(project)
    assert stored(folder) != [triangle(100, "late.png")]
    assert (epviewer("undo", folder)[0], stored(folder)) == (0, [])
    assert (epviewer("redo", folder)[0], content_at(folder / "labels.epv")) == (0, found)


def test_baselines_go_and_come_with_their_photo_and_are_no_step(folder, epviewer):
    baseline = Baseline("a2.png", "b", "", True, ("out.json",), "2027", False, "[]", 640, 480)
    with begin(folder) as project:
        project.commit(Edit("Export", added([baseline, replace(baseline, photo="unknown.png")])))
    assert titles(folder) == ["Import"]
    assert (epviewer("undo", folder)[0], stored(folder, Baseline)) == (0, [])
    assert (epviewer("redo", folder)[0], stored(folder, Baseline)) == (0, [baseline])


def test_only_steps_that_are_both_old_and_far_back_are_dropped(folder, monkeypatch):
    monkeypatch.setattr(history, "KEPT_STEPS", 2)
    with begin(folder) as project:
        for number in range(4):
            project.commit(Edit(f"Draw {number}", added([triangle(number)])))
        assert len(titles(folder)) == 5
        with closing(sqlite3.connect(project.path)) as connection, connection:
            connection.execute("UPDATE steps SET created = '2001-01-01T00:00:00+00:00'")
        project.commit(Edit("Today", added([triangle(9)])))
    assert titles(folder) == ["Draw 3", "Today"]


def test_a_merge_and_a_forgotten_photo_are_undone_after_closing(user, new_user, folder):
    user.box(10, 10, 90, 90)
    run = SavedRun("run", "a2.png", "2027", "model", {"seed": 1}, ("plate",), bytes(range(256)))
    user.bench.commit("Save the run", added([run]), undoable=False)
    before = content_at(folder / "labels.epv")
    label_edits.merge_label(user.bench, *user.bench.labels[:2])
    user.command("Forget this photo's labels")
    user.window.close()
    assert stored(folder, SavedRun) == []

    user = new_user(folder)
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert "Undid: Merge plate into bottle" in user.status
    assert content_at(folder / "labels.epv") == before
    user.window.close()

    user = new_user(folder)
    user.keys("Ctrl+Y")
    assert [shape.label for shape in user.shapes] == ["bottle"]


def test_forgetting_a_replaced_photo_is_undone_behind_work_on_the_new_one(user, folder):
    user.box(10, 10, 90, 90)
    before = content_at(folder / "labels.epv")
    Image.new("RGB", (320, 240)).save(folder / "a2.png")
    user.command("Forget this photo's labels")
    user.box(20, 20, 50, 50)
    after = content_at(folder / "labels.epv")
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert content_at(folder / "labels.epv") == before
    user.keys("Ctrl+Y", "Ctrl+Y")
    assert content_at(folder / "labels.epv") == after


def test_undo_leaves_another_window_s_later_work_alone(user, new_user, folder, epviewer):
    user.box(10, 10, 90, 90)
    user.box(20, 20, 90, 90)
    other = new_user(folder)
    other.keys("2")
    other.box(300, 300, 400, 400)
    epviewer("undo", folder, "--step", 2)
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert ([shape.label for shape in stored(folder)], user.banner) == (["bottle"], "")


@pytest.fixture
def dialog(user):
    user.box(10, 10, 90, 90)
    user.box(200, 200, 300, 300)
    user.keys("V")
    user.click((250, 250))
    user.keys("Right")
    user.command("History")
    return user.window.findChild(HistoryDialog)


def reverse(dialog, row):
    dialog.view.setCurrentIndex(dialog.table.index(row, 0))
    dialog.reverse.click()


def test_the_dialog_undoes_and_redoes_an_older_step(dialog, user):
    assert dialog.table.index(0, 3).data() == "changed 1 shape (a2.png)"
    reverse(dialog, 2)
    assert (len(user.shapes), dialog.reverse.text()) == (1, "Redo this step")
    reverse(dialog, 2)
    assert len(user.shapes) == 2


def test_the_dialog_says_which_later_step_is_in_the_way(dialog, user):
    reverse(dialog, 1)
    assert "undo step 3 (Nudge) first" in dialog.message.text()
    assert (len(user.shapes), user.banner) == (2, "")
