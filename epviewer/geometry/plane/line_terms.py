"""The terms for directions: straight lines, the edges of the top, and upright axes."""

from collections.abc import Callable

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane.model import ANGLE, LINE_TRUST, ROOM_ANGLE, VIEW
from epviewer.geometry.plane.segments import Segments, vanishing_points
from epviewer.geometry.plane.terms import MixtureTerm, Term

# The shares of a photo's lines that are upright, and that run in each of four level directions.
# The rest are strays: nearly all among flowers, and few in a bare room.
LINE_SHARES = (
    (0.02, 0.015),
    (0.15, 0.015),
    (0.02, 0.06),
    (0.2, 0.06),
    (0.02, 0.16),
    (0.25, 0.13),
)
EDGE_SHARE = 0.85  # of a top's straight edges that run along its length or its width


def line_term(lines: Segments) -> Term:
    """A line is upright, or level and square to the table or to the room, or a stray."""
    shares = np.array([[upright, *[level] * 4] for upright, level in LINE_SHARES])
    return MixtureTerm(
        columns=(*VIEW, ANGLE, ROOM_ANGLE),
        errors=_direction_errors(lines, (ANGLE, ROOM_ANGLE), slice(None)),
        peaks=lines.peaks,
        mixes=np.repeat(shares[..., None], len(lines.ends), axis=-1),
        weights=lines.weights,
        switch=LINE_TRUST,
    )


def edge_term(edges: Segments) -> Term:
    """The top's straight edges are the sides of a rectangle."""
    return MixtureTerm(
        columns=(*VIEW, ANGLE),
        errors=_direction_errors(edges, (ANGLE,), slice(1, None)),
        peaks=edges.peaks,
        mixes=np.full((1, 2, len(edges.ends)), EDGE_SHARE / 2),
        weights=edges.weights,
    )


def axis_term(axes: Segments, chances: Floats) -> Term:
    """The axes of glasses and bottles are upright, each with its chance."""
    return MixtureTerm(
        columns=VIEW,
        errors=_direction_errors(axes, (), slice(None)),
        peaks=axes.peaks,
        mixes=chances[None, None],
        weights=axes.weights,
    )


def _direction_errors(
    segments: Segments, angle_columns: tuple[int, ...], readings: slice
) -> Callable[[Floats], Floats]:
    """The errors of segments, with a reading for each of a slice of `vanishing_points`."""

    def errors(parameters: Floats) -> Floats:
        points = vanishing_points(parameters, angle_columns)[..., None, readings, :]
        return segments.misses(points) / segments.spreads

    return errors
