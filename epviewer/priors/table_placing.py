"""A labelled top on its plane: the rectangle, the circle or the oval that its outline shows."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, plane_motion, project_points
from epviewer.geometry.edges import edges_of, lengths_of
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.plane.evidence import SeenTop
from epviewer.geometry.table_shape import TableShape

ALL_SIDES_SEEN = (True, True, True, True)
_SIDE_NORMALS = np.array([-1, 1, -1j, 1j])  # in the order of `is_side_seen`
_MAX_SIDE_TURN = np.radians(20)  # of an edge, from the rectangle's side that it belongs to
_MIN_SIDE_SHARE = 0.03  # of the outline's pixels, that a side needs to count as seen
_END_SHARE = 0.12  # of the table's extent, within which an edge is at its end
_MIN_OVAL_STRETCH = 1.15  # below it, a round top is a circle
_MIN_OVAL_ARC = 0.6  # of the outline that must be the table's edge, to tell an oval
_MAX_CIRCLE = 4  # diameters of what is seen; beyond that, the arc is too short to give one
_NEGLIGIBLE = 1e-9  # an area on the plane


@dataclass(frozen=True, eq=False)
class TopOnPlane:
    """A table's top in a plane's frame."""

    table_shape: TableShape
    centre: Floats
    angle: float  # the direction of its length
    # Whether it is known to end at -x, +x, -y and +y. Elsewhere it ends where the photo does.
    is_side_seen: tuple[bool, ...] = ALL_SIDES_SEEN

    def crossing(self) -> Floats | None:
        """Two points of the plane that a diameter joins, or that lie on opposite edges.

        Of two such pairs it is the shorter. None if the table's width is not seen.
        """
        half_length = self.table_shape.length / 2
        half_width = self.table_shape.width / 2
        radii = []
        if all(self.is_side_seen[:2]):
            radii.append(np.array([half_length, 0]))
        if all(self.is_side_seen[2:]):
            radii.append(np.array([0, half_width]))
        if not radii:
            return None
        radius = min(radii, key=lambda offset: offset.sum())
        return project_points(plane_motion(self.centre, self.angle), np.array([-radius, radius]))


def place_labelled_top(
    top: SeenTop, homography: Floats, is_round: bool, is_circle: bool = False
) -> TopOnPlane | None:
    """The top on the homography's plane. None if it reaches the horizon.

    A round one may be an oval, unless it `is_circle`.
    """
    outline = back_project(homography, top.outline)
    if not np.isfinite(outline).all() or abs(polygons.signed_area(outline)) < _NEGLIGIBLE:
        return None
    pixel_lengths = lengths_of(edges_of(top.outline))
    shares = top.is_real_edge * pixel_lengths / pixel_lengths.sum()
    if is_round and (round_top := _round_top(outline, shares, is_circle)):
        return round_top
    return _rectangular_top(outline, shares)


def _rectangular_top(outline: Floats, shares: Floats) -> TopOnPlane:
    """`shares` says how much of the outline in the photo each side is, or 0 if it is no edge."""
    vertices = outline @ [1, 1j]
    sides = np.roll(vertices, -1) - vertices
    normals = -1j * np.sign(polygons.signed_area(outline)) * sides / np.abs(sides)
    # A rectangle's four directions become one when the angles are multiplied by four.
    angle = float(np.angle(np.sum(shares**2 * normals**4)) / 4)
    turn = np.exp(1j * angle)

    reaches = []
    is_side_seen = []
    for normal in _SIDE_NORMALS * turn:
        distances = (vertices / normal).real
        middles = (distances + np.roll(distances, -1)) / 2
        faces_this_way = np.abs(np.angle(normals / normal)) < _MAX_SIDE_TURN
        is_at_end = middles >= distances.max() - _END_SHARE * np.ptp(distances)
        weights = shares * (faces_this_way & is_at_end)
        is_seen = bool(weights.sum() >= _MIN_SIDE_SHARE)
        reaches.append(np.average(middles, weights=weights) if is_seen else distances.max())
        is_side_seen.append(is_seen)
    left, right, near, far = map(float, reaches)
    centre = complex(right - left, far - near) / 2 * turn
    return TopOnPlane(
        table_shape=TableShape(left + right, near + far),
        centre=np.array([centre.real, centre.imag]),
        angle=angle,
        is_side_seen=tuple(is_side_seen),
    )


def _round_top(outline: Floats, shares: Floats, is_circle: bool) -> TopOnPlane | None:
    """None if too little of its rim is seen."""
    rim = np.unique(edges_of(outline)[shares > 0].reshape(-1, 2), axis=0)
    if len(rim) < 3:
        return None
    if not is_circle and shares.sum() >= _MIN_OVAL_ARC and (oval := _oval_top(rim)):
        return oval
    # For a centre c and a radius r, |p|^2 = 2 p . c + (r^2 - |c|^2) is linear in the unknowns.
    terms = np.column_stack([2 * rim, np.ones(len(rim))])
    solution = np.linalg.lstsq(terms, (rim**2).sum(axis=1))[0]
    centre = solution[:2]
    diameter = float(2 * np.sqrt(max(solution[2] + centre @ centre, 0)))
    if not 0 < diameter <= _MAX_CIRCLE * polygons.diameter(outline):
        return None
    return TopOnPlane(TableShape(diameter, diameter, round=True), centre, angle=0.0)


def _oval_top(rim: Floats) -> TopOnPlane | None:
    """None if the points are nearly on a circle."""
    try:
        oval = Ellipse.fit(rim)
    except ValueError:
        return None
    if not oval.major >= _MIN_OVAL_STRETCH * oval.minor > 0:
        return None
    return TopOnPlane(
        table_shape=TableShape(float(2 * oval.major), float(2 * oval.minor), round=True),
        centre=np.array([oval.x, oval.y]),
        angle=float(np.arctan(np.tan(oval.angle))),  # the way that is nearer to the x axis
    )
