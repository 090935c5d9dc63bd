"""The networks' outputs kept on disk, so that no patch of a photo goes through them twice."""

import zipfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.records.raw_detections import PatchDetector, RawDetections, memoise_detector
from epviewer.util.files import atomic_write, file_sha256

NAME_LENGTH = 24  # hexadecimal digits of a photo's hash


def photo_cache_path(folder: Path, photo: Path) -> Path:
    """Where a photo's outputs are cached: under its hash, so that an edited photo starts anew."""
    return folder / file_sha256(photo)[:NAME_LENGTH]


def kept_arrays(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The arrays in an .npz file, which are computed and written if it is missing or damaged."""
    arrays = _read_arrays(path)
    if not arrays:
        arrays = compute()
        _write_arrays(path, arrays)
    return arrays


def disk_cached_detector(folder: Path, make_detector: Callable[[], PatchDetector]) -> PatchDetector:
    """A patch detector that caches each annocell's raw detections in `folder`, the photo's own.

    `make_detector` is not called until an annocell is asked for that is not there.
    """
    get_detector = cache(make_detector)

    def detect(cells: Sequence[int]) -> list[RawDetections]:
        arrays_by_cell = {cell: _read_arrays(folder / f"{cell}.npz") for cell in cells}
        new_cells = [cell for cell, arrays in arrays_by_cell.items() if not arrays]
        if new_cells:
            patch_detector = get_detector()
            for cell, detections in zip(new_cells, patch_detector(new_cells), strict=True):
                arrays_by_cell[cell] = _to_arrays(detections)
                _write_arrays(folder / f"{cell}.npz", arrays_by_cell[cell])
        return [_from_arrays(arrays_by_cell[cell]) for cell in cells]

    return memoise_detector(detect)


def _to_arrays(detections: RawDetections) -> dict[str, Any]:
    return {
        "networks": detections.networks,
        "boxes": detections.boxes,
        "scores": detections.scores,
        "seconds": detections.seconds,
        "open_vocabulary": detections.is_open_vocabulary,
    }


def _from_arrays(arrays: dict[str, Any]) -> RawDetections:
    return RawDetections(
        networks=arrays["networks"],
        boxes=arrays["boxes"],
        scores=arrays["scores"],
        seconds=float(arrays["seconds"]),
        is_open_vocabulary=arrays["open_vocabulary"],
    )


def _read_arrays(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}


def _write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with atomic_write(path) as temporary:
        np.savez(temporary, **arrays)
