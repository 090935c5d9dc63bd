"""Editing any number of photos without making the window wait.

A large edit runs in a process of its own, as an import does, since on a thread it would hold
Python's lock. So does undoing one. A small edit does not wait for a process to start.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.project import StoredRecord
from epviewer.store.database import Database
from epviewer.store.deferred import bulk_reading
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.table_changes import changes_with_planes

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

# Either takes up to a fifth of a second.
MAX_SMALL_EDIT = 400  # records
MAX_SMALL_STEP_BYTES = 100_000  # of a step that is undone or redone
SUMMARIES_PER_CALL = 3000  # since unpickling them holds Python's lock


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


@dataclass(frozen=True)
class _Written:
    """What the process has done."""

    outcome: BulkOutcome
    photos: set[str] | None  # as `Edit.touched_photos` gives them
    summaries: dict[str, PhotoSummary] = field(default_factory=dict)  # of those


@dataclass
class _LargeEdit:
    edit_history: EditHistory  # of the project that it is for
    reversed_step: HistoryStep | None = None
    worker: WorkerProcess = field(default_factory=WorkerProcess)
    # The photos' summaries when the writing began, and None before that.
    summaries_before: dict[str, PhotoSummary] | None = None


class BulkEditor:
    """Makes one bulk edit at a time, and takes the undoing of large steps over from the editor."""

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, self._on_failed)
        self._large_edit: _LargeEdit | None = None
        editor.reverse_if_large = self._reverse_if_large

    def start(self, bulk_edit: BulkEdit) -> bool:
        """Make the edit, at once if it is small. Returns whether it could begin."""
        editor = self._editor
        assert editor.edit_history is not None
        folder = Path(editor.project.folder)
        if self.jobs.pending:
            editor.show_error("Wait until the last edit of many photos has ended")
            return False
        if bulk_edit.size > MAX_SMALL_EDIT:
            large_edit = _LargeEdit(editor.edit_history)
            self._large_edit = large_edit

            def read(on_progress: ProgressCallback) -> BulkEdit:
                worker = large_edit.worker
                return worker.call_for_handle(_read_in_worker, bulk_edit, folder, on_progress)

            self.jobs.submit(read, partial(self._copy_and_write, large_edit))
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
        self._release(written=None)

    def _reverse_if_large(self, stack: list[str]) -> bool:
        editor = self._editor
        edit_history = editor.edit_history
        assert edit_history is not None
        if self._large_edit and self._large_edit.reversed_step:
            editor.show_status("Wait until the last step has been undone or redone")
            return True
        if not stack or self.jobs.pending or edit_history.unsaved_count or edit_history.is_paused:
            return False
        with editor.catch_user_errors():
            is_redo = stack is edit_history.redo_stack
            step = editor.project.history.find(id=stack[-1], undone=is_redo, photo=None)
            if not step:
                return False
            if bulk_reading.history_step_bytes(editor.project, step.number) <= MAX_SMALL_STEP_BYTES:
                return False
            self._large_edit = _LargeEdit(edit_history, reversed_step=step)
            self._copy_and_write(self._large_edit, step)
            editor.show_status(f"{'Redoing' if is_redo else 'Undoing'}: {step.title}")
        return True

    def _write_small(self, bulk_edit: BulkEdit) -> None:
        editor = self._editor
        with editor.catch_user_errors():
            plan = bulk_edit.plan(editor.project)
            changes = changes_with_planes(editor.project, plan.changes)
            editor.commit_to_project(plan.title, changes, plan.prerequisites)
            self._show(plan.outcome)

    def _copy_and_write(self, large_edit: _LargeEdit, work: BulkEdit | HistoryStep) -> None:
        """While the process writes, the window shows a copy, which takes a moment to make."""
        edit_history = large_edit.edit_history
        version = self._editor.photo_index.version

        def on_copied(copy: Database | None) -> None:
            if edit_history.unsaved_count or edit_history.is_paused:
                self._on_failed("Nothing was changed: wait until every edit and import is saved")
            else:
                is_current = version == self._editor.photo_index.version
                self._write_large(large_edit, work, copy if is_current else None)

        if edit_history.has_file:
            self.jobs.submit(partial(_copy_to_memory, edit_history.path), on_copied)
        else:
            on_copied(None)

    def _write_large(
        self, large_edit: _LargeEdit, work: BulkEdit | HistoryStep, copy: Database | None
    ) -> None:
        edit_history = large_edit.edit_history
        threshold = self._editor.draft_threshold
        large_edit.summaries_before = dict(self._editor.photo_index.summaries)
        initial_records = edit_history.pause_for_import(copy, large_edit.reversed_step)

        def write(on_progress: ProgressCallback) -> _Written:
            on_progress("Writing the project", 0, 0)
            with closing(large_edit.worker) as worker:
                path = edit_history.path
                written = worker.call(_write_in_worker, work, path, initial_records)
                names = sorted(written.photos or ())
                for start in range(0, len(names), SUMMARIES_PER_CALL):
                    batch = names[start : start + SUMMARIES_PER_CALL]
                    written.summaries.update(
                        worker.call(_summarise_in_worker, path, batch, threshold)
                    )
            return written

        self.jobs.submit(write, self._release)

    def _release(self, written: _Written | None) -> None:
        """End the process, and take the project's file back if it had that."""
        editor = self._editor
        large_edit = self._large_edit
        self._large_edit = None
        if not large_edit:
            return
        large_edit.worker.close()
        before = large_edit.summaries_before
        if before is None or large_edit.edit_history is not editor.edit_history:
            return
        photo_index = editor.photo_index
        edited_meanwhile = [
            name
            for name, summary in photo_index.summaries.items()
            if summary is not before.get(name)
        ]
        with editor.catch_user_errors():
            large_edit.edit_history.resume_after_import(written is not None)
            if written and written.photos:
                photo_index.update_photos(written.summaries, written.photos)
            editor.reload_photos(edited_meanwhile)
        if written:
            show_outcome = partial(self._show, written.outcome)
            # Photos may have come or gone, or a scan that is under way may have missed the edit.
            needs_scan = written.photos is None or editor.jobs.pending
            if not (needs_scan and editor.rescan(after=show_outcome)):
                show_outcome()

    def _on_failed(self, message: str) -> None:
        self._release(written=None)
        self._editor.show_error(message)

    def _show(self, outcome: BulkOutcome) -> None:
        if outcome.problems:
            left_out = format_count(len(outcome.problems), "photo was", "photos were")
            self._editor.show_error(f"{left_out} left out. {summarise_lines(outcome.problems)}")
        self._editor.show_status(outcome.message)


