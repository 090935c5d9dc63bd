"""Where to click so that the segmenter shows the table's surface."""

import cv2
import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.table_top.main_table import MainTable

_GRID_SIDE = 96  # cells along each side of the table's box
_CLEARANCE = 3.0  # cells from the nearest object, beyond which a place is no better
_REACH = 8.0  # cells beyond the objects' hull at which a place is half as good


def bare_points(table: MainTable, count: int) -> Floats:
    """Pixels (count, 2), well spread, that are likely to be on the top and on no object."""
    cell_size = boxes.sides(table.box) / _GRID_SIDE
    is_bare = np.ones((_GRID_SIDE, _GRID_SIDE), np.uint8)
    is_bare[[0, -1]] = 0
    is_bare[:, [0, -1]] = 0
    for box, is_upright in zip(table.objects.boxes, table.objects.is_upright, strict=True):
        cells = (box.reshape(2, 2) - table.box[:2]) / cell_size
        if is_upright:
            cv2.rectangle(is_bare, *cells.astype(int).tolist(), 0, -1)
        else:
            cv2.ellipse(is_bare, (cells.mean(axis=0), cells[1] - cells[0], 0), 0, -1)
    clearance = cv2.distanceTransform(is_bare, cv2.DIST_L2, 3)
    merits = np.minimum(clearance / _CLEARANCE, 1) + 1e-3

    rows, columns = np.indices(is_bare.shape) + 0.5
    if len(table.objects) >= 3:
        is_beyond = np.ones_like(is_bare)
        footprints = (table.objects.footprints.reshape(-1, 2) - table.box[:2]) / cell_size
        cv2.fillConvexPoly(is_beyond, cv2.convexHull(footprints.astype(np.int32)), 0)
        merits /= 1 + cv2.distanceTransform(is_beyond, cv2.DIST_L2, 3) / _REACH
    else:
        # The top is in the upper part of the box, and the corners are seldom on it.
        merits *= np.exp(
            -2 * (rows / _GRID_SIDE - 0.25) ** 2 - 3 * (columns / _GRID_SIDE - 0.5) ** 2
        )
        merits /= 1 + (2 * rows / _GRID_SIDE) ** 2

    points = []
    spacing = np.full(is_bare.shape, _GRID_SIDE / 2)
    for _ in range(count):
        best = np.unravel_index((merits * spacing).argmax(), merits.shape)
        points.append([columns[best], rows[best]])
        spacing = np.minimum(spacing, np.hypot(columns - columns[best], rows - rows[best]))
    return np.asarray(table.box[:2] + np.array(points) * cell_size)
