"""What TableNet makes of a photo."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class FoundTable:
    outline: Floats  # a convex polygon in the unit square, within the photo
    size: float | None  # metres along the outline's longest diameter, if objects gave a scale
