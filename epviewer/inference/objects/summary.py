"""The things on which the samples agree. A thing is known across samples by its best sighting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.chain import P_ON_TABLE, P_REAL, X, Y
from epviewer.inference.objects.posterior import ObjectSample
from epviewer.inference.objects.state import (
    CATEGORY,
    OBJECTNESS_START,
    P_REAL_BY_APPEARANCE,
    X0,
    Y1,
    Observations,
)

# Two boxes are one thing from this overlap on if samples have one or the other, and from the
# second even if they have both.
ALTERNATIVE_IOU = 0.55
DUPLICATE_IOU = 0.7


@dataclass(frozen=True, eq=False)
class ObjectSummary:
    """One row a thing."""

    categories: Ints
    boxes: Floats  # within the photo
    objectness: Floats  # their chances, which sum to that of the thing's being there at all
    p_real_by_appearance: Floats  # the chance that it is a real object, by its looks alone
    p_real: Floats  # (things, samples): the chance that it is a real object in each sample
    p_on_table: Floats  # (things, samples)
    places: Floats  # (things, samples, 2), in each sample's own table frame
    sighting_shares: Floats  # (things, sightings): the share of the samples in which it gave each


def summarise_samples(
    samples: Sequence[ObjectSample], seen: Observations, photo: Floats
) -> ObjectSummary:
    readings = np.vstack([sample.estimates for sample in samples])
    counts = [len(sample.estimates) for sample in samples]
    owners = np.repeat(np.arange(len(samples)), counts)
    shown = boxes.intersection(readings[:, X0 : Y1 + 1], photo)
    anchors = np.unique(np.concatenate([s.best_sightings for s in samples]), return_inverse=True)[1]
    things = _joined(anchors, owners, readings, shown)[anchors]

    # In each sample a thing is the likeliest of its rows. The row after the last stands for none.
    rows = np.full((things.max(initial=-1) + 1, len(samples)), -1)
    order = np.argsort(readings[:, P_REAL], kind="stable")
    rows[things[order], owners[order]] = order
    picked = np.vstack([readings, np.zeros(readings.shape[1])])[rows]
    real = picked[..., P_REAL]
    mean_boxes = np.einsum("ts,tsk->tk", real, shown[rows]) / real.sum(axis=1, keepdims=True)

    claims = np.zeros((len(rows), len(seen.answer_indices)))
    for sample, first in zip(samples, np.cumsum([0, *counts]), strict=False):
        explained = np.flatnonzero(sample.assignments >= 0)
        claims[things[first + sample.assignments[explained]], explained] += 1 / len(samples)
    return ObjectSummary(
        picked[..., CATEGORY].max(axis=1).astype(int),
        _steadied(mean_boxes, claims, seen),
        picked[..., OBJECTNESS_START:P_REAL].mean(axis=1),
        picked[..., P_REAL_BY_APPEARANCE].mean(axis=1),
        real,
        picked[..., P_ON_TABLE],
        picked[..., [X, Y]],
        claims,
    )


def _steadied(means: Floats, claims: Floats, seen: Observations) -> Floats:
    """The mean of a thing's sightings, which has none of the chains' noise.

    A sighting that is cut has not all the edges, so the samples' mean box stands in for it.
    """
    weights = claims * seen.scores**2
    whole = weights * ~seen.cut
    totals = whole @ seen.boxes + (weights - whole).sum(axis=1, keepdims=True) * means
    return np.asarray(totals / weights.sum(axis=1, keepdims=True))


def _joined(anchors: Ints, owners: Ints, readings: Floats, shown: Floats) -> Ints:
    """The thing of each anchor."""
    count = anchors.max(initial=-1) + 1
    present = np.zeros((count, owners.max(initial=-1) + 1))
    present[anchors, owners] = 1
    means = np.zeros((count, 4))
    categories = np.zeros(count)
    np.add.at(means, anchors, shown / present.sum(axis=1)[anchors, None])
    categories[anchors] = readings[:, CATEGORY]
    overlaps = boxes.iou(means[:, None], means[None]) * (categories[:, None] == categories)
    apart = present @ present.T < present.sum(axis=1) / 2
    same = overlaps >= np.where(apart, ALTERNATIVE_IOU, DUPLICATE_IOU)
    things = np.full(count, -1)
    made = 0
    for anchor in np.argsort(-np.bincount(anchors, readings[:, P_REAL]), kind="stable"):
        if things[anchor] < 0:
            things[same[anchor] & (things < 0)] = made
            made = made + 1
    return things
