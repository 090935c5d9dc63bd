"""Whether four marked points can be the corners of a rectangle."""

import numpy as np

from epviewer.geometry.arrays import Floats

CORNER_COUNT = 4
MIN_CORNER_TURN = np.radians(1)
MIN_POINT_DISTANCE = 1  # pixels: two points that are closer count as one
_MAX_COORDINATE = 1e7  # pixels


def check_corners(corners: Floats) -> None:
    """Raise ValueError, with the cause, unless a camera could see a rectangle at these pixels."""
    if corners.shape != (4, 2) or not (np.abs(corners) < _MAX_COORDINATE).all():
        raise ValueError("a rectangle needs four corners, each of two finite numbers")
    points = corners @ [1, 1j]
    edges = np.roll(points, -1) - points
    if np.abs(edges).min() < MIN_POINT_DISTANCE:
        raise ValueError("two corners are at the same place")
    turn_sines = np.sin(np.angle(np.roll(edges, -1) / edges))
    if np.abs(turn_sines).min() < MIN_CORNER_TURN:
        raise ValueError("three corners lie on one line")
    positive_turn_count = (turn_sines > 0).sum()
    if positive_turn_count == 2:
        raise ValueError("the sides cross; give the corners in order round the rectangle")
    if positive_turn_count in (1, 3):
        raise ValueError("one corner lies inside the other three, so this is no rectangle")
