"""Reading and editing any number of photos without making the window wait.

A large job runs in a process of its own, as an import does, since on a thread it would hold
Python's lock. A small one does not wait for a process to start.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from epviewer.store.schema import StoredRecord
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.editor import ProjectEditor

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

MAX_SMALL_EDIT = 400  # records, which take about a twentieth of a second
MAX_SMALL_PROJECT = 10_000  # shapes, which take about a fifth of a second to measure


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


class ProjectQuery(Protocol[T_co]):
    """A question about all of a project's shapes. It and its answer must be picklable."""

    def read(self, project: Project, on_progress: ProgressCallback) -> T_co: ...


@dataclass
class _LargeEdit:
    worker: WorkerProcess
    edit_history: EditHistory  # of the project that it is for
    is_writing: bool = False


class BulkEditor:
    """Makes one bulk edit at a time."""

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, self._on_failed)
        self._large_edit: _LargeEdit | None = None

    def start(self, bulk_edit: BulkEdit) -> bool:
        """Make the edit, at once if it is small. Returns whether it could begin."""
        editor = self._editor
        edit_history = editor.edit_history
        assert edit_history is not None
        folder = Path(editor.project.folder)
        if self.jobs.pending:
            editor.show_error("Wait until the last edit of many photos has ended")
            return False
        if bulk_edit.size > MAX_SMALL_EDIT:
            large_edit = _LargeEdit(WorkerProcess(), edit_history)
            self._large_edit = large_edit
            read = partial(large_edit.worker.call_for_handle, _read_in_worker, bulk_edit, folder)
            self.jobs.submit(read, partial(self._write_large, large_edit))
            editor.notify_changed()
        elif bulk_edit.needs_files:
            read_files = partial(bulk_edit.read_files, folder)
            self.jobs.submit(read_files, lambda _: self._write_small(bulk_edit))
        else:
            self._write_small(bulk_edit)
        return True

    def cancel(self) -> None:
        """Stop the edit, which is then there whole or not at all."""
        self.jobs.cancel()
        self._release(written=False)

    def _write_small(self, bulk_edit: BulkEdit) -> None:
        editor = self._editor
        with editor.catch_user_errors():
            plan = bulk_edit.plan(editor.project)
            editor.commit_to_photos(plan.title, plan.changes, plan.prerequisites)
            self._show(plan.outcome)

    def _write_large(self, large_edit: _LargeEdit, handle: BulkEdit) -> None:
        edit_history = large_edit.edit_history
        if edit_history.unsaved_count or edit_history.is_paused:
            self._on_failed("Nothing was changed: wait until every edit and import is saved")
            return
        large_edit.is_writing = True
        initial_records = edit_history.pause_for_import()

        def write(on_progress: ProgressCallback) -> BulkOutcome:
            on_progress("Writing the project", 0, 0)
            with closing(large_edit.worker) as worker:
                return worker.call(_write_in_worker, handle, edit_history.path, initial_records)

        def on_written(outcome: BulkOutcome) -> None:
            self._release(written=True)
            if not self._editor.rescan(after=partial(self._show, outcome)):
                self._show(outcome)

        self.jobs.submit(write, on_written)

    def _release(self, written: bool) -> None:
        large_edit = self._large_edit
        self._large_edit = None
        if not large_edit:
            return
        large_edit.worker.close()
        editor = self._editor
        if large_edit.is_writing and large_edit.edit_history is editor.edit_history:
            with editor.catch_user_errors():
                large_edit.edit_history.resume_after_import(written)
                editor.reload(editor.photo_name or "")  # the rest is listed in the background

    def _on_failed(self, message: str) -> None:
        self._release(written=False)
        self._editor.show_error(message)

    def _show(self, outcome: BulkOutcome) -> None:
        if outcome.problems:
            left_out = format_count(len(outcome.problems), "photo was", "photos were")
            self._editor.show_error(f"{left_out} left out. {summarise_lines(outcome.problems)}")
        self._editor.show_status(outcome.message)


class BulkReader:
    """Answers the latest query that it was given."""

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._worker = WorkerProcess()

    def read(self, query: ProjectQuery[T], on_done: Callable[[T], None]) -> None:
        editor = self._editor
        edit_history = editor.edit_history
        assert edit_history is not None
        photo_index = editor.photo_index
        shape_count = photo_index.totals.shape_counts.total()
        shape_count += sum(summary.draft_count for summary in photo_index.summaries.values())
        is_saved = os.path.lexists(edit_history.path) and not edit_history.unsaved_count
        self.jobs.cancel()
        if is_saved and shape_count > MAX_SMALL_PROJECT:
            work = partial(self._worker.call, _query_in_worker, query, edit_history.path)
            self.jobs.submit(work, on_done)
        else:
            self.jobs.submit(partial(query.read, editor.project), on_done)

    def stop(self) -> None:
        """Give up the query, and free the memory of the process."""
        self.jobs.cancel()
        self._worker.close()
        self._worker = WorkerProcess()


def _read_in_worker(bulk_edit: BulkEdit, folder: Path, on_progress: ProgressCallback) -> BulkEdit:
    bulk_edit.read_files(folder, on_progress)
    return bulk_edit


def _write_in_worker(
    bulk_edit: BulkEdit, path: Path, initial_records: tuple[StoredRecord, ...]
) -> BulkOutcome:
    from epviewer.services.table_marking import changes_with_planes

    with (
        gc_paused(),
        Project.open(path, create=True) as project,
        project.database.transaction(writing=True),
    ):
        project.apply(Edit("Begin", changes=(), prerequisites=initial_records))
        plan = bulk_edit.plan(project)
        project.commit(
            Edit(plan.title, changes_with_planes(project, plan.changes), plan.prerequisites)
        )
    return plan.outcome


def _query_in_worker(query: ProjectQuery[T], path: Path, on_progress: ProgressCallback) -> T:
    with gc_paused(), Project.open(path) as project:
        return query.read(project, on_progress)
