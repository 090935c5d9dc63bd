"""Detections from the networks alone, with no scene model (sections 5.1.1 and 5.1.2)."""

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections

TOP_CLASS_COUNT = 3
MAX_CLASS_GAP = 0.3
FITTING_RATIO = 0.5  # an annocell fits an object that spans at least this fraction of it
MIN_SCALE_SCORE = 0.5
MIN_SCALE_VARIANCE = 1e-12
SUPPRESSION_OVERLAP = 0.5  # two cells are neighbours if the larger covers this much of the smaller


def top_class_mask(
    proportions: Floats, max_count: int = TOP_CLASS_COUNT, max_gap: float = MAX_CLASS_GAP
) -> Bools:
    """The classes that lead each row, for as long as each is within `max_gap` of the one before.

    Both `proportions` and the result have shape (answers, classes).
    """
    order = np.argsort(-proportions, axis=1, kind="stable")[:, :max_count]
    ranked = np.take_along_axis(proportions, order, axis=1)
    gaps = -np.diff(ranked, prepend=ranked[:, :1])
    is_leading = np.logical_and.accumulate(gaps < max_gap, axis=1)
    is_leading[:, 0] = True
    mask = np.zeros(proportions.shape, bool)
    np.put_along_axis(mask, order, is_leading, axis=1)
    return mask


def scale_estimates(scales: Floats) -> tuple[Floats, Floats]:
    """The mean (eq. 5.2) and variance of each scale ratio, from ScaleNet's output (answers, 4).

    Both are weighted by the top two proportions alone.
    """
    weights = scales * top_class_mask(scales, max_count=2, max_gap=np.inf)
    weights = weights / weights.sum(axis=1, keepdims=True)
    means = (weights * annocells.SCALE_RATIOS).sum(axis=1)
    variances = (weights * (annocells.SCALE_RATIOS - means[:, None]) ** 2).sum(axis=1)
    return means, variances


def scale_scores(scales: Floats) -> Floats:
    """How well each annocell fits its object, from 0 to 1.

    It is the greatest value of eq. 5.3 over the ratios from `FITTING_RATIO` up.
    """
    means, variances = scale_estimates(scales)
    shortfalls = np.maximum(FITTING_RATIO - means, 0)
    return np.asarray(np.exp(-(shortfalls**2) / (2 * np.maximum(variances, MIN_SCALE_VARIANCE))))


def cnn_detections(answers: Answers, frame: Frame) -> Detections:
    """The annocells that name a category and fit it, after non-maximum suppression.

    Each one's box is clipped to the photo.
    """
    fit_scores = scale_scores(answers.scales)
    is_named = top_class_mask(answers.categories)[:, 1:]
    rows, categories = np.nonzero(is_named & (fit_scores >= MIN_SCALE_SCORE)[:, None])
    scores = answers.categories[rows, 1 + categories] * fit_scores[rows]
    cells = answers.cells[rows]

    survivors = _suppress_neighbours(cells, categories, scores)
    unit_boxes = boxes.intersection(annocells.BOXES[cells[survivors]], frame.photo_box)
    return Detections(frame.to_pixels(unit_boxes), categories[survivors], scores[survivors])


def _suppress_neighbours(cells: Ints, categories: Ints, scores: Floats) -> list[int]:
    """The rows that survive greedy suppression within their category, the best first."""
    survivors = []
    remaining = np.argsort(-scores, kind="stable")
    while len(remaining):
        best = int(remaining[0])
        survivors.append(best)
        is_neighbour = annocells.overlap(cells[remaining], cells[best]) >= SUPPRESSION_OVERLAP
        remaining = remaining[~is_neighbour | (categories[remaining] != categories[best])]
    return survivors
