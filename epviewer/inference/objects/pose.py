"""The table and the camera: their prior, and how well they explain the table's sightings."""

import math

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.camera import camera_log_prior
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.polygons import clip_to_half_plane, polygon_area
from epviewer.inference.kernels.projection import photo_edge_on_table, set_projection_matrix
from epviewer.inference.objects.state import (
    INVERSE_DETERMINANT,
    POSE_FREE,
    POSE_IS_ROUND,
    POSE_LENGTH,
    POSE_WIDTH,
    TABLE_BOX_START,
    TABLE_SIGHTING_WEIGHT,
    VISIBLE_TABLE_AREA,
    ObjectConstants,
)

ROUND_TABLE_VERTICES = 12
# The buffer has two polygons for clipping, then the table's visible part, in the unit square and
# in metres on the table.
CLIP_BUFFER_SHAPE = (4, ROUND_TABLE_VERTICES + 10, 2)
OUTLINE_IN_PHOTO = 2
OUTLINE_ON_TABLE = 3
_HOMOGRAPHY_COLUMNS = (0, 1, 3)  # of the camera's matrix
LOG_SIDE_STD = 0.5  # of a table's log side: wider than the fields' tables, to allow for banquets
EDGE_ERROR = 0.15  # summed over a box's edges, as a fraction of the patch's side


@inline_kernel
def _invert_homography(projection: Floats) -> None:
    """Fill in the inverse of the camera's homography, by cofactors, and its determinant."""
    for row in range(3):
        for column in range(3):
            a = _HOMOGRAPHY_COLUMNS[(row + 1) % 3]
            b = _HOMOGRAPHY_COLUMNS[(row + 2) % 3]
            i = (column + 1) % 3
            j = (column + 2) % 3
            projection[3 + row, column] = (
                projection[i, a] * projection[j, b] - projection[i, b] * projection[j, a]
            )
    determinant = (
        projection[3, 0] * projection[0, 0]
        + projection[3, 1] * projection[1, 0]
        + projection[3, 2] * projection[2, 0]
    )
    for row in range(3):
        for column in range(3):
            projection[3 + row, column] /= determinant
    projection[INVERSE_DETERMINANT] = 1 / abs(determinant)


@inline_kernel
def project_table(projection: Floats, pose: Floats, photo_box: Floats, clip_buffer: Floats) -> int:
    """Set `projection` for a pose, and put the outlines of the table's visible part in the buffer.

    Returns the number of their vertices.
    """
    set_projection_matrix(projection, pose, photo_box)
    _invert_homography(projection)

    count = ROUND_TABLE_VERTICES if pose[POSE_IS_ROUND] else 4
    for i in range(count):
        angle = math.pi * (2 * i + 1) / count
        radius = 0.5 / math.cos(math.pi / count)
        clip_buffer[0, i, 0] = pose[POSE_LENGTH] * radius * math.cos(angle)
        clip_buffer[0, i, 1] = pose[POSE_WIDTH] * radius * math.sin(angle)
    for edge in range(4):
        a, b, c = photo_edge_on_table(projection, photo_box, edge)
        count = clip_to_half_plane(clip_buffer, count, a, b, c)
    projection[VISIBLE_TABLE_AREA] = polygon_area(clip_buffer[0], count)

    for i in range(count):
        x, y = clip_buffer[0, i, 0], clip_buffer[0, i, 1]
        depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 3]
        for axis in range(2):
            clip_buffer[OUTLINE_ON_TABLE, i, axis] = clip_buffer[0, i, axis]
            homogeneous = projection[axis, 0] * x + projection[axis, 1] * y + projection[axis, 3]
            clip_buffer[OUTLINE_IN_PHOTO, i, axis] = homogeneous / depth
    return count


@inline_kernel
def distance_inside_table(pose: Floats, x: float, y: float) -> float:
    """About how many metres a point is inside the table's edge."""
    if pose[POSE_IS_ROUND]:
        radius = 2 * math.hypot(x / pose[POSE_LENGTH], y / pose[POSE_WIDTH])
        return float((1 - radius) * min(pose[POSE_LENGTH], pose[POSE_WIDTH]) / 2)
    return float(min(pose[POSE_LENGTH] / 2 - abs(x), pose[POSE_WIDTH] / 2 - abs(y)))


@inline_kernel
def pose_log_prior(pose: Floats, constants: ObjectConstants) -> float:
    """The pose's log density up to a constant, in the logarithms of the table's sides."""
    total = 0.0
    for side in (POSE_LENGTH, POSE_WIDTH):
        total -= (math.log(pose[side] / constants.typical_table_side) / LOG_SIDE_STD) ** 2 / 2
    if constants.pose_freedom != POSE_FREE:
        return total / 2
    return total + camera_log_prior(pose[:POSE_LENGTH], constants.camera_prior)


@inline_kernel
def table_sightings_log_likelihood(
    sightings: Floats, vertex_count: int, clip_buffer: Floats
) -> float:
    """How well the outline that `project_table` left in the buffer explains the table's sightings.

    Each sighting is compared with the box of the table's part in its patch.
    """
    total = 0.0
    for row in range(len(sightings)):
        for i in range(vertex_count):
            clip_buffer[0, i, 0] = clip_buffer[OUTLINE_IN_PHOTO, i, 0]
            clip_buffer[0, i, 1] = clip_buffer[OUTLINE_IN_PHOTO, i, 1]
        clipped_count = vertex_count
        for edge in range(4):  # of the patch's region
            sign = 1.0 if edge < 2 else -1.0
            a, b = sign * (1 - edge % 2), sign * (edge % 2)
            clipped_count = clip_to_half_plane(
                clip_buffer, clipped_count, a, b, -sign * sightings[row, edge]
            )
        side = max(sightings[row, 2] - sightings[row, 0], sightings[row, 3] - sightings[row, 1])
        error = 0.0
        for axis in range(2):
            low, high = sightings[row, 2 + axis], sightings[row, axis]
            for i in range(clipped_count):
                low, high = min(low, clip_buffer[0, i, axis]), max(high, clip_buffer[0, i, axis])
            sighted_low = sightings[row, TABLE_BOX_START + axis]
            sighted_high = sightings[row, TABLE_BOX_START + 2 + axis]
            error += abs(low - sighted_low) + abs(high - sighted_high)
        total -= sightings[row, TABLE_SIGHTING_WEIGHT] * math.log1p(error / side / EDGE_ERROR)
    return total
