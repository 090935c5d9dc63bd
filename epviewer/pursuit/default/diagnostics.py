"""What the default recipe's posterior can tell someone who is watching."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.objects.visibility import NOT_VISIBLE
from epviewer.pursuit.default.certain_answers import CERTAIN_SCORE
from epviewer.pursuit.default.posterior import (
    TERMS_PER_CATEGORY,
    DefaultPosterior,
    InformationTerms,
)
from epviewer.pursuit.default.readout import MIN_DETECTION_SCORE, sample_scenes
from epviewer.records.detections import Detections
from epviewer.records.labels import Category
from epviewer.records.steps import SampledScene

SCENE_COUNT = 24


class DefaultDiagnostics:
    """The default recipe's `loop.PosteriorDiagnostics`, which documents the methods."""

    def __init__(
        self,
        posterior: DefaultPosterior,
        information_terms: InformationTerms,
        categories: Sequence[Category],
        patch_regions: Floats,
        all_objects: Detections,
    ) -> None:
        self._posterior = posterior
        self._categories = categories
        self._all_objects = all_objects
        self._term_indices = information_terms.term_indices
        self._cell_information = information_terms.for_cells(patch_regions)
        self._chain_count = len(posterior.chains.chain_states)

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        return sample_scenes(self._posterior, self._categories, SCENE_COUNT, rng)

    def ruled_out_detections(self) -> Detections:
        return self._all_objects.select(self._all_objects.scores < MIN_DETECTION_SCORE)

    def chain_annobits(self) -> tuple[Floats, Floats]:
        """The chains differ only in how they group the sightings, and so in the objects' odds."""
        posterior = self._posterior
        summary = posterior.objects.summary
        samples_per_chain = len(posterior.chains.samples) // self._chain_count
        by_chain = summary.p_real_by_sample.reshape(-1, self._chain_count, samples_per_chain)
        factors = by_chain.mean(axis=2) / summary.p_real[:, None]
        p_real = (factors * posterior.presence.probabilities[:, None]).clip(max=CERTAIN_SCORE)

        category_count = len(self._categories)
        in_category = summary.categories[:, None] == np.arange(category_count)
        rates = -np.log1p(-p_real.T[:, :, None]) * in_category  # (chains, objects, categories)
        counts = annocells.containment(summary.boxes) @ rates
        counts += posterior.unsighted.cell_counts(category_count)
        weights = np.full(self._chain_count, 1 / self._chain_count)
        return weights, -np.expm1(-counts)  # that a Poisson count is not zero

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
