"""The evaluation's tables. Each is a list of rows with the same columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from epviewer.evaluation.confusion import confusion_rows
from epviewer.evaluation.measures import (
    MEASURES,
    MatchResults,
    append_mean,
    average_precisions,
    pool_matches,
)
from epviewer.evaluation.rows import ResultRow, ResultTables
from epviewer.evaluation.sources import MAIN_RUN
from epviewer.evaluation.summary import MEAN_CATEGORY, build_summary_tables
from epviewer.evaluation.trials import PhotoTrial, StepMetrics
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools
from epviewer.records.detections import SCORE_THRESHOLD

TABLE_NAMES = (
    "summary",
    "differences",
    "tops",
    "precision_recall",
    "budgets",
    "progress",
    "steps",
    "confusion",
    "reliability",
    "calibration",
    "photos",
    "errors",
)
RELIABILITY_BINS = 10
MIN_CALIBRATION_SCORE = 0.3  # the calibration error is over the scores from this on


def build_result_tables(
    trials: Sequence[PhotoTrial],
    findable: Mapping[str, Bools],
    category_names: Sequence[str],
    rng: np.random.Generator,
) -> ResultTables:
    """Every table of `TABLE_NAMES` but the errors.

    `findable` has the categories of each source, by its name. `rng` is for the ranges.
    """
    scores = [trial.scores for trial in trials]
    reliability = list(_reliability_rows(trials))
    photo_rows = _photo_rows(trials, findable[MAIN_RUN])
    return build_summary_tables(scores, findable, category_names, rng) | {
        "precision_recall": list(_precision_recall_rows(trials, category_names)),
        "budgets": list(_budget_rows(trials, category_names)),
        "progress": list(_progress_rows(trials, findable[MAIN_RUN], category_names)),
        "steps": list(_step_rows(trials)),
        "confusion": confusion_rows(trials, category_names),
        "reliability": reliability,
        "calibration": list(_calibration_rows(reliability)),
        "photos": sorted(photo_rows, key=lambda row: -row["misses"] - row["false_alarms"]),
    }


def _final_matches(trials: Sequence[PhotoTrial]) -> Iterator[tuple[str, str, list[MatchResults]]]:
    """For each measure of boxes and each source: their names, and every photo's matches."""
    for measure in MEASURES:
        for source, scores in trials[0].scores.items():
            if measure in scores.matches:
                yield (
                    source,
                    measure,
                    [trial.scores[source].matches[measure][0] for trial in trials],
                )


def _curve_rows(
    matches: Sequence[MatchResults], category_names: Sequence[str]
) -> Iterator[ResultRow]:
    """Each category's curve: a row at each hit, which is where the interpolated one can turn."""
    pooled, _ = pool_matches(matches)
    for category in np.flatnonzero(pooled.positive_counts).tolist():
        in_category = pooled.categories == category
        scores = pooled.scores[in_category]
        for hit_count, rank in enumerate(np.flatnonzero(pooled.hits[in_category]), 1):
            yield {
                "category": category_names[category],
                "score": scores[rank],
                "recall": hit_count / pooled.positive_counts[category],
                "precision": hit_count / (rank + 1),
            }


def _precision_recall_rows(
    trials: Sequence[PhotoTrial], category_names: Sequence[str]
) -> Iterator[ResultRow]:
    for source, measure, matches in _final_matches(trials):
        for point in _curve_rows(matches, category_names):
            yield {"run": source, "measure": measure} | point


def _budget_rows(
    trials: Sequence[PhotoTrial], category_names: Sequence[str]
) -> Iterator[ResultRow]:
    """Each run's curves within 2, 4, 8 ... questions, and within the most that it asked."""
    for run in trials[0].runs:
        by_photo = [trial.runs[run] for trial in trials]
        most_questions = max(steps[-1].question_count for steps in by_photo)
        powers_of_two = {2**exponent for exponent in range(1, most_questions.bit_length())}
        for budget in sorted(powers_of_two | {most_questions}):
            at_budget = [_last_within(steps, budget) for steps in by_photo]
            for measure in MEASURES:
                matches = [metrics.matches[measure] for metrics in at_budget]
                aps = dict(zip(category_names, average_precisions(matches)[0], strict=True))
                for point in _curve_rows(matches, category_names):
                    curve = {"run": run, "measure": measure, "questions": budget}
                    yield curve | point | {"ap": aps[point["category"]]}


