"""The arrays that the compiled chain works on. All image positions are in the unit square."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.compiled import kernel
from epviewer.priors.camera import CameraPrior
from epviewer.priors.distributions import VonMises
from epviewer.priors.field import Field
from epviewer.scene.labels import Category
from epviewer.scene.table import FoundTable

# An object is a row of numbers. Its place, angle and size are marks of its site: they are part of
# the state, so that the chain has a fixed target. The box follows from them and the camera.
# Only the graph has parents: the column is one more than the parent's row, or zero for a root.
CATEGORY, X, Y, ANGLE, LOG_SIZE, PARENT, X0, Y0, X1, Y1 = range(10)
COLUMNS = 10
MOST_OBJECTS = 500


class Lattice(NamedTuple):
    """A field, arranged so that one site's change is quick to weigh."""

    columns: int
    rows: int
    side: float  # of a square table with the same area
    blocks: Ints  # (sites, 3)
    singleton_groups: Ints  # (categories, blocks)
    partner_starts: Ints  # for each flat (category, block), where its rows of `partners` begin
    partners: Ints  # rows of a flat (category, block) and the pair's group
    weights: Floats


class View(NamedTuple):
    """What is fixed for a photo."""

    box: Floats  # the photo
    shapes: Floats  # by category: half length, half width, height, spread of the log size
    camera_prior: Floats  # by parameter: low, high, a, b; or mean, concentration, NaN, NaN
    outline: Floats  # of the table that was found, with no vertices if none was
    table_size: float  # metres, or NaN
    camera_known: bool = False  # then it never moves


class Evidence(NamedTuple):
    """The log-likelihood of the answers so far, for each state of each annocell."""

    asked: Bools
    by_annoint: Floats  # (cells, 2**categories)
    by_case: Floats  # (cells, scale cases)


class Chain(NamedTuple):
    """A scene, with the tallies that let a move touch only what it changes."""

    objects: Floats  # the first `used[0]` rows are in use; one more is scratch
    used: Ints
    camera: Floats
    matrix: Floats  # the camera's 3 x 4 projection
    in_block: Ints  # objects in each flat (category, block)
    held: Ints  # (cells, categories): whole objects in each asked annocell
    held_total: Ints
    held_scale: Floats  # the sum of their longest sides
    annoints: Ints
    cases: Ints
    in_focus: Bools  # the sites that moves may touch at present
    focus: Ints  # the same as a list
    clipped: Floats  # scratch for clipping polygons


def lattice_of(field: Field) -> Lattice:
    layout = field.layout
    first, first_block, second, second_block, group = layout.pairs.T
    block_count = layout.singleton_groups.shape[1]
    a, b = first * block_count + first_block, second * block_count + second_block
    owners = np.concatenate([a, b])
    order = np.argsort(owners, kind="stable")
    partners = np.column_stack([np.concatenate([b, a]), np.tile(group, 2)])[order]
    starts = np.searchsorted(owners[order], np.arange(layout.singleton_groups.size + 1))
    return Lattice(
        layout.columns,
        layout.rows,
        layout.side,
        np.ascontiguousarray(layout.blocks, np.uint16),
        np.ascontiguousarray(layout.singleton_groups, np.uint16),
        starts.astype(np.uint32),
        np.ascontiguousarray(partners, np.uint16),
        field.weights.astype(np.float64),
    )


def view_of(
    box: Floats, categories: Sequence[Category], camera: CameraPrior, table: FoundTable | None
) -> View:
    shapes = [(c.length / 2, c.width / 2, c.height, c.size_spread) for c in categories]
    prior = [
        (*astuple(part), np.nan, np.nan) if isinstance(part, VonMises) else astuple(part)
        for part in camera.parts
    ]
    return View(
        box.astype(np.float64),
        np.array(shapes, np.float64),
        np.array(prior, np.float64),
        np.array(table.outline if table else np.zeros((0, 2)), np.float64, order="C"),
        float(table.size) if table and table.size else np.nan,
    )


def no_evidence(category_count: int) -> Evidence:
    return Evidence(
        np.zeros(annocells.CELL_COUNT, bool),
        np.zeros((annocells.CELL_COUNT, 2**category_count)),
        np.zeros((annocells.CELL_COUNT, annocells.SCALE_CASE_COUNT)),
    )


@kernel
def blank_chain(lattice: Lattice, view: View) -> Chain:
    cells, sites = annocells.CELL_COUNT, len(lattice.blocks)
    return Chain(
        np.zeros((MOST_OBJECTS + 1, COLUMNS)),
        np.zeros(1, np.int64),
        np.zeros(len(view.camera_prior)),
        np.zeros((3, 4)),
        np.zeros(lattice.singleton_groups.size, np.int16),
        np.zeros((cells, len(view.shapes)), np.int16),
        np.zeros(cells, np.int16),
        np.zeros(cells),
        np.zeros(cells, np.uint16),
        np.zeros(cells, np.uint8),
        np.zeros(sites, np.bool_),
        np.zeros(sites, np.int64),
        clipping_room(view),
    )


@kernel
def clipping_room(view: View) -> Floats:
    """Two polygons' worth: each cut adds at most one vertex to the table's four."""
    return np.zeros((2, 16 + len(view.outline), 2))
