"""Work that a process of its own does, while the user goes on in the window."""

import json
import multiprocessing
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QMessageBox, QPushButton

from epviewer.records.labels import Label, box_shape
from epviewer.records.project import CompleteLabel, LabelBaseline
from epviewer.services.requests import ExportRequest
from epviewer.store.edits import Edit, RecordChange, additions_of, removals_of
from epviewer.store.project import Project
from epviewer.ui.shell.history_dialog import HINT, HistoryDialog
from epviewer.workspace.label import label_bulk_edits, label_edits
from epviewer.workspace.project import bulk_editor, edit_history, handover, transfers
from tests.support.gui_driver import photo_folder, stored_records, wait_until
from tests.support.label_files import BOX

pytestmark = pytest.mark.slow


@pytest.fixture
def all_is_large(user, monkeypatch):
    monkeypatch.setattr(bulk_editor, "MAX_SMALL_EDIT", -1)
    monkeypatch.setattr(transfers, "MAX_SMALL_EXPORT", 0)
    user.box(10, 10, 90, 90)


def draw(user, shape_id):
    shape = box_shape("plate", BOX, id=shape_id, photo="a2.png")
    user.editor.commit("Draw", additions_of([shape]))


def wait_for_pause(user):
    wait_until(lambda: user.editor.edit_history.is_paused)


def label_names(folder):
    return [label.name for label in stored_records(folder, Label)]


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("new_name", ["dish", "bottle"], ids=["renamed", "merged"])
def test_edits_that_wait_follow_their_label(user, folder, new_name):
    editor = user.editor
    plate, bottle = editor.labels[:2]
    (old_shape,) = user.shapes
    if new_name == bottle.name:
        label_bulk_edits.merge_label(user.session.many_photos.bulk_editor, plate, bottle)
    else:
        label_bulk_edits.rename_label(user.session.many_photos.bulk_editor, plate, new_name)
    wait_for_pause(user)
    drawn_count = 2 * edit_history.EDITS_PER_CATCH_UP + 1
    for number in range(drawn_count):
        draw(user, str(number))
    editor.commit("Delete", removals_of([old_shape]))
    user.wait()
    assert user.banner == ""
    assert [shape.label for shape in stored_records(folder)] == [new_name] * drawn_count
    assert "plate" not in label_names(folder)
    assert +editor.photo_index.totals.shape_counts == {new_name: drawn_count}
    assert editor.current_label == new_name

    for _ in range(drawn_count + 1):
        editor.undo()
    editor.undo()
    # A rename is a small step, but undoing it goes through the whole project.
    assert bool(user.session.many_photos.jobs.pending) is (new_name == "dish")
    user.wait()
    assert stored_records(folder) == list(user.shapes) == [old_shape]


@pytest.mark.usefixtures("all_is_large")
def test_the_history_reverses_a_large_step_in_the_background_or_says_why_not(
    user, folder, monkeypatch
):
    def reverse(row):
        dialog.view.setCurrentIndex(dialog.model.index(row, 0))
        dialog.reverse_button.click()
        assert not dialog.reverse_button.isEnabled()
        wait_until(dialog.reverse_button.isEnabled)

    monkeypatch.setattr(bulk_editor, "MAX_SMALL_STEP_BYTES", 0)
    editor = user.editor
    (shape,) = user.shapes
    as_glass = replace(shape, label="glass")
    editor.commit_to_project("To glass", [RecordChange(shape, as_glass)])
    editor.commit_to_project("To bottle", [RecordChange(as_glass, replace(shape, label="bottle"))])
    undo_stack = list(editor.edit_history.undo_stack)
    dialog = HistoryDialog(user.window, user.session)
    reverse(1)
    assert "undo step 3 (To bottle) first" in dialog.message.text()
    assert editor.edit_history.undo_stack == undo_stack
    reverse(0)
    assert (dialog.message.text(), dialog.reverse_button.text()) == (HINT, "Redo this step")
    assert stored_records(folder) == list(user.shapes) == [as_glass]
    assert editor.edit_history.redo_stack == undo_stack[-1:]


@pytest.mark.usefixtures("all_is_large")
def test_a_large_export_is_remembered_and_leaves_saving_and_redo_alone(user, folder, tmp_path):
    editor = user.editor
    jobs = user.session.transfers.jobs
    out = tmp_path / "out.json"
    user.session.transfers.start_export(ExportRequest(out))
    wait_until(out.exists)
    wait_for_pause(user)
    draw(user, "waits")
    user.wait()
    assert len(json.loads(out.read_text())["annotations"]) == 1
    assert len(stored_records(folder)) == 2
    assert [baseline.exported for baseline in stored_records(folder, LabelBaseline)] == [True]

    editor.undo()
    user.session.transfers.start_export(ExportRequest(out))
    wait_until(lambda: not jobs.pending)
    assert "Wrote 1 shape on 1 photo" in user.status
    editor.redo()
    assert len(stored_records(folder)) == 2

    out.write_text("somebody's corrections")
    user.session.transfers.start_export(ExportRequest(out))
    draw(user, "is saved at once")
    assert len(stored_records(folder)) == 3
    user.wait()
    assert out.read_text() == "somebody's corrections"
    assert "Export anyway" in [button.text() for button in user.window.findChildren(QPushButton)]


