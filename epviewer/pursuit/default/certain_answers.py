"""Answers that cannot be wrong, from a user or from labels, in the default recipe.

The chains take their boxes for very good sightings. Whether an object is real is summed out of the
chains, so it is set afterwards: it is real if it gave such a box, and a look-alike if it lies in
such an annocell and gave none.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.chain import P_REAL
from epviewer.inference.objects.posterior import ObjectPosterior, ObjectSample
from epviewer.inference.objects.state import (
    OBJECTNESS_START,
    P_REAL_BY_APPEARANCE,
    X0,
    Y1,
    Observations,
)
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.sightings.answerer import answer_from_sightings
from epviewer.records.answers import Answers, KnownObjects, Sightings

CERTAIN_SCORE = 0.999
MATCH_IOU = 0.5  # intersection over union, above which a sighting is of a known object
MIN_PROBABILITY = 1e-6  # of being real, for an object that a certain answer rules out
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


def condition_posterior(
    posterior: ObjectPosterior, observations: Observations, is_certain: Bools, photo_box: Floats
) -> ObjectPosterior:
    """Mark each object that the certain answers settle as real or as a look-alike.

    `is_certain` has a row for each answer. Only the samples change, not the chains.
    """
    if not is_certain.any():
        return posterior
    certain_sightings = find_certain_sightings(observations, is_certain)
    certain_regions = observations.patch_regions[is_certain]

    def condition(sample: ObjectSample) -> ObjectSample:
        estimates = sample.estimates.copy()
        is_real = np.isin(np.arange(len(estimates)), sample.assignments[certain_sightings])
        visible_boxes = boxes.intersection(estimates[:, X0 : Y1 + 1], photo_box)
        is_look_alike = is_inside_any_patch(visible_boxes, certain_regions) & ~is_real

        # The columns from OBJECTNESS_START up to P_REAL are the levels of objectness, rising.
        estimates[is_real | is_look_alike, OBJECTNESS_START:P_REAL] = 0
        estimates[is_real, P_REAL - 1] = 1
        estimates[is_look_alike, OBJECTNESS_START] = 1
        for column in (P_REAL_BY_APPEARANCE, P_REAL):
            estimates[is_real, column] = 1 - MIN_PROBABILITY
            estimates[is_look_alike, column] = MIN_PROBABILITY
        return replace(sample, estimates=estimates)

    return replace(posterior, samples=tuple(map(condition, posterior.samples)))


def upweight_sightings(observations: Observations, certain_sightings: Bools) -> Observations:
    """The observations, rescored so that an object's mean box is its certain sighting's."""
    scores = np.where(certain_sightings, CERTAIN_BOX_WEIGHT, observations.scores)
    return observations._replace(scores=scores)


def override_scores(scores: Floats, objects: ObjectSummary, certain_sightings: Bools) -> Floats:
    """The objects' scores, with near 1 or 0 for those that the certain answers settle.

    The fitted scoring knows only of the networks' sightings.
    """
    is_real = (objects.sighting_shares[:, certain_sightings] > 0.5).any(axis=1)
    is_possible = objects.p_real.max(axis=1) != MIN_PROBABILITY
    return np.where(is_real, CERTAIN_SCORE, scores * is_possible)
