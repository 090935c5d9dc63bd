"""The hidden file in a folder that says which of its files epviewer wrote, and their hashes."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from epviewer.photos.name_matching import fold_name
from epviewer.util.files import file_sha256


@dataclass(frozen=True)
class OutputEntry:
    """One version of a file, as it was written. The fields' names are the manifest's keys."""

    name: str  # its path from the manifest's folder, with forward slashes
    kind: str
    sha256: str


class OutputManifest:
    """The file that lists a folder's outputs, with a line of JSON for each.

    Lines are only appended, so several runs can share a folder without a lock, and each line is
    read once. A line that is lost or damaged only makes its file count as somebody else's.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_folded_name: dict[str, set[OutputEntry]] = defaultdict(set)
        self._bytes_read = 0

    def entries(self) -> list[OutputEntry]:
        """Every version of every output, whether or not its file is still there."""
        self._read_new_lines()
        return [entry for versions in self._by_folded_name.values() for entry in versions]

    def is_unchanged(self, name: str, output_kind: str) -> bool:
        """Whether the file is an output of this kind that has not changed since."""
        self._read_new_lines()
        hashes = {entry.sha256 for entry in self._versions(name) if entry.kind == output_kind}
        file = self.path.parent / name
        if not hashes or not is_regular_file(file):
            return False
        try:
            return file_sha256(file) in hashes
        except OSError:
            return False

    def add(self, entries: Iterable[OutputEntry]) -> None:
        """Append those entries that the file does not have yet."""
        self._read_new_lines()
        new_entries = [entry for entry in entries if entry not in self._versions(entry.name)]
        if not new_entries:
            return
        if self.path.is_symlink():  # appending would change the file that it leads to
            self.path.unlink()
        lines = "".join(json.dumps(asdict(entry)) + "\n" for entry in new_entries)
        with self.path.open("ab") as file:
            if file.tell() > self._bytes_read:  # a full disk may have cut the last line short
                lines = "\n" + lines
            file.write(lines.encode())

    def _versions(self, name: str) -> Collection[OutputEntry]:
        return self._by_folded_name.get(fold_name(name), ())

    def _read_new_lines(self) -> None:
        if not is_regular_file(self.path):
            return
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n"):  # another run may still be writing it
                    break
                self._bytes_read += len(line)
                with suppress(ValueError, TypeError):
                    entry = OutputEntry(**json.loads(line))
                    self._by_folded_name[fold_name(entry.name)].add(entry)


def is_regular_file(path: Path) -> bool:
    """Whether it is a file, and not a link to one."""
    return os.path.isfile(path) and not os.path.islink(path)  # noqa: PTH114 (never raises)
