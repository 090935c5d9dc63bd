"""A Markov field as the arrays that its compiled chain reads, and that chain's empty state."""

from typing import NamedTuple

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import kernel
from epviewer.inference.kernels.state import (
    MAX_OBJECTS,
    OBJECT_COLUMNS,
    ChainState,
    PhotoConstants,
    allocate_clip_buffer,
)
from epviewer.priors.field import MarkovField


class FieldLattice(NamedTuple):
    """A field, arranged so that the effect of changing one site is quick to compute.

    A flat (category, block) is the index `category * block_count + block`.
    """

    columns: int
    rows: int
    table_side: float  # of a square table with the same area
    blocks: Ints  # (sites, 3)
    singleton_groups: Ints  # (categories, blocks)
    partner_starts: Ints  # for each flat (category, block), where its rows of `partners` begin
    partners: Ints  # rows of a flat (category, block) and the pair's group
    weights: Floats


def build_lattice(field: MarkovField) -> FieldLattice:
    """Index a field's pairs by each of their two ends."""
    layout = field.layout
    first_category, first_block, second_category, second_block, groups = layout.pairs.T
    block_count = layout.singleton_groups.shape[1]
    firsts = first_category * block_count + first_block
    seconds = second_category * block_count + second_block
    near_ends = np.concatenate([firsts, seconds])
    far_ends = np.concatenate([seconds, firsts])
    order = np.argsort(near_ends, kind="stable")
    partners = np.column_stack([far_ends, np.tile(groups, 2)])[order]
    starts = np.searchsorted(near_ends[order], np.arange(layout.singleton_groups.size + 1))
    return FieldLattice(
        columns=layout.columns,
        rows=layout.rows,
        table_side=layout.side,
        blocks=np.ascontiguousarray(layout.blocks, np.uint16),
        singleton_groups=np.ascontiguousarray(layout.singleton_groups, np.uint16),
        partner_starts=starts.astype(np.uint32),
        partners=np.ascontiguousarray(partners, np.uint16),
        weights=field.weights.astype(np.float64),
    )


@kernel
def empty_chain_state(lattice: FieldLattice, constants: PhotoConstants) -> ChainState:
    """Allocate a chain's arrays. `chain.load_scene` must fill them before any move."""
    cell_count = annocells.CELL_COUNT
    site_count = len(lattice.blocks)
    return ChainState(
        objects=np.zeros((MAX_OBJECTS + 1, OBJECT_COLUMNS)),
        object_count=np.zeros(1, np.int64),
        camera=np.zeros(len(constants.camera_prior)),
        projection=np.zeros((3, 4)),
        block_counts=np.zeros(lattice.singleton_groups.size, np.int16),
        cell_counts=np.zeros((cell_count, len(constants.category_sizes)), np.int16),
        cell_totals=np.zeros(cell_count, np.int16),
        cell_side_sums=np.zeros(cell_count),
        annoints=np.zeros(cell_count, np.uint16),
        scale_cases=np.zeros(cell_count, np.uint8),
        in_focus=np.zeros(site_count, np.bool_),
        focus_sites=np.zeros(site_count, np.int64),
        clip_buffer=allocate_clip_buffer(constants),
        cell_buffer=np.zeros(cell_count, np.uint16),
    )
