"""Importing and exporting from the window.

An import runs in a process of its own, which writes the project as another window would. On a
thread, parsing a large file would hold Python's lock and freeze the window. The formats are
imported on first use, because the window should not wait for them.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from epviewer.services.requests import ExportRequest, ImportRequest, TransferOutcome
from epviewer.store.schema import StoredRecord
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.editor import ProjectEditor

if TYPE_CHECKING:
    from epviewer.services.importing.reading import IncomingLabels


@dataclass(frozen=True)
class TransferResult:
    """An import or an export that has something to show."""

    request: ImportRequest | ExportRequest
    result: TransferOutcome | UserError
    is_preview: bool = False  # the import waits for `confirm`


@dataclass
class _ImportInHand:
    request: ImportRequest
    edit_history: EditHistory  # of the project that it is for
    worker: WorkerProcess = field(default_factory=WorkerProcess)
    scratch: TemporaryDirectory[str] = field(
        default_factory=partial(TemporaryDirectory, prefix="epviewer-", ignore_cleanup_errors=True)
    )
    incoming: "IncomingLabels | None" = None  # in the worker, once it has been read and previewed
    is_writing: bool = False


class Transfers:
    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, self._broke)
        self.pending_result: TransferResult | None = None  # until the window has shown it
        self._import: _ImportInHand | None = None

    def import_from(self, source: Path) -> None:
        assert self._editor.edit_history is not None
        self.start_import(
            ImportRequest(
                self._editor.edit_history.path, source, opened_sources=tuple(self._editor.sources)
            )
        )

    def start_import(self, request: ImportRequest) -> None:
        """Read the source, and show what it would change. Nothing is written before `confirm_import`."""
        edit_history = self._editor.edit_history
        if self._is_busy() or not edit_history or edit_history.path != request.project:
            return
        self._let_go(written=False)
        in_hand = self._import = _ImportInHand(request, edit_history)
        seed = edit_history.initial_records

        def read(report: ProgressCallback) -> tuple["IncomingLabels", TransferOutcome]:
            incoming = in_hand.worker.call_for_handle(
                _read, request, Path(in_hand.scratch.name), report
            )
            return incoming, in_hand.worker.call(_preview, incoming, seed, report)

        def previewed(result: tuple["IncomingLabels", TransferOutcome] | UserError) -> None:
            if isinstance(result, UserError):
                self._end(request, result)
                return
            in_hand.incoming, outcome = result
            self._tell(TransferResult(request, outcome, is_preview=True))

        self._submit(read, previewed)

    def confirm_import(self, request: ImportRequest) -> None:
        """Write the import that was previewed. The changes are worked out anew, as things are."""
        in_hand = self._import
        if not in_hand or in_hand.request is not request or in_hand.incoming is None:
            self._editor.show_error(
                f"{request.source}: not imported; another import took its place"
            )
            return
        if self._is_busy():
            return
        if in_hand.edit_history is not self._editor.edit_history:
            self._end(request, UserError(f"{request.source}: not imported; the project was closed"))
            return
        if in_hand.edit_history.unsaved_count:
            self._end(request, UserError(f"{request.source}: not imported; edits wait to be saved"))
            return
        incoming = in_hand.incoming
        in_hand.is_writing = True
        seed = in_hand.edit_history.pause_for_import()

        def write(report: ProgressCallback) -> TransferOutcome:
            with closing(in_hand.worker):  # which takes a moment, with all its memory
                return in_hand.worker.call(_write, incoming, seed, report)

        self._submit(write, partial(self._end, request))

    def decline_import(self, request: ImportRequest) -> None:
        """Give up the import that was previewed."""
        if self._import and self._import.request is request and not self._import.is_writing:
            self._let_go(written=False)

    def start_export(self, request: ExportRequest) -> None:
        project = self._editor.project
        if self._is_busy():
            return

        def write(report: ProgressCallback) -> TransferOutcome:
            from epviewer.services.exporting import export_labels

            with gc_paused():
                return export_labels(project, request, report)

        self._submit(write, lambda result: self._tell(TransferResult(request, result)))

    def cancel(self) -> None:
        """Either is then there whole or not at all."""
        self.jobs.cancel()
        self._let_go(written=False)

    def _is_busy(self) -> bool:
        if self.jobs.pending:
            self._editor.show_error("Wait until the import or export in hand has ended")
        return bool(self.jobs.pending)

    def _submit(self, work: Callable[[ProgressCallback], Any], done: Callable[[Any], None]) -> None:
        """Some errors can be mended by asking the user, so they are results too."""

        def attempt(report: ProgressCallback) -> Any:
            try:
                return work(report)
            except UserError as error:
                return error

        self.jobs.submit(attempt, done)

    def _end(self, request: ImportRequest, result: TransferOutcome | UserError) -> None:
        written = isinstance(result, TransferOutcome)
        self._let_go(written)
        tell = partial(self._tell, TransferResult(request, result))
        if not (written and self._editor.rescan(after=tell)):
            tell()

    def _broke(self, message: str) -> None:
        self._let_go(written=False)
        self._editor.show_error(message)

    def _let_go(self, written: bool) -> None:
        in_hand = self._import
        self._import = None
        if not in_hand:
            return
        in_hand.worker.close()
        in_hand.scratch.cleanup()
        editor = self._editor
        if in_hand.is_writing and in_hand.edit_history is editor.edit_history:
            with editor.catch_user_errors():
                in_hand.edit_history.resume_after_import(written)
                editor.reload(editor.photo_name or "")  # the rest is listed in the background

    def _tell(self, ended: TransferResult) -> None:
        self.pending_result = ended
        self._editor.notify_changed()


def _read(request: ImportRequest, scratch: Path, report: ProgressCallback) -> "IncomingLabels":
    from epviewer.services.importing.reading import read_import

    with gc_paused():
        return read_import(request, scratch, report)


def _preview(
    incoming: "IncomingLabels", seed: tuple[StoredRecord, ...], report: ProgressCallback
) -> TransferOutcome:
    from epviewer.services.importing.importer import preview_import

    with gc_paused():
        return preview_import(incoming, seed, report)


def _write(
    incoming: "IncomingLabels", seed: tuple[StoredRecord, ...], report: ProgressCallback
) -> TransferOutcome:
    from epviewer.services.importing.importer import write_import

    with gc_paused():
        return write_import(incoming, seed, report)
