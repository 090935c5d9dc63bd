"""The arrays that several samplers share. All image positions are in the unit square."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.kernels.jit import kernel
from epviewer.priors.camera import CameraPrior
from epviewer.priors.distributions import VonMises
from epviewer.records.labels import Category
from epviewer.records.table import DetectedTable

# An object on the table is a row with these columns. X and Y are in metres, and LOG_SIZE is
# relative to the category's typical size. In the field, the position, angle and size are marks of
# the object's site: they are part of the state, so that the chain has a fixed target. The box, X0
# to Y1, follows from them and the camera. Only the graph has parents: PARENT is one more than the
# parent's row, or zero for a root.
CATEGORY, X, Y, ANGLE, LOG_SIZE, PARENT, X0, Y0, X1, Y1 = range(10)
OBJECT_COLUMNS = 10
MAX_OBJECTS = 500

# The columns of `PhotoConstants.category_sizes`: three in metres, then the log size's spread.
HALF_LENGTH, HALF_WIDTH, HEIGHT, SIZE_SPREAD = range(4)


class PhotoConstants(NamedTuple):
    """What is fixed for a photo while the field's or the graph's chain runs."""

    photo_box: Floats
    category_sizes: Floats  # (categories, 4)
    camera_prior: Floats  # by parameter: low, high, a, b; or mean, concentration, NaN, NaN
    table_outline: Floats  # (vertices, 2) of the detected table; empty if none was detected
    table_size: float  # metres, or NaN
    camera_known: bool = False  # then it never moves


class AnswerLikelihoods(NamedTuple):
    """The log-likelihood of the answers so far, for each state of each annocell."""

    asked: Bools  # (cells,)
    by_annoint: Floats  # (cells, 2**categories)
    by_scale_case: Floats  # (cells, scale cases)


class ChainState(NamedTuple):
    """The field's or the graph's scene, with counts that let a move touch only what it changes."""

    objects: Floats  # the first `object_count[0]` rows are in use; one more is scratch
    object_count: Ints  # an array of one, so that kernels can change it
    camera: Floats  # its parameters, as in `priors.camera`
    projection: Floats  # the camera's 3 x 4 matrix
    block_counts: Ints  # objects in each flat (category, block) of the field
    cell_counts: Ints  # (cells, categories): whole objects in each asked annocell
    cell_totals: Ints  # the same over all categories
    cell_side_sums: Floats  # the sum of their longest sides
    annoints: Ints  # by cell
    scale_cases: Ints  # by cell
    in_focus: Bools  # the sites that moves may touch at present
    focus_sites: Ints  # the same as a list
    clip_buffer: Floats  # scratch for clipping polygons
    cell_buffer: Ints  # scratch for listing the annocells that contain a box


def build_photo_constants(
    photo_box: Floats,
    categories: Sequence[Category],
    camera: CameraPrior,
    table: DetectedTable | None,
) -> PhotoConstants:
    """Pack the priors and the detected table, if there is one, into arrays."""
    category_sizes = [
        (category.length / 2, category.width / 2, category.height, category.size_spread)
        for category in categories
    ]
    camera_prior = []
    for distribution in camera.distributions:
        if isinstance(distribution, VonMises):
            camera_prior.append((distribution.mean, distribution.concentration, np.nan, np.nan))
        else:
            camera_prior.append(
                (distribution.low, distribution.high, distribution.a, distribution.b)
            )
    outline = table.outline if table else np.zeros((0, 2))
    return PhotoConstants(
        photo_box=photo_box.astype(np.float64),
        category_sizes=np.array(category_sizes, np.float64),
        camera_prior=np.array(camera_prior, np.float64),
        table_outline=np.array(outline, np.float64, order="C"),
        table_size=float(table.size) if table and table.size else np.nan,
    )


def empty_likelihoods(category_count: int) -> AnswerLikelihoods:
    """The likelihoods before any annocell has been asked about."""
    return AnswerLikelihoods(
        asked=np.zeros(annocells.CELL_COUNT, bool),
        by_annoint=np.zeros((annocells.CELL_COUNT, 2**category_count)),
        by_scale_case=np.zeros((annocells.CELL_COUNT, annocells.SCALE_CASE_COUNT)),
    )


@kernel
def allocate_clip_buffer(constants: PhotoConstants) -> Floats:
    """Scratch for two polygons. Each clip adds at most one vertex to the table's four."""
    return np.zeros((2, 16 + len(constants.table_outline), 2))
