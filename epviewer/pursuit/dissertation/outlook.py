"""The dissertation's posterior, for someone who is watching."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.particles import Posterior
from epviewer.pursuit.dissertation.policies import SECONDS, AnswerInformation
from epviewer.scene.steps import SampledScene


class ParticleOutlook:
    def __init__(
        self,
        posterior: Posterior,
        marginals: Floats,
        information: AnswerInformation,
        scene: Callable[[int, float], SampledScene],
    ) -> None:
        """`scene` makes the record of a sample, with a weight."""
        self._samples, self._weights = posterior.samples, posterior.weights
        self._each = len(self._samples.weights) // len(self._weights)
        self._bits = annocells.annoint_bits(marginals.shape[1].bit_length() - 1)
        self._information, self._alone, self._scene = information, information(marginals), scene

    def scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """The heaviest first."""
        return tuple(
            self._scene(particle * self._each + int(rng.integers(self._each)), weight)
            for particle, weight in sorted(enumerate(self._weights.tolist()), key=lambda p: -p[1])
        )

    def chains(self) -> tuple[Floats, Floats]:
        even, starts = np.full(self._each, 1 / self._each), self._samples.starts
        marginals = [
            replace(self._samples, weights=even, starts=starts[first:]).annoint_marginals(
                self._bits.shape[1]
            )
            for first in range(0, len(starts) - 1, self._each)
        ]
        return self._weights, np.array(marginals) @ self._bits

    def information(self, first: int | None, open_cells: Bools) -> Floats:
        """After a first question, only for the annocells that the policy would weigh."""
        if first is None:
            return self._alone
        cells = np.argsort(-self._alone * open_cells, kind="stable")[:SECONDS]
        own, *others = self._samples.annoints(np.append(first, cells))
        added = np.zeros(len(self._alone))
        added[cells] = [self._information.of_sampled(own, o, self._samples.weights) for o in others]
        return np.asarray(np.maximum(added - self._alone[first], 0))

    def motives(self, cell: int, first: int | None) -> None:
        return None
