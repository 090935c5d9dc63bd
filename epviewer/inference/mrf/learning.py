"""Learning the field of one table from samples of the attributed graph (section 4.3)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.mrf.field_sampler import FieldSampler
from epviewer.inference.mrf.stochastic_approximation import (
    StepSizeSchedule,
    minimise_stochastically,
)
from epviewer.priors.field import CROWDING_GROUP, FieldLayout, MarkovField
from epviewer.priors.graph import sample_scene
from epviewer.priors.parameters import PriorParameters

SAMPLES_PER_GRADIENT = 12  # samples of the field in one gradient
MOVES_PER_SQUARE_METRE = 150  # between two of them
STEP_SIZE_SCHEDULE = StepSizeSchedule(scale=0.25)
SCENES_PER_BATCH = 100  # of the graph's, whose features are counted at once
OFF_TABLE_WEIGHT = -1e3  # keeps the sites beyond a round table's rim empty
GRADIENT_CLIP = 2.0  # of one gradient, so that a rare crowded sample cannot throw the weights
CROWDING_WEIGHT = -0.06  # a fixed weight on each triple: enough to rule out the crowded phase
RIDGE = 0.002  # keeps the weight of a feature that the graph never shows finite


@dataclass(frozen=True)
class FieldLearningSchedule:
    """How much work goes into learning one field."""

    sampled_area: float  # square metres of table that the graph populates, over all its samples
    min_scenes: int
    iterations: int


THOROUGH_SCHEDULE = FieldLearningSchedule(4000, 1500, 2000)  # for a model's own tables
QUICK_SCHEDULE = FieldLearningSchedule(800, 400, 500)  # for one photo's table, while the user waits


def learn_field(
    table_shape: TableShape,
    priors: PriorParameters,
    schedule: FieldLearningSchedule,
    rng: np.random.Generator,
) -> MarkovField:
    """The field whose expected features are the graph's."""
    layout = priors.field_layout(table_shape)
    gradient, start = build_field_gradient(layout, priors, schedule, rng)
    weights = minimise_stochastically(gradient, start, schedule.iterations, STEP_SIZE_SCHEDULE)
    return MarkovField(layout, weights)


def build_field_gradient(
    layout: FieldLayout,
    priors: PriorParameters,
    schedule: FieldLearningSchedule,
    rng: np.random.Generator,
) -> tuple[Callable[[Floats], Floats], Floats]:
    """The noisy gradient of the loss, and weights to start from."""
    features = _graph_features(layout, priors, schedule, rng)
    features[:, CROWDING_GROUP] = 0  # so that no other weight answers for its mismatch
    target = features.mean(axis=0)
    # The Hessian is the features' covariance. Its diagonal alone would overshoot, because the
    # features rise and fall together.
    hessian = np.cov(features.T)
    preconditioner = np.linalg.inv(hessian + np.diag(0.1 * hessian.diagonal() + 0.1))

    sampler = FieldSampler(layout, priors, rng)
    move_count = round(MOVES_PER_SQUARE_METRE * layout.table_shape.area)
    start = _independent_site_weights(layout, target)

    def gradient(weights: Floats) -> Floats:
        sampled = layout.features(sampler.sample(weights, SAMPLES_PER_GRADIENT, move_count)).mean(
            axis=0
        )
        direction = np.einsum(
            "ij,j->i", preconditioner, sampled - target + RIDGE * (weights - start)
        )
        direction[CROWDING_GROUP] = 0
        return np.asarray(direction / max(1, np.abs(direction).max() / GRADIENT_CLIP))

    return gradient, start


def _graph_features(
    layout: FieldLayout,
    priors: PriorParameters,
    schedule: FieldLearningSchedule,
    rng: np.random.Generator,
) -> Floats:
    """The field's features of scenes drawn from the graph, shape (scenes, groups)."""
    table_shape = layout.table_shape
    batches = []
    scene_count = max(schedule.sampled_area / table_shape.area, schedule.min_scenes)
    for _ in range(round(scene_count / SCENES_PER_BATCH)):
        scenes = [
            sample_scene(priors.graph, priors.categories, table_shape, rng)
            for _ in range(SCENES_PER_BATCH)
        ]
        occupancy = np.array([layout.scene_occupancy(scene) for scene in scenes])
        batches.append(layout.features(occupancy & layout.on_table))
    return np.vstack(batches).astype(float)


def _independent_site_weights(layout: FieldLayout, target: Floats) -> Floats:
    """The exact answer for a field with fine singletons only, from which the rest is learned."""
    groups, site_counts = np.unique(
        layout.singleton_groups[:, layout.blocks[:, 0]], return_counts=True
    )
    probability = np.clip(target[groups] / site_counts, 1e-5, 0.5)
    weights = np.zeros(layout.group_count)
    weights[groups] = np.log(probability / (1 - probability))
    weights[layout.singleton_groups[:, np.flatnonzero(~layout.on_table)]] = OFF_TABLE_WEIGHT
    weights[CROWDING_GROUP] = CROWDING_WEIGHT
    return weights
