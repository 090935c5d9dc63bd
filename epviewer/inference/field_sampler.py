"""Sampling a field on its own, with no camera and no answers, as its learning needs."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.chain import advance
from epviewer.inference.state import CATEGORY, COLUMNS, X, Y, lattice_of, no_evidence, view_of
from epviewer.priors.field import Field, FieldLayout
from epviewer.priors.parameters import PriorParameters


class FieldSampler:
    """A persistent chain: each call goes on from the scene that the last one left."""

    def __init__(self, layout: FieldLayout, priors: PriorParameters, rng: np.random.Generator):
        self._layout, self._rng = layout, rng
        self._lattice = lattice_of(Field(layout, np.zeros(layout.group_count)))
        # A photo with no area, so that no object is seen.
        self._view = view_of(np.zeros(4), priors.categories, priors.camera, None)
        self._camera = priors.camera.sample(rng, 1)[0]
        self._nothing = no_evidence(len(priors.categories))
        self._objects: Floats = np.zeros((0, COLUMNS))

    def sample(self, weights: Floats, count: int, moves: int) -> Bools:
        """The field's bits after every `moves` moves, shape (count, categories, sites)."""
        _, _, objects, ends = advance(
            self._lattice._replace(weights=weights),
            self._view,
            self._nothing,
            self._nothing,
            self._camera,
            self._objects,
            *(0, 0, count, moves, False),
            self._rng,
            None,
        )
        scenes = np.split(objects, ends[:-1])
        self._objects = scenes[-1]
        occupancy = self._layout.occupancy
        return np.array([occupancy(s[:, CATEGORY].astype(int), s[:, [X, Y]]) for s in scenes])
