"""Taking each object's score apart, into terms that add up to its log odds."""

import numpy as np
from scipy.special import logit, softmax

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.state import ObjectConstants, Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.objects.visibility import classify_visibilities
from epviewer.inference.scene.presence import (
    MIN_PROBABILITY,
    SCORE_FEATURES,
    find_costliest_rivals,
    own_terms,
)
from epviewer.pursuit.default.certain_answers import CERTAIN_SCORE
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.records.detections import ScoreTerms, TermName

# The features of the regression that go into another term. Any other is a term of its own.
TERM_OF_FEATURE = {
    "constant": TermName.START,
    "objectness": TermName.NETWORKS,
    "best sighting": TermName.NETWORKS,
}
LAST_TERMS = (TermName.RIVALS, TermName.CERTAIN, TermName.HELD, TermName.CEILING)
MIN_LIKELIHOOD = 1e-300


def explain_scores(
    posterior: DefaultPosterior, constants: ObjectConstants, weights: Floats, frame: Frame
) -> ScoreTerms:
    """The terms of each object's score. `weights` are those of the score regression.

    Most are the regression's own. Where one of those is split, a part is what it would lose without
    the misses, say, and the last part is the rest, so the sum stays exact.
    """
    objects = posterior.objects
    summary = objects.summary
    evidence = objects.presence_evidence(posterior.places.log_odds)
    terms: dict[str, Floats] = {name.value: np.zeros(len(objects.known)) for name in TermName}
    for feature, term in own_terms(evidence, weights).items():
        name = TERM_OF_FEATURE.get(feature, feature)
        terms[name] = terms.get(name, 0) + term

    def split_off(name: TermName, feature: str, log_odds: Floats) -> None:
        part = weights[summary.categories, SCORE_FEATURES.index(feature)] * log_odds
        terms[name] += part
        terms[TERM_OF_FEATURE.get(feature, feature)] -= part

    prior = constants.objectness_prior[summary.categories] @ constants.real_probabilities
    p_if_there = summary.p_real / summary.objectness.sum(axis=1)
    misses = _miss_log_odds(summary, posterior.observations, constants)
    split_off(TermName.START, "objectness", _log_odds(prior))
    split_off(TermName.MISSES, "objectness", misses)
    split_off(TermName.GROUPING, "objectness", _log_odds(summary.p_real) - _log_odds(p_if_there))
    split_off(TermName.SIZE, "place", posterior.places.size_log_odds)

    probabilities = posterior.presence.probabilities
    score_log_odds = _log_odds(probabilities.clip(max=CERTAIN_SCORE))
    is_open = np.isnan(objects.known)
    own_log_odds = sum(terms.values())
    is_certain = np.isin(objects.known, (0, 1))
    unheld_log_odds = _log_odds(posterior.unheld_probabilities)
    terms[TermName.RIVALS] = np.where(is_certain, 0, unheld_log_odds - own_log_odds)
    terms[TermName.CEILING] = np.where(is_open, score_log_odds - _log_odds(probabilities), 0)
    terms[TermName.CERTAIN] = np.where(is_certain, score_log_odds - own_log_odds, 0)
    terms[TermName.HELD] = np.where(is_open | is_certain, 0, score_log_odds - unheld_log_odds)

    last_names = [name.value for name in LAST_TERMS]
    names = [name for name in terms if name not in last_names] + last_names
    rivals = find_costliest_rivals(evidence, weights, probabilities)
    rival_boxes = np.where(rivals[:, None] >= 0, frame.to_pixels(summary.boxes)[rivals], np.nan)
    log_sizes = np.full(len(rivals), np.nan)
    if posterior.table:
        log_sizes = posterior.placements[0].log_sizes
    return ScoreTerms(
        names=tuple(names),
        log_odds=np.column_stack([terms[name] for name in names]).astype(np.float32),
        relative_sizes=np.exp(log_sizes).astype(np.float32),
        rival_boxes=rival_boxes.astype(np.float32),
    )


def _miss_log_odds(
    objects: ObjectSummary, observations: Observations, constants: ObjectConstants
) -> Floats:
    """What the answers that showed each object, and did not sight it, add to its objectness."""
    visibilities = classify_visibilities(observations.patch_regions, objects.boxes)
    p_there = objects.objectness.sum(axis=1, keepdims=True)
    rows, sightings = np.nonzero(objects.sighting_shares)
    shares = (objects.sighting_shares / p_there)[rows, sightings].clip(max=1)
    answer_rows = observations.answer_indices[sightings]

    # The log weights of the levels of objectness, shape (objects, levels).
    sighted = np.log(constants.objectness_prior[objects.categories])
    ratios = observations.likelihood_ratios[sightings, visibilities[rows, answer_rows]]
    np.add.at(sighted, rows, shares[:, None] * np.log(ratios.clip(MIN_LIKELIHOOD)))

    miss_shares = np.ones(visibilities.shape)
    np.subtract.at(miss_shares, (rows, answer_rows), shares)
    log_misses = np.log(constants.miss_probabilities[objects.categories].clip(MIN_LIKELIHOOD))
    miss_counts = np.zeros(log_misses.shape[:2])  # (objects, visibilities)
    np.add.at(miss_counts, (np.arange(len(sighted))[:, None], visibilities), miss_shares.clip(0))
    missed_too = sighted + np.einsum("ov,ovl->ol", miss_counts, log_misses)

    with_misses = softmax(missed_too, axis=1) @ constants.real_probabilities
    without_misses = softmax(sighted, axis=1) @ constants.real_probabilities
    return _log_odds(with_misses) - _log_odds(without_misses)


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)))
