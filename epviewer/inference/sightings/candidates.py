"""From the two detectors' boxes in one patch to candidate sightings, and what bears on each."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.raw_detections import DETR, OWL, RawDetections

MIN_RAW_SCORES = {DETR: 0.02, OWL: 0.03}
DUPLICATE_IOU = 0.75  # the intersection over union from which one network's two boxes are one
MERGE_IOU = 0.5  # and from which two networks' boxes are of one thing
OWL_BOX_WEIGHT = 0.6
CUT_MARGIN = 0.012  # of the patch's side: a box that comes nearer than this to an edge is cut by it
SCORE_FLOOR = 0.005
CALIBRATION_FEATURES = (
    *("constant", "detr", "detr when sure", "owl", "owl when sure"),
    *("size", "size squared", "size by detr", "magnification", "cut"),
    *("detr's rival", "owl's rival", "inside a stronger", "around a stronger", "company"),
)


@dataclass(frozen=True, eq=False)
class PatchGeometry:
    """How an annocell was shown to the detectors."""

    region: Floats  # in the unit square
    inner_edges: Bools  # those that are not the photo's
    pixels_per_unit: float  # at the detector's input, to a side of the unit square
    magnification: float


@dataclass(frozen=True, eq=False)
class SightingCandidates:
    """The strongest comes first."""

    boxes: Floats
    cut: Bools
    features: Floats


def find_candidates(look: RawDetections, category: int, patch: PatchGeometry) -> SightingCandidates:
    found, scores = _merged(look, category)
    margin = CUT_MARGIN * boxes.longest_side(patch.region)
    cut = ((np.abs(found - patch.region) < margin) & patch.inner_edges).any(axis=1)
    detr, owl = (scipy.special.logit(scores.clip(SCORE_FLOOR, 1 - 1e-3))).T
    size = np.log(np.maximum(boxes.longest_side(found) * patch.pixels_per_unit, 4) / 128).clip(
        -2.5, 2
    )

    others = np.delete(look.scores, category, axis=1).max(axis=1)
    alike = boxes.iou(found[:, None], look.boxes[None]) > MERGE_IOU
    rivals = [(alike * others * (look.networks == n)).max(axis=1, initial=0) for n in (DETR, OWL)]
    stronger = np.tril(np.broadcast_to(_strength(scores), (len(found),) * 2), -1)
    inside = boxes.covered_share(found[:, None], found[None])
    tableware = look.scores[:, :-2].max(axis=1)
    company = (boxes.covered_share(look.boxes[None], found[:, None]) > 0.8) @ tableware**2
    columns = (
        *(np.ones(len(found)), detr / 3, np.maximum(detr, 0) / 3, owl + 3, np.maximum(owl + 2, 0)),
        *(size, size**2, size * detr / 3),
        np.full(len(found), np.log(max(patch.magnification / 1.6, 1))),
        *(cut, rivals[0], 3 * rivals[1]),
        *((shares**2 * stronger).max(axis=1, initial=0) for shares in (inside, inside.T)),
        np.log1p(company),
    )
    return SightingCandidates(found, np.asarray(cut), np.column_stack(columns))


def _strength(scores: Floats) -> Floats:
    """For ordering only. OWL-ViT seldom scores above a half."""
    return np.asarray(scores[:, DETR] ** 2 / 2 + scores[:, OWL].clip(0, 0.5))


def _merged(look: RawDetections, category: int) -> tuple[Floats, Floats]:
    """Boxes without copies, and each network's score for them."""
    found, scores = _without_copies(look, category, DETR)
    more, more_scores = _without_copies(look, category, OWL)
    both = np.column_stack([scores, np.zeros(len(found))])
    alone = np.ones(len(more), bool)
    agreement = boxes.iou(more[:, None], found[None])
    for number, row in enumerate(agreement):
        if (row > MERGE_IOU).any():
            alone[number] = False
            best = ((row > MERGE_IOU) * row * scores * (both[:, OWL] == 0)).argmax()
            if row[best] > MERGE_IOU and both[best, OWL] == 0:
                both[best, OWL] = more_scores[number]
                weights = [scores[best], OWL_BOX_WEIGHT * more_scores[number]]
                found[best] = np.average([found[best], more[number]], 0, weights)
    found = np.vstack([found, more[alone]])
    both = np.vstack([both, np.column_stack([np.zeros(alone.sum()), more_scores[alone]])])
    order = np.argsort(-_strength(both), kind="stable")
    return found[order], both[order]


def _without_copies(look: RawDetections, category: int, network: int) -> tuple[Floats, Floats]:
    """Each box is the mean of its copies, and has the best of their scores."""
    scores = look.scores[:, category].astype(float)
    rows = np.flatnonzero((look.networks == network) & (scores >= MIN_RAW_SCORES[network]))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    found = look.boxes[rows]
    scores = scores[rows]
    copies = boxes.iou(found[:, None], found[None]) >= DUPLICATE_IOU
    leaders = np.full(len(rows), -1)
    for number in range(len(rows)):
        if leaders[number] < 0:
            leaders[copies[number] & (leaders < 0)] = number
    kept = np.unique(leaders)
    weights = (leaders == kept[:, None]) * scores**2
    return weights @ found / weights.sum(axis=1, keepdims=True), scores[kept]
