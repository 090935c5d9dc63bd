"""Editing the open project, and undoing that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from epviewer.records.labels import Shape
from epviewer.records.project import PhotoEntry, PhotoSource, Sketch, StoredRecord
from epviewer.store.connections import DamagedProjectError
from epviewer.store.deferred import format_versions
from epviewer.store.edits import Edit, EditConflictError, RecordChange, additions_of
from epviewer.store.project import Project
from epviewer.util.deferred import import_deferred_modules
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.project.browser import ProjectBrowser
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.photo_changes import relinking_changes
from epviewer.workspace.project.table_changes import changes_with_planes, with_table_changes

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep


class ProjectEditor(ProjectBrowser):
    """The open project as the window sees it. Every edit goes through `commit` or its like."""

    def __init__(self, post: PostCallback, on_changed: Callable[[], None]) -> None:
        super().__init__(post, on_changed)
        self.clipboard: tuple[Shape, ...] = ()
        # It may take over undoing or redoing a step, and says if it has.
        self.reverse_if_large: Callable[[HistoryStep | None], bool] = lambda _: False
        self._preload_jobs = JobQueue(post, on_changed, self.show_error)
        self._preloaded_for: EditHistory | None = None
        self._shown_backup_error: str | None = None

    @property
    def damaged_project(self) -> Path | None:
        """The project to restore, while an error about its damage is shown."""
        if self.error and self._damage:
            return self._damage.path
        if not (self.edit_history and self.edit_history.unsaved_count):
            return None
        error = self.edit_history.write_error
        return error.path if isinstance(error, DamagedProjectError) else None

    def add_photos(self, paths: Sequence[Path]) -> None:
        """Add photos or folders to the open project, and go to the first."""
        with self.catch_user_errors():
            sources = {PhotoSource(self.project.relative_name(path)) for path in paths}
            known = {*self.project.records(PhotoSource), *map(PhotoSource, self.sources)}
            self.commit_to_project("Add photos", additions_of(sources - known))
            self.rescan(self.project.relative_name(paths[0]))

    def commit(
        self,
        title: str,
        changes: Iterable[RecordChange],
        loaded_photo: LoadedPhoto | None = None,
        undoable: bool = True,
    ) -> None:
        """Make an edit of one photo, by default the current one. `title` is what Undo calls it."""
        changes = [change for change in changes if change.before != change.after]
        if not changes or not self.edit_history or not (loaded_photo or self.is_editable):
            return
        loaded_photo = loaded_photo or self.loaded_photo
        assert loaded_photo is not None
        file_entry = loaded_photo.entry
        if undoable and file_entry.path == self.photo_name:
            changes = with_table_changes(changes, loaded_photo, self.photo_labels, self.labels)
        elif undoable:
            changes = changes_with_planes(self.project, changes)
        changes += relinking_changes(self.photo_labels.entry, file_entry, changes)
        for change in changes:
            if isinstance(change.record, Sketch):
                sketch = cast(Sketch | None, change.after)
                self.photo_labels = replace(self.photo_labels, sketch=sketch)
        if all(isinstance(change.record, Sketch) for change in changes):
            undoable = False
        label_names = {getattr(record, "label", None) for change in changes for record in change}
        labels = [label for label in self.labels if label.name in label_names]
        edit = Edit(
            title, tuple(changes), prerequisites=(file_entry, *labels), photo=file_entry.path
        )
        with self.catch_user_errors():
            self.edit_history.apply(edit, undoable)
            self.reload(file_entry.path)

    def commit_to_project(
        self,
        title: str,
        changes: Sequence[RecordChange],
        prerequisites: Iterable[StoredRecord] = (),
    ) -> None:
        """Make an edit that may touch any photo, or the project's labels."""
        if changes and self.edit_history:
            with self.catch_user_errors():
                edit = Edit(title, tuple(changes), tuple(prerequisites))
                self.edit_history.apply(edit)
                self.reload_photos(edit.touched_photos())

    def commit_in_background(self, plan: Callable[[Project], Edit], photo: str) -> Edit | None:
        """Make an edit of one photo that is not the user's, as `apply_in_background` says."""
        assert self.edit_history is not None
        edit = self.edit_history.apply_in_background(plan)
        self.reload_photos([photo], keep_status=True)
        return edit

    def undo(self) -> None:
        assert self.edit_history is not None
        if self._reverse_last_if_large(self.edit_history.undo_stack, is_undone=False):
            return
        if self.edit_history.can_undo:
            with self.catch_user_errors():
                self._show_reversed(self.edit_history.undo(), "Undid")
        else:
            self.show_status("That can be undone once the project has been written")

    def redo(self) -> None:
        assert self.edit_history is not None
        if self._reverse_last_if_large(self.edit_history.redo_stack, is_undone=True):
            return
        with self.catch_user_errors():
            self._show_reversed(self.edit_history.redo(), "Redid")

    def reverse_history_step(self, step: HistoryStep) -> None:
        """Undo or redo any step of the history. Raises a UserError that says why it cannot.

        A large step is reversed in the background, which shows its error in the banner.
        """
        assert self.edit_history is not None
        if not self.reverse_if_large(step):
            verb = "Redid" if step.undone else "Undid"
            self._show_reversed(self.edit_history.reverse(step), verb)

    def resolve_unsaved_edit(self, keep: bool) -> None:
        """Try the first unsaved edit again, over another window's if need be, or give it up."""
        assert self.edit_history is not None
        with self.catch_user_errors():
            if keep:
                is_conflict = isinstance(self.edit_history.write_error, EditConflictError)
                self.edit_history.retry_writes(force=is_conflict)
            else:
                self.edit_history.discard_first_unsaved()
            self.reload()

    def save_copy(self, path: Path) -> None:
        """Go on in a new file, which has the edits that could not be written too."""
        assert self.edit_history is not None
        with self.catch_user_errors():
            self.project.copy_to(path)
            with Project.open(path) as copy:
                paths = map(self.project.absolute_path, self.sources)
                sources = tuple(PhotoSource(copy.relative_name(source)) for source in paths)
                copy.apply(Edit("Copy", changes=(), prerequisites=sources))
            self.open([path])

    def poll(self) -> None:
        """Show what other windows have done, and back up if it is time. Call it now and then."""
        self._preload()
        self._back_up_if_due()
        super().poll()

    def close(self) -> None:
        self._preload_jobs.close()
        super().close()

    def _reverse_last_if_large(self, stack: list[str], is_undone: bool) -> bool:
        with self.catch_user_errors():
            step = self.project.history.find(id=stack[-1], undone=is_undone) if stack else None
            return self.reverse_if_large(step)
        return True  # the error is shown

    def _back_up_if_due(self) -> None:
        """A backup that fails is reported once, and stops nothing."""
        error = self.edit_history.back_up_if_due() if self.edit_history else None
        if error and str(error) != self._shown_backup_error:
            self._shown_backup_error = str(error)
            self.show_error(error)

    def _preload(self) -> None:
        """Get ready for the first edit. Waiting for a photo keeps that out of the launch."""
        if self.loaded_photo and self.edit_history and self._preloaded_for is not self.edit_history:
            self._preloaded_for = self.edit_history
            preload = partial(_prepare_first_edit, self.edit_history)
            self._preload_jobs.submit(preload, lambda _: None)

    def _show_reversed(self, edit: Edit | None, verb: str) -> None:
        """Show what undoing or redoing has changed."""
        if edit is None:
            self.reload()
            return
        message = f"{verb}: {edit.title}"
        photos = edit.touched_photos()
        self.reload_photos(photos)
        if edit.photo not in (None, self.photo_name):
            self.go_to_photo(edit.photo)
        record_types = {type(change.record) for change in edit.changes}
        has_new_entries = PhotoEntry in record_types and edit.photo is None and photos is None
        if PhotoSource in record_types or has_new_entries:
            self.rescan(after=partial(self.show_status, message))  # photos came, went or moved
        self.show_status(message)


def _prepare_first_edit(edit_history: EditHistory, _: ProgressCallback) -> None:
    """Runs in the background."""
    if not edit_history.has_file:
        format_versions.prepare_empty_project()
    import_deferred_modules()
