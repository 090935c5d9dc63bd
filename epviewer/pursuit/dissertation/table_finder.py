"""The table's outline and size, from TableNet and ScaleNet (section 5.1.3)."""

import numpy as np
import scipy.ndimage

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.pursuit.dissertation.cnn import scale_estimates
from epviewer.records.answers import Answerer, Answers
from epviewer.records.table import DetectedTable

COARSE_LEVEL = 2
FINE_LEVEL = 3
# Two probabilities from TableNet. A coarse tile that is only partly table still has fine tiles that
# are. An outline that is too small loses objects, and one that is too large seldom does.
REFINE_THRESHOLD = 0.15
TABLE_THRESHOLD = 0.3
MEAN_OBJECT_SIZE = 0.2  # metres: the average object, by which pixels become metres
MIN_MEASURED_TILES = 0.5  # the expected number of tiles with an object, to give the table a size


def find_table(answerer: Answerer, frame: Frame) -> DetectedTable | None:
    """Look for the table in coarse tiles, and then in the fine tiles of the promising ones.

    It asks about at most 80 annocells.
    """
    coarse_tiles = _tiles_in_photo(COARSE_LEVEL, frame)
    coarse_answers = answerer.ask(coarse_tiles)
    promising = coarse_tiles[coarse_answers.table >= REFINE_THRESHOLD]

    fine_tiles = _tiles_in_photo(FINE_LEVEL, frame)
    fine_tiles = fine_tiles[(annocells.overlap(promising[:, None], fine_tiles) > 0.5).any(axis=0)]
    table_tiles = fine_tiles[answerer.ask(fine_tiles).table >= TABLE_THRESHOLD]
    if len(table_tiles) == 0:
        return None

    tile_boxes = boxes.intersection(annocells.BOXES[_largest_region(table_tiles)], frame.photo_box)
    outline = polygons.convex_hull(np.vstack([boxes.corners(box) for box in tile_boxes]))
    return DetectedTable(outline, size=_measure_table(outline, coarse_tiles, coarse_answers))


def _tiles_in_photo(level: int, frame: Frame) -> Ints:
    tiles = annocells.tiling(level)
    return tiles[annocells.overlaps_photo(frame)[tiles]]


def _largest_region(fine_tiles: Ints) -> Ints:
    """The largest connected group among the tiles."""
    rows = annocells.ROWS[fine_tiles] // annocells.STRIDES_PER_SIDE
    columns = annocells.COLUMNS[fine_tiles] // annocells.STRIDES_PER_SIDE
    grid = np.zeros((2**FINE_LEVEL, 2**FINE_LEVEL), bool)
    grid[rows, columns] = True
    region_grid, _ = scipy.ndimage.label(grid)
    regions = region_grid[rows, columns]
    return np.asarray(fine_tiles[regions == np.bincount(regions).argmax()])


def _measure_table(outline: Floats, tiles: Ints, answers: Answers) -> float | None:
    """Metres along the outline's longest diameter, by the apparent size of the objects on it."""
    # ScaleNet's output means something only where there is an object to measure.
    p_has_object = 1 - answers.categories[:, 0]
    weights = (answers.table >= TABLE_THRESHOLD) * p_has_object
    if weights.sum() < MIN_MEASURED_TILES:
        return None
    scale_ratios, _ = scale_estimates(answers.scales)
    object_sides = scale_ratios * annocells.SIDES[tiles]
    metres_per_unit = MEAN_OBJECT_SIZE / np.average(object_sides, weights=weights)
    return float(polygons.diameter(outline) * metres_per_unit)
