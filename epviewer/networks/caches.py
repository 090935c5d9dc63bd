"""The networks' outputs kept on disk, so that no patch of a photo goes through them twice."""

import hashlib
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.scene.files import replacing
from epviewer.scene.looks import Look, Looker


def photo_cache(folder: Path, photo: Path) -> Path:
    """Named by the photo's content, so that an edited photo is looked at again."""
    with photo.open("rb") as file:
        return folder / hashlib.file_digest(file, "sha256").hexdigest()[:24]


def kept_arrays(path: Path, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A file that is missing or damaged is made again."""
    try:
        with np.load(path, allow_pickle=False) as kept:
            return dict(kept)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        fresh = make()
    with replacing(path) as draft:
        np.savez(draft, **fresh)
    return fresh


def cached_looker(folder: Path, make_looker: Callable[[], Looker]) -> Looker:
    """`folder` is the photo's own. `make_looker` is called at the first look that is not there."""
    looker = cache(make_looker)

    @cache
    def look(cell: int) -> Look:
        kept = kept_arrays(folder / f"{cell}.npz", lambda: asdict(looker()(cell)))
        return Look(kept["networks"], kept["boxes"], kept["scores"], float(kept["seconds"]))

    return look
