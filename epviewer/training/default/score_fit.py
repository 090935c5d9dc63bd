"""Fitting the last step, from a thing's posterior to the chance that its detection is right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.inference.sightings.scoring import SCORE_FEATURES, score_features
from epviewer.inference.things.posterior import Effort
from epviewer.pursuit.default.model import SightingModel
from epviewer.pursuit.default.reasoner import ThingReasoner
from epviewer.pursuit.settings import Prior, Settings
from epviewer.scene.answers import Answers
from epviewer.scene.examples import Example
from epviewer.scene.progress import Report
from epviewer.training.default.answer_fit import judged, logistic_fit

SCORING_START = np.array([float(name in ("clarity", "place")) for name in SCORE_FEATURES])
EFFORT = Effort(chains=4, first_moves=1000, samples=5, moves=30)
CATEGORY_PULL = 30.0  # towards the weights of all the categories together


def fit_scoring(
    model: SightingModel,
    examples: Sequence[Example],
    answers: Sequence[Sequence[Answers]],
    rng: np.random.Generator,
    report: Report,
) -> tuple[tuple[float, ...], ...]:
    """Under the even prior, so that the scores hold whatever graph is learned later."""
    parts = []
    for number, (example, sets) in enumerate(zip(examples, answers, strict=True)):
        report("Fitting the scores", number, len(examples))
        reasoner = ThingReasoner(model, example.frame, Settings(prior=Prior.EVEN), EFFORT, None)
        as_scored = replace(example, doubtful=example.unscored)
        for some in sets:
            knowledge = reasoner.update(reasoner.start(rng)[0], some, rng)
            things = knowledge.things
            features = score_features(things, knowledge.seen)
            order = np.argsort(-things.real.mean(axis=1), kind="stable")
            for category in range(len(model.kinds)):
                own = order[things.categories[order] == category]
                own = own[boxes.longest_side(things.boxes[own]) >= matching.LEAST_FOUND]
                hits, counted = judged(as_scored, category, things.boxes[own])
                parts.append(
                    (features[own][counted], hits[counted], things.categories[own][counted])
                )
    features, hits, categories = map(np.concatenate, zip(*parts, strict=True))
    shared = logistic_fit(features, hits, SCORING_START)
    own_weights = (
        logistic_fit(features[categories == c], hits[categories == c], shared, CATEGORY_PULL)
        for c in range(len(model.kinds))
    )
    return tuple(tuple(weights.round(4).tolist()) for weights in own_weights)
