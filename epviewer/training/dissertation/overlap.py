"""Fitting the discount for overlapping answers, by running pursuits on held-out photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import matching
from epviewer.inference.mrf.data_models import DataModels
from epviewer.inference.mrf.particles import MrfSamplerSettings
from epviewer.pursuit.dissertation.model import DissertationModel
from epviewer.pursuit.dissertation.reasoner import create_dissertation_pursuit
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth
from epviewer.util.progress import ProgressCallback

EXPONENTS = (0.2, 0.35, 0.5)
# The discount must suit a few answers and all of them: more evidence must not hurt.
METHODS = (PursuitMethod.EP, PursuitMethod.ALL)
SAMPLER_SETTINGS = MrfSamplerSettings(
    particles=16,
    annealing_levels=2,
    rounds_per_level=3,
    samples_per_particle=9,
    moves_per_round=200,
)
SCORED_LAST_STEPS = 3  # each is scored, which averages out some of the chains' noise


def with_overlap_exponent(models: DataModels, exponent: float) -> DataModels:
    return replace(models, discount=replace(models.discount, overlap_exponent=exponent))


def held_out_average_precision(
    model: DissertationModel,
    method: PursuitMethod,
    examples: Sequence[GroundTruth],
    answerers: Sequence[Answerer],
    seed: int,
    report: ProgressCallback,
) -> float:
    """Average precision by the cell measure, with all categories ranked together."""
    task = (
        f"Trying {method} with an overlap discount of {model.data_models.discount.overlap_exponent}"
    )
    results = []
    for number, (example, answerer) in enumerate(zip(examples, answerers, strict=True)):
        report(task, number, len(examples))
        pursuit = create_dissertation_pursuit(
            model, answerer, example.frame, PursuitSettings(method, seed=seed), SAMPLER_SETTINGS
        )
        results += [
            (example, step.detections) for step in list(pursuit.steps())[-SCORED_LAST_STEPS:]
        ]
    return pooled_average_precision(results)


def pooled_average_precision(results: Sequence[tuple[GroundTruth, Detections]]) -> float:
    scores = [np.zeros(0)]
    hits = [np.zeros(0, bool)]
    positives = 0
    for example, found in results:
        unit = example.frame.to_unit(found.boxes)
        ignored = example.is_unscored
        for category in np.flatnonzero(example.is_complete).tolist():
            own = found.categories == category
            hit, counted = example.match_detections(
                category, unit[own], matching.cell_overlap, ignored
            )
            scores.append(found.scores[own][counted])
            hits.append(hit[counted] >= 0)
            positives += int(((example.categories == category) & ~ignored).sum())
    return matching.average_precision(np.concatenate(scores), np.concatenate(hits), positives)
