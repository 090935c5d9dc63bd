"""Exporting in a process of its own, from a snapshot, so that the user's edits are saved meanwhile.

Only at the end does the process get the project's file, to store the export's baselines.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from epviewer.services.requests import ExportRequest, TransferOutcome
from epviewer.store.connections import connect, connect_to_scratch_file
from epviewer.store.database import Database
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.handover import Handover, Written

if TYPE_CHECKING:
    from epviewer.services.exporting import WrittenExport


class LargeExport:
    """One export of a project whose edits are all saved. `jobs` are pending until it has ended."""

    def __init__(
        self,
        editor: ProjectEditor,
        jobs: JobQueue,
        request: ExportRequest,
        on_ended: Callable[[TransferOutcome | UserError], None],
    ) -> None:
        self._editor = editor
        self._edit_history = editor.edit_history
        self._database = editor.project.database
        self._jobs = jobs
        self._request = request
        self._on_ended = on_ended
        self._worker = WorkerProcess()
        self._handover: Handover[TransferOutcome] | None = None
        self._outcome_of_files: TransferOutcome | None = None  # once they are written
        self._is_writing_files = False
        self._is_stopped = False

    def start(self) -> None:
        self._jobs.submit(self._write_files, self._remember)

    def stop(self) -> None:
        """Cancel the jobs first. A process that is writing files clears them away, then ends."""
        self._is_stopped = True
        if self._handover:
            self._handover.stop()
        elif not self._is_writing_files:
            self._worker.close()

    def _write_files(self, on_progress: ProgressCallback) -> WrittenExport | UserError:
        """Runs on the thread. What it returns is a handle."""
        self._is_writing_files = True
        try:
            with _temporary_snapshot(self._database, on_progress) as snapshot:
                export = self._worker.call_for_handle(
                    _export_in_worker, snapshot, self._database.path, self._request, on_progress
                )
            self._outcome_of_files = self._worker.call(_outcome_in_worker, export)
            return export
        except UserError as error:
            return error
        finally:
            self._is_writing_files = False
            if self._is_stopped:
                self._worker.close()

    def _remember(self, export: WrittenExport | UserError) -> None:
        if isinstance(export, UserError):
            self._worker.close()
            self._end(export)
            return

        def remember(*_: object) -> Written[TransferOutcome]:
            outcome = self._worker.call(_remember_in_worker, export, self._database.path)
            return Written(outcome, photos=())

        def remember_as_another_program(_: ProgressCallback) -> TransferOutcome | UserError:
            with closing(self._worker):
                try:
                    return remember().result
                except UserError as error:
                    return error

        edit_history = self._editor.edit_history
        if edit_history and edit_history is self._edit_history and edit_history.is_saved:
            self._handover = Handover(
                self._editor, self._jobs, self._worker, remember, self._end, is_edit=False
            )
            self._handover.start()
        else:
            self._jobs.submit(remember_as_another_program, self._end)

    def _end(self, result: TransferOutcome | UserError) -> None:
        """Once the files are there, a failure to remember them is only a note."""
        outcome = self._outcome_of_files
        if outcome and isinstance(result, UserError):
            note = f"an import will add its corrections, and not update, because of this: {result}"
            result = replace(outcome, notes=[*outcome.notes, note])
        self._on_ended(result)


@contextmanager
def _temporary_snapshot(database: Database, on_progress: ProgressCallback) -> Iterator[Path | None]:
    """A file with a copy of the project. None if there can be none, as on a full disk."""
    file: Path | None
    with ExitStack() as cleanup:
        try:
            folder = TemporaryDirectory(prefix="epviewer-", ignore_cleanup_errors=True)
            file = Path(cleanup.enter_context(folder), "snapshot")
            with closing(connect_to_scratch_file(file)) as copy:
                database.copy_in_steps(copy, partial(on_progress, "Reading the labels", 0, 0))
        except (OSError, sqlite3.Error, UserError):
            cleanup.close()  # the export may need the room
            file = None
        yield file


def _export_in_worker(
    snapshot: Path | None, path: Path, request: ExportRequest, on_progress: ProgressCallback
) -> WrittenExport:
    from epviewer.services.exporting import write_export

    if snapshot:
        database = Database(connect(snapshot), path)
    else:  # in one go, for which the window's edits have to wait
        with Project.open(path) as original:
            database = original.database.copy_to_memory()
    with gc_paused(), Project(database) as project:
        return write_export(project, request, on_progress)


def _outcome_in_worker(export: WrittenExport) -> TransferOutcome:
    return export.outcome


def _remember_in_worker(export: WrittenExport, path: Path) -> TransferOutcome:
    from epviewer.services.exporting import remember_export

    with gc_paused(), Project.open(path) as project:
        return remember_export(project, export)
