"""Ellipses as conics: fitting and perspective projection (appendix B)."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.util.stored_names import stored_as


@stored_as("Ellipse", x="x", y="y", major="major", minor="minor", angle="angle")
@dataclass(frozen=True)
class Ellipse:
    x: float
    y: float
    major: float  # radii
    minor: float
    angle: float = 0.0  # radians from the x axis to the major axis

    @classmethod
    def from_conic(cls, conic: Floats) -> Self:
        """Raises ValueError for a conic that is no ellipse."""
        quadratic = conic[:2, :2]
        linear = conic[:2, 2]
        if np.linalg.det(quadratic) <= 0:
            raise ValueError("the conic is not an ellipse")
        centre = -np.linalg.solve(quadratic, linear)
        # The eigenvalues give the radii only once the conic is -1 at the centre.
        values, vectors = np.linalg.eigh(quadratic / -(conic[2, 2] + linear @ centre))
        if values[0] <= 0:
            raise ValueError("the conic has no real points")
        major, minor = values**-0.5
        angle = np.arctan2(vectors[1, 0], vectors[0, 0]) % np.pi
        return cls(float(centre[0]), float(centre[1]), float(major), float(minor), float(angle))

    @classmethod
    def from_five_points(cls, points: Floats) -> Self:
        """The one conic through five points. Raises ValueError if that is no ellipse."""
        mean = points.mean(axis=0)
        reach = max(np.abs(points - mean).max(), 1e-300)
        x, y = ((points - mean) / reach).T
        _, values, vectors = np.linalg.svd(np.column_stack([x * x, x * y, y * y, x, y, x**0]))
        a, b, c, d, e, f = vectors[-1]
        if values[-1] < 1e-9 or 4 * a * c - b * b < 1e-9:
            raise ValueError("no ellipse passes through these five points")
        unit = cls.from_conic(np.array([[2 * a, b, d], [b, 2 * c, e], [d, e, 2 * f]]))
        centre_x, centre_y = (np.array([unit.x, unit.y]) * reach + mean).tolist()
        return cls(centre_x, centre_y, unit.major * reach, unit.minor * reach, unit.angle)

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """The direct least-squares ellipse through five or more points, shape (n, 2)."""
        if len(points) < 5 or np.linalg.matrix_rank(points - points[0]) < 2:
            raise ValueError("an ellipse needs five points that are not on one line")
        # OpenCV works in float32, with thresholds that expect the size of an image.
        mean = points.mean(axis=0)
        gain = 100 / np.abs(points - mean).max()
        centre, sides, degrees = cv2.fitEllipseDirect(((points - mean) * gain).astype(np.float32))
        x, y = np.array(centre) / gain + mean
        angle = np.radians(degrees + 90 * (sides[1] > sides[0])) % np.pi
        return cls(x, y, max(sides) / 2 / gain, min(sides) / 2 / gain, angle)

    @property
    def from_unit_circle(self) -> Floats:
        """The affine map that takes the unit circle to this ellipse."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array(
            [
                [self.major * cos, -self.minor * sin, self.x],
                [self.major * sin, self.minor * cos, self.y],
                [0.0, 0.0, 1.0],
            ]
        )

    @property
    def box(self) -> Floats:
        reach = np.linalg.norm(self.from_unit_circle[:2, :2], axis=1)
        centre = np.array([self.x, self.y])
        return np.concatenate([centre - reach, centre + reach])

    def rim_points(self, count: int = 32) -> Floats:
        turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.asarray(
            np.column_stack([np.cos(turn), np.sin(turn), np.ones(count)])
            @ self.from_unit_circle[:2].T
        )

    def project(self, homography: Floats) -> Self:
        """The exact image. Raises ValueError unless all of it is in front of the camera."""
        from_circle = homography @ self.from_unit_circle
        if from_circle[2, 2] <= np.hypot(*from_circle[2, :2]):
            raise ValueError("the ellipse reaches behind the camera")
        to_circle = np.linalg.inv(from_circle)
        return self.from_conic(to_circle.T @ np.diag([1.0, 1.0, -1.0]) @ to_circle)
