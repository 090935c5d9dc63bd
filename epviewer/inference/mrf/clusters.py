"""Model-based detections, read from clusters of the posterior's objects.

A cluster takes at most one object from each sampled scene, so its weight is the probability that
such an object is there. Two true neighbours give two clusters, which suppression would not.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.inference.mrf.state import CATEGORY, X0, X1

# Two boxes are the same object if they are within an ellipsoid of these radii.
POSITION_RADIUS = 1.0  # between centres, in lengths of the longer side
SIZE_RADIUS = 1.2  # in the logarithm of the longer side
MIN_BOX_SIDE = 0.07  # the finest annocell cannot place a smaller object any better
SEEDS_PER_CATEGORY = 160  # objects of each category from which a cluster may start
MIN_CLUSTER_WEIGHT = 0.02


def cluster_samples(samples: WeightedSamples, category_count: int) -> tuple[Floats, Ints, Floats]:
    """Mean boxes in the unit square, categories and probabilities, the likeliest first."""
    objects = samples.objects
    owners = np.repeat(np.arange(len(samples.weights)), np.diff(samples.object_starts))
    seen = objects[:, X1] > objects[:, X0]
    found = []
    for category in range(category_count):
        rows = np.flatnonzero(seen & (objects[:, CATEGORY] == category))
        boxes = np.ascontiguousarray(objects[rows, X0:])
        clusters = _clusters(boxes, owners[rows], samples.weights)
        found.append(np.column_stack([clusters, np.full(len(clusters), category)]))
    table = np.vstack(found)
    table = table[np.argsort(-table[:, 4], kind="stable")]
    return table[:, :4], table[:, 5].astype(int), np.minimum(table[:, 4], 1)


@inline_kernel
def _set_point(points: Floats, row: int, x0: float, y0: float, x1: float, y1: float) -> None:
    points[row, 0] = (x0 + x1) / 2
    points[row, 1] = (y0 + y1) / 2
    points[row, 2] = math.log(max(x1 - x0, y1 - y0, MIN_BOX_SIDE))


@inline_kernel
def _gather(
    points: Floats, centre: int, owners: Ints, weights: Floats, free: Bools, members: Ints
) -> tuple[int, float]:
    """List each scene's free object nearest to a point, if near enough.

    Returns how many there are, and their weight, with the nearer ones counting for more.
    """
    x = points[centre, 0]
    y = points[centre, 1]
    size = points[centre, 2]
    per_place = (POSITION_RADIUS * math.exp(size)) ** -2
    count = 0
    support = 0.0
    nearest = 1.0
    for row in range(len(owners)):
        apart = ((points[row, 0] - x) ** 2 + (points[row, 1] - y) ** 2) * per_place
        apart += ((points[row, 2] - size) / SIZE_RADIUS) ** 2
        if apart >= 1 or not free[row]:
            continue
        if count == 0 or owners[members[count - 1]] != owners[row]:
            count = count + 1
            nearest = 1.0
        if apart < nearest:
            support += weights[owners[row]] * (nearest - apart)
            members[count - 1] = row
            nearest = apart
    return count, support


@kernel
def _clusters(boxes: Floats, owners: Ints, weights: Floats) -> Floats:
    """Rows of a mean box and its probability. `owners` says which scene each box is in."""
    total = len(boxes)
    points = np.empty((total + 1, 3))  # the last row is the cluster that is being formed
    mass = 0.0
    for row in range(total):
        _set_point(points, row, boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3])
        mass += weights[owners[row]]
    seeds = np.empty(total, np.int64)
    seed_count = 0
    passed = 0.0
    for row in range(total):  # spread evenly by weight
        passed += weights[owners[row]]
        if passed * SEEDS_PER_CATEGORY >= mass * (seed_count + 0.5):
            seeds[seed_count] = row
            seed_count += 1

    free = np.ones(total, np.bool_)
    members = np.empty(total, np.int64)
    bounds = np.full(seed_count, 2.0)  # a seed's support only falls as objects are taken
    found = np.zeros((seed_count, 5))
    found_count = 0
    while seed_count > 0:
        best = np.argmax(bounds)
        if bounds[best] < MIN_CLUSTER_WEIGHT / 2:
            break
        count, support = _gather(points, seeds[best], owners, weights, free, members)
        if support < bounds[best] - 1e-12:
            bounds[best] = support
            continue
        bounds[best] = 0.0
        mean = found[found_count]
        for shift in range(3):
            if shift:
                _set_point(points, total, mean[0], mean[1], mean[2], mean[3])
                count, _ = _gather(points, total, owners, weights, free, members)
            mean[:] = 0.0
            for row in members[:count]:
                mean[4] += weights[owners[row]]
                for k in range(4):
                    mean[k] += weights[owners[row]] * boxes[row, k]
            for k in range(4):
                mean[k] /= max(mean[4], 1e-300)
        for row in members[:count]:
            free[row] = False
        found_count += mean[4] >= MIN_CLUSTER_WEIGHT
    return found[:found_count]
