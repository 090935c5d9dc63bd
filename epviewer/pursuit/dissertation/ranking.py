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
UNASKED_SUPPORT = 0.3
UNASKED_WEIGHT = 0.05  # for an object that no answer is about


def rank_detections(
    unit: Floats, categories: Ints, probabilities: Floats, answers: Answers, frame: Frame
) -> Detections:
    """An answer counts by how wholly its annocell holds the object, and how closely it fits."""
    held = boxes.covered_share(unit[:, None], annocells.BOXES[answers.cells])
    fit = np.minimum(boxes.longest_side(unit)[:, None] / annocells.SIDES[answers.cells], 1)
    weights = held**4 * fit**2
    said = (weights * answers.categories[:, 1 + categories].T).sum(axis=1)
    support = (said + UNASKED_WEIGHT * UNASKED_SUPPORT) / (weights.sum(axis=1) + UNASKED_WEIGHT)
    scores = probabilities * support**SUPPORT_POWER
    order = np.argsort(-scores, kind="stable")
    return Detections(frame.to_pixels(unit[order]), categories[order], scores[order])
