"""The Markov random field over a table (chapter 4): its sites, features and their ties.

A site is a 5 cm cell, with one bit for each category. Sites are numbered row by row, and so are
the middle and coarse blocks that they form. A feature is the presence of a category in a site or a
block, or of two categories in two nearby middle blocks. Features that the table's symmetry makes
alike form a group, which has one weight (section 4.1).

The last group, crowding, is not the dissertation's: the triples of objects within a coarse block.
Attraction between pairs alone has a second phase, a table covered with objects, into which a chain
sooner or later falls. A negative weight on triples removes it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import GraphPrior, SceneNode
from epviewer.records.labels import Category

SITE_SIDE = 0.05  # metres
BLOCK_SPANS = (1, 3, 9)  # sites along a block's side, at the fine, middle and coarse levels
RING_COUNTS = (10, 4, 2)  # at each level, blocks this far from the edge or farther are alike
PAIR_RING_COUNT = 3
CROWDING_GROUP = -1  # its group
OFF_TABLE = -1  # the ring of a site beyond a round table's rim


@dataclass(frozen=True, eq=False)
class FieldLayout:
    """Blocks of all three levels share one numbering: sites, then middle, then coarse blocks."""

    columns: int  # of sites, along x
    rows: int
    is_round: bool
    blocks: Ints  # (sites, 3): the site itself, and its middle and coarse block
    singleton_groups: Ints  # (categories, blocks)
    pairs: Ints  # (pairs, 5): a category and its block, another and its block, and the group
    group_count: int
    on_table: Bools  # by site

    @property
    def table_shape(self) -> TableShape:
        return TableShape(self.columns * SITE_SIDE, self.rows * SITE_SIDE, self.is_round)

    @property
    def side(self) -> float:
        """Of a square table with the same area."""
        return math.sqrt(self.table_shape.area)

    def occupancy(self, categories: Ints, places: Floats) -> Bools:
        """The field's bits, shape (categories, sites), for objects centred at `places`."""
        column, row = (places / SITE_SIDE + (self.columns / 2, self.rows / 2)).astype(int).T
        bits = np.zeros((len(self.singleton_groups), len(self.blocks)), bool)
        bits[categories, row * self.columns + column] = True
        return bits

    def scene_occupancy(self, scene: Sequence[SceneNode]) -> Bools:
        nodes = np.reshape(scene, (-1, len(SceneNode._fields)))
        return self.occupancy(nodes[:, 0].astype(int), nodes[:, 1:3])

    def features(self, occupancy: Bools) -> Ints:
        """The reduced features of eq. 4.2: (n, categories, sites) to (n, groups)."""
        count = len(occupancy)
        present = np.zeros((*self.singleton_groups.shape, count), bool)
        owner, category, site = np.nonzero(occupancy)
        present[category[:, None], self.blocks[site], owner[:, None]] = True
        first, first_block, second, second_block, pair_groups = self.pairs.T
        both = present[first, first_block] & present[second, second_block]
        on = np.concatenate([present.reshape(-1, count), both])
        feature, sample = np.divmod(np.flatnonzero(on), count)
        groups = np.concatenate([self.singleton_groups.ravel(), pair_groups])[feature]
        totals = np.bincount(sample * self.group_count + groups, minlength=count * self.group_count)
        totals = totals.reshape(count, self.group_count)
        crowds = np.zeros((count, self.singleton_groups.shape[1]), int)
        np.add.at(crowds, (owner, self.blocks[site, 2]), 1)
        totals[:, CROWDING_GROUP] = (crowds * (crowds - 1) * (crowds - 2) // 6).sum(axis=1)
        return totals


@dataclass(frozen=True, eq=False)
class MarkovField:
    layout: FieldLayout
    weights: Floats  # one for each group


def pair_reaches(graph: GraphPrior, categories: Sequence[Category]) -> dict[tuple[int, int], float]:
    """The pairs of categories that have features, and how far these reach, in metres.

    Every category pairs with itself, and two that the master graph joins form conjunctions.
    """
    numbers = {category.name: number for number, category in enumerate(categories)}
    reaches = {(number, number): 1.5 * c.length for number, c in enumerate(categories)}
    for link in graph.links:
        pair = numbers[link.parent], numbers[link.child]
        pair = pair[::-1] if pair[::-1] in reaches else pair
        reaches[pair] = max(reaches.get(pair, 0), link.distance.high)
    return {pair: min(max(reach, 0.16), 0.44) for pair, reach in reaches.items()}


def build_field_layout(
    top: TableShape,
    category_count: int,
    reaches: dict[tuple[int, int], float],
    spans: tuple[int, int, int] = BLOCK_SPANS,
) -> FieldLayout:
    columns, rows = round(top.length / SITE_SIDE), round(top.width / SITE_SIDE)
    blocks: list[Ints] = []
    ring_grids: list[Ints] = []
    keys: list[Ints] = []  # rows of six numbers; features with equal rows are tied
    first_block = 0
    for level, (span, ring_count) in enumerate(zip(spans, RING_COUNTS, strict=True)):
        down, across = _bands(rows, span), _bands(columns, span)
        ring_grids.append(_rings(down, across, span, top.round))
        blocks.append(first_block + np.add.outer(down * (across[-1] + 1), across).ravel())
        first_block += ring_grids[-1].size
        rings = np.minimum(ring_grids[-1].ravel(), ring_count - 1)
        keys.append(_rows(level, 0, 0, rings, 0, 0))
    level_keys = np.vstack(keys)
    keys = [level_keys + _rows(0, category, 0, 0, 0, 0) for category in range(category_count)]

    pairs: list[Ints] = [np.zeros((0, 4), int)]
    for (first, second), reach in reaches.items():
        here, there, ties = _nearby(ring_grids[1], reach / (spans[1] * SITE_SIDE), first == second)
        pairs.append(_rows(first, rows * columns + here, second, rows * columns + there))
        keys.append(_rows(len(spans), first, second, *ties.T))

    kinds, groups = np.unique(np.vstack(keys), axis=0, return_inverse=True)
    singletons, pair_groups = np.split(groups.ravel(), [category_count * first_block])
    return FieldLayout(
        columns,
        rows,
        top.round,
        np.column_stack(blocks),
        singletons.reshape(category_count, -1),
        np.column_stack([np.vstack(pairs), pair_groups]),
        len(kinds) + 1,
        ring_grids[0].ravel() != OFF_TABLE,
    )


def _rings(down: Ints, across: Ints, span: int, is_round: bool) -> Ints:
    """How many blocks lie between each block and the edge, given each site's block by axis."""
    if not is_round:
        rows, columns = (np.arange(bands[-1] + 1) for bands in (down, across))
        return np.minimum.outer(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[::-1]))
    radius = len(down) / 2
    centres = np.bincount(down, np.arange(len(down)) + 0.5) / np.bincount(down) - radius
    rings = np.floor((radius - np.hypot.outer(centres, centres)) / span).astype(int)
    return np.asarray(np.maximum(rings, OFF_TABLE if span == 1 else 0))


