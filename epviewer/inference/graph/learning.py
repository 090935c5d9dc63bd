"""Monte Carlo EM for the attributed graph (section 3.3).

Every fit is shrunk towards the graph that it starts from, as if some more tables had been seen that
follow that one exactly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.optimize
import scipy.special

from epviewer.geometry.arrays import Floats
from epviewer.inference.graph.histograms import (
    HISTOGRAM_BINS,
    INSET_BIN_WIDTH,
    GraphHistograms,
    accumulate_histograms,
    empty_histograms,
)
from epviewer.inference.graph.links import sample_links
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.mrf.state import LOG_SIZE, OBJECT_COLUMNS
from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.priors.graph import MIN_INNER_RADIUS, GraphPrior, LinkPrior, RootPrior
from epviewer.priors.table_layout import TableLayout
from epviewer.records.labels import Category
from epviewer.util.progress import ProgressCallback, ignore_progress

EM_ITERATIONS = 12
BURN_IN_SWEEPS = 2
SWEEPS = 6
MIN_TOTAL_SWEEPS = (
    600  # over all the tables, so that a few tables are not fitted to the chain's noise
)
PSEUDO_AREA = 5.0
PSEUDO_COUNT = 10.0  # square metres; parents or children
STRIP_PRIOR_STD = 0.05  # metres
MAX_CONCENTRATION = 200.0
_MIDDLES = (np.arange(HISTOGRAM_BINS) + 0.5) / HISTOGRAM_BINS
_STRIPS = np.arange(5, 51)  # in steps of the inset


@dataclass(frozen=True, eq=False)
class GraphEmResult:
    iterates: list[GraphPrior]  # from the start to the result, by iteration
    root_counts: Floats  # the numbers that the result rests on: by category
    child_counts: Floats  # and by link

    @property
    def graph(self) -> GraphPrior:
        return self.iterates[-1]


def learn_graph(
    tables: Sequence[TableLayout],
    start: GraphPrior,
    categories: Sequence[Category],
    rng: np.random.Generator,
    report: ProgressCallback = ignore_progress,
) -> GraphEmResult:
    scenes = [_rows(table) for table in tables]
    path = [start]
    room = _Room([table for table in tables if table.has_known_edges])
    sweeps = max(SWEEPS, MIN_TOTAL_SWEEPS // max(len(tables), 1))
    numbers = {category.name: number for number, category in enumerate(categories)}
    for iteration in range(EM_ITERATIONS):
        report("Learning the graph", iteration, EM_ITERATIONS)
        now = path[-1]
        graph = build_graph_arrays(now, categories)
        sums = empty_histograms(graph)
        for table, objects in zip(tables, scenes, strict=True):
            accumulate_histograms(
                graph.with_table(table.table_shape, table.has_known_edges),
                table.view_half_planes,
                objects,
                BURN_IN_SWEEPS,
                sweeps,
                sums,
                rng,
            )
        roots = {
            name: _root(start.roots[name], root, sums, numbers[name], room)
            for name, root in now.roots.items()
        }
        links = [_link(start.links[n], link, sums, n) for n, link in enumerate(now.links)]
        path.append(GraphPrior(roots, tuple(links)))
    return GraphEmResult(
        path, sums.insets.sum(axis=1), sums.child_counts @ np.arange(sums.child_counts.shape[1])
    )


def link_probabilities(
    table: TableLayout, prior: GraphPrior, categories: Sequence[Category], rng: np.random.Generator
) -> Floats:
    """Shape (children, parents)."""
    graph = build_graph_arrays(prior, categories)
    present = np.full(len(table.objects), -np.inf)
    return sample_links(
        graph.with_table(table.table_shape, table.has_known_edges),
        _rows(table),
        present,
        10,
        300,
        rng,
    )[:, 1:]


def _rows(table: TableLayout) -> Floats:
    rows = np.zeros((len(table.objects), OBJECT_COLUMNS))
    rows[:, :LOG_SIZE] = table.objects
    return rows


class _Room:
    """The square metres over which roots were looked for, for each width of the strip.

    A table's roots are shared between its strip and its middle whatever their areas, so each counts
    for the whole table's area times the share of it that the photo shows.
    """

    def __init__(self, tables: Sequence[TableLayout]) -> None:
        self.sides = np.zeros((2, len(_STRIPS)))  # the strip, the middle
        self.seen = np.zeros((len(tables), HISTOGRAM_BINS))  # square metres at each inset
        self.gains = np.zeros((len(tables), 2, len(_STRIPS)))  # intensity over rate and share
        for number, table in enumerate(tables):
            top = table.table_shape
            strips = _STRIPS * INSET_BIN_WIDTH
            self.seen[number] = table.visible_area_by_inset(
                np.arange(HISTOGRAM_BINS) * INSET_BIN_WIDTH
            )
            middle = (1 - 2 * strips / top.length) * (1 - 2 * strips / top.width)
            divided = strips < min(top.length, top.width) / 2 - MIN_INNER_RADIUS
            self.gains[number] = np.where(
                divided, 1 / np.array([1 - middle, middle]).clip(1e-9), np.nan
            )

    def intensities(self, strip: int, shares: Floats) -> Floats:
        """The number of roots expected at each inset, for a rate of 1 and each inner share."""
        gains = self.gains[..., strip]
        inner = np.arange(HISTOGRAM_BINS) >= _STRIPS[strip]
        whole = np.isnan(gains[:, 0])
        parts = np.nan_to_num(gains).T @ self.seen * [~inner, inner]
        return np.asarray(
            np.column_stack([1 - shares, shares]) @ parts + self.seen[whole].sum(axis=0)
        )


def _root(
    start: RootPrior, now: RootPrior, sums: GraphHistograms, category: int, room: _Room
) -> RootPrior:
    counts = sums.insets[category]
    shares = np.linspace(0.01, 0.99, 99)
    alignment = _von_mises(
        sums.alignments[category],
        [VonMises(0, start.alignment)],
        [VonMises(0, now.alignment)],
        True,
        False,
    )[0].concentration
    if not room.seen.any():
        return replace(start, alignment=alignment)
    imagined = PSEUDO_AREA * start.rate
    best = (-np.inf, start.rate, start.strip, start.inner_share)
    for strip, steps in enumerate(_STRIPS):
        expected = room.intensities(strip, shares)
        rates = (counts.sum() + imagined) / (expected.sum(axis=1) + PSEUDO_AREA)
        fits = np.log(expected + 1e-9) @ counts + scipy.special.xlogy(
            counts.sum() + imagined, rates
        )
        fits += PSEUDO_COUNT * (
            start.inner_share * np.log(shares) + (1 - start.inner_share) * np.log(1 - shares)
        )
        fits -= ((steps * INSET_BIN_WIDTH - start.strip) / STRIP_PRIOR_STD) ** 2 / 2
        at = fits.argmax()
        best = max(best, (fits[at], rates[at], steps * INSET_BIN_WIDTH, shares[at]))
    rate, width, share = _rounded(*best[1:])
    return RootPrior(rate, width, share, alignment)


def _link(start: LinkPrior, now: LinkPrior, sums: GraphHistograms, number: int) -> LinkPrior:
    counts = sums.child_counts[number, : len(start.counts)]
    counts = counts + PSEUDO_COUNT * np.divide(start.counts, sum(start.counts))
    return replace(
        now,
        counts=tuple(float(f"{share:.4g}") for share in counts / counts.sum()),
        distance=_beta(sums.distances[number], start.distance, now.distance),
        bearings=_von_mises(sums.bearings[number], start.bearings, now.bearings, False),
        turn=_von_mises(sums.turns[number], [start.turn], [now.turn], True)[0],
    )


def _likeliest(
    counts: Floats,
    density: Callable[[Floats], Floats],
    start: Floats,
    now: Floats,
    bounds: Sequence[tuple[float, float]],
) -> tuple[float, ...]:
    """The parameters that best explain a histogram, together with some imagined objects."""
    if not counts.any():
        return tuple(start.tolist())
    counts = counts + PSEUDO_COUNT * density(start) / density(start).sum()

    def loss(parameters: Floats) -> float:
        chances = density(parameters) + 1e-300
        return float(-counts @ np.log(chances / chances.sum()))

    return _rounded(*scipy.optimize.minimize(loss, now, method="L-BFGS-B", bounds=bounds).x)


def _beta(counts: Floats, start: ScaledBeta, now: ScaledBeta) -> ScaledBeta:
    def density(shape: Floats) -> Floats:
        return ScaledBeta(0, 1, *shape).density(_MIDDLES)

    a, b = _likeliest(
        counts, density, np.array([start.a, start.b]), np.array([now.a, now.b]), [(1, 100)] * 2
    )
    return replace(start, a=a, b=b)


def _von_mises(
    counts: Floats,
    start: Sequence[VonMises],
    now: Sequence[VonMises],
    axial: bool,
    turns: bool = True,
) -> tuple[VonMises, ...]:
    """An even mixture. With `axial`, opposites are not told apart. With `turns`, the means move."""

    def density(parameters: Floats) -> Floats:
        chances = np.sum(
            [VonMises(*part).density(2 * np.pi * _MIDDLES) for part in parameters.reshape(-1, 2)],
            axis=0,
        )
        return np.asarray(chances + np.roll(chances, HISTOGRAM_BINS // 2) if axial else chances)

    first, latest = (
        np.ravel([(p.mean, p.concentration) for p in parts]).astype(float) for parts in (start, now)
    )
    latest[1::2] = latest[1::2].clip(0.3)  # the loss is flat at zero, where the mean means nothing
    bounds = [
        b for p in start for b in ((p.mean - 4 * turns, p.mean + 4 * turns), (0, MAX_CONCENTRATION))
    ]
    fitted = _likeliest(counts, density, first, latest, bounds)
    parts = zip(start, fitted[::2], fitted[1::2], strict=True)
    return tuple(VonMises(mean if sharp else old.mean, sharp) for old, mean, sharp in parts)


def _rounded(*values: float) -> tuple[float, ...]:
    return tuple(round(float(value), 4) for value in values)
