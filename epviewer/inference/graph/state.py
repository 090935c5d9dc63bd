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

RATE, STRIP, INNER_SHARE, ALIGNMENT, ALIGNMENT_NORM = range(5)
MIN_DISTANCE, MAX_DISTANCE, BETA_A, BETA_B, BETA_NORM, TURN, TURN_CONCENTRATION, TURN_NORM = range(
    8
)
TABLE_LENGTH, TABLE_WIDTH, TABLE_IS_ROUND, TABLE_HAS_EDGES = range(4)
OFFSET_COUNT = 64


class GraphArrays(NamedTuple):
    root_parameters: Floats  # by category
    is_round: Bools
    radii: Floats  # zero unless it is upright
    link_index: Ints  # (parent, child): the link's number, or -1
    link_categories: Ints  # by link: parent and child
    link_parameters: Floats
    bearings: Floats  # (links, parts, 3): mean, concentration and the logarithm of its norm
    component_counts: Ints  # how many of those each link has
    log_counts: Floats  # (links, n): log(n! p(n)), since n siblings could be born in n! orders
    child_offsets: (
        Floats  # (links, OFFSETS, 2): evenly likely places of a child, ahead and to the left
    )
    table: Floats  # without EDGED, nothing is known of its edges

    def with_table(self, top: TableShape, edged: bool = True) -> "GraphArrays":
        return self._replace(table=np.array([top.length, top.width, top.round, edged], float))


def build_graph_arrays(prior: GraphPrior, categories: Sequence[Category]) -> GraphArrays:
    """Put it `on` a table before use."""
    numbers = {c.name: number for number, c in enumerate(categories)}
    links = prior.links
    roots = np.zeros((len(categories), 5))
    for name, root in prior.roots.items():
        own = root.rate, root.strip, root.inner_share, root.alignment
        roots[numbers[name]] = *own, von_mises_log_norm(root.alignment)
    ends = np.array([(numbers[k.parent], numbers[k.child]) for k in links], np.int64).reshape(-1, 2)
    if len(np.unique(ends, axis=0)) < len(ends):
        raise UserError("the graph has two links from one category to another; merge them")
    link_of = np.full((len(categories),) * 2, -1)
    link_of[*ends.T] = np.arange(len(links))
    bearings = np.zeros((len(links), max((len(k.bearings) for k in links), default=1), 3))
    log_counts = np.full((len(links), max((len(k.counts) for k in links), default=1) + 1), -np.inf)
    for number, link in enumerate(links):
        for part, side in enumerate(link.bearings):
            bearings[number, part] = (
                side.mean,
                side.concentration,
                von_mises_log_norm(side.concentration),
            )
        for count, chance in enumerate(np.divide(link.counts, sum(link.counts))):
            log_counts[number, count] = math.lgamma(count + 1) + math.log(max(chance, 1e-12))
    return GraphArrays(
        roots,
        np.array([c.length == c.width for c in categories]),
        np.array([c.length / 2 * c.upright for c in categories]),
        link_of,
        ends,
        np.reshape([_row(link) for link in links], (-1, 8)).astype(float),
        bearings,
        np.array([len(link.bearings) for link in links], np.int64),
        log_counts,
        np.reshape([_offsets(link) for link in links], (-1, OFFSET_COUNT, 2)),
        np.zeros(4),
    )


def von_mises_log_norm(concentration: float) -> float:
    """Of a von Mises density, relative to the uniform one."""
    return float(np.log(scipy.special.i0e(concentration)) + concentration)


def _row(link: LinkPrior) -> list[float]:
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


def _offsets(link: LinkPrior) -> Floats:
    """A lattice of quantiles, which is far more even than draws would be."""
    beta = link.distance
    steps = np.arange(OFFSET_COUNT) + 0.5
    shares = scipy.special.betaincinv(beta.a, beta.b, steps * (math.sqrt(5) - 1) / 2 % 1)
    angles = np.linspace(-np.pi, np.pi, 721)
    density = np.sum([side.density(angles) for side in link.bearings], axis=0)
    bearings = np.interp(steps / OFFSET_COUNT, np.cumsum(density) / density.sum(), angles)
    distances = beta.low + (beta.high - beta.low) * shares
    return np.column_stack([distances * np.cos(bearings), distances * np.sin(bearings)])
