"""Small square pictures of single objects, cut from their photos in the background."""

import math
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from PIL import Image

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import read_photo
from epviewer.util.errors import UserError
from epviewer.workspace.background.jobs import JobQueue, PostCallback

T = TypeVar("T")

CONTEXT_FACTOR = 1.25  # a crop's side over its object's longer side
MIN_WINDOW_SIDE = 32.0  # pixels of the photo, so that a point has something around it
MAX_CACHED_PIXELS = 30_000_000
MAX_THREADS = 4


@dataclass(frozen=True)
class Crop:
    """One object of a photo."""

    file: Path
    frame: Frame  # in whose pixels the box is
    box: tuple[float, float, float, float]  # left, top, right, bottom

    @property
    def window(self) -> tuple[float, float, float]:
        """The left, the top and the side of the square that is shown. It may leave the photo."""
        left, top, right, bottom = self.box
        side = CONTEXT_FACTOR * max(right - left, bottom - top)
        side = min(max(side, MIN_WINDOW_SIDE), CONTEXT_FACTOR * self.frame.long_side)
        return (left + right - side) / 2, (top + bottom - side) / 2, side


def cut_crops(crops: Sequence[Crop], side: int) -> list[Pixels]:
    """Pictures of shape (side, side, 3) for crops of one photo. Raises UserError.

    The photo is decoded once, and no larger than the smallest object needs.
    """
    frame = crops[0].frame
    smallest_window = min(crop.window[2] for crop in crops)
    needed_side = math.ceil(frame.long_side * min(side / smallest_window, 1))
    image = Image.fromarray(read_photo(crops[0].file, needed_side).pixels)
    scales = np.tile([image.width / frame.width, image.height / frame.height], 2)
    pictures = []
    for crop in crops:
        left, top, window_side = crop.window
        exact = np.array([left, top, left + window_side, top + window_side]) * scales
        whole = np.concatenate([np.floor(exact[:2]), np.ceil(exact[2:])])
        piece = image.crop(tuple(whole.tolist()))  # black where it leaves the photo
        inside = tuple((exact - np.tile(whole[:2], 2)).tolist())
        pictures.append(np.asarray(piece.resize((side, side), Image.Resampling.BILINEAR, inside)))
    return pictures


class CropCache(Generic[T]):
    """Pictures of crops, each as `convert` makes it from the pixels.

    `on_loaded` is given the crops that have become ready, or have proved unreadable.
    """

    def __init__(
        self,
        post: PostCallback,
        side: int,
        convert: Callable[[Pixels], T],
        on_loaded: Callable[[Sequence[Crop]], None],
    ) -> None:
        thread_count = min(max((os.cpu_count() or 1) - 1, 1), MAX_THREADS)
        self._threads = [JobQueue(post, lambda: None, lambda _: None) for _ in range(thread_count)]
        self._post = post
        self._side = side
        self._convert = convert
        self._on_loaded = on_loaded
        self._queued: dict[Path, set[Crop]] = {}  # by file, in the order of asking
        self._loading = set[Crop]()
        self._pictures = OrderedDict[Crop, T | None]()  # None if it cannot be read
        self._is_closed = False

    @property
    def is_loading(self) -> bool:
        return bool(self._queued or self._loading)

    def get(self, crop: Crop) -> T | None:
        """A crop's picture if it is ready. If not it is queued, and `on_loaded` follows."""
        if crop in self._pictures:
            self._pictures.move_to_end(crop)
            return self._pictures[crop]
        if crop not in self._loading:
            if not self._queued:  # not at once, since the photo's other crops are asked for next
                self._post(self._load_next)
            self._queued.setdefault(crop.file, set()).add(crop)
        return None

    def is_unreadable(self, crop: Crop) -> bool:
        """Whether its photo has proved to be missing or damaged."""
        return crop in self._pictures and self._pictures[crop] is None

    def cancel(self, crops: Iterable[Crop]) -> None:
        """Take crops out of the queue, such as those that have scrolled out of view."""
        for crop in crops:
            if queued := self._queued.get(crop.file):
                queued.discard(crop)
                if not queued:
                    del self._queued[crop.file]

    def set_side(self, side: int) -> None:
        """Make the pictures of another size, in pixels, from now on."""
        if side != self._side:
            self._side = side
            self._pictures.clear()
            self._queued.clear()
            self._loading.clear()
            for thread in self._threads:
                thread.discard_pending()

    def close(self) -> None:
        self._is_closed = True
        for thread in self._threads:
            thread.close()

    def _load_next(self) -> None:
        for thread in self._threads:
            if self._queued and not (thread.pending or self._is_closed):
                crops = list(self._queued.pop(next(iter(self._queued))))
                self._loading.update(crops)
                thread.submit(partial(_try_cut, crops, self._side), partial(self._store, crops))

    def _store(self, crops: list[Crop], pictures: list[Pixels] | None) -> None:
        self._loading.difference_update(crops)
        for index, crop in enumerate(crops):
            self._pictures[crop] = self._convert(pictures[index]) if pictures else None
        while len(self._pictures) * self._side**2 > MAX_CACHED_PIXELS:
            self._pictures.popitem(last=False)
        self._on_loaded(crops)
        self._load_next()


def _try_cut(crops: list[Crop], side: int, _on_progress: object) -> list[Pixels] | None:
    try:
        return cut_crops(crops, side)
    except UserError:
        return None
