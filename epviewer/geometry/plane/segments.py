"""Segments of the image whose directions are evidence, and their vanishing points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane import model
from epviewer.geometry.plane.model import LOG_FOCAL, PRINCIPAL_X, PRINCIPAL_Y
from epviewer.geometry.plane.terms import peak_density

_STRAY_DENSITY = 1 / np.pi  # of the direction of a segment that may point anywhere
_MIN_SQUARED_DISTANCE = 1e-6  # from a segment's middle to a vanishing point


@dataclass(frozen=True, eq=False)
class Segments:
    """Segments in `model`'s image points."""

    ends: Floats  # (segments, 2)
    spreads: Floats  # of each one's direction, in radians
    weights: Floats  # how much each counts

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def peaks(self) -> Floats:
        """How much likelier each is than a stray, if it points right at its vanishing point."""
        return peak_density(self.spreads) / _STRAY_DENSITY

    @cached_property
    def _local_axes(self) -> Floats:
        """Takes a homogeneous point to its offsets along and across each segment, (2, 3, n)."""
        middles = self.ends.mean(axis=1)
        along = np.exp(1j * np.angle(self.ends[:, 1] - self.ends[:, 0]))
        axes = [[axis.real, axis.imag, -(middles / axis).real] for axis in (along, 1j * along)]
        return np.array(axes)

    def misses(self, vanishing_points: Floats) -> Floats:
        """The sine of the angle by which each segment misses each homogeneous point (..., 3).

        The shape is (..., segments).
        """
        flat = vanishing_points.reshape(-1, 3)
        along, across = flat @ self._local_axes.astype(flat.dtype)
        sines = across / np.sqrt(along * along + across * across + _MIN_SQUARED_DISTANCE)
        return np.asarray(sines.reshape(*vanishing_points.shape[:-1], len(self.ends)))


def vanishing_points(parameters: Floats, angle_columns: tuple[int, ...]) -> Floats:
    """Where lines meet in the image, as homogeneous points of shape (..., 1 + 2 * angles, 3).

    First the upright ones. Then, for each angle, the level ones along it and across it.
    """
    axes = model.plane_axes(parameters)
    directions = [axes[..., 2, :]]
    for column in angle_columns:
        cos = np.cos(parameters[..., column, None])
        sin = np.sin(parameters[..., column, None])
        directions.append(cos * axes[..., 0, :] + sin * axes[..., 1, :])
        directions.append(cos * axes[..., 1, :] - sin * axes[..., 0, :])
    points = np.stack(directions, axis=-2)
    focal = np.exp(parameters[..., LOG_FOCAL, None, None])
    principal = parameters[..., None, [PRINCIPAL_X, PRINCIPAL_Y]]
    points[..., :2] = focal * points[..., :2] + principal * points[..., 2:]
    return points
