"""Edits on their way to the project's file.

An edit that cannot be written stays unsaved, and the project is then shown from a copy in memory
that has it. A project whose file does not exist yet is such a copy too, until its first edit.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.records.labels import Label
from epviewer.records.project import PhotoSource, StoredRecord
from epviewer.store.deferred import label_successors
from epviewer.store.edits import Edit, EditConflictError
from epviewer.store.new_project import NewProject
from epviewer.store.project import Project
from epviewer.util.errors import UserError

LOCK_TIMEOUT_SECONDS = 1.0  # for which the window waits for another writer


@dataclass
class _Write:
    """An edit, undo or redo, which is kept until it is in the file."""

    action: Callable[[Project, bool], Edit | None]  # takes whether to force it; returns its edit
    step_id: str | None  # of the history step that it makes, undoes or redoes
    edit: Edit | None = None  # once it has been made, in the file or in the copy

    def make(self, project: Project, force: bool) -> None:
        self.edit = self.action(project, force)


@dataclass(frozen=True)
class _SeenState:
    """How far the project had got when the window last read another program's changes."""

    latest_change: tuple[int, int]  # of the history
    drafting_number: int


class EditWriter:
    """The part of `EditHistory` that writes edits in order, and notices other programs' writes.

    Read from `project`, which is the file or, while edits are unsaved, the copy in memory.
    """

    def __init__(self, path: Path, initial_records: tuple[PhotoSource | Label, ...]) -> None:
        """`initial_records` go in with the first edit. Their labels are for a new project only."""
        self.path = path
        self.write_error: UserError | None = None  # why edits are unsaved
        self._unsaved: list[_Write] = []
        self._file_project: Project | None = None  # once the file exists
        self._data_version = 0  # SQLite's, which changes when another program writes
        self.initial_records: tuple[StoredRecord, ...] = initial_records
        self.is_paused = False  # whether the file is left to another process, such as an import's
        # The new names of labels that were renamed or merged while the unsaved edits waited.
        self._label_successors: dict[str, str] = {}
        self._deleted_labels: set[str] = set()  # the names of those that were deleted then
        self._seen: _SeenState | None = None
        try:
            has_file = self._open_file_if_present()
        except UserError:
            if self._file_project:
                self._file_project.close()
            raise
        if not has_file:
            self.project: Project = NewProject(path, initial_records)

    @property
    def unsaved_count(self) -> int:
        return len(self._unsaved)

    @property
    def has_file(self) -> bool:
        """Whether the project's file exists yet."""
        return self._file_project is not None

    @property
    def is_saved(self) -> bool:
        """Whether no edit waits to be written, by this window or by a process of its own."""
        return not (self._unsaved or self.is_paused)

    def apply_in_background(self, plan: Callable[[Project], Edit]) -> Edit | None:
        """Make an edit that is not the user's: it is no step, and leaves Undo and Redo alone.

        `plan` makes it from the project as that is while nobody else can write.
        """
        initial_records = self.initial_records

        def action(project: Project, force: bool) -> Edit:
            with project.database.transaction(writing=True):
                project.apply(Edit("Begin", changes=(), prerequisites=initial_records))
                edit = plan(project)
                project.apply(edit, force)
            return edit

        write = _Write(action, step_id=None)
        self._queue_write(write)
        self.initial_records = ()
        return write.edit

    def retry_writes(self, force: bool = False) -> None:
        """Write the unsaved edits. With `force`, the first overwrites what it conflicts with."""
        if self.is_paused:
            return
        try:
            file_project = self._ensure_file()
            if len(self._unsaved) > 1 and not force:
                self._write_together(file_project, len(self._unsaved))
            while self._unsaved:
                self._make_in_file(file_project, self._unsaved[0], force)
                del self._unsaved[0]
                force = False
        except UserError as error:
            self.write_error = error
            if self.project is self._file_project:
                self._switch_to_memory_copy(self._file_project)
        else:
            self.write_error = None
            self._label_successors = {}
            self._deleted_labels = set()
            self._switch_to_file(file_project)

    def has_external_changes(self) -> bool:
        """Whether another window or program has written since the last call."""
        if not self.is_saved:
            return False
        if not self._file_project:
            return self._open_file_if_present()
        previous_version = self._data_version
        self._data_version = self._file_project.data_version()
        return previous_version != self._data_version

    def externally_changed_photos(self) -> list[str] | None:
        """After `has_external_changes`: the photos that were drafted, if that is all, else None."""
        project = self.project
        earlier = self._seen
        with project.database.transaction():
            self._seen = _SeenState(project.history.latest_change(), project.last_drafting_number())
            if not earlier or earlier.latest_change != self._seen.latest_change:
                return None
            return project.photos_drafted_since(earlier.drafting_number) or None

    def back_up_if_due(self) -> UserError | None:
        """Start a backup if it is time for one, and return why the last failed, if it did."""
        backups = self._file_project.database.backups if self._file_project else None
        if backups is None:
            return None
        if not self.is_paused:
            backups.start_if_due()
        return backups.last_error

    def close(self) -> None:
        for project in filter(None, {self.project, self._file_project}):
            project.close()

    def _write_edit(self, edit: Edit, step_id: str | None) -> None:
        """Make an edit, which with a `step_id` is a step of the history."""
        edit = replace(edit, prerequisites=(*self.initial_records, *edit.prerequisites))

        def action(project: Project, force: bool) -> Edit:
            current = edit
            if self._label_successors and project is self._file_project:
                current = label_successors.with_successors(edit, self._label_successors)
            if self._deleted_labels and project is self._file_project:
                current = label_successors.without_deleted(current, self._deleted_labels)
            if step_id:
                project.commit(current, force, step_id)
            else:
                project.apply(current, force)
            return current

        self._queue_write(_Write(action, step_id))
        self.initial_records = ()

    def _write_reversal(self, step_id: str, undone: bool) -> Edit | None:
        """Undo or redo a step, and return the edit that did so."""

        def action(project: Project, force: bool) -> Edit | None:
            return project.history.set_undone(step_id, undone, force)

        write = _Write(action, step_id)
        self._queue_write(write)
        return write.edit

    def _ensure_file(self) -> Project:
        if not self._file_project:
            self._file_project = Project.open(
                self.path, create=True, busy_timeout=LOCK_TIMEOUT_SECONDS
            )
        return self._file_project

    def _open_file_if_present(self) -> bool:
        if not os.path.lexists(self.path):
            return False
        self._file_project = Project.open(self.path, busy_timeout=LOCK_TIMEOUT_SECONDS)
        self.project = self._file_project
        with suppress(UserError):  # it can still be read, and the first edit says what is wrong
            self._file_project.database.upgrade_file()  # only the file shows what other windows do
        self._data_version = self._file_project.data_version()
        self.initial_records = tuple(
            record for record in self.initial_records if not isinstance(record, Label)
        )
        return True

    def _write_together(self, project: Project, count: int) -> bool:
        """Write the oldest unsaved edits in one transaction, unless one is in conflict."""
        seen = self._seen
        try:
            with project.database.transaction(writing=True):
                for write in self._unsaved[:count]:
                    self._make_in_file(project, write, force=False)
        except UserError as error:
            self._seen = seen
            if not isinstance(error, EditConflictError):
                raise
            return False
        del self._unsaved[:count]
        return True

    def _make_in_file(self, project: Project, write: _Write, force: bool) -> None:
        """Make a write, which `externally_changed_photos` is not to take for another program's."""
        seen = self._seen
        with project.database.transaction(writing=True):
            is_up_to_date = seen and seen.latest_change == project.history.latest_change()
            write.make(project, force)
            if seen and is_up_to_date:
                seen = replace(seen, latest_change=project.history.latest_change())
        self._seen = seen

    def _queue_write(self, write: _Write) -> None:
        self._unsaved.append(write)
        copy = None if self.project is self._file_project else self.project
        self.retry_writes()
        if copy is self.project:  # it is still what the window shows
            with suppress(UserError):
                write.make(copy, force=True)

    def _switch_to_memory_copy(self, file_project: Project) -> None:
        with suppress(UserError):  # the edits are kept, even where they cannot be shown
            self.project = Project(file_project.database.copy_to_memory())
            for write in self._unsaved:
                with suppress(UserError):
                    write.make(self.project, force=True)

    def _switch_to_file(self, file_project: Project) -> None:
        if self.project is not file_project:
            self.project.close()
            self.project = file_project
