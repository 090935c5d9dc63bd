"""Reading, copying and perturbing the rows of objects that `state` describes."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    OBJECT_COLUMNS,
    SIZE_SPREAD,
    X,
    Y,
)

BoxTuple = tuple[float, float, float, float]  # x0, y0, x1, y1


@inline_kernel
def read_box(rows: Floats, row: int, first_column: int) -> BoxTuple:
    """Four consecutive columns of a row, as a tuple, which costs less than a slice."""
    return (
        rows[row, first_column],
        rows[row, first_column + 1],
        rows[row, first_column + 2],
        rows[row, first_column + 3],
    )


@inline_kernel
def copy_row(objects: Floats, source: int, target: int) -> None:
    for column in range(OBJECT_COLUMNS):
        objects[target, column] = objects[source, column]


@inline_kernel
def size_log_prior(objects: Floats, row: int, category_sizes: Floats) -> float:
    """The log density of an object's log size, up to a constant.

    It is logistic: real tables have giant glasses, so the tails are heavy.
    """
    spread = category_sizes[int(objects[row, CATEGORY]), SIZE_SPREAD]
    return -math.log(spread * math.cosh(objects[row, LOG_SIZE] / spread / 2) ** 2)


@inline_kernel
def perturb_object(objects: Floats, row: int, rng: np.random.Generator) -> None:
    """Take a symmetric step in position, angle and size. Most are short, and a few are long."""
    step_size = 0.15 + 3 * rng.random() ** 2
    objects[row, X] += step_size * 0.1 * (rng.random() - 0.5)
    objects[row, Y] += step_size * 0.1 * (rng.random() - 0.5)
    objects[row, ANGLE] += step_size * (rng.random() - 0.5)
    objects[row, LOG_SIZE] += step_size * 0.4 * (rng.random() - 0.5)
