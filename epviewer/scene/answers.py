"""What the networks say about annocells."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from epviewer.geometry.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Answers:
    """One row an annocell."""

    cells: Ints
    categories: Floats  # CatNet's proportions: no object, then each category
    scales: Floats  # ScaleNet's proportions, for annocells.SCALE_RATIOS
    table: Floats  # TableNet's probability

    def followed_by(self, later: "Answers") -> "Answers":
        return Answers(
            np.concatenate([self.cells, later.cells]),
            np.concatenate([self.categories, later.categories]),
            np.concatenate([self.scales, later.scales]),
            np.concatenate([self.table, later.table]),
        )


class Answerer(Protocol):
    """Answers questions about one photo."""

    @property
    def patches(self) -> int:
        """How many patches have gone through a network so far."""

    def ask(self, cells: Ints) -> Answers: ...
