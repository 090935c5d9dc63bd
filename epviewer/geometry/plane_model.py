"""The parameters of a camera and a plane, and how well they explain what is marked on the plane.

Points are complex numbers, x + iy. Image points are measured from the photo's centre in lengths of
its longer side. Points on the plane are in units of the camera's height, from the point under the
camera. `parameters` always has the shape (..., PARAMETER_COUNT), and points (..., n).
"""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats

# The columns of `parameters`. First the lens.
LOG_FOCAL = 0
PRINCIPAL_X = 1
PRINCIPAL_Y = 2
DISTORTION = 3  # radial
# The plane's normal, in stereographic coordinates.
TILT_X = 4
TILT_Y = 5
LOG_HEIGHT = 6  # of the camera, in metres
PLATE_BIAS = 7  # how far the plates as a set are from their stated size, as a logarithm
# The rectangle: its centre in the image, and its direction and size on the plane.
CENTRE_X = 8
CENTRE_Y = 9
ANGLE = 10
LOG_ASPECT = 11  # length over width
LOG_WIDTH = 12
PARAMETER_COUNT = 13

# A spread is a standard deviation.
CLICK_SPREAD = 0.0012  # of a marked point
TYPED_SIZE_SPREAD = 0.003  # of the logarithm of a typed size
PLATE_SPREAD = 0.15  # of the logarithm of one plate's diameter, about the set's
RIM_POINTS = 8
MIN_LENGTH = 1e-12  # added to a length, to keep its logarithm finite

_SPAN_SPREAD = 1.5 * CLICK_SPREAD  # of the distance between two marked points
_STUDENT_DEGREES = 4
_MIN_DESCENT = 1e-3  # of a ray, so that one at or above the horizon still meets the plane
_MIN_DEPTH = 1e-6
_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(RIM_POINTS) / RIM_POINTS)
_UNIT_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


@dataclass(frozen=True, eq=False)
class PlaneObservations:
    """What is marked on the plane: image points, and sizes in metres."""

    corners: Floats  # four or none, turning clockwise on the screen
    corner_spreads: Floats
    rims: Floats  # (plates, RIM_POINTS), evenly spaced around each ellipse
    rim_spreads: Floats  # how far from round each may look once it is rectified
    plate_diameter: float
    length: float | None
    width: float | None
    span: Floats  # two points or none
    span_length: float | None


def plane_axes(parameters: Floats) -> Floats:
    """The plane's two axes and its normal, which points away, in the camera's frame.

    They are the rows of an array of shape (..., 3, 3).
    """
    a = parameters[..., TILT_X]
    b = parameters[..., TILT_Y]
    rows = [
        [1 - a * a + b * b, -2 * a * b, -2 * a],
        [-2 * a * b, 1 + a * a - b * b, -2 * b],
        [2 * a, 2 * b, 1 - a * a - b * b],
    ]
    axes = np.array(rows) / (1 + a * a + b * b)
    return np.asarray(np.moveaxis(axes, (0, 1), (-2, -1)))


def principal_point(parameters: Floats) -> Floats:
    """Where the lens's axis meets the image, shape (..., 1)."""
    return np.asarray(parameters[..., [PRINCIPAL_X]] + 1j * parameters[..., [PRINCIPAL_Y]])


def undistort(parameters: Floats, points: Floats) -> Floats:
    """Where image points would be without the lens's radial distortion."""
    offsets = points - principal_point(parameters)
    return np.asarray(points - parameters[..., [DISTORTION]] * offsets * np.abs(offsets) ** 2)


def image_to_plane(parameters: Floats, points: Floats) -> Floats:
    """Map image points that have no distortion to the plane."""
    rays = (points - principal_point(parameters)) * np.exp(-parameters[..., [LOG_FOCAL]])
    axes = plane_axes(parameters)
    rotated_rays = (
        axes[..., :1] * rays.real[..., None, :]
        + axes[..., 1:2] * rays.imag[..., None, :]
        + axes[..., 2:]
    )
    x, y, descent = np.moveaxis(rotated_rays, -2, 0)
    return np.asarray((x + 1j * y) / np.maximum(descent, _MIN_DESCENT))


def plane_to_image(parameters: Floats, points: Floats) -> Floats:
    """Map points on the plane to the image, without distortion."""
    x_axis, y_axis, normal = np.moveaxis(plane_axes(parameters)[..., None], -3, 0)
    rays = x_axis * points.real[..., None, :] + normal + y_axis * points.imag[..., None, :]
    right, down, depth = np.moveaxis(rays, -2, 0)
    at_unit_depth = (right + 1j * down) / np.maximum(depth, _MIN_DEPTH)
    focal = np.exp(parameters[..., [LOG_FOCAL]])
    return np.asarray(principal_point(parameters) + at_unit_depth * focal)


