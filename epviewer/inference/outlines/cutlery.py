"""Parting cutlery that lies side by side, and so shares a box and a mask.

The segmenter is asked for each long side of a broad mask, with clicks on that side and against the
other. For one object it gives nearly the same mask twice, and for two it gives each.
"""

from dataclasses import replace

import numpy as np
import shapely

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.inference.outlines.object_masks import EDGE_LOGIT, ObjectMask, mask_of_reading
from epviewer.records.labels import as_points
from epviewer.records.masks import MaskReading, MaskSource
from epviewer.records.prompts import SegmenterPrompt

MIN_PAIR_BREADTH = 0.09  # see `ObjectMask.breadth`; half of all single pieces are narrower
CUT_PLACES = (0.2, 0.5, 0.8)  # shares of a mask's length, at which it is crossed
CLICK_PLACES = (0.22, 0.78)  # shares of the mask's width there
# What speaks for two pieces, in points; see `_pair_merit`. Set by looking at training photos.
PAIR_SCORE = 0.75  # the segmenter's mean score of the two, at which they are in the balance
SCORE_WEIGHT = 15
GAIN_WEIGHT = 6  # of that score's gain over the whole mask's
OVERLAP_WEIGHT = 8
OVERLAP_ALLOWANCE = 0.12
MAX_PIECE_BREADTH = 0.27
MIN_SHARE_IN_WHOLE = 0.5  # of a piece's area
MIN_AREA_RATIO = 0.4  # of the smaller piece to the larger


def part_cutlery(whole: ObjectMask, masks: MaskSource) -> list[ObjectMask]:
    """The two pieces of a slender object's mask, the surer first; or just that mask."""
    cuts = _cuts_across(whole)
    has_gap = any(len(cut.geoms) > 1 for cut in cuts)
    if not cuts or (whole.breadth < MIN_PAIR_BREADTH and not has_gap):
        return [whole]
    one_side, other_side = (as_points(_points_on(cuts, place)) for place in CLICK_PLACES)
    within = as_points(whole.box.reshape(2, 2))
    prompts = [
        SegmenterPrompt(positive_points=one_side, negative_points=other_side, within=within),
        SegmenterPrompt(positive_points=other_side, negative_points=one_side, within=within),
    ]
    readings = [answer.single for answer in masks.read(prompts)]
    first, second = sorted(readings, key=lambda reading: -reading.score)
    if _pair_merit(first, second, whole) < 0:
        return [whole]
    first_piece = mask_of_reading(_without(first, second))
    second_piece = mask_of_reading(_without(second, first))
    if first_piece and second_piece and _look_like_pieces([first_piece, second_piece], whole):
        return [first_piece, second_piece]
    return [whole]


def _pair_merit(first: MaskReading, second: MaskReading, whole: ObjectMask) -> float:
    """Positive if the segmenter is sure of both sides, and keeps them apart."""
    score = (first.score + second.score) / 2
    return (
        SCORE_WEIGHT * (score - PAIR_SCORE)
        + GAIN_WEIGHT * (score - whole.score)
        - OVERLAP_WEIGHT * (_overlap(first, second) - OVERLAP_ALLOWANCE)
    )


def _look_like_pieces(pieces: list[ObjectMask], whole: ObjectMask) -> bool:
    """Whether they are alike and slender, unlike a fork and the napkin under it."""
    areas = [piece.area for piece in pieces]
    return min(areas) >= MIN_AREA_RATIO * max(areas) and all(
        piece.breadth <= MAX_PIECE_BREADTH
        and piece.region.intersection(whole.region).area >= MIN_SHARE_IN_WHOLE * piece.area
        for piece in pieces
    )


def _cuts_across(mask: ObjectMask) -> list[shapely.MultiLineString]:
    """What lies on the mask of a line across it, at each of `CUT_PLACES` where anything does."""
    corners = polygons.smallest_rectangle(np.concatenate(mask.parts))
    if np.linalg.norm(corners[1] - corners[0]) < np.linalg.norm(corners[2] - corners[1]):
        corners = np.roll(corners, 1, axis=0)
    cuts = []
    for place in CUT_PLACES:
        line = shapely.LineString(corners[[0, 3]] + place * (corners[1] - corners[0]))
        parts = shapely.get_parts(shapely.intersection(line, mask.region))
        stretches = [part for part in parts if part.length > 0]
        if stretches:
            stretches.sort(key=lambda stretch: line.project(stretch.centroid))
            cuts.append(shapely.MultiLineString(stretches))
    return cuts


def _points_on(cuts: list[shapely.MultiLineString], place: float) -> Floats:
    return shapely.get_coordinates(shapely.line_interpolate_point(cuts, place, normalized=True))


def _logits_on_grid_of(reading: MaskReading, other: MaskReading) -> Floats:
    rows, columns = other.logits.shape
    return reading.resample(other.region, columns, rows)


def _overlap(first: MaskReading, second: MaskReading) -> float:
    in_first = first.logits > 0
    in_second = _logits_on_grid_of(second, first) > 0
    return float((in_first & in_second).sum() / max((in_first | in_second).sum(), 1))


def _without(reading: MaskReading, rival: MaskReading) -> MaskReading:
    """The reading, less what the rival is surer of."""
    lead = reading.logits - _logits_on_grid_of(rival, reading)
    return replace(reading, logits=np.minimum(reading.logits, lead + EDGE_LOGIT))
