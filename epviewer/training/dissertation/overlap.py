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
    on_progress: ProgressCallback,
) -> float:
    """Pursue each photo with short chains, and give the `pooled_average_precision`."""
    exponent = model.data_models.discount.overlap_exponent
    settings = PursuitSettings(method, seed=seed)
    results = []
    for index, (example, answerer) in enumerate(zip(examples, answerers, strict=True)):
        on_progress(f"Trying {method} with an overlap discount of {exponent}", index, len(examples))
        pursuit = create_dissertation_pursuit(
            model, answerer, example.frame, settings, SAMPLER_SETTINGS
        )
        for step in list(pursuit.steps())[-SCORED_LAST_STEPS:]:
            results.append((example, step.detections))
    return pooled_average_precision(results)


def pooled_average_precision(results: Sequence[tuple[GroundTruth, Detections]]) -> float:
    """Average precision by the cell measure, with all photos and categories ranked together."""
    scores = [np.zeros(0)]
    hits = [np.zeros(0, bool)]
    positive_count = 0
    for example, detections in results:
        unit_boxes = example.frame.to_unit(detections.boxes)
        is_unscored = example.is_unscored
        for category in np.flatnonzero(example.is_complete).tolist():
            in_category = detections.categories == category
            hit_objects, is_counted = example.match_detections(
                category, unit_boxes[in_category], matching.cell_overlap, is_unscored
            )
            scores.append(detections.scores[in_category][is_counted])
            hits.append(hit_objects[is_counted] >= 0)
            positive_count += int(((example.categories == category) & ~is_unscored).sum())
    return matching.average_precision(np.concatenate(scores), np.concatenate(hits), positive_count)
