"""Answers that cannot be wrong, from a user or from labels, in the default recipe.

The chains take their boxes for very good sightings. An object is then real if it gave such a box,
and a look-alike if it lies in such an annocell and gave none.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.sightings.answerer import answer_from_sightings
from epviewer.records.answers import Answers, KnownObjects, Sightings

CERTAIN_SCORE = 0.999
MATCH_IOU = 0.5  # intersection over union, above which a sighting is of a known object
CERTAIN_BOX_WEIGHT = 30.0  # as a score, so that such a box outweighs all the networks' in a mean


def override_answer(answer: Answers, objects: KnownObjects, frame: Frame) -> Answers:
    """One annocell's answer, with the known objects in place of the networks' sightings.

    The table, and whatever the patch truncates, are still as the networks saw them.
    """
    assert answer.sightings
    cell = int(answer.cells[0])
    category_count = answer.categories.shape[1] - 1
    region = regions.visible_boxes(frame)[cell]
    is_contained = boxes.contains(region, objects.boxes)
    known_boxes = objects.boxes[is_contained]

    sighted = answer.sightings
    is_table = sighted.categories == category_count
    is_duplicate = (boxes.iou(sighted.boxes[:, None], known_boxes[None]) > MATCH_IOU).any(axis=1)
    retained = sighted.select(is_table | (sighted.is_truncated & ~is_duplicate))

    categories = np.append(objects.categories[is_contained], retained.categories)
    sightings = Sightings(
        answer_rows=np.zeros_like(categories),
        categories=categories,
        boxes=np.vstack([known_boxes, retained.boxes]),
        scores=np.append(np.full(len(known_boxes), CERTAIN_SCORE), retained.scores),
        is_truncated=np.append(np.zeros(len(known_boxes), bool), retained.is_truncated),
    )
    sightings = sightings.select(np.argsort(categories, kind="stable"))
    overridden = answer_from_sightings(cell, region, sightings, category_count)
    return replace(overridden, given_sources=np.array([objects.source]))


def is_inside_any_patch(object_boxes: Floats, patch_regions: Floats) -> Bools:
    """For each box, whether some patch contains it whole."""
    contained = boxes.contains(patch_regions[None, :, :4], object_boxes[:, None])
    return np.asarray(contained.any(axis=1))


def find_certain_sightings(observations: Observations, is_certain: Bools) -> Bools:
    """Which sightings are a certain answer's, of whole objects. `is_certain` is by answer."""
    return is_certain[observations.answer_indices] & ~observations.cut


def upweight_sightings(observations: Observations, certain_sightings: Bools) -> Observations:
    """The observations, rescored so that an object's mean box is its certain sighting's."""
    scores = np.where(certain_sightings, CERTAIN_BOX_WEIGHT, observations.scores)
    return observations._replace(scores=scores)


def settle_objects(objects: ObjectSummary, observations: Observations, is_certain: Bools) -> Floats:
    """For each object, whether the certain answers make it real (1) or not (0), or else NaN.

    `is_certain` has a row for each answer.
    """
    certain_sightings = find_certain_sightings(observations, is_certain)
    is_real = (objects.sighting_shares[:, certain_sightings] > 0.5).any(axis=1)
    is_settled = is_inside_any_patch(objects.boxes, observations.patch_regions[is_certain])
    return np.where(is_real | is_settled, is_real, np.nan)
