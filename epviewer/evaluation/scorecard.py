"""One set of detections against one photo's labels, at any threshold."""

from dataclasses import dataclass

import numpy as np

from epviewer.evaluation.measures import match_to_objects
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth


@dataclass(frozen=True, eq=False)
class ThresholdMatches:
    """What is right and wrong among the detections from some score up."""

    hits: Bools  # (detections,)
    false_alarms: Bools  # (detections,)
    misses: Bools  # (labelled objects,)

    @property
    def precision(self) -> float:
        """NaN if there is no detection."""
        return _fraction(self.hits, self.false_alarms)

    @property
    def recall(self) -> float:
        """NaN if there is no object to find."""
        return _fraction(self.hits, self.misses)


class PhotoScorecard:
    """Detections that are matched once, and can then be read at any threshold.

    In each method, `categories` is a mask of those to include.
    """

    def __init__(self, ground_truth: GroundTruth, detections: Detections, measure: str) -> None:
        self._ground_truth = ground_truth
        self._detections = detections
        self._hit_objects, self._is_counted = match_to_objects(ground_truth, detections, measure)

    def at_threshold(self, threshold: float, categories: Bools) -> ThresholdMatches:
        """The hits, false alarms and misses of the detections that score `threshold` or more."""
        is_shown = self._included(categories) & (self._detections.scores >= threshold)
        hits = is_shown & (self._hit_objects >= 0)
        misses = self._objects_to_find(categories)
        misses[self._hit_objects[hits]] = False
        return ThresholdMatches(hits=hits, false_alarms=is_shown & ~hits, misses=misses)

    def precision_recall_curve(self, categories: Bools) -> tuple[Floats, Floats]:
        """Recall and precision at each score, from the highest down, with the categories pooled."""
        scores = self._detections.scores
        rows = np.flatnonzero(self._included(categories))
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        hit_counts = np.cumsum(self._hit_objects[rows] >= 0)
        recalls = hit_counts / (self._objects_to_find(categories).sum() or np.nan)
        precisions = hit_counts / np.arange(1, len(rows) + 1)
        is_last_of_score = np.diff(scores[rows], append=-np.inf) < 0
        return recalls[is_last_of_score], precisions[is_last_of_score]

    def _included(self, categories: Bools) -> Bools:
        """Which detections count and are of these categories."""
        return self._is_counted & categories[self._detections.categories]

    def _objects_to_find(self, categories: Bools) -> Bools:
        ground_truth = self._ground_truth
        is_scored_category = categories & ground_truth.is_complete
        return np.asarray(is_scored_category[ground_truth.categories] & ~ground_truth.is_unscored)


def _fraction(part: Bools, rest: Bools) -> float:
    total = part.sum() + rest.sum()
    return float(part.sum() / total) if total else np.nan
