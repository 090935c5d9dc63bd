"""The pinhole camera and its homography (appendix A).

The table frame is right-handed, in metres, with its origin at the centre of the top and z up.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.util.stored_names import stored_as


@stored_as(
    "Camera",
    position="position",
    yaw="yaw",
    pitch="pitch",
    roll="roll",
    focal="focal",
    principal="principal",
)
@dataclass(frozen=True)
class Camera:
    """A pinhole camera with square pixels, placed in the table frame."""

    position: tuple[float, float, float]
    yaw: float  # radians from the table's x axis towards its y axis
    pitch: float  # radians below the horizontal: pi / 2 looks straight down
    roll: float  # radians about the line of sight
    focal: float  # in the image's units, like the principal point
    principal: tuple[float, float]

    @classmethod
    def from_axes(
        cls, axes: Floats, position: Floats, focal: float, principal: tuple[float, float]
    ) -> Self:
        """The camera whose `axes` are these rows, shape (3, 3)."""
        right, _, forward = axes
        yaw = float(np.arctan2(forward[1], forward[0]))
        pitch = float(np.arctan2(-forward[2], np.hypot(*forward[:2])))
        level = cls(
            position=tuple(position.tolist()),
            yaw=yaw,
            pitch=pitch,
            roll=0.0,
            focal=focal,
            principal=principal,
        )
        cos, sin, _ = level.axes @ right
        return replace(level, roll=float(np.arctan2(sin, cos)))

    @cached_property
    def axes(self) -> Floats:
        """Rows: the image's right and down and the line of sight, in the table frame."""
        horizontal = np.cos(self.pitch)
        forward = np.array(
            [horizontal * np.cos(self.yaw), horizontal * np.sin(self.yaw), -np.sin(self.pitch)]
        )
        right = np.array([np.sin(self.yaw), -np.cos(self.yaw), 0.0])
        down = np.cross(forward, right)
        cos, sin = np.cos(self.roll), np.sin(self.roll)
        return np.array([cos * right + sin * down, cos * down - sin * right, forward])

    @property
    def matrix(self) -> Floats:
        """The 3 x 4 projection of eq. A.1. Its last row gives a point's depth."""
        x0, y0 = self.principal
        intrinsics = np.array([[self.focal, 0, x0], [0, self.focal, y0], [0, 0, 1]])
        axes = self.axes
        return np.asarray(intrinsics @ np.column_stack([axes, -axes @ self.position]))

    def recentred(self, centre: Floats, angle: float) -> Self:
        """The same camera in a frame with its origin at `centre`, and x turned by `angle`."""
        old_x, old_y, height = self.position
        x, y, _ = np.linalg.solve(plane_motion(centre, angle), [old_x, old_y, 1]).tolist()
        return replace(self, position=(x, y, height), yaw=self.yaw - angle)

    def homography(self, height: float = 0.0) -> Floats:
        """From the plane `height` metres above the table to the image (eq. A.2)."""
        matrix = self.matrix
        return np.column_stack([matrix[:, :2], matrix[:, 3] + height * matrix[:, 2]])


def plane_motion(centre: Floats, angle: float) -> Floats:
    """The 3 x 3 matrix that turns by the angle, and then moves the origin to the centre."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, centre[0]], [sin, cos, centre[1]], [0.0, 0.0, 1.0]])


def project_points(matrix: Floats, points: Floats) -> Floats:
    """Apply a homography to points (..., 2), or a camera matrix to points (..., 3)."""
    mapped = points @ matrix[:, :-1].T + matrix[:, -1]
    return np.asarray(mapped[..., :2] / mapped[..., 2:])


def homography_between(source: Floats, target: Floats) -> Floats:
    """The homography that takes four points to four others, each of shape (4, 2).

    The first point gets a positive depth.
    """

    def from_basis(points: Floats) -> Floats:
        """The homography from (1, 0, 0), (0, 1, 0), (0, 0, 1) and (1, 1, 1) to the points."""
        columns = np.vstack([points.T, np.ones(4)])
        return np.asarray(columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3]))

    matrix = from_basis(target) @ np.linalg.inv(from_basis(source))
    return np.asarray(matrix / (matrix[2] @ [*source[0], 1]))


def back_project(homography: Floats, pixels: Floats) -> Floats:
    """Map pixels (..., 2) back to the plane. Those on the horizon or above it become NaN."""
    inverse = np.linalg.inv(homography)
    mapped = pixels @ inverse[:, :2].T + inverse[:, 2]
    divisors = np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan)
    return np.asarray(mapped[..., :2] / divisors)
