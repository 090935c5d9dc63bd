"""Folders of files that take long to make, kept in the user's cache."""

import hashlib
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

import filelock
import platformdirs

from epviewer.util import disk
from epviewer.util.errors import DISK_FULL, UserError, cause
from epviewer.util.locks import waiting_for_lock
from epviewer.util.progress import ProgressCallback

CHECKSUMS_FILE = "checksums.json"
WAITING = "Waiting for another epviewer, which is preparing the networks"
KEY_DIGITS = 16
CHUNK_BYTES = 2**20
MIN_FREE_BYTES = 2**20  # a disk with less is taken to have run full
MAX_UNUSED_SECONDS = 30 * 24 * 3600  # after which an older build of the same kind is removed


def cached_build(
    kind: str, key: str, build: Callable[[Path], None], on_progress: ProgressCallback
) -> Path:
    """The folder that `build` has filled for this key. It is called if that is missing or damaged.

    Of two processes that want the same folder, one builds it and the other waits.
    """
    digest = hashlib.sha256(key.encode()).hexdigest()[:KEY_DIGITS]
    folder = _cache_root() / f"{kind}-{digest}"
    _remove_abandoned(folder.parent)
    if _is_intact(folder):
        with suppress(OSError):
            os.utime(folder)
        return folder
    if not _can_write_in(folder.parent):
        folder = Path(_temporary_root().name) / folder.name
    try:
        with waiting_for_lock(folder.with_suffix(".lock"), lambda: on_progress(WAITING, 0, 0)):
            if not _is_intact(folder):
                _build_atomically(folder, build)
                _remove_unused(folder.parent, kind)
    except OSError as error:
        raise UserError(f"{folder.parent}: cannot write: {cause(error)}") from error
    return folder


def _cache_root() -> Path:
    return platformdirs.user_cache_path("epviewer") / "networks"


def _can_write_in(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)


@cache
def _temporary_root() -> tempfile.TemporaryDirectory[str]:
    """Stands in for a read-only cache, until this process ends."""
    return tempfile.TemporaryDirectory(prefix="epviewer-", ignore_cleanup_errors=True)


def _build_atomically(folder: Path, build: Callable[[Path], None]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    partial = folder.with_suffix(f".{uuid4().hex}.partial")
    partial.mkdir()
    try:
        try:
            build(partial)
        finally:
            _check_disk_is_not_full(folder.parent)
        (partial / CHECKSUMS_FILE).write_text(json.dumps(_checksums(partial)))
        disk.rename(partial, folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _check_disk_is_not_full(folder: Path) -> None:
    """On a full disk, a library may fail with any message, or cut its file short with none."""
    usage = shutil.disk_usage(folder)
    if usage.total and usage.free < MIN_FREE_BYTES:  # some volumes tell neither
        raise UserError(f"{folder}: cannot write: {DISK_FULL}")


def _remove_abandoned(root: Path) -> None:
    """Remove the partial folders of processes that were killed: nobody holds their locks."""
    with suppress(OSError):
        for partial in root.glob("*.partial"):
            name, _, _ = partial.name.partition(".")
            with suppress(filelock.Timeout), filelock.FileLock(root / f"{name}.lock", timeout=0):
                shutil.rmtree(partial, ignore_errors=True)


def _is_intact(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / CHECKSUMS_FILE).read_bytes()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def _checksums(folder: Path) -> dict[str, int]:
    files = folder.glob("[!.]*")  # a file manager may leave a hidden file of its own
    return {path.name: _crc32(path) for path in files if path.name != CHECKSUMS_FILE}


def _crc32(path: Path) -> int:
    """Every launch checks some hundreds of megabytes, for which SHA-256 is too slow."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _remove_unused(root: Path, kind: str) -> None:
    """Outdated builds go only after a while, since another installed version may still use them."""
    for folder in root.glob(f"{kind}-" + "[0-9a-f]" * KEY_DIGITS):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > MAX_UNUSED_SECONDS:
                shutil.rmtree(folder)
