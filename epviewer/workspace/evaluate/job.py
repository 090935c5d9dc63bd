"""An evaluation for the window. It lives in the worker, and sends back tables."""

from dataclasses import dataclass
from itertools import compress, groupby
from operator import itemgetter
from time import monotonic

import numpy as np

from epviewer.evaluation.errors import DetectionError
from epviewer.evaluation.rows import ResultRow, ResultTables
from epviewer.evaluation.sources import Source
from epviewer.pursuit.detector import RecipeDetector
from epviewer.services.scoring_request import ScoringRequest
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

TABLE_REBUILD_FACTOR = 10  # times as long as the tables last took, before they are made again
MAX_CURVE_POINTS = 300  # of a curve of precision against recall
# For each table of such curves, the columns that tell one from another.
CURVE_COLUMNS = {
    "precision_recall": ("run", "measure", "category"),
    "budgets": ("run", "measure", "category", "questions"),
}


@dataclass(frozen=True, eq=False)
class EvaluationStatus:
    """The results of an evaluation so far."""

    tables: ResultTables | None  # all but the errors
    sources: list[Source]
    category_names: list[str]
    findable: dict[str, list[str]]  # by each source's name, the categories that it has
    done_count: int
    total_count: int
    problems: list[str]
    unscored_categories: list[str]  # those that no photo has complete labels for
    notes: list[str]  # on the photos that are left out
    new_errors: list[DetectionError]  # those that the window did not have


class EvaluationJob:
    """Scores the photos a few at a time, so that the window can show results as they grow."""

    def __init__(
        self, detector: RecipeDetector, request: ScoringRequest, on_progress: ProgressCallback
    ) -> None:
        # The window starts without these.
        from epviewer.services.scoring import Scoring
        from epviewer.services.scoring_inputs import read_scoring_inputs

        inputs = read_scoring_inputs(request, detector.priors, on_progress)
        self._scoring = Scoring(detector, request, inputs)
        is_scored = np.any([task.ground_truth.is_complete for task in inputs.tasks], axis=0)
        self._category_names = list(detector.category_names)
        self._unscored_categories = list(compress(detector.category_names, ~is_scored))
        self._errors: list[DetectionError] = []
        self._table_seconds = 0.0  # how long the tables last took to build

    def advance(self, known_error_count: int, on_progress: ProgressCallback) -> EvaluationStatus:
        """Score one more photo, or as many as make it worth building the tables again."""
        deadline = monotonic() + TABLE_REBUILD_FACTOR * self._table_seconds
        while not self._scoring.is_finished:
            try:
                self._errors += self._scoring.score_next(on_progress).errors
            except OSError as error:
                raise UserError(f"{error.filename or 'the cache'}: {cause(error)}") from error
            if monotonic() >= deadline:
                break
        return self.status(known_error_count)

    def status(self, known_error_count: int) -> EvaluationStatus:
        """Build the tables from the photos that are scored so far."""
        started = monotonic()
        scoring = self._scoring
        tables = scoring.build_tables()
        if tables:
            for name, columns in CURVE_COLUMNS.items():
                tables[name] = _thin_curves(tables[name], columns)
            tables = {name: list(map(_with_python_scalars, rows)) for name, rows in tables.items()}
        self._table_seconds = monotonic() - started
        return EvaluationStatus(
            tables=tables,
            sources=scoring.sources,
            category_names=self._category_names,
            findable=scoring.findable_names(),
            done_count=scoring.done_count,
            total_count=len(scoring.inputs.tasks),
            problems=[*scoring.problems],
            unscored_categories=self._unscored_categories,
            notes=scoring.inputs.notes,
            new_errors=self._errors[known_error_count:],
        )


def _thin_curves(rows: list[ResultRow], curve_columns: tuple[str, ...]) -> list[ResultRow]:
    """The corners of each interpolated curve of precision against recall, up to a limit."""
    thinned = []
    for _, group in groupby(rows, itemgetter(*curve_columns)):
        curve = list(group)
        envelope = np.maximum.accumulate([row["precision"] for row in reversed(curve)])[::-1]
        corners = np.flatnonzero(np.diff(envelope, append=-1) < 0)
        kept = np.unique(np.linspace(0, len(corners) - 1, MAX_CURVE_POINTS).round().astype(int))
        thinned += [curve[index] for index in corners[kept]]
    return thinned


def _with_python_scalars(row: ResultRow) -> ResultRow:
    """NumPy's scalars take the window ten times as long to receive."""
    return {
        key: value.item() if isinstance(value, np.generic) else value for key, value in row.items()
    }
