"""How well a table and a camera explain the outline and size that were found (section 5.1.3)."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.projection import photo_edge_on_table, set_projection_matrix
from epviewer.inference.mrf.state import PhotoConstants, allocate_clip_buffer

# The threshold of eq. 5.4 becomes a likelihood, so that answers can outweigh a poor outline. A
# table that misses part of the outline can explain no object there, so that costs more than
# spilling over it.
MISSED_COST = 30.0
SPILLED_COST = 20.0
TABLE_LOG_SIZE_STD = 0.5  # of the logarithm of the estimated size about the true one
MAX_MISFIT = 1e3
CAMERA_STEP_SIZES = (0.1, 0.15, 0.06, 0.08, 0.06, 0.04, 0.1, 0.04, 0.04)  # for each parameter
CAMERA_DISTANCE = 0
CAMERA_HEIGHT = 2  # their places among the parameters
TABLE_MOVE_SHARE = 0.1


@inline_kernel
def clip_to_half_plane(room: Floats, count: int, a: float, b: float, c: float) -> int:
    """Keep the part of the polygon room[0, :count] where a x + b y + c is positive."""
    kept = 0
    for i in range(count):
        j = (i + 1) % count
        here = a * room[0, i, 0] + b * room[0, i, 1] + c
        there = a * room[0, j, 0] + b * room[0, j, 1] + c
        if here >= 0 and kept < room.shape[1]:
            room[1, kept, 0], room[1, kept, 1] = room[0, i, 0], room[0, i, 1]
            kept += 1
        if here * there < 0 and kept < room.shape[1]:
            along = here / (here - there)
            for k in range(2):
                room[1, kept, k] = room[0, i, k] + along * (room[0, j, k] - room[0, i, k])
            kept += 1
    for i in range(kept):
        room[0, i, 0], room[0, i, 1] = room[1, i, 0], room[1, i, 1]
    return kept


@inline_kernel
def polygon_area(polygon: Floats, count: int) -> float:
    twice = 0.0
    for i in range(count):
        j = (i + 1) % count
        twice += polygon[i, 0] * polygon[j, 1] - polygon[j, 0] * polygon[i, 1]
    return abs(twice) / 2


@inline_kernel
def compare_table_outline(
    side: float, m: Floats, focal: float, view: PhotoConstants, room: Floats
) -> tuple[float, float, float]:
    """Compare the outline that was found with the part of the table that is in the photo.

    Returns the outline's area that the table misses and the table's area that spills over, both
    as shares of the smaller shape (eq. 5.4 bounds their sum), and the size that ScaleNet should
    estimate.
    """
    for i in range(4):
        room[0, i, 0] = side * (0.5 if 0 < i < 3 else -0.5)
        room[0, i, 1] = side * (0.5 if i > 1 else -0.5)
    count = 4
    for edge in range(4):
        a, b, c = photo_edge_on_table(m, view.photo_box, edge)
        count = clip_to_half_plane(room, count, a, b, c)
    nearness = diameter = 0.0
    for i in range(count):
        x, y = room[0, i, 0], room[0, i, 1]
        depth = m[2, 0] * x + m[2, 1] * y + m[2, 3]
        nearness += 1 / depth / count
        for k in range(2):
            room[0, i, k] = (m[k, 0] * x + m[k, 1] * y + m[k, 3]) / depth
        for j in range(i):
            apart = math.hypot(room[0, i, 0] - room[0, j, 0], room[0, i, 1] - room[0, j, 1])
            diameter = max(diameter, apart)
    outline = view.table_outline
    seen = polygon_area(room[0], count)
    found = polygon_area(outline, len(outline))
    if seen < 1e-9 or found < 1e-9:
        return MAX_MISFIT, 0.0, 1.0
    for i in range(len(outline)):
        j = (i + 1) % len(outline)
        a = outline[i, 1] - outline[j, 1]
        b = outline[j, 0] - outline[i, 0]
        count = clip_to_half_plane(room, count, a, b, -a * outline[i, 0] - b * outline[i, 1])
    shared = polygon_area(room[0], count)
    smaller = min(seen, found)
    return (
        min((found - shared) / smaller, MAX_MISFIT),
        (seen - shared) / smaller,
        diameter / (nearness * focal),
    )


@inline_kernel
def camera_log_prior(camera: Floats, prior: Floats) -> float:
    """Up to a constant."""
    total = 0.0
    for k in range(len(camera)):
        if math.isnan(prior[k, 2]):
            total += prior[k, 1] * math.cos(camera[k] - prior[k, 0])
        else:
            share = (camera[k] - prior[k, 0]) / (prior[k, 1] - prior[k, 0])
            if not 0 < share < 1:
                return -math.inf
            total += (prior[k, 2] - 1) * math.log(share) + (prior[k, 3] - 1) * math.log1p(-share)
    return total


@inline_kernel
def table_log_likelihood(
    side: float, camera: Floats, matrix: Floats, view: PhotoConstants, room: Floats
) -> float:
    """Also sets `matrix` for the camera."""
    set_projection_matrix(matrix, camera, view.photo_box)
    if len(view.table_outline) == 0:
        return 0.0
    missed, spilled, size = compare_table_outline(side, matrix, camera[6], view, room)
    total = -MISSED_COST * missed - SPILLED_COST * math.log1p(spilled)
    if not math.isnan(view.table_size):
        total -= (math.log(size / view.table_size) / TABLE_LOG_SIZE_STD) ** 2 / 2
    return total


@inline_kernel
def perturb_camera(camera: Floats, rng: np.random.Generator) -> tuple[int, float]:
    """Change one parameter by a symmetric step. Returns which, and its old value."""
    which = int(rng.random() * len(camera))
    old = camera[which]
    camera[which] += CAMERA_STEP_SIZES[which] * rng.standard_normal() * (0.25 + rng.random())
    return which, old


@kernel
def table_log_likelihoods(sides: Floats, cameras: Floats, view: PhotoConstants) -> Floats:
    matrix = np.zeros((3, 4))
    room = allocate_clip_buffer(view)
    result = np.empty(len(sides))
    for i in range(len(sides)):
        result[i] = table_log_likelihood(sides[i], cameras[i], matrix, view, room)
    return result


@kernel
def burn_in_pose(
    sides: Floats,
    table_weights: Floats,
    table: int,
    start: Floats,
    view: PhotoConstants,
    moves: int,
    rng: np.random.Generator,
) -> tuple[int, Floats]:
    """Metropolis moves of the table and the camera, while nothing is on the table yet."""
    camera = start.copy()
    matrix = np.zeros((3, 4))
    room = allocate_clip_buffer(view)

    def log_density(table: int, camera: Floats) -> float:
        prior = math.log(table_weights[table]) + camera_log_prior(camera, view.camera_prior)
        return prior + table_log_likelihood(sides[table], camera, matrix, view, room)

    current = log_density(table, camera)
    for _ in range(moves):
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
