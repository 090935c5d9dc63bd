"""A sliver of a plate at a patch's edge is no second plate."""

from types import SimpleNamespace

import numpy as np
import pytest

from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.sightings.fragments import find_fragments

PLATE = [0.4, 0.55, 0.85, 0.83]
SLIVER = [0.41, 0.56, 0.84, 0.625]
PATCH_REGIONS = np.array([[0, 0, 1, 1, 800], [0.375, 0.125, 0.875, 0.625, 1600]])


def fragments(second_box=SLIVER, is_cut=True, category=0, p_plate=0.9):
    """Of a plate that is sighted in the whole photo, and an object that is sighted in a patch."""
    boxes = np.array([PLATE, second_box])
    objects = ObjectSummary(
        categories=np.array([0, category]),
        boxes=boxes,
        objectness=np.ones((2, 1)),
        p_real_by_sample=np.array([[p_plate], [0.9]]),
        sighting_shares=np.eye(2),
    )
    observations = SimpleNamespace(
        patch_regions=PATCH_REGIONS,
        answer_indices=np.array([0, 1]),
        boxes=boxes,
        scores=np.array([0.9, 0.85]),
        cut=np.array([False, is_cut]),
    )
    return find_fragments(objects, observations).tolist()


def test_the_sliver_is_a_fragment_and_the_plate_is_not():
    assert fragments() == [False, True]


@pytest.mark.parametrize(
    "change",
    [{"is_cut": False}, {"category": 3}, {"p_plate": 0.1}, {"second_box": [0.5, 0.5, 0.6, 0.625]}],
    ids=["sighted whole", "a fork on it", "a doubtful plate", "a saucer behind it"],
)
def test_any_other_object_stays(change):
    assert fragments(**change) == [False, False]
