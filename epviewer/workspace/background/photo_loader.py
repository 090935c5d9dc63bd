"""Decoding photos in the background, the neighbours of the current one included."""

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
MAX_PREFETCHED_PIXELS = 80e6  # beyond which no further neighbour is decoded

PhotoKey = tuple[Path, str]  # a photo's file, and its name in the project


@dataclass(frozen=True, eq=False)
class LoadedPhoto:
    """A decoded photo, with smaller copies that are quicker to paint."""

    photo: Photo
    entry: PhotoEntry  # as the file is now
    pyramid: tuple[Pixels, ...]  # each half the size of the one before

    def pixels_for_scale(self, scale: float) -> Pixels:
        """The pyramid's smallest level with at least `scale` pixels for each of the photo's."""
        min_width = scale * self.photo.frame.width
        for level in reversed(self.pyramid):
            if level.shape[1] >= min_width:
                return level
        return self.pyramid[0]


def load_photo(file: Path, name: str) -> LoadedPhoto:
    """Decode and hash a photo's file. `name` is its path in the project."""
    return _with_pyramid(read_photo_entry(file, name), read_photo(file))


def as_loaded_photo(photo: Photo, name: str) -> LoadedPhoto:
    """Wrap a photo that is decoded already. Its entry has only its name and size."""
    return _with_pyramid(PhotoEntry(name, photo.frame.width, photo.frame.height), photo)


def _with_pyramid(entry: PhotoEntry, photo: Photo) -> LoadedPhoto:
    levels = [photo.pixels]
    while max(levels[-1].shape[:2]) > 2 * MIN_PYRAMID_SIDE and min(levels[-1].shape[:2]) > 1:
        size = levels[-1].shape[1] // 2, levels[-1].shape[0] // 2
        levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_AREA))  # type: ignore[arg-type]
    return LoadedPhoto(photo, entry, tuple(levels))


class PhotoLoader:
    """Decodes photos on a thread, and caches those of the latest request."""

    def __init__(self, post: PostCallback, on_failed: Callable[[str], None]) -> None:
        self._jobs = JobQueue(post, lambda: None, on_failed)
        self._cache: dict[PhotoKey, LoadedPhoto] = {}

    def request(self, files: Sequence[PhotoKey], on_loaded: Callable[[LoadedPhoto], None]) -> None:
        """Pass the first photo to `on_loaded`, at once if it is cached, and prefetch the rest."""
        self._jobs.discard_pending()
        self._cache = {key: self._cache[key] for key in files if key in self._cache}
        if loaded_photo := self._cached_if_fresh(files[0]):
            on_loaded(loaded_photo)
        else:
            self._jobs.submit(partial(self._load, files[0]), on_loaded)
        for key in files[1:]:
            self._jobs.submit(partial(self._prefetch, key), lambda _: None)

    def close(self) -> None:
        self._jobs.close()

    def _cached_if_fresh(self, key: PhotoKey) -> LoadedPhoto | None:
        loaded_photo = self._cache.get(key)
        if not loaded_photo:
            return None
        file, _ = key
        entry = loaded_photo.entry
        is_fresh = size_and_mtime(file) == (entry.byte_count, entry.modified)
        return loaded_photo if is_fresh else None

    def _load(self, key: PhotoKey, _: ProgressCallback) -> LoadedPhoto:
        loaded_photo = self._cached_if_fresh(key) or load_photo(*key)
        self._cache[key] = loaded_photo
        return loaded_photo

    def _prefetch(self, key: PhotoKey, on_progress: ProgressCallback) -> None:
        frames = [cached.photo.frame for cached in list(self._cache.values())]
        if sum(frame.width * frame.height for frame in frames) < MAX_PREFETCHED_PIXELS:
            try:
                self._load(key, on_progress)
            except UserError:
                return  # it is reported when the user goes to that photo
