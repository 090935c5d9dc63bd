"""Choosing annocells by the mutual information between CatNet's answers and the scene (eq. 2.3)."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.mrf.data_models import DataModels
from epviewer.inference.mrf.dirichlet import dirichlet_log_density
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.pursuit.loop import CellChoice, choose_top_cells

ANSWERS_PER_ANNOINT = 32  # simulated answers for each annoint
# The best pair is sought among this many first and second cells, the best on their own.
FIRST_CELL_CANDIDATES = 3
SECOND_CELL_CANDIDATES = 40


class AnswerInformation:
    """An answer depends on the scene only through its cell's annoint."""

    def __init__(
        self, models: DataModels, rng: np.random.Generator, draws: int = ANSWERS_PER_ANNOINT
    ) -> None:
        alphas = np.array(models.annoint_alphas)
        answers = np.vstack([rng.dirichlet(alpha, draws) for alpha in alphas]).clip(1e-300)
        densities = dirichlet_log_density(answers, alphas).reshape(len(alphas), draws, -1)
        own = np.einsum("yay->ya", densities)[..., None]
        self._ratios = np.exp(np.clip(densities - own, -60, 60)).astype(np.float32)

    def __call__(self, marginals: Floats, /) -> Floats:
        """In bits, for each cell on its own."""
        cells, annoints = np.nonzero(marginals)
        chances = marginals.astype(np.float32)
        surprise = np.empty(len(cells))
        for annoint, ratios in enumerate(self._ratios):
            rows = annoints == annoint
            mixture = np.einsum("cy,ay->ca", chances[cells[rows]], ratios)
            surprise[rows] = -np.log2(mixture).mean(axis=1)
        gains = np.bincount(cells, marginals[cells, annoints] * surprise, len(marginals))
        return np.maximum(gains, 0)

    def pair_bits(self, joint: Floats) -> float:
        """For two answers together, from the joint distribution of their cells' annoints."""
        first, second = np.nonzero(joint)
        # Rolled, so that two cells with one annoint do not get the same answer.
        others = np.roll(self._ratios[second], 1, axis=1)
        mixture = ((self._ratios[first] @ joint) * others).sum(axis=-1)
        return float(-joint[first, second] @ np.log2(mixture).mean(axis=1))

    def pair_bits_from_samples(self, first: Ints, second: Ints, weights: Floats) -> float:
        """For two answers together, from their cells' annoints in each sample."""
        kinds = len(self._ratios)
        joint = np.bincount(first * kinds + second, weights, kinds**2).astype(float)
        return self.pair_bits(joint.reshape(kinds, kinds))

    def choose_cells(
        self,
        samples: WeightedSamples,
        marginals: Floats,
        open_cells: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        """The second cell's gain is what it adds to the first's."""
        alone = self(marginals)
        cells, gains = choose_top_cells(
            alone, open_cells, SECOND_CELL_CANDIDATES if count > 1 else 1, rng
        )
        if count == 1:
            return cells, gains
        annoints = samples.annoints(cells)

        def together(pair: tuple[int, int]) -> float:
            return self.pair_bits_from_samples(
                annoints[pair[0]], annoints[pair[1]], samples.weights
            )

        pairs = [(a, b) for a in range(FIRST_CELL_CANDIDATES) for b in range(a + 1, len(cells))]
        best = max(pairs, key=together)
        first = alone[cells[best[0]]]
        return cells[list(best)], np.array([first, max(together(best) - first, 0)])
