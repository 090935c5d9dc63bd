"""The data models (section 5.2): how likely the networks' answers are, given a scene."""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.dirichlet import log_density
from epviewer.inference.state import Evidence, no_evidence
from epviewer.scene.answers import Answers

FLOOR = 1e-4  # a Dirichlet density is zero or infinite where a proportion is zero


@dataclass(frozen=True)
class Discount:
    """Overlapping annocells show the same pixels, so their answers are not independent.

    An answer's log-likelihood is multiplied by `weight / crowding ** exponent`, where crowding is
    its cell's summed overlap (intersection over union) with all asked cells, itself included.
    """

    weight: PositiveFloat = 1.0
    exponent: NonNegativeFloat = 0.0

    def factors(self, crowding: Floats) -> Floats:
        return np.asarray(self.weight / crowding**self.exponent)


@dataclass(frozen=True)
class DataModels:
    by_annoint: tuple[tuple[PositiveFloat, ...], ...]  # Dirichlet parameters for CatNet
    by_case: tuple[tuple[PositiveFloat, ...], ...]  # and for ScaleNet
    discount: Discount = Discount()

    def evidence(self, answers: Answers) -> Evidence:
        """From all the answers so far."""
        cells = answers.cells
        factors = self.discount.factors(crowding(cells))[:, None]
        evidence = no_evidence(answers.categories.shape[1] - 1)
        evidence.asked[cells] = True
        for table, proportions, alphas in (
            (evidence.by_annoint, answers.categories, self.by_annoint),
            (evidence.by_case, answers.scales, self.by_case),
        ):
            table[cells] = factors * log_density(floored(proportions), np.array(alphas))
        return evidence


def floored(proportions: Floats) -> Floats:
    return (proportions + FLOOR) / (1 + FLOOR * proportions.shape[1])


_OVERLAPS = boxes.iou(annocells.BOXES[:, None], annocells.BOXES[None]).astype(np.float32)


def crowding(cells: Ints) -> Floats:
    return np.asarray(_OVERLAPS[np.ix_(cells, cells)].sum(axis=1, dtype=float))
