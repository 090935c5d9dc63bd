"""The size and the form of thousands of objects at once, from their outlines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import TINY, Floats, Ints
from epviewer.geometry.outline_batch import OutlineBatch

RIM_VERTICES = 32
MIN_SIDE = 1.0  # pixels, which a line or a point counts as having


@dataclass(frozen=True, eq=False)
class OutlineForms:
    """The arrays have a row for each object."""

    boxes: Floats  # (objects, 4), in pixels
    areas: Floats  # in square pixels
    # (objects, 5), whatever the size: the logarithms of its box's height over its width, of its
    # elongation and of its raggedness; the share of its box that it fills; how low its middle is.
    features: Floats


def measure_forms(outlines: Sequence[Sequence[Sequence[float]]], starts: Ints) -> OutlineForms:
    """Measure objects, each of which has the outlines from one of `starts` to the next."""
    batch = OutlineBatch(outlines)
    low = np.minimum.reduceat(batch.boxes[:, :2], starts)
    high = np.maximum.reduceat(batch.boxes[:, 2:], starts)
    object_boxes = np.hstack([low, high])
    origins = boxes.centres(object_boxes).repeat(np.diff([*starts, len(outlines)]), axis=0)
    x, y = (batch.points - origins.repeat(batch.vertex_counts, axis=0)).T
    following = np.arange(1, len(x) + 1)
    following[batch.ends - 1] = batch.starts
    next_x = x[following]
    next_y = y[following]
    cross = x * next_y - next_x * y
    cross *= np.sign(np.add.reduceat(cross, batch.starts)).repeat(batch.vertex_counts)

    def total(by_edge: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_edge, batch.starts[starts]))

    # The moments of a polygon's area, by Green's theorem.
    areas = total(cross) / 2
    safe_areas = np.maximum(areas, MIN_SIDE**2)
    mean_x = total(cross * (x + next_x)) / 6 / safe_areas
    mean_y = total(cross * (y + next_y)) / 6 / safe_areas
    xx = total(cross * (x * x + x * next_x + next_x * next_x)) / 12 / safe_areas - mean_x**2
    yy = total(cross * (y * y + y * next_y + next_y * next_y)) / 12 / safe_areas - mean_y**2
    xy_terms = x * next_y + 2 * x * y + 2 * next_x * next_y + next_x * y
    xy = total(cross * xy_terms) / 24 / safe_areas - mean_x * mean_y
    half_gap = np.hypot((xx - yy) / 2, xy)
    variances = np.maximum((xx + yy) / 2 + [half_gap, -half_gap], MIN_SIDE**2 / 12)

    perimeters = np.maximum(total(np.hypot(next_x - x, next_y - y)), 4 * MIN_SIDE)
    widths, heights = np.maximum(boxes.sides(object_boxes), MIN_SIDE).T
    features = [
        np.log(heights / widths),
        np.log(variances[0] / variances[1]) / 2,
        np.log(perimeters**2 / safe_areas),
        areas / (widths * heights),
        mean_y / heights,
    ]
    return OutlineForms(boxes=object_boxes, areas=areas, features=np.column_stack(features))


def rims_through(points: Floats) -> Floats:
    """The rims (n, RIM_VERTICES, 2) of the ellipses through sets of five points (n, 5, 2).

    `Ellipse.from_five_points` gives the same for one, and takes twenty times as long for each.
    """
    means = points.mean(axis=1, keepdims=True)
    scales = np.maximum(np.abs(points - means).max(axis=(1, 2), keepdims=True), TINY)
    x, y = np.moveaxis((points - means) / scales, -1, 0)
    # The mean is inside, so the conic can be written a x^2 + 2 b x y + c y^2 + 2 d x + 2 e y = 1.
    terms = np.stack([x * x, 2 * x * y, y * y, 2 * x, 2 * y], axis=-1)
    coefficients = np.linalg.solve(terms, np.ones((*x.shape, 1)))[..., 0]
    quadratics = coefficients[:, [[0, 1], [1, 2]]]
    linears = coefficients[:, 3:, None]
    centres = -np.linalg.solve(quadratics, linears)
    levels = 1 - (linears * centres).sum(axis=1)
    curvatures, axes = np.linalg.eigh(quadratics)
    radii = np.sqrt(np.abs(levels / curvatures))
    angles = np.linspace(0, 2 * np.pi, RIM_VERTICES, endpoint=False)
    rims = centres + (axes * radii[:, None]) @ np.array([np.cos(angles), np.sin(angles)])
    return np.asarray(means + scales * rims.swapaxes(1, 2))
