"""The table's outline and size, from TableNet and ScaleNet (section 5.1.3)."""

import numpy as np
import scipy.ndimage

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.frame import Frame
from epviewer.pursuit.dissertation.cnn import scale_estimates
from epviewer.records.answers import Answerer
from epviewer.records.table import DetectedTable

REFINE_THRESHOLD = 0.15  # a coarse tile that is only partly table still has fine tiles that are
TABLE_THRESHOLD = (
    0.3  # an outline that is too small loses objects; one that is too large seldom does
)
MEAN_OBJECT_SIZE = 0.2  # metres: the average object, by which pixels become metres


def find_table(answerer: Answerer, frame: Frame) -> DetectedTable | None:
    """Asks about at most 80 annocells."""
    askable = annocells.overlaps_photo(frame)
    coarse, fine = (cells[askable[cells]] for cells in map(annocells.tiling, (2, 3)))
    coarse_answers = answerer.ask(coarse)
    promising = coarse[coarse_answers.table >= REFINE_THRESHOLD]
    fine = fine[(annocells.overlap(promising[:, None], fine) > 0.5).any(axis=0)]
    on_table = fine[answerer.ask(fine).table >= TABLE_THRESHOLD]
    if len(on_table) == 0:
        return None

    stride = annocells.STRIDES_PER_SIDE
    places = annocells.ROWS[on_table] // stride, annocells.COLUMNS[on_table] // stride
    grid = np.zeros((2**3, 2**3), bool)
    grid[places] = True
    regions = scipy.ndimage.label(grid)[0][places]
    largest = on_table[regions == np.bincount(regions).argmax()]
    tiles = boxes.intersection(annocells.BOXES[largest], frame.photo_box)
    outline = polygons.convex_hull(np.vstack([boxes.corners(tile) for tile in tiles]))

    # ScaleNet's output means something only where there is an object to measure.
    weights = (coarse_answers.table >= TABLE_THRESHOLD) * (1 - coarse_answers.categories[:, 0])
    if weights.sum() < 0.5:
        return DetectedTable(outline, None)
    scales = scale_estimates(coarse_answers.scales)[0] * annocells.SIDES[coarse]
    metres_per_unit = MEAN_OBJECT_SIZE / np.average(scales, weights=weights)
    return DetectedTable(outline, float(polygons.diameter(outline) * metres_per_unit))
