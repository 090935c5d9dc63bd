"""The shape of a table's top, in its own frame."""

import math
from dataclasses import dataclass

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.util.stored_names import stored_as


@stored_as("Top", length="length", width="width", round="round")
@dataclass(frozen=True)
class TableShape:
    length: float  # metres along x
    width: float
    round: bool = False  # then both are the diameter, or an oval's axes

    @property
    def area(self) -> float:
        return self.length * self.width * (math.pi / 4 if self.round else 1)

    @property
    def outline(self) -> Floats:
        if self.round:
            return Ellipse(0, 0, self.length / 2, self.width / 2).rim_points(48)
        return polygons.rectangle(self.length, self.width)

    def nearest_edge(self, x: float, y: float) -> tuple[float, float]:
        """The distance to it, negative off the table, and the direction that leads in from it."""
        if self.round:
            return self.length / 2 - math.hypot(x, y), math.atan2(-y, -x)
        return min(
            (self.length / 2 + x, 0.0),
            (self.length / 2 - x, math.pi),
            (self.width / 2 + y, math.pi / 2),
            (self.width / 2 - y, -math.pi / 2),
        )
