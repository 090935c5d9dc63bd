"""The mask that is plainly the table's whole surface, if the segmenter gave one.

On a table with little on it, most clicks give the same wide, unbroken mask. That says more of where
the top ends than the table's box or a few objects can.
"""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.edges import normals_of
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.surfaces import Surfaces, straightened_edges
from epviewer.inference.table_top.window import sample_map

_SAME_HULL_IOU = 0.9
_FULL_VOTE = 0.3  # share of the masks, as each prompt gives three of different extents
_HULL_TOLERANCE = 1.0  # cells
_INSET = 2.0  # cells to each side of an edge, at which it is examined
_ALONG = np.linspace(0, 1, 24)  # where, as fractions of the edge


def beyond_clear_mask(surfaces: Surfaces, wholeness: Floats, layout: Layout) -> Floats:
    """A map that is 0 within the clearest mask, and up to 1 beyond it, the clearer that is.

    `wholeness` (n,) is from 0 to 1: how well each mask spans the box and fills its own hull.
    """
    hull_areas = surfaces.hulls.sum(axis=(1, 2))
    shared = np.tensordot(surfaces.hulls, surfaces.hulls, axes=((1, 2), (1, 2)))
    are_same = shared > _SAME_HULL_IOU * (hull_areas[:, None] + hull_areas - shared)
    votes = are_same @ surfaces.scores / (_FULL_VOTE * max(len(hull_areas), 1))

    # A mask of a mat leaves objects out, and one of a large plate is mostly that object.
    held_areas = np.tensordot(surfaces.hulls, layout.footprints)
    held_shares = (held_areas + 1) / (layout.footprints.sum() + 1)
    covered_shares = np.tensordot(surfaces.masks, layout.covered) / surfaces.areas
    clarities = surfaces.scores * wholeness * held_shares * (1 - covered_shares**2)
    clarities = clarities.clip(0) * np.sqrt(votes.clip(0, 1))

    clarity = float(clarities.max(initial=0))
    if not clarity:
        return np.zeros_like(layout.covered)
    best = int(clarities.argmax())
    beyond = _beyond_edges(surfaces.masks[best], surfaces.hull_vertices[best], layout)
    return clarity**2 * beyond


def _beyond_edges(mask: Floats, hull: Floats, layout: Layout) -> Floats:
    """Beyond each edge of a mask's hull, how much of that edge the mask itself shows.

    The other edges only bridge something that stands on the top, which may go on behind it.
    """
    edges = straightened_edges(hull, _HULL_TOLERANCE)
    if len(edges) < 3:
        return np.zeros_like(mask)
    normals = normals_of(edges)[:, None]
    points = edges[:, :1] + _ALONG[:, None] * (edges[:, 1:] - edges[:, :1])
    touches = sample_map(mask, points - _INSET * normals)
    touches *= 1 - sample_map(layout.covered, points + _INSET * normals)
    supports = touches.mean(axis=1) ** 2

    rows, columns = np.indices(mask.shape, dtype=np.float32)
    beyond = np.zeros_like(mask)
    for start, (normal,), support in zip(edges[:, 0], normals, supports, strict=True):
        distances = (columns - start[0]) * normal[0] + (rows - start[1]) * normal[1]
        beyond = np.maximum(beyond, support * (distances - 0.5).clip(0, 1))
    return beyond.astype(np.float32) * (1 - layout.covered)
