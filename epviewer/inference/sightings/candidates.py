"""From the two detectors' boxes in one patch to candidate sightings, and what bears on each."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.raw_detections import DETR, OWL, RawDetections

MIN_RAW_SCORES = {DETR: 0.02, OWL: 0.03}
DUPLICATE_IOU = 0.75  # the intersection over union from which one network's two boxes are one
MERGE_IOU = 0.5  # and from which two networks' boxes are of one object
OWL_BOX_WEIGHT = 0.6
CUT_MARGIN = 0.012  # of the patch's side: a box that comes nearer than this to an edge is cut by it
SCORE_FLOOR = 0.005
CALIBRATION_FEATURES = (
    "constant",
    "detr",
    "detr when sure",
    "owl",
    "owl when sure",
    "size",
    "size squared",
    "size by detr",
    "magnification",
    "cut",
    "detr's rival",
    "owl's rival",
    "inside a stronger",
    "around a stronger",
    "company",
)


@dataclass(frozen=True, eq=False)
class PatchGeometry:
    """How an annocell was shown to the detectors."""

    region: Floats  # in the unit square
    inner_edges: Bools  # those that are not the photo's
    pixels_per_unit: float  # at the detector's input, to a side of the unit square
    magnification: float  # input pixels to a pixel of the photo


@dataclass(frozen=True, eq=False)
class SightingCandidates:
    """The boxes of one category in one patch that may become sightings, the strongest first."""

    boxes: Floats  # in the unit square
    cut: Bools  # truncated by an inner edge of the patch
    features: Floats  # with a column for each of `CALIBRATION_FEATURES`


def find_candidates(
    detections: RawDetections, category: int, patch: PatchGeometry
) -> SightingCandidates:
    """Merge the networks' boxes of one category, and compute the features that score them."""
    merged_boxes, scores = _merge_networks(detections, category)
    count = len(merged_boxes)
    margin = CUT_MARGIN * boxes.longest_side(patch.region)
    cut = ((np.abs(merged_boxes - patch.region) < margin) & patch.inner_edges).any(axis=1)
    detr, owl = scipy.special.logit(scores.clip(SCORE_FLOOR, 1 - 1e-3)).T
    pixels = np.maximum(boxes.longest_side(merged_boxes) * patch.pixels_per_unit, 4)
    size = np.log(pixels / 128).clip(-2.5, 2)

    # The best score that each network gives to much the same box as anything else.
    other_scores = np.delete(detections.scores, category, axis=1).max(axis=1)
    alike = boxes.iou(merged_boxes[:, None], detections.boxes[None]) > MERGE_IOU
    detr_rival, owl_rival = (
        (alike * other_scores * (detections.networks == network)).max(axis=1, initial=0)
        for network in (DETR, OWL)
    )

    # Row i has the strength of each candidate that is stronger than i.
    stronger = np.tril(np.broadcast_to(_strength(scores), (count, count)), -1)
    inside = boxes.covered_share(merged_boxes[:, None], merged_boxes[None])

    # How much tableware lies within each box.
    tableware_scores = detections.scores[:, :-2].max(axis=1)
    contained = boxes.covered_share(detections.boxes[None], merged_boxes[:, None]) > 0.8
    company = contained @ tableware_scores**2

    features = {
        "constant": np.ones(count),
        "detr": detr / 3,
        "detr when sure": np.maximum(detr, 0) / 3,
        "owl": owl + 3,
        "owl when sure": np.maximum(owl + 2, 0),
        "size": size,
        "size squared": size**2,
        "size by detr": size * detr / 3,
        "magnification": np.full(count, np.log(max(patch.magnification / 1.6, 1))),
        "cut": cut,
        "detr's rival": detr_rival,
        "owl's rival": 3 * owl_rival,
        "inside a stronger": (inside**2 * stronger).max(axis=1, initial=0),
        "around a stronger": (inside.T**2 * stronger).max(axis=1, initial=0),
        "company": np.log1p(company),
    }
    return SightingCandidates(
        boxes=merged_boxes,
        cut=np.asarray(cut),
        features=np.column_stack([features[name] for name in CALIBRATION_FEATURES]),
    )


def _strength(scores: Floats) -> Floats:
    """One number for both networks' scores, only to order by. OWL-ViT seldom passes a half."""
    return np.asarray(scores[:, DETR] ** 2 / 2 + scores[:, OWL].clip(0, 0.5))


def _merge_networks(detections: RawDetections, category: int) -> tuple[Floats, Floats]:
    """Boxes without duplicates, strongest first, and each network's score, shape (boxes, 2).

    A box of OWL-ViT's is averaged into one of DETR's that it overlaps, and otherwise added.
    """
    merged_boxes, detr_scores = _merge_duplicates(detections, category, DETR)
    owl_boxes, owl_scores = _merge_duplicates(detections, category, OWL)
    scores = np.column_stack([detr_scores, np.zeros(len(merged_boxes))])
    owl_only = np.ones(len(owl_boxes), bool)
    overlaps = boxes.iou(owl_boxes[:, None], merged_boxes[None])
    for index, overlap in enumerate(overlaps):
        if (overlap > MERGE_IOU).any():
            owl_only[index] = False
            best = ((overlap > MERGE_IOU) * overlap * detr_scores * (scores[:, OWL] == 0)).argmax()
            if overlap[best] > MERGE_IOU and scores[best, OWL] == 0:
                scores[best, OWL] = owl_scores[index]
                weights = [detr_scores[best], OWL_BOX_WEIGHT * owl_scores[index]]
                merged_boxes[best] = np.average([merged_boxes[best], owl_boxes[index]], 0, weights)
    merged_boxes = np.vstack([merged_boxes, owl_boxes[owl_only]])
    scores = np.vstack([scores, np.column_stack([np.zeros(owl_only.sum()), owl_scores[owl_only]])])
    order = np.argsort(-_strength(scores), kind="stable")
    return merged_boxes[order], scores[order]


def _merge_duplicates(
    detections: RawDetections, category: int, network: int
) -> tuple[Floats, Floats]:
    """One network's boxes, each the mean of its duplicates, with the best of their scores."""
    scores = detections.scores[:, category].astype(float)
    rows = np.flatnonzero((detections.networks == network) & (scores >= MIN_RAW_SCORES[network]))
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
