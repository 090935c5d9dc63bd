"""How this package compiles its kernels.

Kernels release the GIL and run on ordinary threads, because numba's own pool would change torch's
thread count.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])


def _cache_folder() -> Path:
    """numba misses edits to callees and constants in other files, so the folder's name has them."""
    package = Path(__file__).parents[1]
    sources = [*package.glob("inference/*.py"), package / "geometry/annocells.py"]
    sources.append(package / "priors/field.py")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("epviewer")
    return Path(root) / f"kernels-{digest.hexdigest()[:16]}"


_CACHE = _cache_folder()


def kernel(function: F) -> F:
    """A function that Python calls. It is compiled once and kept on disk."""
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
    finally:
        numba.config.CACHE_DIR = before


def inner(function: F) -> F:
    """A function that kernels call. It may not allocate, so it counts no references to arrays."""
    return cast(
        F, numba.njit(function, nogil=True, _nrt=False, forceinline=True, error_model="numpy")
    )
