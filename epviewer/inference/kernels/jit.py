"""How this package compiles its kernels.

Kernels release the GIL and run on ordinary threads, because numba's own pool would change torch's
thread count.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs

# The cores that this process may use, or all of them where the system cannot say.
CPU_COUNT = (
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)

# Sums may be reordered, so that they are vectorised. Infinities and NaNs keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "arcp", "contract"},
}

# The files that hold kernels, or constants that kernels read.
_KERNEL_SOURCES = (
    "inference/kernels/*.py",
    "inference/graph/*.py",
    "inference/mrf/*.py",
    "inference/objects/*.py",
    "geometry/annocells.py",
    "priors/field.py",
    "priors/graph.py",
)

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@cache
def _cache_folder() -> Path:
    """Where compiled kernels are cached.

    numba misses edits to callees and constants in other files, so the folder's name has a hash of
    every source that a kernel may use.
    """
    package = Path(__file__).parents[2]
    sources = [path for pattern in _KERNEL_SOURCES for path in package.glob(pattern)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("epviewer")
    return Path(root) / f"kernels-{digest.hexdigest()[:16]}"


def kernel(function: F) -> F:
    """Compile a function that Python calls, and cache it on disk."""
    folder = _cache_folder()
    previous_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return cast(F, numba.njit(function, cache=True, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = previous_folder


def inline_kernel(function: F) -> F:
    """Compile a function that is inlined into the kernels that call it.

    It may not allocate, so it counts no references to arrays.
    """
    return cast(F, numba.njit(function, _nrt=False, forceinline=True, **_OPTIONS))


def subkernel(function: F) -> F:
    """Like `inline_kernel`, for a function too long to be copied into each of its callers."""
    return cast(F, numba.njit(function, _nrt=False, **_OPTIONS))


def map_on_threads(
    work: Callable[[int, np.random.Generator], T],
    items: Iterable[int],
    threads: int,
    rng: np.random.Generator,
) -> list[T]:
    """Call `work` for each item on a pool of threads, and return the results in order.

    Each item gets its own random generator, so the order in which they run changes nothing.
    """
    item_list = list(items)
    rngs = map(np.random.default_rng, rng.integers(2**63, size=len(item_list)))
    with ThreadPoolExecutor(threads, "chain") as pool:
        return list(pool.map(work, item_list, rngs))
