"""The default recipe's posterior, for someone who is watching."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.things.views import OUT_OF_VIEW
from epviewer.pursuit.default.knowledge import Knowledge, Stakes
from epviewer.pursuit.default.reading import sampled_scenes
from epviewer.scene.labels import Category
from epviewer.scene.steps import SampledScene

SCENES_A_CHAIN = 3


class ThingOutlook:
    def __init__(
        self,
        knowledge: Knowledge,
        stakes: Stakes,
        categories: Sequence[Category],
        windows: Floats,
        photo: Floats,
    ) -> None:
        self._knowledge, self._categories, self._photo = knowledge, categories, photo
        self._parts, self._prospects = stakes.parts, stakes.prospects(windows)
        self._chains = len(knowledge.posterior.scenes)

    def scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        count = SCENES_A_CHAIN * self._chains
        scenes = sampled_scenes(self._knowledge, self._categories, self._photo, count, rng)
        # One from each chain in turn.
        return tuple(s for first in range(SCENES_A_CHAIN) for s in scenes[first::SCENES_A_CHAIN])

    def chains(self) -> tuple[Floats, Floats]:
        knowledge, count = self._knowledge, len(self._categories)
        each = len(knowledge.posterior.samples) // self._chains
        held = [knowledge.held(count, slice(n * each, (n + 1) * each)) for n in range(self._chains)]
        return np.full(self._chains, 1 / self._chains), -np.expm1(-np.array(held))

    def information(self, first: int | None, open_cells: Bools) -> Floats:
        given = 0 if first is None else self._prospects.with_first(None)[first]
        return np.maximum(self._prospects.with_first(first) - given, 0)

    def motives(self, cell: int, first: int | None) -> Floats:
        bits, views = self._prospects.bits, self._prospects.views
        given = bits[np.arange(len(bits)), OUT_OF_VIEW if first is None else views[:, first]]
        added = given[np.arange(len(bits)), views[:, cell]] - given[:, OUT_OF_VIEW]
        return (
            np.bincount(self._parts, added, 3 * len(self._categories)).reshape(-1, 3).astype(float)
        )
