"""Detections, column by column."""

from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.scene.stored_names import stored_as

THRESHOLD = 0.4  # the dissertation's: from this score on, a detection is shown or suggested


@stored_as("Places", on_table="on_table", positions="positions", spreads="spreads")
@dataclass(frozen=True, eq=False)
class Places:
    on_table: Floats  # the chance
    positions: Floats  # x and y in metres. NaN for an object that is off the table.
    spreads: Floats  # metres: the root mean square distance of the samples from the position


@stored_as(
    "Detections",
    boxes="boxes",
    categories="categories",
    scores="scores",
    places="places",
    support="support",
    support_in="support_in",
)
@dataclass(frozen=True, eq=False)
class Detections:
    """The best comes first."""

    boxes: Floats  # x0, y0, x1, y1 in pixels
    categories: Ints
    scores: Floats
    places: Places | None = None
    # (detections, questions so far): the score of its sighting in each answer. It is zero where the
    # patch held the object and it was not sighted, and NaN where the patch did not hold it.
    support: Floats | None = None
    support_in: Ints | None = None  # each entry's question, once most of the NaNs are packed away

    def grounds(self, number: int) -> tuple[Ints, Floats]:
        """The questions that bear on a detection, and its `support` in each."""
        assert self.support is not None
        columns = np.flatnonzero(np.isfinite(self.support[number]))
        questions = columns if self.support_in is None else self.support_in[number, columns]
        return questions, self.support[number, columns]

    def packed(self) -> "Detections":
        """Few patches hold any one object, so this takes far less room late in a long run."""
        if self.support is None:
            return self
        blank = np.isnan(self.support)
        order = np.argsort(blank, axis=1, kind="stable")[:, : (~blank).sum(axis=1).max(initial=0)]
        support = np.take_along_axis(self.support, order, axis=1)
        return replace(self, support=support.astype(np.float16), support_in=order.astype(np.int16))

    def only(self, kept: Bools | Ints) -> "Detections":
        places = self.places
        return Detections(
            self.boxes[kept],
            self.categories[kept],
            self.scores[kept],
            places and Places(places.on_table[kept], places.positions[kept], places.spreads[kept]),
            None if self.support is None else self.support[kept],
            None if self.support_in is None else self.support_in[kept],
        )

    def above(self, threshold: float) -> "Detections":
        return self.only(self.scores >= threshold)
