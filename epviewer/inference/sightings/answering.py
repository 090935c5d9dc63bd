"""Answers from a detector's looks: calibrated sightings, and the proportions that they imply."""

from collections.abc import Sequence

import numpy as np
import scipy.special

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.sightings.candidates import Patch, candidates
from epviewer.inference.things.views import windows_of
from epviewer.scene.answers import Answers, Sightings
from epviewer.scene.looks import Look, Looker

LEAST_SCORE = 0.02
TABLE_SEEN = 0.2  # a table's box is seldom just right, so this score is enough to show there is one
MOST_SIGHTINGS = 60  # of a category in one answer

Calibrations = Sequence[Sequence[float]]  # weights of the features, by category and for the table


def patches_of(frame: Frame, cells: Ints) -> list[Patch]:
    windows, photo = windows_of(frame)[cells], frame.photo_box
    return [
        Patch(region, np.abs(region - photo) > 1e-9, scale, scale / frame.side)
        for region, scale in zip(windows[:, :4], windows[:, 4].tolist(), strict=True)
    ]


def no_answers(category_count: int) -> Answers:
    none = np.zeros(0, int)
    sightings = Sightings(none, none, np.zeros((0, 4)), np.zeros(0), np.zeros(0, bool))
    proportions = np.zeros((0, category_count + 1)), np.zeros((0, len(annocells.SCALE_RATIOS)))
    return Answers(none, *proportions, np.zeros(0), sightings)


class SightingAnswerer:
    def __init__(self, looker: Looker, frame: Frame, calibrations: Calibrations) -> None:
        self._looker, self._frame, self._calibrations = looker, frame, calibrations
        self.patches = 0

    def ask(self, cells: Ints) -> Answers:
        answers = no_answers(len(self._calibrations) - 1)
        looks, patches = self._looker(cells.tolist()), patches_of(self._frame, cells)
        for cell, look, patch in zip(cells.tolist(), looks, patches, strict=True):
            sightings = self._sightings(look, patch)
            answers = answers.followed_by(
                answer_with(cell, patch.region, sightings, len(self._calibrations) - 1)
            )
            self.patches += 1
        return answers

    def _sightings(self, look: Look, patch: Patch) -> Sightings:
        parts = []
        for category, weights in enumerate(self._calibrations):
            found = candidates(look, category, patch)
            scores = scipy.special.expit(found.features @ np.array(weights))
            most = 1 if category == len(self._calibrations) - 1 else MOST_SIGHTINGS
            kept = np.argsort(-scores, kind="stable")[:most]
            kept = kept[scores[kept] >= LEAST_SCORE]
            named = np.full(len(kept), category)
            parts.append((named, found.boxes[kept], scores[kept], found.cut[kept]))
        categories, *rest = map(np.concatenate, zip(*parts, strict=True))
        return Sightings(np.zeros_like(categories), categories, *rest)


def answer_with(cell: int, region: Floats, sightings: Sightings, category_count: int) -> Answers:
    """The proportions are of the objects that the patch holds whole, and of its area as table."""
    whole = sightings.only(~sightings.cut & (sightings.categories < category_count))
    doubts = np.bincount(whole.categories, np.log1p(-whole.scores), category_count)
    present, nothing = np.abs(np.expm1(doubts)), np.exp(doubts.sum())
    categories = np.array([nothing, *(present * (1 - nothing) / max(present.sum(), 1e-12))])
    ratios = boxes.longest_side(whole.boxes) / annocells.SIDES[cell]
    scales: Floats = whole.scores**2 @ annocells.ratio_shares(ratios) + 1e-4
    tables = sightings.only(sightings.categories == category_count)
    covered = boxes.area(tables.boxes) / boxes.area(region)
    table = (covered * np.minimum(tables.scores / TABLE_SEEN, 1)).sum(keepdims=True)
    return Answers(
        np.array([cell]), categories[None], scales[None] / scales.sum(), table, sightings
    )
