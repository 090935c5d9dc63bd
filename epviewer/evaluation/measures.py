"""Which detections of a photo are hits, and the average precision of many photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.scene.detections import Detections
from epviewer.scene.examples import Example

MEASURES = {"cell": matching.cell_agreement, "box": matching.box_agreement}
MEASURE_NAMES = {"cell": "cell AP", "box": "box AP50"}
COPY = 0.7  # the cell measure would reward a box that overlaps a better one this much
MOST_DETECTIONS = 100  # of a category in a photo


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The detections of one photo that count."""

    categories: Ints
    scores: Floats
    hits: Bools
    positives: Ints  # by category


def scorable(examples: Sequence[Example]) -> list[Example]:
    """A category, or the table, that no photo has to score is taken as one that nobody labelled."""
    if not examples:
        return []
    present = np.zeros(len(examples[0].labelled), bool)
    for example in examples:
        own = example.categories[~example.unscored]
        present[own] |= example.labelled[own]
    has_tables = any(example.tables for example in examples)
    return [
        replace(e, labelled=e.labelled & present, tables=e.tables if has_tables else None)
        for e in examples
        if (e.labelled & present).any()
    ]


def verdicts(example: Example, found: Detections, measure: str) -> tuple[Ints, Bools]:
    """The labelled object that each detection hits or -1, and whether the detection counts."""
    unit, ignored = example.frame.to_unit(found.boxes), example.unscored
    agreement = MEASURES[measure]
    objects, counted = np.full(len(unit), -1), np.zeros(len(unit), bool)
    for category in np.flatnonzero(example.labelled).tolist():
        ours = _distinct(unit, found.scores, found.categories == category)
        objects[ours], counted[ours] = example.matched(category, unit[ours], agreement, ignored)
    return objects, counted


def outcomes(example: Example, found: Detections) -> dict[str, Outcomes]:
    """By measure."""
    sure = np.bincount(example.categories[~example.unscored], minlength=len(example.labelled))
    judged = {name: verdicts(example, found, name) for name in MEASURES}
    return {
        name: Outcomes(
            found.categories[kept], found.scores[kept], objects[kept] >= 0, sure * example.labelled
        )
        for name, (objects, kept) in judged.items()
    }


def _distinct(unit: Floats, scores: Floats, among: Bools) -> Ints:
    """The best first."""
    rows = np.flatnonzero(among & (boxes.longest_side(unit) >= matching.LEAST_FOUND))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    copies, kept = boxes.iou(unit[rows, None], unit[None, rows]) >= COPY, np.ones(len(rows), bool)
    for number in range(len(rows)):
        kept[number] = not (copies[number, :number] & kept[:number]).any()
    return rows[kept][:MOST_DETECTIONS]


def pooled(photos: Sequence[Outcomes]) -> tuple[Outcomes, Ints]:
    """All in one, the best first with ties counting against it, and each detection's photo."""
    categories = np.concatenate([photo.categories for photo in photos])
    scores = np.concatenate([photo.scores for photo in photos])
    hits = np.concatenate([photo.hits for photo in photos])
    owners = np.repeat(np.arange(len(photos)), [len(photo.scores) for photo in photos])
    order, positives = np.lexsort((hits, -scores)), np.sum([p.positives for p in photos], axis=0)
    return Outcomes(categories[order], scores[order], hits[order], positives), owners[order]


def average_precisions(photos: Sequence[Outcomes], draws: Ints | None = None) -> Floats:
    """Shape (draws, categories), with NaN where a category has no object.

    A row of `draws` says how often each photo is taken. By default each is taken once.
    """
    draws = np.ones((1, len(photos)), int) if draws is None else draws
    every, owners = pooled(photos)
    positives = draws @ np.array([photo.positives for photo in photos])
    areas = np.zeros(positives.shape)
    for category in range(positives.shape[1]):
        own = every.categories == category
        taken = draws[:, owners[own]]
        gained = taken * every.hits[own]
        precision = gained.cumsum(axis=1) / np.maximum(taken.cumsum(axis=1), 1)
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        areas[:, category] = (envelope * gained).sum(axis=1)
    return np.asarray(areas / np.where(positives > 0, positives, np.nan))


def with_mean(precisions: Floats) -> Floats:
    """A last column for the mean over the categories that have objects."""
    counts = np.isfinite(precisions).sum(axis=1)
    means = np.nansum(precisions, axis=1) / np.where(counts > 0, counts, np.nan)
    return np.column_stack([precisions, means])
