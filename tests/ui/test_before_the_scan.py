"""Working in a large project whose list of photos says, so far, only which are done."""

import threading

import pytest

from epviewer.records.labels import Label
from epviewer.records.project import PhotoEntry
from epviewer.ui.shell.photo_dialogs import MarkDoneDialog, RandomSplitDialog
from epviewer.workspace.label import label_bulk_edits, label_edits
from epviewer.workspace.project import first_look, opening
from epviewer.workspace.project.photo_index import PhotoFilter
from tests.support.gui_driver import stored_records, wait_until


@pytest.fixture
def end_scan(user, folder, monkeypatch):
    """Opens anew a project whose first two photos have a box and are held out."""
    for _ in range(2):
        user.box(10, 10, 90, 90)
        label_edits.set_split(user.editor, "test")
        user.editor.go_by_offset(1)
        user.wait()
    may_scan = threading.Event()
    scan = opening.build_photo_index

    def scan_later(*arguments, **options):
        may_scan.wait()
        return scan(*arguments, **options)

    def end_scan():
        may_scan.set()
        user.wait()

    monkeypatch.setattr(first_look, "MIN_STORED_PHOTOS", 1)
    monkeypatch.setattr(opening, "build_photo_index", scan_later)
    user.window.open([folder])
    user.editor.poll()
    wait_until(lambda: user.editor.loaded_photo)
    yield end_scan
    may_scan.set()


def test_a_random_split_leaves_held_out_photos_alone(user, folder, end_scan):
    user.window.action_registry["Split at random"].trigger()
    user.window.findChild(RandomSplitDialog).accept()
    end_scan()
    splits = sorted(entry.split for entry in stored_records(folder, PhotoEntry))
    assert splits == ["test", "test", "train"]


def test_labelled_photos_are_not_taken_for_empty_ones(user, end_scan):
    user.window.action_registry["Select all photos"].trigger()
    user.window.action_registry["Mark the selected as done"].trigger()
    dialog = user.window.findChild(MarkDoneDialog)
    assert dialog.with_empty.text() == "Mark the 1 photo with no shapes, as empty"
    dialog.reject()


def test_the_filter_is_put_right_before_its_photos_are_edited(user, folder, end_scan):
    user.editor.set_filter(PhotoFilter(state="Unlabelled"))
    user.window.action_registry["Select all photos"].trigger()
    assert user.session.many_photos.selected_names == user.editor.photo_index.names[2:]


def test_the_next_unlabelled_photo_has_no_shapes(user, end_scan):
    user.editor.go_to_next_unlabelled()
    assert user.editor.photo_name == user.editor.photo_index.names[2]


@pytest.mark.slow
def test_a_label_is_merged_in_the_background_and_counted_afterwards(user, folder, end_scan):
    plate, bottle = user.editor.labels[:2]
    label_bulk_edits.merge_label(user.session.many_photos.bulk_editor, plate, bottle)
    assert user.session.many_photos.jobs.pending
    wait_until(lambda: not user.session.many_photos.jobs.pending)
    end_scan()
    assert not stored_records(folder, Label, name="plate")
    assert +user.editor.photo_index.totals.shape_counts == {"bottle": 2}
