"""Importing and exporting from the window.

An import runs in a process of its own, which writes the project as another window would. On a
thread, parsing a large file would hold Python's lock and freeze the window. The formats are
imported on first use, because the window should not wait for them.
"""

import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from epviewer.scene.errors import UserError
from epviewer.scene.garbage import uncollected
from epviewer.scene.progress import Report
from epviewer.store.edits import Change, Edit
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
    request: Import | Export
    result: Outcome | UserError


class Transfers:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.jobs = Jobs(bench.post, bench.changed, self._broke)
        self.ended: Ended | None = None  # until the window has shown it
        self._worker: Worker | None = None
        self._ledger: Ledger | None = None  # that an import is writing to

    def import_from(self, source: Path) -> None:
        assert self._bench.ledger is not None
        self.start_import(
            Import(self._bench.ledger.path, source, opened=tuple(self._bench.sources))
        )

    def start_import(self, request: Import) -> None:
        bench, ledger = self._bench, self._bench.ledger
        if self._is_busy() or not ledger or ledger.path != request.project:
            return
        worker = self._worker = Worker()

        def read(incoming: "Incoming | UserError") -> None:
            if ledger is not bench.ledger:
                self._end(
                    request, UserError(f"{request.source}: not imported; the project was closed")
                )
            elif ledger.unsaved:
                self._end(
                    request, UserError(f"{request.source}: not imported; edits wait to be saved")
                )
            elif isinstance(incoming, UserError):
                self._end(request, incoming)
            else:
                self._ledger, seed = ledger, ledger.hold()
                self._submit(partial(write, incoming, seed), written)

        def write(
            incoming: "Incoming", seed: tuple[Record, ...], report: Report
        ) -> tuple[Edit, Outcome]:
            with closing(worker):  # which takes a moment, with all its memory
                return worker.call(_write, incoming, seed, report)

        def written(result: tuple[Edit, Outcome] | UserError) -> None:
            if isinstance(result, UserError):
                self._end(request, result)
            else:
                edit, outcome = result
                if outcome.moved:
                    ledger.forget_history()  # it knows the photos by their old names
                self._end(request, outcome, edit)

        self._submit(lambda report: worker.keep(_read, request, report), read)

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
        self._let_go(None)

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

    def _end(self, request: Import, result: Outcome | UserError, edit: Edit | None = None) -> None:
        self._let_go(edit)
        tell = partial(self._tell, Ended(request, result))
        if not (edit and self._bench.rescan(after=tell)):
            tell()

    def _broke(self, message: str) -> None:
        self._let_go(None)
        self._bench.fail(message)

    def _let_go(self, edit: Edit | None) -> None:
        if self._worker:
            self._worker.close()
        bench, ledger, self._worker, self._ledger = self._bench, self._ledger, None, None
        if ledger and ledger is bench.ledger:
            with bench.guarded():
                ledger.release(edit)
                bench.reload(bench.name or "")  # the rest is listed in the background

    def _tell(self, ended: Ended) -> None:
        self.ended = ended
        self._bench.changed()


class _Packed(Sequence[Change]):
    """Changes that the window unpacks only if they are undone."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self._count, self._bytes = len(changes), pickle.dumps(changes)

    @cached_property
    def _changes(self) -> Sequence[Change]:
        with uncollected():
            changes: Sequence[Change] = pickle.loads(self._bytes)
        return changes

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._changes[index]


def _read(request: Import, report: Report) -> "Incoming":
    from epviewer.workspace.incoming import read_incoming

    with uncollected():
        return read_incoming(request, report)


def _write(incoming: "Incoming", seed: tuple[Record, ...], report: Report) -> tuple[Edit, Outcome]:
    from epviewer.workspace.importing import write_incoming

    with uncollected():
        edit, outcome = write_incoming(incoming, seed, report)
        return replace(edit, changes=_Packed(edit.changes)), outcome
