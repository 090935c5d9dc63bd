"""The tables that compare sources: AP by category, paired differences, and the table's top.

A range comes from resampling the photos. Every source gets the same resamplings, so that the
differences are paired.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, permutations

import numpy as np

from epviewer.evaluation.measures import (
    MEASURE_NAMES,
    MEASURES,
    append_mean,
    average_precisions,
)
from epviewer.evaluation.rows import ResultRow
from epviewer.evaluation.sources import MAIN_RUN, OUTLINED_RUN, SourceScores, shared_categories
from epviewer.geometry.arrays import Bools, Floats, Ints

MEAN_CATEGORY = "mean"  # over the main run's categories, for the sources that have them all
SHARED_MEAN = "shared mean"  # over the categories that every source has
MEAN_NAMES = (MEAN_CATEGORY, SHARED_MEAN)
TOP_MEASURE = "top"
BOOTSTRAP_SAMPLES = 1000
RANGE_TAIL = 0.025  # the chance that the truth lies under a range, and also over it
MIN_RANGE_PHOTOS = 10  # with fewer, a resampled range is far too narrow
GOOD_TOP_OVERLAP = 0.8

_PhotoScores = Mapping[str, SourceScores]  # by the source's name


@dataclass(frozen=True, eq=False)
class _Figure:
    """One category or mean under one measure, for every source that has it."""

    measure: str
    category: str
    category_names: list[str]  # those that it is over
    photo_count: int  # that have any such object
    object_count: int
    # By source, shape (1 + resamplings,). The first is of the photos as they are.
    values: dict[str, Floats]

    def with_range(self, values: Floats) -> tuple[float, float | None, float | None]:
        """The value itself, and the ends of its 95% range if there are photos enough."""
        if self.photo_count < MIN_RANGE_PHOTOS:
            return values[0], None, None
        resampled = values[1:]
        tail = _widened_tail(self.photo_count)
        low, high = np.quantile(resampled[np.isfinite(resampled)], [tail, 1 - tail])
        return values[0], low, high


def _widened_tail(photo_count: int) -> float:
    """The share of the resamplings to leave out at each end of a range.

    Resamplings of few photos vary too little, so the range is made as wide as Student's t has it
    for a mean. This is known as the expanded percentile interval.
    """
    from scipy import special  # slow to import, and the window needs only this file's names

    degrees = photo_count - 1
    spreads = special.stdtrit(degrees, RANGE_TAIL) * np.sqrt(photo_count / degrees)
    return float(special.ndtr(spreads))


def build_summary_tables(
    photos: Sequence[_PhotoScores],
    findable: Mapping[str, Bools],
    category_names: Sequence[str],
    rng: np.random.Generator,
) -> dict[str, list[ResultRow]]:
    """The tables `summary`, `differences` and `tops`. `findable` has each source's categories."""
    figures = [
        figure
        for measure in MEASURE_NAMES
        for figure in _ap_figures(measure, photos, findable, category_names, rng)
    ]
    top_overlaps = _top_overlaps(photos, list(findable))
    top_figures = [_top_figure(top_overlaps, rng)] if top_overlaps else []
    return {
        "summary": list(_summary_rows(figures, photos, list(findable))),
        "differences": [
            row for figure in (*figures, *top_figures) for row in _difference_rows(figure)
        ],
        "tops": [row for figure in top_figures for row in _top_rows(figure, top_overlaps)],
    }


def reference_run(measure: str) -> str:
    """The run from which differences are taken, unless another is chosen."""
    return MAIN_RUN if measure in MEASURES else OUTLINED_RUN


def _resamplings(photo_count: int, rng: np.random.Generator) -> Ints:
    """How often each photo is taken, shape (1 + resamplings, photos). Row 0 takes each once."""
    draws = rng.multinomial(photo_count, [1 / photo_count] * photo_count, BOOTSTRAP_SAMPLES)
    return np.vstack([np.ones(photo_count, int), draws])


