"""Edits on their way to the project's file, and which steps this window may undo.

An edit that cannot be written stays unsaved, and the project is then shown from a copy in memory
that has it. A project whose file does not exist yet is such a copy too, until its first edit.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from epviewer.records.labels import Label
from epviewer.records.project import PhotoSource, StoredRecord
from epviewer.store.database import Database
from epviewer.store.deferred import label_successors, stored_history
from epviewer.store.edits import Edit, EditConflictError
from epviewer.store.new_project import NewProject
from epviewer.store.project import Project
from epviewer.util.errors import UserError

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

LOCK_TIMEOUT_SECONDS = 1.0  # for which the window waits for another writer
EDITS_PER_CATCH_UP = 4  # that have waited, and are written between two of the window's events


@dataclass
class _Write:
    """An edit, undo or redo, which is kept until it is in the file."""

    action: Callable[[Project, bool], Edit | None]  # takes whether to force it; returns its edit
    step_id: str | None  # of the history step that it makes, undoes or redoes
    edit: Edit | None = None  # once it has been made, in the file or in the copy

    def make(self, project: Project, force: bool) -> None:
        self.edit = self.action(project, force)


@dataclass(frozen=True)
class _Pause:
    """Where the project stood when another process began to write it."""

    undo_count: int
    last_step_number: int
    last_rename: int
    label_names: list[str]
    reversed_step: HistoryStep | None  # as it was, if the writer undoes or redoes one
    is_edit: bool
    last_turn: int  # of the history, which each step, undo and redo counts up by one
    drafting_number: int
    was_up_to_date: bool  # whether the window had read all that other programs had written


@dataclass(frozen=True)
class _SeenState:
    """How far the project had got when the window last read another program's changes."""

    latest_change: tuple[int, int]  # of the history
    drafting_number: int


