"""Scoring outlines as COCO does, by the overlap of masks, and scoring the table's top."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pycocotools.mask

from epviewer.evaluation.measures import MAX_DETECTIONS, MatchResults
from epviewer.formats.common.masks import decode_rle
from epviewer.geometry import boxes, matching, polygons
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.findings import PhotoFindings, Segmentation
from epviewer.records.ground_truth import GroundTruth

MASK_OVERLAPS = np.linspace(0.5, 0.95, 10)  # mask AP is the mean over these
MIN_EXCUSING_OVERLAP = 0.5  # with the box of an unscored object, for a detection not to count

_Mask = Any  # run lengths, as pycocotools has them


def outlined_categories(ground_truths: Sequence[GroundTruth]) -> list[Bools]:
    """For each photo, the categories whose outlines can be scored there.

    Those are outlined somewhere in the set, and have no mere box in this photo. A photo that has
    boxes where others have outlines, and no outline of its own, has none.
    """
    counts = [_count_outlines_and_boxes(ground_truth) for ground_truth in ground_truths]
    is_outlined_somewhere = np.any([outline_counts for outline_counts, _ in counts], axis=0)
    by_photo = []
    for ground_truth, (outline_counts, box_counts) in zip(ground_truths, counts, strict=True):
        is_scored = ground_truth.is_complete & is_outlined_somewhere & (box_counts == 0)
        has_only_boxes = box_counts[is_outlined_somewhere].any() and not outline_counts.any()
        by_photo.append(is_scored & (not has_only_boxes))
    return by_photo


def match_outlines(
    ground_truth: GroundTruth, findings: PhotoFindings, is_scored: Bools
) -> tuple[MatchResults, ...]:
    """One photo's outlines in the `is_scored` categories, matched at each of `MASK_OVERLAPS`.

    A detection that has no outline is scored as its box.
    """
    detections = findings.detections
    rows = _scored_rows(ground_truth.frame, findings, is_scored)
    is_object = is_scored[ground_truth.categories] & ~ground_truth.is_unscored
    objects = np.flatnonzero(is_object)
    categories = detections.categories[rows]
    is_same_category = categories[:, None] == ground_truth.categories
    overlaps = _mask_overlaps(ground_truth, objects, findings, rows) * is_same_category[:, objects]

    unit_boxes = ground_truth.frame.to_unit(detections.boxes[rows])[:, None]
    box_overlaps = np.where(
        ground_truth.is_crowd,
        boxes.covered_share(unit_boxes, ground_truth.boxes[None]),
        boxes.iou(unit_boxes, ground_truth.boxes[None]),
    )
    excuses = is_same_category & ground_truth.is_unscored & (box_overlaps >= MIN_EXCUSING_OVERLAP)
    object_counts = np.bincount(ground_truth.categories[objects], minlength=len(is_scored))

    results = []
    for min_overlap in MASK_OVERLAPS:
        close_overlaps = np.where(overlaps >= min_overlap, overlaps, 0)
        hits, _ = matching.match_detections(close_overlaps, np.zeros(len(objects), bool))
        is_counted = hits | ~excuses.any(axis=1)
        results.append(
            MatchResults(
                categories=categories[is_counted],
                scores=detections.scores[rows][is_counted],
                hits=hits[is_counted],
                positive_counts=object_counts,
            )
        )
    return tuple(results)


def top_overlap(ground_truth: GroundTruth, top: Segmentation) -> float:
    """The intersection over union of a top with the labelled one that it fits best.

    What lies within a labelled top's convex hull, but outside its outline, does not count: things
    that stand on a table hide it there.
    """
    frame = ground_truth.frame
    found = _to_mask(top, frame)
    if found is None:
        return 0.0
    overlaps = [0.0]
    for parts in ground_truth.tops:
        labelled = _to_mask(parts, frame)
        hull = _to_mask((polygons.convex_hull(np.vstack(parts)),), frame)
        if labelled is None or hull is None:
            continue
        area_outside = _area(found) - _shared_area(found, hull)
        overlaps.append(_shared_area(found, labelled) / max(_area(labelled) + area_outside, 1))
    return max(overlaps)


def _count_outlines_and_boxes(ground_truth: GroundTruth) -> tuple[Ints, Ints]:
    """By category: how many of the objects to find have an outline, and how many only a box."""
    is_object = ~ground_truth.is_unscored & ground_truth.is_complete[ground_truth.categories]
    has_outline = np.array([outline is not None for outline in ground_truth.segmentations], bool)
    category_count = len(ground_truth.is_complete)
    return (
        np.bincount(ground_truth.categories[is_object & has_outline], minlength=category_count),
        np.bincount(ground_truth.categories[is_object & ~has_outline], minlength=category_count),
    )


def _scored_rows(frame: Frame, findings: PhotoFindings, is_scored: Bools) -> Ints:
    """Each category's best detections that are large enough, the best of each first."""
    detections = findings.detections
    best_first = np.argsort(-detections.scores, kind="stable")
    sizes = boxes.longest_side(detections.boxes[best_first]) / frame.long_side
    large_rows = best_first[sizes >= matching.MIN_DETECTION_SIDE]
    rows: list[int] = []
    for category in np.flatnonzero(is_scored):
        rows += large_rows[detections.categories[large_rows] == category][:MAX_DETECTIONS].tolist()
    return np.array(rows, int)