def _last_within(steps: Sequence[StepMetrics], budget: int) -> StepMetrics:
    return next(metrics for metrics in reversed(steps) if metrics.question_count <= budget)


def _progress_rows(
    trials: Sequence[PhotoTrial], can_find: Bools, category_names: Sequence[str]
) -> Iterator[ResultRow]:
    """Average precision after each step. A photo whose run has ended counts as it was then."""
    column_names = [*compress(category_names, can_find), MEAN_CATEGORY]
    for run in trials[0].runs:
        by_photo = [trial.runs[run] for trial in trials]
        for step in range(max(map(len, by_photo))):
            at_step = [steps[min(step, len(steps) - 1)] for steps in by_photo]
            for measure in MEASURES:
                matches = [metrics.matches[measure] for metrics in at_step]
                aps = append_mean(average_precisions(matches)[:, can_find])[0]
                for column in np.flatnonzero(np.isfinite(aps)):
                    yield {
                        "run": run,
                        "measure": measure,
                        "category": column_names[column],
                        "step": step,
                        "questions": np.mean([metrics.question_count for metrics in at_step]),
                        "seconds": np.mean([metrics.seconds for metrics in at_step]),
                        "ap": aps[column],
                    }


def _step_rows(trials: Sequence[PhotoTrial]) -> Iterator[ResultRow]:
    """The entropies and levels of each step's questions, as means over the photos that took it."""
    for run in trials[0].runs:
        by_photo = [trial.runs[run] for trial in trials]
        for step in range(1, max(map(len, by_photo))):
            at_step = [steps[step] for steps in by_photo if step < len(steps)]
            entropies = [metrics.entropies for metrics in at_step if metrics.entropies]
            if not entropies:
                continue
            chosen_entropy, max_entropy, mean_entropy = np.mean(entropies, axis=0)
            gains = [metrics.gains.sum() for metrics in at_step if metrics.gains is not None]
            row = {
                "run": run,
                "step": step,
                "photos": len(at_step),
                "expected_gain": np.mean(gains) if gains else None,
                "chosen_entropy": chosen_entropy,
                "max_entropy": max_entropy,
                "mean_entropy": mean_entropy,
            }
            levels = np.concatenate([metrics.levels for metrics in at_step])
            fractions = np.bincount(levels, minlength=annocells.LEVEL_COUNT) / len(levels)
            for level, fraction in enumerate(fractions):
                row[f"level_{level}"] = fraction
            yield row


def _reliability_rows(trials: Sequence[PhotoTrial]) -> Iterator[ResultRow]:
    """For each bin of scores, how often its detections are right."""
    for source, measure, matches in _final_matches(trials):
        pooled, _ = pool_matches(matches)
        bins = np.minimum(pooled.scores * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
        for bin_index in np.unique(bins):
            in_bin = bins == bin_index
            yield {
                "run": source,
                "measure": measure,
                "from_score": bin_index / RELIABILITY_BINS,
                "detections": in_bin.sum(),
                "mean_score": pooled.scores[in_bin].mean(),
                "share_right": pooled.hits[in_bin].mean(),
            }


def _calibration_rows(reliability: Sequence[ResultRow]) -> Iterator[ResultRow]:
    """Each run's expected calibration error: how far its scores are from how often it is right."""
    bins_by_run: dict[tuple[str, str], list[ResultRow]] = {}
    for row in reliability:
        if row["from_score"] >= MIN_CALIBRATION_SCORE:
            bins_by_run.setdefault((row["run"], row["measure"]), []).append(row)
    for (run, measure), bins in bins_by_run.items():
        counts = [row["detections"] for row in bins]
        gaps = [abs(row["mean_score"] - row["share_right"]) for row in bins]
        error = np.average(gaps, weights=counts)
        yield {"run": run, "measure": measure, "detections": sum(counts), "error": error}


def _photo_rows(trials: Sequence[PhotoTrial], can_find: Bools) -> Iterator[ResultRow]:
    """The main run's errors in each photo, by the box measure, among the detections shown."""
    for trial in trials:
        last_step = trial.runs[MAIN_RUN][-1]
        matches = last_step.matches["box"]
        hits = matches.hits[matches.scores >= SCORE_THRESHOLD]
        yield {
            "photo": trial.photo_name,
            "questions": last_step.question_count,
            "hits": hits.sum(),
            "false_alarms": (~hits).sum(),
            "misses": matches.positive_counts[can_find].sum() - hits.sum(),
            "disagreements": trial.disagreements,
        }
