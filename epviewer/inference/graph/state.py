"""The attributed graph on one table, as the arrays that compiled code reads."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.special

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import GraphPrior, LinkPrior
from epviewer.records.labels import Category
from epviewer.util.errors import UserError

# The columns of `GraphArrays.root_parameters`. A NORM is the logarithm of a normalising constant.
RATE, STRIP, INNER_SHARE, ALIGNMENT, ALIGNMENT_NORM = range(5)
ROOT_COLUMNS = 5
# The columns of `link_parameters`: a scaled beta for the distance, and a von Mises for the turn.
MIN_DISTANCE, MAX_DISTANCE, BETA_A, BETA_B, BETA_NORM = range(5)
TURN, TURN_CONCENTRATION, TURN_NORM = range(5, 8)
LINK_COLUMNS = 8
# The last axis of `bearings`, the columns of `link_categories`, and the entries of `table`.
BEARING_MEAN, BEARING_CONCENTRATION, BEARING_NORM = range(3)
PARENT_CATEGORY, CHILD_CATEGORY = range(2)
TABLE_LENGTH, TABLE_WIDTH, TABLE_IS_ROUND, TABLE_HAS_EDGES = range(4)
OFFSET_COUNT = 64


class GraphArrays(NamedTuple):
    """A `GraphPrior` and a table. Lengths are in metres and angles in radians."""

    root_parameters: Floats  # (categories, ROOT_COLUMNS)
    is_round: Bools  # by category
    radii: Floats  # by category: of its footprint, or zero unless it is upright
    link_index: Ints  # by the parent's and the child's category: the link's index, or -1
    link_categories: Ints  # (links, 2)
    link_parameters: Floats  # (links, LINK_COLUMNS)
    bearings: Floats  # (links, components, 3): an even mixture of von Mises distributions
    component_counts: Ints  # how many of those each link has
    log_counts: Floats  # (links, n): log(n! p(n)), since n siblings could be born in n! orders
    # (links, OFFSET_COUNT, 2): equally likely positions of a child, ahead and to the left.
    child_offsets: Floats
    table: Floats

    def with_table(self, table_shape: TableShape, has_edges: bool = True) -> "GraphArrays":
        """The same graph on a table. Without `has_edges`, nothing is known of its edges."""
        table = [table_shape.length, table_shape.width, table_shape.round, has_edges]
        return self._replace(table=np.array(table, float))


def build_graph_arrays(prior: GraphPrior, categories: Sequence[Category]) -> GraphArrays:
    """Pack a graph into arrays. Give it a table with `with_table` before use."""
    indices = {category.name: index for index, category in enumerate(categories)}
    links = prior.links
    root_parameters = np.zeros((len(categories), ROOT_COLUMNS))
    for name, root in prior.roots.items():
        norm = von_mises_log_norm(root.alignment)
        root_parameters[indices[name]] = [
            root.rate,
            root.strip,
            root.inner_share,
            root.alignment,
            norm,
        ]
    ends = [(indices[link.parent], indices[link.child]) for link in links]
    if len(set(ends)) < len(ends):
        raise UserError("the graph has two links from one category to another; merge them")
    link_index = np.full((len(categories), len(categories)), -1)
    for index, (parent, child) in enumerate(ends):
        link_index[parent, child] = index
    link_parameters = [_link_parameters(link) for link in links]
    return GraphArrays(
        root_parameters=root_parameters,
        is_round=np.array([category.length == category.width for category in categories]),
        radii=np.array(
            [category.length / 2 if category.upright else 0.0 for category in categories]
        ),
        link_index=link_index,
        link_categories=np.array(ends, np.int64).reshape(-1, 2),
        link_parameters=np.reshape(link_parameters, (-1, LINK_COLUMNS)).astype(float),
        bearings=_bearing_parameters(links),
        component_counts=np.array([len(link.bearings) for link in links], np.int64),
        log_counts=_log_counts(links),
        child_offsets=np.reshape([_child_offsets(link) for link in links], (-1, OFFSET_COUNT, 2)),
        table=np.zeros(4),
    )


def von_mises_log_norm(concentration: float) -> float:
    """The log normalising constant of a von Mises density, relative to the uniform one."""
    return float(np.log(scipy.special.i0e(concentration)) + concentration)


def _bearing_parameters(links: Sequence[LinkPrior]) -> Floats:
    max_components = max((len(link.bearings) for link in links), default=1)
    parameters = np.zeros((len(links), max_components, 3))
    for index, link in enumerate(links):
        for component, bearing in enumerate(link.bearings):
            norm = von_mises_log_norm(bearing.concentration)
            parameters[index, component] = [bearing.mean, bearing.concentration, norm]
    return parameters


def _log_counts(links: Sequence[LinkPrior]) -> Floats:
    """`GraphArrays.log_counts`. It ends in minus infinity, which refuses one child too many."""
    max_length = max((len(link.counts) for link in links), default=1)
    log_counts = np.full((len(links), max_length + 1), -np.inf)
    for index, link in enumerate(links):
        for count, probability in enumerate(np.divide(link.counts, sum(link.counts))):
            log_counts[index, count] = math.lgamma(count + 1) + math.log(max(probability, 1e-12))
    return log_counts


def _link_parameters(link: LinkPrior) -> list[float]:
    beta = link.distance
    turn = link.turn
    norm = float(scipy.special.betaln(beta.a, beta.b)) + math.log(beta.high - beta.low)
    return [
        beta.low,
        beta.high,
        beta.a,
        beta.b,
        norm,
        turn.mean,
        turn.concentration,
        von_mises_log_norm(turn.concentration),
    ]


def _child_offsets(link: LinkPrior) -> Floats:
    """Where a child may be, as a lattice of quantiles, which is far more even than draws."""
    beta = link.distance
    steps = np.arange(OFFSET_COUNT) + 0.5
    fractions = scipy.special.betaincinv(beta.a, beta.b, steps * (math.sqrt(5) - 1) / 2 % 1)
    angles = np.linspace(-np.pi, np.pi, 721)
    density = np.sum([bearing.density(angles) for bearing in link.bearings], axis=0)
    bearings = np.interp(steps / OFFSET_COUNT, np.cumsum(density) / density.sum(), angles)
    distances = beta.low + (beta.high - beta.low) * fractions
    return np.column_stack([distances * np.cos(bearings), distances * np.sin(bearings)])
