"""Weighted scenes from the posterior, and the marginals that they give."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.annocells import BOXES, CELL_COUNT
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.containing_cells import list_containing_cells
from epviewer.inference.kernels.jit import kernel
from epviewer.inference.kernels.rows import read_box
from epviewer.inference.kernels.state import CATEGORY, X0, X1


@dataclass(frozen=True, eq=False)
class WeightedSamples:
    """Sampled scenes, each with a weight, a table, a camera and its objects."""

    weights: Floats  # they sum to 1
    table_sides: Floats  # metres
    cameras: Floats  # (samples, parameters)
    objects: Floats  # rows as in `kernels.state`, sample after sample
    object_starts: Ints  # where each sample's objects begin, and then where the last one's end

    def sample_objects(self, sample: int) -> Floats:
        """The rows of one sample's objects."""
        return self.objects[self.object_starts[sample] : self.object_starts[sample + 1]]

    def annoints(self, cells: Ints) -> Ints:
        """The annoint of each of these cells in each sample, shape (cells, samples)."""
        object_boxes = self.objects[:, X0:]
        in_photo = object_boxes[:, 2] > object_boxes[:, 0]
        contained = boxes.contains(BOXES[cells, None], object_boxes[None]) & in_photo
        sample_indices = np.repeat(np.arange(len(self.weights)), np.diff(self.object_starts))
        cell, row = np.nonzero(contained)
        annoints = np.zeros((len(cells), len(self.weights)), np.int64)
        bits = 1 << self.objects[row, CATEGORY].astype(int)
        np.bitwise_or.at(annoints, (cell, sample_indices[row]), bits)
        return annoints

    def annoint_marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints, shape (cells, 2**categories)."""
        return _annoint_marginals(self.objects, self.object_starts, self.weights, category_count)


@kernel
def _annoint_marginals(
    objects: Floats, starts: Ints, weights: Floats, category_count: int
) -> Floats:
    marginals = np.zeros((CELL_COUNT, 1 << category_count))
    annoints = np.zeros(CELL_COUNT, np.uint16)
    all_cells = np.ones(CELL_COUNT, np.bool_)
    cells = np.empty(CELL_COUNT, np.uint16)
    for sample in range(len(weights)):
        for row in range(starts[sample], starts[sample + 1]):
            if objects[row, X1] <= objects[row, X0]:
                continue
            bit = 1 << int(objects[row, CATEGORY])
            for index in range(list_containing_cells(read_box(objects, row, X0), all_cells, cells)):
                annoints[cells[index]] |= bit
        for cell in range(CELL_COUNT):
            marginals[cell, annoints[cell]] += weights[sample]
            annoints[cell] = 0
    return marginals
