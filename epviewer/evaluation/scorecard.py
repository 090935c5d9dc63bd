"""One set of detections against one photo's labels, at any threshold."""

from dataclasses import dataclass

import numpy as np

from epviewer.evaluation.measures import verdicts
from epviewer.geometry.arrays import Bools, Floats
from epviewer.scene.detections import Detections
from epviewer.scene.examples import Example


@dataclass(frozen=True, eq=False)
class Tally:
    hits: Bools  # of the detections
    false_alarms: Bools
    misses: Bools  # of the labelled objects

    @property
    def precision(self) -> float:
        return _share(self.hits, self.false_alarms)

    @property
    def recall(self) -> float:
        return _share(self.hits, self.misses)


class Scorecard:
    """`categories` says which of them are looked at."""

    def __init__(self, example: Example, found: Detections, measure: str) -> None:
        self._example, self._found = example, found
        self._objects, self._counted = verdicts(example, found, measure)

    def at(self, threshold: float, categories: Bools) -> Tally:
        shown = (
            self._counted & categories[self._found.categories] & (self._found.scores >= threshold)
        )
        hits, misses = shown & (self._objects >= 0), self._wanted(categories)
        misses[self._objects[hits]] = False
        return Tally(hits, shown & ~hits, misses)

    def curve(self, categories: Bools) -> tuple[Floats, Floats]:
        """Recall and precision at each score, from the highest down, with the categories pooled."""
        rows = np.flatnonzero(self._counted & categories[self._found.categories])
        rows = rows[np.argsort(-self._found.scores[rows], kind="stable")]
        found = np.cumsum(self._objects[rows] >= 0)
        last_of_score = np.diff(self._found.scores[rows], append=-np.inf) < 0
        recalls = found / (self._wanted(categories).sum() or np.nan)
        return recalls[last_of_score], (found / np.arange(1, len(rows) + 1))[last_of_score]

    def _wanted(self, categories: Bools) -> Bools:
        example = self._example
        return np.asarray((categories & example.labelled)[example.categories] & ~example.unscored)


def _share(part: Bools, rest: Bools) -> float:
    return float(part.sum() / (part.sum() + rest.sum() or np.nan))
