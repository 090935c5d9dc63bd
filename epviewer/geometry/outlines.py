"""Thousands of outlines in one array, because a NumPy call for each would be most of the time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import shapely

from epviewer.geometry.arrays import Bools, Floats, Ints


class Outlines:
    def __init__(self, outlines: Sequence[Sequence[Sequence[float]]]) -> None:
        """Each has at least one point."""
        self.sizes: Ints = np.fromiter(map(len, outlines), int, len(outlines))
        self.ends = np.cumsum(self.sizes)
        self.starts = self.ends - self.sizes
        numbers = chain.from_iterable(chain.from_iterable(outlines))
        self.points: Floats = np.fromiter(numbers, float, 2 * self.sizes.sum()).reshape(-1, 2)

    @cached_property
    def boxes(self) -> Floats:
        ends = (extreme.reduceat(self.points, self.starts) for extreme in (np.minimum, np.maximum))
        return np.hstack(list(ends))

    @cached_property
    def crossing(self) -> Bools:
        """Whether each, once closed, crosses or touches itself."""
        crossing, could = np.zeros(len(self.sizes), bool), self.sizes > 3
        if could.any():
            owners = np.arange(could.sum()).repeat(self.sizes[could])
            rings = shapely.linearrings(self.points[could.repeat(self.sizes)], indices=owners)
            crossing[could] = ~shapely.is_simple(rings)
        return crossing

    @cached_property
    def areas(self) -> Floats:
        """Right for those that are not `crossing`."""
        x, y = (self.points - self.points[self.starts].repeat(self.sizes, axis=0)).T
        # Each outline starts at the origin, so the step from one to the next adds nothing.
        return np.abs(np.add.reduceat(x * np.roll(y, -1) - np.roll(x, -1) * y, self.starts)) / 2
