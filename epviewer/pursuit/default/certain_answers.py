"""Answers that cannot be wrong, from a user or from labels, in the default recipe.

The chains take their boxes for very good sightings. Whether a thing is real is summed out of the
chains, so it is set afterwards: it is real if it gave such a box, and false if it lies in such an
annocell and gave none.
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
MATCH_IOU = 0.5  # intersection over union
MIN_PROBABILITY = 1e-6
CERTAIN_BOX_WEIGHT = 30.0  # as a score, so that such a box outweighs all the networks' in a mean


def override_answer(answer: Answers, objects: KnownObjects, frame: Frame) -> Answers:
    """The table, and whatever the patch cuts, are still as the networks saw them."""
    assert answer.sightings
    count = answer.categories.shape[1] - 1
    seen = answer.sightings
    region = regions.visible_boxes(frame)[answer.cells[0]]
    held = boxes.contains(region, objects.boxes)
    copies = (boxes.iou(seen.boxes[:, None], objects.boxes[None, held]) > MATCH_IOU).any(axis=1)
    kept = seen.select((seen.categories == count) | seen.is_truncated & ~copies)
    categories = np.append(objects.categories[held], kept.categories)
    sightings = Sightings(
        np.zeros_like(categories),
        categories,
        np.vstack([objects.boxes[held], kept.boxes]),
        np.append(np.full(held.sum(), CERTAIN_SCORE), kept.scores),
        np.append(np.zeros(held.sum(), bool), kept.is_truncated),
    ).select(np.argsort(categories, kind="stable"))
    given = answer_from_sightings(int(answer.cells[0]), region, sightings, count)
    return replace(given, given_sources=np.array([objects.source]))


def is_inside_any_patch(found: Floats, windows: Floats) -> Bools:
    return np.asarray(boxes.contains(windows[None, :, :4], found[:, None]).any(axis=1))


def condition_posterior(
    posterior: ObjectPosterior, seen: Observations, certain: Bools, photo: Floats
) -> ObjectPosterior:
    """`certain` has a row for each answer. Only the samples change, not the chains."""
    if not certain.any():
        return posterior

    def settled(sample: ObjectSample) -> ObjectSample:
        readings = sample.estimates.copy()
        things = np.arange(len(sample.estimates))
        real = np.isin(things, sample.assignments[certain[seen.answer_indices] & ~seen.cut])
        shown = boxes.intersection(readings[:, X0 : Y1 + 1], photo)
        false = is_inside_any_patch(shown, seen.patch_regions[certain]) & ~real
        readings[real | false, OBJECTNESS_START:P_REAL] = 0
        readings[real, P_REAL - 1] = readings[false, OBJECTNESS_START] = 1
        for column in (P_REAL_BY_APPEARANCE, P_REAL):
            readings[real, column] = 1 - MIN_PROBABILITY
            readings[false, column] = MIN_PROBABILITY
        return replace(sample, estimates=readings)

    return replace(posterior, samples=tuple(map(settled, posterior.samples)))


def upweight_sightings(seen: Observations, vouched: Bools) -> Observations:
    return seen._replace(scores=np.where(vouched, CERTAIN_BOX_WEIGHT, seen.scores))


def override_scores(scores: Floats, things: ObjectSummary, vouched: Bools) -> Floats:
    """The fitted scoring knows only of the networks' sightings."""
    real = (things.sighting_shares[:, vouched] > 0.5).any(axis=1)
    return np.where(real, CERTAIN_SCORE, scores * (things.p_real.max(axis=1) != MIN_PROBABILITY))
