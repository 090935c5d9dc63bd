"""A photo's detections, as one array for each of their fields."""

from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.ellipses import Ellipse
from epviewer.util.stored_names import stored_as

SCORE_THRESHOLD = 0.4  # the dissertation's: from this score on, a detection is shown or suggested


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
    "Detections",
    boxes="boxes",
    categories="categories",
    scores="scores",
    table_positions="places",
    support="support",
    support_questions="support_in",
    outlines="outlines",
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
        )

    def above_threshold(self, threshold: float) -> "Detections":
        """Those whose score is `threshold` or more."""
        return self.select(self.scores >= threshold)
