"""The 1,036 annocells (section 2.2), and what a scene makes true of them.

Everything is in the unit square of a `Frame`. Cells are numbered by level, row and column.
"""

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame

LEVEL_COUNT = 4
STRIDES_PER_SIDE = 4  # neighbours are a quarter of a side apart
CELLS_PER_ROW = STRIDES_PER_SIDE * (2 ** np.arange(LEVEL_COUNT) - 1) + 1  # 1, 5, 13, 29
LEVEL_STARTS = np.concatenate([[0], np.cumsum(CELLS_PER_ROW**2)])
CELL_COUNT = int(LEVEL_STARTS[-1])

# These have one entry for each cell.
LEVELS: Ints = np.repeat(np.arange(LEVEL_COUNT), CELLS_PER_ROW**2)
SIDES: Floats = 0.5**LEVELS
ROWS, COLUMNS = np.divmod(np.arange(CELL_COUNT) - LEVEL_STARTS[LEVELS], CELLS_PER_ROW[LEVELS])
_ORIGINS = np.column_stack([COLUMNS, ROWS]) * SIDES[:, None] / STRIDES_PER_SIDE
BOXES: Floats = np.hstack([_ORIGINS, _ORIGINS + SIDES[:, None]])

SCALE_RATIOS = np.array([0.1, 0.35, 0.65, 1.0])  # what ScaleNet's four outputs stand for
# A cell's scale case is the range that its objects' mean size falls in, as a ratio to its side.
SCALE_CASE_ENDS = np.array([0.1, 0.225, 0.35, 0.5, 0.65, 0.825])  # of all but the last case
EMPTY_CASE = 7
SCALE_CASE_COUNT = 8


def overlaps_photo(frame: Frame) -> Bools:
    """Whether each cell shows some of the photo."""
    return boxes.area(boxes.intersection(BOXES, frame.photo_box)) > 1e-12


def tiling(level: int) -> Ints:
    """The cells of one level that cover the square without overlap."""
    aligned = (ROWS % STRIDES_PER_SIDE == 0) & (COLUMNS % STRIDES_PER_SIDE == 0)
    return np.flatnonzero(aligned & (level == LEVELS))


def nearest_cells(points: Floats, level: int) -> Ints:
    """Of a level's cells, the one whose centre is nearest to each point."""
    strides = (points * 2**level - 0.5) * STRIDES_PER_SIDE
    column_and_row = np.round(strides).clip(0, CELLS_PER_ROW[level] - 1)
    return np.asarray(LEVEL_STARTS[level] + column_and_row @ [1, CELLS_PER_ROW[level]], int)


def containment(object_boxes: Floats, tolerance: float = 1e-9) -> Bools:
    """Whether each cell contains each object whole, shape (cells, objects)."""
    return boxes.contains(BOXES[:, None], object_boxes[None], tolerance)


def annobits(object_boxes: Floats, categories: Ints, category_count: int) -> Bools:
    """Whether each cell contains a whole object of each category (eq. 2.8): (cells, categories)."""
    in_category = categories[:, None] == np.arange(category_count)
    return np.asarray(containment(object_boxes) @ in_category)


def annoints(bits: Bools) -> Ints:
    """Annobits (..., categories) as one integer, in which category c is bit c."""
    return np.asarray(bits @ (1 << np.arange(bits.shape[-1])))


def annoint_bits(category_count: int) -> Bools:
    """The annobits of every annoint, shape (2**categories, categories)."""
    return (np.arange(2**category_count)[:, None] >> np.arange(category_count) & 1).astype(bool)


def scale_cases(object_boxes: Floats) -> Ints:
    """Each cell's scale case, 0 to 6, from the mean scale of its contents, or `EMPTY_CASE`."""
    contained = containment(object_boxes)
    counts = contained.sum(axis=1)
    ratios = contained @ boxes.longest_side(object_boxes) / np.maximum(counts, 1) / SIDES
    return np.where(counts > 0, np.searchsorted(SCALE_CASE_ENDS, ratios), EMPTY_CASE)


def scale_proportions(ratios: Floats) -> Floats:
    """Proportions over ScaleNet's four ratios whose mean is the given ratio, shape (..., 4)."""
    units = np.eye(len(SCALE_RATIOS))
    return np.stack([np.interp(ratios, SCALE_RATIOS, unit) for unit in units], axis=-1)


def best_fitting_cells(object_boxes: Floats, tolerance: float = 1e-9) -> Ints:
    """For each object, the best centred of the smallest cells that contain it (chapter 6)."""
    offsets = boxes.centres(BOXES)[:, None] - boxes.centres(object_boxes)[None]
    # A squared offset is under 1, so it only breaks ties within a level.
    merit = LEVELS[:, None] - (offsets**2).sum(axis=-1)
    return np.asarray(np.where(containment(object_boxes, tolerance), merit, -np.inf).argmax(axis=0))


def overlap(a: Ints, b: Ints) -> Floats:
    """The fraction of the smaller of two cells that the larger covers. Both broadcast."""
    return np.asarray(
        boxes.area(boxes.intersection(BOXES[a], BOXES[b])) / np.minimum(SIDES[a], SIDES[b]) ** 2
    )
