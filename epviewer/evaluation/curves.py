"""One run's figures, step by step."""

from collections.abc import Sequence
from time import monotonic

import numpy as np

from epviewer.evaluation.measures import MEASURES, append_mean, average_precisions, match_by_measure
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.steps import Step

CURVE_COLUMNS = (
    "information",
    "runner_up_information",
    "question_entropy",
    "max_entropy",
    "mean_entropy",
    "level",
    "agreement",
    *MEASURES,
)


class RunCurves:
    """A run's figures, with a row a step. `curves[column]` is one of the `CURVE_COLUMNS`.

    The entropies are from before the step. A figure that a step does not have is NaN, as are the
    average precisions of a photo with no labels.
    """

    def __init__(self, frame: Frame, ground_truth: GroundTruth | None) -> None:
        self.ground_truth = ground_truth
        self._askable = annocells.overlaps_photo(frame)
        self._rows = np.zeros((0, len(CURVE_COLUMNS)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, column: str) -> Floats:
        return self._rows[:, CURVE_COLUMNS.index(column)]

    def extend(self, steps: Sequence[Step], seconds: float = np.inf) -> None:
        """Add rows for the new steps: as many as there is time for, and one at least."""
        started = monotonic()
        for number in range(len(self), len(steps)):
            previous_step = steps[max(number - 1, 0)]
            self._rows = np.vstack([self._rows, self._row(previous_step, steps[number])])
            if monotonic() - started > seconds:
                break

    def _row(self, previous_step: Step, step: Step) -> list[float]:
        row = dict.fromkeys(CURVE_COLUMNS, np.nan)
        cells = step.answers.cells
        if len(cells):
            row["level"] = annocells.LEVELS[cells].mean()
        if previous_step.belief:
            entropies = previous_step.belief.entropies
            row["max_entropy"] = entropies[self._askable].max()
            row["mean_entropy"] = entropies[self._askable].mean()
            if len(cells):
                row["question_entropy"] = entropies[cells].mean()
        if step.ranking and not step.ranking.is_by_entropy:
            row["information"] = step.ranking.scores.sum()
            row["runner_up_information"] = step.ranking.runner_up_scores[0].max(initial=0)
        if step.diagnostics:
            row["agreement"] = step.diagnostics.chain_agreement
        if self.ground_truth:
            for measure, matches in match_by_measure(self.ground_truth, step.detections).items():
                row[measure] = append_mean(average_precisions([matches]))[0, -1]
        return list(row.values())
