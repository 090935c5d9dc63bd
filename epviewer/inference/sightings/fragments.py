"""Telling a sliver of an object, at a patch's edge, from an object of its own.

The chains expect no sighting of an object of which a patch shows very little. When a detector gives
one all the same, they explain it by a second, small object.
"""

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary

MIN_CUT_SHARE = 0.8  # of a fragment's sightings, by their weight
MIN_OVERLAP = 0.6  # of its best sighting, with what the same patch shows of the whole object
MAX_SHOWN_SHARE = 0.6  # of the whole object's box, in that patch
MIN_WHOLE_PROBABILITY = 0.5  # that the whole object is real


def find_fragments(objects: ObjectSummary, observations: Observations) -> Bools:
    """Which objects are only the part of another, of their category, that some patch shows."""
    weights = objects.sighting_shares * observations.scores**2
    if not weights.size:
        return np.zeros(len(weights), bool)
    is_cut = (weights * observations.cut).sum(axis=1) >= MIN_CUT_SHARE * weights.sum(axis=1)
    best = weights.argmax(axis=1)
    patches = observations.patch_regions[observations.answer_indices[best], :4]

    # A row for each possible fragment, and a column for each whole object.
    shown = boxes.intersection(objects.boxes[None], patches[:, None])
    is_same = boxes.iou(shown, observations.boxes[best, None]) >= MIN_OVERLAP
    is_same &= boxes.area(shown) <= MAX_SHOWN_SHARE * boxes.area(objects.boxes)
    is_same &= objects.categories[:, None] == objects.categories
    is_same &= objects.p_real >= MIN_WHOLE_PROBABILITY
    # The whole object is larger, so two objects are never each other's fragments.
    is_same &= boxes.area(objects.boxes)[:, None] < boxes.area(objects.boxes)
    return np.asarray(is_cut & is_same.any(axis=1))
