"""One set of detections against one photo's labels, at any threshold."""

from dataclasses import dataclass

import numpy as np

from epviewer.evaluation.measures import match_to_objects
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth


@dataclass(frozen=True, eq=False)
class ThresholdMatches:
    hits: Bools  # of the detections
    false_alarms: Bools
    misses: Bools  # of the labelled objects

    @property
    def precision(self) -> float:
        return _share(self.hits, self.false_alarms)

    @property
    def recall(self) -> float:
        return _share(self.hits, self.misses)


class PhotoScorecard:
    """`categories` says which of them are looked at."""

    def __init__(self, example: GroundTruth, found: Detections, measure: str) -> None:
        self._example = example
        self._found = found
        self._objects, self._counted = match_to_objects(example, found, measure)

    def at_threshold(self, threshold: float, categories: Bools) -> ThresholdMatches:
        shown = (
            self._counted & categories[self._found.categories] & (self._found.scores >= threshold)
        )
        hits = shown & (self._objects >= 0)
        misses = self._wanted(categories)
        misses[self._objects[hits]] = False
        return ThresholdMatches(hits, shown & ~hits, misses)

    def precision_recall_curve(self, categories: Bools) -> tuple[Floats, Floats]:
        """Recall and precision at each score, from the highest down, with the categories pooled."""
        rows = np.flatnonzero(self._counted & categories[self._found.categories])
        rows = rows[np.argsort(-self._found.scores[rows], kind="stable")]
        found = np.cumsum(self._objects[rows] >= 0)
        last_of_score = np.diff(self._found.scores[rows], append=-np.inf) < 0
        recalls = found / (self._wanted(categories).sum() or np.nan)
        return recalls[last_of_score], (found / np.arange(1, len(rows) + 1))[last_of_score]

    def _wanted(self, categories: Bools) -> Bools:
        example = self._example
        return np.asarray(
            (categories & example.is_complete)[example.categories] & ~example.is_unscored
        )


def _share(part: Bools, rest: Bools) -> float:
    return float(part.sum() / (part.sum() + rest.sum() or np.nan))
