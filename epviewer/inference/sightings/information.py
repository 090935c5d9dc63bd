"""The mutual information between the next answers and the scene, under the answer model.

Things are sighted independently, so it is a sum over them. Each adds a table, in bits, by its view
in the first patch and in the second. A thing that was sighted can be confirmed or refuted, and its
box tightened. One that was not can be discovered.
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
from epviewer.inference.sightings.answer_model import REAL_PROBABILITIES, CategoryModel

# To find an object is to learn which of about this many bits' worth of places holds it.
DISCOVERY_BITS = 4.0
# The variance of a box's error that every look shares, over that of one look's own.
SHARED_ERROR_RATIO = 3.0
FIRST_CELL_CANDIDATES = (
    12  # the best pair is sought among those that have one of the best single cells
)

_CUT, _SIZES = np.divmod(np.arange(VISIBILITY_COUNT), SIZE_BIN_COUNT)
_LOG_SIZES = np.log(FIRST_BIN_PIXELS * 2.0 ** (_SIZES - 0.5) / 128)


def existence_bits(kind: CategoryModel, clarities: Floats) -> Floats:
    """About whether each thing is real. `clarities` has a distribution in each row."""
    outcomes = kind.emission.outcome_probabilities
    firsts, seconds = np.triu_indices(VISIBILITY_COUNT)  # the order of two looks does not matter
    both = np.einsum("azo,azp->zaop", outcomes[firsts], outcomes[seconds]).reshape(
        len(REAL_PROBABILITIES), -1
    )
    real, false = (
        (clarities * part) @ both for part in (REAL_PROBABILITIES, 1 - REAL_PROBABILITIES)
    )
    left = _entropy(real) + _entropy(false) - _entropy(real + false)
    before = _entropy(clarities @ REAL_PROBABILITIES) + _entropy(
        clarities @ (1 - REAL_PROBABILITIES)
    )
    after = np.empty((len(clarities), VISIBILITY_COUNT, VISIBILITY_COUNT))
    by_pair = left.reshape(len(clarities), len(firsts), outcomes.shape[-1] ** 2).sum(axis=-1)
    after[:, firsts, seconds] = after[:, seconds, firsts] = by_pair
    return np.asarray((before[:, None, None] - after) / np.log(2))


def _entropy(chances: Floats) -> Floats:
    """As SciPy's `entr`, which is not vectorised."""
    return np.asarray(-chances * np.log(np.maximum(chances, 1e-300)))


def box_precisions(kind: CategoryModel) -> Floats:
    """Of a sighted box, relative to a whole one of middling size."""
    _, _, by_size, by_cut = kind.box_error_weights
    # A cut sighting shows only some of the edges.
    precisions = np.exp(-2 * (by_size * _LOG_SIZES + by_cut * _CUT)) / (1 + _CUT)
    return np.asarray(precisions * (np.arange(VISIBILITY_COUNT) != NOT_VISIBLE))


def localisation_bits(kind: CategoryModel, clarities: Floats, precisions: Floats) -> Floats:
    """About the four edges of each real thing, taken as Gaussian."""
    real = clarities * REAL_PROBABILITIES
    sighted = real @ (1 - kind.emission.miss_probabilities.T) / real.sum(axis=1, keepdims=True)
    added = sighted * box_precisions(kind)
    now = precisions[:, None, None] + 0.05
    later = now + added[:, :, None] + added[:, None, :]
    ratios = (SHARED_ERROR_RATIO + 1 / now) / (SHARED_ERROR_RATIO + 1 / later)
    return np.asarray(real.sum(axis=1)[:, None, None] * 4 / 2 * np.log2(ratios))


def discovery_bits(kind: CategoryModel, expected: Floats) -> Floats:
    """`expected` is the number of real objects that each row stands for, by clarity."""
    missed = kind.emission.miss_probabilities
    found = 1 - np.einsum("az,bz->zab", missed, missed)
    # A faint object is not known for one even when it is sighted.
    return DISCOVERY_BITS * np.tensordot(expected * REAL_PROBABILITIES, found, 1)


@dataclass(frozen=True, eq=False)
class CellInformation:
    bits: Floats  # (things, views, views)
    visibilities: Ints  # (things, cells)

    def joint_bits(self, first: int | None) -> Floats:
        """Of asking about each cell together with another, or alone."""
        rows = np.arange(len(self.bits))
        given = self.bits[rows, NOT_VISIBLE if first is None else self.visibilities[:, first]]
        return sum_by_patch(given, self.visibilities)

    def best_cells(self, count: int) -> tuple[Ints, Floats]:
        """One cell or two. The second's gain is what it adds to the first's."""
        alone = self.joint_bits(None)
        firsts = np.argsort(-alone, kind="stable")[:FIRST_CELL_CANDIDATES]
        if count == 1:
            return firsts[:1], alone[firsts[:1]]
        pairs = np.array([self.joint_bits(first) for first in firsts])
        pairs[np.arange(len(firsts)), firsts] = -1
        row, second = np.unravel_index(pairs.argmax(), pairs.shape)
        cells = np.array(sorted([firsts[row], second], key=lambda cell: -alone[cell]))
        return cells, np.array([alone[cells[0]], pairs.max() - alone[cells[0]]]).clip(0)
