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
    """Only the latest that were asked for are made, so scrolling past a photo costs nothing."""

    def __init__(
        self,
        post: PostCallback,
        side: int,
        convert: Callable[[Pixels], T],
        changed: Callable[[], None],
    ) -> None:
        self._jobs = JobQueue(post, changed, lambda _: None)
        self._side = side
        self._convert = convert
        self._changed = changed
        self._wanted = deque[Path](maxlen=MAX_QUEUED)
        self._kept: dict[Path, T | None] = {}

    def get(self, file: Path) -> T | None:
        if file not in self._kept and file not in self._wanted:
            self._wanted.append(file)
            self._make_next()
        return self._kept.get(file)

    def clear(self) -> None:
        self._kept.clear()

    def close(self) -> None:
        self._jobs.close()

    def _make_next(self) -> None:
        if self._wanted and not self._jobs.pending:
            file = self._wanted.popleft()
            self._kept[file] = None
            self._jobs.submit(lambda _: self._read(file), lambda got: self._made(file, got))

    def _read(self, file: Path) -> Pixels | None:
        try:
            return read_photo(file, self._side).pixels
        except UserError:
            return None

    def _made(self, file: Path, pixels: Pixels | None) -> None:
        self._kept[file] = None if pixels is None else self._convert(pixels)
        if len(self._kept) > MAX_CACHED:
            del self._kept[next(iter(self._kept))]
        self._changed()
        self._make_next()
