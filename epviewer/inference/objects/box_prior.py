"""The prior of a thing's box: what an object on the table would show, or anything elsewhere.

A box stands for a place, a size and a proportion on the table. The chain keeps the box, and the
prior has the Jacobian, so that a camera can move without unsettling any sighting. Densities are in
the box's centre and the logarithms of its sides.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.objects.pose import distance_inside_table
from epviewer.inference.objects.state import (
    ASPECT_DEVIATION,
    ASPECT_MEAN,
    HALF_LENGTH,
    HALF_WIDTH,
    HEIGHT,
    LOOK_ALIKE_ON_TABLE_SHARE,
    REAL_ON_TABLE_SHARE,
    SIZE_DEVIATION,
    SIZE_MEAN,
    SIZE_SPREAD,
    ObjectConstants,
)

EDGE_SOFTNESS = 0.03  # metres: real tables are neither rectangles nor ellipses
# Square metres just out of the photo, from which objects reach into it. Without them, a sliver of
# table at the photo's edge would explain those objects better than any real table.
FRINGE_AREA = 0.15
FLAT_SPREAD = 0.09
UPRIGHT_SPREAD = 0.16  # logistic scales of a round object's log proportions
LEAN_SHARE = 0.25  # of a long object's length that may stand up from the table

BoxTuple = tuple[float, float, float, float]


@inline_kernel
def _logistic(value: float, scale: float) -> float:
    tail = math.exp(-abs(value) / scale)
    return tail / (scale * (1 + tail) ** 2)


@inline_kernel
def off_table_density(stage: ObjectConstants, category: int, box: BoxTuple) -> float:
    wide, high = math.log(box[2] - box[0]), math.log(box[3] - box[1])
    kinds = stage.category_parameters
    photo = stage.photo_box
    to_scale = math.sqrt(3) / math.pi
    size = _logistic(
        (wide + high) / 2 - kinds[category, SIZE_MEAN], to_scale * kinds[category, SIZE_DEVIATION]
    )
    aspect = _logistic(
        high - wide - kinds[category, ASPECT_MEAN], to_scale * kinds[category, ASPECT_DEVIATION]
    )
    return size * aspect / float((photo[2] - photo[0]) * (photo[3] - photo[1]))


@kernel
def off_table_densities(stage: ObjectConstants, categories: Ints, found: Floats) -> Floats:
    densities = np.empty(len(found))
    for row in range(len(found)):
        box = found[row, 0], found[row, 1], found[row, 2], found[row, 3]
        densities[row] = off_table_density(stage, categories[row], box)
    return densities


@inline_kernel
def place_on_table(
    stage: ObjectConstants, plane: Floats, pose: Floats, category: int, box: BoxTuple
) -> tuple[float, float, float, float, float]:
    """The density, and the object's x, y, angle and log size. To first order in its extent."""
    u = (box[0] + box[2]) / 2
    v = (box[1] + box[3]) / 2
    wide = box[2] - box[0]
    high = box[3] - box[1]
    # How u and v change with x, y and z, times the depth.
    ux = plane[0, 0] - u * plane[2, 0]
    uy = plane[0, 1] - u * plane[2, 1]
    vx = plane[1, 0] - v * plane[2, 0]
    vy = plane[1, 1] - v * plane[2, 1]
    uz = plane[0, 2] - u * plane[2, 2]
    vz = plane[1, 2] - v * plane[2, 2]
    across = math.sqrt(ux * ux + uy * uy)
    along = math.sqrt(vx * vx + vy * vy)
    length, height = (
        2 * stage.category_parameters[category, HALF_LENGTH],
        stage.category_parameters[category, HEIGHT],
    )
    angle = 0.0
    if (
        stage.category_parameters[category, HALF_LENGTH]
        == stage.category_parameters[category, HALF_WIDTH]
    ):
        by_width = wide / (length * across + height * abs(uz))
        by_height = high / (length * along + height * abs(vz))
        u, v = u - height / 2 * uz * by_width, v - height / 2 * vz * by_height
        size = math.sqrt(by_width * by_height)
        spread = UPRIGHT_SPREAD if height > length / 2 else FLAT_SPREAD
        shape = _logistic(math.log(by_height / by_width), spread)
    else:  # the proportions of a long object's box come from its angle, which is uniform
        cos, sin = wide / across, high / math.hypot(along, LEAN_SHARE * vz)
        size = math.hypot(cos, sin) / length
        shape = 2 / math.pi * cos * sin / (cos * cos + sin * sin)
        angle = math.atan2(uy, ux) + math.atan2(sin, cos)
    nearness = plane[5, 0] * u + plane[5, 1] * v + plane[5, 2]
    if nearness < 1e-3:  # on the horizon or above it
        return 0.0, math.nan, math.nan, 0.0, 0.0
    x = (plane[3, 0] * u + plane[3, 1] * v + plane[3, 2]) / nearness
    y = (plane[4, 0] * u + plane[4, 1] * v + plane[4, 2]) / nearness
    log_size = math.log(size / nearness)
    overhang = length / 2 - distance_inside_table(pose, x, y)
    inside = 1 / (1 + math.exp(min(overhang / EDGE_SOFTNESS, 50.0)))
    place = inside * plane[3, 3] / nearness**3 / (plane[4, 3] + FRINGE_AREA)
    density = place * shape * _logistic(log_size, stage.category_parameters[category, SIZE_SPREAD])
    return density, x, y, angle, log_size


@inline_kernel
def mix_box_densities(on: float, off: float) -> tuple[float, float]:
    """The two densities, from those on the table and anywhere."""
    share = LOOK_ALIKE_ON_TABLE_SHARE
    return REAL_ON_TABLE_SHARE * on + (1 - REAL_ON_TABLE_SHARE) * off, share * on + (
        1 - share
    ) * off
