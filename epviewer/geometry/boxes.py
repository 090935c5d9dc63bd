"""Axis-aligned boxes as (..., 4) arrays of x0, y0, x1, y1. Pairs of arguments broadcast."""

import numpy as np

from epviewer.geometry.arrays import TINY, Bools, Floats


def sides(boxes: Floats) -> Floats:
    """Width and height, shape (..., 2)."""
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0.0)


def longest_side(boxes: Floats) -> Floats:
    """The larger of width and height, which the dissertation calls an object's scale."""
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
    """The area of the `intersection`. NumPy is several times quicker edge by edge."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0.0) * np.maximum(height, 0.0))


def covered_share(covered: Floats, cover: Floats) -> Floats:
    """The fraction of the area of `covered` that lies inside `cover`."""
    return _shared_area(covered, cover) / np.maximum(area(covered), TINY)


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union."""
    shared = _shared_area(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, TINY)


def contains(outer: Floats, inner: Floats, tolerance: float = 1e-9) -> Bools:
    """Whether `inner` lies within `outer`, or sticks out by no more than the tolerance."""
    low = inner[..., :2] + tolerance
    high = inner[..., 2:] - tolerance
    starts_before = (outer[..., 0] <= low[..., 0]) & (outer[..., 1] <= low[..., 1])
    ends_after = (outer[..., 2] >= high[..., 0]) & (outer[..., 3] >= high[..., 1])
    return np.asarray(starts_before & ends_after)


def bounding_box(points: Floats) -> Floats:
    """The smallest box that contains points of shape (..., n, 2)."""
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def corners(box: Floats) -> Floats:
    """One box as a polygon, shape (4, 2)."""
    return box[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def smallest_containing(boxes: Floats, point: Floats) -> int | None:
    """The index of the smallest of boxes (n, 4) that contains the point, if any does."""
    is_containing = contains(boxes, np.tile(point, 2))
    if not is_containing.any():
        return None
    return int(np.where(is_containing, area(boxes), np.inf).argmin())
