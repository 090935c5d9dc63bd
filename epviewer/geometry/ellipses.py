"""Ellipses as conics: fitting and perspective projection (appendix B)."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from epviewer.geometry.arrays import TINY, Floats
from epviewer.util.stored_names import stored_as

_MIN_SINGULAR_VALUE = 1e-9  # below it, five points do not determine one conic
_MIN_DISCRIMINANT = 1e-9  # below it, a conic is a parabola or a hyperbola
_FIT_RADIUS = 100  # to which points are scaled for OpenCV


@stored_as("Ellipse", x="x", y="y", major="major", minor="minor", angle="angle")
@dataclass(frozen=True)
class Ellipse:
    """An ellipse by its centre, its two radii and its direction."""

    x: float
    y: float
    major: float  # radii
    minor: float
    angle: float = 0.0  # radians from the x axis to the major axis

    @classmethod
    def from_conic(cls, conic: Floats) -> Self:
        """The ellipse of a symmetric 3 x 3 conic matrix. Raises ValueError if it is none."""
        quadratic = conic[:2, :2]
        linear = conic[:2, 2]
        if np.linalg.det(quadratic) <= 0:
            raise ValueError("the conic is not an ellipse")
        centre = -np.linalg.solve(quadratic, linear)
        # The eigenvalues give the radii only once the conic is -1 at the centre.
        value_at_centre = conic[2, 2] + linear @ centre
        eigenvalues, eigenvectors = np.linalg.eigh(quadratic / -value_at_centre)
        if eigenvalues[0] <= 0:
            raise ValueError("the conic has no real points")
        major, minor = eigenvalues**-0.5
        angle = np.arctan2(eigenvectors[1, 0], eigenvectors[0, 0]) % np.pi
        return cls(
            x=float(centre[0]),
            y=float(centre[1]),
            major=float(major),
            minor=float(minor),
            angle=float(angle),
        )

    @classmethod
    def from_five_points(cls, points: Floats) -> Self:
        """The one conic through five points, shape (5, 2). Raises ValueError if no ellipse."""
        mean = points.mean(axis=0)
        scale = max(np.abs(points - mean).max(), TINY)
        x, y = ((points - mean) / scale).T
        # The conic is a x^2 + b x y + c y^2 + d x + e y + f = 0.
        terms = np.column_stack([x * x, x * y, y * y, x, y, np.ones_like(x)])
        _, singular_values, singular_vectors = np.linalg.svd(terms)
        a, b, c, d, e, f = singular_vectors[-1]
        if singular_values[-1] < _MIN_SINGULAR_VALUE or 4 * a * c - b * b < _MIN_DISCRIMINANT:
            raise ValueError("no ellipse passes through these five points")
        normalised = cls.from_conic(np.array([[2 * a, b, d], [b, 2 * c, e], [d, e, 2 * f]]))
        centre_x, centre_y = (np.array([normalised.x, normalised.y]) * scale + mean).tolist()
        return cls(
            x=centre_x,
            y=centre_y,
            major=normalised.major * scale,
            minor=normalised.minor * scale,
            angle=normalised.angle,
        )

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """The direct least-squares ellipse through five or more points, shape (n, 2)."""
        if len(points) < 5 or np.linalg.matrix_rank(points - points[0]) < 2:
            raise ValueError("an ellipse needs five points that are not on one line")
        # OpenCV works in float32, with thresholds that expect the size of an image.
        mean = points.mean(axis=0)
        gain = _FIT_RADIUS / np.abs(points - mean).max()
        scaled_points = ((points - mean) * gain).astype(np.float32)
        centre, sides, degrees = cv2.fitEllipseDirect(scaled_points)
        x, y = np.array(centre) / gain + mean
        if sides[1] > sides[0]:  # OpenCV's angle is that of the first side
            degrees += 90
        angle = np.radians(degrees) % np.pi
        return cls(x=x, y=y, major=max(sides) / 2 / gain, minor=min(sides) / 2 / gain, angle=angle)

    @property
    def centre(self) -> Floats:
        return np.array([self.x, self.y])

    @property
    def from_unit_circle(self) -> Floats:
        """The 3 x 3 affine map that takes the unit circle to this ellipse."""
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
        """The smallest box around it: x0, y0, x1, y1."""
        half_sides = np.linalg.norm(self.from_unit_circle[:2, :2], axis=1)
        return np.concatenate([self.centre - half_sides, self.centre + half_sides])

    def radii_of(self, points: Floats) -> Floats:
        """How far points (..., 2) are from its centre, in radii: 1 for one on the rim."""
        to_circle = np.linalg.inv(self.from_unit_circle[:2, :2])
        return np.asarray(np.linalg.norm((points - self.centre) @ to_circle.T, axis=-1))

    def rim_points(self, count: int = 32) -> Floats:
        """Points on the rim, at even steps of its parameter, shape (count, 2)."""
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        on_circle = np.column_stack([np.cos(angles), np.sin(angles), np.ones(count)])
        return np.asarray(on_circle @ self.from_unit_circle[:2].T)

    def project(self, homography: Floats) -> Self:
        """Its exact image under a homography (appendix B).

        Raises ValueError unless all of it is in front of the camera.
        """
        from_circle = homography @ self.from_unit_circle
        if from_circle[2, 2] <= np.hypot(*from_circle[2, :2]):
            raise ValueError("the ellipse reaches behind the camera")
        to_circle = np.linalg.inv(from_circle)
        return self.from_conic(to_circle.T @ np.diag([1.0, 1.0, -1.0]) @ to_circle)
