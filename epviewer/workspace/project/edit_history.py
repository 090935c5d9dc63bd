"""Edits on their way to the project's file, and which steps this window may undo.

An edit that cannot be written waits, and the project is then shown from a copy in memory that
has it. A project whose file does not exist yet is such a copy too, until its first edit.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from uuid import uuid4

from epviewer.records.labels import Label
from epviewer.store.database import Database
from epviewer.store.edits import Edit
from epviewer.store.history.stored_history import RETAINED_HISTORY_STEPS, HistoryStep
from epviewer.store.project import Project
from epviewer.store.schema import StoredRecord
from epviewer.util.errors import UserError

LOCK_TIMEOUT_SECONDS = 1.0  # seconds for which the window waits for another writer


@dataclass
class _Write:
    """Something to be done to the project, which may have to wait."""

    action: Callable[[Project, bool], Edit | None]  # takes whether to force it; returns its edit
    step_id: str | None  # of the step that it makes, undoes or redoes
    edit: Edit | None = None  # once it has been made, in the file or in the copy

    def make(self, project: Project, force: bool) -> None:
        self.edit = self.action(project, force)


@dataclass(frozen=True)
class _Hold:
    """Where the history stood when an import began to write."""

    done_count: int
    last_number: int


class EditHistory:
    def __init__(self, path: Path, seed: tuple[StoredRecord, ...]) -> None:
        """`initial_records` goes in with the first edit. Its labels are for a new project only."""
        self.path = path
        self.write_error: UserError | None = None  # why edits are waiting
        # The ids of the steps for Undo and Redo, the next one last: those that the project had
        # when it was opened, and this window's own. Another window's later work is not among them.
        self.undo_stack: list[str] = []
        self.redo_stack: list[str] = []
        self._waiting: list[_Write] = []
        self._file: Project | None = None
        self._version = 0
        self.initial_records = seed
        self._hold: _Hold | None = None
        try:
            has_file = self._attach()
            if has_file:
                self._inherit_history()
        except UserError:
            if self._file:
                self._file.database.close()
            raise
        if not has_file:
            self.project = Project(Database.empty_in_memory(path))
            self.project.apply(Edit("Begin", (), seed))

    @property
    def unsaved_count(self) -> int:
        return len(self._waiting)

    @property
    def is_paused(self) -> bool:
        return self._hold is not None

    @property
    def can_undo(self) -> bool:
        """An import that is writing relies on what was there before it."""
        return self._hold is None or len(self.undo_stack) > self._hold.done_count

    def apply(self, edit: Edit, undoable: bool = True) -> None:
        edit = replace(edit, prerequisites=(*self.initial_records, *edit.prerequisites))
        step_id = uuid4().hex if undoable else None

        def action(project: Project, force: bool) -> Edit:
            if step_id:
                project.commit(edit, force, step_id)
            else:
                project.apply(edit, force)
            return edit

        if step_id:
            self.undo_stack.append(step_id)
            self.redo_stack.clear()
        self._write(_Write(action, step_id))
        self.initial_records = ()

    def undo(self) -> Edit | None:
        """Returns the edit that it took, or none if there was nothing to undo."""
        return self._turn(self.undo_stack, self.redo_stack, undone=True)

    def redo(self) -> Edit | None:
        return self._turn(self.redo_stack, self.undo_stack, undone=False)

    def reverse(self, step: HistoryStep) -> Edit | None:
        """Undo or redo any step, now or not at all."""
        if self._waiting or self.is_paused:
            raise UserError("That has to wait until every edit and import is saved")
        edit = self.project.history.toggle_undone(step)
        self._forget(step.id)
        (self.undo_stack if step.undone else self.redo_stack).append(step.id)
        return edit

    def pause_for_import(self) -> tuple[StoredRecord, ...]:
        """Edits wait, and the file is left to an import. Returns the seed, for that to write."""
        self._hold = _Hold(len(self.undo_stack), self.project.history.last_number())
        self.redo_stack.clear()
        if self._file is self.project:
            self._show_waiting(self.project)
        return self.initial_records

    def resume_after_import(self, written: bool) -> None:
        """The import has ended. If it has `written` a step, that can be undone from here."""
        hold = self._hold
        self._hold = None
        if self._waiting or os.path.lexists(self.path):
            self.retry_writes()
        if not self._file:
            return
        if hold:
            steps = self._file.history.steps(after=hold.last_number)
            imported = [step.id for step in steps if not step.by_window]
            self.undo_stack[hold.done_count : hold.done_count] = imported
        if written:
            self.initial_records = ()
            self._version = self._file.data_version()
        elif self.initial_records:  # an import that failed has left a new file empty
            self.apply(Edit("Begin", ()), undoable=False)

    def retry_writes(self, force: bool = False) -> None:
        """With `force`, the first waiting edit overwrites whatever it conflicts with."""
        if self.is_paused:
            return
        try:
            self._file = self._file or Project.open(
                self.path, create=True, patience=LOCK_TIMEOUT_SECONDS
            )
            while self._waiting:
                self._waiting[0].make(self._file, force)
                del self._waiting[0]
                force = False
        except UserError as error:
            self.write_error = error
            if self.project is self._file:
                self._show_waiting(self._file)
        else:
            self.write_error = None
            self._show(self._file)

    def discard_first_unsaved(self) -> None:
        """Give up the edit that the others are waiting behind."""
        self._forget(self._waiting.pop(0).step_id)
        if self._file:
            self._show(self._file)
        self.retry_writes()

    def has_external_changes(self) -> bool:
        """Whether another window or program has written since the last call."""
        if self._waiting or self.is_paused:
            return False
        if not self._file:
            return self._attach()
        before = self._version
        self._version = self._file.data_version()
        return before != self._version

    def back_up_if_due(self) -> UserError | None:
        """Returns why the last backup failed, if it did."""
        backups = self._file.database.backups if self._file else None
        if backups is None:
            return None
        if not self.is_paused:
            backups.start_if_due()
        return backups.last_error

    def close(self) -> None:
        for project in filter(None, {self.project, self._file}):
            project.database.close()

    def _attach(self) -> bool:
        if not os.path.lexists(self.path):
            return False
        self.project = self._file = Project.open(self.path, patience=LOCK_TIMEOUT_SECONDS)
        with suppress(UserError):  # it can still be read, and the first edit says what is wrong
            self._file.database.upgrade_file()  # only the file shows what other windows do
        self._version = self._file.data_version()
        self.initial_records = tuple(
            record for record in self.initial_records if not isinstance(record, Label)
        )
        return True

    def _inherit_history(self) -> None:
        """Undo and Redo go on where the project was left."""
        steps = self.project.history.latest(RETAINED_HISTORY_STEPS)
        self.undo_stack = [step.id for step in reversed(steps) if not step.undone]
        self.redo_stack = [step.id for step in takewhile(lambda step: step.undone, steps)][::-1]

    def _turn(self, source: list[str], target: list[str], undone: bool) -> Edit | None:
        """Undo or redo the last step of one list, and move it to the other."""
        while source and not self.project.history.find(id=source[-1], undone=not undone):
            source.pop()  # another window has turned it, or it changed nothing
        if not source or (undone and not self.can_undo):
            return None
        step_id = source.pop()
        target.append(step_id)

        def action(project: Project, force: bool) -> Edit | None:
            return project.history.set_undone(step_id, undone, force)

        write = _Write(action, step_id)
        self._write(write)
        return write.edit

    def _forget(self, step_id: str | None) -> None:
        for steps in (self.undo_stack, self.redo_stack):
            if step_id in steps:
                steps.remove(step_id)

    def _write(self, write: _Write) -> None:
        self._waiting.append(write)
        if self.project is not self._file:
            with suppress(UserError):
                write.make(self.project, force=True)
        self.retry_writes()

    def _show_waiting(self, file: Project) -> None:
        with suppress(UserError):  # the edits still wait, even where they cannot be shown
            self.project = Project(file.database.copy_to_memory())
            for write in self._waiting:
                with suppress(UserError):
                    write.make(self.project, force=True)

    def _show(self, file: Project) -> None:
        if self.project is not file:
            self.project.database.close()
            self.project = file
