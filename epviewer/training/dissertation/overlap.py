"""Fitting the discount for overlapping answers, by running pursuits on held-out photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import matching
from epviewer.inference.likelihood import DataModels
from epviewer.inference.particles import Effort
from epviewer.pursuit.dissertation.model import SceneModel
from epviewer.pursuit.dissertation.reasoner import dissertation_pursuit
from epviewer.pursuit.settings import Method, Settings
from epviewer.scene.answers import Answerer
from epviewer.scene.detections import Detections
from epviewer.scene.examples import Example
from epviewer.scene.progress import Report

EXPONENTS = (0.2, 0.35, 0.5)
# The discount must suit a few answers and all of them: more evidence must not hurt.
METHODS = (Method.EP, Method.ALL)
EFFORT = Effort(particles=16, stages=2, stage_rounds=3, samples=9, moves=200)
LAST_STEPS = 3  # each is scored, which averages out some of the chains' noise


def with_overlap(models: DataModels, exponent: float) -> DataModels:
    return replace(models, discount=replace(models.discount, overlap=exponent))


def held_out_precision(
    model: SceneModel,
    method: Method,
    examples: Sequence[Example],
    answerers: Sequence[Answerer],
    seed: int,
    report: Report,
) -> float:
    """Average precision by the cell measure, with all categories ranked together."""
    task = f"Trying {method} with an overlap discount of {model.data_models.discount.overlap}"
    results = []
    for number, (example, answerer) in enumerate(zip(examples, answerers, strict=True)):
        report(task, number, len(examples))
        pursuit = dissertation_pursuit(
            model, answerer, example.frame, Settings(method, seed=seed), EFFORT
        )
        results += [(example, step.detections) for step in list(pursuit.steps())[-LAST_STEPS:]]
    return pooled_precision(results)


def pooled_precision(results: Sequence[tuple[Example, Detections]]) -> float:
    scores, hits, positives = [np.zeros(0)], [np.zeros(0, bool)], 0
    for example, found in results:
        unit, ignored = example.frame.to_unit(found.boxes), example.unscored
        for category in np.flatnonzero(example.labelled).tolist():
            own = found.categories == category
            hit, counted = example.matched(category, unit[own], matching.cell_agreement, ignored)
            scores.append(found.scores[own][counted])
            hits.append(hit[counted] >= 0)
            positives += int(((example.categories == category) & ~ignored).sum())
    return matching.average_precision(np.concatenate(scores), np.concatenate(hits), positives)
