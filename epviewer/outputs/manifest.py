"""The hidden file in a folder that says which of its files epviewer wrote, and what they held."""

import hashlib
import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class OutputEntry:
    """One version of a file, as it was written."""

    name: str  # its path from the record's folder, with forward slashes
    kind: str
    sha256: str


class OutputManifest:
    """A JSON line for each output.

    Lines are only appended, so several runs can share a folder without a lock, and each line is
    read once. A line that is lost or damaged only makes its file count as somebody else's.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_name: dict[str, set[OutputEntry]] = defaultdict(set)
        self._bytes_read = 0

    def entries(self) -> list[OutputEntry]:
        self._read_new_lines()
        return [output for versions in self._by_name.values() for output in versions]

    def is_unchanged(self, name: str, kind: str) -> bool:
        """Whether the file is an output of this kind that has not changed since."""
        self._read_new_lines()
        versions = self._by_name.get(fold_name(name), ())
        hashes = {output.sha256 for output in versions if output.kind == kind}
        file = self.path.parent / name
        if not hashes or not is_regular_file(file):
            return False
        try:
            return file_sha256(file) in hashes
        except OSError:
            return False

    def add(self, outputs: Iterable[OutputEntry]) -> None:
        self._read_new_lines()
        new = [one for one in outputs if one not in self._by_name.get(fold_name(one.name), ())]
        if not new:
            return
        if self.path.is_symlink():  # appending would change the file that it leads to
            self.path.unlink()
        lines = "".join(json.dumps(asdict(output)) + "\n" for output in new)
        with self.path.open("ab") as file:
            if file.tell() > self._bytes_read:  # a full disk may have cut the last line short
                lines = "\n" + lines
            file.write(lines.encode())

    def _read_new_lines(self) -> None:
        if not is_regular_file(self.path):
            return
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self._bytes_read)
            while (line := file.readline()).endswith(b"\n"):
                self._bytes_read += len(line)
                with suppress(ValueError, TypeError):
                    output = OutputEntry(**json.loads(line))
                    self._by_name[fold_name(output.name)].add(output)


def fold_name(name: str) -> str:
    """One spelling for all that a file system may take for the same name."""
    return unicodedata.normalize("NFC", name).casefold()


def is_regular_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)  # noqa: PTH114 (never raises)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
