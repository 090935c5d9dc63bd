"""The evaluation's tables. Each is a list of rows with the same columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from epviewer.evaluation.confusion import confusion_rows
from epviewer.evaluation.measures import (
    MEASURES,
    MatchResults,
    append_mean,
    average_precisions,
    pool_matches,
)
from epviewer.evaluation.trials import MAIN_RUN, PhotoTrial
from epviewer.geometry import annocells
from epviewer.records.detections import SCORE_THRESHOLD

ResultRow = dict[str, Any]
ResultTables = dict[str, list[ResultRow]]

TABLE_NAMES = (
    "summary",
    "precision_recall",
    "progress",
    "steps",
    "confusion",
    "reliability",
    "calibration",
    "photos",
)
PLOT_NAMES = (
    "precision_recall",
    "progress",
    "entropy",
    "levels",
    "confusion",
    "reliability",
    "intervals",
)
MEAN_CATEGORY = "mean"
BOOTSTRAP_SAMPLES = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)
RELIABILITY_BINS = 10
MIN_CALIBRATION_SCORE = 0.3  # the calibration error is over the scores from this on


def build_result_tables(
    trials: Sequence[PhotoTrial], category_names: Sequence[str], rng: np.random.Generator
) -> ResultTables:
    """Every table of an evaluation, in the order of `TABLE_NAMES`. `rng` is for the bootstrap."""
    reliability = list(_reliability_rows(trials))
    worst_first = sorted(_photo_rows(trials), key=lambda row: -row["misses"] - row["false_alarms"])
    return {
        "summary": list(_summary_rows(trials, category_names, rng)),
        "precision_recall": list(_precision_recall_rows(trials, category_names)),
        "progress": list(_progress_rows(trials, category_names)),
        "steps": list(_step_rows(trials)),
        "confusion": confusion_rows(trials, category_names),
        "reliability": reliability,
        "calibration": list(_calibration_rows(reliability)),
        "photos": worst_first,
    }


def _final_matches(trials: Sequence[PhotoTrial], run: str, measure: str) -> list[MatchResults]:
    return [trial.runs[run][-1].matches[measure] for trial in trials]


def _summary_rows(
    trials: Sequence[PhotoTrial], category_names: Sequence[str], rng: np.random.Generator
) -> Iterator[ResultRow]:
    """Each run's average precision and its difference from the main run's, with 95% intervals.

    Every run has the same resamplings of the photos, so the differences are paired.
    """
    photo_count = len(trials)
    resamplings = rng.multinomial(photo_count, [1 / photo_count] * photo_count, BOOTSTRAP_SAMPLES)
    draws = np.vstack([np.ones(photo_count, int), resamplings])  # row 0 is the photos as they are
    column_names = [*category_names, MEAN_CATEGORY]
    for measure in MEASURES:
        main_aps = append_mean(average_precisions(_final_matches(trials, MAIN_RUN, measure), draws))
        for run in trials[0].runs:
            run_aps = append_mean(average_precisions(_final_matches(trials, run, measure), draws))
            last_steps = [trial.runs[run][-1] for trial in trials]
            for column in np.flatnonzero(np.isfinite(run_aps[0])):
                aps = run_aps[:, column]
                differences = aps - main_aps[:, column]
                low, high = np.nanpercentile(aps, INTERVAL_PERCENTILES)
                difference_low, difference_high = np.nanpercentile(
                    differences, INTERVAL_PERCENTILES
                )
                yield {
                    "run": run,
                    "measure": measure,
                    "category": column_names[column],
                    "ap": aps[0],
                    "low": low,
                    "high": high,
                    "less_ep": differences[0],
                    "less_ep_low": difference_low,
                    "less_ep_high": difference_high,
                    "questions": np.mean([metrics.question_count for metrics in last_steps]),
                    "seconds": np.mean([metrics.seconds for metrics in last_steps]),
                }


def _precision_recall_rows(
    trials: Sequence[PhotoTrial], category_names: Sequence[str]
) -> Iterator[ResultRow]:
    """A row at each hit, which is where the interpolated curve can turn."""
    for measure in MEASURES:
        for run in trials[0].runs:
            pooled, _ = pool_matches(_final_matches(trials, run, measure))
            for category in np.flatnonzero(pooled.positive_counts).tolist():
                in_category = pooled.categories == category
                scores = pooled.scores[in_category]
                for hit_count, rank in enumerate(np.flatnonzero(pooled.hits[in_category]), 1):
                    yield {
                        "run": run,
                        "measure": measure,
                        "category": category_names[category],
                        "score": scores[rank],
                        "recall": hit_count / pooled.positive_counts[category],
                        "precision": hit_count / (rank + 1),
                    }


def _progress_rows(
    trials: Sequence[PhotoTrial], category_names: Sequence[str]
) -> Iterator[ResultRow]:
    """Average precision after each step. A photo whose run has ended counts as it was then."""
    column_names = [*category_names, MEAN_CATEGORY]
    for run in trials[0].runs:
        by_photo = [trial.runs[run] for trial in trials]
        for step in range(max(map(len, by_photo))):
            at_step = [steps[min(step, len(steps) - 1)] for steps in by_photo]
            for measure in MEASURES:
                matches = [metrics.matches[measure] for metrics in at_step]
                aps = append_mean(average_precisions(matches))[0]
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
    for measure in MEASURES:
        for run in trials[0].runs:
            pooled, _ = pool_matches(_final_matches(trials, run, measure))
            bins = np.minimum(pooled.scores * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
            for bin_index in np.unique(bins):
                in_bin = bins == bin_index
                yield {
                    "run": run,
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


def _photo_rows(trials: Sequence[PhotoTrial]) -> Iterator[ResultRow]:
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
            "misses": matches.positive_counts.sum() - hits.sum(),
            "disagreements": trial.disagreements,
        }
