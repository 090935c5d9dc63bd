"""The terms for directions: straight lines, the edges of the top, and upright axes."""

from collections.abc import Callable
from itertools import product

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane.model import ANGLE, LINE_TRUST, ROOM_ANGLE, VIEW
from epviewer.geometry.plane.segments import Segments, vanishing_points
from epviewer.geometry.plane.terms import MixtureTerm, Term

# The shares of a photo's lines that may be upright, and that may run along each of the table's two
# directions and each of the room's. The rest are strays: nearly all among flowers, few in a room.
UPRIGHT_SHARES = (0.02, 0.15, 0.4)
LEVEL_SHARES = ((0.01, 0), (0.08, 0), (0.26, 0), (0.02, 0.2), (0.14, 0.08))
CUTLERY_SHARES = (0.15, 0.85)  # that lies square to the table: after a meal, and before it
EDGE_SHARE = 0.85  # of a top's straight edges that run along its length or its width


def line_term(lines: Segments) -> Term:
    """A line is upright, or level and square to the table or to the room, or a stray."""
    mixes = product(UPRIGHT_SHARES, LEVEL_SHARES)
    shares = np.array([[upright, table, table, room, room] for upright, (table, room) in mixes])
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


def cutlery_term(axes: Segments) -> Term:
    """On a laid table, cutlery lies along the table or across it."""
    return MixtureTerm(
        columns=(*VIEW, ANGLE),
        errors=_direction_errors(axes, (ANGLE,), slice(1, None)),
        peaks=axes.peaks,
        mixes=np.multiply.outer(CUTLERY_SHARES, np.full((2, len(axes.ends)), 1 / 2)),
        weights=axes.weights,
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
