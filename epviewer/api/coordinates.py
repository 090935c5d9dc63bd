"""The plain tuples in which the Python interface gives positions, in pixels."""

from epviewer.geometry.arrays import Floats

Box = tuple[float, float, float, float]  # left, top, right, bottom
Point = tuple[float, float]
Outline = tuple[Point, ...]
Matrix = tuple[tuple[float, ...], ...]  # by rows


def to_box(corners: Floats) -> Box:
    left, top, right, bottom = map(float, corners)
    return left, top, right, bottom


def to_matrix(matrix: Floats) -> Matrix:
    return tuple(map(tuple, matrix.tolist()))
