"""What a detection's score is made from.

The posterior takes things to be independent, and a look's failures to be as likely as its luck.
Neither is so: two boxes on one fork are seldom both right, detectors err more on a crowded table,
and one clear sighting outweighs a poor one. So the score is a logistic regression on the
posterior's odds and on these.
"""

import numpy as np
from scipy.special import logit

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary

SCORE_FEATURES = (
    *("constant", "clarity", "place", "best sighting"),
    *("overlap with a likelier", "inside a likelier", "around a likelier", "crowding"),
)
MAX_CROWDING = 10  # other objects, beyond which a table gets no harder to read


def score_features(things: ObjectSummary, seen: Observations) -> Floats:
    real = things.p_real.mean(axis=1)
    found = things.boxes
    clarity = logit(things.p_real_by_appearance)
    best = (things.sighting_shares * seen.scores).max(axis=1, initial=0).clip(0.01, 0.99)
    likelier = (real > real[:, None]) * real * (things.categories == things.categories[:, None])
    inside = boxes.covered_share(found[:, None], found[None]) ** 2
    overlaps = boxes.iou(found[:, None], found[None]), inside, inside.T
    return np.column_stack(
        [
            *(np.ones(len(real)), clarity, logit(real) - clarity, logit(best)),
            *((2 * shares * likelier).max(axis=1, initial=0) for shares in overlaps),
            np.log1p(np.minimum(real.sum() - real, MAX_CROWDING)),
        ]
    )
