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
    shown: "Sightings | None" = None  # as in `Answers`


@stored_as(
    "Sightings",
    answer_rows="rows",
    categories="categories",
    boxes="boxes",
    scores="scores",
    is_truncated="cut",
    network_scores="network_scores",
)
@dataclass(frozen=True, eq=False)
class Sightings:
    """The boxes that a detector drew: one row each, in order of answer and then of category."""

    answer_rows: Ints  # each one's row in the `Answers`
    categories: Ints  # the table comes after the last category
    boxes: Floats  # (sightings, 4) in the unit square
    scores: Floats  # the probability that the box is right
    is_truncated: Bools  # by an edge of the patch that is not the photo's
    # (sightings, networks): before calibration. Zero where a network drew no such box.
    network_scores: Floats | None = None

    def select(self, rows: Bools | Ints) -> "Sightings":
        """The sightings at these indices, or under this mask."""
        return Sightings(
            answer_rows=self.answer_rows[rows],
            categories=self.categories[rows],
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            is_truncated=self.is_truncated[rows],
            network_scores=None if self.network_scores is None else self.network_scores[rows],
        )

    def of_answer(self, row: int) -> "Sightings":
        """Those of one answer, as if it were the only one."""
        sightings = self.select(self.answer_rows == row)
        return replace(sightings, answer_rows=np.zeros_like(sightings.answer_rows))

    def concatenate(self, later: "Sightings") -> "Sightings":
        """These, and then the later ones. They have the networks' scores only if all do."""
        scores = [part.network_scores for part in (self, later) if len(part.scores)]
        known_scores = [part for part in scores if part is not None]
        has_scores = len(known_scores) == len(scores) > 0
        return Sightings(
            answer_rows=np.concatenate([self.answer_rows, later.answer_rows]),
            categories=np.concatenate([self.categories, later.categories]),
            boxes=np.concatenate([self.boxes, later.boxes]),
            scores=np.concatenate([self.scores, later.scores]),
            is_truncated=np.concatenate([self.is_truncated, later.is_truncated]),
            network_scores=np.concatenate(known_scores) if has_scores else None,
        )


@stored_as(
    "Answers",
    cells="cells",
    categories="categories",
    scales="scales",
    table="table",
    sightings="sightings",
    given_sources="tellers",
    shown="shown",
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
    # The detections that the user saw while answering. One that lies wholly in the annocell and is
    # not in the answer was deleted. Any other `is_truncated`, and was left to the networks.
    shown: Sightings | None = None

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
        return Answers(
            cells=self.cells[[row]],
            categories=self.categories[[row]],
            scales=self.scales[[row]],
            table=self.table[[row]],
            sightings=self.sightings.of_answer(row) if self.sightings else None,
            given_sources=None if self.given_sources is None else self.given_sources[[row]],
            shown=self.shown.of_answer(row) if self.shown else None,
        )

    def concatenate(self, later: "Answers") -> "Answers":
        """These answers, and then the later ones. It has sightings only if both have."""
        have_sightings = self.sightings and later.sightings
        sources = np.concatenate([self.sources, later.sources])
        return Answers(
            cells=np.concatenate([self.cells, later.cells]),
            categories=np.concatenate([self.categories, later.categories]),
            scales=np.concatenate([self.scales, later.scales]),
            table=np.concatenate([self.table, later.table]),
            sightings=self._join(self.sightings, later.sightings) if have_sightings else None,
            given_sources=sources if sources.any() else None,
            shown=self._join(self.shown, later.shown),
        )

    def _join(self, own: Sightings | None, later: Sightings | None) -> Sightings | None:
        """Boxes of these answers and of later ones, whose rows are counted on from these."""
        if not later:
            return own
        later = replace(later, answer_rows=later.answer_rows + len(self.cells))
        return own.concatenate(later) if own else later


class Answerer(Protocol):
    """Answers questions about one photo."""

    @property
    def patch_count(self) -> int:
        """How many patches have gone through a network so far."""

    def ask(self, cells: Ints) -> Answers:
        """The answers about these annocells, in their order."""
