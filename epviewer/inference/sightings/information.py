"""The mutual information between the next answers and the scene, under the answer model.

Objects are sighted independently, so it is a sum over them. Each adds a table, in bits, by its
visibility in the first patch and in the second, so the functions that end in `_bits` return shape
(objects, visibilities, visibilities). An object that was sighted can be confirmed or refuted, and
its box tightened. One that was not can be discovered.
"""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.visibility import (
    FIRST_BIN_PIXELS,
    NOT_VISIBLE,
    SIZE_BIN_COUNT,
    VISIBILITY_COUNT,
    sum_by_patch,
)
from epviewer.inference.sightings.answer_model import (
    REAL_PROBABILITIES,
    REFERENCE_PIXELS,
    CategoryModel,
)

# To find an object is to learn which of about this many bits' worth of positions holds it.
DISCOVERY_BITS = 4.0
# The variance of a box's error that all answers share, over that of one answer alone.
SHARED_ERROR_RATIO = 3.0
# The best pair is sought among those that have one of this many best single cells.
FIRST_CELL_CANDIDATES = 12

_IS_CUT, _SIZE_BINS = np.divmod(np.arange(VISIBILITY_COUNT), SIZE_BIN_COUNT)
_LOG_SIZES = np.log(FIRST_BIN_PIXELS * 2.0 ** (_SIZE_BINS - 0.5) / REFERENCE_PIXELS)


def existence_bits(category_model: CategoryModel, real: Floats, look_alike: Floats) -> Floats:
    """The information on whether each object is real.

    The arrays have shape (objects, levels): the probability that an object has that objectness and
    is real, and that it has it and is not.
    """
    object_count = len(real)
    outcomes = category_model.emission.outcome_probabilities
    firsts, seconds = np.triu_indices(VISIBILITY_COUNT)  # the order of two answers does not matter
    outcome_pairs = np.einsum("azo,azp->zaop", outcomes[firsts], outcomes[seconds])
    outcome_pairs = outcome_pairs.reshape(len(REAL_PROBABILITIES), -1)
    and_real = real @ outcome_pairs
    and_look_alike = look_alike @ outcome_pairs
    remaining = (
        _entropy_terms(and_real)
        + _entropy_terms(and_look_alike)
        - _entropy_terms(and_real + and_look_alike)
    )
    by_pair = remaining.reshape(object_count, len(firsts), outcomes.shape[-1] ** 2).sum(axis=-1)
    after = np.empty((object_count, VISIBILITY_COUNT, VISIBILITY_COUNT))
    after[:, firsts, seconds] = after[:, seconds, firsts] = by_pair

    before = _entropy_terms(real.sum(axis=1)) + _entropy_terms(look_alike.sum(axis=1))
    return np.asarray((before[:, None, None] - after) / np.log(2))


def _entropy_terms(probabilities: Floats) -> Floats:
    """As SciPy's `entr`, which is not vectorised."""
    return np.asarray(-probabilities * np.log(np.maximum(probabilities, 1e-300)))


def box_precisions(category_model: CategoryModel) -> Floats:
    """The precision of a sighted box by visibility, relative to a whole one of middling size."""
    _, _, by_size, by_cut = category_model.box_error_weights
    # A cut sighting shows only some of the edges.
    precisions = np.exp(-2 * (by_size * _LOG_SIZES + by_cut * _IS_CUT)) / (1 + _IS_CUT)
    return np.asarray(precisions * (np.arange(VISIBILITY_COUNT) != NOT_VISIBLE))


def localisation_bits(category_model: CategoryModel, real: Floats, precisions: Floats) -> Floats:
    """The information on the four edges of each real object, taken as Gaussian.

    `real` is as for `existence_bits`. `precisions` is what an object's sightings so far add up to,
    in the units of `box_precisions`.
    """
    p_sighted = (
        real @ (1 - category_model.emission.miss_probabilities.T) / real.sum(axis=1, keepdims=True)
    )
    added = p_sighted * box_precisions(category_model)
    before = precisions[:, None, None] + 0.05
    after = before + added[:, :, None] + added[:, None, :]
    ratios = (SHARED_ERROR_RATIO + 1 / before) / (SHARED_ERROR_RATIO + 1 / after)
    return np.asarray(real.sum(axis=1)[:, None, None] * 4 / 2 * np.log2(ratios))


def discovery_bits(category_model: CategoryModel, expected: Floats) -> Floats:
    """The information from finding objects that no answer has sighted.

    `expected` is the number of real objects that each row stands for, by objectness.
    """
    p_missed = category_model.emission.miss_probabilities
    p_sighted = 1 - np.einsum("az,bz->zab", p_missed, p_missed)
    # A faint object is not known for one even when it is sighted.
    return DISCOVERY_BITS * np.tensordot(expected * REAL_PROBABILITIES, p_sighted, 1)


@dataclass(frozen=True, eq=False)
class CellInformation:
    """What asking about any one or two annocells would tell."""

    bits: Floats  # (objects, visibilities, visibilities)
    visibilities: Ints  # (objects, cells)

    def joint_bits(self, first: int | None) -> Floats:
        """The bits from asking about each cell together with the cell `first`, or alone."""
        rows = np.arange(len(self.bits))
        given = self.bits[rows, NOT_VISIBLE if first is None else self.visibilities[:, first]]
        return sum_by_patch(given, self.visibilities)

    def best_cells(self, count: int) -> tuple[Ints, Floats]:
        """The most informative cell or pair of cells, and the gain of each in bits.

        The second's gain is what it adds to the first's.
        """
        alone = self.joint_bits(None)
        firsts = np.argsort(-alone, kind="stable")[:FIRST_CELL_CANDIDATES]
        if count == 1:
            return firsts[:1], alone[firsts[:1]]
        pairs = np.array([self.joint_bits(first) for first in firsts])
        pairs[np.arange(len(firsts)), firsts] = -1
        row, second = np.unravel_index(pairs.argmax(), pairs.shape)
        cells = np.array(sorted([firsts[row], second], key=lambda cell: -alone[cell]))
        return cells, np.array([alone[cells[0]], pairs.max() - alone[cells[0]]]).clip(0)
