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

from epviewer.scene.errors import UserError
from epviewer.scene.garbage import uncollected
from epviewer.scene.progress import Report
from epviewer.store.schema import Record
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.ledger import Ledger
from epviewer.workspace.requests import Export, Import, Outcome
from epviewer.workspace.worker import Worker

if TYPE_CHECKING:
    from epviewer.workspace.incoming import Incoming


@dataclass(frozen=True)
class Ended:
    """An import or an export that has something to show."""

    request: Import | Export
    result: Outcome | UserError
    is_preview: bool = False  # the import waits for `confirm`


@dataclass
class _ImportInHand:
    request: Import
    ledger: Ledger  # of the project that it is for
    worker: Worker = field(default_factory=Worker)
    scratch: TemporaryDirectory[str] = field(
        default_factory=partial(TemporaryDirectory, prefix="epviewer-", ignore_cleanup_errors=True)
    )
    incoming: "Incoming | None" = None  # in the worker, once it has been read and previewed
    is_writing: bool = False


class Transfers:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.jobs = Jobs(bench.post, bench.changed, self._broke)
        self.ended: Ended | None = None  # until the window has shown it
        self._import: _ImportInHand | None = None

    def import_from(self, source: Path) -> None:
        assert self._bench.ledger is not None
        self.start_import(
            Import(self._bench.ledger.path, source, opened=tuple(self._bench.sources))
        )

    def start_import(self, request: Import) -> None:
        """Read the source, and show what it would change. Nothing is written before `confirm`."""
        ledger = self._bench.ledger
        if self._is_busy() or not ledger or ledger.path != request.project:
            return
        self._let_go(written=False)
        in_hand = self._import = _ImportInHand(request, ledger)
        seed = ledger.seed

        def read(report: Report) -> tuple["Incoming", Outcome]:
            incoming = in_hand.worker.keep(_read, request, Path(in_hand.scratch.name), report)
            return incoming, in_hand.worker.call(_preview, incoming, seed, report)

        def previewed(result: tuple["Incoming", Outcome] | UserError) -> None:
            if isinstance(result, UserError):
                self._end(request, result)
                return
            in_hand.incoming, outcome = result
            self._tell(Ended(request, outcome, is_preview=True))

        self._submit(read, previewed)

    def confirm(self, request: Import) -> None:
        """Write the import that was previewed. The changes are worked out anew, as things are."""
        in_hand = self._import
        if not in_hand or in_hand.request is not request or in_hand.incoming is None:
            self._bench.fail(f"{request.source}: not imported; another import took its place")
            return
        if self._is_busy():
            return
        if in_hand.ledger is not self._bench.ledger:
            self._end(request, UserError(f"{request.source}: not imported; the project was closed"))
            return
        if in_hand.ledger.unsaved:
            self._end(request, UserError(f"{request.source}: not imported; edits wait to be saved"))
            return
        incoming = in_hand.incoming
        in_hand.is_writing = True
        seed = in_hand.ledger.hold()

        def write(report: Report) -> Outcome:
            with closing(in_hand.worker):  # which takes a moment, with all its memory
                return in_hand.worker.call(_write, incoming, seed, report)

        self._submit(write, partial(self._end, request))

    def decline(self, request: Import) -> None:
        """Give up the import that was previewed."""
        if self._import and self._import.request is request and not self._import.is_writing:
            self._let_go(written=False)

    def export(self, request: Export) -> None:
        project = self._bench.project
        if self._is_busy():
            return

        def write(report: Report) -> Outcome:
            from epviewer.workspace.exporting import export

            with uncollected():
                return export(project, request, report)

        self._submit(write, lambda result: self._tell(Ended(request, result)))

    def cancel(self) -> None:
        """Either is then there whole or not at all."""
        self.jobs.cancel()
        self._let_go(written=False)

    def _is_busy(self) -> bool:
        if self.jobs.pending:
            self._bench.fail("Wait until the import or export in hand has ended")
        return bool(self.jobs.pending)

    def _submit(self, work: Callable[[Report], Any], done: Callable[[Any], None]) -> None:
        """Some errors can be mended by asking the user, so they are results too."""

        def attempt(report: Report) -> Any:
            try:
                return work(report)
            except UserError as error:
                return error

        self.jobs.submit(attempt, done)

    def _end(self, request: Import, result: Outcome | UserError) -> None:
        written = isinstance(result, Outcome)
        self._let_go(written)
        tell = partial(self._tell, Ended(request, result))
        if not (written and self._bench.rescan(after=tell)):
            tell()

    def _broke(self, message: str) -> None:
        self._let_go(written=False)
        self._bench.fail(message)

    def _let_go(self, written: bool) -> None:
        in_hand = self._import
        self._import = None
        if not in_hand:
            return
        in_hand.worker.close()
        in_hand.scratch.cleanup()
        bench = self._bench
        if in_hand.is_writing and in_hand.ledger is bench.ledger:
            with bench.guarded():
                in_hand.ledger.release(written)
                bench.reload(bench.name or "")  # the rest is listed in the background

    def _tell(self, ended: Ended) -> None:
        self.ended = ended
        self._bench.changed()


def _read(request: Import, scratch: Path, report: Report) -> "Incoming":
    from epviewer.workspace.incoming import read_incoming

    with uncollected():
        return read_incoming(request, scratch, report)


def _preview(incoming: "Incoming", seed: tuple[Record, ...], report: Report) -> Outcome:
    from epviewer.workspace.importing import preview_incoming

    with uncollected():
        return preview_incoming(incoming, seed, report)


def _write(incoming: "Incoming", seed: tuple[Record, ...], report: Report) -> Outcome:
    from epviewer.workspace.importing import write_incoming

    with uncollected():
        return write_incoming(incoming, seed, report)
