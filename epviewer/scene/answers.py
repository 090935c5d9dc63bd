"""What the networks say about annocells."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Sightings:
    """One row a box that a detector drew, in order of answer and then of category."""

    rows: Ints  # of the answers
    categories: Ints  # the table comes after the last category
    boxes: Floats  # in the unit square
    scores: Floats  # the chance that the box is right
    cut: Bools  # by an edge of the patch that is not the photo's

    def only(self, kept: Bools | Ints) -> "Sightings":
        columns = self.rows, self.categories, self.boxes, self.scores, self.cut
        return Sightings(*(column[kept] for column in columns))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Answers:
    """One row an annocell."""

    cells: Ints
    categories: Floats  # CatNet's proportions: no object, then each category
    scales: Floats  # ScaleNet's proportions, for annocells.SCALE_RATIOS
    table: Floats  # TableNet's probability
    sightings: Sightings | None = None  # the dissertation's networks give none

    def followed_by(self, later: "Answers") -> "Answers":
        ours, theirs, sightings = self.sightings, later.sightings, None
        if ours and theirs:
            sightings = Sightings(
                np.concatenate([ours.rows, theirs.rows + len(self.cells)]),
                np.concatenate([ours.categories, theirs.categories]),
                np.concatenate([ours.boxes, theirs.boxes]),
                np.concatenate([ours.scores, theirs.scores]),
                np.concatenate([ours.cut, theirs.cut]),
            )
        return Answers(
            np.concatenate([self.cells, later.cells]),
            np.concatenate([self.categories, later.categories]),
            np.concatenate([self.scales, later.scales]),
            np.concatenate([self.table, later.table]),
            sightings,
        )


class Answerer(Protocol):
    """Answers questions about one photo."""

    @property
    def patches(self) -> int:
        """How many patches have gone through a network so far."""

    def ask(self, cells: Ints) -> Answers: ...
