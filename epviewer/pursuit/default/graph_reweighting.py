"""The whole attributed graph (section 3.1) as the default recipe's prior.

The chains take objects to fall on the table evenly and independently. Given a sample's boxes and
camera, which of its objects are real and on the table is weighed again here, by the graph's
intensity over that even one, with the links among them sampled too. The boxes and the camera are
left as the chains drew them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.links import sample_links
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.kernels import state as object_row
from epviewer.inference.objects import chain
from epviewer.inference.objects.posterior import ObjectSample
from epviewer.inference.objects.state import CATEGORY
from epviewer.priors.graph import GraphPrior, objects_per_area
from epviewer.pursuit.default.posterior import sample_table_shape
from epviewer.records.labels import Category

MIN_PROBABILITY = 0.005  # of being real and on the table, below which an object is left alone
# These keep logarithms and odds finite.
MIN_PRESENT_PROBABILITY = 1e-6
MAX_PROBABILITY = 1 - 1e-6
MIN_DENSITY = 1e-9  # objects per square metre
BURN_IN_SWEEPS = 1
SWEEPS = 3


class GraphReweighter:
    """Turns samples that were drawn under the even prior into samples under the graph."""

    def __init__(self, prior: GraphPrior, categories: Sequence[Category]) -> None:
        self._graph = build_graph_arrays(prior, categories)
        densities = objects_per_area(prior, categories)
        self._log_even_densities = np.log(np.maximum(densities, MIN_DENSITY))

    def reweight(self, sample: ObjectSample, rng: np.random.Generator) -> ObjectSample:
        """The sample, with each object's probabilities of being real and on the table revised."""
        estimates = sample.estimates.copy()
        table_shape = sample_table_shape(sample)
        p_real = estimates[:, chain.P_REAL].clip(max=MAX_PROBABILITY)
        p_real_on_table = p_real * estimates[:, chain.P_ON_TABLE]
        is_over_table = _is_over_table(estimates[:, [chain.X, chain.Y]], table_shape)
        rows = np.flatnonzero((p_real_on_table >= MIN_PROBABILITY) & is_over_table)

        before = p_real_on_table[rows]
        after = self._presence_under_graph(estimates[rows], before, table_shape, rng)
        # What is left is shared between "real, but off the table" and "a look-alike" as it was.
        off_table = (1 - after) * (p_real[rows] - before) / (1 - before)
        estimates[rows, chain.P_REAL] = after + off_table
        estimates[rows, chain.P_ON_TABLE] = after / (after + off_table)
        return replace(sample, estimates=estimates)

    def _presence_under_graph(
        self,
        estimates: Floats,
        p_under_even: Floats,
        table_shape: TableShape,
        rng: np.random.Generator,
    ) -> Floats:
        """Each object's probability of being real and on the table, with the graph as prior."""
        objects = np.zeros((len(estimates), object_row.OBJECT_COLUMNS))
        objects[:, object_row.CATEGORY] = estimates[:, CATEGORY]
        objects[:, object_row.X] = estimates[:, chain.X]
        objects[:, object_row.Y] = estimates[:, chain.Y]
        objects[:, object_row.ANGLE] = np.nan  # a box does not tell which way a long object lies
        log_even_densities = self._log_even_densities[estimates[:, CATEGORY].astype(int)]
        log_absent: Floats = log_even_densities + np.log(1 / p_under_even - 1)
        graph = self._graph.with_table(table_shape)
        p_present = sample_links(graph, objects, log_absent, BURN_IN_SWEEPS, SWEEPS, rng)[:, 0]
        return p_present.clip(MIN_PRESENT_PROBABILITY, MAX_PROBABILITY)


def _is_over_table(positions: Floats, table_shape: TableShape) -> Bools:
    """Which of the positions, in metres from the table's centre, lie within its edge."""
    half_sides = (table_shape.length / 2, table_shape.width / 2)
    x, y = np.abs(np.nan_to_num(positions, nan=np.inf) / half_sides).T
    distances = np.hypot(x, y) if table_shape.round else np.maximum(x, y)
    return np.asarray(distances < 1)
