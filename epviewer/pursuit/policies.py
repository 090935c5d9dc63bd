"""Which annocells to ask about next."""

from typing import Protocol

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.dirichlet import log_density
from epviewer.inference.likelihood import DataModels
from epviewer.inference.samples import entropy_bits

DRAWS = 32  # simulated answers for each annoint


class Gain(Protocol):
    def __call__(self, marginals: Floats, /) -> Floats:
        """What asking about each annocell is worth, in bits."""


annoint_entropy: Gain = entropy_bits


class AnswerInformation:
    """The mutual information between a cell's annoint and CatNet's answer about it (eq. 2.3)."""

    def __init__(self, models: DataModels, rng: np.random.Generator, draws: int = DRAWS) -> None:
        alphas = np.array(models.by_annoint)
        answers = np.vstack([rng.dirichlet(alpha, draws) for alpha in alphas]).clip(1e-300)
        densities = log_density(answers, alphas).reshape(len(alphas), draws, -1)
        own = np.einsum("yay->ya", densities)[..., None]
        self._ratios = np.exp(np.clip(densities - own, -60, 60)).astype(np.float32)

    def __call__(self, marginals: Floats, /) -> Floats:
        cells, annoints = np.nonzero(marginals)
        chances = marginals.astype(np.float32)
        surprise = np.empty(len(cells))
        for annoint, ratios in enumerate(self._ratios):
            rows = annoints == annoint
            mixture = np.einsum("cy,ay->ca", chances[cells[rows]], ratios)
            surprise[rows] = -np.log2(mixture).mean(axis=1)
        gains = np.bincount(cells, marginals[cells, annoints] * surprise, len(marginals))
        return np.maximum(gains, 0)


def best_cells(gains: Floats, open_cells: Bools, count: int, rng: np.random.Generator) -> Ints:
    """The open cells of greatest gain, with ties broken at random."""
    shuffled = rng.permutation(np.flatnonzero(open_cells))
    return shuffled[np.argsort(-gains[shuffled], kind="stable")[:count]]


def random_cells(open_cells: Bools, count: int, rng: np.random.Generator) -> Ints:
    return rng.choice(np.flatnonzero(open_cells), count, replace=False)
