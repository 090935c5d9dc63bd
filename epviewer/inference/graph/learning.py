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
    BINS,
    INSET_STEP,
    Histograms,
    add_table,
    empty_histograms,
)
from epviewer.inference.graph.links import sample_links
from epviewer.inference.graph.state import graph_of
from epviewer.inference.state import COLUMNS, LOG_SIZE
from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.priors.graph import LEAST_MIDDLE, GraphPrior, Link, Root
from epviewer.priors.laid import LaidTable
from epviewer.scene.labels import Category
from epviewer.scene.progress import Report, silent

ITERATIONS, BURN, SWEEPS = 12, 2, 6
LEAST_SWEEPS = 600  # over all the tables, so that a few tables are not fitted to the chain's noise
IMAGINED_AREA, IMAGINED_OBJECTS = 5.0, 10.0  # square metres; parents or children
STRIP_DOUBT = 0.05  # metres
MOST_CONCENTRATION = 200.0
_MIDDLES = (np.arange(BINS) + 0.5) / BINS
_STRIPS = np.arange(5, 51)  # in steps of the inset


@dataclass(frozen=True, eq=False)
class Learned:
    path: list[GraphPrior]  # from the start to the result, by iteration
    roots: Floats  # the numbers that the result rests on: by category
    children: Floats  # and by link

    @property
    def graph(self) -> GraphPrior:
        return self.path[-1]


def learn_graph(
    tables: Sequence[LaidTable],
    start: GraphPrior,
    categories: Sequence[Category],
    rng: np.random.Generator,
    report: Report = silent,
) -> Learned:
    scenes, path = [_rows(table) for table in tables], [start]
    room = _Room([table for table in tables if table.edged])
    sweeps = max(SWEEPS, LEAST_SWEEPS // max(len(tables), 1))
    numbers = {category.name: number for number, category in enumerate(categories)}
    for iteration in range(ITERATIONS):
        report("Learning the graph", iteration, ITERATIONS)
        now = path[-1]
        graph = graph_of(now, categories)
        sums = empty_histograms(graph)
        for table, objects in zip(tables, scenes, strict=True):
            add_table(
                graph.on(table.top, table.edged), table.view, objects, BURN, sweeps, sums, rng
            )
        roots = {
            name: _root(start.roots[name], root, sums, numbers[name], room)
            for name, root in now.roots.items()
        }
        links = [_link(start.links[n], link, sums, n) for n, link in enumerate(now.links)]
        path.append(GraphPrior(roots, tuple(links)))
    return Learned(path, sums.insets.sum(axis=1), sums.counts @ np.arange(sums.counts.shape[1]))


def link_chances(
    table: LaidTable, prior: GraphPrior, categories: Sequence[Category], rng: np.random.Generator
) -> Floats:
    """Shape (children, parents)."""
    graph, present = graph_of(prior, categories), np.full(len(table.objects), -np.inf)
    return sample_links(graph.on(table.top, table.edged), _rows(table), present, 10, 300, rng)[
        :, 1:
    ]


def _rows(table: LaidTable) -> Floats:
    rows = np.zeros((len(table.objects), COLUMNS))
    rows[:, :LOG_SIZE] = table.objects
    return rows


class _Room:
    """The square metres over which roots were looked for, for each width of the strip.

    A table's roots are shared between its strip and its middle whatever their areas, so each counts
    for the whole table's area times the share of it that the photo shows.
    """

    def __init__(self, tables: Sequence[LaidTable]) -> None:
        self.sides = np.zeros((2, len(_STRIPS)))  # the strip, the middle
        self.seen = np.zeros((len(tables), BINS))  # square metres at each inset
        self.gains = np.zeros((len(tables), 2, len(_STRIPS)))  # intensity over rate and share
        for number, table in enumerate(tables):
            top, strips = table.top, _STRIPS * INSET_STEP
            self.seen[number] = table.seen_by_inset(np.arange(BINS) * INSET_STEP)
            middle = (1 - 2 * strips / top.length) * (1 - 2 * strips / top.width)
            divided = strips < min(top.length, top.width) / 2 - LEAST_MIDDLE
            self.gains[number] = np.where(
                divided, 1 / np.array([1 - middle, middle]).clip(1e-9), np.nan
            )

    def intensities(self, strip: int, shares: Floats) -> Floats:
        """The number of roots expected at each inset, for a rate of 1 and each inner share."""
        gains, inner = self.gains[..., strip], np.arange(BINS) >= _STRIPS[strip]
        whole = np.isnan(gains[:, 0])
        parts = np.nan_to_num(gains).T @ self.seen * [~inner, inner]
        return np.asarray(
            np.column_stack([1 - shares, shares]) @ parts + self.seen[whole].sum(axis=0)
        )


def _root(start: Root, now: Root, sums: Histograms, category: int, room: _Room) -> Root:
    counts, shares = sums.insets[category], np.linspace(0.01, 0.99, 99)
    alignment = _von_mises(
        sums.alignments[category],
        [VonMises(0, start.alignment)],
        [VonMises(0, now.alignment)],
        True,
        False,
    )[0].concentration
    if not room.seen.any():
        return replace(start, alignment=alignment)
    imagined = IMAGINED_AREA * start.rate
    best = (-np.inf, start.rate, start.strip, start.inner_share)
    for strip, steps in enumerate(_STRIPS):
        expected = room.intensities(strip, shares)
        rates = (counts.sum() + imagined) / (expected.sum(axis=1) + IMAGINED_AREA)
        fits = np.log(expected + 1e-9) @ counts + scipy.special.xlogy(
            counts.sum() + imagined, rates
        )
        fits += IMAGINED_OBJECTS * (
            start.inner_share * np.log(shares) + (1 - start.inner_share) * np.log(1 - shares)
        )
        fits -= ((steps * INSET_STEP - start.strip) / STRIP_DOUBT) ** 2 / 2
        at = fits.argmax()
        best = max(best, (fits[at], rates[at], steps * INSET_STEP, shares[at]))
    rate, width, share = _rounded(*best[1:])
    return Root(rate, width, share, alignment)


def _link(start: Link, now: Link, sums: Histograms, number: int) -> Link:
    counts = sums.counts[number, : len(start.counts)]
    counts = counts + IMAGINED_OBJECTS * np.divide(start.counts, sum(start.counts))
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
    counts = counts + IMAGINED_OBJECTS * density(start) / density(start).sum()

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
        return np.asarray(chances + np.roll(chances, BINS // 2) if axial else chances)

    first, latest = (
        np.ravel([(p.mean, p.concentration) for p in parts]).astype(float) for parts in (start, now)
    )
    latest[1::2] = latest[1::2].clip(0.3)  # the loss is flat at zero, where the mean means nothing
    bounds = [
        b
        for p in start
        for b in ((p.mean - 4 * turns, p.mean + 4 * turns), (0, MOST_CONCENTRATION))
    ]
    fitted = _likeliest(counts, density, first, latest, bounds)
    parts = zip(start, fitted[::2], fitted[1::2], strict=True)
    return tuple(VonMises(mean if sharp else old.mean, sharp) for old, mean, sharp in parts)


def _rounded(*values: float) -> tuple[float, ...]:
    return tuple(round(float(value), 4) for value in values)
