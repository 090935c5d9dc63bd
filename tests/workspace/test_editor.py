"""The project's editor, with no window."""

import queue
from dataclasses import replace

import pytest

from epviewer.store.edits import additions_of
from epviewer.store.photo_files import read_photo_entry
from epviewer.workspace.label import label_edits
from epviewer.workspace.project import first_look
from epviewer.workspace.project.editor import ProjectEditor


class Driver:
    """Stands in for the window's event loop: results arrive only while it waits."""

    def __init__(self):
        self._callbacks = queue.SimpleQueue()
        self.editor = ProjectEditor(self._callbacks.put, lambda: None)

    def wait_until(self, condition):
        while not condition():
            self._callbacks.get(timeout=60)()

    def wait_for_scan(self):
        self.wait_until(lambda: self.editor.loaded_photo and not self.editor.jobs.pending)


@pytest.fixture
def driver(folder):
    driver = Driver()
    driver.editor.open([folder])
    driver.wait_for_scan()
    yield driver
    driver.editor.close()


def test_edits_are_remembered_only_for_a_scan_that_is_under_way(driver):
    editor = driver.editor
    for split in ("train", "val", "test"):
        label_edits.set_split(editor, split)
    assert not editor._reloaded_during_scan

    edited = editor.photo_name
    editor.rescan()
    editor.jobs.wait_and_close()  # the scan has read the project, and its result is on its way
    label_edits.set_split(editor, "train")
    editor.go_by_offset(1)
    driver.wait_for_scan()
    assert editor.photo_name != edited
    assert editor.photo_index.summary(edited).split == "train"


@pytest.fixture
def large_project(driver, monkeypatch):
    """Makes a project of which the first photo is done, and the second has a split."""
    monkeypatch.setattr(first_look, "MIN_STORED_PHOTOS", 2)
    editor = driver.editor
    names = editor.photo_index.names[:2]
    entries = [read_photo_entry(editor.project.absolute_path(name), name) for name in names]
    stored = [replace(entries[0], done=True), replace(entries[1], split="val")]
    editor.commit_to_project("Add", additions_of(stored))
    return names


def test_a_large_project_can_be_edited_before_its_scan_is_done(driver, folder, large_project):
    editor = driver.editor
    editor.open([folder])
    driver.wait_until(lambda: editor.photo_name)
    assert editor.photo_name == large_project[1]
    assert editor.jobs.pending
    editor.go_by_offset(-1)
    driver.wait_until(lambda: editor.loaded_photo)
    label_edits.set_split(editor, "train")
    editor.poll()
    driver.wait_for_scan()
    assert editor.photo_name == large_project[0]
    assert [editor.photo_index.summary(name).split for name in large_project] == ["train", "val"]
    assert editor.photo_index.totals.done_count == 1


@pytest.mark.parametrize("is_swap", [False, True])
def test_a_large_project_waits_for_its_scan_if_photos_moved(driver, folder, large_project, is_swap):
    first, second = (folder / name for name in large_project)
    moved = second.rename(second.with_stem("moved"))
    if is_swap:
        first.rename(second)
        moved = moved.rename(first)
    editor = driver.editor
    editor.open([folder])
    driver.wait_until(lambda: editor.photo_name)
    assert not editor.jobs.pending
    assert editor.photo_index.summary(moved.name).split == "val"
