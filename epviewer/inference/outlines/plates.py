"""A plate's outline: all that lies within its rim, food and cutlery included."""

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.outlines.object_masks import ObjectMask
from epviewer.inference.outlines.rims import fit_rim
from epviewer.records.masks import PromptReadings, simplify_contour

MIN_RIM_SUPPORT = 0.4
RIM_POINT_COUNT = 64


def plate_mask(readings: PromptReadings, box: Floats, frame: Frame) -> ObjectMask | None:
    """The plate in a box, from whichever reading shows its rim best."""
    found = []
    for reading in (readings.single, *readings.alternatives):
        contours = reading.contours()
        if contours:
            found.append((reading, np.concatenate(contours), fit_rim(contours, box, frame)))
    if not found:
        return None
    photo_box = np.array([0.0, 0.0, frame.width, frame.height])
    reading, points, rim = max(found, key=lambda entry: entry[2].merit if entry[2] else -1)
    if rim and rim.support_in_frame >= MIN_RIM_SUPPORT:
        parts = polygons.clip_to_box(rim.ellipse.rim_points(RIM_POINT_COUNT), photo_box)
        return ObjectMask([simplify_contour(parts[0], 0.5)], reading.score, rim)
    reading, points, _ = max(found, key=lambda entry: boxes.iou(boxes.bounding_box(entry[1]), box))
    return ObjectMask([simplify_contour(polygons.convex_hull(points), 0.5)], reading.score)