def _ap_figures(
    measure: str,
    photos: Sequence[_PhotoScores],
    findable: Mapping[str, Bools],
    category_names: Sequence[str],
    rng: np.random.Generator,
) -> Iterator[_Figure]:
    """Each category's AP, and then the two means."""
    photos = [scores for scores in photos if any(measure in one.matches for one in scores.values())]
    if not photos:
        return
    sources = [name for name in findable if name in photos[0]]
    sources = [name for name in sources if measure in photos[0][name].matches]
    draws = _resamplings(len(photos), rng)
    aps = {}
    for source in sources:
        by_overlap = zip(*(scores[source].matches[measure] for scores in photos), strict=True)
        aps[source] = np.mean([average_precisions(matches, draws) for matches in by_overlap], 0)

    counts = np.array([scores[sources[0]].matches[measure][0].positive_counts for scores in photos])
    is_scored = counts.sum(axis=0) > 0
    groups = list(zip(category_names, np.diag(is_scored), strict=True))
    groups.append((MEAN_CATEGORY, is_scored & findable[MAIN_RUN]))
    groups.append((SHARED_MEAN, shared_categories([findable[name] for name in sources], is_scored)))
    for name, is_member in groups:
        if is_member.any():
            yield _Figure(
                measure=measure,
                category=name,
                category_names=list(compress(category_names, is_member)),
                photo_count=int(counts[:, is_member].any(axis=1).sum()),
                object_count=int(counts[:, is_member].sum()),
                values={
                    source: append_mean(aps[source][:, is_member])[:, -1]
                    for source in sources
                    if findable[source][is_member].all()
                },
            )


def _summary_rows(
    figures: Sequence[_Figure], photos: Sequence[_PhotoScores], sources: Sequence[str]
) -> Iterator[ResultRow]:
    for measure in MEASURE_NAMES:
        for source in sources:
            own_scores = [scores[source] for scores in photos if source in scores]
            costs = {
                "questions": _mean_if_known([scores.question_count for scores in own_scores]),
                "seconds": _mean_if_known([scores.seconds for scores in own_scores]),
            }
            for figure in figures:
                if figure.measure == measure and source in figure.values:
                    yield _ap_columns(figure, source) | costs | _extent_columns(figure)


def _ap_columns(figure: _Figure, source: str) -> ResultRow:
    values = figure.values[source]
    row: ResultRow = {"run": source, "measure": figure.measure, "category": figure.category}
    row |= zip(("ap", "low", "high"), figure.with_range(values), strict=True)
    difference_columns = ("less_ep", "less_ep_low", "less_ep_high")
    reference = figure.values.get(reference_run(figure.measure))
    if reference is None:
        return row | dict.fromkeys(difference_columns)
    return row | dict(zip(difference_columns, figure.with_range(values - reference), strict=True))


def _extent_columns(figure: _Figure) -> ResultRow:
    return {
        "photos": figure.photo_count,
        "objects": figure.object_count,
        "scored_on": ", ".join(figure.category_names),
    }


def _mean_if_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _difference_rows(figure: _Figure) -> Iterator[ResultRow]:
    for source, other in permutations(figure.values, 2):
        difference, low, high = figure.with_range(figure.values[source] - figure.values[other])
        yield {
            "run": source,
            "against": other,
            "measure": figure.measure,
            "category": figure.category,
            "difference": difference,
            "low": low,
            "high": high,
            "verdict": _verdict(low, high),
            "photos": figure.photo_count,
        }


def _verdict(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "too few photos"
    if low > 0:
        return "higher"
    return "lower" if high < 0 else "within noise"


def _top_overlaps(photos: Sequence[_PhotoScores], sources: Sequence[str]) -> dict[str, Floats]:
    """For each source that looks for the top, its overlap in each photo where that is labelled."""
    by_source = {}
    for source in sources:
        overlaps = [scores[source].top_overlap for scores in photos if source in scores]
        if known := [overlap for overlap in overlaps if overlap is not None]:
            by_source[source] = np.array(known)
    return by_source


def _top_figure(overlaps: Mapping[str, Floats], rng: np.random.Generator) -> _Figure:
    photo_count = len(next(iter(overlaps.values())))
    draws = _resamplings(photo_count, rng)
    return _Figure(
        measure=TOP_MEASURE,
        category=MEAN_CATEGORY,
        category_names=[],
        photo_count=photo_count,
        object_count=photo_count,
        values={source: draws @ values / photo_count for source, values in overlaps.items()},
    )


def _top_rows(figure: _Figure, overlaps: Mapping[str, Floats]) -> Iterator[ResultRow]:
    for source, values in figure.values.items():
        mean, low, high = figure.with_range(values)
        yield {
            "run": source,
            "mean": mean,
            "low": low,
            "high": high,
            "median": np.median(overlaps[source]),
            "share_good": np.mean(overlaps[source] >= GOOD_TOP_OVERLAP),
            "photos": figure.photo_count,
        }
