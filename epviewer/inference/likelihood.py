"""The data models (section 5.2): how likely the networks' answers are, given a scene."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.dirichlet import log_density
from epviewer.inference.state import Evidence, no_evidence
from epviewer.scene.answers import Answers
from epviewer.scene.bounds import NonNegative, Positive
from epviewer.scene.stored_names import stored_as

# A Dirichlet density is zero or infinite where a proportion is zero, hence the floors.
CATEGORY_FLOOR, SCALE_FLOOR = 1e-8, 1e-3
# CatNet's proportions span many orders of magnitude, which no Dirichlet fits: it would trust
# "something is there" far too much and "what it is" too little. Their eighth roots fit well.
TEMPERATURE = 8.0

_OVERLAPS = boxes.iou(annocells.BOXES[:, None], annocells.BOXES[None]).astype(np.float32)


@stored_as(
    "Discount",
    category="category",
    scale="scale",
    empty="empty",
    offsets="offsets",
    overlap="overlap",
)
@dataclass(frozen=True)
class Discount:
    """How far the Dirichlet models' log-likelihoods are trusted. The defaults trust them fully."""

    category: NonNegative = 1.0  # weight of CatNet's answer
    scale: NonNegative = 1.0  # of ScaleNet's, on which of the seven cases holds
    empty: NonNegative = 1.0  # of ScaleNet's, on whether the cell is empty
    # Added by level for a cell that holds anything. A coarse cell looks full even when it is not.
    offsets: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    # Overlapping annocells show the same pixels, so their answers are not independent. Each
    # answer is divided by its `crowding` to this power.
    overlap: NonNegative = 0.0


@stored_as("DataModels", by_annoint="by_annoint", by_case="by_case", discount="discount")
@dataclass(frozen=True)
class DataModels:
    by_annoint: tuple[tuple[Positive, ...], ...]  # Dirichlet parameters for CatNet
    by_case: tuple[tuple[Positive, ...], ...]  # and for ScaleNet
    discount: Discount = Discount()

    def log_densities(self, answers: Answers) -> tuple[Floats, Floats]:
        """Of CatNet's answers by annoint, and of ScaleNet's by case.

        The latter are relative to the mean density over the cases in which a cell holds something.
        """
        by_annoint = log_density(category_shares(answers), np.array(self.by_annoint))
        by_case = log_density(scale_shares(answers), np.array(self.by_case))
        full = by_case[:, : annocells.EMPTY_CASE]
        mean = scipy.special.logsumexp(full, axis=1, keepdims=True) - np.log(full.shape[1])
        return by_annoint, by_case - mean

    def evidence(self, answers: Answers) -> Evidence:
        """From all the answers so far."""
        cells, discount = answers.cells, self.discount
        by_annoint, by_case = self.log_densities(answers)
        by_annoint *= discount.category
        by_annoint[:, 1:] += np.array(discount.offsets)[annocells.LEVELS[cells], None]
        by_case *= [discount.scale] * annocells.EMPTY_CASE + [discount.empty]
        shares = crowding(cells)[:, None] ** -discount.overlap
        evidence = no_evidence(answers.categories.shape[1] - 1)
        evidence.asked[cells] = True
        evidence.by_annoint[cells], evidence.by_case[cells] = shares * by_annoint, shares * by_case
        return evidence


def category_shares(answers: Answers) -> Floats:
    """CatNet's proportions as the Dirichlet models see them."""
    return _normalised((answers.categories + CATEGORY_FLOOR) ** (1 / TEMPERATURE))


def scale_shares(answers: Answers) -> Floats:
    return _normalised(answers.scales + SCALE_FLOOR)


def crowding(cells: Ints) -> Floats:
    """Each cell's intersection over union, summed over all the cells, itself included."""
    return np.asarray(_OVERLAPS[np.ix_(cells, cells)].sum(axis=1, dtype=float))


def _normalised(rows: Floats) -> Floats:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))
