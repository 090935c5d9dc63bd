"""A metric grid on a table's top."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import shapely
from epviewer.ui import style
from epviewer.ui.painting.primitives import cached_pen

GRID_COLOUR = "#7fe7ff"
GRID_STEP = 0.1  # metres


def grid_segments(top: Floats, step: float, anchor: Floats) -> Floats:
    """The ends of a grid's lines within a convex polygon, of shape (lines, 2, 2).

    The lines run along the axes, `step` apart, and two of them would cross at `anchor`.
    """
    x0, y0, x1, y1 = bounds = boxes.bounding_box(top)
    first_x, first_y = anchor + step * (np.floor((bounds[:2] - anchor) / step) + 1)
    lines = [[(x, y0), (x, y1)] for x in np.arange(first_x, x1, step)]
    lines += [[(x0, y), (x1, y)] for y in np.arange(first_y, y1, step)]
    line_strings = np.asarray(shapely.linestrings(np.reshape(lines, (-1, 2, 2))))
    clipped = shapely.intersection(line_strings, shapely.MultiPoint(top).convex_hull)
    clipped = clipped[shapely.length(clipped) > 0]
    return np.asarray(shapely.get_coordinates(clipped).reshape(-1, 2, 2))


def draw_grid(
    painter: QPainter, lines: Sequence[QLineF], colour: str = GRID_COLOUR, dashed: bool = False
) -> None:
    """Draw faint lines, with a dark edge that keeps them visible on a white cloth."""
    painter.setPen(cached_pen(style.translucent("black", 0.25), 2.4))
    painter.drawLines(lines)
    painter.setPen(cached_pen(style.translucent(colour, 0.55), 1, dashed))
    painter.drawLines(lines)
