"""The journal from which an interrupted `epviewer detect` is resumed."""

import json
from pathlib import Path
from typing import Any

from epviewer.formats.found import Entry
from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import replacing


class Journal:
    """Finished photos, one JSON line each, beside the output. Its first line is the run's info."""

    def __init__(self, out: Path, info: dict[str, Any], resume: bool) -> None:
        self.path = out.with_name(out.name + ".partial")
        self._starts: dict[str, int] = {}  # of each photo's line
        heading = f"{json.dumps(info)}\n".encode()
        if not (resume and self.path.is_file()):
            with replacing(self.path) as draft:
                draft.write_bytes(heading)
            return
        with self.path.open("rb+") as file:
            if file.readline() != heading:
                raise UserError(
                    f"{self.path}: that run had other settings or another model; "
                    "repeat them, or leave out --resume"
                )
            start = len(heading)
            # What follows the last newline is a line that the interruption cut short.
            while (line := file.readline()).endswith(b"\n"):
                try:
                    key, _ = json.loads(line)
                    self._starts[key], start = start, start + len(line)
                except (ValueError, TypeError) as error:
                    raise UserError(f"{self.path}: damaged; leave out --resume") from error
            file.truncate(start)

    def __contains__(self, key: str) -> bool:
        return key in self._starts

    def __getitem__(self, key: str) -> Entry:
        with self.path.open("rb") as file:
            file.seek(self._starts[key])
            return dict(json.loads(file.readline())[1])

    def __len__(self) -> int:
        return len(self._starts)

    def add(self, key: str, entry: Entry) -> None:
        try:
            with self.path.open("ab") as file:
                start = file.tell()
                file.write(f"{json.dumps([key, entry])}\n".encode())
        except OSError as error:
            raise UserError(f"{self.path}: cannot write: {cause(error)}") from error
        self._starts[key] = start

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
