"""Objects drawn from the prior under one camera. Those that every look would miss are unsighted."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import kernel
from epviewer.inference.kernels.projection import project_object_box
from epviewer.inference.mrf.state import (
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
    REAL_ON_TABLE_SHARE,
    SIZE_DEVIATION,
    SIZE_MEAN,
    SIZE_SPREAD,
    ObjectConstants,
)

MAX_PLACEMENT_TRIES = 30


@kernel
def sample_prior_objects(
    stage: ObjectConstants, pose: Floats, each: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """`each` rows of every category, as in `inference.state`, and the table's outline.

    One that is off the table has NaN for a place, and one that is not in the photo has no box.
    """
    plane = np.zeros((6, 4))
    room = np.zeros(CLIP_BUFFER_SHAPE)
    kinds = stage.category_parameters
    photo = stage.photo_box
    count = project_table(plane, pose, photo, room)
    left = top = math.inf
    right = bottom = -math.inf
    for i in range(count):
        left, right = (
            min(left, room[OUTLINE_ON_TABLE, i, 0]),
            max(right, room[OUTLINE_ON_TABLE, i, 0]),
        )
        top, bottom = (
            min(top, room[OUTLINE_ON_TABLE, i, 1]),
            max(bottom, room[OUTLINE_ON_TABLE, i, 1]),
        )
    objects = np.zeros((each * len(kinds), OBJECT_COLUMNS))
    for number in range(len(objects)):
        row = objects[number]
        category = number % len(kinds)
        row[CATEGORY] = category
        if count > 0 and rng.random() < REAL_ON_TABLE_SHARE:
            row[ANGLE] = math.pi * rng.random()
            row[LOG_SIZE] = rng.logistic(0.0, kinds[category, SIZE_SPREAD])
            for _ in range(MAX_PLACEMENT_TRIES):
                row[X] = left + (right - left) * rng.random()
                row[Y] = top + (bottom - top) * rng.random()
                if distance_inside_table(pose, row[X], row[Y]) > 0:
                    project_object_box(objects, number, plane, kinds, photo)
                    if row[X1] > 0:
                        break
        else:
            row[X] = row[Y] = math.nan
            size = rng.normal(kinds[category, SIZE_MEAN], kinds[category, SIZE_DEVIATION])
            aspect = rng.normal(kinds[category, ASPECT_MEAN], kinds[category, ASPECT_DEVIATION])
            wide, high = math.exp(size - aspect / 2) / 2, math.exp(size + aspect / 2) / 2
            u = photo[0] + (photo[2] - photo[0]) * rng.random()
            v = photo[1] + (photo[3] - photo[1]) * rng.random()
            row[X0], row[X1] = max(u - wide, photo[0]), min(u + wide, photo[2])
            row[Y0], row[Y1] = max(v - high, photo[1]), min(v + high, photo[3])
    return objects, room[OUTLINE_IN_PHOTO, :count].copy()
