"""Fitting the last step, from a thing's posterior to the chance that its detection is right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.inference.objects.posterior import ObjectSamplerSettings
from epviewer.inference.sightings.scoring import SCORE_FEATURES, score_features
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.reasoner import DefaultReasoner
from epviewer.pursuit.settings import PriorKind, PursuitSettings
from epviewer.records.answers import Answers
from epviewer.records.ground_truth import GroundTruth
from epviewer.training.default.answer_fit import fit_logistic, match_to_labels
from epviewer.util.progress import ProgressCallback

SCORING_START = np.array([float(name in ("clarity", "place")) for name in SCORE_FEATURES])
SAMPLER_SETTINGS = ObjectSamplerSettings(
    chains=4, initial_pose_moves=1000, samples_per_chain=5, pose_moves_per_sample=30
)
CATEGORY_L2_PENALTY = 30.0  # towards the weights of all the categories together


def fit_score_weights(
    model: DefaultModel,
    examples: Sequence[GroundTruth],
    answers: Sequence[Sequence[Answers]],
    rng: np.random.Generator,
    report: ProgressCallback,
) -> tuple[tuple[float, ...], ...]:
    """Under the even prior, so that the scores hold whatever graph is learned later."""
    parts = []
    for number, (example, sets) in enumerate(zip(examples, answers, strict=True)):
        report("Fitting the scores", number, len(examples))
        reasoner = DefaultReasoner(
            model, example.frame, PursuitSettings(prior=PriorKind.EVEN), SAMPLER_SETTINGS, None
        )
        as_scored = replace(example, is_ignored=example.is_unscored)
        for some in sets:
            knowledge = reasoner.update(reasoner.start(rng)[0], some, rng)
            things = knowledge.objects
            features = score_features(things, knowledge.observations)
            order = np.argsort(-things.p_real.mean(axis=1), kind="stable")
            for category in range(len(model.category_models)):
                own = order[things.categories[order] == category]
                own = own[boxes.longest_side(things.boxes[own]) >= matching.MIN_DETECTION_SIDE]
                hits, counted = match_to_labels(as_scored, category, things.boxes[own])
                parts.append(
                    (features[own][counted], hits[counted], things.categories[own][counted])
                )
    features, hits, categories = map(np.concatenate, zip(*parts, strict=True))
    shared = fit_logistic(features, hits, SCORING_START)
    own_weights = (
        fit_logistic(features[categories == c], hits[categories == c], shared, CATEGORY_L2_PENALTY)
        for c in range(len(model.category_models))
    )
    return tuple(tuple(weights.round(4).tolist()) for weights in own_weights)
