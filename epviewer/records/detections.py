"""Detections, column by column."""

from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.util.stored_names import stored_as

SCORE_THRESHOLD = 0.4  # the dissertation's: from this score on, a detection is shown or suggested


@stored_as("Places", on_table_probability="on_table", positions="positions", spreads="spreads")
@dataclass(frozen=True, eq=False)
class TablePositions:
    on_table_probability: Floats  # the chance
    positions: Floats  # x and y in metres. NaN for an object that is off the table.
    spreads: Floats  # metres: the root mean square distance of the samples from the position


@stored_as(
    "Detections",
    boxes="boxes",
    categories="categories",
    scores="scores",
    table_positions="places",
    support="support",
    support_questions="support_in",
)
@dataclass(frozen=True, eq=False)
class Detections:
    """The best comes first."""

    boxes: Floats  # x0, y0, x1, y1 in pixels
    categories: Ints
    scores: Floats
    table_positions: TablePositions | None = None
    # (detections, questions so far): the score of its sighting in each answer. It is zero where the
    # patch held the object and it was not sighted, and NaN where the patch did not hold it.
    support: Floats | None = None
    support_questions: Ints | None = (
        None  # each entry's question, once most of the NaNs are packed away
    )

    def evidence(self, number: int) -> tuple[Ints, Floats]:
        """The questions that bear on a detection, and its `support` in each."""
        assert self.support is not None
        columns = np.flatnonzero(np.isfinite(self.support[number]))
        questions = (
            columns if self.support_questions is None else self.support_questions[number, columns]
        )
        return questions, self.support[number, columns]

    def pack_support(self) -> "Detections":
        """Few patches hold any one object, so this takes far less room late in a long run."""
        if self.support is None:
            return self
        blank = np.isnan(self.support)
        order = np.argsort(blank, axis=1, kind="stable")[:, : (~blank).sum(axis=1).max(initial=0)]
        support = np.take_along_axis(self.support, order, axis=1)
        return replace(
            self, support=support.astype(np.float16), support_questions=order.astype(np.int16)
        )

    def select(self, kept: Bools | Ints) -> "Detections":
        places = self.table_positions
        return Detections(
            self.boxes[kept],
            self.categories[kept],
            self.scores[kept],
            places
            and TablePositions(
                places.on_table_probability[kept], places.positions[kept], places.spreads[kept]
            ),
            None if self.support is None else self.support[kept],
            None if self.support_questions is None else self.support_questions[kept],
        )

    def above_threshold(self, threshold: float) -> "Detections":
        return self.select(self.scores >= threshold)
