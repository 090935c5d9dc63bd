"""Model-based detections, read from clusters of the posterior's objects.

A cluster takes at most one object from each sampled scene, so its weight is the probability that
such an object is there. Two true neighbours give two clusters, which suppression would not.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.state import CATEGORY, X0, X1
from epviewer.inference.mrf.samples import WeightedSamples

# Two boxes are the same object if they are within an ellipsoid of these radii.
POSITION_RADIUS = 1.0  # between centres, in lengths of the longer side
SIZE_RADIUS = 1.2  # in the logarithm of the longer side
MIN_BOX_SIDE = 0.07  # the finest annocell cannot place a smaller object any better
SEEDS_PER_CATEGORY = 160  # objects of each category from which a cluster may start
MIN_CLUSTER_WEIGHT = 0.02
MEAN_SHIFT_STEPS = 3
_WEIGHT, _CATEGORY = range(4, 6)  # a cluster's columns after its box


def cluster_samples(samples: WeightedSamples, category_count: int) -> tuple[Floats, Ints, Floats]:
    """Mean boxes in the unit square, categories and probabilities, the likeliest first."""
    objects = samples.objects
    sample_indices = np.repeat(np.arange(len(samples.weights)), np.diff(samples.object_starts))
    in_photo = objects[:, X1] > objects[:, X0]
    by_category = []
    for category in range(category_count):
        rows = np.flatnonzero(in_photo & (objects[:, CATEGORY] == category))
        object_boxes = np.ascontiguousarray(objects[rows, X0:])
        clusters = _find_clusters(object_boxes, sample_indices[rows], samples.weights)
        by_category.append(np.column_stack([clusters, np.full(len(clusters), category)]))
    all_clusters = np.vstack(by_category)
    all_clusters = all_clusters[np.argsort(-all_clusters[:, _WEIGHT], kind="stable")]
    return (
        all_clusters[:, :4],
        all_clusters[:, _CATEGORY].astype(int),
        np.minimum(all_clusters[:, _WEIGHT], 1),
    )


@inline_kernel
def _set_point(points: Floats, row: int, x0: float, y0: float, x1: float, y1: float) -> None:
    """Store a box as the point by which it is clustered: its centre and its log size."""
    points[row, 0] = (x0 + x1) / 2
    points[row, 1] = (y0 + y1) / 2
    points[row, 2] = math.log(max(x1 - x0, y1 - y0, MIN_BOX_SIDE))


@inline_kernel
def _gather_members(
    points: Floats,
    centre: int,
    sample_indices: Ints,
    weights: Floats,
    is_free: Bools,
    members: Ints,
) -> tuple[int, float]:
    """List each scene's free object nearest to a point, if near enough.

    Returns how many there are, and their weight, with the nearer ones counting for more.
    """
    x = points[centre, 0]
    y = points[centre, 1]
    size = points[centre, 2]
    position_precision = (POSITION_RADIUS * math.exp(size)) ** -2
    count = 0
    support = 0.0
    nearest = 1.0
    for row in range(len(sample_indices)):
        squared_distance = (
            (points[row, 0] - x) ** 2 + (points[row, 1] - y) ** 2
        ) * position_precision
        squared_distance += ((points[row, 2] - size) / SIZE_RADIUS) ** 2
        if squared_distance >= 1 or not is_free[row]:
            continue
        if count == 0 or sample_indices[members[count - 1]] != sample_indices[row]:
            count += 1
            nearest = 1.0
        if squared_distance < nearest:
            support += weights[sample_indices[row]] * (nearest - squared_distance)
            members[count - 1] = row
            nearest = squared_distance
    return count, support


@kernel
def _find_clusters(object_boxes: Floats, sample_indices: Ints, weights: Floats) -> Floats:
    """Cluster one category's boxes greedily, into rows of a mean box and its probability.

    `sample_indices` says which sampled scene each box is in, and `weights` is by scene.
    """
    box_count = len(object_boxes)
    points = np.empty((box_count + 1, 3))  # the last row is the cluster that is being formed
    total_weight = 0.0
    for row in range(box_count):
        _set_point(
            points,
            row,
            object_boxes[row, 0],
            object_boxes[row, 1],
            object_boxes[row, 2],
            object_boxes[row, 3],
        )
        total_weight += weights[sample_indices[row]]
    seeds = np.empty(box_count, np.int64)
    seed_count = 0
    weight_so_far = 0.0
    for row in range(box_count):  # spread evenly by weight
        weight_so_far += weights[sample_indices[row]]
        if weight_so_far * SEEDS_PER_CATEGORY >= total_weight * (seed_count + 0.5):
            seeds[seed_count] = row
            seed_count += 1

    is_free = np.ones(box_count, np.bool_)
    members = np.empty(box_count, np.int64)
    support_bounds = np.full(seed_count, 2.0)  # a seed's support only falls as objects are taken
    clusters = np.zeros((seed_count, 5))
    cluster_count = 0
    while seed_count > 0:
        best = np.argmax(support_bounds)
        if support_bounds[best] < MIN_CLUSTER_WEIGHT / 2:
            break
        count, support = _gather_members(
            points, seeds[best], sample_indices, weights, is_free, members
        )
        if support < support_bounds[best] - 1e-12:
            support_bounds[best] = support
            continue
        support_bounds[best] = 0.0
        mean = clusters[cluster_count]
        for shift in range(MEAN_SHIFT_STEPS):
            if shift > 0:
                _set_point(points, box_count, mean[0], mean[1], mean[2], mean[3])
                count, _ = _gather_members(
                    points, box_count, sample_indices, weights, is_free, members
                )
            mean[:] = 0.0
            for row in members[:count]:
                mean[_WEIGHT] += weights[sample_indices[row]]
                for edge in range(4):
                    mean[edge] += weights[sample_indices[row]] * object_boxes[row, edge]
            for edge in range(4):
                mean[edge] /= max(mean[_WEIGHT], 1e-300)
        for row in members[:count]:
            is_free[row] = False
        if mean[_WEIGHT] >= MIN_CLUSTER_WEIGHT:
            cluster_count += 1
    return clusters[:cluster_count]
