"""Where two sets of detections of one photo disagree."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.records.detections import Detections

# Two boxes are of one object from this intersection over union on. So are a box and one that holds
# it, as an annocell holds its object, from the second.
MIN_MATCH_IOU = 0.3
MIN_NESTED_MATCH_IOU = 0.1
MIN_NESTED_SHARE = 0.8
MIN_UNMOVED_IOU = 0.75


class DifferenceKind(StrEnum):
    REMOVED = "removed"
    ADDED = "added"
    MOVED = "moved"


@dataclass(frozen=True, eq=False)
class DetectionDifference:
    kind: DifferenceKind
    category: int
    before: int | None  # its row in each set, even if its score there is under the threshold
    after: int | None
    box: Floats  # around both


def match_overlaps(a: Detections, b: Detections) -> Floats:
    """Shape (a, b): the intersection over union of those that may be one object, or else zero."""
    shared = boxes.area(boxes.intersection(a.boxes[:, None], b.boxes[None]))
    ours = boxes.area(a.boxes)[:, None]
    theirs = boxes.area(b.boxes)
    overlaps = shared / np.maximum(ours + theirs - shared, 1e-300)
    held = shared >= MIN_NESTED_SHARE * np.minimum(ours, theirs)
    alike = overlaps >= np.where(held, MIN_NESTED_MATCH_IOU, MIN_MATCH_IOU)
    return np.asarray(overlaps * alike * (a.categories[:, None] == b.categories))


def diff_detections(
    before: Detections, after: Detections, threshold: float
) -> list[DetectionDifference]:
    """What was removed, then added, then moved, each with the highest score first."""
    olds, news = (np.flatnonzero(found.scores >= threshold) for found in (before, after))
    alike = match_overlaps(before.select(olds), after.select(news))
    pairs = []
    while alike.any():
        row, column = np.unravel_index(alike.argmax(), alike.shape)
        pairs.append((int(olds[row]), int(news[column]), alike[row, column]))
        alike[row] = 0
        alike[:, column] = 0

    lost = np.setdiff1d(olds, [old for old, _, _ in pairs]).astype(int)
    gained = np.setdiff1d(news, [new for _, new, _ in pairs]).astype(int)
    rows = [
        *(
            (DifferenceKind.REMOVED, old, new)
            for old, new in _twins(before, lost, after, threshold)
        ),
        *(
            (DifferenceKind.ADDED, old, new)
            for new, old in _twins(after, gained, before, threshold)
        ),
        *(
            (DifferenceKind.MOVED, old, new)
            for old, new, fit in sorted(pairs)
            if fit < MIN_UNMOVED_IOU
        ),
    ]

    def difference(change: DifferenceKind, old: int | None, new: int | None) -> DetectionDifference:
        known = [(f, row) for f, row in ((before, old), (after, new)) if row is not None]
        corners = np.reshape([found.boxes[row] for found, row in known], (-1, 2))
        category = int(known[0][0].categories[known[0][1]])
        return DetectionDifference(change, category, old, new, boxes.bounding_box(corners))

    return [difference(*row) for row in rows]


def _twins(
    ours: Detections, rows: Ints, theirs: Detections, threshold: float
) -> list[tuple[int, int | None]]:
    """Each row, with the same object's among the other set's that are under the threshold."""
    if not len(rows):
        return []
    fits = match_overlaps(ours.select(rows), theirs) * (theirs.scores < threshold)
    return [
        (row, int(own.argmax()) if own.any() else None)
        for row, own in zip(rows.tolist(), fits, strict=True)
    ]
