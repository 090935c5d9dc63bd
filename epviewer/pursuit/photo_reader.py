"""Reading each photo of a list while the one before it is pursued.

Much of a pursuit runs on one core. Meanwhile the others decode the next photo, and do the work on
it that no answer bears on.
"""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from epviewer.photos.decoder import Photo, read_photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitSettings


@dataclass(frozen=True, eq=False)
class _Upcoming:
    """The photo that is being read ahead."""

    path: Path
    photo: Future[Photo]


class PhotoReader:
    """Reads the photos that one detector is to pursue. It holds two at most. Close it after use."""

    def __init__(
        self, detector: RecipeDetector, settings: PursuitSettings, paths: Sequence[Path]
    ) -> None:
        self._detector = detector
        self._settings = settings
        self._successors = dict(pairwise(paths))
        self._upcoming: _Upcoming | None = None
        self._pool = ThreadPoolExecutor(1, "job")

    def read(self, path: Path) -> Photo:
        """The photo, as `read_photo` gives it. Work then starts on the one after it in the list."""
        upcoming = self._upcoming
        self._upcoming = None
        try:
            if upcoming and upcoming.path == path:
                return upcoming.photo.result()
            return read_photo(path)
        finally:
            if successor := self._successors.get(path):
                self._upcoming = _Upcoming(successor, self._pool.submit(self._prepare, successor))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _prepare(self, path: Path) -> Photo:
        photo = read_photo(path)
        self._detector.look_ahead(photo, self._settings)
        return photo
