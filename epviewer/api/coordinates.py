"""The plain tuples in which the Python interface gives positions, in pixels."""

import numpy as np

from epviewer.geometry.arrays import Floats

Box = tuple[float, float, float, float]  # left, top, right, bottom
Point = tuple[float, float]
Outline = tuple[Point, ...]
Matrix = tuple[tuple[float, ...], ...]  # by rows


def to_box(corners: Floats) -> Box:
    left, top, right, bottom = np.asarray(corners, float).tolist()
    return left, top, right, bottom


def to_matrix(matrix: Floats) -> Matrix:
    return tuple(map(tuple, matrix.tolist()))
