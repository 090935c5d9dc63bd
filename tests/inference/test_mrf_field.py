import numpy as np
import pytest
import scipy.spatial

from epviewer.geometry.table_shape import TableShape
from epviewer.inference.mrf.field_sampler import FieldSampler
from epviewer.inference.mrf.learning import QUICK_SCHEDULE, learn_field
from epviewer.inference.mrf.stochastic_approximation import (
    StepSizeSchedule,
    minimise_stochastically,
)
from epviewer.priors.field import SITE_SIDE
from epviewer.priors.graph import sample_scene
from epviewer.priors.table import TABLE_SIDES

PLATE = 0
UTENSIL = 3


def layout_for(priors, side):
    return priors.field_layout(TableShape(side, side))


@pytest.mark.parametrize("side", [0.9, 1.1, 1.3, 2.5])
def test_features_are_tied_by_the_table_s_symmetry(priors, rng, side):
    layout = layout_for(priors, side)
    columns = layout.columns
    grid = rng.random((4, columns, columns)) < 0.03
    images = [np.rot90(image, k, (1, 2)) for image in (grid, grid[:, ::-1]) for k in range(4)]
    features = layout.features(
        np.reshape([*images, np.roll(grid, 1, 1)], (9, 4, columns * columns))
    )
    assert (features[:8] == features[0]).all()
    assert (features[8] != features[0]).any()
    assert layout.group_count < 250


@pytest.mark.parametrize(
    ("second", "distance", "expected"),
    [
        pytest.param(PLATE, 0.05, 2 + 1 + 1, id="in one middle block"),
        pytest.param(PLATE, 0.15, 2 + 2 + 1 + 1, id="a same-category pair"),
        pytest.param(UTENSIL, 0.15, 6 + 1, id="a conjunction"),
        pytest.param(1, 0.15, 6, id="no edge of the master graph joins plates and bottles"),
        pytest.param(UTENSIL, 0.6, 6, id="out of reach"),
    ],
)
def test_the_features_that_two_objects_turn_on(priors, second, distance, expected):
    layout = layout_for(priors, 0.9)
    positions = np.array([[-0.42, -0.42], [-0.42 + distance, -0.42]])
    bits = layout.occupancy(np.array([PLATE, second]), positions)
    assert layout.features(bits[None]).sum() == expected


def statistics(occupancy, layout):
    """Objects of each category, and two measures of how a plate's utensils lie.

    The first counts the 15 cm blocks with a utensil at each distance from a plate's block, which is
    what the field's conjunctions can see. The second counts utensils within 25 cm, which is finer.
    """
    rows, columns = np.divmod(np.arange(occupancy.shape[2]), layout.columns)
    sites = np.column_stack([rows, columns])
    middles = layout.blocks[:, 1].reshape(-1, layout.columns)
    row_blocks, column_blocks = (
        np.unique(blocks_along, return_inverse=True)[1]
        for blocks_along in (middles[:, 0], middles[0])
    )
    blocks = np.column_stack([row_blocks[rows], column_blocks[columns]])
    by_block = np.zeros(2)
    near = 0
    for plates, utensils in occupancy[:, [PLATE, UTENSIL]]:
        distance = scipy.spatial.distance.cdist(
            *(np.unique(blocks[occupied], axis=0) for occupied in (plates, utensils))
        )
        by_block += np.histogram(distance, [0, 1.1, 2.1])[0]
        near += (scipy.spatial.distance.cdist(sites[plates], sites[utensils]) <= 5).sum()
    plates = occupancy[:, PLATE].sum()
    return occupancy.sum(axis=2).mean(axis=0), by_block / plates, near / plates


def graph_and_field(field, priors, rng, count):
    layout = field.layout
    scenes = [
        sample_scene(priors.graph, priors.categories, layout.table_shape, rng) for _ in range(count)
    ]
    sampled = FieldSampler(layout, priors, rng).sample(field.weights, count + 5, 4000)[5:]
    return np.array([layout.scene_occupancy(scene) for scene in scenes]), sampled, layout


def assert_alike(graph, sampled, layout, tolerance_factor=1):
    of_field = statistics(sampled, layout)
    of_graph = statistics(graph, layout)
    for actual, expected, tolerance in zip(of_field, of_graph, (0.1, 0.12, 0.3), strict=True):
        assert actual == pytest.approx(expected, rel=tolerance * tolerance_factor)


def assert_clears_again(field, priors, rng):
    sampler = FieldSampler(field.layout, priors, rng)
    typical = sampler.sample(field.weights, 40, 4000).sum(axis=(1, 2)).mean()
    assert sampler.sample(field.weights + 0.7, 1, 20_000).sum() > 3 * typical
    assert sampler.sample(field.weights, 40, 4000)[10:].sum(axis=(1, 2)).mean() < 1.6 * typical


@pytest.mark.slow
@pytest.mark.parametrize("table", range(10))
def test_a_shipped_field_has_the_graph_s_counts_and_plate_to_utensil_statistics(model, rng, table):
    field = model.fields[table]
    assert field.layout.side == pytest.approx(TABLE_SIDES[table])
    count = round(3000 / field.layout.side**2)
    assert_alike(*graph_and_field(field, model.priors, rng, count))


@pytest.mark.slow
@pytest.mark.parametrize(
    "table_shape",
    [TableShape(2.4, 0.9), TableShape(0.8, 1.4), TableShape(1.5, 1.5, True), TableShape(4, 1)],
)
def test_a_field_is_learned_for_an_oblong_or_a_round_table(priors, rng, table_shape):
    field = learn_field(table_shape, priors, QUICK_SCHEDULE, rng)
    graph, sampled, layout = graph_and_field(field, priors, rng, 1200)
    assert_alike(graph, sampled, layout, tolerance_factor=1.5)
    assert_clears_again(field, priors, rng)
    rows, columns = np.divmod(np.flatnonzero(sampled.any(axis=(0, 1))), layout.columns)
    x, y = (
        (columns + 0.5) * SITE_SIDE - table_shape.length / 2,
        (rows + 0.5) * SITE_SIDE - table_shape.width / 2,
    )
    assert (np.hypot(x, y).max() <= table_shape.length / 2) == table_shape.round
    assert (np.ptp(x), np.ptp(y)) == pytest.approx(
        (table_shape.length, table_shape.width), abs=0.06
    )

    sampled[:, UTENSIL] = rng.permutation(sampled[:, UTENSIL])  # the same counts, unrelated
    with pytest.raises(AssertionError):
        assert_alike(graph, sampled, layout, tolerance_factor=1.5)


def test_the_step_size_grows_on_a_slope_and_shrinks_in_oscillation():
    steps = StepSizeSchedule().step_sizes(4, np.array([10, 0, -10]))
    assert steps == pytest.approx([0.5 * np.e, 0.5, 0.5 / np.e])


def test_acceleration_and_averaging_find_the_minimum_of_a_noisy_bowl(rng):
    curvature = np.array([0.05, 1.0])
    minimum = np.array([20.0, -3.0])

    def error(schedule):
        def gradient(point):
            return curvature * (point - minimum) + rng.normal(0, 0.02, 2)

        return np.abs(minimise_stochastically(gradient, np.zeros(2), 1000, schedule) - minimum)

    assert (error(StepSizeSchedule()) < [0.15, 0.005]).all()
    assert error(StepSizeSchedule(acceleration=0))[0] > 1


@pytest.mark.slow
@pytest.mark.parametrize("table", range(10))
def test_a_table_covered_with_objects_clears_again(model, rng, table):
    assert_clears_again(model.fields[table], model.priors, rng)
