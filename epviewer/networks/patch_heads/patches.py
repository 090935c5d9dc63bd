"""Cutting square patches out of a padded photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.networks.pixels import resize_images, to_image_tensor
from epviewer.photos.decoder import Photo


class PatchCutter:
    """Cuts any squares, for training, as patches of `size` pixels. The padding is black."""

    def __init__(self, photo: Photo, size: int) -> None:
        self._size = size
        layout = _padded_layout(photo.frame, size)
        reduced = Image.fromarray(photo.pixels).resize(
            (layout.width, layout.height), Image.Resampling.BICUBIC, reducing_gap=3
        )
        self._padded = Image.new("RGB", (layout.side, layout.side))
        self._padded.paste(reduced, (layout.left, layout.top))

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
    """Cuts annocells on a device. Each is a slice of the padded photo at its level's scale."""

    def __init__(self, photo: Photo, size: int, device: torch.device) -> None:
        self._size = size
        layout = _padded_layout(photo.frame, size)
        reduced = resize_images(to_image_tensor(photo.pixels, device), layout.height, layout.width)
        right_padding = layout.side - layout.left - layout.width
        bottom_padding = layout.side - layout.top - layout.height
        padded = functional.pad(reduced, (layout.left, right_padding, layout.top, bottom_padding))
        self._levels = [
            resize_images(padded, size * 2**level, size * 2**level)[0]
            for level in range(annocells.LEVEL_COUNT)
        ]

    def cut(self, cells: Sequence[int]) -> torch.Tensor:
        """Patches of shape (cells, size, size, 3), as bytes."""
        patches = []
        size = self._size
        for cell in cells:
            level = self._levels[annocells.LEVELS[cell]]
            x, y = (round(edge * level.shape[-1]) for edge in annocells.BOXES[cell, :2])
            patches.append(level[:, y : y + size, x : x + size])
        return torch.stack(patches).permute(0, 2, 3, 1)


@dataclass(frozen=True)
class _PaddedLayout:
    """Where a reduced photo lies in the square that it is padded to, in pixels."""

    side: int
    left: int
    top: int
    width: int
    height: int


def _padded_layout(frame: Frame, patch_size: int) -> _PaddedLayout:
    # No annocell needs more pixels than this, so a large photo is reduced only once.
    side = min(frame.long_side, round(patch_size / annocells.SIDES.min()))
    left, top, right, bottom = (round(edge * side) for edge in frame.photo_box)
    return _PaddedLayout(
        side=side, left=left, top=top, width=max(right - left, 1), height=max(bottom - top, 1)
    )
