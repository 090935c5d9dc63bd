"""Leaving the project's file to a process of its own, and taking it back, in short steps.

1. A thread copies the project to memory. The window shows the copy, where its edits wait.
2. The process writes, and reads back what the list of photos needs. On a thread of the window's,
   that reading would hold Python's lock.
3. The edits that waited are written a few at a time, with the window's events in between.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.project import StoredRecord
from epviewer.store.connections import connect_to_memory
from epviewer.store.database import Database
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.opening import PhotoIndexResult
from epviewer.workspace.project.worker_listing import fetch_listing, fetch_summaries

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

T = TypeVar("T")

COPY_ATTEMPTS = 3  # on a thread, each of which an edit in its last moment can outdate
NOT_SAVED_MESSAGE = "Nothing was changed: wait until every edit and import is saved"


@dataclass(frozen=True)
class Written(Generic[T]):
    """What the process has done."""

    result: T
    photos: Collection[str] | None  # whose labels it changed, as `Edit.touched_photos` gives them


# Called on a thread, with the project's initial records. It has the process write.
WriteCall = Callable[[tuple[StoredRecord, ...], ProgressCallback], Written[T]]


class Handover(Generic[T]):
    """One write by a worker, which ends with it. `jobs` are pending for as long as it lasts."""

    def __init__(
        self,
        editor: ProjectEditor,
        jobs: JobQueue,
        worker: WorkerProcess,
        write: WriteCall[T],
        on_ended: Callable[[T | UserError], None],
        reversed_step: HistoryStep | None = None,
        is_edit: bool = True,
    ) -> None:
        """`reversed_step` and `is_edit` are as for `EditHistory.pause`."""
        assert editor.edit_history is not None
        self._editor = editor
        self._edit_history = editor.edit_history
        self._jobs = jobs
        self._worker = worker
        self._write = write
        self._on_ended = on_ended
        self._reversed_step = reversed_step
        self._is_edit = is_edit
        # The photos' summaries from when the file was left, until it is taken back.
        self._summaries_before: dict[str, PhotoSummary] | None = None
        self._new_summaries: dict[str, PhotoSummary] | None = None  # of the photos it changed
        self._new_listing: PhotoIndexResult | None = None  # in their place, if any may have

    def start(self) -> None:
        self._copy(COPY_ATTEMPTS)

    def stop(self) -> None:
        """End the process, whose write is then there whole or not at all. Cancel the jobs first."""
        self._worker.close()
        with self._editor.catch_user_errors():
            if edited_names := self._take_back(has_written=False):
                self._editor.reload_photos(edited_names)

    def _refuse_unless_ready(self) -> bool:
        if self._edit_history is self._editor.edit_history and self._edit_history.is_saved:
            return False
        self._give_up(UserError(NOT_SAVED_MESSAGE))
        return True

    def _give_up(self, error: UserError) -> None:
        self.stop()
        self._on_ended(error)

    def _copy(self, attempts_left: int) -> None:
        if self._refuse_unless_ready():
            return
        if not (self._edit_history.has_file and attempts_left):
            self._leave_file(copy=None)
            return
        database = self._edit_history.project.database

        def copy(on_progress: ProgressCallback) -> tuple[Database, int] | UserError:
            memory = connect_to_memory()
            try:
                change_count = database.copy_in_steps(memory, partial(_report_writing, on_progress))
            except UserError as error:
                return error
            return Database(memory, database.path), change_count

        def on_copied(copied: tuple[Database, int] | UserError) -> None:
            if isinstance(copied, UserError):
                self._give_up(copied)
                return
            copy, change_count = copied
            if self._refuse_unless_ready():
                return
            if change_count == database.written_row_count:
                self._leave_file(copy)
            else:
                self._copy(attempts_left - 1)

        self._jobs.submit(copy, on_copied)

    def _leave_file(self, copy: Database | None) -> None:
        try:
            initial_records = self._edit_history.pause(copy, self._reversed_step, self._is_edit)
        except UserError as error:
            self._give_up(error)
            return
        self._summaries_before = dict(self._editor.photo_index.summaries)
        path = self._edit_history.path
        sources = list(self._editor.sources)
        threshold = self._editor.draft_threshold

        def write(on_progress: ProgressCallback) -> Written[T] | UserError:
            _report_writing(on_progress)
            with closing(self._worker) as worker:  # which takes a moment, with all its memory
                try:
                    written = self._write(initial_records, on_progress)
                except UserError as error:
                    return error
                with suppress(UserError):  # then the window lists the photos by itself
                    if written.photos is None:
                        self._new_listing = fetch_listing(worker, path, sources, threshold)
                    else:
                        names = written.photos
                        self._new_summaries = fetch_summaries(worker, path, names, threshold)
            return written

        def on_written(written: Written[T] | UserError) -> None:
            if isinstance(written, Written) and self._edit_history is self._editor.edit_history:
                self._edit_history.note_process_has_written()
            if self._new_summaries and self._editor.draft_threshold != threshold:
                for summary in self._new_summaries.values():
                    summary.count_drafts_from(self._editor.draft_threshold)
            self._catch_up(written)

        self._jobs.submit(write, on_written)

    def _catch_up(self, written: Written[T] | UserError) -> None:
        if self._edit_history is self._editor.edit_history and self._edit_history.write_a_few():
            # By way of the queue, so that the window's own events come first.
            self._jobs.submit(_report_writing, lambda _: self._catch_up(written))
        elif isinstance(written, UserError):
            self._give_up(written)
        else:
            self._show(written)

    def _show(self, written: Written[T]) -> None:
        editor = self._editor
        on_shown = partial(self._on_ended, written.result)
        if self._edit_history is not editor.edit_history:
            on_shown()
            return
        with editor.catch_user_errors():
            edited_names = self._take_back(has_written=True)
            if self._new_listing and not editor.needs_rescan:
                editor.show_listing(self._new_listing, edited_names, after=on_shown)
                return
            if self._new_summaries is not None and written.photos:
                editor.photo_index.update_photos(self._new_summaries, written.photos)
            editor.reload_photos(edited_names)
        needs_rescan = self._new_summaries is None or editor.needs_rescan
        if not (needs_rescan and editor.rescan(after=on_shown)):
            on_shown()

    def _take_back(self, has_written: bool) -> list[str]:
        """Returns the photos that the user has edited meanwhile."""
        before = self._summaries_before
        self._summaries_before = None
        if before is None or self._edit_history is not self._editor.edit_history:
            return []
        summaries = self._editor.photo_index.summaries
        self._edit_history.resume(has_written)
        return [name for name, summary in summaries.items() if summary is not before.get(name)]


def _report_writing(on_progress: ProgressCallback) -> None:
    on_progress("Writing the project", 0, 0)
