"""The worker's one segmenter, which serves the Segment tool first and pursuits second."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.networks.runtime.runner import NetworkRunner
from epviewer.networks.segmenter import ImageEmbedding, Segmenter
from epviewer.util.progress import ProgressCallback


class RightOfWay:
    """Lets some threads go first: while any of them is busy, the others wait at `give_way`."""

    def __init__(self) -> None:
        self._urgent_threads: set[int] = set()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """A block during which this thread goes first."""
        with self._changed:
            self._urgent_threads.add(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._urgent_threads.discard(threading.get_ident())
                self._changed.notify_all()

    def give_way(self) -> None:
        with self._changed:
            if threading.get_ident() not in self._urgent_threads:
                self._changed.wait_for(lambda: not self._urgent_threads)


class SharedSegmenter(Segmenter):
    """A segmenter that embeds no photo twice, and pauses pursuits while it answers the user.

    It holds `capacity` embeddings of 16 MB for `embed_and_keep`, and besides those the latest, so
    that drafting many photos does not push out those that the user is about to see.
    """

    def __init__(self, device: str, on_progress: ProgressCallback, capacity: int) -> None:
        super().__init__(device, on_progress)
        self.right_of_way = RightOfWay()
        self._decode = self._giving_way(self._decode)
        self._capacity = capacity
        self._kept = OrderedDict[bytes, ImageEmbedding]()  # the least recently used first
        self._latest: dict[bytes, ImageEmbedding] = {}
        self._cache_lock = threading.Lock()
        self._encoding_lock = threading.Lock()

    def embed(self, pixels: Pixels, region: Floats) -> ImageEmbedding:
        return self._find_or_embed(_key_of(pixels, region), pixels, region)

    def embed_and_keep(self, pixels: Pixels, region: Floats) -> ImageEmbedding:
        """As `embed`, for a photo that the user has open, or soon will."""
        key = _key_of(pixels, region)
        embedding = self._find_or_embed(key, pixels, region)
        with self._cache_lock:
            self._kept[key] = embedding
            self._kept.move_to_end(key)
            if len(self._kept) > self._capacity:
                self._kept.popitem(last=False)
        return embedding

    def _find_or_embed(self, key: bytes, pixels: Pixels, region: Floats) -> ImageEmbedding:
        if embedding := self._find(key):
            return embedding
        self.right_of_way.give_way()
        with self._encoding_lock:
            # Another thread may have been at this very photo.
            embedding = self._find(key) or super().embed(pixels, region)
            self._latest = {key: embedding}
        return embedding

    def _find(self, key: bytes) -> ImageEmbedding | None:
        with self._cache_lock:
            return self._kept.get(key) or self._latest.get(key)

    def _giving_way(self, runner: NetworkRunner) -> NetworkRunner:
        def run(*inputs: NDArray[Any]) -> list[Floats]:
            self.right_of_way.give_way()
            return runner(*inputs)

        return run


def _key_of(pixels: Pixels, region: Floats) -> bytes:
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data)
    digest.update(np.array([*pixels.shape, *region], float).tobytes())
    return digest.digest()
