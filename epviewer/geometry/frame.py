"""The square that pads and centres a photo (section 2.2)."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats


@dataclass(frozen=True)
class Frame:
    """Converts between a photo's pixels and the unit square in which annocells are laid out.

    Both conversions take points (..., 2) or boxes (..., 4).
    """

    width: int
    height: int

    @property
    def long_side(self) -> int:
        return max(self.width, self.height)

    @property
    def padding(self) -> Floats:
        """Pixels added to the left of the photo and above it."""
        return np.asarray((self.long_side - np.array([self.width, self.height])) / 2)

    @property
    def pixel_box(self) -> Floats:
        """The whole photo, as x0, y0, x1, y1 in its pixels."""
        return np.array([0.0, 0.0, self.width, self.height])

    @property
    def photo_box(self) -> Floats:
        """Where the photo lies in the unit square."""
        return self.to_unit(self.pixel_box)

    def to_unit(self, pixels: Floats) -> Floats:
        return (pixels + np.resize(self.padding, pixels.shape[-1])) / self.long_side

    def to_pixels(self, unit: Floats) -> Floats:
        return unit * self.long_side - np.resize(self.padding, unit.shape[-1])
