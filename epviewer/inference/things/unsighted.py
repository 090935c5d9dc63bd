"""Objects drawn from the prior under one camera. Those that every look would miss are unsighted."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.compiled import kernel
from epviewer.inference.projection import set_box
from epviewer.inference.state import ANGLE, CATEGORY, COLUMNS, LOG_SIZE, X0, X1, Y0, Y1, X, Y
from epviewer.inference.things.state import (
    ASPECT_DEVIATION,
    ASPECT_MEAN,
    REAL_ON_TABLE,
    SIZE_DEVIATION,
    SIZE_MEAN,
    SIZE_SPREAD,
    Stage,
)
from epviewer.inference.things.table import FLAT, IN_PHOTO, ROOM, inset, set_plane

TRIES = 30


@kernel
def draw_objects(
    stage: Stage, pose: Floats, each: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """`each` rows of every category, as in `inference.state`, and the table's outline.

    One that is off the table has NaN for a place, and one that is not in the photo has no box.
    """
    plane, room, kinds, photo = np.zeros((6, 4)), np.zeros(ROOM), stage.kinds, stage.photo
    count = set_plane(plane, pose, photo, room)
    left = top = math.inf
    right = bottom = -math.inf
    for i in range(count):
        left, right = min(left, room[FLAT, i, 0]), max(right, room[FLAT, i, 0])
        top, bottom = min(top, room[FLAT, i, 1]), max(bottom, room[FLAT, i, 1])
    objects = np.zeros((each * len(kinds), COLUMNS))
    for number in range(len(objects)):
        row, category = objects[number], number % len(kinds)
        row[CATEGORY] = category
        if count > 0 and rng.random() < REAL_ON_TABLE:
            row[ANGLE] = math.pi * rng.random()
            row[LOG_SIZE] = rng.logistic(0.0, kinds[category, SIZE_SPREAD])
            for _ in range(TRIES):
                row[X] = left + (right - left) * rng.random()
                row[Y] = top + (bottom - top) * rng.random()
                if inset(pose, row[X], row[Y]) > 0:
                    set_box(objects, number, plane, kinds, photo)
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
    return objects, room[IN_PHOTO, :count].copy()
