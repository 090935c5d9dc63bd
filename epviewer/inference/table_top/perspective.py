"""Whether some ordinary camera could see a table's top with a given outline."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.frame import Frame

# The costs are in the units of an outline's merit.
SKEW_COST = 0.04  # at most, for each pair of sides that are neither square nor opposite
ELEVATION_COST = 0.02  # for a foreshortening that is e times the plates', or as many times less
_SKEW_TOLERANCE = np.radians(25)
_SINES = np.array([0.13, 0.17, 0.22, 0.28, 0.35, 0.44, 0.55, 0.68, 0.82, 0.97])  # of the elevation
_FOCALS = (0.75, 1.2, 2.2)  # in lengths of the photo's longer side


@dataclass(frozen=True, eq=False)
class Viewpoints:
    """A few level cameras that stand for all. They differ in focal length and in elevation."""

    homographies: Floats  # (k, 3, 3): from the table's plane to the rays' stretched plane
    costs: Floats  # (k,): how ill each fits the plates
    foreshortening: float | None  # of the plates

    @classmethod
    def around(cls, from_pixels: Floats, frame: Frame, foreshortening: float | None) -> Self:
        """For a top about the origin of the plane to which `from_pixels` (3 x 3) leads."""
        centre_y = np.linalg.inv(from_pixels)[1, 2]
        homographies = []
        costs = []
        for focal_ratio, sine in itertools.product(_FOCALS, _SINES):
            focal = focal_ratio * frame.long_side
            camera = Camera(
                position=(0.0, 0.0, 1.0),
                yaw=0.0,
                pitch=np.arcsin(sine) - np.arctan2(centre_y - frame.height / 2, focal),
                roll=0.0,
                focal=focal,
                principal=(frame.width / 2, frame.height / 2),
            )
            homographies.append(from_pixels @ camera.homography())
            costs.append(ELEVATION_COST * np.log(sine / (foreshortening or sine)) ** 2)
        return cls(np.array(homographies), np.array(costs), foreshortening)

    def bearings(self, sides: Floats) -> Floats:
        """The angle (n, k) on the table of each side (n, 2), the line where side . point = 1."""
        normals = np.tensordot(sides, self.homographies[:, :2, :2], (1, 1))
        normals -= self.homographies[:, 2, :2]
        return np.asarray(np.arctan2(normals[..., 1], normals[..., 0]))

    def rectangle_costs(self, bearings: Floats, other_bearings: Floats) -> Floats:
        """The cost, under the best camera, of each side (n, k) joined to the others (m, k)."""
        costs = self.costs + _skew_costs(bearings[:, None] - other_bearings).sum(axis=1)
        for first, second in itertools.combinations(other_bearings, 2):
            costs += _skew_costs(first - second)
        return np.asarray(costs.min(axis=1))


def _skew_costs(turns: Floats) -> Floats:
    turns = np.abs((turns + np.pi) % (2 * np.pi) - np.pi)
    errors = np.minimum(np.abs(turns - np.pi / 2), np.pi - turns) / _SKEW_TOLERANCE
    return np.asarray(SKEW_COST * errors**2 / (1 + errors**2 / 2))
