"""Each annocell's distribution over annoints, from the objects that may be in it (eq. 2.8)."""

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats, Ints


def annoint_marginals(
    object_boxes: Floats, categories: Ints, are_real: Bools, unsighted_counts: Floats
) -> Floats:
    """The probability of each annoint in each annocell, shape (cells, 2**categories).

    `are_real` has shape (objects, samples). `unsighted_counts` (cells, categories) has the Poisson
    rates of the objects that no answer has sighted.
    """
    cell_count, category_count = unsighted_counts.shape
    annoint_count = 2**category_count
    sample_count = are_real.shape[1]
    # Many cells hold the same objects, and most hold none.
    contents, content_rows = _distinct_rows(annocells.containment(object_boxes))
    annoints = np.zeros((len(contents), sample_count), np.int64)
    for category in range(category_count):
        in_category = categories == category
        counts = contents[:, in_category].astype(np.float32) @ are_real[in_category]
        annoints += (counts > 0) << category
    slots = annoints + annoint_count * np.arange(len(contents))[:, None]
    frequencies = np.bincount(slots.ravel(), minlength=len(contents) * annoint_count)
    marginals: Floats = frequencies.reshape(-1, annoint_count)[content_rows] / sample_count

    # An unsighted object turns its category's bit on.
    for category in range(category_count):
        by_bit = marginals.reshape(cell_count, -1, 2, 2**category)  # a view
        turned_on = by_bit[:, :, 0] * -np.expm1(-unsighted_counts[:, category, None, None])
        by_bit[:, :, 0] -= turned_on
        by_bit[:, :, 1] += turned_on
    return marginals


def _distinct_rows(matrix: Bools) -> tuple[Bools, Ints]:
    """The distinct rows, and the index among them of each row. NumPy's `unique` is slow at this."""
    indices: dict[bytes, int] = {}
    row_indices = [indices.setdefault(row.tobytes(), len(indices)) for row in matrix]
    _, first_rows = np.unique(row_indices, return_index=True)
    return matrix[first_rows], np.array(row_indices)