class EditHistory:
    """Writes a window's edits to the project's file in order, and undoes and redoes them.

    Read from `project`, which is the file or, while edits are unsaved, the copy in memory.
    """

    def __init__(self, path: Path, initial_records: tuple[PhotoSource | Label, ...]) -> None:
        """`initial_records` go in with the first edit. Their labels are for a new project only."""
        self.path = path
        self.write_error: UserError | None = None  # why edits are unsaved
        # The ids of the steps for Undo and Redo, the next one last: those that the project had
        # when it was opened, and this window's own. Another window's later work is not among them.
        self.undo_stack: list[str] = []
        self.redo_stack: list[str] = []
        self._unsaved: list[_Write] = []
        self._file_project: Project | None = None  # once the file exists
        self._data_version = 0  # SQLite's, which changes when another program writes
        self.initial_records: tuple[StoredRecord, ...] = initial_records
        self._pause: _Pause | None = None
        # The new names of labels that were renamed or merged while the unsaved edits waited.
        self._label_successors: dict[str, str] = {}
        self._seen: _SeenState | None = None
        try:
            has_file = self._open_file_if_present()
            if has_file:
                self._inherit_history()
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
    def is_paused(self) -> bool:
        """Whether the file is left to another process, such as an import's."""
        return self._pause is not None

    @property
    def is_saved(self) -> bool:
        """Whether no edit waits to be written, by this window or by a process of its own."""
        return not (self._unsaved or self.is_paused)

    @property
    def can_undo(self) -> bool:
        """Whether Undo is allowed: an import that is writing relies on the steps before it."""
        return self._pause is None or len(self.undo_stack) > self._pause.undo_count

    def apply(self, edit: Edit, undoable: bool = True) -> None:
        """Make an edit. If it cannot be written it stays unsaved, and `write_error` says why."""
        edit = replace(edit, prerequisites=(*self.initial_records, *edit.prerequisites))
        step_id = uuid4().hex if undoable else None

        def action(project: Project, force: bool) -> Edit:
            current = edit
            if self._label_successors and project is self._file_project:
                current = label_successors.with_successors(edit, self._label_successors)
            if step_id:
                project.commit(current, force, step_id)
            else:
                project.apply(current, force)
            return current

        if step_id:
            self.undo_stack.append(step_id)
            self.redo_stack.clear()
        self._queue_write(_Write(action, step_id))
        self.initial_records = ()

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

    def undo(self) -> Edit | None:
        """Undo the latest step, and return the edit that did so, or None if there was no step."""
        return self._reverse_latest(self.undo_stack, self.redo_stack, undone=True)

    def redo(self) -> Edit | None:
        """Redo the step that was undone last, and return the edit that did so, or None."""
        return self._reverse_latest(self.redo_stack, self.undo_stack, undone=False)

    def reverse(self, step: HistoryStep) -> Edit | None:
        """Undo or redo any step, now or not at all."""
        if not self.is_saved:
            raise UserError("That has to wait until every edit and import is saved")
        edit = self.project.history.toggle_undone(step)
        self._remove_from_stacks(step.id)
        if step.undone:
            self.undo_stack.append(step.id)
        else:
            self.redo_stack.append(step.id)
        return edit

    def pause(
        self, copy: Database | None, reversed_step: HistoryStep | None, is_edit: bool
    ) -> tuple[StoredRecord, ...]:
        """Leave the file to another process, and return the initial records for it to write.

        Edits stay unsaved until `resume`. `copy` is of the file as it is now, in memory, and saves
        the wait for one. `reversed_step` is what the process will undo or redo. Unless `is_edit`,
        it writes nothing that the window shows, and no initial records.
        """
        last_turn, last_rename = self.project.history.latest_change()
        self._pause = _Pause(
            undo_count=len(self.undo_stack),
            last_step_number=self.project.history.last_number(),
            last_rename=last_rename,
            label_names=[label.name for label in self.project.labels()],
            reversed_step=reversed_step,
            is_edit=is_edit,
            last_turn=last_turn,
            drafting_number=self.project.last_drafting_number(),
            was_up_to_date=not self.has_file or self.project.data_version() == self._data_version,
        )
        if is_edit and not reversed_step:
            self.redo_stack.clear()
        if self._file_project is self.project:
            if copy:
                self.project = Project(copy)
            else:
                self._switch_to_memory_copy(self.project)
        return self.initial_records

    def note_process_has_written(self) -> None:
        """Keep its write from counting as an external change, unless there is a real one too."""
        pause = self._pause
        assert pause is not None
        own_turn_count = int(pause.is_edit)
        with suppress(UserError):  # then the window reads the whole project again
            project = self._ensure_file()
            with project.reading():
                last_turn, _ = project.history.latest_change()
                has_other_steps = last_turn > pause.last_turn + own_turn_count
                has_new_drafts = project.last_drafting_number() > pause.drafting_number
                if pause.was_up_to_date and not (has_other_steps or has_new_drafts):
                    self._data_version = project.data_version()

    def write_a_few(self) -> bool:
        """Once the process has ended: write the oldest edits that wait. Returns whether it did."""
        with suppress(UserError):  # `resume` tries again, and says what is wrong
            if self._unsaved:
                self._find_label_successors()
                return self._write_together(self._ensure_file(), EDITS_PER_CATCH_UP)
        return False

    def resume(self, written: bool) -> None:
        """Take the file back. If the process has `written` a step, that can be undone."""
        pause = self._pause
        assert pause is not None
        if self._unsaved:
            with suppress(UserError):
                self._find_label_successors()
        self._pause = None
        if self._unsaved or os.path.lexists(self.path):
            self.retry_writes()
        if not self._file_project:
            return
        if pause.reversed_step:
            self._note_reversal(self._file_project, pause.reversed_step, pause.undo_count)
        elif pause.is_edit:
            steps = self._file_project.history.steps(after=pause.last_step_number)
            imported_ids = [step.id for step in steps if not step.by_window]
            self.undo_stack[pause.undo_count : pause.undo_count] = imported_ids
        if written and pause.is_edit:
            self.initial_records = ()
        elif pause.is_edit and self.initial_records:  # a failed import has left a new file empty
            self.apply(Edit("Begin", changes=()), undoable=False)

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
            self._switch_to_file(file_project)

    def discard_first_unsaved(self) -> None:
        """Give up the edit that the others are waiting behind."""
        self._remove_from_stacks(self._unsaved.pop(0).step_id)
        if self._file_project:
            self._switch_to_file(self._file_project)
        self.retry_writes()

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

    def _ensure_file(self) -> Project:
        if not self._file_project:
            self._file_project = Project.open(
                self.path, create=True, busy_timeout=LOCK_TIMEOUT_SECONDS
            )
        return self._file_project

    def _find_label_successors(self) -> None:
        assert self._pause is not None
        self._label_successors = label_successors.find_successors(
            self._ensure_file(), self._pause.label_names, self._pause.last_rename
        )

    def _note_reversal(self, project: Project, step: HistoryStep, undo_count: int) -> None:
        """Move a step to the other stack, if the process has undone or redone it."""
        if not project.history.find(id=step.id, undone=not step.undone):
            return
        has_new_edits = len(self.undo_stack) > undo_count
        self._remove_from_stacks(step.id)
        if step.undone:
            self.undo_stack.insert(undo_count, step.id)
        elif not has_new_edits:  # any of which ends what can be redone
            self.redo_stack.append(step.id)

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

    def _inherit_history(self) -> None:
        """Undo and Redo go on where the project was left."""
        steps = self.project.history.latest(stored_history.RETAINED_HISTORY_STEPS)
        self.undo_stack = [step.id for step in reversed(steps) if not step.undone]
        latest_undone = list(takewhile(lambda step: step.undone, steps))
        self.redo_stack = [step.id for step in reversed(latest_undone)]

    def _reverse_latest(self, source: list[str], target: list[str], undone: bool) -> Edit | None:
        """Undo or redo the last step of one stack, and move it to the other."""
        while source and not self.project.history.find(id=source[-1], undone=not undone):
            source.pop()  # another window has reversed it, or it changed nothing
        if not source or (undone and not self.can_undo):
            return None
        step_id = source.pop()
        target.append(step_id)

        def action(project: Project, force: bool) -> Edit | None:
            return project.history.set_undone(step_id, undone, force)

        write = _Write(action, step_id)
        self._queue_write(write)
        return write.edit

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

    def _remove_from_stacks(self, step_id: str | None) -> None:
        for stack in (self.undo_stack, self.redo_stack):
            if step_id in stack:
                stack.remove(step_id)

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
