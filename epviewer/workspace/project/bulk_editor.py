"""Editing any number of photos without making the window wait.

A large edit runs in a process of its own, as an import does, since on a thread it would hold
Python's lock. So does undoing one. A small edit does not wait for a process to start.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.records.labels import Label
from epviewer.records.project import StoredRecord
from epviewer.store.deferred import bulk_reading
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.handover import Handover, Written
from epviewer.workspace.project.photo_index import PhotoIndex
from epviewer.workspace.project.table_changes import changes_with_planes

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

# Either takes up to a fifth of a second.
MAX_SMALL_EDIT = 400  # records
MAX_SMALL_STEP_BYTES = 100_000  # of a step that is undone or redone
SEARCHED_PER_WRITTEN = 50  # records that SQLite goes through in the time that writing one takes


@dataclass(frozen=True)
class BulkOutcome:
    """What a bulk edit has to tell the user."""

    message: str
    problems: Sequence[str] = ()  # a line for each photo that was left out


@dataclass(frozen=True)
class BulkPlan:
    """The one step of the history that a bulk edit comes to."""

    title: str
    changes: Sequence[RecordChange]
    outcome: BulkOutcome
    prerequisites: tuple[StoredRecord, ...] = ()
    updates_planes: bool = True  # of the photos whose tables it changes

    def to_edit(self, project: Project) -> Edit:
        changes = self.changes
        if self.updates_planes:
            changes = changes_with_planes(project, changes)
        return Edit(self.title, changes, self.prerequisites)


class BulkEdit(ABC):
    """An edit of many photos or shapes. It must be picklable."""

    @property
    @abstractmethod
    def size(self) -> int:
        """About how many records it reads or writes."""

    @property
    def needs_files(self) -> bool:
        """Whether `read_files` has anything to do."""
        return False

    def read_files(self, folder: Path, on_progress: ProgressCallback) -> None:  # noqa: B027
        """Find out what it must know of the photos' files. The user may go on editing."""

    @abstractmethod
    def plan(self, project: Project) -> BulkPlan:
        """Work out the changes, while nobody else can write. Raises UserError."""


def size_of_search(photo_index: PhotoIndex) -> int:
    """The `BulkEdit.size` of going through the whole project, as any change of a label does."""
    return photo_index.count_records() // SEARCHED_PER_WRITTEN


class BulkEditor:
    """Makes one bulk edit at a time, and takes the undoing of large steps over from the editor."""

    def __init__(self, editor: ProjectEditor) -> None:
        self.editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, self._on_failed)
        # Of the latest large edit, which lasts while the jobs are pending.
        self._worker: WorkerProcess | None = None
        self._handover: Handover[BulkOutcome] | None = None
        self._is_reversal = False
        editor.reverse_if_large = self._reverse_if_large

    def start(self, bulk_edit: BulkEdit) -> bool:
        """Make the edit, at once if it is small. Returns whether it could begin."""
        editor = self.editor
        folder = Path(editor.project.folder)
        if self.jobs.pending:
            editor.show_error("Wait until the last edit of many photos has ended")
            return False
        self._is_reversal = False
        if bulk_edit.size > MAX_SMALL_EDIT or editor.photo_index.is_partial:  # which miscounts
            worker = WorkerProcess()
            self._worker = worker

            def read(on_progress: ProgressCallback) -> BulkEdit:
                return worker.call_for_handle(_read_in_worker, bulk_edit, folder, on_progress)

            self.jobs.submit(read, partial(self._write_large, worker))
            editor.show_status("Editing many photos")
        elif bulk_edit.needs_files:
            read_files = partial(bulk_edit.read_files, folder)
            self.jobs.submit(read_files, lambda _: self._write_small(bulk_edit))
        else:
            self._write_small(bulk_edit)
        return True

    def cancel(self) -> None:
        """Stop the edit, which is then there whole or not at all."""
        self.jobs.cancel()
        self._release()

    def _reverse_if_large(self, step: HistoryStep | None) -> bool:
        editor = self.editor
        assert editor.edit_history is not None
        if self._is_reversal and self.jobs.pending:
            editor.show_status("Wait until the last step has been undone or redone")
            return True
        if not step or self.jobs.pending or not editor.edit_history.is_saved:
            return False
        if not self._is_large(step):
            return False
        self._is_reversal = True
        self._write_large(WorkerProcess(), step, reversed_step=step)
        editor.show_status(f"{'Redoing' if step.undone else 'Undoing'}: {step.title}")
        return True

    def _is_large(self, step: HistoryStep) -> bool:
        """Whether it has many changes, or a few after which a large project is gone through."""
        project = self.editor.project
        if step.photo is not None:
            return False
        if bulk_reading.history_step_bytes(project, step.number) > MAX_SMALL_STEP_BYTES:
            return True
        photo_index = self.editor.photo_index
        if size_of_search(photo_index) <= MAX_SMALL_EDIT and not photo_index.is_partial:
            return False
        edit = project.history.load_edit(step).inverse()
        removes_label = any(isinstance(old, Label) and not new for old, new in edit.changes)
        return removes_label or edit.touched_photos() is None

    def _write_small(self, bulk_edit: BulkEdit) -> None:
        editor = self.editor
        with editor.catch_user_errors():
            plan = bulk_edit.plan(editor.project)
            edit = plan.to_edit(editor.project)
            editor.commit_to_project(edit.title, edit.changes, edit.prerequisites)
            self._show(plan.outcome)

    def _write_large(
        self,
        worker: WorkerProcess,
        work: BulkEdit | HistoryStep,
        reversed_step: HistoryStep | None = None,
    ) -> None:
        path = self.editor.project.path

        def write(
            initial_records: tuple[StoredRecord, ...], _: ProgressCallback
        ) -> Written[BulkOutcome]:
            return worker.call(_write_in_worker, work, path, initial_records)

        self._handover = Handover(
            self.editor, self.jobs, worker, write, self._on_ended, reversed_step
        )
        self._handover.start()

    def _release(self) -> None:
        """End the process, and take the project's file back if it has that."""
        if self._worker:
            self._worker.close()
        if self._handover:
            self._handover.stop()

    def _on_ended(self, outcome: BulkOutcome | UserError) -> None:
        if isinstance(outcome, UserError):
            self.editor.show_error(outcome)
        else:
            self._show(outcome)

    def _on_failed(self, message: str) -> None:
        self._release()
        self.editor.show_error(message)

    def _show(self, outcome: BulkOutcome) -> None:
        if outcome.problems:
            left_out = format_count(len(outcome.problems), "photo was", "photos were")
            self.editor.show_error(f"{left_out} left out. {summarise_lines(outcome.problems)}")
        self.editor.show_status(outcome.message)


def _read_in_worker(bulk_edit: BulkEdit, folder: Path, on_progress: ProgressCallback) -> BulkEdit:
    bulk_edit.read_files(folder, on_progress)
    return bulk_edit


def _write_in_worker(
    work: BulkEdit | HistoryStep,
    path: Path,
    initial_records: tuple[StoredRecord, ...],
) -> Written[BulkOutcome]:
    with gc_paused(), Project.open(path, create=True) as project:
        with project.database.transaction(writing=True):
            project.apply(Edit("Begin", changes=(), prerequisites=initial_records))
            if isinstance(work, BulkEdit):
                plan = work.plan(project)
                edit = plan.to_edit(project)
                outcome = plan.outcome
                project.commit(edit)
            else:
                edit = project.history.toggle_undone(work) or Edit(work.title, changes=())
                outcome = BulkOutcome(f"{'Redid' if work.undone else 'Undid'}: {work.title}")
        return Written(outcome, edit.touched_photos())
