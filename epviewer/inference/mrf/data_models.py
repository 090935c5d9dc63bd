"""The data models (section 5.2): how likely the networks' answers are, given a scene."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.state import AnswerLikelihoods, empty_likelihoods
from epviewer.inference.mrf.dirichlet import dirichlet_log_density
from epviewer.records.answers import Answers
from epviewer.util.bounds import NonNegative, Positive
from epviewer.util.stored_names import stored_as

# A Dirichlet density is zero or infinite where a proportion is zero, hence the floors.
CATEGORY_FLOOR = 1e-8
SCALE_FLOOR = 1e-3
# CatNet's proportions span many orders of magnitude, which no Dirichlet fits: it would trust
# "something is there" far too much and "what it is" too little. Their eighth roots fit well.
CATNET_TEMPERATURE = 8.0

_OVERLAPS = boxes.iou(annocells.BOXES[:, None], annocells.BOXES[None]).astype(np.float32)


@stored_as(
    "Discount",
    category_weight="category",
    scale_weight="scale",
    empty_weight="empty",
    level_offsets="offsets",
    overlap_exponent="overlap",
)
@dataclass(frozen=True)
class LikelihoodDiscount:
    """How far the Dirichlet models' log-likelihoods are trusted. The defaults trust them fully."""

    category_weight: NonNegative = 1.0  # weight of CatNet's answer
    scale_weight: NonNegative = 1.0  # of ScaleNet's, on which of the seven cases holds
    empty_weight: NonNegative = 1.0  # of ScaleNet's, on whether the cell is empty
    # Added by level for a cell that holds anything. A coarse cell looks full even when it is not.
    level_offsets: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    # Overlapping annocells show the same pixels, so their answers are not independent. Each
    # answer is divided by its `summed_cell_overlaps` to this power.
    overlap_exponent: NonNegative = 0.0


@stored_as(
    "DataModels", annoint_alphas="by_annoint", scale_case_alphas="by_case", discount="discount"
)
@dataclass(frozen=True)
class DataModels:
    """A Dirichlet model of CatNet's answer for each annoint, and of ScaleNet's for each case."""

    annoint_alphas: tuple[tuple[Positive, ...], ...]  # Dirichlet parameters for CatNet
    scale_case_alphas: tuple[tuple[Positive, ...], ...]  # and for ScaleNet
    discount: LikelihoodDiscount = LikelihoodDiscount()

    def log_densities(self, answers: Answers) -> tuple[Floats, Floats]:
        """The log densities of CatNet's answers by annoint, and of ScaleNet's by scale case.

        The shapes are (answers, annoints) and (answers, cases). The latter are relative to the mean
        density over the cases in which a cell contains something.
        """
        by_annoint = dirichlet_log_density(
            tempered_category_proportions(answers), np.array(self.annoint_alphas)
        )
        by_case = dirichlet_log_density(
            floored_scale_proportions(answers), np.array(self.scale_case_alphas)
        )
        occupied = by_case[:, : annocells.EMPTY_CASE]
        log_mean = scipy.special.logsumexp(occupied, axis=1, keepdims=True) - np.log(
            occupied.shape[1]
        )
        return by_annoint, by_case - log_mean

    def answer_likelihoods(self, answers: Answers) -> AnswerLikelihoods:
        """The discounted log-likelihoods of all the answers so far, as the chains read them."""
        cells = answers.cells
        discount = self.discount
        by_annoint, by_case = self.log_densities(answers)
        by_annoint *= discount.category_weight
        by_annoint[:, 1:] += np.array(discount.level_offsets)[annocells.LEVELS[cells], None]
        by_case[:, : annocells.EMPTY_CASE] *= discount.scale_weight
        by_case[:, annocells.EMPTY_CASE] *= discount.empty_weight
        overlap_factors = summed_cell_overlaps(cells)[:, None] ** -discount.overlap_exponent
        likelihoods = empty_likelihoods(answers.categories.shape[1] - 1)
        likelihoods.asked[cells] = True
        likelihoods.by_annoint[cells] = overlap_factors * by_annoint
        likelihoods.by_scale_case[cells] = overlap_factors * by_case
        return likelihoods


def tempered_category_proportions(answers: Answers) -> Floats:
    """CatNet's proportions as the Dirichlet models see them."""
    return _normalised((answers.categories + CATEGORY_FLOOR) ** (1 / CATNET_TEMPERATURE))


def floored_scale_proportions(answers: Answers) -> Floats:
    """ScaleNet's proportions as the Dirichlet models see them."""
    return _normalised(answers.scales + SCALE_FLOOR)


def summed_cell_overlaps(cells: Ints) -> Floats:
    """Each cell's intersection over union, summed over all the cells, itself included."""
    return np.asarray(_OVERLAPS[np.ix_(cells, cells)].sum(axis=1, dtype=float))


def _normalised(rows: Floats) -> Floats:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))
