"""A camera's parameters inside kernels: their order, their prior and the size of their moves."""

import math

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel

# The order is that of `priors.camera`.
CAMERA_DISTANCE, CAMERA_AZIMUTH, CAMERA_HEIGHT = range(3)
CAMERA_YAW, CAMERA_PITCH, CAMERA_ROLL = range(3, 6)
CAMERA_FOCAL, CAMERA_PRINCIPAL_X, CAMERA_PRINCIPAL_Y = range(6, 9)
CAMERA_STEP_SIZES = (0.1, 0.15, 0.06, 0.08, 0.06, 0.04, 0.1, 0.04, 0.04)  # for each parameter


@inline_kernel
def camera_log_prior(camera: Floats, prior: Floats) -> float:
    """The log density of a camera's parameters, up to a constant.

    `prior` is as `PhotoConstants.camera_prior`: a von Mises or a scaled beta for each.
    """
    total = 0.0
    for parameter in range(len(camera)):
        if math.isnan(prior[parameter, 2]):
            total += prior[parameter, 1] * math.cos(camera[parameter] - prior[parameter, 0])
        else:
            fraction = (camera[parameter] - prior[parameter, 0]) / (
                prior[parameter, 1] - prior[parameter, 0]
            )
            if not 0 < fraction < 1:
                return -math.inf
            total += (prior[parameter, 2] - 1) * math.log(fraction) + (
                prior[parameter, 3] - 1
            ) * math.log1p(-fraction)
    return total
