"""Detections, column by column."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Detections:
    """The best comes first."""

    boxes: Floats  # x0, y0, x1, y1 in pixels
    categories: Ints
    scores: Floats

    def above(self, threshold: float) -> "Detections":
        kept = self.scores >= threshold
        return Detections(self.boxes[kept], self.categories[kept], self.scores[kept])
