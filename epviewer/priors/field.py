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
PAIR_RING_COUNT = 3  # the same, for the first block of a pair
# Metres. Whatever the graph says, pairs reach at least and at most this far.
MIN_PAIR_REACH = 0.16
MAX_PAIR_REACH = 0.44
CROWDING_GROUP = -1  # the index of the last group
OFF_TABLE = -1  # the ring of a site beyond a round table's rim


@dataclass(frozen=True, eq=False)
class FieldLayout:
    """The features of the field on one table, and the group that each belongs to.

    Blocks of all three levels share one numbering: sites, then middle, then coarse blocks.
    """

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
        """The side in metres of a square table with the same area."""
        return math.sqrt(self.table_shape.area)

    def occupancy(self, categories: Ints, positions: Floats) -> Bools:
        """The field's bits, shape (categories, sites), for objects at `positions` in metres."""
        in_sites = positions / SITE_SIDE + (self.columns / 2, self.rows / 2)
        column, row = in_sites.astype(int).T
        bits = np.zeros((len(self.singleton_groups), len(self.blocks)), bool)
        bits[categories, row * self.columns + column] = True
        return bits

    def scene_occupancy(self, scene: Sequence[SceneNode]) -> Bools:
        """`occupancy` for a scene from the graph."""
        nodes = np.reshape(scene, (-1, len(SceneNode._fields)))
        return self.occupancy(nodes[:, 0].astype(int), nodes[:, 1:3])

    def features(self, occupancy: Bools) -> Ints:
        """The reduced features of eq. 4.2: (n, categories, sites) to (n, groups)."""
        scene_count = len(occupancy)
        present = np.zeros((*self.singleton_groups.shape, scene_count), bool)
        scene, category, site = np.nonzero(occupancy)
        present[category[:, None], self.blocks[site], scene[:, None]] = True
        first, first_block, second, second_block, pair_groups = self.pairs.T
        both_present = present[first, first_block] & present[second, second_block]
        active = np.concatenate([present.reshape(-1, scene_count), both_present])
        feature, sample = np.divmod(np.flatnonzero(active), scene_count)
        groups = np.concatenate([self.singleton_groups.ravel(), pair_groups])[feature]
        totals = np.bincount(
            sample * self.group_count + groups, minlength=scene_count * self.group_count
        )
        totals = totals.reshape(scene_count, self.group_count)
        objects_per_block = np.zeros((scene_count, self.singleton_groups.shape[1]), int)
        np.add.at(objects_per_block, (scene, self.blocks[site, 2]), 1)
        totals[:, CROWDING_GROUP] = (
            objects_per_block * (objects_per_block - 1) * (objects_per_block - 2) // 6
        ).sum(axis=1)
        return totals


@dataclass(frozen=True, eq=False)
class MarkovField:
    """A field whose log density is the weighted sum of its layout's features."""

    layout: FieldLayout
    weights: Floats  # one for each group


def pair_reaches(graph: GraphPrior, categories: Sequence[Category]) -> dict[tuple[int, int], float]:
    """The pairs of categories that have features, and how far these reach, in metres.

    Every category pairs with itself, and two that the master graph joins form conjunctions.
    """
    indices = {category.name: index for index, category in enumerate(categories)}
    reaches = {(index, index): 1.5 * category.length for index, category in enumerate(categories)}
    for link in graph.links:
        pair = indices[link.parent], indices[link.child]
        if pair[::-1] in reaches:
            pair = pair[::-1]
        reaches[pair] = max(reaches.get(pair, 0), link.distance.high)
    return {
        pair: min(max(reach, MIN_PAIR_REACH), MAX_PAIR_REACH) for pair, reach in reaches.items()
    }


