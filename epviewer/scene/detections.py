"""Detections, column by column."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats, Ints

THRESHOLD = 0.4  # the dissertation's: from this score on, a detection is shown or suggested


@dataclass(frozen=True, eq=False)
class Detections:
    """The best comes first."""

    boxes: Floats  # x0, y0, x1, y1 in pixels
    categories: Ints
    scores: Floats

    def above(self, threshold: float) -> "Detections":
        kept = self.scores >= threshold
        return Detections(self.boxes[kept], self.categories[kept], self.scores[kept])
