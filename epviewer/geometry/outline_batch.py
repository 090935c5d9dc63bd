"""Thousands of outlines in one array, because a NumPy call for each would be most of the time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import shapely

from epviewer.geometry.arrays import Bools, Floats, Ints


class OutlineBatch:
    """Many polygons, measured all at once. Each outline has at least one point."""

    def __init__(self, outlines: Sequence[Sequence[Sequence[float]]]) -> None:
        self.vertex_counts: Ints = np.fromiter(map(len, outlines), int, len(outlines))
        # Outline i is points[starts[i]:ends[i]].
        self.ends = np.cumsum(self.vertex_counts)
        self.starts = self.ends - self.vertex_counts
        coordinates = chain.from_iterable(chain.from_iterable(outlines))
        coordinate_count = 2 * self.vertex_counts.sum()
        self.points: Floats = np.fromiter(coordinates, float, coordinate_count).reshape(-1, 2)

    @cached_property
    def boxes(self) -> Floats:
        """The bounding box of each, shape (outlines, 4)."""
        low = np.minimum.reduceat(self.points, self.starts)
        high = np.maximum.reduceat(self.points, self.starts)
        return np.hstack([low, high])

    @cached_property
    def is_self_intersecting(self) -> Bools:
        """Whether each, once closed, crosses or touches itself."""
        crosses = np.zeros(len(self.vertex_counts), bool)
        can_cross = self.vertex_counts > 3
        if can_cross.any():
            ring_indices = np.arange(can_cross.sum()).repeat(self.vertex_counts[can_cross])
            ring_points = self.points[can_cross.repeat(self.vertex_counts)]
            rings = shapely.linearrings(ring_points, indices=ring_indices)
            crosses[can_cross] = ~shapely.is_simple(rings)
        return crosses

    @cached_property
    def areas(self) -> Floats:
        """The area of each by the shoelace formula, which is wrong if it `is_self_intersecting`."""
        x, y = (self.points - self.points[self.starts].repeat(self.vertex_counts, axis=0)).T
        # Each outline starts at the origin, so the step from one to the next adds nothing.
        cross_products = x * np.roll(y, -1) - np.roll(x, -1) * y
        return np.abs(np.add.reduceat(cross_products, self.starts)) / 2
