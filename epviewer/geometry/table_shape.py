"""The shape of a table's top, in its own frame."""

import math
from dataclasses import dataclass

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.util.stored_names import stored_as

_ROUND_OUTLINE_VERTICES = 48


@stored_as("Top", length="length", width="width", round="round")
@dataclass(frozen=True)
class TableShape:
    """A rectangle or an ellipse, centred on the origin."""

    length: float  # metres along x
    width: float
    round: bool = False  # then both are the diameter, or an oval's axes

    @property
    def area(self) -> float:
        """In square metres."""
        rectangle_area = self.length * self.width
        return rectangle_area * (math.pi / 4) if self.round else rectangle_area

    @property
    def outline(self) -> Floats:
        """Its edge as a polygon, shape (n, 2), in metres."""
        if self.round:
            return Ellipse(x=0, y=0, major=self.length / 2, minor=self.width / 2).rim_points(
                _ROUND_OUTLINE_VERTICES
            )
        return polygons.rectangle(self.length, self.width)

    def nearest_edge(self, x: float, y: float) -> tuple[float, float]:
        """The metres from a point to the nearest edge, and the angle that leads in from there.

        The distance is negative off the table.
        """
        if self.round:
            return self.length / 2 - math.hypot(x, y), math.atan2(-y, -x)
        return min(
            (self.length / 2 + x, 0.0),
            (self.length / 2 - x, math.pi),
            (self.width / 2 + y, math.pi / 2),
            (self.width / 2 - y, -math.pi / 2),
        )
