"""Compiled twins of `geometry`'s camera and solids, for the chain's inner loop."""

import math

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.mrf.state import ANGLE, CATEGORY, LOG_SIZE, X0, X1, Y0, Y1, X, Y

MIN_VISIBLE_SHARE = 0.25  # with less of its box in the photo, nobody would label an object


@inline_kernel
def set_projection_matrix(matrix: Floats, camera: Floats, view: Floats) -> None:
    """The same as `priors.camera.camera_from(camera, view).matrix`."""
    distance = camera[0]
    azimuth = camera[1]
    height = camera[2]
    yaw = azimuth + math.pi + camera[3]
    pitch = math.atan2(height, distance) + camera[4]
    sy = math.sin(yaw)
    cy = math.cos(yaw)
    sp = math.sin(pitch)
    cp = math.cos(pitch)
    sr = math.sin(camera[5])
    cr = math.cos(camera[5])
    forward = (cp * cy, cp * sy, -sp)
    right = (sy, -cy, 0.0)
    down = (-sp * cy, -sp * sy, -cp)
    wide, high = view[2] - view[0], view[3] - view[1]
    focal = camera[6] * max(wide, high)
    x0 = view[0] + camera[7] * wide
    y0 = view[1] + camera[8] * high
    for k in range(3):
        matrix[0, k] = focal * (cr * right[k] + sr * down[k]) + x0 * forward[k]
        matrix[1, k] = focal * (cr * down[k] - sr * right[k]) + y0 * forward[k]
        matrix[2, k] = forward[k]
    x, y = distance * math.cos(azimuth), distance * math.sin(azimuth)
    for k in range(3):
        matrix[k, 3] = -(matrix[k, 0] * x + matrix[k, 1] * y + matrix[k, 2] * height)


@inline_kernel
def _extent(u: float, v: float, c: float, wu: float, wv: float, wc: float) -> tuple[float, float]:
    """The range of (u cos t + v sin t + c) / (wu cos t + wv sin t + wc), from the dual conic."""
    lower = 1 / (wc * wc - wu * wu - wv * wv)
    mixed = c * wc - u * wu - v * wv
    reach = math.sqrt(max(mixed * mixed * lower * lower - (c * c - u * u - v * v) * lower, 0.0))
    return mixed * lower - reach, mixed * lower + reach


@inline_kernel
def project_object_box(objects: Floats, row: int, m: Floats, shapes: Floats, view: Floats) -> None:
    """Project an object and clip it to the photo. One that is not seen gets a box of zeros."""
    objects[row, X0] = objects[row, Y0] = objects[row, X1] = objects[row, Y1] = 0.0
    category = int(objects[row, CATEGORY])
    size = math.exp(objects[row, LOG_SIZE])
    a = size * shapes[category, 0]
    b = size * shapes[category, 1]
    top = size * shapes[category, 2]
    cos, sin = 1.0, 0.0
    if a != b:
        cos, sin = math.cos(objects[row, ANGLE]), math.sin(objects[row, ANGLE])
    xu = a * (m[0, 0] * cos + m[0, 1] * sin)
    xv = b * (m[0, 1] * cos - m[0, 0] * sin)
    yu = a * (m[1, 0] * cos + m[1, 1] * sin)
    yv = b * (m[1, 1] * cos - m[1, 0] * sin)
    wu = a * (m[2, 0] * cos + m[2, 1] * sin)
    wv = b * (m[2, 1] * cos - m[2, 0] * sin)
    x, y = objects[row, X], objects[row, Y]
    x0, y0, x1, y1 = math.inf, math.inf, -math.inf, -math.inf
    for face in range(2):
        z = face * top
        wc = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
        if wc <= 0 or wc * wc <= wu * wu + wv * wv:
            return
        low, high = _extent(xu, xv, m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3], wu, wv, wc)
        x0, x1 = min(x0, low), max(x1, high)
        low, high = _extent(yu, yv, m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3], wu, wv, wc)
        y0, y1 = min(y0, low), max(y1, high)
    whole = (x1 - x0) * (y1 - y0)
    x0, y0, x1, y1 = max(x0, view[0]), max(y0, view[1]), min(x1, view[2]), min(y1, view[3])
    if x1 > x0 and y1 > y0 and (x1 - x0) * (y1 - y0) >= MIN_VISIBLE_SHARE * whole:
        objects[row, X0] = x0
        objects[row, Y0] = y0
        objects[row, X1] = x1
        objects[row, Y1] = y1


@inline_kernel
def photo_edge_on_table(m: Floats, view: Floats, edge: int) -> tuple[float, float, float]:
    """One of the photo's four edges as a line on the table, positive on the side that is seen."""
    axis = edge % 2
    sign = 1.0 if edge < 2 else -1.0
    at = view[edge]
    return (
        sign * (m[axis, 0] - at * m[2, 0]),
        sign * (m[axis, 1] - at * m[2, 1]),
        sign * (m[axis, 3] - at * m[2, 3]),
    )
