"""What the dissertation's posterior can tell someone who is watching."""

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
    """The dissertation recipe's `loop.PosteriorDiagnostics`, which documents the methods.

    Each particle is a chain. `build_scene` makes a scene from a sample's index and a weight.
    """

    def __init__(
        self,
        posterior: ParticlePosterior,
        marginals: Floats,
        information: AnswerInformation,
        build_scene: Callable[[int, float], SampledScene],
    ) -> None:
        self._samples = posterior.samples
        self._particle_weights = posterior.weights
        self._samples_per_particle = len(posterior.samples.weights) // len(posterior.weights)
        self._category_count = marginals.shape[1].bit_length() - 1
        self._information = information
        self._single_bits = information(marginals)
        self._build_scene = build_scene

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """A scene from each particle, the heaviest first."""
        scenes = []
        for particle in np.argsort(-self._particle_weights, kind="stable").tolist():
            first_sample = particle * self._samples_per_particle
            sample = first_sample + int(rng.integers(self._samples_per_particle))
            scenes.append(self._build_scene(sample, float(self._particle_weights[particle])))
        return tuple(scenes)

    def ruled_out_detections(self) -> None:
        return None

    def chain_annobits(self) -> tuple[Floats, Floats]:
        even_weights = np.full(self._samples_per_particle, 1 / self._samples_per_particle)
        object_starts = self._samples.object_starts
        marginals = []
        for first_sample in range(0, len(object_starts) - 1, self._samples_per_particle):
            # Only as many samples are read as there are weights.
            particle_samples = replace(
                self._samples, weights=even_weights, object_starts=object_starts[first_sample:]
            )
            marginals.append(particle_samples.annoint_marginals(self._category_count))
        annobits = np.array(marginals) @ annocells.annoint_bits(self._category_count)
        return self._particle_weights, annobits

    def expected_information(self, first_cell: int | None, unasked: Bools) -> Floats:
        """After a first question, it is worked out only for the annocells that a policy weighs."""
        if first_cell is None:
            return self._single_bits
        best_first = np.argsort(-self._single_bits * unasked, kind="stable")
        candidates = best_first[:SECOND_CELL_CANDIDATES]
        annoints = self._samples.annoints(np.append(first_cell, candidates))
        pair_bits = np.zeros(len(self._single_bits))
        pair_bits[candidates] = [
            self._information.pair_bits_from_samples(annoints[0], second, self._samples.weights)
            for second in annoints[1:]
        ]
        return np.asarray(np.maximum(pair_bits - self._single_bits[first_cell], 0))

    def information_breakdown(self, cell: int, first_cell: int | None) -> None:
        return None
