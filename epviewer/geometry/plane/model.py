"""The parameters of a camera and a plane, and the maps between the image and the plane.

Points are complex numbers, x + iy. Image points are measured from the photo's centre in lengths of
its longer side. Points on the plane are in units of the camera's height, from the point under the
camera. `parameters` always has the shape (..., PARAMETER_COUNT), and points (..., n). A spread is
a standard deviation.
"""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame

# The columns of `parameters`. First the lens.
LOG_FOCAL = 0
PRINCIPAL_X = 1
PRINCIPAL_Y = 2
DISTORTION = 3  # radial
# The plane's normal, in stereographic coordinates.
TILT_X = 4
TILT_Y = 5
LOG_HEIGHT = 6  # of the camera, in metres
# Directions on the plane.
ANGLE = 7  # of the table's sides, or the marked rectangle's
ROOM_ANGLE = 8  # of a second set of lines, since a table need not be square to the room
# The marked rectangle: its centre in the image, and its size on the plane.
CENTRE_X = 9
CENTRE_Y = 10
LOG_ASPECT = 11  # length over width
LOG_WIDTH = 12
# What a hypothesis assumes. These two are never fitted.
CORNER_SPREAD_FACTOR = 13
LINE_TRUST = 14  # 1, or 0 if the photo's straight lines mean nothing
# How far this photo's objects are from their usual sizes, as logarithms. One set is laid with
# like objects, so their sizes agree with one another better than with any catalogue.
PLATE_BIASES = (15, 16, 17, 18)  # for each size of plate
KIND_BIASES = ((19, 20), (21, 22), (23, 24), (25, 26))  # for other kinds: in length, in height
RIM_THICKNESS = 27  # what the undersides of plates add to the minor axes of their outlines
PARAMETER_COUNT = 28

VIEW = (LOG_FOCAL, PRINCIPAL_X, PRINCIPAL_Y, TILT_X, TILT_Y)  # which fix the plane but for scale

CLICK_SPREAD = 0.0012  # of a marked point
MIN_LENGTH = 1e-12  # added to a length, to keep its logarithm finite
MIN_DESCENT = 1e-3  # of a ray, so that one at or above the horizon still meets the plane
_MIN_DEPTH = 1e-6
_IDENTITY = np.eye(3)


def to_image_points(pixels: Floats, frame: Frame) -> Floats:
    """Pixels (..., 2) as image points."""
    return np.asarray((pixels - (frame.width / 2, frame.height / 2)) @ [1, 1j] / frame.long_side)


def plane_axes(parameters: Floats) -> Floats:
    """The plane's two axes and its normal, which points away, in the camera's frame.

    They are the rows of an array of shape (..., 3, 3).
    """
    a = parameters[..., TILT_X]
    b = parameters[..., TILT_Y]
    # The reflection in a plane whose normal is (a, b, 1), with the last axis reversed.
    mirror = np.stack([a, b, np.ones_like(a)], axis=-1)
    scaled = mirror * (2 / (1 + a * a + b * b))[..., None]
    axes = _IDENTITY - mirror[..., None] * scaled[..., None, :]
    axes[..., 2, :] *= -1
    return np.asarray(axes)


def plane_normal(parameters: Floats) -> tuple[Floats, Floats]:
    """The normal's part across the line of sight, as x + iy, and its part along it.

    Both have shape (..., 1).
    """
    tilt = parameters[..., TILT_X, None] + 1j * parameters[..., TILT_Y, None]
    scale = 2 / (1 + tilt.real**2 + tilt.imag**2)
    return tilt * scale, scale - 1


def tilt_of(normals: Floats) -> Floats:
    """TILT_X and TILT_Y for unit normals of shape (..., 3)."""
    return np.asarray(normals[..., :2] / (1 + normals[..., 2:]))


def principal_point(parameters: Floats) -> Floats:
    """Where the lens's axis meets the image, shape (..., 1)."""
    return np.asarray(parameters[..., PRINCIPAL_X, None] + 1j * parameters[..., PRINCIPAL_Y, None])


def undistort(parameters: Floats, points: Floats) -> Floats:
    """Where image points would be without the lens's radial distortion."""
    offsets = points - principal_point(parameters)
    return np.asarray(points - parameters[..., DISTORTION, None] * offsets * np.abs(offsets) ** 2)


def rays_through(parameters: Floats, points: Floats) -> Floats:
    """Where the rays through image points are at a depth of 1."""
    focal = np.exp(parameters[..., LOG_FOCAL, None])
    return np.asarray((points - principal_point(parameters)) / focal)


def descents(parameters: Floats, rays: Floats) -> Floats:
    """How far rays drop towards the plane in a depth of 1. It is negative above the horizon."""
    across, along = plane_normal(parameters)
    return np.asarray(across.real * rays.real + across.imag * rays.imag + along)


def image_to_plane(parameters: Floats, points: Floats) -> Floats:
    """Map image points that have no distortion to the plane."""
    rays = rays_through(parameters, points)
    # The first two of `plane_axes`, applied to the rays.
    tilt = parameters[..., TILT_X, None] + 1j * parameters[..., TILT_Y, None]
    level = (rays - tilt**2 * rays.conj() - 2 * tilt) / (1 + tilt.real**2 + tilt.imag**2)
    return np.asarray(level / np.maximum(descents(parameters, rays), MIN_DESCENT))


def plane_to_image(parameters: Floats, points: Floats) -> Floats:
    """Map points on the plane to the image, without distortion."""
    x_axis, y_axis, normal = np.moveaxis(plane_axes(parameters)[..., None], -3, 0)
    rays = x_axis * points.real[..., None, :] + normal + y_axis * points.imag[..., None, :]
    right, down, depth = np.moveaxis(rays, -2, 0)
    at_unit_depth = (right + 1j * down) / np.maximum(depth, _MIN_DEPTH)
    focal = np.exp(parameters[..., LOG_FOCAL, None])
    return np.asarray(principal_point(parameters) + at_unit_depth * focal)


def rectangle_centre(parameters: Floats) -> Floats:
    """The rectangle's centre on the plane, shape (..., 1)."""
    in_image = parameters[..., CENTRE_X, None] + 1j * parameters[..., CENTRE_Y, None]
    return image_to_plane(parameters, in_image)


def log_metres_between(parameters: Floats, ends: Floats) -> Floats:
    """The logarithm of the distance on the plane between two image points, shape (..., 1)."""
    distance = np.abs(np.diff(image_to_plane(parameters, undistort(parameters, ends))))
    return np.asarray(np.log(distance + MIN_LENGTH) + parameters[..., LOG_HEIGHT, None])
