"""Weighted scenes from the posterior, and the marginals that they give."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import boxes
from epviewer.geometry.annocells import BOXES, CELL_COUNT, CELLS_PER_ROW, LEVEL_COUNT, LEVEL_STARTS
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import kernel
from epviewer.inference.mrf.increments import containing_cell_range
from epviewer.inference.mrf.state import CATEGORY, X0, X1, Y0, Y1


@dataclass(frozen=True, eq=False)
class WeightedSamples:
    weights: Floats  # they sum to 1
    table_sides: Floats
    cameras: Floats
    objects: Floats  # rows as in `state`, sample after sample
    object_starts: Ints  # where each sample's objects begin, and then where the last one's end

    def sample_objects(self, sample: int) -> Floats:
        return self.objects[self.object_starts[sample] : self.object_starts[sample + 1]]

    def annoints(self, cells: Ints) -> Ints:
        """Shape (cells, samples)."""
        found = self.objects[:, X0:]
        held = boxes.contains(BOXES[cells, None], found[None]) & (found[:, 2] > found[:, 0])
        owners = np.repeat(np.arange(len(self.weights)), np.diff(self.object_starts))
        cell, row = np.nonzero(held)
        annoints = np.zeros((len(cells), len(self.weights)), np.int64)
        np.bitwise_or.at(
            annoints, (cell, owners[row]), 1 << self.objects[row, CATEGORY].astype(int)
        )
        return annoints

    def annoint_marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints, shape (cells, 2**categories)."""
        return _annoint_marginals(self.objects, self.object_starts, self.weights, category_count)


def entropy_bits(marginals: Floats) -> Floats:
    """The entropy of each row."""
    return np.asarray(scipy.special.entr(marginals).sum(axis=-1) / np.log(2))


@kernel
def _annoint_marginals(objects: Floats, starts: Ints, weights: Floats, categories: int) -> Floats:
    marginals = np.zeros((CELL_COUNT, 1 << categories))
    annoints = np.zeros(CELL_COUNT, np.uint16)
    for sample in range(len(weights)):
        for row in range(starts[sample], starts[sample + 1]):
            if objects[row, X1] <= objects[row, X0]:
                continue
            for level in range(LEVEL_COUNT):
                left, right = containing_cell_range(objects[row, X0], objects[row, X1], level)
                top, bottom = containing_cell_range(objects[row, Y0], objects[row, Y1], level)
                for down in range(top, bottom):
                    start = LEVEL_STARTS[level] + down * CELLS_PER_ROW[level]
                    for cell in range(start + left, start + right):
                        annoints[cell] |= 1 << int(objects[row, CATEGORY])
        for cell in range(CELL_COUNT):
            marginals[cell, annoints[cell]] += weights[sample]
            annoints[cell] = 0
    return marginals


@kernel
def sum_by_containing_cell(found: Floats, values: Floats) -> Floats:
    """For each annocell, the sum of the rows of `values` whose boxes it holds whole."""
    totals = np.zeros((CELL_COUNT, values.shape[1]))
    for row in range(len(found)):
        for level in range(LEVEL_COUNT):
            left, right = containing_cell_range(found[row, 0], found[row, 2], level)
            top, bottom = containing_cell_range(found[row, 1], found[row, 3], level)
            for down in range(top, bottom):
                start = LEVEL_STARTS[level] + down * CELLS_PER_ROW[level]
                for cell in range(start + left, start + right):
                    for column in range(values.shape[1]):
                        totals[cell, column] += values[row, column]
    return totals
