"""Looking up files by a path whose letter case may be wrong, or that lacks a photo's suffix."""

import os
import posixpath
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from epviewer.photos.name_matching import ANY_SUFFIX, fold_name, strip_photo_suffix

MAX_CASE_FIX_DEPTH = 50  # folders in a path whose letter case is repaired


class _FolderIndex(NamedTuple):
    path: str  # as it is really spelled
    # The real names, by their folded names. A folder's key ends in "/", and a photo also has the
    # key of its stem with ANY_SUFFIX.
    names: dict[str, list[str]]


class FileLookup:
    """Lists each folder once, however many names are tried in it. Paths have forward slashes."""

    def __init__(self) -> None:
        self._indexes: dict[str, _FolderIndex] = {}

    def matches(self, path: str) -> list[str]:
        """The file at this path or, failing that, those that differ by letter case or suffix."""
        folder, name = posixpath.split(posixpath.normpath(path))
        index = self._index_of(folder)
        if not index.names:
            return []
        stem = strip_photo_suffix(name)
        similar = index.names.get(fold_name(name), [])
        if not similar and stem == name:
            similar = index.names.get(fold_name(name) + ANY_SUFFIX, [])
        if name in similar:
            best = [name]
        else:
            same_stem = [other for other in similar if strip_photo_suffix(other) == stem]
            best = sorted(same_stem or similar)
        return [posixpath.join(index.path, match) for match in best]

    def _index_of(self, folder: str) -> _FolderIndex:
        if folder not in self._indexes:
            real_folder = self._repair_case(folder)
            self._indexes[folder] = _FolderIndex(real_folder, _list_by_folded_name(real_folder))
        return self._indexes[folder]

    def _repair_case(self, folder: str) -> str:
        parent, name = posixpath.split(folder)
        if not name or folder.count("/") >= MAX_CASE_FIX_DEPTH or os.path.isdir(folder):
            return folder
        parent_index = self._index_of(parent)
        spellings = parent_index.names.get(f"{fold_name(name)}/", [name])
        return posixpath.join(parent_index.path, spellings[0])


def _list_by_folded_name(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = defaultdict(list)
    # On Windows, "E:" without a slash is the drive's working folder, and not its root.
    with suppress(OSError, ValueError), os.scandir(posixpath.join(folder, "")) as entries:
        for entry in entries:
            if entry.is_dir():
                names[f"{fold_name(entry.name)}/"].append(entry.name)
            elif entry.is_file():
                names[fold_name(entry.name)].append(entry.name)
                stem = strip_photo_suffix(entry.name)
                if stem != entry.name:
                    names[fold_name(stem) + ANY_SUFFIX].append(entry.name)
    return names
