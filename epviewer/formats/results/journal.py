"""The journal from which an interrupted `epviewer detect` is resumed."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from epviewer.formats.results.detections_json import ImageEntry
from epviewer.outputs.guard import OutputGuard, resolve_parent
from epviewer.util.errors import UserError, cause
from epviewer.util.files import atomic_write

_START_AGAIN = "give --force instead of --resume to start again"


def journal_path(out: Path) -> Path:
    return out.with_name(out.name + ".partial")


def check_journal(out: Path, guard: OutputGuard, resume: bool) -> None:
    """Raise if a run would have to discard an interrupted one, or another file of that name."""
    path = journal_path(out)
    guard.check_replaceable(path)
    if os.path.lexists(resolve_parent(path)) and not (resume or guard.force):
        raise UserError(
            f"{path}: there is a file of that name already; add --resume to continue "
            "an interrupted run, or --force to start again"
        )


class DetectJournal:
    """Finished photos, one JSON line each, beside the output. Its first line is the run's info.

    The file appears with the first photo, so a run that finished none leaves nothing in the way.
    """

    def __init__(self, out: Path, info: dict[str, Any], guard: OutputGuard, resume: bool) -> None:
        self.path = journal_path(out)
        self._heading = f"{json.dumps(info)}\n".encode()
        self._starts: dict[str, int] = {}  # of each photo's line
        self._has_file = False
        check_journal(out, guard, resume)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path.parent).close()  # to fail before the work does
            if resume and self.path.exists():
                self._read()
            else:
                guard.remove_stale(self.path)
        except OSError as error:
            raise UserError(f"{out}: cannot write: {cause(error)}") from error

    def __contains__(self, key: str) -> bool:
        return key in self._starts

    def __getitem__(self, key: str) -> ImageEntry:
        with self.path.open("rb") as file:
            file.seek(self._starts[key])
            return dict(json.loads(file.readline())[1])

    def add(self, key: str, entry: ImageEntry) -> None:
        if not self._has_file:
            self._create()
        try:
            with self.path.open("ab") as file:
                start = file.tell()
                file.write(f"{json.dumps([key, entry])}\n".encode())
        except OSError as error:
            raise UserError(f"{self.path}: cannot write: {cause(error)}") from error
        self._starts[key] = start

    def discard(self) -> None:
        if self._has_file:
            self.path.unlink(missing_ok=True)

    def _create(self) -> None:
        with atomic_write(self.path) as draft:
            draft.write_bytes(self._heading)
            if os.path.lexists(self.path):
                raise UserError(f"{self.path}: another run is writing it; choose another --out")
        self._has_file = True

    def _read(self) -> None:
        with self.path.open("rb+") as file:
            if file.readline() != self._heading:
                raise UserError(
                    f"{self.path}: that run had other settings or another model; "
                    f"repeat them, or {_START_AGAIN}"
                )
            start = len(self._heading)
            # What follows the last newline is a line that the interruption cut short.
            while (line := file.readline()).endswith(b"\n"):
                try:
                    key, _ = json.loads(line)
                    self._starts[key] = start
                except (ValueError, TypeError) as error:
                    raise UserError(f"{self.path}: damaged; {_START_AGAIN}") from error
                start += len(line)
            file.truncate(start)
        self._has_file = True
