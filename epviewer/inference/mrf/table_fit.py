"""How well a table and a camera explain the detected outline and size (section 5.1.3)."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.camera import (
    CAMERA_DISTANCE,
    CAMERA_FOCAL,
    CAMERA_HEIGHT,
    CAMERA_STEP_SIZES,
    camera_log_prior,
)
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.polygons import clip_to_half_plane, polygon_area
from epviewer.inference.kernels.projection import photo_edge_on_table, set_projection_matrix
from epviewer.inference.kernels.state import PhotoConstants, allocate_clip_buffer

# The threshold of eq. 5.4 becomes a likelihood, so that answers can outweigh a poor outline. A
# table that misses part of the outline can explain no object there, so that costs more than
# spilling over it.
MISSED_COST = 30.0
SPILLED_COST = 20.0
TABLE_LOG_SIZE_STD = 0.5  # of the logarithm of the estimated size about the true one
MAX_MISFIT = 1e3
TABLE_MOVE_SHARE = 0.1  # of the burn-in's moves; the rest perturb the camera


@inline_kernel
def compare_table_outline(
    side: float, projection: Floats, focal: float, constants: PhotoConstants, clip_buffer: Floats
) -> tuple[float, float, float]:
    """Compare the detected outline with the part of a square table that is in the photo.

    Returns the outline's area that the table misses and the table's area that spills over, both as
    fractions of the smaller shape (eq. 5.4 bounds their sum), and the size in metres that ScaleNet
    should estimate.
    """
    for i in range(4):
        clip_buffer[0, i, 0] = side * (0.5 if 0 < i < 3 else -0.5)
        clip_buffer[0, i, 1] = side * (0.5 if i > 1 else -0.5)
    count = 4
    for edge in range(4):
        a, b, c = photo_edge_on_table(projection, constants.photo_box, edge)
        count = clip_to_half_plane(clip_buffer, count, a, b, c)

    # Project the visible part into the photo.
    mean_inverse_depth = diameter = 0.0
    for i in range(count):
        x, y = clip_buffer[0, i, 0], clip_buffer[0, i, 1]
        depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 3]
        mean_inverse_depth += 1 / depth / count
        for axis in range(2):
            clip_buffer[0, i, axis] = (
                projection[axis, 0] * x + projection[axis, 1] * y + projection[axis, 3]
            ) / depth
        for j in range(i):
            distance = math.hypot(
                clip_buffer[0, i, 0] - clip_buffer[0, j, 0],
                clip_buffer[0, i, 1] - clip_buffer[0, j, 1],
            )
            diameter = max(diameter, distance)
    outline = constants.table_outline
    table_area = polygon_area(clip_buffer[0], count)
    outline_area = polygon_area(outline, len(outline))
    if table_area < 1e-9 or outline_area < 1e-9:
        return MAX_MISFIT, 0.0, 1.0

    # Intersect it with the outline, which is convex.
    for i in range(len(outline)):
        j = (i + 1) % len(outline)
        a = outline[i, 1] - outline[j, 1]
        b = outline[j, 0] - outline[i, 0]
        count = clip_to_half_plane(clip_buffer, count, a, b, -a * outline[i, 0] - b * outline[i, 1])
    shared_area = polygon_area(clip_buffer[0], count)
    smaller_area = min(table_area, outline_area)
    missed = min((outline_area - shared_area) / smaller_area, MAX_MISFIT)
    spilled = (table_area - shared_area) / smaller_area
    return missed, spilled, diameter / (mean_inverse_depth * focal)


@inline_kernel
def table_log_likelihood(
    side: float, camera: Floats, projection: Floats, constants: PhotoConstants, clip_buffer: Floats
) -> float:
    """The log-likelihood of the detected table. Also sets `projection` for the camera."""
    set_projection_matrix(projection, camera, constants.photo_box)
    if len(constants.table_outline) == 0:
        return 0.0
    missed, spilled, size = compare_table_outline(
        side, projection, camera[CAMERA_FOCAL], constants, clip_buffer
    )
    total = -MISSED_COST * missed - SPILLED_COST * math.log1p(spilled)
    if not math.isnan(constants.table_size):
        total -= (math.log(size / constants.table_size) / TABLE_LOG_SIZE_STD) ** 2 / 2
    return total


@inline_kernel
def perturb_camera(camera: Floats, rng: np.random.Generator) -> tuple[int, float]:
    """Change one parameter by a symmetric step. Returns its index and its old value."""
    parameter = int(rng.random() * len(camera))
    old_value = camera[parameter]
    camera[parameter] += (
        CAMERA_STEP_SIZES[parameter] * rng.standard_normal() * (0.25 + rng.random())
    )
    return parameter, old_value


@kernel
def table_log_likelihoods(sides: Floats, cameras: Floats, constants: PhotoConstants) -> Floats:
    """`table_log_likelihood` for each table's side, in metres, with the camera in the same row."""
    projection = np.zeros((3, 4))
    clip_buffer = allocate_clip_buffer(constants)
    result = np.empty(len(sides))
    for i in range(len(sides)):
        result[i] = table_log_likelihood(sides[i], cameras[i], projection, constants, clip_buffer)
    return result


@kernel
def burn_in_pose(
    sides: Floats,
    table_weights: Floats,
    table: int,
    start_camera: Floats,
    constants: PhotoConstants,
    move_count: int,
    rng: np.random.Generator,
) -> tuple[int, Floats]:
    """Run Metropolis moves of the table and the camera, while nothing is on the table yet.

    A table is an index into `sides` and `table_weights`. Returns the last table and camera.
    """
    camera = start_camera.copy()
    projection = np.zeros((3, 4))
    clip_buffer = allocate_clip_buffer(constants)

    def log_density(table: int, camera: Floats) -> float:
        prior = math.log(table_weights[table]) + camera_log_prior(camera, constants.camera_prior)
        return prior + table_log_likelihood(
            sides[table], camera, projection, constants, clip_buffer
        )

    current = log_density(table, camera)
    for _ in range(move_count):
        new_table = table
        new_camera = camera.copy()
        log_jacobian = 0.0
        if rng.random() < TABLE_MOVE_SHARE:
            # The camera moves away as the table grows, so the picture stays the same.
            new_table = int(rng.random() * len(sides))
            growth = sides[new_table] / sides[table]
            new_camera[CAMERA_DISTANCE] *= growth
            new_camera[CAMERA_HEIGHT] *= growth
            log_jacobian = 2 * math.log(growth)
        else:
            perturb_camera(new_camera, rng)
        proposed = log_density(new_table, new_camera)
        if math.log(rng.random()) < proposed - current + log_jacobian:
            table = new_table
            camera = new_camera
            current = proposed
    return table, camera
