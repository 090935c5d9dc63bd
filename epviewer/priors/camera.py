"""The camera prior (section 3.5), in yaw, pitch and roll.

A camera is a vector of independent parameters, in the order of `CameraPrior`'s fields. Its angles
are measured from those of a level camera that looks at the table's centre, which the azimuth
keeps defined even straight overhead.
"""

from dataclasses import dataclass, fields

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.plane.lenses import LensPrior
from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.util.stored_names import stored_as


@stored_as(
    "CameraPrior",
    distance="distance",
    azimuth="azimuth",
    height="height",
    yaw="yaw",
    pitch="pitch",
    roll="roll",
    focal="focal",
    principal_x="principal_x",
    principal_y="principal_y",
)
@dataclass(frozen=True)
class CameraPrior:
    """One distribution for each of a camera's nine parameters."""

    distance: ScaledBeta  # metres from the table's centre, along the table
    azimuth: VonMises
    height: ScaledBeta  # metres above the table
    yaw: VonMises
    pitch: VonMises
    roll: VonMises
    focal: ScaledBeta  # in lengths of the photo's longer side
    principal_x: ScaledBeta  # as a fraction of the photo's width
    principal_y: ScaledBeta

    @property
    def distributions(self) -> list[ScaledBeta | VonMises]:
        """The fields, in the order of the parameters."""
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def lens_prior(self) -> LensPrior:
        """The part of this prior that calibration uses."""
        roll_spread = max(self.roll.concentration, 1) ** -0.5
        return LensPrior(focal_density=self.focal.density, roll_spread=roll_spread)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Draw cameras' parameters, shape (count, 9)."""
        columns = [distribution.sample(rng, count) for distribution in self.distributions]
        return np.column_stack(columns)


def camera_from_parameters(parameters: Floats, view: Floats) -> Camera:
    """The camera that takes a photo which fills the box `view`, in the units of that box."""
    distance, azimuth, height, yaw, pitch, roll, focal, principal_x, principal_y = (
        parameters.tolist()
    )
    x0, y0, x1, y1 = view.tolist()
    return Camera(
        position=(distance * np.cos(azimuth), distance * np.sin(azimuth), height),
        yaw=azimuth + np.pi + yaw,
        pitch=np.arctan2(height, distance) + pitch,
        roll=roll,
        focal=focal * max(x1 - x0, y1 - y0),
        principal=(x0 + principal_x * (x1 - x0), y0 + principal_y * (y1 - y0)),
    )


def camera_to_parameters(camera: Camera, view: Floats) -> Floats:
    """The inverse of `camera_from_parameters`."""
    x, y, height = camera.position
    x0, y0, x1, y1 = view.tolist()
    distance = np.hypot(x, y)
    azimuth = np.arctan2(y, x)
    yaw = camera.yaw - azimuth - np.pi
    pitch = camera.pitch - np.arctan2(height, distance)
    focal = camera.focal / max(x1 - x0, y1 - y0)
    principal_x = (camera.principal[0] - x0) / (x1 - x0)
    principal_y = (camera.principal[1] - y0) / (y1 - y0)
    return np.array(
        [distance, azimuth, height, yaw, pitch, camera.roll, focal, principal_x, principal_y]
    )
