"""A plate's outline: all that lies within its rim, with the food, napkins and cutlery on it.

Only the photo's edge cuts it, and upright objects that stand in front of it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.outlines.object_masks import ObjectMask
from epviewer.inference.outlines.rims import fit_rim
from epviewer.records.masks import MIN_PART_SHARE, PromptReadings, simplify_contour

MIN_RIM_SUPPORT = 0.4  # of the part of the rim that is in the photo
CLEAR_RIM_MERIT = 1.55  # at which no other reading is tried
RIM_POINT_COUNT = 32
MIN_TOLERANCE = 0.5  # pixels by which a hull may be straightened
FOOT_HEIGHT = 0.15  # of an upright object's width: its foot's middle, above its box's bottom


def plate_mask(readings: PromptReadings, box: Floats, frame: Frame) -> ObjectMask | None:
    """The plate in a box: the best rim of any reading or, failing that, the best convex hull."""
    return _round_plate(readings, box, frame) or _best_hull(readings, box)


def _round_plate(readings: PromptReadings, box: Floats, frame: Frame) -> ObjectMask | None:
    """The readings differ in whether they take in the food, or a plate stacked on this one."""
    photo_box = np.array([0, 0, frame.width, frame.height], float)
    best = None
    best_merit = -np.inf
    for reading in (readings.single, *readings.alternatives):
        rim = fit_rim(reading.contours(), box, frame)
        if rim and rim.support_in_frame >= MIN_RIM_SUPPORT and rim.merit > best_merit:
            best_merit = rim.merit
            parts = polygons.clip_to_box(rim.ellipse.rim_points(RIM_POINT_COUNT), photo_box)
            best = ObjectMask(parts, reading.score, rim)
            if rim.merit >= CLEAR_RIM_MERIT:
                break
    return best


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
