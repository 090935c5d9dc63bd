"""Refusing the lengths that no table can have, which come from a mistake of units."""

from epviewer.scene.labels import Plane

SHORTEST = 0.005  # metres
LONGEST = 20.0  # a table's side in centimetres or inches is more than this
WIDEST_PLATE = 1.0


def check_sizes(plane: Plane) -> None:
    """Raises ValueError, with the likely cause."""
    for name, metres, most in (
        ("length", plane.length, LONGEST),
        ("width", plane.width, LONGEST),
        ("span", plane.span_length, LONGEST),
        ("plate diameter", plane.plate_diameter, WIDEST_PLATE),
    ):
        if metres is not None and not SHORTEST <= metres <= most:
            raise ValueError(
                f"a {name} of {metres:g} m is outside {SHORTEST:g} to {most:g} m, so it is likely "
                "a mistake of units: give metres, not centimetres"
            )
    if plane.corners and max(abs(value) for corner in plane.corners for value in corner) <= 2:
        raise ValueError("its corners look like shares of the photo's sides; give pixels")
