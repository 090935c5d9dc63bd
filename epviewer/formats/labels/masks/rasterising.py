"""From a photo's shapes to the pixels at which each of them shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pycocotools.mask
from numpy.typing import NDArray

from epviewer.formats.common.edge_cutting import clipped_outlines
from epviewer.formats.common.masks import stored_mask
from epviewer.formats.common.run_lengths import cropped_mask, decompress_counts
from epviewer.formats.labels.coco.coco_fields import DECIMALS
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape


@dataclass(frozen=True, eq=False)
class Patch:
    """A shape's pixels, within its box."""

    mask: Bools  # (height, width)
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        """Its rows and its columns in the photo."""
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def paint(self, canvas: NDArray[Any], value: int) -> None:
        """Give its pixels a value, in an array of the photo's size."""
        np.copyto(canvas[self.window], value, where=self.mask)


def visible_patches(shapes: Sequence[Shape], frame: Frame) -> dict[int, Patch]:
    """The pixels at which each shape shows, by its index. No two share a pixel.

    Where shapes overlap the smaller shows, as a fork does on a plate on a table. CVAT's `z_order`
    goes before that. Lines and points cover nothing.
    """
    patches = {}
    for index, shape in enumerate(shapes):
        if shape.is_closed and (patch := _rasterise(shape, frame)):
            patches[index] = patch

    def depth(index: int) -> tuple[int, int]:
        z_order = shapes[index].attributes.get("z_order")
        return z_order if type(z_order) is int else 0, -int(np.count_nonzero(patches[index].mask))

    is_free = np.ones((frame.height, frame.width), bool)
    for index in sorted(patches, key=depth)[::-1]:  # of equals, the later is on top
        mask = patches[index].mask
        is_free_there = is_free[patches[index].window]
        mask &= is_free_there
        is_free_there ^= mask
    return patches


def _rasterise(shape: Shape, frame: Frame) -> Patch | None:
    """The pixels that pycocotools gives the shape in a COCO export. None if it is outside."""
    if stored := stored_mask(shape):  # which may have holes
        mask, left, top = stored
        return Patch(mask[: max(frame.height - top, 0), : max(frame.width - left, 0)], left, top)
    outlines = clipped_outlines(shape, frame)
    if not outlines:
        return None
    # Moving the outlines to the origin would be quicker still, but would round a few pixels apart.
    polygons: Any = [outline.round(DECIMALS).ravel().tolist() for outline in outlines]
    height = max(math.ceil(max(max(polygon[1::2]) for polygon in polygons)), 1)
    rle: Any = pycocotools.mask.merge(pycocotools.mask.frPyObjects(polygons, height, frame.width))
    return Patch(*cropped_mask(decompress_counts(rle["counts"].decode()), height))
