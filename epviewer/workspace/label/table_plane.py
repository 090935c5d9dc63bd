"""What can be done to the table and the plane of the current photo. Each function is one edit."""

from dataclasses import replace
from typing import Any

from epviewer.services.plane_copies import PlaneCopier
from epviewer.services.plane_marks import PlaneMarks, collect_plane_marks
from epviewer.services.table_marking import MarkedTable
from epviewer.store.edits import RecordChange
from epviewer.workspace.label.shape_edits import label_additions
from epviewer.workspace.project.editor import ProjectEditor


def current_plane_marks(editor: ProjectEditor) -> PlaneMarks | None:
    """All that the current photo's homography depends on, or None if it has no plane."""
    stored = editor.photo_labels
    if not (stored.plane and stored.entry):
        return None
    return collect_plane_marks(stored.plane, editor.all_shapes, editor.labels, stored.entry)


def plane_marks_for_pursuit(editor: ProjectEditor) -> PlaneMarks | None:
    """The same, but only if the plane is accepted, and the user lets pursuits use it."""
    plane = editor.photo_labels.plane
    is_used = plane and plane.for_pursuit and not plane.draft and editor.is_editable
    return current_plane_marks(editor) if is_used else None


def current_table(editor: ProjectEditor) -> MarkedTable | None:
    """The current photo's table, or None if the photo cannot be edited."""
    if not (editor.loaded_photo and editor.is_editable):
        return None
    entry = editor.loaded_photo.entry
    return MarkedTable(entry.path, editor.photo_labels, editor.labels, entry.frame)


def set_plane(editor: ProjectEditor, title: str, **fields: Any) -> None:
    """Set some fields of the current photo's `PlaneAnnotation`, which is added if need be."""
    if table := current_table(editor):
        editor.commit(title, table.with_plane(**fields))


def work_out_plane(editor: ProjectEditor) -> None:
    """Give the photo a homography from its labels as they are, or accept a drafted one."""
    set_plane(editor, "Work out the homography")


def set_for_pursuit(editor: ProjectEditor, used: bool) -> None:
    """Say whether pursuits of the current photo take its homography as known."""
    if plane := editor.photo_labels.plane:
        title = f"{'Use' if used else 'Leave out'} the homography"
        editor.commit(title, [RecordChange(plane, replace(plane, for_pursuit=used))])


def clear_plane(editor: ProjectEditor) -> None:
    """Remove the homography. The table's outline stays, since it is a label too."""
    editor.commit("Remove the homography", [RecordChange(editor.photo_labels.plane, None)])


class PlaneClipboard:
    """Carries a homography from one photo to another of the same fixed camera."""

    def __init__(self, editor: ProjectEditor) -> None:
        self.copier: PlaneCopier | None = None
        self._editor = editor

    def copy(self) -> None:
        editor = self._editor
        with editor.catch_user_errors():
            self.copier = PlaneCopier.of(editor.photo_labels, editor.labels)
            editor.show_status("Copied the homography and the table")

    def paste(self) -> None:
        editor = self._editor
        if not (self.copier and editor.loaded_photo):
            return
        changes = self.copier.changes_for(editor.loaded_photo.entry, editor.photo_labels)
        if isinstance(changes, str):
            editor.show_error(f"The homography does not fit this photo: {changes}")
            return
        new_labels = label_additions(editor, self.copier.top_labels)
        editor.commit("Paste the homography", [*new_labels, *changes])
