"""The project's editor, with no window."""

import queue

import pytest

from epviewer.workspace.label import label_edits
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
