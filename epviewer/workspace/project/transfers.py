"""Importing and exporting from the window.

An import runs in a process of its own, which writes the project as another window would, and so
does a large export. On a thread, either would hold Python's lock and freeze the window. The
formats are imported on first use, because the window should not wait for them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from epviewer.records.project import StoredRecord
from epviewer.services.requests import ExportRequest, ImportRequest, TransferOutcome
from epviewer.util.errors import UserError, cause
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.handover import Handover, Written
from epviewer.workspace.project.large_export import LargeExport

if TYPE_CHECKING:
    from epviewer.services.importing.reading import IncomingLabels

MAX_SMALL_EXPORT = 500  # photos and shapes, which a thread writes before a process could start


@dataclass(frozen=True)
class TransferResult:
    """An import or an export that has something to show."""

    request: ImportRequest | ExportRequest
    result: TransferOutcome | UserError
    is_preview: bool = False  # the import waits for `confirm_import`


@dataclass
class _OpenImport:
    """An import from when it is read until it is written or given up."""

    request: ImportRequest
    edit_history: EditHistory  # of the project that it is for
    worker: WorkerProcess = field(default_factory=WorkerProcess)
    scratch_folder: TemporaryDirectory[str] = field(
        default_factory=partial(TemporaryDirectory, prefix="epviewer-", ignore_cleanup_errors=True)
    )
    # A handle to them in the worker, once they have been read and previewed.
    incoming_labels: "IncomingLabels | None" = None
    handover: Handover[TransferOutcome] | None = None  # once it has been confirmed


class Transfers:
    """Runs one import or export at a time, and leaves its result in `pending_result`."""

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, self._on_job_failed)
        self.pending_result: TransferResult | None = None  # until the window has shown it
        self._open_import: _OpenImport | None = None
        self._large_export: LargeExport | None = None  # the latest

    def import_from(self, source: Path) -> None:
        """Preview the import of a file or a folder, with the default options."""
        assert self._editor.edit_history is not None
        project = self._editor.edit_history.path
        self.start_import(
            ImportRequest(project, source, opened_sources=tuple(self._editor.sources))
        )

    def start_import(self, request: ImportRequest) -> None:
        """Read the source, and show what it would change. Only `confirm_import` writes."""
        edit_history = self._editor.edit_history
        if self._refuse_if_busy() or not edit_history or edit_history.path != request.project:
            return
        self._release_import()
        try:
            open_import = _OpenImport(request, edit_history)
        except OSError as error:
            self._editor.show_error(f"cannot write to the temporary folder: {cause(error)}")
            return
        self._open_import = open_import
        initial_records = edit_history.initial_records

        def read(on_progress: ProgressCallback) -> tuple["IncomingLabels", TransferOutcome]:
            worker = open_import.worker
            scratch_folder = Path(open_import.scratch_folder.name)
            incoming_labels = worker.call_for_handle(
                _read_in_worker, request, scratch_folder, on_progress
            )
            outcome = worker.call(_preview_in_worker, incoming_labels, initial_records, on_progress)
            return incoming_labels, outcome

        def on_preview_done(result: tuple["IncomingLabels", TransferOutcome] | UserError) -> None:
            if isinstance(result, UserError):
                self._end_import(request, result)
                return
            open_import.incoming_labels, outcome = result
            self._show_result(TransferResult(request, outcome, is_preview=True))

        self._submit(read, on_preview_done)

    def confirm_import(self, request: ImportRequest) -> None:
        """Write the import that was previewed, with its changes worked out anew."""
        open_import = self._open_import
        if (
            not open_import
            or open_import.request is not request
            or open_import.incoming_labels is None
        ):
            self._editor.show_error(
                f"{request.source}: not imported; another import took its place"
            )
            return
        if self._refuse_if_busy():
            return
        if open_import.edit_history is not self._editor.edit_history:
            self._end_import(
                request, UserError(f"{request.source}: not imported; the project was closed")
            )
            return
        if not open_import.edit_history.is_saved:
            self._end_import(
                request, UserError(f"{request.source}: not imported; edits wait to be saved")
            )
            return
        incoming_labels = open_import.incoming_labels
        worker = open_import.worker

        def write(
            initial_records: tuple[StoredRecord, ...], on_progress: ProgressCallback
        ) -> Written[TransferOutcome]:
            outcome = worker.call(_write_in_worker, incoming_labels, initial_records, on_progress)
            return Written(outcome, photos=None)

        def on_ended(result: TransferOutcome | UserError) -> None:
            if self._open_import is open_import:
                self._release_import()
            self._show_result(TransferResult(request, result))

        open_import.handover = Handover(self._editor, self.jobs, worker, write, on_ended)
        open_import.handover.start()

    def decline_import(self, request: ImportRequest) -> None:
        """Give up the import that was previewed."""
        open_import = self._open_import
        if open_import and open_import.request is request and not open_import.handover:
            self._release_import()

    def start_export(self, request: ExportRequest) -> None:
        editor = self._editor
        project = editor.project
        assert editor.edit_history is not None
        if self._refuse_if_busy():
            return
        if editor.edit_history.is_paused:  # what is shown is a copy, which is about to be outdated
            editor.show_error("Wait until the edit of many photos has ended, and then export")
            return

        def write(on_progress: ProgressCallback) -> TransferOutcome:
            from epviewer.services.exporting import export_labels

            with gc_paused():
                return export_labels(project, request, on_progress)

        def on_ended(result: TransferOutcome | UserError) -> None:
            self._show_result(TransferResult(request, result))

        is_in_file = editor.edit_history.has_file and editor.edit_history.is_saved
        photo_index = editor.photo_index
        is_large = photo_index.is_partial or photo_index.count_records() > MAX_SMALL_EXPORT
        if is_in_file and is_large:
            self._large_export = LargeExport(editor, self.jobs, request, on_ended)
            self._large_export.start()
        else:
            self._submit(write, on_ended)

    def cancel(self) -> None:
        """Stop the import or export, which is then there whole or not at all."""
        self.jobs.cancel()
        self._release()

    def _refuse_if_busy(self) -> bool:
        if self.jobs.pending:
            self._editor.show_error("Wait until the import or export in hand has ended")
        return bool(self.jobs.pending)

    def _submit(
        self, work: Callable[[ProgressCallback], Any], on_done: Callable[[Any], None]
    ) -> None:
        """Run a job. A UserError counts as a result, since asking the user can mend some."""

        def work_or_error(on_progress: ProgressCallback) -> Any:
            try:
                return work(on_progress)
            except UserError as error:
                return error

        self.jobs.submit(work_or_error, on_done)

    def _end_import(self, request: ImportRequest, error: UserError) -> None:
        self._release_import()
        self._show_result(TransferResult(request, error))

    def _on_job_failed(self, message: str) -> None:
        self._release()
        self._editor.show_error(message)

    def _release(self) -> None:
        self._release_import()
        if self._large_export:
            self._large_export.stop()
            self._large_export = None

    def _release_import(self) -> None:
        open_import = self._open_import
        self._open_import = None
        if not open_import:
            return
        open_import.worker.close()
        open_import.scratch_folder.cleanup()
        if open_import.handover:
            open_import.handover.stop()

    def _show_result(self, result: TransferResult) -> None:
        self.pending_result = result
        self._editor.notify_changed()


def _read_in_worker(
    request: ImportRequest, scratch_folder: Path, on_progress: ProgressCallback
) -> "IncomingLabels":
    from epviewer.services.importing.reading import read_import

    with gc_paused():
        return read_import(request, scratch_folder, on_progress)


def _preview_in_worker(
    incoming_labels: "IncomingLabels",
    initial_records: tuple[StoredRecord, ...],
    on_progress: ProgressCallback,
) -> TransferOutcome:
    from epviewer.services.importing.importer import preview_import

    with gc_paused():
        return preview_import(incoming_labels, initial_records, on_progress)


def _write_in_worker(
    incoming_labels: "IncomingLabels",
    initial_records: tuple[StoredRecord, ...],
    on_progress: ProgressCallback,
) -> TransferOutcome:
    from epviewer.services.importing.importer import write_import

    with gc_paused():
        return write_import(incoming_labels, initial_records, on_progress)