def _copy_to_memory(path: Path, on_progress: ProgressCallback) -> Database:
    """By a connection of its own, so that the window can go on reading."""
    on_progress("Writing the project", 0, 0)
    with Project.open(path) as project:
        return project.database.copy_to_memory()


def _read_in_worker(bulk_edit: BulkEdit, folder: Path, on_progress: ProgressCallback) -> BulkEdit:
    bulk_edit.read_files(folder, on_progress)
    return bulk_edit


def _write_in_worker(
    work: BulkEdit | HistoryStep,
    path: Path,
    initial_records: tuple[StoredRecord, ...],
) -> _Written:
    with gc_paused(), Project.open(path, create=True) as project:
        with project.database.transaction(writing=True):
            project.apply(Edit("Begin", changes=(), prerequisites=initial_records))
            if isinstance(work, HistoryStep):
                edit = project.history.toggle_undone(work) or Edit(work.title, changes=())
                outcome = BulkOutcome(f"{'Redid' if work.undone else 'Undid'}: {work.title}")
            else:
                plan = work.plan(project)
                changes = changes_with_planes(project, plan.changes)
                edit = Edit(plan.title, changes, plan.prerequisites)
                outcome = plan.outcome
                project.commit(edit)
        return _Written(outcome, edit.touched_photos())


def _summarise_in_worker(path: Path, names: list[str], threshold: float) -> dict[str, PhotoSummary]:
    with gc_paused(), Project.open(path) as project:
        return project.photo_summaries(names, threshold)
