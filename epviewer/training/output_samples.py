"""The patch heads' outputs beside samples of their Dirichlet models (fig. 5.30 on)."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.mrf.data_models import (
    floored_scale_proportions,
    tempered_category_proportions,
)
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.dissertation.detector import DissertationDetector
from epviewer.pursuit.narration import annoint_name
from epviewer.records.answers import Answers
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.output_samples import DataModelSamples, OutputSamples
from epviewer.training.dissertation.data_models import true_annoints_and_cases, usable_cells
from epviewer.util.progress import ProgressCallback

MAX_PHOTOS = 10
CELLS_PER_ANNOINT = 6  # from each photo
BARS_PER_STRIP = 48  # outputs that are drawn side by side


def sample_network_outputs(
    detector: DissertationDetector,
    examples: Sequence[GroundTruth],
    rng: np.random.Generator,
    on_progress: ProgressCallback,
) -> DataModelSamples:
    """Real and sampled outputs of CatNet for each annoint, and of ScaleNet for each scale case.

    The real ones come from the photos that have the most objects.
    """
    richest = sorted(examples, key=lambda example: -int((~example.is_ignored).sum()))[:MAX_PHOTOS]
    answer_parts = []
    annoints = []
    cases = []
    for index, example in enumerate(richest):
        on_progress("Asking the networks", index, len(richest))
        true_annoints, true_cases = true_annoints_and_cases(example)
        cells = _draw_cells(usable_cells(example), true_annoints, rng)
        answer_parts.append(detector.create_answerer(read_photo(example.path)).ask(cells))
        annoints += true_annoints[cells].tolist()
        cases += true_cases[cells].tolist()
    answers = reduce(Answers.concatenate, answer_parts)

    models = detector.model.data_models
    annoint_names = [
        annoint_name(annoint, detector.category_names)
        for annoint in range(len(models.annoint_alphas))
    ]
    category_outputs = tempered_category_proportions(answers)
    scale_outputs = floored_scale_proportions(answers)
    return DataModelSamples(
        classes=["nothing", *detector.category_names],
        categories=_strips(annoint_names, category_outputs, annoints, models.annoint_alphas, rng),
        scales=_strips(_scale_case_names(), scale_outputs, cases, models.scale_case_alphas, rng),
    )


def _draw_cells(is_usable: Bools, true_annoints: Ints, rng: np.random.Generator) -> Ints:
    """A few usable annocells of each annoint."""
    shuffled = rng.permutation(np.flatnonzero(is_usable))
    return np.concatenate(
        [
            shuffled[true_annoints[shuffled] == annoint][:CELLS_PER_ANNOINT]
            for annoint in np.unique(true_annoints)
        ]
    )


def _scale_case_names() -> list[str]:
    ends = (0, *annocells.SCALE_CASE_ENDS, 1)
    return [f"{low:.0%} to {high:.0%}" for low, high in pairwise(ends)] + ["empty"]


def _strips(
    state_names: Sequence[str],
    outputs: Floats,
    true_states: list[int],
    alphas: Sequence[Sequence[float]],
    rng: np.random.Generator,
) -> list[OutputSamples]:
    """For each annoint or scale case that occurs, some outputs and some samples of its model."""
    rows_by_state = [
        rng.permutation(np.flatnonzero(np.equal(true_states, state)))[:BARS_PER_STRIP]
        for state in range(len(state_names))
    ]
    return [
        OutputSamples(truth=name, real=outputs[rows], sampled=rng.dirichlet(alpha, BARS_PER_STRIP))
        for name, rows, alpha in zip(state_names, rows_by_state, alphas, strict=True)
        if len(rows)
    ]
