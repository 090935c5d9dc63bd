"""Objects that stand on the table, as elliptical cylinders: low for a plate, tall for a bottle."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.ellipses import Ellipse
from epviewer.util.stored_names import stored_as

_RIM_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES)])


@stored_as("Solid", base="base", height="height")
@dataclass(frozen=True)
class Solid:
    """An upright elliptical cylinder."""

    base: Ellipse  # on the table, in metres
    height: float

    @property
    def as_row(self) -> tuple[float, ...]:
        """Its x, y, major, minor, angle and height. Many solids are an array of such rows."""
        base = self.base
        return base.x, base.y, base.major, base.minor, base.angle, self.height

    def projected_faces(self, camera: Camera) -> tuple[Ellipse, Ellipse]:
        """Bottom and top in the image. Raises ValueError if either reaches behind the camera."""
        return (
            self.base.project(camera.homography()),
            self.base.project(camera.homography(self.height)),
        )

    def box(self, camera: Camera) -> Floats:
        """The smallest box around its image: x0, y0, x1, y1."""
        face_boxes = [face.box for face in self.projected_faces(camera)]
        return boxes.bounding_box(np.reshape(face_boxes, (-1, 2)))

    def silhouette(self, camera: Camera) -> Floats:
        """The outline of its image, as a convex polygon."""
        rims = [face.rim_points() for face in self.projected_faces(camera)]
        return polygons.convex_hull(np.vstack(rims))


def _rim_points(centres: Floats, rows: Floats, linear_map: Floats) -> Floats:
    """Each base's rim under a linear map from the table's plane, about its mapped centre.

    The shape is (solids, points, dimensions).
    """
    major = rows[:, 2]
    minor = rows[:, 3]
    cos = np.cos(rows[:, 4])
    sin = np.sin(rows[:, 4])
    axes = np.column_stack([major * cos, major * sin, -minor * sin, minor * cos]).reshape(-1, 2)
    mapped_axes = (axes @ linear_map.T).reshape(-1, 2, len(linear_map))
    return np.asarray(centres[:, None] + _UNIT_CIRCLE @ mapped_axes)


def are_in_front(rows: Floats, matrix: Floats) -> Bools:
    """Whether all of each `Solid.as_row` is in front of the camera that has this matrix."""
    depth_row = matrix[2]
    depths = rows[:, :2] @ depth_row[:2] + depth_row[3]
    depths += np.minimum(depth_row[2] * rows[:, 5], 0)
    return np.asarray(depths > rows[:, 2:4].max(axis=1) * np.linalg.norm(depth_row[:2]))


def base_rims(rows: Floats) -> Floats:
    """The rim on which each `Solid.as_row` stands, shape (solids, points, 2)."""
    return _rim_points(rows[:, :2], rows, np.eye(2))


def project_rims(rows: Floats, matrix: Floats) -> Floats:
    """Each solid's two rims through a camera's matrix, shape (solids, points, 2).

    Their convex hull is its silhouette.
    """
    centres = rows[:, :2] @ matrix[:, :2].T + matrix[:, 3]  # homogeneous, as the rims are
    heights = rows[:, None, 5:]
    bottom_rims = _rim_points(centres, rows, matrix[:, :2])
    top_rims = bottom_rims + heights * matrix[:, 2]
    rims = np.hstack([bottom_rims, top_rims])
    return np.asarray(rims[..., :2] / rims[..., 2:])
