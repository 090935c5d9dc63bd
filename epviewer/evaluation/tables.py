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
    *("summary", "precision_recall", "progress", "steps"),
    *("confusion", "reliability", "calibration", "photos"),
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
RELIABILITY_BINS = 10
MIN_CALIBRATION_SCORE = 0.3  # the calibration error is over the scores from this on


def build_result_tables(
    trials: Sequence[PhotoTrial], names: Sequence[str], rng: np.random.Generator
) -> ResultTables:
    reliability = list(_reliability(trials))
    rows = (
        _summary(trials, names, rng),
        _precision_recall(trials, names),
        _progress(trials, names),
        _steps(trials),
        confusion_rows(trials, names),
        reliability,
        _calibration(reliability),
        sorted(_photos(trials), key=lambda row: -row["misses"] - row["false_alarms"]),
    )
    return dict(zip(TABLE_NAMES, map(list, rows), strict=True))


def _final(trials: Sequence[PhotoTrial], run: str, measure: str) -> list[MatchResults]:
    return [trial.runs[run][-1].matches[measure] for trial in trials]


def _summary(
    trials: Sequence[PhotoTrial], names: Sequence[str], rng: np.random.Generator
) -> Iterator[ResultRow]:
    """Every run has the same resamplings of the photos, so the differences are paired."""
    count = len(trials)
    draws = np.vstack(
        [np.ones(count, int), rng.multinomial(count, [1 / count] * count, BOOTSTRAP_SAMPLES)]
    )
    for measure in MEASURES:
        main = append_mean(average_precisions(_final(trials, MAIN_RUN, measure), draws))
        for run in trials[0].runs:
            own = append_mean(average_precisions(_final(trials, run, measure), draws))
            last = [trial.runs[run][-1] for trial in trials]
            for column in np.flatnonzero(np.isfinite(own[0])):
                precision = own[:, column]
                gap = own[:, column] - main[:, column]
                low, high = np.nanpercentile([precision, gap], [2.5, 97.5], axis=1)
                yield {
                    "run": run,
                    "measure": measure,
                    "category": [*names, MEAN_CATEGORY][column],
                    "ap": precision[0],
                    "low": low[0],
                    "high": high[0],
                    "less_ep": gap[0],
                    "less_ep_low": low[1],
                    "less_ep_high": high[1],
                    "questions": np.mean([moment.question_count for moment in last]),
                    "seconds": np.mean([moment.seconds for moment in last]),
                }


def _precision_recall(trials: Sequence[PhotoTrial], names: Sequence[str]) -> Iterator[ResultRow]:
    """A row at each hit, which is where the interpolated curve can turn."""
    for measure in MEASURES:
        for run in trials[0].runs:
            every = pool_matches(_final(trials, run, measure))[0]
            for category in np.flatnonzero(every.positive_counts).tolist():
                own = every.categories == category
                for found, rank in enumerate(np.flatnonzero(every.hits[own]), 1):
                    yield {
                        "run": run,
                        "measure": measure,
                        "category": names[category],
                        "score": every.scores[own][rank],
                        "recall": found / every.positive_counts[category],
                        "precision": found / (rank + 1),
                    }


def _progress(trials: Sequence[PhotoTrial], names: Sequence[str]) -> Iterator[ResultRow]:
    """A photo whose run has ended counts as it was at its end."""
    for run in trials[0].runs:
        for step in range(max(len(trial.runs[run]) for trial in trials)):
            now = [trial.runs[run][: step + 1][-1] for trial in trials]
            for measure in MEASURES:
                precisions = append_mean(average_precisions([m.matches[measure] for m in now]))[0]
                for column in np.flatnonzero(np.isfinite(precisions)):
                    yield {
                        "run": run,
                        "measure": measure,
                        "category": [*names, MEAN_CATEGORY][column],
                        "step": step,
                        "questions": np.mean([moment.question_count for moment in now]),
                        "seconds": np.mean([moment.seconds for moment in now]),
                        "ap": precisions[column],
                    }


def _steps(trials: Sequence[PhotoTrial]) -> Iterator[ResultRow]:
    """Means over the photos that took the step."""
    for run in trials[0].runs:
        for step in range(1, max(len(trial.runs[run]) for trial in trials)):
            now = [trial.runs[run][step] for trial in trials if step < len(trial.runs[run])]
            if entropies := [moment.entropies for moment in now if moment.entropies]:
                levels = np.concatenate([moment.levels for moment in now])
                shares = np.bincount(levels, minlength=annocells.LEVEL_COUNT) / len(levels)
                gains = [moment.gains.sum() for moment in now if moment.gains is not None]
                chosen, greatest, mean = np.mean(entropies, axis=0)
                yield {
                    "run": run,
                    "step": step,
                    "photos": len(now),
                    "expected_gain": np.mean(gains) if gains else None,
                    "chosen_entropy": chosen,
                    "max_entropy": greatest,
                    "mean_entropy": mean,
                } | {f"level_{level}": share for level, share in enumerate(shares)}


def _reliability(trials: Sequence[PhotoTrial]) -> Iterator[ResultRow]:
    for measure in MEASURES:
        for run in trials[0].runs:
            every = pool_matches(_final(trials, run, measure))[0]
            bins = np.minimum(every.scores * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
            for number in np.unique(bins):
                yield {
                    "run": run,
                    "measure": measure,
                    "from_score": number / RELIABILITY_BINS,
                    "detections": (bins == number).sum(),
                    "mean_score": every.scores[bins == number].mean(),
                    "share_right": every.hits[bins == number].mean(),
                }


def _calibration(reliability: Sequence[ResultRow]) -> Iterator[ResultRow]:
    rows = [row for row in reliability if row["from_score"] >= MIN_CALIBRATION_SCORE]
    for run, measure in dict.fromkeys((row["run"], row["measure"]) for row in rows):
        own = [row for row in rows if (row["run"], row["measure"]) == (run, measure)]
        counts = [row["detections"] for row in own]
        gaps = [abs(row["mean_score"] - row["share_right"]) for row in own]
        error = np.average(gaps, weights=counts)
        yield {"run": run, "measure": measure, "detections": sum(counts), "error": error}


def _photos(trials: Sequence[PhotoTrial]) -> Iterator[ResultRow]:
    """Of the main run, by the box measure, at the score from which detections are shown."""
    for trial in trials:
        last = trial.runs[MAIN_RUN][-1]
        judged = last.matches["box"]
        hits = judged.hits[judged.scores >= SCORE_THRESHOLD]
        yield {
            "photo": trial.photo_name,
            "questions": last.question_count,
            "hits": hits.sum(),
            "false_alarms": (~hits).sum(),
            "misses": judged.positive_counts.sum() - hits.sum(),
            "disagreements": trial.disagreements,
        }
