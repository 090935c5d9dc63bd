"""Refusing the lengths that no table can have, and the marks that no photo can."""

import numpy as np

from epviewer.formats.common.parsing import MAX_NORMALISED_COORDINATE
from epviewer.geometry.plane.lines import MAX_LINES
from epviewer.records.labels import MAX_COORDINATE, PlaneAnnotation

MIN_LENGTH_METRES = 0.005
MAX_LENGTH_METRES = 20.0  # a table's side in centimetres or inches is more than this
MAX_PLATE_METRES = 1.0


def check_plane_sizes(plane: PlaneAnnotation) -> None:
    """Raise ValueError, with the likely cause, unless its numbers can be metres and pixels."""
    for name, metres, max_metres in (
        ("length", plane.length, MAX_LENGTH_METRES),
        ("width", plane.width, MAX_LENGTH_METRES),
        ("diameter", plane.diameter, MAX_LENGTH_METRES),
        ("span", plane.span_length, MAX_LENGTH_METRES),
        ("plate diameter", plane.plate_diameter, MAX_PLATE_METRES),
    ):
        if metres is not None and not MIN_LENGTH_METRES <= metres <= max_metres:
            raise ValueError(
                f"a {name} of {metres:g} m is outside {MIN_LENGTH_METRES:g} to {max_metres:g} m, "
                "so it is likely a mistake of units: give metres, not centimetres"
            )
    magnitudes = [abs(coordinate) for corner in plane.corners for coordinate in corner]
    if magnitudes and max(magnitudes) <= MAX_NORMALISED_COORDINATE:
        raise ValueError("its corners look like shares of the photo's sides; give pixels")


def check_point_pairs(plane: PlaneAnnotation) -> None:
    """Raise ValueError, with the cause, unless its edges and its lines are pairs of pixels."""
    for name, points in (("edges", plane.edges), ("lines", plane.lines)):
        if len(points) % 2 or len(points) > 2 * MAX_LINES:
            raise ValueError(f"its {name} must be pairs of points, {MAX_LINES} at most")
        pairs = np.reshape(points, (-1, 2, 2))
        has_length = (pairs[:, 0] != pairs[:, 1]).any(axis=1)
        if not (has_length.all() and (np.abs(pairs) < MAX_COORDINATE).all()):
            raise ValueError(f"each of its {name} needs two different points in pixels")
