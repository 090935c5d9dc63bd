"""Which detections of a photo are hits, and the average precision of many photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth

# The ways to tell whether a detection hits a labelled object.
MEASURES = {"cell": matching.cell_overlap, "box": matching.box_overlap}
# Those, and the two for outlines, which are in `outline_measures`.
MEASURE_NAMES = {"cell": "cell AP", "box": "box AP50", "mask": "mask AP", "mask50": "mask AP50"}
DUPLICATE_IOU = 0.7  # the cell measure would reward a box that overlaps a better one this much
MAX_DETECTIONS = 100  # of a category in a photo
MAX_DRAWN_DETECTIONS = 2**17  # over the draws that are scored at a time, so that they fit the cache


@dataclass(frozen=True, eq=False)
class MatchResults:
    """The detections that count, by one measure, and how many objects there were to find."""

    categories: Ints  # (detections,)
    scores: Floats
    hits: Bools
    positive_counts: Ints  # (categories,): labelled objects


def filter_scorable(ground_truths: Sequence[GroundTruth]) -> list[GroundTruth]:
    """The photos that have a completely labelled category, or a table's top, to score.

    A category, or the table, that no photo has to score is taken as one that nobody labelled.
    """
    if not ground_truths:
        return []
    occurs = np.zeros(len(ground_truths[0].is_complete), bool)
    for ground_truth in ground_truths:
        categories = ground_truth.categories[~ground_truth.is_unscored]
        occurs[categories] |= ground_truth.is_complete[categories]
    has_tables = any(ground_truth.tables for ground_truth in ground_truths)

    scorable = []
    for ground_truth in ground_truths:
        is_complete = ground_truth.is_complete & occurs
        if is_complete.any() or ground_truth.tops:
            tables = ground_truth.tables if has_tables else None
            scorable.append(replace(ground_truth, is_complete=is_complete, tables=tables))
    return scorable


def match_to_objects(
    ground_truth: GroundTruth, detections: Detections, measure: str
) -> tuple[Ints, Bools]:
    """The labelled object that each detection hits or -1, and whether the detection counts."""
    return _match_rows(ground_truth, detections, _rows_to_match(ground_truth, detections), measure)


def _rows_to_match(ground_truth: GroundTruth, detections: Detections) -> dict[int, Ints]:
    """For each completely labelled category, its detections that are scored, the best first."""
    unit_boxes = ground_truth.frame.to_unit(detections.boxes)
    return {
        category: _distinct_rows(unit_boxes, detections.scores, detections.categories == category)
        for category in np.flatnonzero(ground_truth.is_complete).tolist()
    }


def _match_rows(
    ground_truth: GroundTruth,
    detections: Detections,
    rows_by_category: Mapping[int, Ints],
    measure: str,
) -> tuple[Ints, Bools]:
    unit_boxes = ground_truth.frame.to_unit(detections.boxes)
    is_unscored = ground_truth.is_unscored
    hit_objects = np.full(len(unit_boxes), -1)
    is_counted = np.zeros(len(unit_boxes), bool)
    for category, rows in rows_by_category.items():
        hit_objects[rows], is_counted[rows] = ground_truth.match_detections(
            category, unit_boxes[rows], MEASURES[measure], is_unscored
        )
    return hit_objects, is_counted


def match_by_measure(ground_truth: GroundTruth, detections: Detections) -> dict[str, MatchResults]:
    """One photo's detections matched to its labels, under each of the `MEASURES`."""
    scored_categories = ground_truth.categories[~ground_truth.is_unscored]
    object_counts = np.bincount(scored_categories, minlength=len(ground_truth.is_complete))
    rows_by_category = _rows_to_match(ground_truth, detections)
    results = {}
    for measure in MEASURES:
        hit_objects, is_counted = _match_rows(ground_truth, detections, rows_by_category, measure)
        results[measure] = MatchResults(
            categories=detections.categories[is_counted],
            scores=detections.scores[is_counted],
            hits=hit_objects[is_counted] >= 0,
            positive_counts=object_counts * ground_truth.is_complete,
        )
    return results


