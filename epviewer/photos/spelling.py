"""How a name is really spelt, on a volume that finds a.jpg under the name A.JPG too."""

import os
from contextlib import suppress
from pathlib import Path

from epviewer.photos.name_matching import fold_name


class NameSpeller:
    """Spells names as their folders list them. It reads each folder once.

    Names count from `root`, or are absolute, and have forward slashes.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._spelt_folders = {"": ""}
        # Both are keyed by a spelt folder, with its last slash.
        self._listings: dict[str, set[str]] = {}
        self._folded_listings: dict[str, dict[str, str]] = {}

    def spell(self, name: str) -> str:
        """The listed spelling of a file or a folder that is known to exist under this name."""
        parent, slash, last = name.rpartition("/")
        if parent not in self._spelt_folders:
            self._spelt_folders[parent] = self.spell(parent)
        folder = self._spelt_folders[parent] + slash
        if last in ("", ".", "..") or last in self._listing(folder):
            return folder + last
        if folder not in self._folded_listings:
            self._folded_listings[folder] = {fold_name(one): one for one in self._listing(folder)}
        return folder + self._folded_listings[folder].get(fold_name(last), last)

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._listings:
            self._listings[folder] = set()
            with suppress(OSError):
                self._listings[folder] = set(os.listdir(self._root / folder))  # noqa: PTH208
        return self._listings[folder]
