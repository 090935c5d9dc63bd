"""Answers from raw detections: calibrated sightings, and the proportions that they imply."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.visibility import PIXELS_PER_UNIT, build_patch_regions
from epviewer.inference.sightings.candidates import PatchGeometry, find_candidates
from epviewer.records.answers import Answers, Sightings
from epviewer.records.raw_detections import PatchDetector, RawDetections

MIN_SIGHTING_SCORE = 0.02
# A table's box is seldom just right, so this score is enough to show that there is one.
TABLE_PRESENT_SCORE = 0.2
MAX_SIGHTINGS = 60  # of a category in one answer

# The weights of `calibration_features`, for each category and then for the table.
CalibrationWeights = Sequence[Sequence[float]]


def patch_geometries(frame: Frame, cells: Ints) -> list[PatchGeometry]:
    """How each of these annocells is shown to the detectors."""
    patch_regions = build_patch_regions(frame)[cells]
    scales = patch_regions[:, PIXELS_PER_UNIT].tolist()
    return [
        PatchGeometry(
            region=region,
            inner_edges=np.abs(region - frame.photo_box) > 1e-9,
            pixels_per_unit=scale,
            magnification=scale / frame.long_side,
        )
        for region, scale in zip(patch_regions[:, :4], scales, strict=True)
    ]


def empty_answers(category_count: int) -> Answers:
    """Answers with no rows, to which answers with sightings can be added."""
    no_indices = np.zeros(0, int)
    sightings = Sightings(
        answer_rows=no_indices,
        categories=no_indices,
        boxes=np.zeros((0, 4)),
        scores=np.zeros(0),
        is_truncated=np.zeros(0, bool),
    )
    return Answers(
        cells=no_indices,
        categories=np.zeros((0, category_count + 1)),
        scales=np.zeros((0, len(annocells.SCALE_RATIOS))),
        table=np.zeros(0),
        sightings=sightings,
    )


class SightingAnswerer:
    """Answers questions about one photo's annocells by running a detector on their patches."""

    def __init__(
        self, patch_detector: PatchDetector, frame: Frame, calibrations: CalibrationWeights
    ) -> None:
        self._patch_detector = patch_detector
        self._frame = frame
        self._calibrations = calibrations
        self._category_count = len(calibrations) - 1  # the last is the table's
        self.patch_count = 0

    def ask(self, cells: Ints) -> Answers:
        """One answer for each cell, in order."""
        answers = empty_answers(self._category_count)
        by_patch = self._patch_detector(cells.tolist())
        patches = patch_geometries(self._frame, cells)
        for cell, detections, patch in zip(cells.tolist(), by_patch, patches, strict=True):
            sightings = self._sightings(detections, patch)
            answer = answer_from_sightings(cell, patch.region, sightings, self._category_count)
            answers = answers.concatenate(answer)
            self.patch_count += 1
        return answers

    def _sightings(self, detections: RawDetections, patch: PatchGeometry) -> Sightings:
        """Score one patch's candidates, and keep the best of each category."""
        by_category = []
        for category, weights in enumerate(self._calibrations):
            candidates = find_candidates(detections, category, patch)
            scores = candidates.probabilities(weights)
            max_count = 1 if category == self._category_count else MAX_SIGHTINGS
            best = np.argsort(-scores, kind="stable")[:max_count]
            best = best[scores[best] >= MIN_SIGHTING_SCORE]
            by_category.append(
                (
                    np.full(len(best), category),
                    candidates.boxes[best],
                    scores[best],
                    candidates.cut[best],
                    candidates.raw_scores[best],
                )
            )
        columns = map(np.concatenate, zip(*by_category, strict=True))
        categories, sighted_boxes, scores, cut, network_scores = columns
        return Sightings(
            answer_rows=np.zeros_like(categories),
            categories=categories,
            boxes=sighted_boxes,
            scores=scores,
            is_truncated=cut,
            network_scores=network_scores.astype(np.float16),
        )


def answer_from_sightings(
    cell: int, region: Floats, sightings: Sightings, category_count: int
) -> Answers:
    """One annocell's answer, with the proportions that the dissertation's networks would give.

    They are of the objects that the patch contains whole, and of its area that is table.
    """
    whole = sightings.select(~sightings.is_truncated & (sightings.categories < category_count))
    log_p_absent = np.bincount(whole.categories, np.log1p(-whole.scores), category_count)
    p_present = np.abs(np.expm1(log_p_absent))
    p_empty = np.exp(log_p_absent.sum())
    by_category = p_present * (1 - p_empty) / max(p_present.sum(), 1e-12)
    categories = np.array([p_empty, *by_category])

    ratios = boxes.longest_side(whole.boxes) / annocells.SIDES[cell]
    scales: Floats = whole.scores**2 @ annocells.scale_proportions(ratios) + 1e-4

    tables = sightings.select(sightings.categories == category_count)
    covered = boxes.area(tables.boxes) / boxes.area(region)
    table = (covered * np.minimum(tables.scores / TABLE_PRESENT_SCORE, 1)).sum(keepdims=True)
    return Answers(
        cells=np.array([cell]),
        categories=categories[None],
        scales=scales[None] / scales.sum(),
        table=table,
        sightings=sightings,
    )
