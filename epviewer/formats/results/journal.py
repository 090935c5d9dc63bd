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
    """The journal that goes with an output file."""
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
        self._header_line = f"{json.dumps(info)}\n".encode()
        self._line_offsets: dict[str, int] = {}  # in bytes, by each photo's key
        self.has_file = False
        check_journal(out, guard, resume)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path.parent).close()  # to fail before the work does
            if resume and self.path.exists():
                self._resume()
            else:
                guard.remove_stale(self.path)
        except OSError as error:
            raise UserError(f"{out}: cannot write: {cause(error)}") from error

    def __contains__(self, key: str) -> bool:
        return key in self._line_offsets

    def __getitem__(self, key: str) -> ImageEntry:
        with self.path.open("rb") as file:
            file.seek(self._line_offsets[key])
            _, entry = json.loads(file.readline())
        return dict(entry)

    def add(self, key: str, entry: ImageEntry) -> None:
        """Append a finished photo, under the key by which a resumed run will ask for it."""
        if not self.has_file:
            self._create()
        try:
            with self.path.open("ab") as file:
                offset = file.tell()
                file.write(f"{json.dumps([key, entry])}\n".encode())
        except OSError as error:
            raise UserError(f"{self.path}: cannot write: {cause(error)}") from error
        self._line_offsets[key] = offset

    def discard(self) -> None:
        """Delete the journal, if this run has written or resumed one."""
        if self.has_file:
            self.path.unlink(missing_ok=True)

    def _create(self) -> None:
        with atomic_write(self.path) as temporary:
            temporary.write_bytes(self._header_line)
            if os.path.lexists(self.path):
                raise UserError(f"{self.path}: another run is writing it; choose another --out")
        self.has_file = True

    def _resume(self) -> None:
        """Index an interrupted run's lines."""
        with self.path.open("rb+") as file:
            if file.readline() != self._header_line:
                raise UserError(
                    f"{self.path}: that run had other settings or another model or network; "
                    f"repeat them, or {_START_AGAIN}"
                )
            offset = len(self._header_line)
            # What follows the last newline is a line that the interruption cut short.
            while (line := file.readline()).endswith(b"\n"):
                try:
                    key, _ = json.loads(line)
                    self._line_offsets[key] = offset
                except (ValueError, TypeError) as error:
                    raise UserError(f"{self.path}: damaged; {_START_AGAIN}") from error
                offset += len(line)
            file.truncate(offset)
        self.has_file = True
