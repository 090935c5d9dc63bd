"""Each annocell's distribution over annoints, from the objects that may be in it (eq. 2.8)."""

import numpy as np
from scipy.special import stdtrit

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints

BOX_DRAW_COUNT = 16
EDGE_ERROR = 0.04  # of a box's side: the scale of its edges' errors, chosen on training photos
# Each draw takes the quantiles in another order for each edge. These are prime to their number.
EDGE_STRIDES = (1, 7, 5, 3)


def draw_boxes(object_boxes: Floats, is_exact: Bools, photo_box: Floats) -> Floats:
    """Where the objects may truly be: equally likely boxes, of shape (draws, objects, 4).

    An edge's errors are evenly spaced quantiles of a t distribution with two degrees of freedom.
    They are the same at every step, and so add no noise.
    """
    draws = np.arange(BOX_DRAW_COUNT)[:, None]
    ranks = (draws + np.arange(4)) * EDGE_STRIDES % BOX_DRAW_COUNT
    errors = stdtrit(2, (ranks + 0.5) / BOX_DRAW_COUNT)
    scales = EDGE_ERROR * np.tile(boxes.sides(object_boxes), 2)
    scales[is_exact] = 0
    return boxes.intersection(object_boxes + errors[:, None] * scales, photo_box)


def annoint_marginals(
    box_draws: Floats, categories: Ints, are_real: Bools, unsighted_counts: Floats
) -> Floats:
    """The probability of each annoint in each annocell, shape (cells, 2**categories).

    `are_real` has shape (objects, samples), and the samples are shared out among the `box_draws`.
    `unsighted_counts` (cells, categories) has the Poisson rates of the objects that no answer has
    sighted.
    """
    cell_count, category_count = unsighted_counts.shape
    counts = np.zeros((cell_count, 2**category_count))
    sample_groups = np.array_split(are_real, len(box_draws), axis=1)
    for object_boxes, samples in zip(box_draws, sample_groups, strict=True):
        counts += _count_annoints(object_boxes, categories, samples, category_count)
    marginals: Floats = counts / are_real.shape[1]

    # An unsighted object turns its category's bit on.
    for category in range(category_count):
        by_bit = marginals.reshape(cell_count, -1, 2, 2**category)  # a view
        turned_on = by_bit[:, :, 0] * -np.expm1(-unsighted_counts[:, category, None, None])
        by_bit[:, :, 0] -= turned_on
        by_bit[:, :, 1] += turned_on
    return marginals


def _count_annoints(
    object_boxes: Floats, categories: Ints, are_real: Bools, category_count: int
) -> Ints:
    """In how many of the samples each annocell has each annoint."""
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
    return np.asarray(frequencies.reshape(-1, annoint_count)[content_rows])


def _distinct_rows(matrix: Bools) -> tuple[Bools, Ints]:
    """The distinct rows, and the index among them of each row. NumPy's `unique` is slow at this."""
    indices: dict[bytes, int] = {}
    row_indices = [indices.setdefault(row.tobytes(), len(indices)) for row in matrix]
    _, first_rows = np.unique(row_indices, return_index=True)
    return matrix[first_rows], np.array(row_indices)
