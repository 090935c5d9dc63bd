"""The harness for chains: a table so small that the posterior of its sites can be listed."""

import numpy as np
import scipy.special
import scipy.stats

from epviewer.geometry import annocells
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.kernels import state
from epviewer.inference.mrf.chain import advance_particle
from epviewer.inference.mrf.state import build_lattice
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.field import MarkovField, build_field_layout
from epviewer.records.labels import Category
from tests.support.dissertation_fixtures import scene_log_likelihood

SQUARE = np.array([0.0, 0, 1, 1])
NO_OBJECTS = np.zeros((0, state.OBJECT_COLUMNS))


class TinyTable:
    """Four sites and two categories of specks. From overhead, each site fills one annocell.

    The answers then depend on the sites' bits alone, and all 256 scenes can be listed.
    """

    camera = np.array([0, 0, 1, 0, 0, 0, 10, 0.5, 0.5])
    graph = None

    def __init__(self, priors, rng):
        layout = build_field_layout(
            TableShape(0.1, 0.1), 2, {(0, 0): 0.06, (0, 1): 0.08, (1, 1): 0.08}, (1, 1, 2)
        )
        self.field = MarkovField(layout, rng.normal(-0.2, 0.6, layout.group_count))
        self.lattice = build_lattice(self.field)
        specks = [Category("speck", (), 1e-7, 1e-7, 0, spread, False) for spread in (0.1, 0.3)]
        self.constants = state.build_photo_constants(SQUARE, specks, priors.camera, None)
        self.likelihoods = state.empty_likelihoods(2)
        cells = np.array([0, *annocells.tiling(1)])
        self.likelihoods.asked[cells] = True
        self.likelihoods.by_annoint[cells] = rng.normal(0, 1, (5, 4))
        self.likelihoods.by_scale_case[cells] = rng.normal(0, 0.5, (5, 8))

        self.scenes = annocells.annoint_bits(8).reshape(256, 2, 4)
        positions = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * 0.025
        camera = camera_from_parameters(self.camera, SQUARE)
        site_boxes = np.array(
            [specks[0].make_solid(x, y, 0, 1e4).box(camera) for x, y in positions]
        )
        self.log_prior = layout.features(self.scenes) @ self.field.weights
        self.log_likelihood = np.array(
            [
                scene_log_likelihood(self.likelihoods, site_boxes[sites], categories)
                for categories, sites in map(np.nonzero, self.scenes)
            ]
        )

    def distance(self, codes):
        """Total variation between the scenes that were visited and the exact posterior."""
        exact = scipy.special.softmax(self.log_prior + self.log_likelihood)
        return np.abs(np.bincount(codes, minlength=256) / len(codes) - exact).sum() / 2

    def advance(self, before, objects, lengths, rng):
        """Anneal from `before` to the table's answers and sample, with the camera held still."""
        levels, rounds, samples, moves = lengths
        return advance_particle(
            self.lattice,
            self.constants,
            before,
            self.likelihoods,
            self.camera,
            objects,
            levels,
            rounds,
            samples,
            moves,
            False,
            rng,
            self.graph,
        )


def code_of(objects):
    """A scene as a number below 256, with a bit for each category and site."""
    sites = (objects[:, state.X] > 0) + 2 * (objects[:, state.Y] > 0)
    code = 0
    for bit in 4 * objects[:, state.CATEGORY].astype(np.int64) + sites:
        code |= 1 << bit
    return code
