"""Straight edges, each given by its two ends: arrays of shape (..., 2, 2)."""

import numpy as np

from epviewer.geometry.arrays import Floats

NO_EDGES: Floats = np.zeros((0, 2, 2))


def edges_of(polygon: Floats) -> Floats:
    """The edges (n, 2, 2) of a polygon (n, 2): from each vertex to the next."""
    return np.stack([polygon, np.roll(polygon, -1, axis=0)], axis=1)


def lengths_of(edges: Floats) -> Floats:
    return np.asarray(np.linalg.norm(edges[..., 1, :] - edges[..., 0, :], axis=-1))


def normals_of(edges: Floats) -> Floats:
    """Unit normals (..., 2), which are outward if a polygon turns from the x axis towards y."""
    steps = edges[..., 1, :] - edges[..., 0, :]
    return np.asarray(steps[..., ::-1] * [1, -1] / lengths_of(edges)[..., None])
