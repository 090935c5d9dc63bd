"""From a photo's shapes to the number of the shape that shows at each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pycocotools.mask
from numpy.typing import NDArray

from epviewer.formats.common.edge_cutting import clipped_outlines
from epviewer.formats.common.masks import decode_rle, stored_mask
from epviewer.formats.labels.coco.coco_fields import DECIMALS
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape

MAX_SHAPES = np.iinfo(np.uint16).max  # of one photo


@dataclass(frozen=True, eq=False)
class _Patch:
    """A shape's pixels, within its box."""

    mask: Bools  # (height, width)
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        """Its rows and its columns in the photo."""
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def paint_shape_numbers(shapes: Sequence[Shape], frame: Frame) -> NDArray[np.uint16]:
    """Of shape (height, width): 0 for the background, and otherwise a shape's index plus 1.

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

    numbers = np.zeros((frame.height, frame.width), np.uint16)
    for index in sorted(patches, key=depth):
        np.copyto(numbers[patches[index].window], index + 1, where=patches[index].mask)
    return numbers


def _rasterise(shape: Shape, frame: Frame) -> _Patch | None:
    """The pixels that pycocotools gives the shape in a COCO export. None if it is outside."""
    if stored := stored_mask(shape):  # which may have holes
        mask, left, top = stored
        return _Patch(mask[: max(frame.height - top, 0), : max(frame.width - left, 0)], left, top)
    outlines = clipped_outlines(shape, frame)
    if not outlines:
        return None
    # Moving the outlines to the origin would be quicker still, but would round a few pixels apart.
    width, height = np.maximum(np.ceil(np.vstack(outlines).max(axis=0)), 1).astype(int).tolist()
    polygons: Any = [outline.round(DECIMALS).ravel().tolist() for outline in outlines]
    rle: Any = pycocotools.mask.merge(pycocotools.mask.frPyObjects(polygons, height, width))
    return _Patch(*decode_rle({"size": rle["size"], "counts": rle["counts"].decode()}))
