"""What the default recipe's posterior can tell someone who is watching."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.objects.visibility import NOT_VISIBLE
from epviewer.pursuit.default.posterior import (
    TERMS_PER_CATEGORY,
    DefaultPosterior,
    InformationTerms,
)
from epviewer.pursuit.default.readout import sample_scenes
from epviewer.records.labels import Category
from epviewer.records.steps import SampledScene

SCENES_PER_CHAIN = 3


class DefaultDiagnostics:
    """The default recipe's `loop.PosteriorDiagnostics`, which documents the methods."""

    def __init__(
        self,
        posterior: DefaultPosterior,
        information_terms: InformationTerms,
        categories: Sequence[Category],
        patch_regions: Floats,
        photo_box: Floats,
    ) -> None:
        self._posterior = posterior
        self._categories = categories
        self._photo_box = photo_box
        self._term_indices = information_terms.term_indices
        self._cell_information = information_terms.for_cells(patch_regions)
        self._chain_count = len(posterior.chains.chain_states)

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """Scenes in an order that takes one from each chain in turn."""
        count = SCENES_PER_CHAIN * self._chain_count
        scenes = sample_scenes(self._posterior, self._categories, self._photo_box, count, rng)
        interleaved: list[SampledScene] = []
        for offset in range(SCENES_PER_CHAIN):
            interleaved += scenes[offset::SCENES_PER_CHAIN]
        return tuple(interleaved)

    def chain_annobits(self) -> tuple[Floats, Floats]:
        samples_per_chain = len(self._posterior.chains.samples) // self._chain_count
        counts = []
        for chain in range(self._chain_count):
            samples = slice(chain * samples_per_chain, (chain + 1) * samples_per_chain)
            counts.append(self._posterior.expected_cell_counts(len(self._categories), samples))
        weights = np.full(self._chain_count, 1 / self._chain_count)
        return weights, -np.expm1(-np.array(counts))  # that a Poisson count is not zero

    def expected_information(self, first_cell: int | None, unasked: Bools) -> Floats:
        joint_bits = self._cell_information.joint_bits
        first_bits = 0 if first_cell is None else joint_bits(None)[first_cell]
        return np.maximum(joint_bits(first_cell) - first_bits, 0)

    def information_breakdown(self, cell: int, first_cell: int | None) -> Floats:
        bits = self._cell_information.bits
        visibilities = self._cell_information.visibilities
        rows = np.arange(len(bits))
        first_visibilities = NOT_VISIBLE if first_cell is None else visibilities[:, first_cell]
        with_first = bits[rows, first_visibilities]
        added = with_first[rows, visibilities[:, cell]] - with_first[:, NOT_VISIBLE]
        by_term = np.bincount(self._term_indices, added, TERMS_PER_CATEGORY * len(self._categories))
        return by_term.reshape(-1, TERMS_PER_CATEGORY).astype(float)
