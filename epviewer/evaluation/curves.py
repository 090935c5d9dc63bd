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

CURVE_COLUMNS = "question_entropy", "max_entropy", "mean_entropy", "level", "agreement", *MEASURES


class RunCurves:
    """The entropies are from before the step. A figure that a step does not have is NaN."""

    def __init__(self, frame: Frame, example: GroundTruth | None) -> None:
        self.example = example
        self._askable = annocells.overlaps_photo(frame)
        self._rows = np.zeros((0, len(CURVE_COLUMNS)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, column: str) -> Floats:
        return self._rows[:, CURVE_COLUMNS.index(column)]

    def extend(self, steps: Sequence[Step], seconds: float = np.inf) -> None:
        """As far as it gets in the time, and by one step at least."""
        started = monotonic()
        for number in range(len(self), len(steps)):
            self._rows = np.vstack(
                [self._rows, self._row(steps[max(number - 1, 0)], steps[number])]
            )
            if monotonic() - started > seconds:
                break

    def _row(self, before: Step, step: Step) -> list[float]:
        row = dict.fromkeys(CURVE_COLUMNS, np.nan)
        cells = step.answers.cells
        if len(cells):
            row["level"] = annocells.LEVELS[cells].mean()
        if len(cells) and before.belief:
            row["question_entropy"] = before.belief.entropies[cells].mean()
        if before.belief:
            bits = before.belief.entropies[self._askable]
            row |= {"max_entropy": bits.max(), "mean_entropy": bits.mean()}
        if step.diagnostics:
            row["agreement"] = step.diagnostics.chain_agreement
        if self.example:
            for measure, judged in match_by_measure(self.example, step.detections).items():
                row[measure] = append_mean(average_precisions([judged]))[0, -1]
        return list(row.values())
