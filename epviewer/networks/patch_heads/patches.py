"""Cutting square patches out of a padded photo."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.networks.pixels import resize_images, to_image_tensor
from epviewer.photos.decoder import Photo


class PatchCutter:
    """Cuts any squares, for training, as patches of `size` pixels. The padding is black."""

    def __init__(self, photo: Photo, size: int) -> None:
        self._size = size
        frame = photo.frame
        # No annocell needs more pixels than this, so a large photo is reduced only once.
        side = min(frame.long_side, round(size / annocells.SIDES.min()))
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


class AnnocellCutter:
    """The same for annocells, on a device. Each is a slice of the photo at its level's scale."""

    def __init__(self, photo: Photo, size: int, device: torch.device) -> None:
        self._size = size
        frame = photo.frame
        side = min(frame.long_side, round(size / annocells.SIDES.min()))
        x0, y0, x1, y1 = (round(edge * side) for edge in frame.photo_box)
        height, width = max(y1 - y0, 1), max(x1 - x0, 1)
        reduced = resize_images(to_image_tensor(photo.pixels, device), height, width)
        padded = functional.pad(reduced, (x0, side - x0 - width, y0, side - y0 - height))
        self._levels = [
            resize_images(padded, size << level, size << level)[0]
            for level in range(annocells.LEVEL_COUNT)
        ]

    def cut(self, cells: Sequence[int]) -> torch.Tensor:
        patches = []
        size = self._size
        for cell in cells:
            level = self._levels[annocells.LEVELS[cell]]
            x, y = (round(edge * level.shape[-1]) for edge in annocells.BOXES[cell, :2])
            patches.append(level[:, y : y + size, x : x + size])
        return torch.stack(patches).permute(0, 2, 3, 1)
