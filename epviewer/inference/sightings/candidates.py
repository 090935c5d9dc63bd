"""From the detectors' boxes in one patch to candidate sightings, and what bears on each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.sightings.merging import MERGE_IOU, merge_networks
from epviewer.records.raw_detections import RawDetections

# Of the patch's side: a box that comes nearer than this to an edge counts as cut by it. Detectors
# often stop a box short of the edge that cuts its object.
CUT_MARGIN = 0.04
SCORE_FLOOR = 0.005
SCORE_CEILING = 0.999

Feature = tuple[str, int | None]  # its name, and the network that it is about


def calibration_features(network_count: int) -> list[Feature]:
    """What a calibration of this many networks has weights for, in order."""
    networks = range(network_count)
    return [
        ("constant", None),
        *((name, network) for network in networks for name in ("score", "score when sure")),
        ("size", None),
        ("size squared", None),
        ("size by score", 0),
        ("magnification", None),
        ("cut", None),
        *(("rival", network) for network in networks),
        ("inside a stronger", None),
        ("around a stronger", None),
        ("company", None),
    ]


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
    raw_scores: Floats  # (boxes, networks)
    features: dict[Feature, Floats]

    def feature_matrix(self, network_count: int) -> Floats:
        """A column for each of the `calibration_features` of the first so many networks."""
        return np.column_stack([self.features[key] for key in calibration_features(network_count)])

    def probabilities(self, weights: Sequence[float]) -> Floats:
        """The chance that each is right.

        The `weights` are a calibration of the first networks, or of none if they are empty.
        Any other network is taken at its word.
        """
        network_count = self.raw_scores.shape[1]
        counts = {len(calibration_features(count)): count for count in range(1, network_count + 1)}
        calibrated_count = counts[len(weights)] if weights else 0
        own_scores = self.raw_scores[:, calibrated_count:].max(axis=1, initial=0)
        own_scores = own_scores.clip(0, SCORE_CEILING)
        if not weights:
            return np.asarray(own_scores)
        calibrated_scores = expit(self.feature_matrix(calibrated_count) @ np.array(weights))
        return np.asarray(np.maximum(calibrated_scores, own_scores))


def find_candidates(
    detections: RawDetections, category: int, patch: PatchGeometry
) -> SightingCandidates:
    """Merge the networks' boxes of one category, and compute the features that score them."""
    merged = merge_networks(detections, category)
    count = len(merged.boxes)
    margin = CUT_MARGIN * boxes.longest_side(patch.region)
    cut = ((np.abs(merged.boxes - patch.region) < margin) & patch.inner_edges).any(axis=1)
    pixels = np.maximum(boxes.longest_side(merged.boxes) * patch.pixels_per_unit, 4)
    size = np.log(pixels / 128).clip(-2.5, 2)

    # Row i has the strength of each candidate that is stronger than i.
    stronger = np.tril(np.broadcast_to(merged.strengths, (count, count)), -1)
    inside = boxes.covered_share(merged.boxes[:, None], merged.boxes[None])

    # How much tableware lies within each box.
    tableware_scores = detections.scores[:, :-2].max(axis=1)
    contained = boxes.covered_share(detections.boxes[None], merged.boxes[:, None]) > 0.8
    company = contained @ tableware_scores**2

    features: dict[Feature, Floats] = {
        ("constant", None): np.ones(count),
        ("size", None): size,
        ("size squared", None): size**2,
        ("magnification", None): np.full(count, np.log(max(patch.magnification / 1.6, 1))),
        ("cut", None): np.asarray(cut, float),
        ("inside a stronger", None): (inside**2 * stronger).max(axis=1, initial=0),
        ("around a stronger", None): (inside.T**2 * stronger).max(axis=1, initial=0),
        ("company", None): np.log1p(company),
    }

    # A rival is the best score that a network gives to much the same box as anything else.
    other_scores = np.delete(detections.scores, category, axis=1).max(axis=1)
    rival_scores = other_scores * (boxes.iou(merged.boxes[:, None], detections.boxes) > MERGE_IOU)
    for network, is_open in enumerate(detections.is_open_vocabulary):
        log_odds = logit(merged.scores[:, network].clip(SCORE_FLOOR, SCORE_CEILING))
        rival = (rival_scores * (detections.networks == network)).max(axis=1, initial=0)
        # The two kinds of network use their scores differently. These bring both to about 1.
        if is_open:
            features["score", network] = log_odds + 3
            features["score when sure", network] = np.maximum(log_odds + 2, 0)
            features["rival", network] = 3 * rival
        else:
            features["score", network] = log_odds / 3
            features["score when sure", network] = np.maximum(log_odds, 0) / 3
            features["rival", network] = rival
    features["size by score", 0] = size * features["score", 0]
    return SightingCandidates(
        boxes=merged.boxes, cut=np.asarray(cut), raw_scores=merged.scores, features=features
    )
