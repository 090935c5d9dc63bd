"""An evaluation for the window. It lives in the worker, and sends back tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, groupby
from pathlib import Path
from time import monotonic

import numpy as np

from epviewer.evaluation.measures import outcomes
from epviewer.evaluation.tables import Row, Tables, tables_of
from epviewer.evaluation.trials import (
    MAIN,
    Moment,
    Trial,
    examples_to_score,
    planned_runs,
    run_trial,
)
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.settings import Settings
from epviewer.scene.errors import UserError, cause
from epviewer.scene.outside import Results
from epviewer.scene.progress import Report
from epviewer.workspace.scoring import photos_to_score

PATIENCE = 10  # times as long as the tables last took, before they are made again
MOST_POINTS = 120  # of a curve of precision against recall


@dataclass(frozen=True)
class Brief:
    project: Path
    photos: Mapping[Path, str]  # those that may be scored, with their names
    settings: Settings
    every_method: bool
    files: Sequence[Results]
    cache: Path
    model: Path  # the detector's folder
    split: str | None  # as for `epviewer evaluate`


@dataclass(frozen=True, eq=False)
class Standing:
    tables: Tables | None
    done: int
    total: int
    problems: list[str]
    unscored: list[str]  # categories
    notes: list[str]  # on the photos that are left out


class Study:
    def __init__(self, detector: Detector, brief: Brief, report: Report) -> None:
        from epviewer.workspace.material import read_material  # the window starts without it

        dataset = read_material(brief.project, None, report)
        listed = [photo for photo in dataset.photos if photo.path in brief.photos]
        chosen = photos_to_score(replace(dataset, photos=listed), brief.model, brief.split)
        self._examples = examples_to_score(
            brief.project, chosen.photos, dataset.labels, detector.priors
        )
        self._detector = detector
        self._brief = brief
        self._problems = dataset.problems + chosen.problems
        self._notes = chosen.notes
        settings = brief.settings
        plan = planned_runs(detector.recipe, settings.questions, settings.seed, settings.prior)
        plan = {run: replace(own, rule=settings.rule) for run, own in plan.items()}
        plan[MAIN] = settings
        self._plan = plan if brief.every_method else {MAIN: plan[MAIN]}
        self._trials: list[Trial] = []
        self._done, self._tabling = 0, 0.0

    def go_on(self, report: Report) -> Standing:
        """By one photo at least."""
        started, total = monotonic(), len(self._examples)
        for example in self._examples[self._done :]:
            task = f"Evaluating photo {self._done + 1} of {total}"
            tick = partial(report, task, self._done, total)
            tick()
            name, cache = self._brief.photos[example.path], self._brief.cache
            try:
                trial = run_trial(self._detector, name, example, self._plan, cache, tick)
                self._trials.append(replace(trial, entries={}))
            except UserError as error:
                self._problems.append(str(error))
            except OSError as error:
                self._problems.append(f"{error.filename or example.path}: {cause(error)}")
            self._done += 1
            if monotonic() - started > PATIENCE * self._tabling:
                break
        return self.standing()

    def standing(self) -> Standing:
        started, tables, trials, problems = monotonic(), None, self._trials, [*self._problems]
        for file in self._brief.files:
            try:
                trials = [self._with_file(trial, file) for trial in trials]
            except UserError as error:
                problems.append(f"{error}, so it is not scored")
        if trials:
            rng = np.random.default_rng(self._brief.settings.seed)
            tables = tables_of(trials, self._detector.names, rng)
            tables["precision_recall"] = _thinned(tables["precision_recall"])
            tables = {name: list(map(_plain, rows)) for name, rows in tables.items()}
        self._tabling = monotonic() - started
        scored = np.any([example.labelled for example in self._examples], axis=0)
        unscored = list(compress(self._detector.names, ~scored))
        return Standing(tables, self._done, len(self._examples), problems, unscored, self._notes)

    def _with_file(self, trial: Trial, file: Results) -> Trial:
        try:
            found = file.of(trial.name, trial.example.frame, self._detector.categories)
        except UserError as error:
            raise UserError(f"{trial.name}: {error}") from error
        moment = Moment(0, 0, outcomes(trial.example, found), np.zeros(0, int), None, None)
        name = file.path.name
        return replace(
            trial, runs=trial.runs | {str(file.path) if name in trial.runs else name: [moment]}
        )


def _thinned(rows: list[Row]) -> list[Row]:
    kept = []
    for _, group in groupby(rows, lambda row: (row["run"], row["measure"], row["category"])):
        curve = list(group)
        kept += [
            curve[n] for n in np.unique(np.linspace(0, len(curve) - 1, MOST_POINTS).astype(int))
        ]
    return kept


def _plain(row: Row) -> Row:
    """NumPy's scalars take the window ten times as long to receive."""
    return {
        key: value.item() if isinstance(value, np.generic) else value for key, value in row.items()
    }
