"""The attributed graph's chain and its learning, against the top-down sampler and enumeration."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import scipy.special
import scipy.stats

from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.learning import learn_graph, link_probabilities
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.kernels import state
from epviewer.inference.mrf.chain import advance_particle
from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.priors.graph import GraphPrior, LinkPrior, RootPrior, objects_per_area, sample_scene
from epviewer.priors.table_layout import TableLayout
from epviewer.records.labels import Category
from tests.support.tiny_table import NO_OBJECTS, TinyTable, code_of

pytestmark = pytest.mark.slow  # they run compiled kernels

SPECKS = [
    Category("a", (), 1e-7, 1e-7, 0, 0.1, False),
    Category("b", (), 2e-7, 1e-7, 0, 0.3, False),
]
TINY_GRAPH = GraphPrior(
    {"a": RootPrior(90, 0.015, 0.7, 0), "b": RootPrior(40, 0, 0, 3)},
    (
        LinkPrior(
            "a", "b", (0.3, 0.3, 0.4), ScaledBeta(0, 0.07, 3, 2), (VonMises(1, 2),), VonMises(1, 2)
        ),
        LinkPrior(
            "b", "b", (0.6, 0.4), ScaledBeta(0.01, 0.06, 2, 2), (VonMises(0, 4),), VonMises(0, 3)
        ),
    ),
)


def without_orderings(graph):
    """Eq. 3.7 as it is printed."""
    counts = np.arange(graph.log_counts.shape[1])
    return graph._replace(log_counts=graph.log_counts - scipy.special.gammaln(counts + 1))


def test_the_chain_matches_the_weighted_top_down_sampler_and_a_wrong_ratio_is_caught(priors, rng):
    tiny = TinyTable(priors, rng)
    table_shape = TableShape(0.1, 0.1)
    direct = [
        code_of(np.reshape(sample_scene(TINY_GRAPH, SPECKS, table_shape, rng), (-1, 6)))
        for _ in range(40_000)
    ]
    tiny.log_prior = np.log(np.bincount(direct, minlength=256) + 1e-9)
    right = build_graph_arrays(TINY_GRAPH, SPECKS).with_table(table_shape)
    distances = []
    for tiny.graph in (right, without_orderings(right)):
        _, _, objects, ends = tiny.advance(
            state.empty_likelihoods(2), NO_OBJECTS, (3, 2, 40_000, 80), rng
        )
        distances.append(tiny.distance([code_of(scene) for scene in np.split(objects, ends[:-1])]))
    assert distances[0] < 0.05 < 0.08 < distances[1]


def scene_statistics(scenes):
    """By scene: how many of each category in each generation, and some means of their poses."""
    rows = []
    for scene in scenes:
        categories, x, y, angle, parents = np.reshape(scene, (-1, 5)).T
        parents = parents.astype(int)
        counts = np.zeros((4, 3))
        child = parents >= 0
        np.add.at(counts, (categories.astype(int), child * (1 + (parents[parents] >= 0))), 1)
        dx = (x - x[parents])[child]
        dy = (y - y[parents])[child]
        turns = np.sin(angle[child] - np.arctan2(dy, dx))[categories[child] == 3]
        poses = np.hypot(dx, dy).sum(), turns.sum(), np.hypot(x, y).sum()
        rows.append([*counts.ravel(), *poses])
    return np.array(rows)


@pytest.mark.parametrize("table_shape", [TableShape(1.3, 0.9), TableShape(1.2, 1.2, True)])
def test_with_no_answers_the_chain_reproduces_the_top_down_sampler(model, table_shape, rng):
    priors = model.priors
    flat = [replace(category, upright=False) for category in priors.categories]
    direct = [sample_scene(priors.graph, flat, table_shape, rng) for _ in range(4000)]
    direct = scene_statistics([[(*node[:4], node.parent) for node in scene] for scene in direct])
    constants = state.build_photo_constants(np.zeros(4), flat, priors.camera, None)
    no_answers = state.empty_likelihoods(4)
    fixed = model.lattices[0], constants, no_answers, no_answers, priors.camera.sample(rng, 1)[0]
    graph = build_graph_arrays(priors.graph, flat).with_table(table_shape)
    _, _, objects, ends = advance_particle(*fixed, NO_OBJECTS, 0, 0, 2500, 2500, False, rng, graph)
    objects[:, state.PARENT] -= 1
    visited = scene_statistics(np.split(objects[:, [0, 1, 2, 3, state.PARENT]], ends[:-1]))
    errors = direct.std(axis=0) * np.sqrt(1 / len(direct) + 1.5 / len(visited))
    assert (np.abs(visited.mean(axis=0) - direct.mean(axis=0)) <= 3.5 * errors).all()
    expected = objects_per_area(priors.graph, flat) * table_shape.area
    assert direct[:, :12].mean(axis=0).reshape(4, 3).sum(axis=1) == pytest.approx(
        expected, rel=0.05
    )


def test_the_links_of_a_small_table_have_the_probabilities_that_enumeration_gives(priors, rng):
    """In the middle of a large table, where no child could fall off."""
    objects = np.array(
        [[0, 0, 0, np.nan], [3, 0.02, 0.14, 0.1], [3, 0.01, 0.19, 0], [3, 0, 0.235, 0.2]]
    )
    table_shape = TableShape(4.0, 4.2)
    graph = priors.graph
    links = {
        (priors.category_names.index(link.parent), priors.category_names.index(link.child)): link
        for link in graph.links
    }
    objects[:, 1] += 0.2  # so the plate faces -x

    def density(parents, flips):
        angles = objects[:, 3] + np.pi * np.array([0, *flips])
        total = 1.0
        angles[0] = np.pi
        depths = []
        for row in range(4):
            depth = 0
            ancestor = parents[row]
            while ancestor >= 0 and depth < 3:
                depth += 1
                ancestor = parents[ancestor]
            depths.append(depth)
        if max(depths) > 2:
            return 0
        for row, (category, x, y, _) in enumerate(objects):
            if parents[row] < 0:
                root = graph.roots[priors.category_names[int(category)]]
                middle = (table_shape.length - 2 * root.strip) * (
                    table_shape.width - 2 * root.strip
                )
                total *= root.rate * table_shape.area * root.inner_share / middle / (2 * np.pi)
            else:
                link = links[objects[parents[row], 0], 3]
                offset = complex(*([x, y] - objects[parents[row], 1:3]))
                beta = link.distance
                bearing = np.angle(offset)
                total *= scipy.stats.beta.pdf(abs(offset), beta.a, beta.b, 0, beta.high) / abs(
                    offset
                )
                sides = [
                    scipy.stats.vonmises(bearing_prior.concentration, bearing_prior.mean)
                    for bearing_prior in link.bearings
                ]
                total *= np.mean([side.pdf(bearing - angles[parents[row]]) for side in sides])
                total *= scipy.stats.vonmises.pdf(
                    angles[row] - bearing, link.turn.concentration, link.turn.mean
                )
            if depths[row] < 2:
                child_count = parents.count(row)
                total *= links[category, 3].counts[child_count] * scipy.special.factorial(
                    child_count
                )
        return total

    exact = np.zeros((4, 5))
    for parents in itertools.product([-1], *[[-1, 0, 1, 2, 3]] * 3):
        exact[range(4), parents] += sum(
            density(parents, flips) for flips in itertools.product((0, 1), repeat=3)
        )
    exact /= exact.sum(axis=1, keepdims=True)
    sampled = np.mean(
        [
            link_probabilities(TableLayout(table_shape, objects), graph, priors.categories, rng)
            for _ in range(60)
        ],
        axis=0,
    )
    assert ((exact > 0.1) & (exact < 0.9)).sum() >= 4
    assert sampled == pytest.approx(exact[:, :4], abs=0.03)


@pytest.fixture
def other_graph(priors):
    """A way of setting tables that is well away from the shipped one."""
    roots = priors.graph.roots
    (cutlery, glasses, poured, neighbours) = priors.graph.links
    roots = roots | {
        "plate": RootPrior(3.0, 0.24, 0.15, 0),
        "bottle": replace(roots["bottle"], rate=1.0),
        "glass": replace(roots["glass"], rate=0.6),
        "utensil": replace(roots["utensil"], rate=1.2, alignment=5),
    }
    cutlery = replace(
        cutlery,
        counts=(0.2, 0.3, 0.4, 0.1),
        distance=ScaledBeta(0, 0.32, 9, 8),
        bearings=(VonMises(-1.4, 9), VonMises(1.4, 9)),
        turn=VonMises(1.571, 8),
    )
    glasses = replace(glasses, bearings=(VonMises(-0.9, 6), VonMises(0.9, 6)))
    return GraphPrior(
        roots, (cutlery, glasses, poured, replace(neighbours, turn=VonMises(1.571, 25)))
    )


def hide_links(scene, table_shape, rng, half_plane=None):
    """Without the links, the order, or which end of an object is its front."""
    table = TableLayout.from_nodes(
        table_shape, [scene[index] for index in rng.permutation(len(scene))]
    )
    table.objects[:, 3] %= np.pi
    if half_plane is None:
        return table
    return TableLayout(
        table_shape,
        table.objects[table.objects[:, 1:3] @ half_plane[:2] + half_plane[2] > 0],
        True,
        half_plane[None],
    )


def test_em_recovers_rates_and_concentrations_within_their_sampling_error(priors, other_graph, rng):
    table_shapes = [TableShape(*sides) for sides in priors.table.sample(rng, 400)] + [
        TableShape(1.4, 1.4, True)
    ] * 100
    scenes = [
        sample_scene(other_graph, priors.categories, table_shape, rng)
        for table_shape in table_shapes
    ]
    tables = [
        hide_links(scene, table_shape, rng)
        for scene, table_shape in zip(scenes, table_shapes, strict=True)
    ]
    learned = learn_graph(tables, priors.graph, priors.categories, rng)
    area = sum(table_shape.area for table_shape in table_shapes)
    child_counts = Counter(
        (scene[node.parent].category, node.category)
        for scene in scenes
        for node in scene
        if node.parent >= 0
    )

    def concentration_score(fitted, true_value, count):
        """In standard errors, were the links and the fronts known."""
        mean = scipy.special.i1e(true_value) / scipy.special.i0e(true_value)
        return (fitted - true_value) * np.sqrt(count * (1 - mean / true_value - mean**2))

    def scores(graph):
        rates = [
            (graph.roots[name].rate - root.rate) / np.sqrt(root.rate / area)
            for name, root in other_graph.roots.items()
        ]
        cutlery, glasses, _, neighbours = graph.links
        return np.array(
            [
                *rates,
                concentration_score(graph.roots["utensil"].alignment, 5, 1.2 * 0.8 * area),
                concentration_score(cutlery.turn.concentration, 8, child_counts[0, 3]),
                *(
                    concentration_score(bearing.concentration, 9, child_counts[0, 3] / 2)
                    for bearing in cutlery.bearings
                ),
                *(
                    concentration_score(bearing.concentration, 6, child_counts[0, 2] / 2)
                    for bearing in glasses.bearings
                ),
                concentration_score(neighbours.turn.concentration, 25, child_counts[3, 3]),
            ]
        )

    assert np.abs(scores(priors.graph)).min() > 5
    # A single iterate has the chain's noise, which differs from one processor to another.
    by_iteration = np.array([scores(graph) for graph in learned.iterates])
    last = by_iteration[-3:].mean(axis=0)
    earlier = by_iteration[-6:-3].mean(axis=0)
    assert np.abs(last).max() < 3.5
    assert np.abs(last - earlier).max() < 1  # converged
    plate = learned.graph.roots["plate"]
    cutlery = learned.graph.links[0]
    assert (plate.strip, plate.inner_share) == pytest.approx((0.24, 0.15), abs=0.025)
    assert cutlery.counts == pytest.approx(other_graph.links[0].counts, abs=0.035)
    assert (cutlery.distance.a, cutlery.distance.b) == pytest.approx((9, 8), rel=0.12)


def test_tables_that_run_out_of_the_photo_give_the_same_rates(priors, other_graph, rng):
    table_shape = TableShape(2.4, 1.2)
    half_plane = np.array([1, 0, 0.1])
    tables = [
        hide_links(
            sample_scene(other_graph, priors.categories, table_shape, rng),
            table_shape,
            rng,
            half_plane,
        )
        for _ in range(200)
    ]
    graph = learn_graph(tables, priors.graph, priors.categories, rng).graph
    assert [graph.roots[name].rate for name in ("plate", "bottle")] == pytest.approx(
        [3, 1], rel=0.12
    )
    assert graph.links[0].counts == pytest.approx(other_graph.links[0].counts, abs=0.05)


def test_ten_tables_give_a_sane_model_and_none_leave_it_as_it_was(priors, rng):
    table_shape = TableShape(1.2, 0.9)
    tables = [TableLayout(table_shape, np.array([[0, 0.4, 0, np.nan], [3, 0.4, 0.15, 0]]))] * 10
    graph = learn_graph(tables, priors.graph, priors.categories, rng).graph
    assert 0 < graph.roots["bottle"].rate < priors.graph.roots["bottle"].rate / 2
    assert all(min(link.counts) > 0 for link in graph.links)
    assert max(graph.links[0].turn.concentration, graph.links[0].distance.a) < 12
    assert graph.links[2].distance == priors.graph.links[2].distance
    untaught = learn_graph([], priors.graph, priors.categories, rng).graph
    assert untaught == priors.graph
