"""The whole attributed graph as the default recipe's prior, in place of an even scattering.

The chains of things take objects to fall on the table independently. Given a sample's boxes and
camera, which of its things are real objects on the table is weighed again here, by the graph's
intensity over that even one, with the links among them sampled too. The boxes and the camera are
left as the chains drew them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.tops import Top
from epviewer.inference import state as rows
from epviewer.inference.graph.links import sample_links
from epviewer.inference.graph.state import graph_of
from epviewer.inference.things import chain
from epviewer.inference.things.posterior import Sample
from epviewer.inference.things.state import CATEGORY, LENGTH, ROUND, WIDTH
from epviewer.priors.graph import GraphPrior, objects_per_area
from epviewer.scene.labels import Category

LEAST_CHANCE, SUREST = 0.005, 1 - 1e-6
BURN, SWEEPS = 1, 3


class Context:
    def __init__(self, prior: GraphPrior, categories: Sequence[Category]) -> None:
        self._graph = graph_of(prior, categories)
        self._log_even = np.log(np.maximum(objects_per_area(prior, categories), 1e-9))

    def weighed(self, sample: Sample, rng: np.random.Generator) -> Sample:
        readings = sample.readings.copy()
        length, width, is_round = sample.pose[[LENGTH, WIDTH, ROUND]].tolist()
        real = readings[:, chain.IS_REAL].clip(max=SUREST)
        laid = real * readings[:, chain.ON_TABLE]
        x, y = np.abs(
            np.nan_to_num(readings[:, [chain.X, chain.Y]], nan=np.inf) / (length / 2, width / 2)
        ).T
        own = np.flatnonzero(
            (laid >= LEAST_CHANCE) & ((np.hypot(x, y) if is_round else np.maximum(x, y)) < 1)
        )
        objects = np.zeros((len(own), rows.COLUMNS))
        objects[:, [rows.CATEGORY, rows.X, rows.Y]] = readings[own][:, [CATEGORY, chain.X, chain.Y]]
        objects[:, rows.ANGLE] = np.nan  # a box does not tell which way a long object lies
        log_absent: Floats = self._log_even[objects[:, rows.CATEGORY].astype(int)] + np.log(
            1 / laid[own] - 1
        )
        graph = self._graph.on(Top(length, width, bool(is_round)))
        present = sample_links(graph, objects, log_absent, BURN, SWEEPS, rng)[:, 0].clip(
            1e-6, SUREST
        )
        elsewhere = (1 - present) * (real[own] - laid[own]) / (1 - laid[own])
        readings[own, chain.IS_REAL] = present + elsewhere
        readings[own, chain.ON_TABLE] = present / (present + elsewhere)
        return replace(sample, readings=readings)
