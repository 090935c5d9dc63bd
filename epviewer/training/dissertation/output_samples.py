"""The networks' outputs beside samples of the Dirichlet models for them (fig. 5.30 on)."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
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
from epviewer.training.dissertation.data_models import usable_cells
from epviewer.util.progress import ProgressCallback

MAX_PHOTOS = 10
CELLS_PER_ANNOINT = 6
BARS_PER_STRIP = 48  # annocells of each annoint from a photo; bars in a strip


def sample_network_outputs(
    detector: DissertationDetector,
    examples: Sequence[GroundTruth],
    rng: np.random.Generator,
    report: ProgressCallback,
) -> DataModelSamples:
    """From the photos that have the most objects."""
    chosen = sorted(examples, key=lambda example: -len(example.certain_objects[1]))[:MAX_PHOTOS]
    parts = []
    annoints = []
    cases = []
    for number, example in enumerate(chosen):
        report("Asking the networks", number, len(chosen))
        own = annocells.annoints(
            annocells.annobits(*example.certain_objects, len(detector.category_names))
        )
        cells = rng.permutation(np.flatnonzero(usable_cells(example)))
        cells = np.array(
            [c for kind in np.unique(own) for c in cells[own[cells] == kind][:CELLS_PER_ANNOINT]],
            int,
        )
        parts.append(detector.create_answerer(read_photo(example.path)).ask(cells))
        annoints += own[cells].tolist()
        cases += annocells.scale_cases(example.certain_objects[0])[cells].tolist()
    answers = reduce(Answers.concatenate, parts)
    models = detector.model.data_models
    holding = [annoint_name(n, detector.category_names) for n in range(len(models.annoint_alphas))]
    ends = [f"{end:.0%}" for end in (0, *annocells.SCALE_CASE_ENDS, 1)]
    sizes = [*map(" to ".join, pairwise(ends)), "empty"]

    def strips(
        names: list[str], shares: Floats, truths: list[int], alphas: Sequence[Sequence[float]]
    ) -> list[OutputSamples]:
        rows = [
            rng.permutation(np.flatnonzero(np.equal(truths, n)))[:BARS_PER_STRIP]
            for n in range(len(names))
        ]
        return [
            OutputSamples(name, shares[own], rng.dirichlet(alpha, BARS_PER_STRIP))
            for name, own, alpha in zip(names, rows, alphas, strict=True)
            if len(own)
        ]

    return DataModelSamples(
        ["nothing", *detector.category_names],
        strips(holding, tempered_category_proportions(answers), annoints, models.annoint_alphas),
        strips(sizes, floored_scale_proportions(answers), cases, models.scale_case_alphas),
    )
