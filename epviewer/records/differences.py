"""Where two sets of detections of one photo disagree."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.records.detections import Detections

MIN_MATCH_IOU = 0.3  # from this intersection over union on, two boxes are of one object
# Less will do if one contains this share of the other, as an annocell contains its object.
MIN_NESTED_MATCH_IOU = 0.1
MIN_NESTED_SHARE = 0.8
MIN_UNMOVED_IOU = 0.75


class DifferenceKind(StrEnum):
    REMOVED = "removed"
    ADDED = "added"
    MOVED = "moved"


@dataclass(frozen=True, eq=False)
class DetectionDifference:
    """One object on which the two sets disagree."""

    kind: DifferenceKind
    category: int
    before: int | None  # its row in each set, even if its score there is under the threshold
    after: int | None
    box: Floats  # around both


class _Pair(NamedTuple):
    before: int  # the object's row in each set
    after: int
    overlap: float


def match_overlaps(first: Detections, second: Detections) -> Floats:
    """The intersection over union of the pairs that may be one object, or else zero.

    The shape is (first, second).
    """
    overlaps = boxes.iou(first.boxes[:, None], second.boxes[None])
    shared_areas = boxes.area(boxes.intersection(first.boxes[:, None], second.boxes[None]))
    smaller_areas = np.minimum(boxes.area(first.boxes)[:, None], boxes.area(second.boxes))
    is_nested = shared_areas >= MIN_NESTED_SHARE * smaller_areas
    is_close = overlaps >= np.where(is_nested, MIN_NESTED_MATCH_IOU, MIN_MATCH_IOU)
    is_same_category = first.categories[:, None] == second.categories
    return np.asarray(overlaps * is_close * is_same_category)


def diff_detections(
    before: Detections, after: Detections, threshold: float
) -> list[DetectionDifference]:
    """What was removed, then added, then moved, each with the highest score first."""
    before_rows = np.flatnonzero(before.scores >= threshold)
    after_rows = np.flatnonzero(after.scores >= threshold)
    pairs = _pair_by_overlap(before, before_rows, after, after_rows)
    removed = np.setdiff1d(before_rows, [pair.before for pair in pairs]).astype(int)
    added = np.setdiff1d(after_rows, [pair.after for pair in pairs]).astype(int)

    def difference(
        kind: DifferenceKind, before_row: int | None, after_row: int | None
    ) -> DetectionDifference:
        corners = []
        for detections, row in ((before, before_row), (after, after_row)):
            if row is not None:
                corners.append(detections.boxes[row])
                category = int(detections.categories[row])  # the same in both sets
        box = boxes.bounding_box(np.reshape(corners, (-1, 2)))
        return DetectionDifference(
            kind=kind, category=category, before=before_row, after=after_row, box=box
        )

    differences = []
    for row, counterpart in _weak_counterparts(before, removed, after, threshold):
        differences.append(difference(DifferenceKind.REMOVED, row, counterpart))
    for row, counterpart in _weak_counterparts(after, added, before, threshold):
        differences.append(difference(DifferenceKind.ADDED, counterpart, row))
    for pair in sorted(pairs):
        if pair.overlap < MIN_UNMOVED_IOU:
            differences.append(difference(DifferenceKind.MOVED, pair.before, pair.after))
    return differences


def pair_greedily(affinities: Floats) -> list[tuple[int, int]]:
    """Pairs of a row and a column, the greatest affinity first. An affinity of zero makes none."""
    rows, columns = np.nonzero(affinities)
    order = np.argsort(-affinities[rows, columns], kind="stable")
    column_by_row: dict[int, int] = {}
    taken_columns = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in column_by_row and column not in taken_columns:
            column_by_row[row] = column
            taken_columns.add(column)
    return list(column_by_row.items())


def _pair_by_overlap(
    before: Detections, before_rows: Ints, after: Detections, after_rows: Ints
) -> list[_Pair]:
    """Pair these rows of the two sets, the largest overlap first."""
    overlaps = match_overlaps(before.select(before_rows), after.select(after_rows))
    return [
        _Pair(int(before_rows[row]), int(after_rows[column]), overlaps[row, column])
        for row, column in pair_greedily(overlaps)
    ]


def _weak_counterparts(
    detections: Detections, rows: Ints, other_set: Detections, threshold: float
) -> list[tuple[int, int | None]]:
    """Each row, with the same object's row in the other set, if it is there under the threshold."""
    if not len(rows):
        return []
    overlaps = match_overlaps(detections.select(rows), other_set) * (other_set.scores < threshold)
    return [
        (row, int(row_overlaps.argmax()) if row_overlaps.any() else None)
        for row, row_overlaps in zip(rows.tolist(), overlaps, strict=True)
    ]
