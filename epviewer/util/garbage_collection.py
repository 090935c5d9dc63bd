"""Keeping Python's collector away from work that makes many objects and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused(for_good: bool = False) -> Iterator[None]:
    """Looking for cycles would double an import's time, and add a fifth to a launch's.

    With `for_good`, what exists by the end is never looked through again.
    """
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        gc.enable()
