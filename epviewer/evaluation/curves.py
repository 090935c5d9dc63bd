"""One run's figures, step by step."""

from collections.abc import Sequence
from time import monotonic

import numpy as np

from epviewer.evaluation.measures import MEASURES, average_precisions, outcomes, with_mean
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.scene.examples import Example
from epviewer.scene.steps import Step

COLUMNS = "question_entropy", "max_entropy", "mean_entropy", "level", "agreement", *MEASURES


class Curves:
    """The entropies are from before the step. A figure that a step does not have is NaN."""

    def __init__(self, frame: Frame, example: Example | None) -> None:
        self.example, self._askable = example, annocells.askable(frame)
        self._rows = np.zeros((0, len(COLUMNS)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, column: str) -> Floats:
        return self._rows[:, COLUMNS.index(column)]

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
        row, cells = dict.fromkeys(COLUMNS, np.nan), step.answers.cells
        if len(cells):
            row["level"] = annocells.LEVELS[cells].mean()
        if len(cells) and before.belief:
            row["question_entropy"] = before.belief.entropies[cells].mean()
        if before.belief:
            bits = before.belief.entropies[self._askable]
            row |= {"max_entropy": bits.max(), "mean_entropy": bits.mean()}
        if step.insight:
            row["agreement"] = step.insight.agreement
        if self.example:
            for measure, judged in outcomes(self.example, step.detections).items():
                row[measure] = with_mean(average_precisions([judged]))[0, -1]
        return list(row.values())
