"""The objects on which the samples agree. Each is known across samples by its best sighting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.objects.posterior import ObjectSample
from epviewer.inference.objects.state import (
    CATEGORY,
    OBJECTNESS_START,
    P_REAL_BY_APPEARANCE,
    X0,
    Y1,
    Observations,
)

# Two boxes are one object from this overlap on if samples have one or the other, and from the
# second even if they have both.
ALTERNATIVE_IOU = 0.55
DUPLICATE_IOU = 0.7


@dataclass(frozen=True, eq=False)
class ObjectSummary:
    """What the samples say of each object, with one row for each."""

    categories: Ints
    boxes: Floats  # within the photo
    objectness: Floats  # (objects, levels): probabilities, which sum to that of its being there
    p_real_by_sample: Floats  # (objects, samples): that it is real, by its sightings alone
    sighting_shares: Floats  # (objects, sightings): the fraction of samples in which it gave each

    @property
    def p_real(self) -> Floats:
        """The probability that each is real, by its sightings alone."""
        return np.asarray(self.p_real_by_sample.mean(axis=1))

    def select(self, rows: Bools | Ints) -> "ObjectSummary":
        """The objects at these indices, or under this mask."""
        return ObjectSummary(
            categories=self.categories[rows],
            boxes=self.boxes[rows],
            objectness=self.objectness[rows],
            p_real_by_sample=self.p_real_by_sample[rows],
            sighting_shares=self.sighting_shares[rows],
        )


def summarise_samples(
    samples: Sequence[ObjectSample], observations: Observations, photo_box: Floats
) -> ObjectSummary:
    """Match the samples' objects with one another, and gather what is known of each."""
    estimates = np.vstack([sample.objects for sample in samples])
    counts = [len(sample.objects) for sample in samples]
    sample_indices = np.repeat(np.arange(len(samples)), counts)
    shown_boxes = boxes.intersection(estimates[:, X0 : Y1 + 1], photo_box)
    best_sightings = np.concatenate([sample.best_sightings for sample in samples])
    _, sighting_ranks = np.unique(best_sightings, return_inverse=True)
    object_indices = _merge_duplicates(sighting_ranks, sample_indices, estimates, shown_boxes)[
        sighting_ranks
    ]

    # In each sample an object is the likeliest of its rows. The row after the last stands for none.
    rows = np.full((object_indices.max(initial=-1) + 1, len(samples)), -1)
    order = np.argsort(estimates[:, P_REAL_BY_APPEARANCE], kind="stable")
    rows[object_indices[order], sample_indices[order]] = order
    picked = np.vstack([estimates, np.zeros(estimates.shape[1])])[rows]
    p_real = picked[..., P_REAL_BY_APPEARANCE]
    mean_boxes = np.einsum("ts,tsk->tk", p_real, shown_boxes[rows]) / p_real.sum(
        axis=1, keepdims=True
    )

    sighting_shares = np.zeros((len(rows), len(observations.answer_indices)))
    for sample, first in zip(samples, np.cumsum([0, *counts]), strict=False):
        explained = np.flatnonzero(sample.assignments >= 0)
        sighting_shares[object_indices[first + sample.assignments[explained]], explained] += (
            1 / len(samples)
        )
    return ObjectSummary(
        categories=picked[..., CATEGORY].max(axis=1).astype(int),
        boxes=_steady_boxes(mean_boxes, sighting_shares, observations),
        objectness=picked[..., OBJECTNESS_START:].mean(axis=1),
        p_real_by_sample=p_real,
        sighting_shares=sighting_shares,
    )


def _steady_boxes(
    mean_boxes: Floats, sighting_shares: Floats, observations: Observations
) -> Floats:
    """The mean of an object's sightings, which has none of the chains' noise.

    A sighting that is cut has not all the edges, so the samples' mean box stands in for it.
    """
    weights = sighting_shares * observations.scores**2
    whole_weights = weights * ~observations.cut
    totals = (
        whole_weights @ observations.boxes
        + (weights - whole_weights).sum(axis=1, keepdims=True) * mean_boxes
    )
    return np.asarray(totals / weights.sum(axis=1, keepdims=True))


def _merge_duplicates(
    sighting_ranks: Ints, sample_indices: Ints, estimates: Floats, shown_boxes: Floats
) -> Ints:
    """The index of the object that each distinct best sighting stands for.

    Each argument has a row for every estimate. `sighting_ranks` numbers the distinct best sightings
    from zero.
    """
    count = sighting_ranks.max(initial=-1) + 1
    present = np.zeros((count, sample_indices.max(initial=-1) + 1))
    present[sighting_ranks, sample_indices] = 1
    mean_boxes = np.zeros((count, 4))
    categories = np.zeros(count)
    np.add.at(mean_boxes, sighting_ranks, shown_boxes / present.sum(axis=1)[sighting_ranks, None])
    categories[sighting_ranks] = estimates[:, CATEGORY]
    overlaps = boxes.iou(mean_boxes[:, None], mean_boxes[None]) * (
        categories[:, None] == categories
    )
    are_alternatives = present @ present.T < present.sum(axis=1) / 2
    are_same = overlaps >= np.where(are_alternatives, ALTERNATIVE_IOU, DUPLICATE_IOU)
    object_indices = np.full(count, -1)
    object_count = 0
    for rank in np.argsort(
        -np.bincount(sighting_ranks, estimates[:, P_REAL_BY_APPEARANCE]), kind="stable"
    ):
        if object_indices[rank] < 0:
            object_indices[are_same[rank] & (object_indices < 0)] = object_count
            object_count += 1
    return object_indices
