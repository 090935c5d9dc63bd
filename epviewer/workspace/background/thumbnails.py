"""Small pictures of the photos that are on the screen, decoded in the background."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from epviewer.geometry.arrays import Pixels
from epviewer.photos.decoder import read_photo
from epviewer.util.errors import UserError
from epviewer.workspace.background.jobs import JobQueue, PostCallback

T = TypeVar("T")

MAX_QUEUED = 40
MAX_CACHED = 1000


class ThumbnailCache(Generic[T]):
    """Thumbnails by file, each as `convert` makes it from the pixels.

    Only the latest that were asked for are made, so scrolling past a photo costs nothing.
    """

    def __init__(
        self,
        post: PostCallback,
        max_side: int,
        convert: Callable[[Pixels], T],
        on_changed: Callable[[], None],
    ) -> None:
        self._jobs = JobQueue(post, on_changed, lambda _: None)
        self._max_side = max_side
        self._convert = convert
        self._on_changed = on_changed
        self._queue = deque[Path](maxlen=MAX_QUEUED)
        self._cache: dict[Path, T | None] = {}  # None while it is read, or if it cannot be

    def get(self, file: Path) -> T | None:
        """A file's thumbnail if it is ready. If not it is queued, and `on_changed` follows."""
        if file not in self._cache and file not in self._queue:
            self._queue.append(file)
            self._make_next()
        return self._cache.get(file)

    def clear(self) -> None:
        self._cache.clear()

    def close(self) -> None:
        self._jobs.close()

    def _make_next(self) -> None:
        if self._queue and not self._jobs.pending:
            file = self._queue.popleft()
            self._cache[file] = None
            self._jobs.submit(
                lambda _: self._read(file), lambda pixels: self._on_read_done(file, pixels)
            )

    def _read(self, file: Path) -> Pixels | None:
        try:
            return read_photo(file, self._max_side).pixels
        except UserError:
            return None

    def _on_read_done(self, file: Path, pixels: Pixels | None) -> None:
        self._cache[file] = None if pixels is None else self._convert(pixels)
        if len(self._cache) > MAX_CACHED:
            del self._cache[next(iter(self._cache))]
        self._on_changed()
        self._make_next()
