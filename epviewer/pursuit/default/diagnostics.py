"""The default recipe's posterior, for someone who is watching."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.objects.visibility import NOT_VISIBLE
from epviewer.pursuit.default.posterior import DefaultPosterior, InformationTerms
from epviewer.pursuit.default.readout import sample_scenes
from epviewer.records.labels import Category
from epviewer.records.steps import SampledScene

SCENES_PER_CHAIN = 3


class DefaultDiagnostics:
    def __init__(
        self,
        knowledge: DefaultPosterior,
        stakes: InformationTerms,
        categories: Sequence[Category],
        windows: Floats,
        photo: Floats,
    ) -> None:
        self._knowledge = knowledge
        self._categories = categories
        self._photo = photo
        self._parts = stakes.term_indices
        self._prospects = stakes.for_cells(windows)
        self._chains = len(knowledge.chains.chain_states)

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        count = SCENES_PER_CHAIN * self._chains
        scenes = sample_scenes(self._knowledge, self._categories, self._photo, count, rng)
        # One from each chain in turn.
        return tuple(
            s for first in range(SCENES_PER_CHAIN) for s in scenes[first::SCENES_PER_CHAIN]
        )

    def chain_annobits(self) -> tuple[Floats, Floats]:
        knowledge = self._knowledge
        count = len(self._categories)
        each = len(knowledge.chains.samples) // self._chains
        held = [
            knowledge.expected_cell_counts(count, slice(n * each, (n + 1) * each))
            for n in range(self._chains)
        ]
        return np.full(self._chains, 1 / self._chains), -np.expm1(-np.array(held))

    def expected_information(self, first: int | None, open_cells: Bools) -> Floats:
        given = 0 if first is None else self._prospects.joint_bits(None)[first]
        return np.maximum(self._prospects.joint_bits(first) - given, 0)

    def information_breakdown(self, cell: int, first: int | None) -> Floats:
        bits = self._prospects.bits
        views = self._prospects.visibilities
        given = bits[np.arange(len(bits)), NOT_VISIBLE if first is None else views[:, first]]
        added = given[np.arange(len(bits)), views[:, cell]] - given[:, NOT_VISIBLE]
        return (
            np.bincount(self._parts, added, 3 * len(self._categories)).reshape(-1, 3).astype(float)
        )
