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
from epviewer.inference.sightings.answering import answer_with
from epviewer.inference.things.chain import IS_REAL
from epviewer.inference.things.posterior import Posterior, Sample
from epviewer.inference.things.state import CLARITY, REALNESS, X0, Y1, Seen
from epviewer.inference.things.summary import Summary
from epviewer.scene.answers import Answers, Objects, Sightings

SURE = 0.999
SAME = 0.5  # intersection over union
DOUBT = 1e-6
BOX_WEIGHT = 30.0  # as a score, so that such a box outweighs all the networks' in a mean


def told(answer: Answers, objects: Objects, frame: Frame) -> Answers:
    """The table, and whatever the patch cuts, are still as the networks saw them."""
    assert answer.sightings
    count, seen = answer.categories.shape[1] - 1, answer.sightings
    region = regions.regions(frame)[answer.cells[0]]
    held = boxes.contains(region, objects.boxes)
    copies = (boxes.iou(seen.boxes[:, None], objects.boxes[None, held]) > SAME).any(axis=1)
    kept = seen.only((seen.categories == count) | seen.cut & ~copies)
    categories = np.append(objects.categories[held], kept.categories)
    sightings = Sightings(
        np.zeros_like(categories),
        categories,
        np.vstack([objects.boxes[held], kept.boxes]),
        np.append(np.full(held.sum(), SURE), kept.scores),
        np.append(np.zeros(held.sum(), bool), kept.cut),
    ).only(np.argsort(categories, kind="stable"))
    given = answer_with(int(answer.cells[0]), region, sightings, count)
    return replace(given, tellers=np.array([objects.teller]))


def within(found: Floats, windows: Floats) -> Bools:
    return np.asarray(boxes.contains(windows[None, :, :4], found[:, None]).any(axis=1))


def conditioned(posterior: Posterior, seen: Seen, certain: Bools, photo: Floats) -> Posterior:
    """`certain` has a row for each answer. Only the samples change, not the chains."""
    if not certain.any():
        return posterior

    def settled(sample: Sample) -> Sample:
        readings, things = sample.readings.copy(), np.arange(len(sample.readings))
        real = np.isin(things, sample.owners[certain[seen.rows] & ~seen.cut])
        shown = boxes.intersection(readings[:, X0 : Y1 + 1], photo)
        false = within(shown, seen.windows[certain]) & ~real
        readings[real | false, CLARITY:IS_REAL] = 0
        readings[real, IS_REAL - 1] = readings[false, CLARITY] = 1
        for column in (REALNESS, IS_REAL):
            readings[real, column], readings[false, column] = 1 - DOUBT, DOUBT
        return replace(sample, readings=readings)

    return replace(posterior, samples=tuple(map(settled, posterior.samples)))


def weighted(seen: Seen, vouched: Bools) -> Seen:
    return seen._replace(scores=np.where(vouched, BOX_WEIGHT, seen.scores))


def final_scores(scores: Floats, things: Summary, vouched: Bools) -> Floats:
    """The fitted scoring knows only of the networks' sightings."""
    real = (things.claims[:, vouched] > 0.5).any(axis=1)
    return np.where(real, SURE, scores * (things.real.max(axis=1) != DOUBT))
