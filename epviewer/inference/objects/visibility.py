"""A view says how a patch shows a box: how large, and whether whole or cut."""

import math

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.kernels.jit import inline_kernel, kernel

SIZE_BIN_COUNT = 6
FIRST_BIN_PIXELS = (
    24.0  # pixels at the detector's input. Each further size ends at twice the one before.
)
MIN_WHOLE_SHARE = 0.9
MIN_SHOWN_SHARE = 0.3  # shares of the box's area
NOT_VISIBLE = 2 * SIZE_BIN_COUNT
VISIBILITY_COUNT = NOT_VISIBLE + 1


def build_patch_regions(frame: Frame) -> Floats:
    """For each annocell its region, then its input pixels to a side of the unit square."""
    return np.column_stack(
        [regions.visible_boxes(frame), regions.input_pixels(frame) / annocells.SIDES]
    )


@inline_kernel
def classify_visibility(
    windows: Floats, row: int, x0: float, y0: float, x1: float, y1: float
) -> int:
    wide = min(x1, windows[row, 2]) - max(x0, windows[row, 0])
    high = min(y1, windows[row, 3]) - max(y0, windows[row, 1])
    area = (x1 - x0) * (y1 - y0)
    if wide <= 0 or high <= 0 or wide * high < MIN_SHOWN_SHARE * area:
        return NOT_VISIBLE
    size = math.frexp(max(wide, high) * windows[row, 4] / FIRST_BIN_PIXELS)[1]
    return min(max(size, 0), SIZE_BIN_COUNT - 1) + SIZE_BIN_COUNT * (
        wide * high < MIN_WHOLE_SHARE * area
    )


@kernel
def classify_visibilities(windows: Floats, found: Floats) -> Ints:
    """Shape (boxes, windows). The boxes are within the photo."""
    views = np.empty((len(found), len(windows)), np.int64)
    for i in range(len(found)):
        for row in range(len(windows)):
            views[i, row] = classify_visibility(
                windows, row, found[i, 0], found[i, 1], found[i, 2], found[i, 3]
            )
    return views


@kernel
def count_visibilities(windows: Floats, found: Floats) -> Floats:
    """Shape (boxes, views): how many of the windows show each box in that way."""
    counts = np.zeros((len(found), VISIBILITY_COUNT))
    for i in range(len(found)):
        for row in range(len(windows)):
            counts[
                i,
                classify_visibility(
                    windows, row, found[i, 0], found[i, 1], found[i, 2], found[i, 3]
                ),
            ] += 1
    return counts


@kernel
def sum_by_patch(by_view: Floats, views: Ints) -> Floats:
    """For each window, the sum over the boxes of the value for the view that it has of them."""
    totals = np.zeros(views.shape[1])
    for i in range(len(views)):
        for row in range(len(totals)):
            totals[row] += by_view[i, views[i, row]]
    return totals
