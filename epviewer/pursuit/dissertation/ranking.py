"""Scoring the posterior's detections.

After many answers every sample has the same objects, the false ones too, so their probabilities
are all 1 and rank nothing. What CatNet said of each object's own annocells tells them apart.
"""

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections

SUPPORT_POWER = 0.25
COVERAGE_POWER = 4
FIT_POWER = 2
# A pseudo-answer, which decides the support of an object that no real answer is about.
UNASKED_SUPPORT = 0.3
UNASKED_WEIGHT = 0.05


def rank_detections(
    unit_boxes: Floats, categories: Ints, probabilities: Floats, answers: Answers, frame: Frame
) -> Detections:
    """The objects as detections, scored by their probability and by CatNet's support for them.

    An answer counts by how wholly its annocell contains the object, and how closely it fits.
    """
    # These four have shape (objects, answers).
    coverage = boxes.covered_share(unit_boxes[:, None], annocells.BOXES[answers.cells])
    fit = np.minimum(boxes.longest_side(unit_boxes)[:, None] / annocells.SIDES[answers.cells], 1)
    weights = coverage**COVERAGE_POWER * fit**FIT_POWER
    proportions = answers.categories[:, 1 + categories].T

    weighted_sum = (weights * proportions).sum(axis=1) + UNASKED_WEIGHT * UNASKED_SUPPORT
    support = weighted_sum / (weights.sum(axis=1) + UNASKED_WEIGHT)
    scores = probabilities * support**SUPPORT_POWER
    order = np.argsort(-scores, kind="stable")
    return Detections(frame.to_pixels(unit_boxes[order]), categories[order], scores[order])
