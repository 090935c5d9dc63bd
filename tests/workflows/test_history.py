"""Taking mistakes back: in the window, from the command line, and after closing."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from PIL import Image

from epviewer.records.labels import EXTENSION_KEY, Label
from epviewer.records.project import LabelBaseline, PhotoEntry, SavedRun
from epviewer.records.reframing import UnsizedReason
from epviewer.store.edits import Edit, RecordChange, additions_of, removals_of
from epviewer.store.history import stored_history
from epviewer.store.photo_files import read_photo_entry, scan_photos
from epviewer.store.project import Project
from epviewer.ui.shell.history_dialog import HistoryDialog
from epviewer.workspace.label import label_bulk_edits
from tests.support.gui_driver import stored_records
from tests.support.projects import begin, content, content_at, files_in, triangle


def titles(path):
    with Project.open(path / "labels.epv") as project:
        return [step.title for step in project.history.steps()]


def test_undo_goes_back_step_by_step_and_redo_forward(folder, epviewer):
    path = folder / "labels.epv"
    with begin(folder) as project:
        states = [content(project)]
        project.commit(Edit("Import cups.json", additions_of(map(triangle, range(2500)))))
        states.append(content(project))
        project.commit(Edit("Delete 1 shape", removals_of([triangle(7)]), photo="a2.png"))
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
    entry = replace(read_photo_entry(folder / "süd/b.png", "süd/b.png"), done=True, split="val")
    imported = [triangle(number, entry.path, "cup") for number in range(3)]
    drawn = triangle(9, entry.path, "cup")
    with begin(folder) as project:
        project.commit(
            Edit("Import", additions_of([Label("cup"), Label("fork"), entry, *imported]))
        )
        project.commit(Edit("Draw", additions_of([drawn])))
        project.commit(Edit("Lock", [RecordChange(imported[0], replace(imported[0], locked=True))]))
        before = content(project)

    code, (line,) = epviewer("undo", folder, "--step", 2)
    assert code == 1
    assert "a cup on süd/b.png has been changed since; undo step 4 (Lock) first" in line
    assert content_at(folder / "labels.epv") == before

    assert epviewer("undo", folder)[0] == epviewer("undo", folder, "--step", 2)[0] == 0
    assert stored_records(folder) == [drawn]
    assert {label.name for label in stored_records(folder, Label)} == {"plate", "glass", "cup"}
    assert replace(entry, done=False, split="") in stored_records(folder, PhotoEntry)
    assert epviewer("redo", folder)[0] == epviewer("redo", folder)[0] == 0
    assert content_at(folder / "labels.epv") == before


def test_steps_follow_photos_that_swap_names_labels_that_are_renamed_and_a_copy(folder, epviewer):
    copy = folder.parent / "elsewhere/copy.epv"
    with begin(folder) as project:
        project.commit(Edit("Draw", additions_of([triangle(1)])))
        project.commit(Edit("Delete", removals_of([triangle(1)])))
        project.commit(Edit("Rename", [RecordChange(Label("plate"), Label("dish"))]))
        (folder / "a2.png").rename(folder / "spare")
        (folder / "a10.png").rename(folder / "a2.png")
        (folder / "spare").rename(folder / "a10.png")
        scan_photos(project, thorough=True).write_to(project)
        project.copy_to(copy)
    for path, photo in ((folder, "a10.png"), (copy, "../photos/a10.png")):
        assert epviewer("undo", path, "--step", 3)[0] == 0
        assert stored_records(path) == [triangle(1, photo, "dish")]
        assert epviewer("undo", path, "--step", 4)[0] == 0
        assert stored_records(path) == [triangle(1, photo, "plate")]


def test_an_import_is_undone_after_its_absent_photo_has_come_with_another_size(folder, epviewer):
    entry = PhotoEntry(
        "late.png", 1000, 1000, attributes={EXTENSION_KEY: {"unsized": UnsizedReason.RELATIVE}}
    )
    with begin(folder) as project:
        project.commit(Edit("Import", additions_of([entry, triangle(100, "late.png")])))
        Image.new("RGB", (200, 100)).save(folder / "late.png")
        scan_photos(project).write_to(project)
        found = content(project)
    assert stored_records(folder) != [triangle(100, "late.png")]
    assert (epviewer("undo", folder)[0], stored_records(folder)) == (0, [])
    assert (epviewer("redo", folder)[0], content_at(folder / "labels.epv")) == (0, found)


def test_baselines_go_and_come_with_their_photo_and_are_no_step(folder, epviewer):
    baseline = LabelBaseline("a2.png", "b", "", True, ("out.json",), "2027", False, "[]", 640, 480)
    with begin(folder) as project:
        project.commit(
            Edit("Export", additions_of([baseline, replace(baseline, photo="unknown.png")]))
        )
    assert titles(folder) == ["Import"]
    assert (epviewer("undo", folder)[0], stored_records(folder, LabelBaseline)) == (0, [])
    assert (epviewer("redo", folder)[0], stored_records(folder, LabelBaseline)) == (0, [baseline])


def test_only_steps_that_are_both_old_and_far_back_are_dropped(folder, monkeypatch):
    monkeypatch.setattr(stored_history, "RETAINED_HISTORY_STEPS", 2)
    with begin(folder) as project:
        for number in range(4):
            project.commit(Edit(f"Draw {number}", additions_of([triangle(number)])))
        assert len(titles(folder)) == 5
        with closing(sqlite3.connect(project.path)) as connection, connection:
            connection.execute("UPDATE steps SET created = '2001-01-01T00:00:00+00:00'")
        project.commit(Edit("Today", additions_of([triangle(9)])))
    assert titles(folder) == ["Draw 3", "Today"]


def test_a_merge_and_a_forgotten_photo_are_undone_after_closing(user, new_user, folder):
    user.box(10, 10, 90, 90)
    run = SavedRun("run", "a2.png", "2027", "model", {"seed": 1}, ("plate",), bytes(range(256)))
    user.editor.commit("Save the run", additions_of([run]), undoable=False)
    before = content_at(folder / "labels.epv")
    label_bulk_edits.merge_label(user.session.many_photos.bulk_editor, *user.editor.labels[:2])
    user.command("Forget this photo's labels")
    user.window.close()
    assert stored_records(folder, SavedRun) == []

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
    assert ([shape.label for shape in stored_records(folder)], user.banner) == (["bottle"], "")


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
    dialog.view.setCurrentIndex(dialog.model.index(row, 0))
    dialog.reverse_button.click()


def test_the_dialog_undoes_and_redoes_an_older_step(dialog, user):
    assert dialog.model.index(0, 3).data() == "changed 1 shape (a2.png)"
    reverse(dialog, 2)
    assert (len(user.shapes), dialog.reverse_button.text()) == (1, "Redo this step")
    reverse(dialog, 2)
    assert len(user.shapes) == 2


def test_the_dialog_says_which_later_step_is_in_the_way(dialog, user):
    reverse(dialog, 1)
    assert "undo step 3 (Nudge) first" in dialog.message.text()
    assert (len(user.shapes), user.banner) == (2, "")