def _mask_overlaps(
    ground_truth: GroundTruth, objects: Ints, findings: PhotoFindings, rows: Ints
) -> Floats:
    """The masks' intersection over union, shape (rows, objects)."""
    if not (len(rows) and len(objects)):
        return np.zeros((len(rows), len(objects)))
    frame = ground_truth.frame
    assert findings.segmentations is not None
    object_boxes = frame.to_pixels(ground_truth.boxes)
    found = [
        _mask_or_box(findings.segmentations[row], findings.detections.boxes[row], frame)
        for row in rows
    ]
    labelled = [
        _mask_or_box(ground_truth.segmentations[row], object_boxes[row], frame) for row in objects
    ]
    return np.asarray(pycocotools.mask.iou(found, labelled, [False] * len(labelled)))


def _mask_or_box(segmentation: Segmentation | None, box: Floats, frame: Frame) -> _Mask:
    return _to_mask(segmentation or (), frame) or _to_mask((boxes.corners(box),), frame)


def _to_mask(segmentation: Segmentation, frame: Frame) -> _Mask | None:
    """None if it has no polygon, or if its run lengths are damaged or of another size."""
    if isinstance(segmentation, Mapping):
        return _checked_run_lengths(segmentation, frame)
    # The work grows with the length of the edges, however far from the photo they lie.
    reach = frame.long_side
    flat_parts: Any = [
        np.clip(part, -reach, 2 * reach).ravel().tolist() for part in segmentation if len(part) >= 3
    ]
    if not flat_parts:
        return None
    part_masks = pycocotools.mask.frPyObjects(flat_parts, frame.height, frame.width)
    return pycocotools.mask.merge(part_masks)


def _checked_run_lengths(run_lengths: Mapping[str, Any], frame: Frame) -> _Mask | None:
    size = [frame.height, frame.width]
    if run_lengths.get("size") != size:
        return None
    with suppress(ValueError):
        decode_rle(run_lengths)  # pycocotools itself would trust damaged ones
        mask: _Mask = {"size": size, "counts": run_lengths["counts"]}
        if isinstance(mask["counts"], list):
            return pycocotools.mask.frPyObjects(mask, frame.height, frame.width)
        return mask
    return None


def _area(mask: _Mask) -> int:
    return int(pycocotools.mask.area(mask))


def _shared_area(first: _Mask, second: _Mask) -> int:
    return _area(pycocotools.mask.merge([first, second], intersect=True))
