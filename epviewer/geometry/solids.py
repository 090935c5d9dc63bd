"""Objects that stand on the table, as elliptical cylinders: low for a plate, tall for a bottle."""

import math
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, transform
from epviewer.geometry.ellipses import Ellipse

_TURNS = np.linspace(0, 2 * np.pi, 20, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


@dataclass(frozen=True)
class Solid:
    base: Ellipse  # on the table, in metres
    height: float

    @property
    def row(self) -> tuple[float, ...]:
        """Many solids are kept as an array of these."""
        base = self.base
        return base.x, base.y, base.major, base.minor, base.angle, self.height

    def faces(self, camera: Camera) -> tuple[Ellipse, Ellipse]:
        """Bottom and top in the image. Raises ValueError if either reaches behind the camera."""
        return (
            self.base.projected(camera.homography()),
            self.base.projected(camera.homography(self.height)),
        )

    def is_before(self, depths: Floats) -> bool:
        """Whether all of it is in front of a camera, given the last row of that one's matrix."""
        (x, y, z, offset), base = depths.tolist(), self.base
        centre = x * base.x + y * base.y + min(z * self.height, 0) + offset
        return bool(centre > max(base.major, base.minor) * math.hypot(x, y))

    def box(self, camera: Camera) -> Floats:
        return boxes.around(np.reshape([face.box for face in self.faces(camera)], (-1, 2)))

    def silhouette(self, camera: Camera) -> Floats:
        return polygons.hull(np.vstack([face.rim() for face in self.faces(camera)]))


def bases(rows: Floats) -> Floats:
    """The rim on which each solid stands, shape (solids, points, 2)."""
    x, y, major, minor, angle, _ = rows.T[..., None]
    along, across, cos, sin = (
        major * _CIRCLE[:, 0],
        minor * _CIRCLE[:, 1],
        np.cos(angle),
        np.sin(angle),
    )
    return np.stack([x + cos * along - sin * across, y + sin * along + cos * across], axis=-1)


def rims(rows: Floats, matrix: Floats) -> Floats:
    """Each solid's two rims through a camera's matrix, shape (solids, points, 2).

    Their convex hull is its silhouette.
    """
    low = np.pad(bases(rows), ((0, 0), (0, 0), (0, 1)))
    return transform(matrix, np.hstack([low, low + rows[:, None, 5:] * [0, 0, 1]]))
