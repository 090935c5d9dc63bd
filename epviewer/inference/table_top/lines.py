"""Straight edges, each given by its two ends: arrays of shape (..., 2, 2)."""

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats


def edges_of(polygon: Floats) -> Floats:
    """The edges (n, 2, 2) of a polygon (n, 2)."""
    return np.stack([polygon, np.roll(polygon, -1, axis=0)], axis=1)


def straightened_edges(polygon: Floats, tolerance: float) -> Floats:
    """The edges of a polygon with fewer vertices, which keeps within the tolerance of this one."""
    corners = cv2.approxPolyDP(polygon.astype(np.float32), tolerance, closed=True)[:, 0]
    return edges_of(corners.astype(float))


def lengths_of(edges: Floats) -> Floats:
    return np.asarray(np.linalg.norm(edges[..., 1, :] - edges[..., 0, :], axis=-1))


def normals_of(edges: Floats) -> Floats:
    """Unit normals (..., 2), which are outward if a polygon turns from the x axis towards y."""
    steps = edges[..., 1, :] - edges[..., 0, :]
    return np.asarray(steps[..., ::-1] * [1, -1] / lengths_of(edges)[..., None])
