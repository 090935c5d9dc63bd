"""Thousands of outlines in one array, because a NumPy call for each would be most of the time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import shapely

from epviewer.geometry.arrays import Bools, Floats, Ints


class OutlineBatch:
    def __init__(self, outlines: Sequence[Sequence[Sequence[float]]]) -> None:
        """Each has at least one point."""
        self.vertex_counts: Ints = np.fromiter(map(len, outlines), int, len(outlines))
        self.ends = np.cumsum(self.vertex_counts)
        self.starts = self.ends - self.vertex_counts
        numbers = chain.from_iterable(chain.from_iterable(outlines))
        self.points: Floats = np.fromiter(numbers, float, 2 * self.vertex_counts.sum()).reshape(
            -1, 2
        )

    @cached_property
    def boxes(self) -> Floats:
        ends = (extreme.reduceat(self.points, self.starts) for extreme in (np.minimum, np.maximum))
        return np.hstack(list(ends))

    @cached_property
    def is_self_intersecting(self) -> Bools:
        """Whether each, once closed, crosses or touches itself."""
        crossing = np.zeros(len(self.vertex_counts), bool)
        could = self.vertex_counts > 3
        if could.any():
            owners = np.arange(could.sum()).repeat(self.vertex_counts[could])
            rings = shapely.linearrings(
                self.points[could.repeat(self.vertex_counts)], indices=owners
            )
            crossing[could] = ~shapely.is_simple(rings)
        return crossing

    @cached_property
    def areas(self) -> Floats:
        """Right for those that are not `is_self_intersecting`."""
        x, y = (self.points - self.points[self.starts].repeat(self.vertex_counts, axis=0)).T
        # Each outline starts at the origin, so the step from one to the next adds nothing.
        return np.abs(np.add.reduceat(x * np.roll(y, -1) - np.roll(x, -1) * y, self.starts)) / 2
