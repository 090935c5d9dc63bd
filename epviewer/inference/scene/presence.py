"""Which of the sighted objects are real: a joint distribution in which rivals exclude each other.

The objects are taken in turn, the likeliest first. One is not real if an earlier, real one is its
rival: another reading of the same pixels. Otherwise it is real by a logistic regression on its own
evidence, and on how it overlaps the earlier ones that are real. That is a hard-core process of
Matérn's third type with a sigmoid belief network, so it is sampled exactly, with no chain, and its
weights are fitted by plain logistic regression.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats, Ints

SCORE_FEATURES = (
    "constant",
    "objectness",
    "place",  # what its position on the table adds to that
    "best sighting",
    "overlap with a likelier",  # these three are about real objects of its category
    "inside a likelier",
    "around a likelier",
    "crowding",  # detectors err more on a crowded table
)
OVERLAP_COLUMNS = slice(4, 7)
SAMPLE_COUNT = 512
MAX_CROWDING = 10  # other objects, beyond which a table gets no harder to read
MIN_OVERLAP = 0.02  # a smaller one has no say
RIVAL_BOX_IOU = 0.8  # intersection over union from which two boxes show the same pixels
MIN_RIVAL_COST = 0.02  # of an object's chance, for the other to be named as its rival
MIN_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class OutlineEvidence:
    """What their outlines say of some objects."""

    log_odds: Floats  # to add to each one's
    cover: Floats  # the share of a row's outline that a column's covers; NaN if either has none
    are_rivals: Bools  # for each pair that has a `cover`

    @classmethod
    def lacking(cls, count: int) -> "OutlineEvidence":
        """For so many objects with no outline."""
        return cls(
            log_odds=np.zeros(count),
            cover=np.full((count, count), np.nan),
            are_rivals=np.zeros((count, count), bool),
        )

    def select(self, rows: Ints) -> "OutlineEvidence":
        """For the objects at these indices."""
        pairs = np.ix_(rows, rows)
        return OutlineEvidence(
            log_odds=self.log_odds[rows], cover=self.cover[pairs], are_rivals=self.are_rivals[pairs]
        )


@dataclass(frozen=True, eq=False)
class PresenceEvidence:
    """What bears on whether each object is real. The arrays have a row for each."""

    categories: Ints
    boxes: Floats
    appearance_log_odds: Floats  # by its sightings
    place_log_odds: Floats  # what its position on the table adds
    best_scores: Floats  # of its sightings
    outlines: OutlineEvidence
    known: Floats  # its chance if an answer fixes that, as a rule at 1 or 0, and otherwise NaN

    @property
    def order(self) -> Ints:
        """The objects in the order in which they are taken."""
        log_odds = self.appearance_log_odds + self.place_log_odds + self.outlines.log_odds
        return np.lexsort((-log_odds, self.known != 1))


@dataclass(frozen=True, eq=False)
class Presence:
    """The joint distribution, as samples."""

    samples: Bools  # (objects, samples): whether each is real
    probabilities: Floats  # the same for each object alone, with less noise than the samples' mean


def sample_presence(
    evidence: PresenceEvidence, weights: Floats, rng: np.random.Generator
) -> Presence:
    """`weights` has a row for each category, and a column for each of `SCORE_FEATURES`."""
    count = len(evidence.categories)
    own_log_odds = np.sum(list(own_terms(evidence, weights).values()), axis=0)
    weights = weights[evidence.categories]
    are_rivals, overlaps = _relations(evidence)
    matters = are_rivals | (overlaps.max(axis=0, initial=0) >= MIN_OVERLAP)
    # Each object gets evenly spaced numbers, in an order of its own, so few samples are enough.
    spaced = (np.arange(SAMPLE_COUNT) + rng.random((count, 1))) / SAMPLE_COUNT
    uniforms = rng.permuted(spaced, axis=1)

    samples = np.zeros((count, SAMPLE_COUNT), bool)
    probabilities = np.zeros(count)
    may_be_real = np.zeros(count, bool)  # among those taken so far
    for row in evidence.order:
        chances = np.full(SAMPLE_COUNT, expit(own_log_odds[row]))
        earlier = np.flatnonzero(matters[row] & may_be_real)
        if not np.isnan(evidence.known[row]):
            chances[:] = evidence.known[row]
        elif len(earlier):
            worst = (overlaps[:, row, earlier, None] * samples[earlier]).max(axis=1)
            chances = expit(own_log_odds[row] + weights[row, OVERLAP_COLUMNS] @ worst)
            chances[are_rivals[row, earlier] @ samples[earlier]] = 0
        samples[row] = uniforms[row] < chances
        probabilities[row] = chances.mean()
        may_be_real[row] = samples[row].any()
    return Presence(samples=samples, probabilities=probabilities)


def own_terms(evidence: PresenceEvidence, weights: Floats) -> dict[str, Floats]:
    """By name, the terms of each object's log odds that hold whichever of the others are real."""
    products = _own_features(evidence) * weights[evidence.categories]
    terms = {
        name: products[:, column]
        for column, name in enumerate(SCORE_FEATURES)
        if name not in SCORE_FEATURES[OVERLAP_COLUMNS]
    }
    return terms | {"outline": evidence.outlines.log_odds}


