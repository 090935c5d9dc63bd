"""Choosing annocells by the mutual information between CatNet's answers and the scene (eq. 2.3)."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.mrf.data_models import DataModels
from epviewer.inference.mrf.dirichlet import dirichlet_log_density
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.pursuit.policies import CellChoice, choose_top_cells

ANSWERS_PER_ANNOINT = 32  # simulated ones
# The best pair is sought among this many first and second cells, the best on their own.
FIRST_CELL_CANDIDATES = 3
SECOND_CELL_CANDIDATES = 40
MIN_PROPORTION = 1e-300  # keeps a logarithm finite
MAX_LOG_RATIO = 60  # keeps a likelihood ratio within float32


class AnswerInformation:
    """Estimates what answers would tell, from answers that are simulated for every annoint.

    That is enough, since an answer depends on the scene only through its annocell's annoint.
    """

    def __init__(
        self, data_models: DataModels, rng: np.random.Generator, draws: int = ANSWERS_PER_ANNOINT
    ) -> None:
        alphas = np.array(data_models.annoint_alphas)
        answers = np.vstack([rng.dirichlet(alpha, draws) for alpha in alphas]).clip(MIN_PROPORTION)
        log_densities = dirichlet_log_density(answers, alphas).reshape(len(alphas), draws, -1)
        under_true_annoint = np.einsum("yay->ya", log_densities)[..., None]
        log_ratios = np.clip(log_densities - under_true_annoint, -MAX_LOG_RATIO, MAX_LOG_RATIO)
        # (true annoints, answers, annoints): an answer's likelihood, over that under the truth.
        self._likelihood_ratios = np.exp(log_ratios).astype(np.float32)

    def __call__(self, marginals: Floats, /) -> Floats:
        """The bits in each annocell's answer on its own, from marginals (cells, annoints)."""
        cells, annoints = np.nonzero(marginals)
        probabilities = marginals.astype(np.float32)
        bits_if_true = np.empty(len(cells))
        for annoint, ratios in enumerate(self._likelihood_ratios):
            rows = annoints == annoint
            # c: a cell, y: an annoint, a: a simulated answer
            mixture = np.einsum("cy,ay->ca", probabilities[cells[rows]], ratios)
            bits_if_true[rows] = -np.log2(mixture).mean(axis=1)
        gains = np.bincount(cells, marginals[cells, annoints] * bits_if_true, len(marginals))
        return np.maximum(gains, 0)

    def pair_bits(self, joint: Floats) -> float:
        """The bits in two answers together, from their joint distribution (annoints, annoints)."""
        first, second = np.nonzero(joint)
        # Rolled, so that two cells with one annoint do not get the same answer.
        second_ratios = np.roll(self._likelihood_ratios[second], 1, axis=1)
        mixture = ((self._likelihood_ratios[first] @ joint) * second_ratios).sum(axis=-1)
        return float(-joint[first, second] @ np.log2(mixture).mean(axis=1))

    def pair_bits_from_samples(self, first: Ints, second: Ints, weights: Floats) -> float:
        """The bits in two answers together, from their annocells' annoints in each sample."""
        annoint_count = len(self._likelihood_ratios)
        joint = np.bincount(first * annoint_count + second, weights, annoint_count**2)
        return self.pair_bits(joint.astype(float).reshape(annoint_count, annoint_count))

    def choose_cells(
        self,
        samples: WeightedSamples,
        marginals: Floats,
        unasked: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        """The most informative annocell, or pair. A second's gain is what it adds to the first."""
        single_bits = self(marginals)
        if count == 1:
            return choose_top_cells(single_bits, unasked, 1, rng)

        candidates, _ = choose_top_cells(single_bits, unasked, SECOND_CELL_CANDIDATES, rng)
        annoints = samples.annoints(candidates)
        bits_by_pair = {}
        for first in range(FIRST_CELL_CANDIDATES):
            for second in range(first + 1, len(candidates)):
                bits_by_pair[first, second] = self.pair_bits_from_samples(
                    annoints[first], annoints[second], samples.weights
                )
        best_pair = max(bits_by_pair, key=lambda pair: bits_by_pair[pair])
        cells = candidates[list(best_pair)]
        first_gain = single_bits[cells[0]]
        second_gain = max(bits_by_pair[best_pair] - first_gain, 0)
        return cells, np.array([first_gain, second_gain])
