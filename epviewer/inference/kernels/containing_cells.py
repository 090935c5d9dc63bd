"""Finding the annocells that contain a box, without testing all 1,036 of them."""

import math

import numpy as np

from epviewer.geometry.annocells import (
    CELL_COUNT,
    CELLS_PER_ROW,
    LEVEL_COUNT,
    LEVEL_STARTS,
    STRIDES_PER_SIDE,
)
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.rows import BoxTuple, read_box

TOLERANCE = 1e-9  # in strides, so that a box on a cell's very edge is inside it


@inline_kernel
def _containing_range(low: float, high: float, level: int) -> tuple[int, int]:
    """Along one axis, the range of a level's annocells that contain an interval."""
    strides = STRIDES_PER_SIDE << level
    first = math.ceil(high * strides - STRIDES_PER_SIDE - TOLERANCE)
    end = int(low * strides + TOLERANCE) + 1
    return max(first, 0), min(end, CELLS_PER_ROW[level])


@inline_kernel
def list_containing_cells(box: BoxTuple, wanted: Bools, cells: Ints) -> int:
    """Write the wanted annocells that contain a box into `cells`, and return how many there are.

    Both arrays have an entry for every annocell. The cells are listed in ascending order.
    """
    count = 0
    for level in range(LEVEL_COUNT):
        left, right = _containing_range(box[0], box[2], level)
        top, bottom = _containing_range(box[1], box[3], level)
        # One loop, because the compiler would unroll an inner one, which is slower on so few cells.
        row, column = top, left
        while row < bottom and column < right:
            cell = LEVEL_STARTS[level] + row * CELLS_PER_ROW[level] + column
            if wanted[cell]:
                cells[count] = cell
                count += 1
            column += 1
            if column == right:
                row += 1
                column = left
    return count


@kernel
def sum_by_containing_cell(object_boxes: Floats, values: Floats) -> Floats:
    """For each annocell, the sum of the rows of `values` whose boxes it contains."""
    totals = np.zeros((CELL_COUNT, values.shape[1]))
    all_cells = np.ones(CELL_COUNT, np.bool_)
    cells = np.empty(CELL_COUNT, np.uint16)
    for row in range(len(object_boxes)):
        for index in range(list_containing_cells(read_box(object_boxes, row, 0), all_cells, cells)):
            cell = cells[index]
            for column in range(values.shape[1]):
                totals[cell, column] += values[row, column]
    return totals
