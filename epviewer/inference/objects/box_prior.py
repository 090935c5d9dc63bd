"""The prior of an object's box, wherever the object is. `inference.scene` then weighs its place.

Densities are in the box's centre and the logarithms of its sides.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.rows import BoxTuple, read_box
from epviewer.inference.objects.state import (
    ASPECT_DEVIATION,
    ASPECT_MEAN,
    SIZE_DEVIATION,
    SIZE_MEAN,
    ObjectConstants,
)


@inline_kernel
def _logistic_density(value: float, scale: float) -> float:
    tail = math.exp(-abs(value) / scale)
    return tail / (scale * (1 + tail) ** 2)


@inline_kernel
def box_density(constants: ObjectConstants, category: int, box: BoxTuple) -> float:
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
def box_densities(constants: ObjectConstants, categories: Ints, object_boxes: Floats) -> Floats:
    """`box_density` for each box."""
    densities = np.empty(len(object_boxes))
    for row in range(len(object_boxes)):
        densities[row] = box_density(constants, categories[row], read_box(object_boxes, row, 0))
    return densities
