"""A plate's outline: all that lies within its rim, with the food, napkins and cutlery on it.

Only the photo's edge cuts it, and upright objects that stand in front of it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.inference.outlines.edge_patch import MIN_STRENGTH, PLACE_COUNT, EdgePatch
from epviewer.inference.outlines.mats import plate_on_mat
from epviewer.inference.outlines.object_masks import ObjectMask
from epviewer.inference.outlines.rims import Rim, fit_rim
from epviewer.records.masks import MIN_PART_SHARE, PromptReadings, simplify_contour

MIN_RIM_SUPPORT = 0.4  # of the part of the rim that is in the photo
CLEAR_RIM_MERIT = 1.55  # at which no other reading is tried
MAX_SCORE_SHORTFALL = 0.3  # of a reading that is worth trying, from the best score
SAME_MASK_SHARE = 0.04  # of its area, by which it must differ from those that were tried
MAX_OVERLAP_SHORTFALL = 0.25  # of a rim with the box, from the best overlap
SCORE_WEIGHT = 0.4  # these two add to a rim's merit
CLARITY_WEIGHT = 0.5
RIM_POINT_COUNT = 32
MIN_TOLERANCE = 0.5  # pixels by which a hull may be straightened
FOOT_HEIGHT = 0.15  # of an upright object's width: its foot's middle, above its box's bottom


def plate_mask(readings: PromptReadings, box: Floats, pixels: Pixels) -> ObjectMask | None:
    """The plate in a box: the best rim of any reading or, failing that, the best convex hull."""
    frame = Frame(width=pixels.shape[1], height=pixels.shape[0])
    plates = _round_plates(readings, box, frame)
    if not plates:
        return _best_hull(readings, box)

    patch = EdgePatch.around(pixels, box)
    rim, score = _best_plate(plates, patch)
    # The rim that best fills the box has the truest shape of a mat, if there is one.
    outer = max((rim for rim, _ in plates), key=lambda rim: rim.box_overlap)
    if inner := plate_on_mat(outer.ellipse, readings.single, patch, frame):
        rim = _rim_along_edges(inner, outer, patch)
    parts = polygons.clip_to_box(rim.ellipse.rim_points(RIM_POINT_COUNT), frame.pixel_box)
    if not parts:
        return _best_hull(readings, box)
    return ObjectMask(parts, score, rim, is_on_mat=inner is not None)


def _round_plates(readings: PromptReadings, box: Floats, frame: Frame) -> list[tuple[Rim, float]]:
    """Rims with their readings' scores. They differ in taking in food, or a stacked plate."""
    all_readings = (readings.single, *readings.alternatives)
    min_score = max(reading.score for reading in all_readings) - MAX_SCORE_SHORTFALL
    tried: list[Bools] = []
    plates: list[tuple[Rim, float]] = []
    for reading in all_readings:
        mask = reading.logits > 0
        is_repeated = any((mask ^ other).sum() < SAME_MASK_SHARE * mask.sum() for other in tried)
        if plates and (is_repeated or reading.score < min_score):
            continue
        tried.append(mask)
        rim = fit_rim(reading.contours(), box, frame)
        if rim and rim.support_in_frame >= MIN_RIM_SUPPORT:
            plates.append((rim, reading.score))
            if rim.merit >= CLEAR_RIM_MERIT:
                break
    return plates


def _best_plate(plates: list[tuple[Rim, float]], patch: EdgePatch) -> tuple[Rim, float]:
    """A ragged mask bears out many ellipses, so the segmenter and the photo have a say too.

    Neither can favour a rim that fills much less of the box: that is a napkin, or the food.
    """
    min_overlap = max(rim.box_overlap for rim, _ in plates) - MAX_OVERLAP_SHORTFALL

    def merit(plate: tuple[Rim, float]) -> float:
        rim, score = plate
        if rim.box_overlap < min_overlap:
            return rim.merit
        return rim.merit + SCORE_WEIGHT * score + CLARITY_WEIGHT * patch.clarity(rim.ellipse)

    return max(plates, key=merit)


def _rim_along_edges(ellipse: Ellipse, outer: Rim, patch: EdgePatch) -> Rim:
    """The rim of a plate on a mat, which the photo's edges bear out in place of a mask."""
    is_seen = patch.strengths_along(ellipse) > MIN_STRENGTH
    return replace(
        outer,
        ellipse=ellipse,
        support=float(is_seen.sum() / PLACE_COUNT),
        support_in_frame=float(is_seen.mean()),
    )


def _best_hull(readings: PromptReadings, box: Floats) -> ObjectMask | None:
    hulls = []
    for reading in (readings.single, *readings.alternatives):
        if contours := reading.contours():
            hull = simplify_contour(polygons.convex_hull(np.concatenate(contours)), MIN_TOLERANCE)
            if len(hull) >= 3:
                hulls.append(ObjectMask([hull], reading.score))
    return max(hulls, key=lambda hull: float(boxes.iou(hull.box, box)), default=None)


def visible_plate(plate: ObjectMask, uprights: Sequence[ObjectMask]) -> ObjectMask:
    """The plate less the upright objects that hide it. One that stands on it counts as plate."""
    in_front = [
        upright.region
        for upright in uprights
        if upright.region.intersects(plate.region) and not plate.region.contains(_foot(upright))
    ]
    if not in_front:
        return plate
    remains = shapely.get_parts(shapely.difference(plate.region, shapely.union_all(in_front)))
    parts = [
        shapely.get_coordinates(part.exterior)[:-1]
        for part in sorted(remains, key=lambda part: -part.area)
        if part.area > MIN_PART_SHARE * plate.area
    ]
    return replace(plate, parts=parts) if parts else plate


def _foot(upright: ObjectMask) -> shapely.Point:
    left, _, right, bottom = upright.box
    return shapely.Point((left + right) / 2, bottom - FOOT_HEIGHT * (right - left))
