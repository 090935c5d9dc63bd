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
    """What to score, and with which settings."""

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
    """The results of an evaluation so far."""

    tables: ResultTables | None
    done_count: int
    total_count: int
    problems: list[str]
    unscored_categories: list[str]  # those that no photo has complete labels for
    notes: list[str]  # on the photos that are left out


class EvaluationJob:
    """Scores the photos a few at a time, so that the window can show results as they grow."""

    def __init__(
        self, detector: RecipeDetector, request: EvaluationRequest, on_progress: ProgressCallback
    ) -> None:
        from epviewer.services.datasets import read_dataset  # the window starts without it

        dataset = read_dataset(request.project, None, on_progress)
        listed_photos = [photo for photo in dataset.photos if photo.path in request.photos]
        selection = select_photos_to_score(
            replace(dataset, photos=listed_photos), request.model_folder, request.split
        )
        self._ground_truths = examples_to_score(
            request.project, selection.photos, dataset.labels, detector.priors
        )
        self._detector = detector
        self._request = request
        self._problems = dataset.problems + selection.problems
        self._notes = selection.notes
        settings = request.settings
        plan = plan_runs(detector.recipe, settings.questions, settings.seed, settings.prior)
        plan = {
            run: replace(run_settings, rule=settings.rule) for run, run_settings in plan.items()
        }
        plan[MAIN_RUN] = replace(settings, boxes_only=True)
        self._plan = plan if request.all_methods else {MAIN_RUN: plan[MAIN_RUN]}
        self._trials: list[PhotoTrial] = []
        self._done_count = 0
        self._table_seconds = 0.0  # how long the tables last took to build

    def advance(self, on_progress: ProgressCallback) -> EvaluationStatus:
        """Score one more photo, or as many as make it worth building the tables again."""
        started = monotonic()
        total = len(self._ground_truths)
        for ground_truth in self._ground_truths[self._done_count :]:
            task = f"Evaluating photo {self._done_count + 1} of {total}"
            on_step = partial(on_progress, task, self._done_count, total)
            on_step()
            name = self._request.photos[ground_truth.path]
            cache_folder = self._request.cache_folder
            try:
                trial = run_trial(
                    self._detector, name, ground_truth, self._plan, cache_folder, on_step
                )
                self._trials.append(replace(trial, result_entries={}))
            except UserError as error:
                self._problems.append(str(error))
            except OSError as error:
                self._problems.append(f"{error.filename or ground_truth.path}: {cause(error)}")
            self._done_count += 1
            if monotonic() - started > TABLE_REBUILD_FACTOR * self._table_seconds:
                break
        return self.status()

    def status(self) -> EvaluationStatus:
        """Build the tables from the photos that are scored so far."""
        started = monotonic()
        tables = None
        trials = self._trials
        problems = [*self._problems]
        for file in self._request.result_files:
            try:
                trials = [self._with_result_file(trial, file) for trial in trials]
            except UserError as error:
                problems.append(f"{error}, so it is not scored")
        if trials:
            rng = np.random.default_rng(self._request.settings.seed)
            tables = build_result_tables(trials, self._detector.category_names, rng)
            tables["precision_recall"] = _thin_curves(tables["precision_recall"])
            tables = {name: list(map(_with_python_scalars, rows)) for name, rows in tables.items()}
        self._table_seconds = monotonic() - started
        is_scored = np.any([truth.is_complete for truth in self._ground_truths], axis=0)
        return EvaluationStatus(
            tables=tables,
            done_count=self._done_count,
            total_count=len(self._ground_truths),
            problems=problems,
            unscored_categories=list(compress(self._detector.category_names, ~is_scored)),
            notes=self._notes,
        )

    def _with_result_file(self, trial: PhotoTrial, file: ExternalResults) -> PhotoTrial:
        """The trial with a file's detections as one more run, of a single step."""
        try:
            detections = file.detections_for(
                trial.photo_name, trial.example.frame, self._detector.categories
            )
        except UserError as error:
            raise UserError(f"{trial.photo_name}: {error}") from error
        step_metrics = StepMetrics(
            question_count=0,
            seconds=0,
            matches=match_by_measure(trial.example, detections),
            levels=np.zeros(0, int),
            gains=None,
            entropies=None,
        )
        run_name = str(file.path) if file.path.name in trial.runs else file.path.name
        return replace(trial, runs=trial.runs | {run_name: [step_metrics]})


def _thin_curves(rows: list[ResultRow]) -> list[ResultRow]:
    """At most MAX_CURVE_POINTS evenly spaced rows of each curve of precision against recall."""
    thinned = []
    for _, group in groupby(rows, lambda row: (row["run"], row["measure"], row["category"])):
        curve = list(group)
        indices = np.unique(np.linspace(0, len(curve) - 1, MAX_CURVE_POINTS).astype(int))
        thinned += [curve[index] for index in indices]
    return thinned


def _with_python_scalars(row: ResultRow) -> ResultRow:
    """NumPy's scalars take the window ten times as long to receive."""
    return {
        key: value.item() if isinstance(value, np.generic) else value for key, value in row.items()
    }
