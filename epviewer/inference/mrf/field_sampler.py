"""Sampling a field on its own, with no camera and no answers, as its learning needs."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.kernels.state import (
    CATEGORY,
    OBJECT_COLUMNS,
    X,
    Y,
    build_photo_constants,
    empty_likelihoods,
)
from epviewer.inference.mrf.chain import advance_particle
from epviewer.inference.mrf.state import build_lattice
from epviewer.priors.field import FieldLayout, MarkovField
from epviewer.priors.parameters import PriorParameters


class FieldSampler:
    """A persistent chain: each call goes on from the scene that the last one left."""

    def __init__(self, layout: FieldLayout, priors: PriorParameters, rng: np.random.Generator):
        self._layout = layout
        self._rng = rng
        self._lattice = build_lattice(MarkovField(layout, np.zeros(layout.group_count)))
        # A photo with no area, so that no object is seen.
        self._constants = build_photo_constants(np.zeros(4), priors.categories, priors.camera, None)
        self._camera = priors.camera.sample(rng, 1)[0]
        self._no_answers = empty_likelihoods(len(priors.categories))
        self._objects: Floats = np.zeros((0, OBJECT_COLUMNS))

    def sample(self, weights: Floats, count: int, move_count: int) -> Bools:
        """The field's bits after every `move_count` moves, shape (count, categories, sites)."""
        _, _, objects, ends = advance_particle(
            lattice=self._lattice._replace(weights=weights),
            constants=self._constants,
            before=self._no_answers,
            after=self._no_answers,
            camera=self._camera,
            objects=self._objects,
            level_count=0,
            rounds_per_level=0,
            sample_count=count,
            move_count=move_count,
            use_camera=False,
            rng=self._rng,
            graph=None,
        )
        scenes = np.split(objects, ends[:-1])
        self._objects = scenes[-1]
        return np.array(
            [
                self._layout.occupancy(scene[:, CATEGORY].astype(int), scene[:, [X, Y]])
                for scene in scenes
            ]
        )
