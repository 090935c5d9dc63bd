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
    """Every object in a photo or an annocell, as the user or the labels give it: for certain."""

    boxes: Floats  # (objects, 4) in the unit square
    categories: Ints
    source: AnswerSource
    # The boxes within which objects are not listed one by one.
    crowds: Floats = field(default_factory=lambda: np.zeros((0, 4)))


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
    """The boxes that a detector drew: one row each, in order of answer and then of category."""

    answer_rows: Ints  # each one's row in the `Answers`
    categories: Ints  # the table comes after the last category
    boxes: Floats  # (sightings, 4) in the unit square
    scores: Floats  # the probability that the box is right
    is_truncated: Bools  # by an edge of the patch that is not the photo's

    def select(self, rows: Bools | Ints) -> "Sightings":
        """The sightings at these indices, or under this mask."""
        return Sightings(
            answer_rows=self.answer_rows[rows],
            categories=self.categories[rows],
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            is_truncated=self.is_truncated[rows],
        )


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
    """The answers to some questions: one row for each annocell that was asked about."""

    cells: Ints
    categories: Floats  # CatNet's proportions: no object, then each category
    scales: Floats  # ScaleNet's proportions, for annocells.SCALE_RATIOS
    table: Floats  # TableNet's probability
    sightings: Sightings | None = None  # the dissertation's networks give none
    given_sources: Ints | None = None  # None where all are the networks'

    @property
    def sources(self) -> Ints:
        """Each row's `AnswerSource`."""
        if self.given_sources is None:
            return np.full(len(self.cells), AnswerSource.NETWORKS, int)
        return self.given_sources

    @property
    def is_certain(self) -> Bools:
        """For each row, whether the user or the labels gave it, so that it cannot be wrong."""
        return np.asarray(self.sources != AnswerSource.NETWORKS)

    def select_row(self, row: int) -> "Answers":
        """One answer alone, with its sightings."""
        sightings = None
        if self.sightings:
            sightings = self.sightings.select(self.sightings.answer_rows == row)
            sightings = replace(sightings, answer_rows=np.zeros_like(sightings.answer_rows))
        return Answers(
            cells=self.cells[[row]],
            categories=self.categories[[row]],
            scales=self.scales[[row]],
            table=self.table[[row]],
            sightings=sightings,
            given_sources=None if self.given_sources is None else self.given_sources[[row]],
        )

    def concatenate(self, later: "Answers") -> "Answers":
        """These answers, and then the later ones. It has sightings only if both have."""
        first = self.sightings
        second = later.sightings
        sightings = None
        if first and second:
            sightings = Sightings(
                answer_rows=np.concatenate(
                    [first.answer_rows, second.answer_rows + len(self.cells)]
                ),
                categories=np.concatenate([first.categories, second.categories]),
                boxes=np.concatenate([first.boxes, second.boxes]),
                scores=np.concatenate([first.scores, second.scores]),
                is_truncated=np.concatenate([first.is_truncated, second.is_truncated]),
            )
        sources = np.concatenate([self.sources, later.sources])
        return Answers(
            cells=np.concatenate([self.cells, later.cells]),
            categories=np.concatenate([self.categories, later.categories]),
            scales=np.concatenate([self.scales, later.scales]),
            table=np.concatenate([self.table, later.table]),
            sightings=sightings,
            given_sources=sources if sources.any() else None,
        )


class Answerer(Protocol):
    """Answers questions about one photo."""

    @property
    def patch_count(self) -> int:
        """How many patches have gone through a network so far."""

    def ask(self, cells: Ints) -> Answers:
        """The answers about these annocells, in their order."""
