"""Gibbs sampling of the hidden links among objects whose positions are given (section 3.3)."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.density import (
    ABSENT,
    ANY_CATEGORY,
    ROOT,
    count_children,
    is_within_reach,
    log_attachment_weight,
    log_child_pose_densities,
    parent_of,
    set_parent,
)
from epviewer.inference.graph.state import GraphArrays
from epviewer.inference.kernels.jit import kernel, subkernel
from epviewer.inference.kernels.state import ANGLE, CATEGORY


@subkernel
def resample_parent(
    graph: GraphArrays, objects: Floats, row: int, log_absent: float, rng: np.random.Generator
) -> float:
    """Draw an object's parent. It may be absent instead, with some weight, if it has no children.

    Returns the probability that it had of being present.
    """
    count = len(objects)
    chosen_parent = ABSENT
    chosen_angle = objects[row, ANGLE]
    if count_children(objects, count, row, ANY_CATEGORY) > 0:
        log_absent = -math.inf
    log_total = log_absent
    set_parent(objects, row, ROOT)
    # An outline shows an object's axis, and not which end is its front. That is drawn with it.
    axis = chosen_angle % math.pi
    end_count = 1 if math.isnan(axis) or graph.is_round[int(objects[row, CATEGORY])] else 2
    for end in range(end_count):
        objects[row, ANGLE] = axis + end * math.pi
        log_children = log_child_pose_densities(graph, objects, count, row)
        for parent in range(ROOT, count):
            if parent != ROOT and (
                parent_of(objects, parent) == ABSENT
                or not is_within_reach(graph, objects, row, parent)
            ):
                continue
            log_weight = log_attachment_weight(graph, objects, count, row, parent) + log_children
            if log_weight > -math.inf:
                log_total = max(log_total, log_weight) + math.log1p(
                    math.exp(-abs(log_total - log_weight))
                )
                if rng.random() < math.exp(log_weight - log_total):
                    chosen_parent = parent
                    chosen_angle = objects[row, ANGLE]
    set_parent(objects, row, chosen_parent)
    objects[row, ANGLE] = chosen_angle
    return 1 - math.exp(log_absent - log_total) if log_total > -math.inf else 0.0


@kernel
def sample_links(
    graph: GraphArrays,
    objects: Floats,
    log_absent: Floats,
    burn_in_sweeps: int,
    sweeps: int,
    rng: np.random.Generator,
) -> Floats:
    """Each object's probability of being present, then of having each other one for its parent.

    The shape is (objects, 1 + objects). `log_absent` is the log weight of each object's absence.
    """
    count = len(objects)
    probabilities = np.zeros((count, 1 + count))
    for sweep in range(-burn_in_sweeps, sweeps):
        for row in range(count):
            p_present = resample_parent(graph, objects, row, log_absent[row], rng)
            if sweep >= 0:
                probabilities[row, 0] += p_present / sweeps
                if parent_of(objects, row) >= 0:
                    probabilities[row, 1 + parent_of(objects, row)] += 1 / sweeps
    return probabilities
