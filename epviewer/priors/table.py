"""The table prior (section 3.6), and its weights on the square tables that have a field."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.priors.distributions import ScaledBeta
from epviewer.util.stored_names import stored_as

TABLE_SIDES = (0.9, 1.1, 1.3, 1.5, 1.7, 1.9, 2.1, 2.3, 2.5, 2.7)  # metres (chapter 6)
_QUANTILE_COUNT = 400  # of a side, over which `square_weights` integrates


@stored_as("TablePrior", side="side")
@dataclass(frozen=True)
class TablePrior:
    """The distribution of a rectangular table's size in metres."""

    side: ScaledBeta  # of the length and of the width, which are independent

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Lengths and widths in metres, shape (count, 2)."""
        return self.side.sample(rng, 2 * count).reshape(count, 2)

    def square_weights(self, sides: Sequence[float]) -> Floats:
        """For rising sides, the probability that each is nearest to the root of a table's area."""
        from scipy.special import betaincinv  # the window starts without SciPy

        beta = self.side
        probabilities = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
        quantiles = betaincinv(beta.a, beta.b, probabilities)
        lengths = beta.low + (beta.high - beta.low) * quantiles
        borders = (np.array(sides[1:]) + sides[:-1]) / 2
        equal_area_sides = np.sqrt(np.outer(lengths, lengths)).ravel()
        nearest = np.searchsorted(borders, equal_area_sides)
        return np.bincount(nearest, minlength=len(sides)) / nearest.size
