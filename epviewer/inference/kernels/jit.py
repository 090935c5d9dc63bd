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

# Those that this process may use, where the system tells.
CPU_COUNT = (
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)

# Sums may be reordered, so that they are vectorised. Infinities and NaNs keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "arcp", "contract"},
}

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@cache
def _cache_folder() -> Path:
    """numba misses edits to callees and constants in other files, so the folder's name has them."""
    package = Path(__file__).parents[2]
    sources = {*package.glob("inference/*/*.py")}
    sources |= {
        package / name for name in ("geometry/annocells.py", "priors/field.py", "priors/graph.py")
    }
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("epviewer")
    return Path(root) / f"kernels-{digest.hexdigest()[:16]}"


def kernel(function: F) -> F:
    """A function that Python calls. It is compiled once and kept on disk."""
    folder = _cache_folder()
    before = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return cast(F, numba.njit(function, cache=True, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = before


def inline_kernel(function: F) -> F:
    """A function that kernels call. It may not allocate, so it counts no references to arrays."""
    return cast(F, numba.njit(function, _nrt=False, forceinline=True, **_OPTIONS))


def subkernel(function: F) -> F:
    """The same, for one that is too long to be copied into each of its callers."""
    return cast(F, numba.njit(function, _nrt=False, **_OPTIONS))


def map_on_threads(
    work: Callable[[int, np.random.Generator], T],
    items: Iterable[int],
    threads: int,
    rng: np.random.Generator,
) -> list[T]:
    """Each item gets a generator of its own, so the order in which they run changes nothing."""
    numbers = list(items)
    rngs = map(np.random.default_rng, rng.integers(2**63, size=len(numbers)))
    with ThreadPoolExecutor(threads, "chain") as pool:
        return list(pool.map(work, numbers, rngs))
