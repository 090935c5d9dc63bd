"""Decoding photos in the background, the neighbours of the one in hand included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from epviewer.geometry.arrays import Pixels
from epviewer.photos.decoder import Photo, read_photo
from epviewer.records.project import PhotoEntry
from epviewer.store.photo_files import read_photo_entry, size_and_mtime
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue, PostCallback

MIN_PYRAMID_SIDE = 600  # pixels along the longer side
MAX_PREFETCHED_PIXELS = 80e6  # pixels, beyond which no further neighbour is decoded


@dataclass(frozen=True, eq=False)
class LoadedPhoto:
    photo: Photo
    entry: PhotoEntry  # as the file is now
    pyramid: tuple[Pixels, ...]  # each half the size of the one before

    def pixels_for_scale(self, scale: float) -> Pixels:
        """The smallest with at least `scale` pixels for each of the photo's."""
        wanted = scale * self.photo.frame.width
        return next((lv for lv in self.pyramid[::-1] if lv.shape[1] >= wanted), self.pyramid[0])


def load_photo(file: Path, name: str) -> LoadedPhoto:
    return _with_levels(read_photo_entry(file, name), read_photo(file))


def as_loaded_photo(photo: Photo, name: str) -> LoadedPhoto:
    return _with_levels(PhotoEntry(name, photo.frame.width, photo.frame.height), photo)


def _with_levels(entry: PhotoEntry, photo: Photo) -> LoadedPhoto:
    levels = [photo.pixels]
    while max(levels[-1].shape[:2]) > 2 * MIN_PYRAMID_SIDE and min(levels[-1].shape[:2]) > 1:
        size = levels[-1].shape[1] // 2, levels[-1].shape[0] // 2
        levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_AREA))  # type: ignore[arg-type]
    return LoadedPhoto(photo, entry, tuple(levels))


class PhotoLoader:
    def __init__(self, post: PostCallback, failed: Callable[[str], None]) -> None:
        self._jobs = JobQueue(post, lambda: None, failed)
        self._cache: dict[tuple[Path, str], LoadedPhoto] = {}

    def request(
        self, files: Sequence[tuple[Path, str]], show: Callable[[LoadedPhoto], None]
    ) -> None:
        """Show the first of some files and their names, and get the others ready."""
        self._jobs.discard_pending()
        self._cache = {key: self._cache[key] for key in files if key in self._cache}
        if picture := self._cached(files[0]):
            show(picture)
        else:
            self._jobs.submit(partial(self._load, files[0]), show)
        for key in files[1:]:
            self._jobs.submit(partial(self._prefetch, key), lambda _: None)

    def close(self) -> None:
        self._jobs.close()

    def _cached(self, key: tuple[Path, str]) -> LoadedPhoto | None:
        picture = self._cache.get(key)
        fresh = picture and size_and_mtime(key[0]) == (
            picture.entry.byte_count,
            picture.entry.modified,
        )
        return picture if fresh else None

    def _load(self, key: tuple[Path, str], _: ProgressCallback) -> LoadedPhoto:
        picture = self._cached(key) or load_photo(*key)
        self._cache[key] = picture
        return picture

    def _prefetch(self, key: tuple[Path, str], report: ProgressCallback) -> None:
        if sum(p.photo.pixels.size / 3 for p in list(self._cache.values())) < MAX_PREFETCHED_PIXELS:
            try:
                self._load(key, report)
            except UserError:
                return  # it is named when its turn comes
