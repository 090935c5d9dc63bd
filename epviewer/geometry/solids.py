"""Objects that stand on the table, as elliptical cylinders: low for a plate, tall for a bottle."""

import math
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.ellipses import Ellipse
from epviewer.util.stored_names import stored_as

_TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


@stored_as("Solid", base="base", height="height")
@dataclass(frozen=True)
class Solid:
    base: Ellipse  # on the table, in metres
    height: float

    @property
    def as_row(self) -> tuple[float, ...]:
        """Many solids are kept as an array of these."""
        base = self.base
        return base.x, base.y, base.major, base.minor, base.angle, self.height

    def projected_faces(self, camera: Camera) -> tuple[Ellipse, Ellipse]:
        """Bottom and top in the image. Raises ValueError if either reaches behind the camera."""
        return (
            self.base.project(camera.homography()),
            self.base.project(camera.homography(self.height)),
        )

    def is_in_front(self, depths: Floats) -> bool:
        """Whether all of it is in front of a camera, given the last row of that one's matrix."""
        (x, y, z, offset) = depths.tolist()
        base = self.base
        centre = x * base.x + y * base.y + min(z * self.height, 0) + offset
        return bool(centre > max(base.major, base.minor) * math.hypot(x, y))

    def box(self, camera: Camera) -> Floats:
        return boxes.bounding_box(
            np.reshape([face.box for face in self.projected_faces(camera)], (-1, 2))
        )

    def silhouette(self, camera: Camera) -> Floats:
        return polygons.convex_hull(
            np.vstack([face.rim_points() for face in self.projected_faces(camera)])
        )


def _rim_points(centres: Floats, rows: Floats, onto: Floats) -> Floats:
    """Shape (solids, points, dimensions). `onto` is a linear map from the table's plane."""
    major = rows[:, 2]
    minor = rows[:, 3]
    cos = np.cos(rows[:, 4])
    sin = np.sin(rows[:, 4])
    axes = np.column_stack([major * cos, major * sin, -minor * sin, minor * cos]).reshape(-1, 2)
    return np.asarray(centres[:, None] + _CIRCLE @ (axes @ onto.T).reshape(-1, 2, len(onto)))


def base_rims(rows: Floats) -> Floats:
    """The rim on which each solid stands, shape (solids, points, 2)."""
    return _rim_points(rows[:, :2], rows, np.eye(2))


def project_rims(rows: Floats, matrix: Floats) -> Floats:
    """Each solid's two rims through a camera's matrix, shape (solids, points, 2).

    Their convex hull is its silhouette.
    """
    low = _rim_points(rows[:, :2] @ matrix[:, :2].T + matrix[:, 3], rows, matrix[:, :2])
    both = np.hstack([low, low + rows[:, None, 5:] * matrix[:, 2]])
    return np.asarray(both[..., :2] / both[..., 2:])
