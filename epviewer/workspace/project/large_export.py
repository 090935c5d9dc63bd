"""Exporting in a process of its own, from a snapshot, so that the user's edits are saved meanwhile.

Only at the end does the process get the project's file, to store the export's baselines.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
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
            with TemporaryDirectory(prefix="epviewer-", ignore_cleanup_errors=True) as scratch:
                snapshot = Path(scratch, "snapshot")
                with closing(connect_to_scratch_file(snapshot)) as copy:
                    report = partial(on_progress, "Reading the labels", 0, 0)
                    self._database.copy_in_steps(copy, report)
                return self._worker.call_for_handle(
                    _export_in_worker, snapshot, self._database.path, self._request, on_progress
                )
        except UserError as error:
            return error
        finally:
            self._is_writing_files = False
            if self._is_stopped:
                self._worker.close()

    def _remember(self, export: WrittenExport | UserError) -> None:
        if isinstance(export, UserError):
            self._worker.close()
            self._on_ended(export)
            return

        def remember(*_: object) -> Written[TransferOutcome]:
            outcome = self._worker.call(_remember_in_worker, export, self._database.path)
            return Written(outcome, photos=())

        def remember_as_another_program(_: ProgressCallback) -> TransferOutcome:
            with closing(self._worker):
                return remember().result

        edit_history = self._editor.edit_history
        if edit_history and edit_history is self._edit_history and edit_history.is_saved:
            self._handover = Handover(
                self._editor, self._jobs, self._worker, remember, self._on_ended, is_edit=False
            )
            self._handover.start()
        else:
            self._jobs.submit(remember_as_another_program, self._on_ended)


def _export_in_worker(
    snapshot: Path, path: Path, request: ExportRequest, on_progress: ProgressCallback
) -> WrittenExport:
    from epviewer.services.exporting import write_export

    with gc_paused(), Project(Database(connect(snapshot), path)) as project:
        return write_export(project, request, on_progress)


def _remember_in_worker(export: WrittenExport, path: Path) -> TransferOutcome:
    from epviewer.services.exporting import remember_export

    with gc_paused(), Project.open(path) as project:
        return remember_export(project, export)
