"""Writes and renames that outlast a power cut, and files that another program holds open."""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import sleep

from epviewer.util import system
from epviewer.util.errors import HELD_OPEN

# Windows' virus scanner and indexer hold each new file for a moment. These are the waits for them.
RETRY_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def flush_file(path: Path) -> None:
    """Wait until a file's content is on the disk. Never for a project that is open."""
    with path.open("rb+") as file:
        _flush(file.fileno())


def flush_folder(folder: Path) -> None:
    """Wait until a folder's names are on the disk, where the system and the volume allow that."""
    with suppress(OSError):  # Windows opens no folder, and many network shares flush none
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _flush(descriptor: int) -> None:
    if sys.platform != "win32" and system.IS_MACOS:  # whose fsync leaves data in the disk's cache
        import fcntl

        with suppress(OSError):  # a network share lacks it
            fcntl.fcntl(descriptor, getattr(fcntl, "F_FULLFSYNC"))  # noqa: B009 (only macOS has it)
            return
    os.fsync(descriptor)


def replace_file(source: Path, target: Path) -> None:
    """Put a finished file in another's place. After a power cut, one of the two is there whole."""
    flush_file(source)
    _retry_while_held(lambda: source.replace(target), source, target)
    flush_name(target)


def flush_name(file: Path) -> None:
    """Wait until the name that a file has just been given is on the disk."""
    if system.IS_WINDOWS:  # there, flushing a file writes the volume's log of names too
        with suppress(OSError):
            flush_file(file)
    else:
        flush_folder(file.parent)


def rename(source: Path, target: Path) -> None:
    """Give a file or a folder a name that is free. It flushes nothing."""
    _retry_while_held(lambda: source.rename(target), source, target)


def check_not_held(file: Path) -> None:
    """Raise PermissionError if a program has the file open as Excel does, so that it must stay."""
    if system.IS_WINDOWS and os.access(file, os.W_OK):
        _retry_while_held(lambda: file.open("rb+").close(), file, file)


def _retry_while_held(action: Callable[[], object], source: Path, target: Path) -> None:
    """Windows neither renames nor replaces an open file, nor renames a folder that has one."""
    waits = list(RETRY_SECONDS)
    while True:
        try:
            action()
            return
        except PermissionError as error:
            is_read_only = os.path.exists(target) and not os.access(target, os.W_OK)
            if not system.IS_WINDOWS or is_read_only:
                raise
            if not waits:
                reason = HELD_OPEN
                if os.path.isdir(source):
                    reason = "another program has it or a file in it open; close that and try again"
                raise PermissionError(errno.EACCES, reason, str(target)) from error
        sleep(waits.pop(0))
