"""The arrays that the compiled chain works on. All image positions are in the unit square."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.kernels.jit import kernel
from epviewer.priors.camera import CameraPrior
from epviewer.priors.distributions import VonMises
from epviewer.priors.field import MarkovField
from epviewer.records.labels import Category
from epviewer.records.table import DetectedTable

# An object is a row of numbers. Its place, angle and size are marks of its site: they are part of
# the state, so that the chain has a fixed target. The box follows from them and the camera.
# Only the graph has parents: the column is one more than the parent's row, or zero for a root.
CATEGORY, X, Y, ANGLE, LOG_SIZE, PARENT, X0, Y0, X1, Y1 = range(10)
OBJECT_COLUMNS = 10
MAX_OBJECTS = 500


class FieldLattice(NamedTuple):
    """A field, arranged so that one site's change is quick to weigh."""

    columns: int
    rows: int
    table_side: float  # of a square table with the same area
    blocks: Ints  # (sites, 3)
    singleton_groups: Ints  # (categories, blocks)
    partner_starts: Ints  # for each flat (category, block), where its rows of `partners` begin
    partners: Ints  # rows of a flat (category, block) and the pair's group
    weights: Floats


class PhotoConstants(NamedTuple):
    """What is fixed for a photo."""

    photo_box: Floats  # the photo
    category_sizes: Floats  # by category: half length, half width, height, spread of the log size
    camera_prior: Floats  # by parameter: low, high, a, b; or mean, concentration, NaN, NaN
    table_outline: Floats  # of the table that was found, with no vertices if none was
    table_size: float  # metres, or NaN
    camera_known: bool = False  # then it never moves


class AnswerLikelihoods(NamedTuple):
    """The log-likelihood of the answers so far, for each state of each annocell."""

    asked: Bools
    by_annoint: Floats  # (cells, 2**categories)
    by_scale_case: Floats  # (cells, scale cases)


class ChainState(NamedTuple):
    """A scene, with the tallies that let a move touch only what it changes."""

    objects: Floats  # the first `used[0]` rows are in use; one more is scratch
    object_count: Ints
    camera: Floats
    projection: Floats  # the camera's 3 x 4 projection
    block_counts: Ints  # objects in each flat (category, block)
    cell_counts: Ints  # (cells, categories): whole objects in each asked annocell
    cell_totals: Ints
    cell_side_sums: Floats  # the sum of their longest sides
    annoints: Ints
    scale_cases: Ints
    in_focus: Bools  # the sites that moves may touch at present
    focus_sites: Ints  # the same as a list
    clip_buffer: Floats  # scratch for clipping polygons


def build_lattice(field: MarkovField) -> FieldLattice:
    layout = field.layout
    first, first_block, second, second_block, group = layout.pairs.T
    block_count = layout.singleton_groups.shape[1]
    a = first * block_count + first_block
    b = second * block_count + second_block
    owners = np.concatenate([a, b])
    order = np.argsort(owners, kind="stable")
    partners = np.column_stack([np.concatenate([b, a]), np.tile(group, 2)])[order]
    starts = np.searchsorted(owners[order], np.arange(layout.singleton_groups.size + 1))
    return FieldLattice(
        layout.columns,
        layout.rows,
        layout.side,
        np.ascontiguousarray(layout.blocks, np.uint16),
        np.ascontiguousarray(layout.singleton_groups, np.uint16),
        starts.astype(np.uint32),
        np.ascontiguousarray(partners, np.uint16),
        field.weights.astype(np.float64),
    )


def build_photo_constants(
    box: Floats, categories: Sequence[Category], camera: CameraPrior, table: DetectedTable | None
) -> PhotoConstants:
    shapes = [(c.length / 2, c.width / 2, c.height, c.size_spread) for c in categories]
    prior = [
        (*astuple(part), np.nan, np.nan) if isinstance(part, VonMises) else astuple(part)
        for part in camera.distributions
    ]
    return PhotoConstants(
        box.astype(np.float64),
        np.array(shapes, np.float64),
        np.array(prior, np.float64),
        np.array(table.outline if table else np.zeros((0, 2)), np.float64, order="C"),
        float(table.size) if table and table.size else np.nan,
    )


def empty_likelihoods(category_count: int) -> AnswerLikelihoods:
    return AnswerLikelihoods(
        np.zeros(annocells.CELL_COUNT, bool),
        np.zeros((annocells.CELL_COUNT, 2**category_count)),
        np.zeros((annocells.CELL_COUNT, annocells.SCALE_CASE_COUNT)),
    )


@kernel
def empty_chain_state(lattice: FieldLattice, view: PhotoConstants) -> ChainState:
    cells = annocells.CELL_COUNT
    sites = len(lattice.blocks)
    return ChainState(
        np.zeros((MAX_OBJECTS + 1, OBJECT_COLUMNS)),
        np.zeros(1, np.int64),
        np.zeros(len(view.camera_prior)),
        np.zeros((3, 4)),
        np.zeros(lattice.singleton_groups.size, np.int16),
        np.zeros((cells, len(view.category_sizes)), np.int16),
        np.zeros(cells, np.int16),
        np.zeros(cells),
        np.zeros(cells, np.uint16),
        np.zeros(cells, np.uint8),
        np.zeros(sites, np.bool_),
        np.zeros(sites, np.int64),
        allocate_clip_buffer(view),
    )


@kernel
def allocate_clip_buffer(view: PhotoConstants) -> Floats:
    """Two polygons' worth: each cut adds at most one vertex to the table's four."""
    return np.zeros((2, 16 + len(view.table_outline), 2))
