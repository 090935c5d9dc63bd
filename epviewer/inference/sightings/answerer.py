"""Answers from a detector's looks: calibrated sightings, and the proportions that they imply."""

from collections.abc import Sequence

import numpy as np
import scipy.special

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.visibility import build_patch_regions
from epviewer.inference.sightings.candidates import PatchGeometry, find_candidates
from epviewer.records.answers import Answers, Sightings
from epviewer.records.raw_detections import PatchDetector, RawDetections

MIN_SIGHTING_SCORE = 0.02
TABLE_PRESENT_SCORE = (
    0.2  # a table's box is seldom just right, so this score is enough to show there is one
)
MAX_SIGHTINGS = 60  # of a category in one answer

CalibrationWeights = Sequence[
    Sequence[float]
]  # weights of the features, by category and for the table


def patch_geometries(frame: Frame, cells: Ints) -> list[PatchGeometry]:
    windows = build_patch_regions(frame)[cells]
    photo = frame.photo_box
    return [
        PatchGeometry(region, np.abs(region - photo) > 1e-9, scale, scale / frame.long_side)
        for region, scale in zip(windows[:, :4], windows[:, 4].tolist(), strict=True)
    ]


def empty_answers(category_count: int) -> Answers:
    none = np.zeros(0, int)
    sightings = Sightings(none, none, np.zeros((0, 4)), np.zeros(0), np.zeros(0, bool))
    proportions = np.zeros((0, category_count + 1)), np.zeros((0, len(annocells.SCALE_RATIOS)))
    return Answers(none, *proportions, np.zeros(0), sightings)


class SightingAnswerer:
    def __init__(
        self, looker: PatchDetector, frame: Frame, calibrations: CalibrationWeights
    ) -> None:
        self._looker = looker
        self._frame = frame
        self._calibrations = calibrations
        self.patch_count = 0

    def ask(self, cells: Ints) -> Answers:
        answers = empty_answers(len(self._calibrations) - 1)
        looks = self._looker(cells.tolist())
        patches = patch_geometries(self._frame, cells)
        for cell, look, patch in zip(cells.tolist(), looks, patches, strict=True):
            sightings = self._sightings(look, patch)
            answers = answers.concatenate(
                answer_from_sightings(cell, patch.region, sightings, len(self._calibrations) - 1)
            )
            self.patch_count += 1
        return answers

    def _sightings(self, look: RawDetections, patch: PatchGeometry) -> Sightings:
        parts = []
        for category, weights in enumerate(self._calibrations):
            found = find_candidates(look, category, patch)
            scores = scipy.special.expit(found.features @ np.array(weights))
            most = 1 if category == len(self._calibrations) - 1 else MAX_SIGHTINGS
            kept = np.argsort(-scores, kind="stable")[:most]
            kept = kept[scores[kept] >= MIN_SIGHTING_SCORE]
            named = np.full(len(kept), category)
            parts.append((named, found.boxes[kept], scores[kept], found.cut[kept]))
        categories, *rest = map(np.concatenate, zip(*parts, strict=True))
        return Sightings(np.zeros_like(categories), categories, *rest)


def answer_from_sightings(
    cell: int, region: Floats, sightings: Sightings, category_count: int
) -> Answers:
    """The proportions are of the objects that the patch holds whole, and of its area as table."""
    whole = sightings.select(~sightings.is_truncated & (sightings.categories < category_count))
    doubts = np.bincount(whole.categories, np.log1p(-whole.scores), category_count)
    present = np.abs(np.expm1(doubts))
    nothing = np.exp(doubts.sum())
    categories = np.array([nothing, *(present * (1 - nothing) / max(present.sum(), 1e-12))])
    ratios = boxes.longest_side(whole.boxes) / annocells.SIDES[cell]
    scales: Floats = whole.scores**2 @ annocells.scale_proportions(ratios) + 1e-4
    tables = sightings.select(sightings.categories == category_count)
    covered = boxes.area(tables.boxes) / boxes.area(region)
    table = (covered * np.minimum(tables.scores / TABLE_PRESENT_SCORE, 1)).sum(keepdims=True)
    return Answers(
        np.array([cell]), categories[None], scales[None] / scales.sum(), table, sightings
    )
