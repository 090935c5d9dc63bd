"""The table and the camera: their prior, and how well they explain the table's sightings."""

import math

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.projection import photo_edge_on_table, set_projection_matrix
from epviewer.inference.mrf.table_fit import camera_log_prior, clip_to_half_plane, polygon_area
from epviewer.inference.objects.state import (
    POSE_FREE,
    POSE_IS_ROUND,
    POSE_LENGTH,
    POSE_WIDTH,
    ObjectConstants,
)

ROUND_TABLE_VERTICES = 12  # vertices of a round table
CLIP_BUFFER_SHAPE = (
    4,
    ROUND_TABLE_VERTICES + 10,
    2,
)  # two polygons for clipping, then the table as seen, in the photo and flat
OUTLINE_IN_PHOTO = 2
OUTLINE_ON_TABLE = 3
LOG_SIDE_STD = 0.5  # of the logarithm: wider than the fields' tables, to allow for banquets
EDGE_ERROR = 0.15  # summed over a box's edges, as a share of the patch's side


@inline_kernel
def project_table(plane: Floats, pose: Floats, photo: Floats, room: Floats) -> int:
    """Returns the number of vertices of the part of the table that is in the photo."""
    set_projection_matrix(plane, pose, photo)
    for row in range(3):
        for column in range(3):
            # The homography's columns are the matrix's 0, 1 and 3.
            a = (row + 1) % 3
            b = (row + 2) % 3
            a = a + (a == 2)
            b = b + (b == 2)
            i = (column + 1) % 3
            j = (column + 2) % 3
            plane[3 + row, column] = plane[i, a] * plane[j, b] - plane[i, b] * plane[j, a]
    determinant = plane[3, 0] * plane[0, 0] + plane[3, 1] * plane[1, 0] + plane[3, 2] * plane[2, 0]
    for row in range(3):
        for column in range(3):
            plane[3 + row, column] /= determinant

    count = ROUND_TABLE_VERTICES if pose[POSE_IS_ROUND] else 4
    for i in range(count):
        angle = math.pi * (2 * i + 1) / count
        reach = 0.5 / math.cos(math.pi / count)
        room[0, i, 0] = pose[POSE_LENGTH] * reach * math.cos(angle)
        room[0, i, 1] = pose[POSE_WIDTH] * reach * math.sin(angle)
    for edge in range(4):
        across, along, offset = photo_edge_on_table(plane, photo, edge)
        count = clip_to_half_plane(room, count, across, along, offset)
    plane[3, 3], plane[4, 3] = 1 / abs(determinant), polygon_area(room[0], count)
    for i in range(count):
        x, y = room[0, i, 0], room[0, i, 1]
        depth = plane[2, 0] * x + plane[2, 1] * y + plane[2, 3]
        for k in range(2):
            room[OUTLINE_ON_TABLE, i, k] = room[0, i, k]
            room[OUTLINE_IN_PHOTO, i, k] = (plane[k, 0] * x + plane[k, 1] * y + plane[k, 3]) / depth
    return count


@inline_kernel
def distance_inside_table(pose: Floats, x: float, y: float) -> float:
    """About how many metres a point is inside the table's edge."""
    if pose[POSE_IS_ROUND]:
        radius = 2 * math.hypot(x / pose[POSE_LENGTH], y / pose[POSE_WIDTH])
        return float((1 - radius) * min(pose[POSE_LENGTH], pose[POSE_WIDTH]) / 2)
    return float(min(pose[POSE_LENGTH] / 2 - abs(x), pose[POSE_WIDTH] / 2 - abs(y)))


@inline_kernel
def pose_log_prior(pose: Floats, stage: ObjectConstants) -> float:
    """Up to a constant, as a density in the logarithms of the table's sides."""
    total = 0.0
    for side in (POSE_LENGTH, POSE_WIDTH):
        total -= (math.log(pose[side] / stage.typical_table_side) / LOG_SIDE_STD) ** 2 / 2
    if stage.pose_freedom != POSE_FREE:
        return total / 2
    return total + camera_log_prior(pose[:POSE_LENGTH], stage.camera_prior)


@inline_kernel
def table_sightings_log_likelihood(tables: Floats, count: int, room: Floats) -> float:
    """Each sighting is compared with the box of the table's part in its patch."""
    total = 0.0
    for row in range(len(tables)):
        for i in range(count):
            room[0, i, 0], room[0, i, 1] = (
                room[OUTLINE_IN_PHOTO, i, 0],
                room[OUTLINE_IN_PHOTO, i, 1],
            )
        left = count
        for edge in range(4):
            sign = 1.0 if edge < 2 else -1.0
            across, down = sign * (1 - edge % 2), sign * (edge % 2)
            left = clip_to_half_plane(room, left, across, down, -sign * tables[row, edge])
        side = max(tables[row, 2] - tables[row, 0], tables[row, 3] - tables[row, 1])
        error = 0.0
        for axis in range(2):
            low, high = tables[row, 2 + axis], tables[row, axis]
            for i in range(left):
                low, high = min(low, room[0, i, axis]), max(high, room[0, i, axis])
            error += abs(low - tables[row, 4 + axis]) + abs(high - tables[row, 6 + axis])
        total -= tables[row, 8] * math.log1p(error / side / EDGE_ERROR)
    return total
