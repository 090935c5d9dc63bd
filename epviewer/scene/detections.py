"""Detections, column by column."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Bools, Floats, Ints

THRESHOLD = 0.4  # the dissertation's: from this score on, a detection is shown or suggested


@dataclass(frozen=True, eq=False)
class Places:
    on_table: Floats  # the chance
    positions: Floats  # x and y in metres. NaN for an object that is off the table.
    spreads: Floats  # metres: the root mean square distance of the samples from the position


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

    def only(self, kept: Bools | Ints) -> "Detections":
        places = self.places
        return Detections(
            self.boxes[kept],
            self.categories[kept],
            self.scores[kept],
            places and Places(places.on_table[kept], places.positions[kept], places.spreads[kept]),
            None if self.support is None else self.support[kept],
        )

    def above(self, threshold: float) -> "Detections":
        return self.only(self.scores >= threshold)