def find_costliest_rivals(
    evidence: PresenceEvidence, weights: Floats, probabilities: Floats
) -> Ints:
    """For each object, the earlier one that by itself takes the most from its chance, or -1."""
    own_log_odds = np.sum(list(own_terms(evidence, weights).values()), axis=0)[:, None]
    are_rivals, overlaps = _relations(evidence)
    penalties = np.einsum("of,foe->oe", weights[evidence.categories, OVERLAP_COLUMNS], overlaps)
    kept_shares = np.where(are_rivals, 0, expit(own_log_odds + penalties) / expit(own_log_odds))
    ranks = np.argsort(evidence.order)
    costs = (1 - kept_shares) * probabilities * (ranks < ranks[:, None])
    with_none = np.column_stack([np.full(len(ranks), MIN_RIVAL_COST), costs])
    return np.asarray(with_none.argmax(axis=1) - 1)


def features_given_truth(evidence: PresenceEvidence, is_real: Bools) -> tuple[Floats, Bools]:
    """For fitting: each object's `SCORE_FEATURES`, and whether an earlier rival rules it out."""
    are_rivals, overlaps = _relations(evidence)
    ranks = np.argsort(evidence.order)
    is_earlier_and_real = (ranks < ranks[:, None]) & is_real
    features = _own_features(evidence)
    features[:, OVERLAP_COLUMNS] = (overlaps * is_earlier_and_real).max(axis=2, initial=0).T
    return features, np.asarray((are_rivals & is_earlier_and_real).any(axis=1))


def _own_features(evidence: PresenceEvidence) -> Floats:
    """The `SCORE_FEATURES` of each object, with zeros for those that depend on other objects."""
    p_real = expit(evidence.appearance_log_odds + evidence.place_log_odds)
    by_name = {
        "constant": np.ones(len(p_real)),
        "objectness": evidence.appearance_log_odds,
        "place": evidence.place_log_odds,
        "best sighting": logit(evidence.best_scores.clip(0.01, 0.99)),
        "crowding": np.log1p(np.minimum(p_real.sum() - p_real, MAX_CROWDING)),
    }
    zeros = np.zeros(len(p_real))
    return np.column_stack([by_name.get(name, zeros) for name in SCORE_FEATURES])


def _relations(evidence: PresenceEvidence) -> tuple[Bools, Floats]:
    """For each pair, whether they are rivals, and the three features of overlap.

    The shapes are (objects, objects) and (3, objects, objects).
    Outlines decide where both have one.
    """
    has_outlines = ~np.isnan(evidence.outlines.cover)
    box_cover = boxes.covered_share(evidence.boxes[:, None], evidence.boxes[None])
    cover = np.where(has_outlines, evidence.outlines.cover, box_cover).clip(MIN_PROBABILITY, 1)
    iou = 1 / (1 / cover + 1 / cover.T - 1)
    are_rivals = np.where(has_outlines, evidence.outlines.are_rivals, iou >= RIVAL_BOX_IOU)
    same_category = evidence.categories == evidence.categories[:, None]
    return are_rivals, 2 * same_category * np.array([iou, cover**2, cover.T**2])
