"""Fitting the scores: from an object's posterior to the probability that it is a hit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.objects.posterior import ObjectSamplerSettings
from epviewer.inference.scene.presence import SCORE_FEATURES, features_given_truth
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.pursuit.default.reasoner import DefaultReasoner
from epviewer.pursuit.settings import PriorKind, PursuitSettings
from epviewer.records.answers import Answers
from epviewer.records.ground_truth import GroundTruth
from epviewer.training.default.answer_fit import WEIGHT_DECIMALS, fit_logistic, match_to_labels
from epviewer.util.progress import ProgressCallback

SCORING_START = np.array(
    [1.0 if name in ("objectness", "place") else 0.0 for name in SCORE_FEATURES]
)
SAMPLER_SETTINGS = ObjectSamplerSettings(chains=4, samples_per_chain=5)
CATEGORY_L2_PENALTY = 30.0  # towards the weights of all the categories together


class _LabelledObjects(NamedTuple):
    """Objects of a posterior, each of which the labels show to be a hit or a false alarm."""

    features: Floats  # (objects, `SCORE_FEATURES`)
    hits: Bools
    categories: Ints


def fit_score_weights(
    model: DefaultModel,
    examples: Sequence[GroundTruth],
    answers: Sequence[Sequence[Answers]],
    rng: np.random.Generator,
    on_progress: ProgressCallback,
) -> tuple[tuple[float, ...], ...]:
    """Each category's weights for `SCORE_FEATURES`, from some sets of answers about each photo.

    They are fitted under the even prior, so that the scores hold whatever graph is learned later.
    """
    settings = PursuitSettings(prior=PriorKind.EVEN)
    parts: list[_LabelledObjects] = []
    for index, (example, answer_sets) in enumerate(zip(examples, answers, strict=True)):
        on_progress("Fitting the scores", index, len(examples))
        reasoner = DefaultReasoner(model, example.frame, settings, SAMPLER_SETTINGS, known=None)
        as_scored = replace(example, is_ignored=example.is_unscored)
        for answer_set in answer_sets:
            prior, _ = reasoner.start(rng)
            posterior = reasoner.update(prior, answer_set, rng)
            parts.append(_label_objects(posterior, as_scored, len(model.category_models)))
    features = np.concatenate([part.features for part in parts])
    hits = np.concatenate([part.hits for part in parts])
    categories = np.concatenate([part.categories for part in parts])

    shared_weights = fit_logistic(features, hits, SCORING_START)
    score_weights = []
    for category in range(len(model.category_models)):
        rows = categories == category
        weights = fit_logistic(features[rows], hits[rows], shared_weights, CATEGORY_L2_PENALTY)
        score_weights.append(tuple(weights.round(WEIGHT_DECIMALS).tolist()))
    return tuple(score_weights)


def _label_objects(
    posterior: DefaultPosterior, example: GroundTruth, category_count: int
) -> _LabelledObjects:
    """Match each category's objects to the labels, in the order in which the posterior takes them.

    One that a real rival rules out teaches nothing: its score would not be asked for.
    """
    evidence = posterior.objects.presence_evidence(posterior.places.log_odds)
    order = evidence.order
    order = order[boxes.longest_side(evidence.boxes[order]) >= matching.MIN_DETECTION_SIDE]
    hits = np.zeros(len(evidence.categories), bool)
    is_counted = np.zeros(len(evidence.categories), bool)
    for category in range(category_count):
        rows = order[evidence.categories[order] == category]
        hits[rows], is_counted[rows] = match_to_labels(example, category, evidence.boxes[rows])
    features, is_ruled_out = features_given_truth(evidence, hits)
    is_counted &= ~is_ruled_out
    return _LabelledObjects(features[is_counted], hits[is_counted], evidence.categories[is_counted])
