"""Keeping Python's collector away from work that makes many objects and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused(for_good: bool = False) -> Iterator[None]:
    """Turn the cycle collector off for a block.

    Looking for cycles would double an import's time, and add a fifth to a launch's. With
    `for_good`, the objects that exist by the end are never searched again.
    """
    was_enabled = gc.isenabled()
    if was_enabled:  # or else the caller's program, or an outer block, has turned it off
        gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if was_enabled:
            gc.enable()