def build_field_layout(
    table_shape: TableShape,
    category_count: int,
    reaches: dict[tuple[int, int], float],
    spans: tuple[int, int, int] = BLOCK_SPANS,
) -> FieldLayout:
    """List a table's features and tie them into groups. `reaches` is from `pair_reaches`."""
    columns, rows = round(table_shape.length / SITE_SIDE), round(table_shape.width / SITE_SIDE)
    blocks: list[Ints] = []
    ring_grids: list[Ints] = []
    tie_keys: list[Ints] = []  # rows of six numbers; features with equal rows are tied
    first_block = 0
    for level, (span, ring_count) in enumerate(zip(spans, RING_COUNTS, strict=True)):
        row_blocks, column_blocks = _axis_blocks(rows, span), _axis_blocks(columns, span)
        ring_grids.append(_rings(row_blocks, column_blocks, span, table_shape.round))
        blocks.append(
            first_block + np.add.outer(row_blocks * (column_blocks[-1] + 1), column_blocks).ravel()
        )
        first_block += ring_grids[-1].size
        rings = np.minimum(ring_grids[-1].ravel(), ring_count - 1)
        tie_keys.append(_stack_columns(level, 0, 0, rings, 0, 0))
    singleton_keys = np.vstack(tie_keys)
    tie_keys = [
        singleton_keys + _stack_columns(0, category, 0, 0, 0, 0)
        for category in range(category_count)
    ]

    pairs: list[Ints] = [np.zeros((0, 4), int)]
    for (first, second), reach in reaches.items():
        first_blocks, second_blocks, ties = _nearby_pairs(
            ring_grids[1], reach / (spans[1] * SITE_SIDE), first == second
        )
        pairs.append(
            _stack_columns(
                first, rows * columns + first_blocks, second, rows * columns + second_blocks
            )
        )
        tie_keys.append(_stack_columns(len(spans), first, second, *ties.T))

    distinct_keys, groups = np.unique(np.vstack(tie_keys), axis=0, return_inverse=True)
    singletons, pair_groups = np.split(groups.ravel(), [category_count * first_block])
    return FieldLayout(
        columns=columns,
        rows=rows,
        is_round=table_shape.round,
        blocks=np.column_stack(blocks),
        singleton_groups=singletons.reshape(category_count, -1),
        pairs=np.column_stack([np.vstack(pairs), pair_groups]),
        group_count=len(distinct_keys) + 1,  # and crowding
        on_table=ring_grids[0].ravel() != OFF_TABLE,
    )


def _rings(row_blocks: Ints, column_blocks: Ints, span: int, is_round: bool) -> Ints:
    """How many blocks lie between each block and the edge, given each site's block by axis."""
    if not is_round:
        rows, columns = (np.arange(blocks[-1] + 1) for blocks in (row_blocks, column_blocks))
        return np.minimum.outer(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[::-1]))
    radius = len(row_blocks) / 2
    centres = (
        np.bincount(row_blocks, np.arange(len(row_blocks)) + 0.5) / np.bincount(row_blocks) - radius
    )
    rings = np.floor((radius - np.hypot.outer(centres, centres)) / span).astype(int)
    return np.asarray(np.maximum(rings, OFF_TABLE if span == 1 else 0))


def _stack_columns(*columns: Ints | int) -> Ints:
    """A table with these columns, in which a single number fills its whole column."""
    return np.column_stack(np.broadcast_arrays(*columns))


def _axis_blocks(per_side: int, span: int) -> Ints:
    """Each site's block along one axis. Blocks start from both edges, to keep the symmetry."""
    blocks_from_edge, rest = divmod(per_side, 2 * span)
    if rest > span and rest % 2 == 0:
        middle = [rest // 2, rest // 2]
    elif rest > 0:
        middle = [rest]
    else:
        middle = []
    widths = [span] * blocks_from_edge + middle + [span] * blocks_from_edge
    return np.repeat(np.arange(len(widths)), widths)


def _nearby_pairs(rings: Ints, reach: float, unordered: bool) -> tuple[Ints, Ints, Ints]:
    """Pairs of blocks at most `reach` blocks apart, and for each what makes it like others.

    That is the first block's ring, the squared distance, and whether the second lies behind the
    first, beside it or in front of it, as seen from the edge.
    """
    row_count, column_count = rings.shape
    rows, columns = np.divmod(np.arange(rings.size), column_count)
    ring = rings.ravel()
    by_offset = []
    for row_offset, column_offset in product(range(-int(reach), int(reach) + 1), repeat=2):
        squared_distance = row_offset**2 + column_offset**2
        if squared_distance > reach**2:
            continue
        row, column = rows + row_offset, columns + column_offset
        in_grid = (row >= 0) & (row < row_count) & (column >= 0) & (column < column_count)
        firsts = np.flatnonzero(in_grid)
        seconds = firsts + row_offset * column_count + column_offset
        inward = np.sign(ring[seconds] - ring[firsts])
        first_ring = np.minimum(ring[firsts], PAIR_RING_COUNT - 1)
        pairs = _stack_columns(firsts, seconds, first_ring, squared_distance, inward)
        if unordered:  # keep each pair once, with the outer block first
            pairs = pairs[(inward > 0) | ((inward == 0) & (seconds > firsts))]
        by_offset.append(pairs)
    all_pairs = np.vstack(by_offset)
    return all_pairs[:, 0], all_pairs[:, 1], all_pairs[:, 2:]
