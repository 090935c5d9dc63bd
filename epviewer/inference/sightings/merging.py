"""Merging the boxes that the networks drew of one category in one patch."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.raw_detections import RawDetections

DUPLICATE_IOU = 0.75  # the intersection over union from which one network's two boxes are one
MERGE_IOU = 0.5  # and from which two networks' boxes are of one object
# For a network of closed vocabulary, and for one of open.
MIN_CLOSED_SCORE = 0.02
MIN_OPEN_SCORE = 0.03
OPEN_BOX_WEIGHT = 0.6  # of its box in a mean, at the same score
SURE_OPEN_SCORE = 0.5


@dataclass(frozen=True, eq=False)
class MergedBoxes:
    """Boxes without duplicates, the strongest first."""

    boxes: Floats  # (boxes, 4), in the unit square
    scores: Floats  # (boxes, networks): zero where a network drew no such box
    strengths: Floats  # one number for all the networks' scores, only to order by


def merge_networks(detections: RawDetections, category: int) -> MergedBoxes:
    """A network's box is averaged into an earlier network's that it overlaps, or else added."""
    is_open = detections.is_open_vocabulary
    box_weights = np.where(is_open, OPEN_BOX_WEIGHT, 1)
    merged_boxes = np.zeros((0, 4))
    scores = np.zeros((0, len(is_open)))
    for network in range(len(is_open)):
        new_boxes, new_scores = _merge_duplicates(detections, category, network)
        overlaps = boxes.iou(new_boxes[:, None], merged_boxes[None])
        overlaps[overlaps <= MERGE_IOU] = 0
        is_alone = ~overlaps.any(axis=1)
        earlier_weights = scores @ box_weights
        for index in np.flatnonzero(~is_alone):
            affinities = overlaps[index] * earlier_weights * (scores[:, network] == 0)
            if affinities.any():
                best = affinities.argmax()
                scores[best, network] = new_scores[index]
                weights = [earlier_weights[best], box_weights[network] * new_scores[index]]
                merged_boxes[best] = np.average([merged_boxes[best], new_boxes[index]], 0, weights)
        added_scores = np.zeros((is_alone.sum(), len(is_open)))
        added_scores[:, network] = new_scores[is_alone]
        merged_boxes = np.vstack([merged_boxes, new_boxes[is_alone]])
        scores = np.vstack([scores, added_scores])
    strengths = _strengths(scores, is_open)
    order = np.argsort(-strengths, kind="stable")
    return MergedBoxes(boxes=merged_boxes[order], scores=scores[order], strengths=strengths[order])


def _strengths(scores: Floats, is_open: Bools) -> Floats:
    """Each network adds up to a half."""
    by_network = np.where(is_open, scores.clip(0, SURE_OPEN_SCORE), scores**2 / 2)
    return np.asarray(by_network.sum(axis=1))


def _merge_duplicates(
    detections: RawDetections, category: int, network: int
) -> tuple[Floats, Floats]:
    """One network's boxes, each the mean of its duplicates, with the best of their scores."""
    min_score = MIN_OPEN_SCORE if detections.is_open_vocabulary[network] else MIN_CLOSED_SCORE
    scores = detections.scores[:, category].astype(float)
    rows = np.flatnonzero((detections.networks == network) & (scores >= min_score))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    raw_boxes = detections.boxes[rows]
    scores = scores[rows]
    duplicates = boxes.iou(raw_boxes[:, None], raw_boxes[None]) >= DUPLICATE_IOU
    leaders = np.full(len(rows), -1)
    for index in range(len(rows)):
        if leaders[index] < 0:
            leaders[duplicates[index] & (leaders < 0)] = index
    distinct_leaders = np.unique(leaders)
    weights = (leaders == distinct_leaders[:, None]) * scores**2
    return weights @ raw_boxes / weights.sum(axis=1, keepdims=True), scores[distinct_leaders]
