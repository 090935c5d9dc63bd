"""Gibbs sampling of the hidden links among objects whose places are given (section 3.3)."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.density import (
    ABSENT,
    ROOT,
    count_children,
    log_attachment_weight,
    log_child_pose_densities,
    parent_of,
    set_parent,
)
from epviewer.inference.graph.state import MAX_DISTANCE, GraphArrays
from epviewer.inference.kernels.jit import inline_kernel, kernel, subkernel
from epviewer.inference.mrf.state import ANGLE, CATEGORY, X, Y


@inline_kernel
def _within_reach(graph: GraphArrays, objects: Floats, row: int, parent: int) -> bool:
    """Nearly all pairs fail this, and it is far quicker than weighing them."""
    link = graph.link_index[int(objects[parent, CATEGORY]), int(objects[row, CATEGORY])]
    if link < 0 or parent_of(objects, parent) == ABSENT:
        return False
    squares = (objects[row, X] - objects[parent, X]) ** 2 + (
        objects[row, Y] - objects[parent, Y]
    ) ** 2
    return bool(squares < graph.link_parameters[link, MAX_DISTANCE] ** 2)


@subkernel
def resample_parent(
    graph: GraphArrays, objects: Floats, row: int, log_absent: float, rng: np.random.Generator
) -> float:
    """Draw an object's parent. It may be absent instead, with some weight, if it has no children.

    Returns the chance that it had of being present.
    """
    count = len(objects)
    chosen = ABSENT
    angle = objects[row, ANGLE]
    absent = total = -math.inf if count_children(objects, count, row, -1) else log_absent
    set_parent(objects, row, ROOT)
    # An outline shows an object's axis, and not which end is its front. That is drawn with it.
    axis = angle % math.pi
    for end in range(1 if math.isnan(axis) or graph.is_round[int(objects[row, CATEGORY])] else 2):
        objects[row, ANGLE] = axis + end * math.pi
        below = log_child_pose_densities(graph, objects, count, row)
        for parent in range(ROOT, count):
            if parent != ROOT and not _within_reach(graph, objects, row, parent):
                continue
            weight = log_attachment_weight(graph, objects, count, row, parent) + below
            if weight > -math.inf:
                total = max(total, weight) + math.log1p(math.exp(-abs(total - weight)))
                if rng.random() < math.exp(weight - total):
                    chosen = parent
                    angle = objects[row, ANGLE]
    set_parent(objects, row, chosen)
    objects[row, ANGLE] = angle
    return 1 - math.exp(absent - total) if total > -math.inf else 0.0


@kernel
def sample_links(
    graph: GraphArrays,
    objects: Floats,
    log_absent: Floats,
    burn: int,
    sweeps: int,
    rng: np.random.Generator,
) -> Floats:
    """Each object's chance of being present, then of having each other one for its parent."""
    count = len(objects)
    chances = np.zeros((count, 1 + count))
    for sweep in range(-burn, sweeps):
        for row in range(count):
            present = resample_parent(graph, objects, row, log_absent[row], rng)
            if sweep >= 0:
                chances[row, 0] += present / sweeps
                if parent_of(objects, row) >= 0:
                    chances[row, 1 + parent_of(objects, row)] += 1 / sweeps
    return chances
