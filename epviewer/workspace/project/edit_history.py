"""Which steps this window may undo, among them those that a process of its own has written."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from epviewer.records.labels import Label
from epviewer.records.project import PhotoSource, StoredRecord
from epviewer.store.database import Database
from epviewer.store.deferred import label_successors, stored_history
from epviewer.store.edits import Edit
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.workspace.project.edit_writer import EditWriter

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

EDITS_PER_CATCH_UP = 4  # that have waited, and are written between two of the window's events


@dataclass(frozen=True)
class _Pause:
    """Where the project stood when another process began to write it."""

    undo_count: int
    last_step_number: int
    last_rename: int
    label_names: list[str]
    had_file: bool  # or its labels are yet to be written
    reversed_step: HistoryStep | None  # as it was, if the writer undoes or redoes one
    is_edit: bool
    last_turn: int  # of the history, which each step, undo and redo counts up by one
    drafting_number: int
    was_up_to_date: bool  # whether the window had read all that other programs had written


class EditHistory(EditWriter):
    """Makes, undoes and redoes a window's edits, and leaves the file to a process for a while."""

    def __init__(self, path: Path, initial_records: tuple[PhotoSource | Label, ...]) -> None:
        super().__init__(path, initial_records)
        # The ids of the steps for Undo and Redo, the next one last: those that the project had
        # when it was opened, and this window's own. Another window's later work is not among them.
        self.undo_stack: list[str] = []
        self.redo_stack: list[str] = []
        self._pause: _Pause | None = None
        if self.has_file:
            try:
                self._inherit_history()
            except UserError:
                self.close()
                raise

    @property
    def can_undo(self) -> bool:
        """Whether Undo is allowed: an import that is writing relies on the steps before it."""
        return self._pause is None or len(self.undo_stack) > self._pause.undo_count

    def apply(self, edit: Edit, undoable: bool = True) -> None:
        """Make an edit. If it cannot be written it stays unsaved, and `write_error` says why."""
        step_id = uuid4().hex if undoable else None
        if step_id:
            self.undo_stack.append(step_id)
            self.redo_stack.clear()
        self._write_edit(edit, step_id)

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
            had_file=self.has_file,
            reversed_step=reversed_step,
            is_edit=is_edit,
            last_turn=last_turn,
            drafting_number=self.project.last_drafting_number(),
            was_up_to_date=not self.has_file or self.project.data_version() == self._data_version,
        )
        self.is_paused = True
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
        self.is_paused = False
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

    def discard_first_unsaved(self) -> None:
        """Give up the edit that the others are waiting behind."""
        self._remove_from_stacks(self._unsaved.pop(0).step_id)
        if self._file_project:
            self._switch_to_file(self._file_project)
        self.retry_writes()

    def _find_label_successors(self) -> None:
        pause = self._pause
        assert pause is not None
        project = self._ensure_file()
        self._label_successors = label_successors.find_successors(
            project, pause.label_names, pause.last_rename
        )
        if pause.had_file:
            kept_names = {*self._label_successors, *(label.name for label in project.labels())}
            self._deleted_labels = set(pause.label_names) - kept_names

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
        return self._write_reversal(step_id, undone)

    def _remove_from_stacks(self, step_id: str | None) -> None:
        for stack in (self.undo_stack, self.redo_stack):
            if step_id in stack:
                stack.remove(step_id)
