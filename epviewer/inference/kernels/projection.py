"""Compiled versions of `geometry`'s camera and solids, for the chains' inner loops."""

import math

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.camera import (
    CAMERA_AZIMUTH,
    CAMERA_DISTANCE,
    CAMERA_FOCAL,
    CAMERA_HEIGHT,
    CAMERA_PITCH,
    CAMERA_PRINCIPAL_X,
    CAMERA_PRINCIPAL_Y,
    CAMERA_ROLL,
    CAMERA_YAW,
)
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.state import (
    ANGLE,
    CATEGORY,
    HALF_LENGTH,
    HALF_WIDTH,
    HEIGHT,
    LOG_SIZE,
    X0,
    X1,
    Y0,
    Y1,
    X,
    Y,
)

MIN_VISIBLE_SHARE = 0.25  # with less of its box in the photo, nobody would label an object


@inline_kernel
def set_projection_matrix(projection: Floats, camera: Floats, photo_box: Floats) -> None:
    """Write a camera's 3 x 4 matrix into the first rows of `projection`.

    It equals `priors.camera.camera_from_parameters(camera, photo_box).matrix`.
    """
    distance = camera[CAMERA_DISTANCE]
    azimuth = camera[CAMERA_AZIMUTH]
    height = camera[CAMERA_HEIGHT]
    yaw = azimuth + math.pi + camera[CAMERA_YAW]
    pitch = math.atan2(height, distance) + camera[CAMERA_PITCH]
    sin_yaw = math.sin(yaw)
    cos_yaw = math.cos(yaw)
    sin_pitch = math.sin(pitch)
    cos_pitch = math.cos(pitch)
    sin_roll = math.sin(camera[CAMERA_ROLL])
    cos_roll = math.cos(camera[CAMERA_ROLL])
    forward = (cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch)
    right = (sin_yaw, -cos_yaw, 0.0)
    down = (-sin_pitch * cos_yaw, -sin_pitch * sin_yaw, -cos_pitch)
    photo_width, photo_height = photo_box[2] - photo_box[0], photo_box[3] - photo_box[1]
    focal = camera[CAMERA_FOCAL] * max(photo_width, photo_height)
    principal_x = photo_box[0] + camera[CAMERA_PRINCIPAL_X] * photo_width
    principal_y = photo_box[1] + camera[CAMERA_PRINCIPAL_Y] * photo_height
    for axis in range(3):
        projection[0, axis] = (
            focal * (cos_roll * right[axis] + sin_roll * down[axis]) + principal_x * forward[axis]
        )
        projection[1, axis] = (
            focal * (cos_roll * down[axis] - sin_roll * right[axis]) + principal_y * forward[axis]
        )
        projection[2, axis] = forward[axis]
    x, y = distance * math.cos(azimuth), distance * math.sin(azimuth)
    for axis in range(3):
        projection[axis, 3] = -(
            projection[axis, 0] * x + projection[axis, 1] * y + projection[axis, 2] * height
        )


@inline_kernel
def _ellipse_extent(
    u: float, v: float, c: float, wu: float, wv: float, wc: float
) -> tuple[float, float]:
    """The range of (u cos t + v sin t + c) / (wu cos t + wv sin t + wc), from the dual conic."""
    inverse_denominator = 1 / (wc * wc - wu * wu - wv * wv)
    mixed = c * wc - u * wu - v * wv
    half_range = math.sqrt(
        max(
            mixed * mixed * inverse_denominator * inverse_denominator
            - (c * c - u * u - v * v) * inverse_denominator,
            0.0,
        )
    )
    return mixed * inverse_denominator - half_range, mixed * inverse_denominator + half_range


@inline_kernel
def project_object_box(
    objects: Floats, row: int, projection: Floats, category_sizes: Floats, photo_box: Floats
) -> None:
    """Set an object's box by projecting it and clipping it to the photo.

    The object is an elliptic cylinder. One that is not seen gets a box of zeros.
    """
    objects[row, X0] = objects[row, Y0] = objects[row, X1] = objects[row, Y1] = 0.0
    category = int(objects[row, CATEGORY])
    size = math.exp(objects[row, LOG_SIZE])
    half_length = size * category_sizes[category, HALF_LENGTH]
    half_width = size * category_sizes[category, HALF_WIDTH]
    height = size * category_sizes[category, HEIGHT]
    cos, sin = 1.0, 0.0
    if half_length != half_width:
        cos, sin = math.cos(objects[row, ANGLE]), math.sin(objects[row, ANGLE])
    # How the homogeneous x, y and w change along the footprint's two half axes, u and v.
    xu = half_length * (projection[0, 0] * cos + projection[0, 1] * sin)
    xv = half_width * (projection[0, 1] * cos - projection[0, 0] * sin)
    yu = half_length * (projection[1, 0] * cos + projection[1, 1] * sin)
    yv = half_width * (projection[1, 1] * cos - projection[1, 0] * sin)
    wu = half_length * (projection[2, 0] * cos + projection[2, 1] * sin)
    wv = half_width * (projection[2, 1] * cos - projection[2, 0] * sin)
    x, y = objects[row, X], objects[row, Y]
    x0 = y0 = math.inf
    x1 = y1 = -math.inf
    for face in range(2):  # the bottom, then the top
        z = face * height
        wc = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
        if wc <= 0 or wc * wc <= wu * wu + wv * wv:  # not wholly in front of the camera
            return
        xc = projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]
        low, high = _ellipse_extent(xu, xv, xc, wu, wv, wc)
        x0, x1 = min(x0, low), max(x1, high)
        yc = projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]
        low, high = _ellipse_extent(yu, yv, yc, wu, wv, wc)
        y0, y1 = min(y0, low), max(y1, high)
    whole_area = (x1 - x0) * (y1 - y0)
    x0, y0 = max(x0, photo_box[0]), max(y0, photo_box[1])
    x1, y1 = min(x1, photo_box[2]), min(y1, photo_box[3])
    if x1 > x0 and y1 > y0 and (x1 - x0) * (y1 - y0) >= MIN_VISIBLE_SHARE * whole_area:
        objects[row, X0] = x0
        objects[row, Y0] = y0
        objects[row, X1] = x1
        objects[row, Y1] = y1


@inline_kernel
def photo_edge_on_table(
    projection: Floats, photo_box: Floats, edge: int
) -> tuple[float, float, float]:
    """One of the photo's four edges as a line a x + b y + c, positive where the table is seen."""
    axis = edge % 2
    sign = 1.0 if edge < 2 else -1.0
    position = photo_box[edge]
    return (
        sign * (projection[axis, 0] - position * projection[2, 0]),
        sign * (projection[axis, 1] - position * projection[2, 1]),
        sign * (projection[axis, 3] - position * projection[2, 3]),
    )
