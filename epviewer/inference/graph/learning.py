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
from epviewer.inference.kernels.state import LOG_SIZE, OBJECT_COLUMNS
from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.priors.graph import MIN_INNER_RADIUS, GraphPrior, LinkPrior, RootPrior
from epviewer.priors.table_layout import TableLayout
from epviewer.records.labels import Category
from epviewer.util.progress import ProgressCallback, ignore_progress

EM_ITERATIONS = 12
BURN_IN_SWEEPS = 2
SWEEPS = 6
# Over all the tables, so that a few tables are not fitted to the chain's noise.
MIN_TOTAL_SWEEPS = 600
LINK_BURN_IN_SWEEPS = 10  # for `link_probabilities`
LINK_SWEEPS = 300
# How much the starting graph counts for.
PSEUDO_AREA = 5.0  # square metres
PSEUDO_COUNT = 10.0  # parents or children
STRIP_PRIOR_STD = 0.05  # metres
MAX_CONCENTRATION = 200.0
MAX_MEAN_SHIFT = 4  # radians either way, which is more than a full turn
_BIN_CENTRES = (np.arange(HISTOGRAM_BINS) + 0.5) / HISTOGRAM_BINS
_STRIP_BINS = np.arange(5, 51)  # the strip's widths that are tried, in bins of the inset


