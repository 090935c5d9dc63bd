"""Decoding photos in the background, the neighbours of the one in hand included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from epviewer.geometry.arrays import Pixels
from epviewer.scene.errors import UserError
from epviewer.scene.photo import Photo, read_photo
from epviewer.scene.progress import Report
from epviewer.scene.records import PhotoEntry
from epviewer.store.photo_files import describe, stamp_of
from epviewer.workspace.jobs import Jobs, Post

SMALLEST_LEVEL = 600  # pixels along the longer side
MOST_PREFETCHED = 80e6  # pixels, beyond which no further neighbour is decoded


@dataclass(frozen=True, eq=False)
class Picture:
    photo: Photo
    entry: PhotoEntry  # as the file is now
    levels: tuple[Pixels, ...]  # each half the size of the one before

    def level_for(self, scale: float) -> Pixels:
        """The smallest with at least `scale` pixels for each of the photo's."""
        wanted = scale * self.photo.frame.width
        return next((lv for lv in self.levels[::-1] if lv.shape[1] >= wanted), self.levels[0])


def load_picture(file: Path, name: str) -> Picture:
    return _with_levels(describe(file, name), read_photo(file))


def picture_of(photo: Photo, name: str) -> Picture:
    return _with_levels(PhotoEntry(name, photo.frame.width, photo.frame.height), photo)


def _with_levels(entry: PhotoEntry, photo: Photo) -> Picture:
    levels = [photo.pixels]
    while max(levels[-1].shape[:2]) > 2 * SMALLEST_LEVEL and min(levels[-1].shape[:2]) > 1:
        size = levels[-1].shape[1] // 2, levels[-1].shape[0] // 2
        levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_AREA))  # type: ignore[arg-type]
    return Picture(photo, entry, tuple(levels))


class Pictures:
    def __init__(self, post: Post, failed: Callable[[str], None]) -> None:
        self._jobs = Jobs(post, lambda: None, failed)
        self._cache: dict[tuple[Path, str], Picture] = {}

    def want(self, files: Sequence[tuple[Path, str]], show: Callable[[Picture], None]) -> None:
        """Show the first of some files and their names, and get the others ready."""
        self._jobs.forget()
        self._cache = {key: self._cache[key] for key in files if key in self._cache}
        if picture := self._cached(files[0]):
            show(picture)
        else:
            self._jobs.submit(partial(self._load, files[0]), show)
        for key in files[1:]:
            self._jobs.submit(partial(self._prefetch, key), lambda _: None)

    def close(self) -> None:
        self._jobs.close()

    def _cached(self, key: tuple[Path, str]) -> Picture | None:
        picture = self._cache.get(key)
        fresh = picture and stamp_of(key[0]) == (picture.entry.byte_count, picture.entry.modified)
        return picture if fresh else None

    def _load(self, key: tuple[Path, str], _: Report) -> Picture:
        picture = self._cached(key) or load_picture(*key)
        self._cache[key] = picture
        return picture

    def _prefetch(self, key: tuple[Path, str], report: Report) -> None:
        if sum(p.photo.pixels.size / 3 for p in list(self._cache.values())) < MOST_PREFETCHED:
            try:
                self._load(key, report)
            except UserError:
                return  # it is named when its turn comes
