"""Cutting square patches out of a padded photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.photos.decoder import Photo


class PatchCutter:
    """Cuts any squares, for training, as patches of `size` pixels. The padding is black."""

    def __init__(self, photo: Photo, size: int) -> None:
        self._size = size
        self._padded = _pad_to_square(photo, size)

    def cut(self, squares: Floats) -> Pixels:
        """Patches of shape (n, size, size, 3), for (n, 4) boxes in the unit square."""
        patches = np.empty((len(squares), self._size, self._size, 3), np.uint8)
        for patch, square in zip(patches, np.clip(squares, 0, 1), strict=True):
            box = tuple(square * self._padded.width)
            patch[:] = np.asarray(
                self._padded.resize(patch.shape[:2], Image.Resampling.BICUBIC, box)
            )
        return patches


class AnnocellCutter:
    """Cuts annocells. Each is a slice of the padded photo at its level's scale."""

    def __init__(self, photo: Photo, size: int) -> None:
        self._size = size
        padded = _pad_to_square(photo, size)
        level_sides = [size * 2**level for level in range(annocells.LEVEL_COUNT)]
        self._levels = [
            np.asarray(padded.resize((side, side), Image.Resampling.BICUBIC))
            for side in level_sides
        ]

    def cut(self, cells: Sequence[int]) -> Pixels:
        """Patches of shape (cells, size, size, 3)."""
        patches = []
        for cell in cells:
            level = self._levels[annocells.LEVELS[cell]]
            x, y = (round(edge * len(level)) for edge in annocells.BOXES[cell, :2])
            patches.append(level[y : y + self._size, x : x + self._size])
        return np.stack(patches)


def _pad_to_square(photo: Photo, patch_size: int) -> Image.Image:
    """The photo in a black square, by Pillow's filter, on which stored heads were trained."""
    # No annocell needs more pixels than this, so a large photo is reduced only once.
    side = min(photo.frame.long_side, round(patch_size / annocells.SIDES.min()))
    left, top, right, bottom = (round(edge * side) for edge in photo.frame.photo_box)
    size = (max(right - left, 1), max(bottom - top, 1))
    reduced = Image.fromarray(photo.pixels).resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
    padded = Image.new("RGB", (side, side))
    padded.paste(reduced, (left, top))
    return padded
