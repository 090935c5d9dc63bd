"""Cutting square patches out of a padded photo."""

import numpy as np
from PIL import Image

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.scene.photo import Photo


class PatchCutter:
    """Cuts patches of `size` pixels. The padding is black."""

    def __init__(self, photo: Photo, size: int) -> None:
        self._size = size
        frame = photo.frame
        # No annocell needs more pixels than this, so a large photo is reduced only once.
        side = min(frame.side, round(size / annocells.SIDES.min()))
        x0, y0, x1, y1 = (round(edge * side) for edge in frame.photo_box)
        reduced = Image.fromarray(photo.pixels).resize(
            (max(x1 - x0, 1), max(y1 - y0, 1)), Image.Resampling.BICUBIC, reducing_gap=3
        )
        self._padded = Image.new("RGB", (side, side))
        self._padded.paste(reduced, (x0, y0))

    def cut(self, squares: Floats) -> Pixels:
        """Boxes in the unit square to an array of shape (n, size, size, 3)."""
        patches = np.empty((len(squares), self._size, self._size, 3), np.uint8)
        for patch, square in zip(patches, np.clip(squares, 0, 1), strict=True):
            box = tuple(square * self._padded.width)
            patch[:] = np.asarray(
                self._padded.resize(patch.shape[:2], Image.Resampling.BICUBIC, box)
            )
        return patches
