"""Weighted scenes from the posterior, and the marginals that they give."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import boxes
from epviewer.geometry.annocells import BOXES, CELL_COUNT, FIRST_OF_LEVEL, LEVEL_COUNT, PER_ROW
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.compiled import kernel
from epviewer.inference.state import CATEGORY, X0, X1, Y0, Y1
from epviewer.inference.tallies import holding_range


@dataclass(frozen=True, eq=False)
class Samples:
    weights: Floats  # they sum to 1
    table_sides: Floats
    cameras: Floats
    objects: Floats  # rows as in `state`, sample after sample
    starts: Ints  # where each sample's objects begin, and then where the last one's end

    def objects_of(self, sample: int) -> Floats:
        return self.objects[self.starts[sample] : self.starts[sample + 1]]

    def annoints(self, cells: Ints) -> Ints:
        """Shape (cells, samples)."""
        found = self.objects[:, X0:]
        held = boxes.contains(BOXES[cells, None], found[None]) & (found[:, 2] > found[:, 0])
        owners = np.repeat(np.arange(len(self.weights)), np.diff(self.starts))
        cell, row = np.nonzero(held)
        annoints = np.zeros((len(cells), len(self.weights)), np.int64)
        np.bitwise_or.at(
            annoints, (cell, owners[row]), 1 << self.objects[row, CATEGORY].astype(int)
        )
        return annoints

    def annoint_marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints, shape (cells, 2**categories)."""
        return _annoint_marginals(self.objects, self.starts, self.weights, category_count)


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
                left, right = holding_range(objects[row, X0], objects[row, X1], level)
                top, bottom = holding_range(objects[row, Y0], objects[row, Y1], level)
                for down in range(top, bottom):
                    start = FIRST_OF_LEVEL[level] + down * PER_ROW[level]
                    for cell in range(start + left, start + right):
                        annoints[cell] |= 1 << int(objects[row, CATEGORY])
        for cell in range(CELL_COUNT):
            marginals[cell, annoints[cell]] += weights[sample]
            annoints[cell] = 0
    return marginals


@kernel
def holding_totals(found: Floats, values: Floats) -> Floats:
    """For each annocell, the sum of the rows of `values` whose boxes it holds whole."""
    totals = np.zeros((CELL_COUNT, values.shape[1]))
    for row in range(len(found)):
        for level in range(LEVEL_COUNT):
            left, right = holding_range(found[row, 0], found[row, 2], level)
            top, bottom = holding_range(found[row, 1], found[row, 3], level)
            for down in range(top, bottom):
                start = FIRST_OF_LEVEL[level] + down * PER_ROW[level]
                for cell in range(start + left, start + right):
                    for column in range(values.shape[1]):
                        totals[cell, column] += values[row, column]
    return totals
