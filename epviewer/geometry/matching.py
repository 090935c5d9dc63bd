"""Detections against labels, by the cell measure (chapter 6) or by COCO's.

Boxes are in the unit square.
"""

from collections.abc import Callable

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints

MIN_OBJECT_SIDE = 0.375 * annocells.SIDES.min()  # no annocell fits an object that is smaller
MIN_DETECTION_SIDE = 0.8 * MIN_OBJECT_SIDE  # a smaller detection is not scored
FIT_TOLERANCE = 1e-3  # so that an annocell written in rounded pixels still fits itself

OverlapMeasure = Callable[[Floats, Floats], Floats]  # either of the next two


def cell_overlap(found: Floats, true: Floats) -> Floats:
    """Shape (found, true): above zero where the best-fitting cells are close neighbours."""
    a = annocells.best_fitting_cells(found, FIT_TOLERANCE)[:, None]
    b = annocells.best_fitting_cells(true, FIT_TOLERANCE)[None]
    close = (abs(annocells.LEVELS[a] - annocells.LEVELS[b]) <= 1) & (annocells.overlap(a, b) >= 0.5)
    return np.where(close, boxes.iou(annocells.BOXES[a], annocells.BOXES[b]), 0.0)


def box_overlap(found: Floats, true: Floats) -> Floats:
    """Shape (found, true): the intersection over union, where it is a half or more."""
    overlaps = boxes.iou(found[:, None], true[None])
    return np.where(overlaps >= 0.5, overlaps, 0.0)


def is_in_crowd(found: Floats, crowds: Floats) -> Bools:
    return np.asarray((boxes.covered_share(found[:, None], crowds[None]) > 0.5).any(axis=1))


def assign_detections(agreement: Floats, ignored: Bools) -> tuple[Ints, Bools]:
    """For detections in order of score: the object that each hits or -1, and which count at all.

    One that matches only an ignored object is neither a hit nor a false alarm.
    """
    free = ~ignored
    hit = np.full(len(agreement), -1)
    for number, row in enumerate(agreement):
        if (row * free).any():
            hit[number] = (row * free).argmax()
            free[hit[number]] = False
    return hit, (hit >= 0) | ~agreement[:, ignored].any(axis=1)


def match_detections(agreement: Floats, ignored: Bools) -> tuple[Bools, Bools]:
    """Which are hits, and which count."""
    hit, counts = assign_detections(agreement, ignored)
    return hit >= 0, counts


def average_precision(scores: Floats, hits: Bools, positives: int) -> float:
    """The area under the interpolated precision-recall curve. Ties count against it."""
    hits = hits[np.lexsort((hits, -scores))]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(positives, 1))
