"""Axis-aligned boxes as (..., 4) arrays of x0, y0, x1, y1. Pairs of arguments broadcast."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats


def sides(boxes: Floats) -> Floats:
    """Width and height, shape (..., 2)."""
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0.0)


def longest_side(boxes: Floats) -> Floats:
    """What the dissertation calls an object's scale."""
    return np.asarray(sides(boxes).max(axis=-1))


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def area(boxes: Floats) -> Floats:
    lengths = sides(boxes)
    return np.asarray(lengths[..., 0] * lengths[..., 1])


def intersection(a: Floats, b: Floats) -> Floats:
    """The common box. It has no area where the two are apart."""
    low = np.maximum(a[..., :2], b[..., :2])
    return np.concatenate([low, np.maximum(np.minimum(a[..., 2:], b[..., 2:]), low)], axis=-1)


def _shared_area(a: Floats, b: Floats) -> Floats:
    """Edge by edge, since NumPy is several times slower along an axis of two."""
    wide = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    high = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(wide, 0.0) * np.maximum(high, 0.0))


def covered_share(covered: Floats, cover: Floats) -> Floats:
    """The share of the area of `covered` that lies inside `cover`."""
    return _shared_area(covered, cover) / np.maximum(area(covered), 1e-300)


def iou(a: Floats, b: Floats) -> Floats:
    shared = _shared_area(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-300)


def contains(outer: Floats, inner: Floats, slack: float = 1e-9) -> Bools:
    low, high = inner[..., :2] + slack, inner[..., 2:] - slack
    before = (outer[..., 0] <= low[..., 0]) & (outer[..., 1] <= low[..., 1])
    return np.asarray(before & (outer[..., 2] >= high[..., 0]) & (outer[..., 3] >= high[..., 1]))


def bounding_box(points: Floats) -> Floats:
    """The smallest box that holds points of shape (..., n, 2)."""
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def corners(box: Floats) -> Floats:
    """One box as a polygon, shape (4, 2)."""
    return box[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def smallest_containing(boxes: Floats, point: Floats) -> int | None:
    holds = contains(boxes, np.tile(point, 2))
    return int(np.where(holds, area(boxes), np.inf).argmin()) if holds.any() else None
