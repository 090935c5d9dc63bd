"""The prior of an object's box: what one on the table would show, or anything off the table.

A box stands for a position, a size and a proportion on the table. The chain keeps the box, and the
prior has the Jacobian, so that a camera can move without unsettling any sighting. Densities are in
the box's centre and the logarithms of its sides.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.rows import BoxTuple, read_box
from epviewer.inference.objects.pose import distance_inside_table
from epviewer.inference.objects.state import (
    ASPECT_DEVIATION,
    ASPECT_MEAN,
    HALF_LENGTH,
    HALF_WIDTH,
    HEIGHT,
    INVERSE_DETERMINANT,
    LOOK_ALIKE_ON_TABLE_SHARE,
    REAL_ON_TABLE_SHARE,
    SIZE_DEVIATION,
    SIZE_MEAN,
    SIZE_SPREAD,
    VISIBLE_TABLE_AREA,
    ObjectConstants,
)

EDGE_SOFTNESS = 0.03  # metres: real tables are neither rectangles nor ellipses
# Square metres just out of the photo, from which objects reach into it. Without them, a sliver of
# table at the photo's edge would explain those objects better than any real table.
FRINGE_AREA = 0.15
# Logistic scales of the log proportions of a round object's box.
FLAT_SPREAD = 0.09
UPRIGHT_SPREAD = 0.16
LEAN_SHARE = 0.25  # of a long object's length that may stand up from the table


@inline_kernel
def _logistic_density(value: float, scale: float) -> float:
    tail = math.exp(-abs(value) / scale)
    return tail / (scale * (1 + tail) ** 2)


@inline_kernel
def off_table_density(constants: ObjectConstants, category: int, box: BoxTuple) -> float:
    """The density of a box that may be anywhere in the photo."""
    log_width, log_height = math.log(box[2] - box[0]), math.log(box[3] - box[1])
    parameters = constants.category_parameters
    photo_box = constants.photo_box
    deviation_to_scale = math.sqrt(3) / math.pi
    size_density = _logistic_density(
        (log_width + log_height) / 2 - parameters[category, SIZE_MEAN],
        deviation_to_scale * parameters[category, SIZE_DEVIATION],
    )
    aspect_density = _logistic_density(
        log_height - log_width - parameters[category, ASPECT_MEAN],
        deviation_to_scale * parameters[category, ASPECT_DEVIATION],
    )
    return (
        size_density
        * aspect_density
        / float((photo_box[2] - photo_box[0]) * (photo_box[3] - photo_box[1]))
    )


@kernel
def off_table_densities(
    constants: ObjectConstants, categories: Ints, object_boxes: Floats
) -> Floats:
    """`off_table_density` for each box."""
    densities = np.empty(len(object_boxes))
    for row in range(len(object_boxes)):
        densities[row] = off_table_density(
            constants, categories[row], read_box(object_boxes, row, 0)
        )
    return densities


@inline_kernel
def place_on_table(
    constants: ObjectConstants, projection: Floats, pose: Floats, category: int, box: BoxTuple
) -> tuple[float, float, float, float, float]:
    """The density of a box if its object is on the table, then its x, y, angle and log size.

    All are to first order in the object's extent. (u, v) is the position in the image.
    """
    u = (box[0] + box[2]) / 2
    v = (box[1] + box[3]) / 2
    box_width = box[2] - box[0]
    box_height = box[3] - box[1]
    # How u and v change with x, y and z, times the depth.
    ux = projection[0, 0] - u * projection[2, 0]
    uy = projection[0, 1] - u * projection[2, 1]
    vx = projection[1, 0] - v * projection[2, 0]
    vy = projection[1, 1] - v * projection[2, 1]
    uz = projection[0, 2] - u * projection[2, 2]
    vz = projection[1, 2] - v * projection[2, 2]
    u_gradient = math.sqrt(ux * ux + uy * uy)
    v_gradient = math.sqrt(vx * vx + vy * vy)
    parameters = constants.category_parameters
    length = 2 * parameters[category, HALF_LENGTH]
    height = parameters[category, HEIGHT]
    angle = 0.0
    if parameters[category, HALF_LENGTH] == parameters[category, HALF_WIDTH]:  # it is round
        by_width = box_width / (length * u_gradient + height * abs(uz))
        by_height = box_height / (length * v_gradient + height * abs(vz))
        # From the middle of the object down to its foot.
        u, v = u - height / 2 * uz * by_width, v - height / 2 * vz * by_height
        size_over_depth = math.sqrt(by_width * by_height)
        spread = UPRIGHT_SPREAD if height > length / 2 else FLAT_SPREAD
        shape_density = _logistic_density(math.log(by_height / by_width), spread)
    else:  # the proportions of a long object's box come from its angle, which is uniform
        cos, sin = box_width / u_gradient, box_height / math.hypot(v_gradient, LEAN_SHARE * vz)
        size_over_depth = math.hypot(cos, sin) / length
        shape_density = 2 / math.pi * cos * sin / (cos * cos + sin * sin)
        angle = math.atan2(uy, ux) + math.atan2(sin, cos)
    inverse_depth = projection[5, 0] * u + projection[5, 1] * v + projection[5, 2]
    if inverse_depth < 1e-3:  # on the horizon or above it
        return 0.0, math.nan, math.nan, 0.0, 0.0
    x = (projection[3, 0] * u + projection[3, 1] * v + projection[3, 2]) / inverse_depth
    y = (projection[4, 0] * u + projection[4, 1] * v + projection[4, 2]) / inverse_depth
    log_size = math.log(size_over_depth / inverse_depth)
    overhang = length / 2 - distance_inside_table(pose, x, y)
    p_inside = 1 / (1 + math.exp(min(overhang / EDGE_SOFTNESS, 50.0)))
    position_density = (
        p_inside
        * projection[INVERSE_DETERMINANT]
        / inverse_depth**3
        / (projection[VISIBLE_TABLE_AREA] + FRINGE_AREA)
    )
    density = (
        position_density
        * shape_density
        * _logistic_density(log_size, parameters[category, SIZE_SPREAD])
    )
    return density, x, y, angle, log_size


@inline_kernel
def mix_box_densities(on_table: float, off_table: float) -> tuple[float, float]:
    """A box's density if its object is real, and if it is a look-alike."""
    if_real = REAL_ON_TABLE_SHARE * on_table + (1 - REAL_ON_TABLE_SHARE) * off_table
    if_look_alike = (
        LOOK_ALIKE_ON_TABLE_SHARE * on_table + (1 - LOOK_ALIKE_ON_TABLE_SHARE) * off_table
    )
    return if_real, if_look_alike