def _distinct_rows(unit_boxes: Floats, scores: Floats, is_candidate: Bools) -> Ints:
    """The candidates that are large enough and duplicate no better one, the best first."""
    is_large = boxes.longest_side(unit_boxes) >= matching.MIN_DETECTION_SIDE
    rows = np.flatnonzero(is_candidate & is_large)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    duplicates = boxes.iou(unit_boxes[rows, None], unit_boxes[None, rows]) >= DUPLICATE_IOU
    keep = np.ones(len(rows), bool)
    for index in np.flatnonzero(np.tril(duplicates, -1).any(axis=1)):
        keep[index] = not (duplicates[index, :index] & keep[:index]).any()
    return rows[keep][:MAX_DETECTIONS]


def pool_matches(photos: Sequence[MatchResults]) -> tuple[MatchResults, Ints]:
    """All the photos' matches in one ranking, and the index of each detection's photo.

    The best comes first. Among equal scores the hits come last, so a tie is never a gain.
    """
    categories = np.concatenate([photo.categories for photo in photos])
    scores = np.concatenate([photo.scores for photo in photos])
    hits = np.concatenate([photo.hits for photo in photos])
    photo_indices = np.repeat(np.arange(len(photos)), [len(photo.scores) for photo in photos])
    order = np.lexsort((hits, -scores))
    pooled = MatchResults(
        categories=categories[order],
        scores=scores[order],
        hits=hits[order],
        positive_counts=np.sum([photo.positive_counts for photo in photos], axis=0),
    )
    return pooled, photo_indices[order]


def average_precisions(photos: Sequence[MatchResults], draws: Ints | None = None) -> Floats:
    """Interpolated average precision, shape (draws, categories). NaN where there is no object.

    `draws` has shape (draws, photos): a row is a bootstrap sample, and says how often each photo is
    taken. By default there is one row, which takes each once.
    """
    if draws is None:
        draws = np.ones((1, len(photos)), int)
    pooled, photo_indices = pool_matches(photos)
    positives = draws @ np.array([photo.positive_counts for photo in photos])
    areas = np.zeros(positives.shape)
    for category in range(positives.shape[1]):
        in_category = pooled.categories == category
        ranked_photos = photo_indices[in_category]
        hit_ranks = np.flatnonzero(pooled.hits[in_category])
        if not len(hit_ranks):
            continue
        batch_size = max(MAX_DRAWN_DETECTIONS // len(ranked_photos), 1)
        for start in range(0, len(draws), batch_size):
            batch = slice(start, start + batch_size)
            areas[batch, category] = _summed_precisions(draws[batch], ranked_photos, hit_ranks)
    return np.asarray(areas / np.where(positives > 0, positives, np.nan))


def _summed_precisions(draws: Ints, ranked_photos: Ints, hit_ranks: Ints) -> Floats:
    """For each draw, the sum over its hits of the interpolated precision.

    `ranked_photos` has each detection's photo, the best first. Precision rises only at a hit, so it
    is worked out only there.
    """
    times_taken = draws.take(ranked_photos[: hit_ranks[-1] + 1], axis=1)
    hits = times_taken.take(hit_ranks, axis=1)
    taken_so_far = times_taken.cumsum(axis=1).take(hit_ranks, axis=1)
    precision = hits.cumsum(axis=1) / np.maximum(taken_so_far, 1)
    envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    return np.asarray((envelope * hits).sum(axis=1))


def append_mean(precisions: Floats) -> Floats:
    """Add a last column to (draws, categories): the mean over the categories that have objects."""
    counts = np.isfinite(precisions).sum(axis=1)
    means = np.nansum(precisions, axis=1) / np.where(counts > 0, counts, np.nan)
    return np.column_stack([precisions, means])