@pytest.mark.usefixtures("all_is_large")
def test_a_cancelled_export_leaves_no_process_and_no_waiting_edit(user, folder, tmp_path):
    others = set(multiprocessing.active_children())
    user.session.transfers.start_export(ExportRequest(tmp_path / "out.json"))
    wait_until(lambda: set(multiprocessing.active_children()) - others)
    user.session.transfers.cancel()
    wait_until(lambda: set(multiprocessing.active_children()) <= others, seconds=60)
    draw(user, "after")
    assert len(stored_records(folder)) == 2
    assert not list(tmp_path.glob("*out.json*"))


@pytest.mark.usefixtures("all_is_large")
def test_a_photo_is_marked_done_and_an_export_is_refused_during_a_merge(user, folder, tmp_path):
    plate, bottle = user.editor.labels[:2]
    label_bulk_edits.merge_label(user.session.many_photos.bulk_editor, plate, bottle)
    wait_for_pause(user)
    label_edits.set_done(user.editor, True)
    user.session.transfers.start_export(ExportRequest(tmp_path / "out.json"))
    user.wait()
    assert user.editor.edit_history.is_saved
    complete = {mark.label for mark in stored_records(folder, CompleteLabel)}
    assert complete == set(label_names(folder)) - {"plate"}
    assert not (tmp_path / "out.json").exists()
    assert user.banner.startswith("Wait until")


@pytest.mark.usefixtures("all_is_large")
def test_what_another_program_writes_during_an_export_is_shown(user, folder, tmp_path):
    user.window.poll_timer.stop()
    user.editor.poll()
    user.session.transfers.start_export(ExportRequest(tmp_path / "out.json"))
    wait_for_pause(user)
    with Project.open(folder / "labels.epv") as other:
        shape = box_shape("glass", BOX, id="theirs", photo="a2.png")
        other.commit(Edit("Draw", additions_of([shape])))
    user.editor.go_by_offset(1)
    user.wait()
    user.editor.poll()
    assert +user.editor.photo_index.totals.shape_counts == {"plate": 1, "glass": 1}


@pytest.mark.usefixtures("all_is_large")
def test_a_large_export_needs_no_temporary_folder(user, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    out = tmp_path / "out.json"
    user.session.transfers.start_export(ExportRequest(out))
    user.wait()
    assert user.banner == ""
    assert len(json.loads(out.read_text())["annotations"]) == 1
    assert len(stored_records(folder, LabelBaseline)) == 1

    user.session.transfers.import_from(out)
    assert "temporary folder" in user.banner


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("stage", ["_copy", "_leave_file"])
def test_an_export_counts_as_written_if_the_project_is_then_locked(
    user, folder, tmp_path, monkeypatch, stage
):
    begin_stage = getattr(handover.Handover, stage)

    def lock_and_begin(*arguments, **options):
        other.execute("BEGIN EXCLUSIVE")
        begin_stage(*arguments, **options)

    monkeypatch.setattr(handover.Handover, stage, lock_and_begin)
    user.window.poll_timer.stop()
    with closing(sqlite3.connect(folder / "labels.epv")) as other:
        user.session.transfers.start_export(ExportRequest(tmp_path / "out.json"))
        user.wait()
    assert "Wrote 1 shape on 1 photo" in user.status
    user.session.transfers.cancel()
    draw(user, "after")
    assert len(stored_records(folder)) == 2


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("opens_another", [False, True])
def test_leaving_during_a_rename_saves_the_edits_that_wait(
    user, folder, tmp_path, monkeypatch, opens_another
):
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: QMessageBox.StandardButton.Ok)
    plate = user.editor.labels[0]
    label_bulk_edits.rename_label(user.session.many_photos.bulk_editor, plate, "dish")
    wait_for_pause(user)
    draw(user, "waits")
    wait_until(lambda: "dish" in label_names(folder))
    if opens_another:
        user.window.open([photo_folder(tmp_path / "other")])
        user.wait()
    else:
        assert user.window.close()
    assert [shape.label for shape in stored_records(folder)] == ["dish", "dish"]
    assert "plate" not in label_names(folder)


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("draws_one", [False, True])
def test_only_a_shape_brings_back_a_label_that_is_being_deleted(user, folder, draws_one):
    glass = next(label for label in user.editor.labels if label.name == "glass")
    label_bulk_edits.delete_label(user.session.many_photos.bulk_editor, glass)
    wait_for_pause(user)
    label_edits.set_done(user.editor, True)
    if draws_one:
        user.editor.commit("Draw", additions_of([box_shape("glass", BOX, id="g", photo="a2.png")]))
    user.wait()
    assert user.banner == ""
    assert ("glass" in label_names(folder)) is draws_one
    assert len(stored_records(folder)) == 1 + draws_one
    assert stored_records(folder, CompleteLabel, label="plate")
