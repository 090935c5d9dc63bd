"""Objects that stand on the table, as elliptical cylinders: low for a plate, tall for a bottle."""

import math
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.ellipses import Ellipse


@dataclass(frozen=True)
class Solid:
    base: Ellipse  # on the table, in metres
    height: float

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
