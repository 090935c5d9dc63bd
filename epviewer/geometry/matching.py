"""Matching detections to labelled objects, by the cell measure (chapter 6) or by COCO's.

Boxes are in the unit square, in arrays of shape (n, 4).
"""

from collections.abc import Callable

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints

MIN_OBJECT_SIDE = 0.375 * annocells.SIDES.min()  # no annocell fits an object that is smaller
MIN_DETECTION_SIDE = 0.8 * MIN_OBJECT_SIDE  # a smaller detection is not scored
FIT_TOLERANCE = 1e-3  # so that an annocell written in rounded pixels still fits itself
_MIN_CELL_OVERLAP = 0.5
_MIN_IOU = 0.5
_MIN_CROWD_COVER = 0.5  # the fraction of a detection's area

OverlapMeasure = Callable[[Floats, Floats], Floats]  # `cell_overlap` or `box_overlap`


def cell_overlap(detected: Floats, labelled: Floats) -> Floats:
    """The IoU of the boxes' best-fitting cells where those are close neighbours, or else zero.

    The shape is (detected, labelled).
    """
    detected_cells = annocells.best_fitting_cells(detected, FIT_TOLERANCE)[:, None]
    labelled_cells = annocells.best_fitting_cells(labelled, FIT_TOLERANCE)[None]
    level_gaps = abs(annocells.LEVELS[detected_cells] - annocells.LEVELS[labelled_cells])
    overlaps = annocells.overlap(detected_cells, labelled_cells)
    is_close = (level_gaps <= 1) & (overlaps >= _MIN_CELL_OVERLAP)
    ious = boxes.iou(annocells.BOXES[detected_cells], annocells.BOXES[labelled_cells])
    return np.where(is_close, ious, 0.0)


def box_overlap(detected: Floats, labelled: Floats) -> Floats:
    """The boxes' IoU where it is a half or more, or else zero. Shape (detected, labelled)."""
    ious = boxes.iou(detected[:, None], labelled[None])
    return np.where(ious >= _MIN_IOU, ious, 0.0)


def is_in_crowd(detected: Floats, crowds: Floats) -> Bools:
    """For each detection, whether most of it lies within the box of one of the crowds."""
    covered = boxes.covered_share(detected[:, None], crowds[None])
    return np.asarray((covered > _MIN_CROWD_COVER).any(axis=1))


def assign_detections(overlaps: Floats, ignored: Bools) -> tuple[Ints, Bools]:
    """Give each detection, in order of score, the free object that it overlaps most.

    `overlaps` has the shape (detections, objects). Returns the object that each hits, or -1, and
    whether each counts: one that matches only an ignored object is neither a hit nor a false alarm.
    """
    is_free = ~ignored
    assigned = np.full(len(overlaps), -1)
    for detection, row in enumerate(overlaps):
        free_overlaps = row * is_free
        if free_overlaps.any():
            best_object = free_overlaps.argmax()
            assigned[detection] = best_object
            is_free[best_object] = False
    matches_ignored = overlaps[:, ignored].any(axis=1)
    return assigned, (assigned >= 0) | ~matches_ignored


def match_detections(overlaps: Floats, ignored: Bools) -> tuple[Bools, Bools]:
    """Which detections are hits, and which count. See `assign_detections`."""
    assigned, is_counted = assign_detections(overlaps, ignored)
    return assigned >= 0, is_counted


def average_precision(scores: Floats, hits: Bools, positives: int) -> float:
    """The area under the interpolated precision-recall curve. Ties count against it.

    `positives` is the number of objects that there were to find.
    """
    ranked_hits = hits[np.lexsort((hits, -scores))]
    precision = np.cumsum(ranked_hits) / np.arange(1, len(ranked_hits) + 1)
    interpolated = np.maximum.accumulate(precision[::-1])[::-1]
    return float(interpolated[ranked_hits].sum() / max(positives, 1))
