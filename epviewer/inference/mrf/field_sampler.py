"""Sampling a field on its own, with no camera and no answers, as its learning needs."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.mrf.chain import advance_particle
from epviewer.inference.mrf.state import (
    CATEGORY,
    OBJECT_COLUMNS,
    X,
    Y,
    build_lattice,
    build_photo_constants,
    empty_likelihoods,
)
from epviewer.priors.field import FieldLayout, MarkovField
from epviewer.priors.parameters import PriorParameters


class FieldSampler:
    """A persistent chain: each call goes on from the scene that the last one left."""

    def __init__(self, layout: FieldLayout, priors: PriorParameters, rng: np.random.Generator):
        self._layout = layout
        self._rng = rng
        self._lattice = build_lattice(MarkovField(layout, np.zeros(layout.group_count)))
        # A photo with no area, so that no object is seen.
        self._view = build_photo_constants(np.zeros(4), priors.categories, priors.camera, None)
        self._camera = priors.camera.sample(rng, 1)[0]
        self._nothing = empty_likelihoods(len(priors.categories))
        self._objects: Floats = np.zeros((0, OBJECT_COLUMNS))

    def sample(self, weights: Floats, count: int, moves: int) -> Bools:
        """The field's bits after every `moves` moves, shape (count, categories, sites)."""
        _, _, objects, ends = advance_particle(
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
