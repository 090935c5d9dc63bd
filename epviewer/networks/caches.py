"""The networks' outputs kept on disk, so that no patch of a photo goes through them twice."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.records.raw_detections import PatchDetector, RawDetections, memoise_detector
from epviewer.util.files import atomic_write


def photo_cache_path(folder: Path, photo: Path) -> Path:
    """Named by the photo's content, so that an edited photo is looked at again."""
    with photo.open("rb") as file:
        return folder / hashlib.file_digest(file, "sha256").hexdigest()[:24]


def kept_arrays(path: Path, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A file that is missing or damaged is made again."""
    return _read(path) or _written(path, make())


def disk_cached_detector(folder: Path, make_looker: Callable[[], PatchDetector]) -> PatchDetector:
    """`folder` is the photo's own. `make_looker` is called at the first look that is not there."""
    looker = cache(make_looker)

    def look(cells: Sequence[int]) -> list[RawDetections]:
        kept = {cell: _read(folder / f"{cell}.npz") for cell in cells}
        if new := [cell for cell in kept if not kept[cell]]:
            for cell, fresh in zip(new, looker()(new), strict=True):
                kept[cell] = _written(folder / f"{cell}.npz", asdict(fresh))
        found = (kept[cell] for cell in cells)
        return [
            RawDetections(k["networks"], k["boxes"], k["scores"], float(k["seconds"]))
            for k in found
        ]

    return memoise_detector(look)


def _read(path: Path) -> dict[str, Any]:
    try:
        with np.load(path, allow_pickle=False) as kept:
            return dict(kept)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}


def _written(path: Path, arrays: dict[str, Any]) -> dict[str, Any]:
    with atomic_write(path) as draft:
        np.savez(draft, **arrays)
    return arrays
