"""What the networks say about annocells."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Protocol

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.util.stored_names import stored_as


class AnswerSource(IntEnum):
    """Who gave an answer."""

    NETWORKS = 0
    USER = 1
    LABELS = 2


@dataclass(frozen=True, eq=False)
class KnownObjects:
    """Every object in a photo or in an annocell, on the word of someone who cannot be wrong."""

    boxes: Floats  # in the unit square
    categories: Ints
    source: AnswerSource
    crowds: Floats = field(default_factory=lambda: np.zeros((0, 4)))  # where the word is not given


@stored_as(
    "Sightings",
    answer_rows="rows",
    categories="categories",
    boxes="boxes",
    scores="scores",
    is_truncated="cut",
)
@dataclass(frozen=True, eq=False)
class Sightings:
    """One row a box that a detector drew, in order of answer and then of category."""

    answer_rows: Ints  # of the answers
    categories: Ints  # the table comes after the last category
    boxes: Floats  # in the unit square
    scores: Floats  # the chance that the box is right
    is_truncated: Bools  # by an edge of the patch that is not the photo's

    def select(self, kept: Bools | Ints) -> "Sightings":
        columns = self.answer_rows, self.categories, self.boxes, self.scores, self.is_truncated
        return Sightings(*(column[kept] for column in columns))  # type: ignore[arg-type]


@stored_as(
    "Answers",
    cells="cells",
    categories="categories",
    scales="scales",
    table="table",
    sightings="sightings",
    given_sources="tellers",
)
@dataclass(frozen=True, eq=False)
class Answers:
    """One row an annocell."""

    cells: Ints
    categories: Floats  # CatNet's proportions: no object, then each category
    scales: Floats  # ScaleNet's proportions, for annocells.SCALE_RATIOS
    table: Floats  # TableNet's probability
    sightings: Sightings | None = None  # the dissertation's networks give none
    given_sources: Ints | None = None  # None where all are the networks'

    @property
    def sources(self) -> Ints:
        return np.zeros(len(self.cells), int) if self.given_sources is None else self.given_sources

    @property
    def is_certain(self) -> Bools:
        return np.asarray(self.sources != AnswerSource.NETWORKS)

    def select_row(self, row: int) -> "Answers":
        sightings = self.sightings and self.sightings.select(self.sightings.answer_rows == row)
        return Answers(
            self.cells[[row]],
            self.categories[[row]],
            self.scales[[row]],
            self.table[[row]],
            sightings and replace(sightings, answer_rows=np.zeros_like(sightings.answer_rows)),
            None if self.given_sources is None else self.given_sources[[row]],
        )

    def concatenate(self, later: "Answers") -> "Answers":
        ours = self.sightings
        theirs = later.sightings
        sightings = None
        if ours and theirs:
            sightings = Sightings(
                np.concatenate([ours.answer_rows, theirs.answer_rows + len(self.cells)]),
                np.concatenate([ours.categories, theirs.categories]),
                np.concatenate([ours.boxes, theirs.boxes]),
                np.concatenate([ours.scores, theirs.scores]),
                np.concatenate([ours.is_truncated, theirs.is_truncated]),
            )
        tellers = np.concatenate([self.sources, later.sources])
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
    def patch_count(self) -> int:
        """How many patches have gone through a network so far."""

    def ask(self, cells: Ints) -> Answers: ...
