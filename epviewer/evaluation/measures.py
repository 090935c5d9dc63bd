"""Which detections of a photo are hits, and the average precision of many photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth

MEASURES = {"cell": matching.cell_overlap, "box": matching.box_overlap}
MEASURE_NAMES = {"cell": "cell AP", "box": "box AP50"}
DUPLICATE_IOU = 0.7  # the cell measure would reward a box that overlaps a better one this much
MAX_DETECTIONS = 100  # of a category in a photo


@dataclass(frozen=True, eq=False)
class MatchResults:
    """The detections of one photo that count."""

    categories: Ints
    scores: Floats
    hits: Bools
    positive_counts: Ints  # by category


def filter_scorable(examples: Sequence[GroundTruth]) -> list[GroundTruth]:
    """A category, or the table, that no photo has to score is taken as one that nobody labelled."""
    if not examples:
        return []
    present = np.zeros(len(examples[0].is_complete), bool)
    for example in examples:
        own = example.categories[~example.is_unscored]
        present[own] |= example.is_complete[own]
    has_tables = any(example.tables for example in examples)
    return [
        replace(e, is_complete=e.is_complete & present, tables=e.tables if has_tables else None)
        for e in examples
        if (e.is_complete & present).any()
    ]


def match_to_objects(example: GroundTruth, found: Detections, measure: str) -> tuple[Ints, Bools]:
    """The labelled object that each detection hits or -1, and whether the detection counts."""
    unit = example.frame.to_unit(found.boxes)
    ignored = example.is_unscored
    agreement = MEASURES[measure]
    objects = np.full(len(unit), -1)
    counted = np.zeros(len(unit), bool)
    for category in np.flatnonzero(example.is_complete).tolist():
        ours = _distinct(unit, found.scores, found.categories == category)
        objects[ours], counted[ours] = example.match_detections(
            category, unit[ours], agreement, ignored
        )
    return objects, counted


def match_by_measure(example: GroundTruth, found: Detections) -> dict[str, MatchResults]:
    """By measure."""
    sure = np.bincount(example.categories[~example.is_unscored], minlength=len(example.is_complete))
    judged = {name: match_to_objects(example, found, name) for name in MEASURES}
    return {
        name: MatchResults(
            found.categories[kept],
            found.scores[kept],
            objects[kept] >= 0,
            sure * example.is_complete,
        )
        for name, (objects, kept) in judged.items()
    }


def _distinct(unit: Floats, scores: Floats, among: Bools) -> Ints:
    """The best first."""
    rows = np.flatnonzero(among & (boxes.longest_side(unit) >= matching.MIN_DETECTION_SIDE))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    copies = boxes.iou(unit[rows, None], unit[None, rows]) >= DUPLICATE_IOU
    kept = np.ones(len(rows), bool)
    for number in range(len(rows)):
        kept[number] = not (copies[number, :number] & kept[:number]).any()
    return rows[kept][:MAX_DETECTIONS]


def pool_matches(photos: Sequence[MatchResults]) -> tuple[MatchResults, Ints]:
    """All in one, the best first with ties counting against it, and each detection's photo."""
    categories = np.concatenate([photo.categories for photo in photos])
    scores = np.concatenate([photo.scores for photo in photos])
    hits = np.concatenate([photo.hits for photo in photos])
    owners = np.repeat(np.arange(len(photos)), [len(photo.scores) for photo in photos])
    order = np.lexsort((hits, -scores))
    positives = np.sum([p.positive_counts for p in photos], axis=0)
    return MatchResults(categories[order], scores[order], hits[order], positives), owners[order]


def average_precisions(photos: Sequence[MatchResults], draws: Ints | None = None) -> Floats:
    """Shape (draws, categories), with NaN where a category has no object.

    A row of `draws` says how often each photo is taken. By default each is taken once.
    """
    draws = np.ones((1, len(photos)), int) if draws is None else draws
    every, owners = pool_matches(photos)
    positives = draws @ np.array([photo.positive_counts for photo in photos])
    areas = np.zeros(positives.shape)
    for category in range(positives.shape[1]):
        own = every.categories == category
        taken = draws[:, owners[own]]
        gained = taken * every.hits[own]
        precision = gained.cumsum(axis=1) / np.maximum(taken.cumsum(axis=1), 1)
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        areas[:, category] = (envelope * gained).sum(axis=1)
    return np.asarray(areas / np.where(positives > 0, positives, np.nan))


def append_mean(precisions: Floats) -> Floats:
    """A last column for the mean over the categories that have objects."""
    counts = np.isfinite(precisions).sum(axis=1)
    means = np.nansum(precisions, axis=1) / np.where(counts > 0, counts, np.nan)
    return np.column_stack([precisions, means])
