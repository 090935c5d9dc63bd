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
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.links import sample_links
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.mrf import state as rows
from epviewer.inference.objects import chain
from epviewer.inference.objects.posterior import ObjectSample
from epviewer.inference.objects.state import CATEGORY, POSE_IS_ROUND, POSE_LENGTH, POSE_WIDTH
from epviewer.priors.graph import GraphPrior, objects_per_area
from epviewer.records.labels import Category

MIN_PROBABILITY = 0.005
MAX_PROBABILITY = 1 - 1e-6
BURN_IN_SWEEPS = 1
SWEEPS = 3


class GraphReweighter:
    def __init__(self, prior: GraphPrior, categories: Sequence[Category]) -> None:
        self._graph = build_graph_arrays(prior, categories)
        self._log_even = np.log(np.maximum(objects_per_area(prior, categories), 1e-9))

    def reweight(self, sample: ObjectSample, rng: np.random.Generator) -> ObjectSample:
        readings = sample.estimates.copy()
        length, width, is_round = sample.pose[[POSE_LENGTH, POSE_WIDTH, POSE_IS_ROUND]].tolist()
        real = readings[:, chain.P_REAL].clip(max=MAX_PROBABILITY)
        laid = real * readings[:, chain.P_ON_TABLE]
        x, y = np.abs(
            np.nan_to_num(readings[:, [chain.X, chain.Y]], nan=np.inf) / (length / 2, width / 2)
        ).T
        own = np.flatnonzero(
            (laid >= MIN_PROBABILITY) & ((np.hypot(x, y) if is_round else np.maximum(x, y)) < 1)
        )
        objects = np.zeros((len(own), rows.OBJECT_COLUMNS))
        objects[:, [rows.CATEGORY, rows.X, rows.Y]] = readings[own][:, [CATEGORY, chain.X, chain.Y]]
        objects[:, rows.ANGLE] = np.nan  # a box does not tell which way a long object lies
        log_absent: Floats = self._log_even[objects[:, rows.CATEGORY].astype(int)] + np.log(
            1 / laid[own] - 1
        )
        graph = self._graph.with_table(TableShape(length, width, bool(is_round)))
        present = sample_links(graph, objects, log_absent, BURN_IN_SWEEPS, SWEEPS, rng)[:, 0].clip(
            1e-6, MAX_PROBABILITY
        )
        elsewhere = (1 - present) * (real[own] - laid[own]) / (1 - laid[own])
        readings[own, chain.P_REAL] = present + elsewhere
        readings[own, chain.P_ON_TABLE] = present / (present + elsewhere)
        return replace(sample, estimates=readings)
