"""From the two detectors' boxes in one patch to candidate sightings, and what bears on each."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.scene.looks import DETR, OWL, Look

LEAST_SCORES = {DETR: 0.02, OWL: 0.03}
COPY = 0.75  # the intersection over union from which one network's two boxes are one
SAME = 0.5  # and from which two networks' boxes are of one thing
OWL_BOX_WEIGHT = 0.6
EDGE = 0.012  # of the patch's side: a box that comes nearer than this to an edge is cut by it
FLOOR = 0.005
FEATURES = (
    *("constant", "detr", "detr when sure", "owl", "owl when sure"),
    *("size", "size squared", "size by detr", "magnification", "cut"),
    *("detr's rival", "owl's rival", "inside a stronger", "around a stronger", "company"),
)


@dataclass(frozen=True, eq=False)
class Patch:
    """How an annocell was shown to the detectors."""

    region: Floats  # in the unit square
    inner_edges: Bools  # those that are not the photo's
    pixels: float  # at the detector's input, to a side of the unit square
    magnification: float


@dataclass(frozen=True, eq=False)
class Candidates:
    """The strongest comes first."""

    boxes: Floats
    cut: Bools
    features: Floats


def candidates(look: Look, category: int, patch: Patch) -> Candidates:
    found, scores = _merged(look, category)
    margin = EDGE * boxes.longest_side(patch.region)
    cut = ((np.abs(found - patch.region) < margin) & patch.inner_edges).any(axis=1)
    detr, owl = (scipy.special.logit(scores.clip(FLOOR, 1 - 1e-3))).T
    size = np.log(np.maximum(boxes.longest_side(found) * patch.pixels, 4) / 128).clip(-2.5, 2)

    others = np.delete(look.scores, category, axis=1).max(axis=1)
    alike = boxes.iou(found[:, None], look.boxes[None]) > SAME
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
    return Candidates(found, np.asarray(cut), np.column_stack(columns))


def _strength(scores: Floats) -> Floats:
    """For ordering only. OWL-ViT seldom scores above a half."""
    return np.asarray(scores[:, DETR] ** 2 / 2 + scores[:, OWL].clip(0, 0.5))


def _merged(look: Look, category: int) -> tuple[Floats, Floats]:
    """Boxes without copies, and each network's score for them."""
    found, scores = _without_copies(look, category, DETR)
    more, more_scores = _without_copies(look, category, OWL)
    both = np.column_stack([scores, np.zeros(len(found))])
    alone = np.ones(len(more), bool)
    agreement = boxes.iou(more[:, None], found[None])
    for number, row in enumerate(agreement):
        if (row > SAME).any():
            alone[number] = False
            best = ((row > SAME) * row * scores * (both[:, OWL] == 0)).argmax()
            if row[best] > SAME and both[best, OWL] == 0:
                both[best, OWL] = more_scores[number]
                weights = [scores[best], OWL_BOX_WEIGHT * more_scores[number]]
                found[best] = np.average([found[best], more[number]], 0, weights)
    found = np.vstack([found, more[alone]])
    both = np.vstack([both, np.column_stack([np.zeros(alone.sum()), more_scores[alone]])])
    order = np.argsort(-_strength(both), kind="stable")
    return found[order], both[order]


def _without_copies(look: Look, category: int, network: int) -> tuple[Floats, Floats]:
    """Each box is the mean of its copies, and has the best of their scores."""
    scores = look.scores[:, category].astype(float)
    rows = np.flatnonzero((look.networks == network) & (scores >= LEAST_SCORES[network]))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    found, scores = look.boxes[rows], scores[rows]
    copies = boxes.iou(found[:, None], found[None]) >= COPY
    leaders = np.full(len(rows), -1)
    for number in range(len(rows)):
        if leaders[number] < 0:
            leaders[copies[number] & (leaders < 0)] = number
    kept = np.unique(leaders)
    weights = (leaders == kept[:, None]) * scores**2
    return weights @ found / weights.sum(axis=1, keepdims=True), scores[kept]
