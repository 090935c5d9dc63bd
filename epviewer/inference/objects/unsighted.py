"""Objects drawn from the prior for one pose. Those that every answer would miss are unsighted."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.projection import project_object_box
from epviewer.inference.kernels.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    OBJECT_COLUMNS,
    X0,
    X1,
    Y0,
    Y1,
    X,
    Y,
)
from epviewer.inference.objects.pose import (
    CLIP_BUFFER_SHAPE,
    OUTLINE_IN_PHOTO,
    OUTLINE_ON_TABLE,
    distance_inside_table,
    project_table,
)
from epviewer.inference.objects.state import (
    ASPECT_DEVIATION,
    ASPECT_MEAN,
    PROJECTION_SHAPE,
    REAL_ON_TABLE_SHARE,
    SIZE_DEVIATION,
    SIZE_MEAN,
    SIZE_SPREAD,
    ObjectConstants,
)

MAX_PLACEMENT_TRIES = 30


@kernel
def sample_prior_objects(
    constants: ObjectConstants, pose: Floats, per_category: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw `per_category` objects of every category. Returns them, and the table's outline.

    The rows are as in `kernels.state`, and the outline is in the unit square. An object that is off
    the table has NaN for a position, and one that is not in the photo has no box.
    """
    projection = np.zeros(PROJECTION_SHAPE)
    clip_buffer = np.zeros(CLIP_BUFFER_SHAPE)
    parameters = constants.category_parameters
    photo_box = constants.photo_box
    vertex_count = project_table(projection, pose, photo_box, clip_buffer)
    left = top = math.inf
    right = bottom = -math.inf
    for i in range(vertex_count):
        x, y = clip_buffer[OUTLINE_ON_TABLE, i, 0], clip_buffer[OUTLINE_ON_TABLE, i, 1]
        left, right = min(left, x), max(right, x)
        top, bottom = min(top, y), max(bottom, y)
    objects = np.zeros((per_category * len(parameters), OBJECT_COLUMNS))
    for index in range(len(objects)):
        row = objects[index]
        category = index % len(parameters)
        row[CATEGORY] = category
        if vertex_count > 0 and rng.random() < REAL_ON_TABLE_SHARE:
            row[ANGLE] = math.pi * rng.random()
            row[LOG_SIZE] = rng.logistic(0.0, parameters[category, SIZE_SPREAD])
            for _ in range(MAX_PLACEMENT_TRIES):
                row[X] = left + (right - left) * rng.random()
                row[Y] = top + (bottom - top) * rng.random()
                if distance_inside_table(pose, row[X], row[Y]) > 0:
                    project_object_box(objects, index, projection, parameters, photo_box)
                    if row[X1] > 0:
                        break
        else:
            _draw_off_table(constants, row, rng)
    return objects, clip_buffer[OUTLINE_IN_PHOTO, :vertex_count].copy()


@inline_kernel
def _draw_off_table(constants: ObjectConstants, row: Floats, rng: np.random.Generator) -> None:
    """Give an object's row a box anywhere in the photo, and no position."""
    parameters = constants.category_parameters[int(row[CATEGORY])]
    photo_box = constants.photo_box
    row[X] = row[Y] = math.nan
    log_size = rng.normal(parameters[SIZE_MEAN], parameters[SIZE_DEVIATION])
    log_aspect = rng.normal(parameters[ASPECT_MEAN], parameters[ASPECT_DEVIATION])
    half_width = math.exp(log_size - log_aspect / 2) / 2
    half_height = math.exp(log_size + log_aspect / 2) / 2
    u = photo_box[0] + (photo_box[2] - photo_box[0]) * rng.random()
    v = photo_box[1] + (photo_box[3] - photo_box[1]) * rng.random()
    row[X0], row[X1] = max(u - half_width, photo_box[0]), min(u + half_width, photo_box[2])
    row[Y0], row[Y1] = max(v - half_height, photo_box[1]), min(v + half_height, photo_box[3])