def _rows(*columns: Ints | int) -> Ints:
    return np.column_stack(np.broadcast_arrays(*columns))


def _bands(per_side: int, span: int) -> Ints:
    """Each site's block along one axis. Blocks start from both edges, to keep the symmetry."""
    whole, rest = divmod(per_side, 2 * span)
    middle = [rest // 2] * 2 if rest > span and rest % 2 == 0 else [rest] * (rest > 0)
    widths = [span] * whole + middle + [span] * whole
    return np.repeat(np.arange(len(widths)), widths)


def _nearby(rings: Ints, reach: float, unordered: bool) -> tuple[Ints, Ints, Ints]:
    """Pairs of blocks at most `reach` blocks apart, and for each what makes it like others.

    That is the first block's ring, the squared distance, and whether the second lies behind the
    first, beside it or in front of it, as seen from the edge.
    """
    height, count = rings.shape
    rows, columns = np.divmod(np.arange(rings.size), count)
    ring = rings.ravel()
    found = []
    for down, across in product(range(-int(reach), int(reach) + 1), repeat=2):
        if (squared := down**2 + across**2) > reach**2:
            continue
        row, column = rows + down, columns + across
        here = np.flatnonzero((row >= 0) & (row < height) & (column >= 0) & (column < count))
        there = here + down * count + across
        inward = np.sign(ring[there] - ring[here])
        once = (inward > 0) | (inward == 0) & (there > here) | (not unordered)
        tie = np.minimum(ring[here], PAIR_RING_COUNT - 1)
        found.append(_rows(here, there, tie, squared, inward)[once])
    table = np.vstack(found)
    return table[:, 0], table[:, 1], table[:, 2:]
