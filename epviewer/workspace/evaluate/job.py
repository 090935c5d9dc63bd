"""An evaluation for the window. It lives in the worker, and sends back tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, groupby
from pathlib import Path
from time import monotonic

import numpy as np

from epviewer.evaluation.measures import match_by_measure
from epviewer.evaluation.tables import ResultRow, ResultTables, build_result_tables
from epviewer.evaluation.trials import (
    MAIN_RUN,
    PhotoTrial,
    StepMetrics,
    examples_to_score,
    plan_runs,
    run_trial,
)
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.external_results import ExternalResults
from epviewer.services.scoring import select_photos_to_score
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

TABLE_REBUILD_FACTOR = 10  # times as long as the tables last took, before they are made again
MAX_CURVE_POINTS = 120  # of a curve of precision against recall


@dataclass(frozen=True)
class EvaluationRequest:
    project: Path
    photos: Mapping[Path, str]  # those that may be scored, with their names
    settings: PursuitSettings
    all_methods: bool
    result_files: Sequence[ExternalResults]
    cache_folder: Path
    model_folder: Path  # the detector's folder
    split: str | None  # as for `epviewer evaluate`


@dataclass(frozen=True, eq=False)
class EvaluationStatus:
    tables: ResultTables | None
    done_count: int
    total_count: int
    problems: list[str]
    unscored_categories: list[str]  # categories
    notes: list[str]  # on the photos that are left out


class EvaluationJob:
    def __init__(
        self, detector: RecipeDetector, brief: EvaluationRequest, report: ProgressCallback
    ) -> None:
        from epviewer.services.datasets import read_dataset  # the window starts without it

        dataset = read_dataset(brief.project, None, report)
        listed = [photo for photo in dataset.photos if photo.path in brief.photos]
        chosen = select_photos_to_score(
            replace(dataset, photos=listed), brief.model_folder, brief.split
        )
        self._examples = examples_to_score(
            brief.project, chosen.photos, dataset.labels, detector.priors
        )
        self._detector = detector
        self._brief = brief
        self._problems = dataset.problems + chosen.problems
        self._notes = chosen.notes
        settings = brief.settings
        plan = plan_runs(detector.recipe, settings.questions, settings.seed, settings.prior)
        plan = {run: replace(own, rule=settings.rule) for run, own in plan.items()}
        plan[MAIN_RUN] = settings
        self._plan = plan if brief.all_methods else {MAIN_RUN: plan[MAIN_RUN]}
        self._trials: list[PhotoTrial] = []
        self._done = 0
        self._tabling = 0.0

    def advance(self, report: ProgressCallback) -> EvaluationStatus:
        """By one photo at least."""
        started = monotonic()
        total = len(self._examples)
        for example in self._examples[self._done :]:
            task = f"Evaluating photo {self._done + 1} of {total}"
            tick = partial(report, task, self._done, total)
            tick()
            name = self._brief.photos[example.path]
            cache = self._brief.cache_folder
            try:
                trial = run_trial(self._detector, name, example, self._plan, cache, tick)
                self._trials.append(replace(trial, result_entries={}))
            except UserError as error:
                self._problems.append(str(error))
            except OSError as error:
                self._problems.append(f"{error.filename or example.path}: {cause(error)}")
            self._done += 1
            if monotonic() - started > TABLE_REBUILD_FACTOR * self._tabling:
                break
        return self.status()

    def status(self) -> EvaluationStatus:
        started = monotonic()
        tables = None
        trials = self._trials
        problems = [*self._problems]
        for file in self._brief.result_files:
            try:
                trials = [self._with_file(trial, file) for trial in trials]
            except UserError as error:
                problems.append(f"{error}, so it is not scored")
        if trials:
            rng = np.random.default_rng(self._brief.settings.seed)
            tables = build_result_tables(trials, self._detector.category_names, rng)
            tables["precision_recall"] = _thinned(tables["precision_recall"])
            tables = {name: list(map(_plain, rows)) for name, rows in tables.items()}
        self._tabling = monotonic() - started
        scored = np.any([example.is_complete for example in self._examples], axis=0)
        unscored = list(compress(self._detector.category_names, ~scored))
        return EvaluationStatus(
            tables, self._done, len(self._examples), problems, unscored, self._notes
        )

    def _with_file(self, trial: PhotoTrial, file: ExternalResults) -> PhotoTrial:
        try:
            found = file.detections_for(
                trial.photo_name, trial.example.frame, self._detector.categories
            )
        except UserError as error:
            raise UserError(f"{trial.photo_name}: {error}") from error
        moment = StepMetrics(
            0, 0, match_by_measure(trial.example, found), np.zeros(0, int), None, None
        )
        name = file.path.name
        return replace(
            trial, runs=trial.runs | {str(file.path) if name in trial.runs else name: [moment]}
        )


def _thinned(rows: list[ResultRow]) -> list[ResultRow]:
    kept = []
    for _, group in groupby(rows, lambda row: (row["run"], row["measure"], row["category"])):
        curve = list(group)
        kept += [
            curve[n]
            for n in np.unique(np.linspace(0, len(curve) - 1, MAX_CURVE_POINTS).astype(int))
        ]
    return kept


def _plain(row: ResultRow) -> ResultRow:
    """NumPy's scalars take the window ten times as long to receive."""
    return {
        key: value.item() if isinstance(value, np.generic) else value for key, value in row.items()
    }
