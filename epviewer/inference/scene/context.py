"""What an object's place on the table says of whether it is real."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.graph.links import sample_links
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.kernels import state as object_row
from epviewer.inference.scene.placing import Placement
from epviewer.inference.scene.views import TableView
from epviewer.priors.graph import GraphPrior, objects_per_area
from epviewer.records.labels import Category

# The fractions of real objects and of look-alikes that are on the table.
REAL_ON_TABLE_SHARE = 0.8
LOOK_ALIKE_ON_TABLE_SHARE = 0.5
# An object over the table whose log size is within this is read as on it, however odd its shape.
MAX_ON_TABLE_LOG_SIZE = 0.9
MIN_GRAPH_PROBABILITY = 0.005  # of being real and on the table, for the graph to weigh an object
# The graph explains a row of cutlery so much better with a plate that it would insist on one, and
# tables are laid without. So it may change an object's odds by this factor at most.
MAX_GRAPH_FACTOR = 3.0
# These keep logarithms and odds finite.
MIN_PROBABILITY = 1e-6
MAX_PROBABILITY = 1 - 1e-6
MIN_DENSITY = 1e-9  # objects per square metre
BURN_IN_SWEEPS = 1
SWEEPS = 4


@dataclass(frozen=True, eq=False)
class PlaceEvidence:
    """For each object, over all the draws of the table."""

    log_odds: Floats  # what its place adds to the odds that it is real
    p_on_table: Floats  # if it is real
    size_log_odds: Floats  # the part of `log_odds` that it owes to its size and proportions


class AttributedGraph:
    """The whole attributed graph (section 3.1), which favours objects that lie as usual."""

    def __init__(self, prior: GraphPrior, categories: Sequence[Category]) -> None:
        self._graph = build_graph_arrays(prior, categories)
        densities = objects_per_area(prior, categories)
        self._log_even_densities = np.log(np.maximum(densities, MIN_DENSITY))

    def reweight(
        self,
        view: TableView,
        categories: Ints,
        positions: Floats,
        p_under_even: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Each object's probability of being real and on the table, with the graph as the prior.

        `p_under_even` is the same if objects fall on the table evenly and independently. The links
        among them are sampled.
        """
        objects = np.zeros((len(categories), object_row.OBJECT_COLUMNS))
        objects[:, object_row.CATEGORY] = categories
        objects[:, [object_row.X, object_row.Y]] = positions
        objects[:, object_row.ANGLE] = np.nan  # a box does not tell which way a long object lies
        log_absent: Floats = self._log_even_densities[categories] + np.log(1 / p_under_even - 1)
        graph = self._graph.with_table(view.shape)
        p_present = sample_links(graph, objects, log_absent, BURN_IN_SWEEPS, SWEEPS, rng)[:, 0]
        even_log_odds = logit(p_under_even)
        limit = np.log(MAX_GRAPH_FACTOR)
        gains = (logit(p_present.clip(0, 1)) - even_log_odds).clip(-limit, limit)
        return np.asarray(expit(even_log_odds + gains).clip(max=MAX_PROBABILITY))


def weigh_places(
    views: Sequence[TableView],
    placements: Sequence[Placement],
    categories: Ints,
    p_by_appearance: Floats,
    box_densities: Floats,
    graph: AttributedGraph | None,
    rng: np.random.Generator,
) -> PlaceEvidence:
    """`box_densities` are those of the objects' boxes if they may be anywhere in the photo."""
    if not views:
        zeros = np.zeros(len(categories))
        return PlaceEvidence(log_odds=zeros, p_on_table=zeros, size_log_odds=zeros)
    p_by_appearance = p_by_appearance.clip(MIN_PROBABILITY, MAX_PROBABILITY)
    box_densities = np.maximum(box_densities, MIN_DENSITY)
    real_by_view = []
    on_table_by_view = []
    for view, placement in zip(views, placements, strict=True):
        ratios = placement.densities / box_densities
        if_real = REAL_ON_TABLE_SHARE * ratios + 1 - REAL_ON_TABLE_SHARE
        p_real = _p_real_under_even(p_by_appearance, ratios)

        is_over_table = view.distance_inside(placement.positions) > 0
        is_plausible = is_over_table & (np.abs(placement.log_sizes) < MAX_ON_TABLE_LOG_SIZE)
        p_real_on_table = p_real * np.where(is_plausible, 1, REAL_ON_TABLE_SHARE * ratios / if_real)
        if graph:
            rows = np.flatnonzero(is_over_table & (p_real_on_table >= MIN_GRAPH_PROBABILITY))
            before = p_real_on_table[rows]
            after = graph.reweight(view, categories[rows], placement.positions[rows], before, rng)
            # What is left is shared between "real, but off the table" and "a look-alike" as it was.
            p_real[rows] = after + (1 - after) * (p_real[rows] - before) / (1 - before)
            p_real_on_table[rows] = after
        real_by_view.append(p_real)
        on_table_by_view.append(p_real_on_table)
    p_real = np.mean(real_by_view, axis=0)
    ratios = np.array([placement.densities for placement in placements]) / box_densities
    usual_ratios = np.array([placement.usual_densities for placement in placements]) / box_densities
    p_as_it_is = _p_real_under_even(p_by_appearance, ratios).mean(axis=0)
    p_if_usual = _p_real_under_even(p_by_appearance, usual_ratios).mean(axis=0)
    return PlaceEvidence(
        log_odds=logit(p_real) - logit(p_by_appearance),
        p_on_table=np.mean(on_table_by_view, axis=0) / p_real,
        size_log_odds=logit(p_as_it_is) - logit(p_if_usual),
    )


def _p_real_under_even(p_by_appearance: Floats, ratios: Floats) -> Floats:
    """Without the graph. `ratios` are of each box's density on the table to that anywhere."""
    if_real = REAL_ON_TABLE_SHARE * ratios + 1 - REAL_ON_TABLE_SHARE
    if_look_alike = LOOK_ALIKE_ON_TABLE_SHARE * ratios + 1 - LOOK_ALIKE_ON_TABLE_SHARE
    real_weights = p_by_appearance * if_real
    p_real = real_weights / (real_weights + (1 - p_by_appearance) * if_look_alike)
    return np.asarray(p_real.clip(MIN_PROBABILITY, MAX_PROBABILITY))
