"""What a detection's score is made from.

The posterior takes objects to be independent, and a detector's failures to be as likely as its
luck. Neither is so: two boxes on one fork are seldom both right, detectors err more on a crowded
table, and one clear sighting outweighs a poor one. So the score is a logistic regression on the
posterior's odds and on these.
"""

import numpy as np
from scipy.special import logit

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary

SCORE_FEATURES = (
    "constant",
    "objectness",
    "place",  # what its position on the table adds to that
    "best sighting",
    "overlap with a likelier",
    "inside a likelier",
    "around a likelier",
    "crowding",
)
MAX_CROWDING = 10  # other objects, beyond which a table gets no harder to read


def score_features(summary: ObjectSummary, observations: Observations) -> Floats:
    """A row for each object, with a column for each of `SCORE_FEATURES`."""
    p_real = summary.p_real.mean(axis=1)
    objectness = logit(summary.p_real_by_appearance)
    best_score = (summary.sighting_shares * observations.scores).max(axis=1, initial=0)
    same_category = summary.categories == summary.categories[:, None]
    # Row i has the probability of each object of its category that is likelier than i.
    likelier = (p_real > p_real[:, None]) * p_real * same_category
    overlaps = boxes.iou(summary.boxes[:, None], summary.boxes[None])
    inside = boxes.covered_share(summary.boxes[:, None], summary.boxes[None]) ** 2

    def worst_with_a_likelier(fractions: Floats) -> Floats:
        return np.asarray((2 * fractions * likelier).max(axis=1, initial=0))

    features = {
        "constant": np.ones(len(p_real)),
        "objectness": objectness,
        "place": logit(p_real) - objectness,
        "best sighting": logit(best_score.clip(0.01, 0.99)),
        "overlap with a likelier": worst_with_a_likelier(overlaps),
        "inside a likelier": worst_with_a_likelier(inside),
        "around a likelier": worst_with_a_likelier(inside.T),
        "crowding": np.log1p(np.minimum(p_real.sum() - p_real, MAX_CROWDING)),
    }
    return np.column_stack([features[name] for name in SCORE_FEATURES])
