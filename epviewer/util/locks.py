"""Locks between processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

POLL_SECONDS = 0.1


@contextmanager
def waiting_for_lock(file: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold a lock file. While somebody else does, `on_wait` is called, and may raise."""
    lock = filelock.FileLock(file)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=POLL_SECONDS)
        except filelock.Timeout:
            on_wait()
    try:
        yield
    finally:
        lock.release()
