"""Detections from the networks alone, with no scene model (sections 5.1.1 and 5.1.2)."""

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections

TOP_CLASS_COUNT = 3
MAX_CLASS_GAP = 0.3
FITTING_RATIO = 0.5  # an annocell fits an object that spans at least this share of it
MIN_SCALE_SCORE = 0.5
SUPPRESSION_OVERLAP = 0.5  # two cells are neighbours if the larger covers this share of the smaller


def top_class_mask(
    proportions: Floats, top: int = TOP_CLASS_COUNT, gap: float = MAX_CLASS_GAP
) -> Bools:
    """The classes that lead each row, for as long as each is within `gap` of the one before."""
    order = np.argsort(-proportions, axis=1, kind="stable")[:, :top]
    ranked = np.take_along_axis(proportions, order, axis=1)
    unbroken = np.logical_and.accumulate(-np.diff(ranked, prepend=ranked[:, :1]) < gap, axis=1)
    unbroken[:, 0] = True
    chosen = np.zeros(proportions.shape, bool)
    np.put_along_axis(chosen, order, unbroken, axis=1)
    return chosen


def scale_estimates(scales: Floats) -> tuple[Floats, Floats]:
    """The mean (eq. 5.2) and variance of the scale ratio, both weighted by the top two scores."""
    weights = scales * top_class_mask(scales, 2, np.inf)
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = (weights * annocells.SCALE_RATIOS).sum(axis=1)
    return mean, (weights * (annocells.SCALE_RATIOS - mean[:, None]) ** 2).sum(axis=1)


def scale_scores(scales: Floats) -> Floats:
    """The greatest value of eq. 5.3 over the ratios at which a cell fits its object."""
    mean, variance = scale_estimates(scales)
    shortfall = np.maximum(FITTING_RATIO - mean, 0)
    return np.asarray(np.exp(-(shortfall**2) / (2 * np.maximum(variance, 1e-12))))


def cnn_detections(answers: Answers, frame: Frame) -> Detections:
    """Annocells, clipped to the photo, that survive suppression within their category."""
    fit = scale_scores(answers.scales)
    positive = top_class_mask(answers.categories)[:, 1:] & (fit >= MIN_SCALE_SCORE)[:, None]
    rows, categories = np.nonzero(positive)
    scores = answers.categories[rows, 1 + categories] * fit[rows]
    cells = answers.cells[rows]

    kept = []
    left = np.argsort(-scores, kind="stable")
    while len(left):
        best = left[0]
        kept.append(best)
        near = annocells.overlap(cells[left], cells[best]) >= SUPPRESSION_OVERLAP
        left = left[~near | (categories[left] != categories[best])]
    shown = boxes.intersection(annocells.BOXES[cells[kept]], frame.photo_box)
    return Detections(frame.to_pixels(shown), categories[kept], scores[kept])
