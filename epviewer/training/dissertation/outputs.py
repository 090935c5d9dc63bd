"""The networks' outputs beside samples of the Dirichlet models for them (fig. 5.30 on)."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.inference.likelihood import category_shares, scale_shares
from epviewer.pursuit.dissertation.detector import DissertationDetector
from epviewer.pursuit.narration import annoint_name
from epviewer.scene.answers import Answers
from epviewer.scene.examples import Example
from epviewer.scene.outputs import Outputs, Strip
from epviewer.scene.photo import read_photo
from epviewer.scene.progress import Report
from epviewer.training.dissertation.data_models import usable_cells

MOST_PHOTOS, OF_A_KIND, SHOWN = 10, 6, 48  # annocells of each annoint from a photo; bars in a strip


def sample_outputs(
    detector: DissertationDetector,
    examples: Sequence[Example],
    rng: np.random.Generator,
    report: Report,
) -> Outputs:
    """From the photos that have the most objects."""
    chosen = sorted(examples, key=lambda example: -len(example.sure[1]))[:MOST_PHOTOS]
    parts, annoints, cases = [], [], []
    for number, example in enumerate(chosen):
        report("Asking the networks", number, len(chosen))
        own = annocells.annoints(annocells.annobits(*example.sure, len(detector.names)))
        cells = rng.permutation(np.flatnonzero(usable_cells(example)))
        cells = np.array(
            [c for kind in np.unique(own) for c in cells[own[cells] == kind][:OF_A_KIND]], int
        )
        parts.append(detector.answerer(read_photo(example.path)).ask(cells))
        annoints += own[cells].tolist()
        cases += annocells.scale_cases(example.sure[0])[cells].tolist()
    answers, models = reduce(Answers.followed_by, parts), detector.model.data_models
    holding = [annoint_name(n, detector.names) for n in range(len(models.by_annoint))]
    ends = [f"{end:.0%}" for end in (0, *annocells.SCALE_CASE_ENDS, 1)]
    sizes = [*map(" to ".join, pairwise(ends)), "empty"]

    def strips(
        names: list[str], shares: Floats, truths: list[int], alphas: Sequence[Sequence[float]]
    ) -> list[Strip]:
        rows = [
            rng.permutation(np.flatnonzero(np.equal(truths, n)))[:SHOWN] for n in range(len(names))
        ]
        return [
            Strip(name, shares[own], rng.dirichlet(alpha, SHOWN))
            for name, own, alpha in zip(names, rows, alphas, strict=True)
            if len(own)
        ]

    return Outputs(
        ["nothing", *detector.names],
        strips(holding, category_shares(answers), annoints, models.by_annoint),
        strips(sizes, scale_shares(answers), cases, models.by_case),
    )
