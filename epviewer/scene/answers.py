"""What the networks say about annocells."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Protocol

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.scene.stored_names import stored_as


class Teller(IntEnum):
    """Who gave an answer."""

    NETWORKS = 0
    USER = 1
    LABELS = 2


@dataclass(frozen=True, eq=False)
class Objects:
    """Every object in a photo or in an annocell, on the word of someone who cannot be wrong."""

    boxes: Floats  # in the unit square
    categories: Ints
    teller: Teller
    crowds: Floats = field(default_factory=lambda: np.zeros((0, 4)))  # where the word is not given


@stored_as(
    "Sightings", rows="rows", categories="categories", boxes="boxes", scores="scores", cut="cut"
)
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


@stored_as(
    "Answers",
    cells="cells",
    categories="categories",
    scales="scales",
    table="table",
    sightings="sightings",
    tellers="tellers",
)
@dataclass(frozen=True, eq=False)
class Answers:
    """One row an annocell."""

    cells: Ints
    categories: Floats  # CatNet's proportions: no object, then each category
    scales: Floats  # ScaleNet's proportions, for annocells.SCALE_RATIOS
    table: Floats  # TableNet's probability
    sightings: Sightings | None = None  # the dissertation's networks give none
    tellers: Ints | None = None  # None where all are the networks'

    @property
    def told_by(self) -> Ints:
        return np.zeros(len(self.cells), int) if self.tellers is None else self.tellers

    @property
    def certain(self) -> Bools:
        return np.asarray(self.told_by != Teller.NETWORKS)

    def one(self, row: int) -> "Answers":
        sightings = self.sightings and self.sightings.only(self.sightings.rows == row)
        return Answers(
            self.cells[[row]],
            self.categories[[row]],
            self.scales[[row]],
            self.table[[row]],
            sightings and replace(sightings, rows=np.zeros_like(sightings.rows)),
            None if self.tellers is None else self.tellers[[row]],
        )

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
        tellers = np.concatenate([self.told_by, later.told_by])
        return Answers(
            np.concatenate([self.cells, later.cells]),
            np.concatenate([self.categories, later.categories]),
            np.concatenate([self.scales, later.scales]),
            np.concatenate([self.table, later.table]),
            sightings,
            tellers if tellers.any() else None,
        )


class Answerer(Protocol):
    """Answers questions about one photo."""

    @property
    def patches(self) -> int:
        """How many patches have gone through a network so far."""

    def ask(self, cells: Ints) -> Answers: ...
