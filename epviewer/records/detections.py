"""A photo's detections, as one array for each of their fields."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.ellipses import Ellipse
from epviewer.util.stored_names import stored_as

SCORE_THRESHOLD = 0.4  # the dissertation's: from this score on, a detection is shown or suggested
MIN_DRAFT_SCORE = 0.1  # from this one on, it has an outline and is stored as a draft


@stored_as("Places", on_table_probability="on_table", positions="positions", spreads="spreads")
@dataclass(frozen=True, eq=False)
class TablePositions:
    """Where on the table each detection stands."""

    on_table_probability: Floats
    positions: Floats  # (detections, 2): x and y in metres. NaN for an object off the table.
    spreads: Floats  # metres: the root mean square distance of the samples from the position

    def select(self, rows: Bools | Ints) -> "TablePositions":
        """The rows at these indices, or under this mask."""
        return TablePositions(
            on_table_probability=self.on_table_probability[rows],
            positions=self.positions[rows],
            spreads=self.spreads[rows],
        )


@stored_as("Outline", parts="parts", ellipse="ellipse")
@dataclass(frozen=True, eq=False)
class ObjectOutline:
    """What the segmenter shows of one object, in the photo's pixels."""

    parts: tuple[Floats, ...]  # polygons of shape (n, 2) round what is visible, the largest first
    ellipse: Ellipse | None = None  # a plate's whole rim, also where that is hidden


@stored_as(
    "ScoreTerms",
    names="names",
    log_odds="log_odds",
    relative_sizes="sizes",
    rival_boxes="rival_boxes",
)
@dataclass(frozen=True, eq=False)
class ScoreTerms:
    """How each detection's score comes about. The arrays have a row for each."""

    names: tuple[str, ...]  # of the terms: see `TermName`
    log_odds: Floats  # (detections, terms): a row adds up to the log odds of its score
    relative_sizes: Floats  # on the table, over its category's usual size; NaN with no table
    rival_boxes: Floats  # (detections, 4) in pixels: the object that costs it the most, or NaN

    def select(self, rows: Bools | Ints) -> "ScoreTerms":
        """The rows at these indices, or under this mask."""
        return ScoreTerms(
            names=self.names,
            log_odds=self.log_odds[rows],
            relative_sizes=self.relative_sizes[rows],
            rival_boxes=self.rival_boxes[rows],
        )


class TermName(StrEnum):
    """The terms of a score, as they are stored. Any other feature goes under its own name."""

    START = "start"  # what any object of its category gets
    NETWORKS = "networks"  # its sightings
    MISSES = "misses"  # the answers that showed it, and did not sight it
    GROUPING = "grouping"  # its sightings may be another object's, or clutter
    SIZE = "size"
    PLACE = "place"
    OUTLINE = "outline"
    RIVALS = "rivals"
    CERTAIN = "certain"  # an answer from the user or the labels
    HELD = "held"  # not to fall by an answer of the user's that had no say on it
    CEILING = "ceiling"  # no score is over 0.999


@stored_as(
    "Detections",
    boxes="boxes",
    categories="categories",
    scores="scores",
    table_positions="places",
    support="support",
    support_questions="support_in",
    outlines="outlines",
    identities="identities",
    odds="odds",
)
@dataclass(frozen=True, eq=False)
class Detections:
    """The objects that were found in a photo: one row each, the highest score first."""

    boxes: Floats  # (detections, 4): x0, y0, x1, y1 in pixels
    categories: Ints
    scores: Floats
    table_positions: TablePositions | None = None
    # (detections, questions so far): the score of its sighting in each answer. It is zero where the
    # patch contained the object and it was missed, and NaN where the patch did not contain it.
    support: Floats | None = None
    # The question of each entry of `support`, once `pack_support` has dropped most of the NaNs.
    support_questions: Ints | None = None
    # None if no segmenter ran. An entry is None for a detection that was too faint to outline.
    outlines: tuple[ObjectOutline | None, ...] | None = None
    identities: Ints | None = None  # in a run: the same number for one object at every step
    odds: ScoreTerms | None = None  # only from the default recipe's scene model

    def row_of(self, identity: int) -> int | None:
        """The row of the object with this identity, if it is among these."""
        if self.identities is None:
            return None
        rows = np.flatnonzero(self.identities == identity)
        return int(rows[0]) if len(rows) else None

    def evidence(self, index: int) -> tuple[Ints, Floats]:
        """The questions that bear on a detection, and its `support` in each."""
        assert self.support is not None
        columns = np.flatnonzero(np.isfinite(self.support[index]))
        support = self.support[index, columns]
        if self.support_questions is None:
            return columns, support
        return self.support_questions[index, columns], support

    def pack_support(self) -> "Detections":
        """A copy whose `support` has each row's numbers first, and no column of NaNs alone.

        Few patches contain any one object, so this takes far less memory late in a long run.
        """
        if self.support is None:
            return self
        is_blank = np.isnan(self.support)
        column_count = (~is_blank).sum(axis=1).max(initial=0)
        questions = np.argsort(is_blank, axis=1, kind="stable")[:, :column_count]
        support = np.take_along_axis(self.support, questions, axis=1)
        return replace(
            self, support=support.astype(np.float16), support_questions=questions.astype(np.int16)
        )

    def select(self, rows: Bools | Ints) -> "Detections":
        """The detections at these indices, or under this mask."""
        positions = self.table_positions
        questions = self.support_questions
        outlines = self.outlines
        if outlines is not None:
            outlines = tuple(outlines[row] for row in np.arange(len(outlines))[rows])
        return Detections(
            boxes=self.boxes[rows],
            categories=self.categories[rows],
            scores=self.scores[rows],
            table_positions=None if positions is None else positions.select(rows),
            support=None if self.support is None else self.support[rows],
            support_questions=None if questions is None else questions[rows],
            outlines=outlines,
            identities=None if self.identities is None else self.identities[rows],
            odds=None if self.odds is None else self.odds.select(rows),
        )

    def above_threshold(self, threshold: float) -> "Detections":
        """Those whose score is `threshold` or more."""
        return self.select(self.scores >= threshold)
