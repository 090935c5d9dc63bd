"""What the segmenter answers, for code that may not import the networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.records.prompts import SegmenterPrompt

OUTSIDE_LOGIT = -20.0  # of whatever lies beyond a reading's region
MIN_PART_SHARE = 0.05  # of the largest part's area
MIN_PART_AREA = 0.25  # cells of the logits
SIMPLIFY_TOLERANCE = 0.004  # of an outline's diameter, by which it may be straightened
MIN_TOLERANCE = 0.25  # the same in cells of the logits
NECK_WIDENING = 0.1  # of that tolerance: enough to outlast the rounding of coordinates
# Contours run through the centres of the outermost samples, so these must be small.
SAMPLES_PER_CELL = 8


@dataclass(frozen=True, eq=False)
class MaskReading:
    """One mask that a prompt may mean, as coarse logits that are positive on the object."""

    logits: Floats  # (rows, columns) of cells that tile `region`; they need not be square
    region: Floats  # a box in the photo's pixels
    score: float  # the overlap with the true mask that the segmenter expects, from 0 to 1

    @property
    def cell_size(self) -> Floats:
        """The width and height of a cell of the logits, in the photo's pixels."""
        return boxes.sides(self.region) / self.logits.shape[::-1]

    def resample(self, box: Floats, width: int, height: int) -> Floats:
        """The logits at the centres of `height` by `width` samples that tile a box of the photo."""
        step = boxes.sides(box) / (width, height) / self.cell_size
        first = (box[:2] - self.region[:2]) / self.cell_size + step / 2 - 0.5
        to_cells = np.array([[step[0], 0, first[0]], [0, step[1], first[1]]])
        samples = cv2.warpAffine(
            self.logits.astype(np.float32, copy=False),
            to_cells,
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        rows, columns = self.logits.shape
        x = first[0] + step[0] * np.arange(width)
        y = first[1] + step[1] * np.arange(height)
        samples[:, (x < -0.5) | (x > columns - 0.5)] = OUTSIDE_LOGIT
        samples[(y < -0.5) | (y > rows - 0.5)] = OUTSIDE_LOGIT
        return np.asarray(samples, np.float32)

    def contours(self) -> list[Floats]:
        """The outer edges of the mask's parts as dense (n, 2) points in the photo, largest first.

        Holes are filled, and specks left out.
        """
        left, top, columns, rows = cv2.boundingRect((self.logits > 0).astype(np.uint8))
        if not columns:
            return []
        first_cell = np.maximum([left - 1, top - 1], 0)
        end_cell = np.minimum([left + columns + 1, top + rows + 1], self.logits.shape[::-1])
        part = self.logits[first_cell[1] : end_cell[1], first_cell[0] : end_cell[0]]
        mask = cv2.resize(part, None, fx=SAMPLES_PER_CELL, fy=SAMPLES_PER_CELL) > 0
        found, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        largest_area = max(map(cv2.contourArea, found), default=0.0)
        min_area = max(MIN_PART_SHARE * largest_area, MIN_PART_AREA * SAMPLES_PER_CELL**2)
        contours = []
        for contour in sorted(found, key=cv2.contourArea, reverse=True):
            if cv2.contourArea(contour) > min_area:
                in_cells = first_cell + (contour[:, 0] + 0.5) / SAMPLES_PER_CELL
                contours.append(self.region[:2] + in_cells * self.cell_size)
        return contours

    def polygons(self) -> list[Floats]:
        """The same as `contours`, with few vertices."""
        min_tolerance = MIN_TOLERANCE * float(self.cell_size.min())
        outlines = [simplify_contour(contour, min_tolerance) for contour in self.contours()]
        return [outline for outline in outlines if len(outline) >= 3]


@dataclass(frozen=True, eq=False)
class PromptReadings:
    """The masks that one prompt may mean. They share a region."""

    single: MaskReading  # for a prompt that leaves no doubt, such as a box
    alternatives: tuple[MaskReading, ...]  # three for one that does, from a part to the whole

    @property
    def best_alternative(self) -> MaskReading:
        """The alternative that the segmenter scores highest."""
        return max(self.alternatives, key=lambda reading: reading.score)


class MaskSource(Protocol):
    """The segmenter, once it has looked at one photo."""

    def read(self, prompts: Sequence[SegmenterPrompt]) -> list[PromptReadings]:
        """The readings of each prompt. One with `box` or `within` costs less, if it is small."""

    def coarse_features(self) -> Floats:
        """What the encoder made of the photo: (channels, rows, columns) of cells that tile it."""


def simplify_contour(contour: Floats, min_tolerance: float) -> Floats:
    """A closed (n, 2) contour with few vertices. `min_tolerance` is in its own units."""
    diameter = float(np.linalg.norm(np.ptp(contour, axis=0)))
    ring = np.vstack([contour, contour[:1]])
    tolerance = max(SIMPLIFY_TOLERANCE * diameter, min_tolerance)
    outline = polygons.simplify(ring, tolerance)[:-1]
    if polygons.is_self_intersecting(outline):  # at a neck that is one sample wide
        return polygons.widen(outline, NECK_WIDENING * tolerance)
    return outline