@dataclass(frozen=True, eq=False)
class GraphEmResult:
    """A learned graph, with the way to it and the amount of data behind it."""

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
    on_progress: ProgressCallback = ignore_progress,
) -> GraphEmResult:
    """Fit the graph to tables whose objects are labelled and whose links are hidden."""
    scenes = [_object_rows(table) for table in tables]
    iterates = [start]
    exposure = _RootExposure([table for table in tables if table.has_known_edges])
    sweeps = max(SWEEPS, MIN_TOTAL_SWEEPS // max(len(tables), 1))
    indices = {category.name: index for index, category in enumerate(categories)}
    for iteration in range(EM_ITERATIONS):
        on_progress("Learning the graph", iteration, EM_ITERATIONS)
        current = iterates[-1]
        graph = build_graph_arrays(current, categories)
        histograms = empty_histograms(graph)
        for table, objects in zip(tables, scenes, strict=True):
            accumulate_histograms(
                graph.with_table(table.table_shape, table.has_known_edges),
                table.view_half_planes,
                objects,
                BURN_IN_SWEEPS,
                sweeps,
                histograms,
                rng,
            )
        roots = {
            name: _fit_root(start.roots[name], root, histograms, indices[name], exposure)
            for name, root in current.roots.items()
        }
        links = [
            _fit_link(start.links[index], link, histograms, index)
            for index, link in enumerate(current.links)
        ]
        iterates.append(GraphPrior(roots, tuple(links)))
    children_by_bin = np.arange(histograms.child_counts.shape[1])
    return GraphEmResult(
        iterates=iterates,
        root_counts=histograms.insets.sum(axis=1),
        child_counts=histograms.child_counts @ children_by_bin,
    )


def link_probabilities(
    table: TableLayout, prior: GraphPrior, categories: Sequence[Category], rng: np.random.Generator
) -> Floats:
    """The probability that each object is the child of each other, shape (children, parents)."""
    graph = build_graph_arrays(prior, categories)
    graph = graph.with_table(table.table_shape, table.has_known_edges)
    never_absent = np.full(len(table.objects), -np.inf)
    probabilities = sample_links(
        graph, _object_rows(table), never_absent, LINK_BURN_IN_SWEEPS, LINK_SWEEPS, rng
    )
    return probabilities[:, 1:]


def _object_rows(table: TableLayout) -> Floats:
    rows = np.zeros((len(table.objects), OBJECT_COLUMNS))
    rows[:, :LOG_SIZE] = table.objects
    return rows


class _RootExposure:
    """The square metres over which roots were looked for, for each width of the strip.

    A table's roots are shared between its strip and its middle whatever their areas, so each counts
    for the whole table's area times the share of it that the photo shows.
    """

    def __init__(self, tables: Sequence[TableLayout]) -> None:
        self.visible_areas = np.zeros((len(tables), HISTOGRAM_BINS))  # square metres at each inset
        # In the strip and in the middle, the intensity for a rate of 1 if all roots were there.
        # It is NaN where a table is too small to have a middle.
        self.gains = np.zeros((len(tables), 2, len(_STRIP_BINS)))
        for index, table in enumerate(tables):
            table_shape = table.table_shape
            strips = _STRIP_BINS * INSET_BIN_WIDTH
            self.visible_areas[index] = table.visible_area_by_inset(
                np.arange(HISTOGRAM_BINS) * INSET_BIN_WIDTH
            )
            middle = (1 - 2 * strips / table_shape.length) * (1 - 2 * strips / table_shape.width)
            divided = strips < min(table_shape.length, table_shape.width) / 2 - MIN_INNER_RADIUS
            self.gains[index] = np.where(
                divided, 1 / np.array([1 - middle, middle]).clip(1e-9), np.nan
            )

    def intensities(self, strip: int, inner_shares: Floats) -> Floats:
        """The number of roots expected at each inset, for a rate of 1 and each inner share."""
        gains = self.gains[..., strip]
        inner = np.arange(HISTOGRAM_BINS) >= _STRIP_BINS[strip]
        undivided = np.isnan(gains[:, 0])
        parts = np.nan_to_num(gains).T @ self.visible_areas * [~inner, inner]
        return np.asarray(
            np.column_stack([1 - inner_shares, inner_shares]) @ parts
            + self.visible_areas[undivided].sum(axis=0)
        )


def _fit_root(
    start: RootPrior,
    current: RootPrior,
    histograms: GraphHistograms,
    category: int,
    exposure: _RootExposure,
) -> RootPrior:
    """Fit a category's alignment, and its rate, strip and inner share by a search over a grid."""
    (alignment_fit,) = _fit_von_mises(
        histograms.alignments[category],
        [VonMises(0, start.alignment)],
        [VonMises(0, current.alignment)],
        axial=True,
        fit_means=False,
    )
    alignment = alignment_fit.concentration
    if not exposure.visible_areas.any():
        return replace(start, alignment=alignment)
    counts = histograms.insets[category]
    total_count = counts.sum() + PSEUDO_AREA * start.rate
    inner_shares = np.linspace(0.01, 0.99, 99)
    share_log_prior = PSEUDO_COUNT * (
        start.inner_share * np.log(inner_shares)
        + (1 - start.inner_share) * np.log(1 - inner_shares)
    )
    best = (-np.inf, start.rate, start.strip, start.inner_share)  # the score comes first
    for strip, bins in enumerate(_STRIP_BINS):
        width = bins * INSET_BIN_WIDTH
        expected = exposure.intensities(strip, inner_shares)
        rates = total_count / (expected.sum(axis=1) + PSEUDO_AREA)
        scores = np.log(expected + 1e-9) @ counts + scipy.special.xlogy(total_count, rates)
        scores += share_log_prior
        scores -= ((width - start.strip) / STRIP_PRIOR_STD) ** 2 / 2
        peak = scores.argmax()
        best = max(best, (scores[peak], rates[peak], width, inner_shares[peak]))
    rate, strip_width, inner_share = _rounded(*best[1:])
    return RootPrior(rate=rate, strip=strip_width, inner_share=inner_share, alignment=alignment)


def _fit_link(
    start: LinkPrior, current: LinkPrior, histograms: GraphHistograms, index: int
) -> LinkPrior:
    counts = histograms.child_counts[index, : len(start.counts)]
    counts = counts + PSEUDO_COUNT * np.divide(start.counts, sum(start.counts))
    return replace(
        current,
        counts=tuple(float(f"{share:.4g}") for share in counts / counts.sum()),
        distance=_fit_beta(histograms.distances[index], start.distance, current.distance),
        bearings=_fit_von_mises(
            histograms.bearings[index], start.bearings, current.bearings, axial=False
        ),
        turn=_fit_von_mises(histograms.turns[index], [start.turn], [current.turn], axial=True)[0],
    )


def _fit_histogram(
    counts: Floats,
    density: Callable[[Floats], Floats],
    start: Floats,
    current: Floats,
    bounds: Sequence[tuple[float, float]],
) -> tuple[float, ...]:
    """The parameters that best explain a histogram, together with pseudo-counts from `start`."""
    if not counts.any():
        return tuple(start.tolist())
    counts = counts + PSEUDO_COUNT * density(start) / density(start).sum()

    def loss(parameters: Floats) -> float:
        probabilities = density(parameters) + 1e-300
        return float(-counts @ np.log(probabilities / probabilities.sum()))

    return _rounded(*scipy.optimize.minimize(loss, current, method="L-BFGS-B", bounds=bounds).x)


def _fit_beta(counts: Floats, start: ScaledBeta, current: ScaledBeta) -> ScaledBeta:
    def density(shape: Floats) -> Floats:
        return ScaledBeta(0, 1, *shape).density(_BIN_CENTRES)

    a, b = _fit_histogram(
        counts,
        density,
        np.array([start.a, start.b]),
        np.array([current.a, current.b]),
        [(1, 100)] * 2,
    )
    return replace(start, a=a, b=b)


def _fit_von_mises(
    counts: Floats,
    start: Sequence[VonMises],
    current: Sequence[VonMises],
    axial: bool,
    fit_means: bool = True,
) -> tuple[VonMises, ...]:
    """Fit an even mixture to a histogram of angles. With `axial`, opposites are not told apart."""

    def density(parameters: Floats) -> Floats:
        angles = 2 * np.pi * _BIN_CENTRES
        components = [
            VonMises(mean, concentration).density(angles)
            for mean, concentration in parameters.reshape(-1, 2)
        ]
        total = np.sum(components, axis=0)
        if axial:
            total = total + np.roll(total, HISTOGRAM_BINS // 2)
        return np.asarray(total)

    guess = _flatten_mixture(current)
    # The loss is flat at a concentration of zero, where the mean means nothing.
    guess[1::2] = guess[1::2].clip(0.3)
    max_shift = MAX_MEAN_SHIFT if fit_means else 0
    bounds = []
    for component in start:
        bounds.append((component.mean - max_shift, component.mean + max_shift))
        bounds.append((0, MAX_CONCENTRATION))
    fitted = _fit_histogram(counts, density, _flatten_mixture(start), guess, bounds)
    return tuple(
        VonMises(mean if concentration else component.mean, concentration)
        for component, mean, concentration in zip(start, fitted[::2], fitted[1::2], strict=True)
    )


def _flatten_mixture(components: Sequence[VonMises]) -> Floats:
    """Means and concentrations in turn."""
    pairs = [(component.mean, component.concentration) for component in components]
    return np.ravel(pairs).astype(float)


def _rounded(*values: float) -> tuple[float, ...]:
    return tuple(round(float(value), 4) for value in values)
