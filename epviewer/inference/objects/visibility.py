"""Visibility: how a patch shows a box. It is a size bin, whole or cut, or else `NOT_VISIBLE`."""

import math

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.rows import BoxTuple, read_box

SIZE_BIN_COUNT = 6
FIRST_BIN_PIXELS = 24.0  # at the detector's input; each further bin ends at twice the one before
# The fractions of a box's area that a patch must show for it to be whole, and to be visible at all.
MIN_WHOLE_SHARE = 0.9
MIN_SHOWN_SHARE = 0.3
# The bins of whole boxes come first, then those of cut ones, then this.
NOT_VISIBLE = 2 * SIZE_BIN_COUNT
VISIBILITY_COUNT = NOT_VISIBLE + 1
PIXELS_PER_UNIT = 4  # the column of a patch region that follows its box


def build_patch_regions(frame: Frame) -> Floats:
    """For each annocell, the box that it shows, then its input pixels to a side of the unit square.

    The shape is (cells, 5).
    """
    pixels_per_unit = regions.input_pixels(frame) / annocells.SIDES
    return np.column_stack([regions.visible_boxes(frame), pixels_per_unit])


@inline_kernel
def classify_visibility(patch_regions: Floats, patch: int, box: BoxTuple) -> int:
    """The visibility of a box in one patch."""
    x0, y0, x1, y1 = box
    shown_width = min(x1, patch_regions[patch, 2]) - max(x0, patch_regions[patch, 0])
    shown_height = min(y1, patch_regions[patch, 3]) - max(y0, patch_regions[patch, 1])
    area = (x1 - x0) * (y1 - y0)
    if shown_width <= 0 or shown_height <= 0 or shown_width * shown_height < MIN_SHOWN_SHARE * area:
        return NOT_VISIBLE
    pixels = max(shown_width, shown_height) * patch_regions[patch, PIXELS_PER_UNIT]
    doublings = math.frexp(pixels / FIRST_BIN_PIXELS)[1]
    size_bin = min(max(doublings, 0), SIZE_BIN_COUNT - 1)
    is_cut = shown_width * shown_height < MIN_WHOLE_SHARE * area
    return size_bin + SIZE_BIN_COUNT if is_cut else size_bin


@kernel
def classify_visibilities(patch_regions: Floats, object_boxes: Floats) -> Ints:
    """The visibility of each box in each patch, shape (boxes, patches).

    The boxes must be within the photo.
    """
    visibilities = np.empty((len(object_boxes), len(patch_regions)), np.int64)
    for row in range(len(object_boxes)):
        box = read_box(object_boxes, row, 0)
        for patch in range(len(patch_regions)):
            visibilities[row, patch] = classify_visibility(patch_regions, patch, box)
    return visibilities


@kernel
def count_visibilities(patch_regions: Floats, object_boxes: Floats) -> Floats:
    """How many of the patches show each box in each way, shape (boxes, visibilities)."""
    counts = np.zeros((len(object_boxes), VISIBILITY_COUNT))
    for row in range(len(object_boxes)):
        box = read_box(object_boxes, row, 0)
        for patch in range(len(patch_regions)):
            counts[row, classify_visibility(patch_regions, patch, box)] += 1
    return counts


@kernel
def sum_by_patch(by_visibility: Floats, visibilities: Ints) -> Floats:
    """For each patch, the sum over the boxes of each one's value for its visibility there.

    `by_visibility` has shape (boxes, visibilities), and `visibilities` has shape (boxes, patches).
    """
    totals = np.zeros(visibilities.shape[1])
    for row in range(len(visibilities)):
        for patch in range(len(totals)):
            totals[patch] += by_visibility[row, visibilities[row, patch]]
    return totals
