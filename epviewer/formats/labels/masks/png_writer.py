"""Encoding PNG files on threads, since that is most of the time that masks take."""

import zlib
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import cv2
from numpy.typing import NDArray
from PIL import Image

THREAD_COUNT = 2
MAX_WAITING = 4  # masks in memory


class PngWriter:
    """A context manager, by whose end every file is written. Raises the OSError of any."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREAD_COUNT, thread_name_prefix="png")
        self._waiting = deque[Future[None]]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._pool.shutdown()
        if error_type is None:
            for written in self._waiting:
                written.result()

    def write(self, pixels: NDArray[Any], file: Path, palette: bytes | None = None) -> None:
        """Write pixels of shape (height, width): grey, or with a palette of RGB triples."""
        if len(self._waiting) >= MAX_WAITING:
            self._waiting.popleft().result()
        self._waiting.append(self._pool.submit(_write_png, pixels, file, palette))


def _write_png(pixels: NDArray[Any], file: Path, palette: bytes | None) -> None:
    if palette is None:
        _, png = cv2.imencode(".png", pixels)  # twice as fast as Pillow, at 16 bits
        file.write_bytes(png.tobytes())
    else:
        image = Image.fromarray(pixels)
        image.putpalette(palette)
        image.save(file, compress_type=zlib.Z_RLE)  # for masks, both quicker and smaller
