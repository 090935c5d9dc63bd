"""Cutting a photo's annocells for the detectors, and mapping their boxes back."""

import numpy as np

from epviewer.geometry import annocells, boxes, regions
from epviewer.geometry.arrays import Floats, Ints, Pixels
from epviewer.geometry.frame import Frame
from epviewer.networks.pixels import resize_pixels
from epviewer.photos.decoder import Photo

MIN_PATCH_SIDE = 32  # pixels
# A detector errs differently on a mirror image, so half of the cells are seen that way.
IS_MIRRORED = (annocells.ROWS + annocells.COLUMNS // 2 + annocells.LEVELS) % 2 == 1


class AnnocellPatches:
    """One photo's annocells, without the padding, from the photo at its full resolution."""

    def __init__(self, photo: Photo) -> None:
        self._photo = photo
        # The arrays have a row for each annocell.
        self._visible_boxes = regions.visible_boxes(photo.frame)  # in the unit square
        self._pixel_boxes = _to_whole_pixels(self._visible_boxes, photo.frame)
        pixels_per_unit = regions.input_pixels(photo.frame) / annocells.SIDES
        exact_sizes = boxes.sides(self._visible_boxes) * pixels_per_unit[:, None]
        self._sizes = np.maximum(exact_sizes, MIN_PATCH_SIDE).round().astype(int)

    def size(self, cell: int) -> tuple[int, int]:
        """The width and height at which an annocell is offered to a detector."""
        width, height = self._sizes[cell].tolist()
        return width, height

    def cut(self, cell: int, width: int, height: int) -> Pixels:
        """What an annocell shows of the photo, resized to the shape (height, width, 3)."""
        left, top, right, bottom = self._pixel_boxes[cell].tolist()
        patch = resize_pixels(self._photo.pixels[top:bottom, left:right], width, height)
        return np.ascontiguousarray(patch[:, ::-1]) if IS_MIRRORED[cell] else patch

    def to_unit_square(self, cell: int, patch_boxes: Floats) -> Floats:
        """Boxes of shape (n, 4), from fractions of a patch's sides. They are cut to the patch."""
        if IS_MIRRORED[cell]:  # x becomes 1 - x, so left and right change places
            patch_boxes = patch_boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        region = self._photo.frame.to_unit(self._pixel_boxes[cell])
        unit_boxes = patch_boxes * np.tile(boxes.sides(region), 2) + np.tile(region[:2], 2)
        return boxes.intersection(unit_boxes, self._visible_boxes[cell])


def _to_whole_pixels(unit_boxes: Floats, frame: Frame) -> Ints:
    """Boxes of shape (n, 4), rounded to pixels of the photo, and one pixel large at least."""
    limits = [frame.width - 1, frame.height - 1, frame.width, frame.height]
    pixel_boxes: Ints = np.clip(frame.to_pixels(unit_boxes).round(), 0, limits).astype(int)
    pixel_boxes[:, 2:] = np.maximum(pixel_boxes[:, 2:], pixel_boxes[:, :2] + 1)
    return pixel_boxes