def rectangle_centre(parameters: Floats) -> Floats:
    """The rectangle's centre on the plane, shape (..., 1)."""
    in_image = parameters[..., [CENTRE_X]] + 1j * parameters[..., [CENTRE_Y]]
    return image_to_plane(parameters, in_image)


def plane_distance(parameters: Floats, ends: Floats) -> Floats:
    """The distance on the plane between two marked image points, shape (..., 1)."""
    return np.asarray(np.abs(np.diff(image_to_plane(parameters, undistort(parameters, ends)))))


def residuals(
    parameters: Floats, observed: PlaneObservations, corner_spread_factors: Floats
) -> Floats:
    """The errors of all the observations, each in its own spreads, shape (..., residuals)."""
    parts: list[Floats] = [np.zeros((*parameters.shape[:-1], 0))]
    if len(observed.corners):
        parts += _corner_residuals(parameters, observed, corner_spread_factors)
        parts += _size_residuals(parameters, observed)
    if observed.span_length:
        parts.append(_span_residual(parameters, observed.span, observed.span_length))
    if len(observed.rims):
        parts.append(_plate_residuals(parameters, observed))
    return np.concatenate(parts, axis=-1)


def _corner_residuals(
    parameters: Floats, observed: PlaneObservations, spread_factors: Floats
) -> list[Floats]:
    aspect = np.exp(parameters[..., [LOG_ASPECT]])
    rectangle = _UNIT_SQUARE.real * aspect + 1j * _UNIT_SQUARE.imag
    scale_and_rotation = np.exp(parameters[..., [LOG_WIDTH]] + 1j * parameters[..., [ANGLE]])
    on_plane = rectangle_centre(parameters) + rectangle * scale_and_rotation
    errors = plane_to_image(parameters, on_plane) - undistort(parameters, observed.corners)
    errors /= spread_factors * observed.corner_spreads
    return [errors.real, errors.imag]


def _size_residuals(parameters: Floats, observed: PlaneObservations) -> list[Floats]:
    """The errors of the rectangle's width and length, for those that were typed."""
    log_width = parameters[..., [LOG_HEIGHT]] + parameters[..., [LOG_WIDTH]]  # now in metres
    parts = []
    if observed.width:
        parts.append((log_width - np.log(observed.width)) / TYPED_SIZE_SPREAD)
    if observed.length:
        log_length = log_width + parameters[..., [LOG_ASPECT]]
        parts.append((log_length - np.log(observed.length)) / TYPED_SIZE_SPREAD)
    return parts


def _span_residual(parameters: Floats, span: Floats, metres: float) -> Floats:
    distance = plane_distance(parameters, span)
    log_ratio = np.log(distance / metres + MIN_LENGTH) + parameters[..., [LOG_HEIGHT]]
    spread = np.hypot(TYPED_SIZE_SPREAD, _SPAN_SPREAD / np.abs(np.diff(span)))
    return np.asarray(log_ratio / spread)


def _plate_residuals(parameters: Floats, observed: PlaneObservations) -> Floats:
    """How far each plate, once rectified, is from being round and of the stated diameter."""
    on_plane = image_to_plane(parameters, undistort(parameters, observed.rims.ravel()))
    rims = on_plane.reshape(*parameters.shape[:-1], *observed.rims.shape)
    # An ellipse is the sum of two opposite circular motions, and a circle lacks the second.
    forward = (rims / _UNIT_CIRCLE).mean(axis=-1)
    backward = (rims * _UNIT_CIRCLE).mean(axis=-1)
    radii = np.abs(forward) + MIN_LENGTH
    ovality = 2 * backward * forward / radii**2 / observed.rim_spreads
    log_size_ratios = (
        np.log(2 * radii / observed.plate_diameter)
        + parameters[..., [LOG_HEIGHT]]
        - parameters[..., [PLATE_BIAS]]
    )
    errors = np.concatenate([ovality.real, ovality.imag, log_size_ratios / PLATE_SPREAD], axis=-1)
    return _heavy_tailed(errors)  # some plates are oval, and some are saucers


def _heavy_tailed(errors: Floats) -> Floats:
    """Shrink errors so that least squares on them maximises the likelihood of Student's t."""
    squares = (_STUDENT_DEGREES + 1) * np.log1p(errors**2 / _STUDENT_DEGREES)
    return np.asarray(np.sign(errors) * np.sqrt(squares))
