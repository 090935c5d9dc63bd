"""A YOLO row has one polygon. This is how it holds a box, or a shape of several outlines."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Points

CLOSED_BOX_VERTICES = 5
_MIN_OUTLINE_VERTICES = 3


def closed_box_outline(box: Floats) -> Floats:
    """A box as a polygon of shape (5, 2). Repeating the first corner marks it as a box."""
    return boxes.corners(box)[[0, 1, 2, 3, 0]]


def join_outlines(outlines: Sequence[Floats]) -> Floats:
    """One path of shape (n, 2), in which bridges of no width join the outlines.

    It goes round each outline in turn, and then back by way of their first vertices.
    """
    if len(outlines) == 1:
        return outlines[0]
    loops = [np.vstack([outline, outline[:1]]) for outline in outlines]
    return_path = [outline[:1] for outline in reversed(outlines[1:-1])]
    return np.vstack([*loops, *return_path])


def split_outlines(path: Points) -> tuple[Points, ...]:
    """The outlines that `join_outlines` joined, or else the path as one outline."""
    outlines: list[Points] = []
    start = 0
    # The return path has a vertex for each outline but the first and the last.
    while len(path) - start > max(len(outlines) - 2, 0):
        try:
            end = path.index(path[start], start + _MIN_OUTLINE_VERTICES)
        except ValueError:
            return (path,)
        outlines.append(path[start:end])
        start = end + 1
    return_path = tuple(outline[0] for outline in reversed(outlines[1:-1]))
    return tuple(outlines) if path[start:] == return_path else (path,)
