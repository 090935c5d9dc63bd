"""The table and the camera: their prior, and how well they explain the table's sightings."""

import math

from epviewer.geometry.arrays import Floats
from epviewer.inference.compiled import inner
from epviewer.inference.projection import set_matrix, view_edge
from epviewer.inference.table_fit import camera_log_prior, cut_polygon, polygon_area
from epviewer.inference.things.state import FREE, LENGTH, ROUND, WIDTH, Stage

RIM = 12  # vertices of a round table
ROOM = 4, RIM + 10, 2  # two polygons for clipping, then the table as seen, in the photo and flat
IN_PHOTO, FLAT = 2, 3
SIDE_DEVIATION = 0.5  # of the logarithm: wider than the fields' tables, to allow for banquets
EDGE_ERROR = 0.15  # summed over a box's edges, as a share of the patch's side


@inner
def set_plane(plane: Floats, pose: Floats, photo: Floats, room: Floats) -> int:
    """Returns the number of vertices of the part of the table that is in the photo."""
    set_matrix(plane, pose, photo)
    for row in range(3):
        for column in range(3):
            # The homography's columns are the matrix's 0, 1 and 3.
            a, b = (row + 1) % 3, (row + 2) % 3
            a, b, i, j = a + (a == 2), b + (b == 2), (column + 1) % 3, (column + 2) % 3
            plane[3 + row, column] = plane[i, a] * plane[j, b] - plane[i, b] * plane[j, a]
    determinant = plane[3, 0] * plane[0, 0] + plane[3, 1] * plane[1, 0] + plane[3, 2] * plane[2, 0]
    for row in range(3):
        for column in range(3):
            plane[3 + row, column] /= determinant

    count = RIM if pose[ROUND] else 4
    for i in range(count):
        angle, reach = math.pi * (2 * i + 1) / count, 0.5 / math.cos(math.pi / count)
        room[0, i, 0] = pose[LENGTH] * reach * math.cos(angle)
        room[0, i, 1] = pose[WIDTH] * reach * math.sin(angle)
    for edge in range(4):
        across, along, offset = view_edge(plane, photo, edge)
        count = cut_polygon(room, count, across, along, offset)
    plane[3, 3], plane[4, 3] = 1 / abs(determinant), polygon_area(room[0], count)
    for i in range(count):
        x, y = room[0, i, 0], room[0, i, 1]
        depth = plane[2, 0] * x + plane[2, 1] * y + plane[2, 3]
        for k in range(2):
            room[FLAT, i, k] = room[0, i, k]
            room[IN_PHOTO, i, k] = (plane[k, 0] * x + plane[k, 1] * y + plane[k, 3]) / depth
    return count


@inner
def inset(pose: Floats, x: float, y: float) -> float:
    """About how many metres a point is inside the table's edge."""
    if pose[ROUND]:
        radius = 2 * math.hypot(x / pose[LENGTH], y / pose[WIDTH])
        return float((1 - radius) * min(pose[LENGTH], pose[WIDTH]) / 2)
    return float(min(pose[LENGTH] / 2 - abs(x), pose[WIDTH] / 2 - abs(y)))


@inner
def pose_log_prior(pose: Floats, stage: Stage) -> float:
    """Up to a constant, as a density in the logarithms of the table's sides."""
    total = 0.0
    for side in (LENGTH, WIDTH):
        total -= (math.log(pose[side] / stage.table_side) / SIDE_DEVIATION) ** 2 / 2
    if stage.freedom != FREE:
        return total / 2
    return total + camera_log_prior(pose[:LENGTH], stage.camera_prior)


@inner
def tables_log_likelihood(tables: Floats, count: int, room: Floats) -> float:
    """Each sighting is compared with the box of the table's part in its patch."""
    total = 0.0
    for row in range(len(tables)):
        for i in range(count):
            room[0, i, 0], room[0, i, 1] = room[IN_PHOTO, i, 0], room[IN_PHOTO, i, 1]
        left = count
        for edge in range(4):
            sign = 1.0 if edge < 2 else -1.0
            across, down = sign * (1 - edge % 2), sign * (edge % 2)
            left = cut_polygon(room, left, across, down, -sign * tables[row, edge])
        side = max(tables[row, 2] - tables[row, 0], tables[row, 3] - tables[row, 1])
        error = 0.0
        for axis in range(2):
            low, high = tables[row, 2 + axis], tables[row, axis]
            for i in range(left):
                low, high = min(low, room[0, i, axis]), max(high, room[0, i, axis])
            error += abs(low - tables[row, 4 + axis]) + abs(high - tables[row, 6 + axis])
        total -= tables[row, 8] * math.log1p(error / side / EDGE_ERROR)
    return total
