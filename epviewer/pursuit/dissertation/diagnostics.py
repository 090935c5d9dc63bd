"""The dissertation's posterior, for someone who is watching."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.mrf.particles import ParticlePosterior
from epviewer.pursuit.dissertation.answer_information import (
    SECOND_CELL_CANDIDATES,
    AnswerInformation,
)
from epviewer.records.steps import SampledScene


class DissertationDiagnostics:
    def __init__(
        self,
        posterior: ParticlePosterior,
        marginals: Floats,
        information: AnswerInformation,
        scene: Callable[[int, float], SampledScene],
    ) -> None:
        """`scene` makes the record of a sample, with a weight."""
        self._samples = posterior.samples
        self._weights = posterior.weights
        self._each = len(self._samples.weights) // len(self._weights)
        self._bits = annocells.annoint_bits(marginals.shape[1].bit_length() - 1)
        self._information = information
        self._alone = information(marginals)
        self._scene = scene

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """The heaviest first."""
        return tuple(
            self._scene(particle * self._each + int(rng.integers(self._each)), weight)
            for particle, weight in sorted(enumerate(self._weights.tolist()), key=lambda p: -p[1])
        )

    def chain_annobits(self) -> tuple[Floats, Floats]:
        even = np.full(self._each, 1 / self._each)
        starts = self._samples.object_starts
        marginals = [
            replace(self._samples, weights=even, object_starts=starts[first:]).annoint_marginals(
                self._bits.shape[1]
            )
            for first in range(0, len(starts) - 1, self._each)
        ]
        return self._weights, np.array(marginals) @ self._bits

    def expected_information(self, first: int | None, open_cells: Bools) -> Floats:
        """After a first question, only for the annocells that the policy would weigh."""
        if first is None:
            return self._alone
        cells = np.argsort(-self._alone * open_cells, kind="stable")[:SECOND_CELL_CANDIDATES]
        own, *others = self._samples.annoints(np.append(first, cells))
        added = np.zeros(len(self._alone))
        added[cells] = [
            self._information.pair_bits_from_samples(own, o, self._samples.weights) for o in others
        ]
        return np.asarray(np.maximum(added - self._alone[first], 0))

    def information_breakdown(self, cell: int, first: int | None) -> None:
        return None
