"""Keeping the fingerprints of a folder's photos, so that each is decoded for that only once."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import platformdirs

from epviewer.photos.duplicates import Fingerprint, read_fingerprint
from epviewer.util.errors import UserError
from epviewer.util.files import atomic_write
from epviewer.util.progress import ProgressCallback

CACHE_VERSION = 1  # raise it whenever a fingerprint is made in another way
MIN_CACHED_PHOTOS = 50  # fewer are quick enough to read again


def read_fingerprints(
    folder: Path, names: Sequence[str], on_progress: ProgressCallback
) -> dict[str, Fingerprint]:
    """The fingerprint of each photo that can be read, by its path from the folder."""
    cache_file = _cache_file(folder)
    cached = _load(cache_file)
    current: dict[str, Fingerprint] = {}  # by a key that changes with the file
    fingerprints = {}
    try:
        for index, name in enumerate(names):
            on_progress("Looking for duplicates", index, len(names))
            with suppress(OSError, UserError):
                status = (folder / name).stat()
                key = _digest(f"{name} {status.st_size} {status.st_mtime_ns}")
                current[key] = cached.get(key) or read_fingerprint(folder / name)
                fingerprints[name] = current[key]
    finally:  # also after a cancel, so that the next try goes on from here
        if len(current.keys() - cached.keys()) >= MIN_CACHED_PHOTOS:
            _save(cache_file, cached | current)
    return fingerprints


def _cache_file(folder: Path) -> Path:
    name = _digest(f"{CACHE_VERSION} {folder}")
    return platformdirs.user_cache_path("epviewer") / "fingerprints" / f"{name}.npz"


def _digest(text: str) -> str:
    return hashlib.blake2b(os.fsencode(text), digest_size=12).hexdigest()


def _load(file: Path) -> dict[str, Fingerprint]:
    """A cache that is missing or damaged is empty."""
    try:
        with np.load(file) as arrays:
            rows = zip(arrays["keys"].tolist(), arrays["greys"], arrays["aspects"], strict=True)
            return {key: Fingerprint(grey, float(aspect)) for key, grey, aspect in rows}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return {}


def _save(file: Path, fingerprints: dict[str, Fingerprint]) -> None:
    with suppress(OSError, UserError), atomic_write(file) as temporary, temporary.open("wb") as out:
        np.savez(
            out,
            keys=list(fingerprints),
            greys=[fingerprint.grey for fingerprint in fingerprints.values()],
            aspects=[fingerprint.aspect for fingerprint in fingerprints.values()],
        )
