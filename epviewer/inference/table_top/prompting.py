"""Where to click so that the segmenter shows the table's surface."""

import cv2
import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.table_top.main_table import MainTable
from epviewer.records.masks import MaskReading, MaskSource, PromptReadings
from epviewer.records.prompts import SegmenterPrompt

POINT_COUNT = 5  # each costs one run of the decoder, and there are two runs besides
_MIN_SURFACE_SPAN = 0.4  # of the width of the table's box
_MIN_SHARE_IN_BOX = 0.8
_GRID_SIDE = 96  # cells along each side of the table's box
_CLEARANCE = 3.0  # cells from the nearest object, beyond which a place is no better
_REACH = (
    0.5  # sizes of the largest object beyond the objects' hull at which a place is half as good
)


def read_surfaces(masks: MaskSource, table: MainTable) -> list[PromptReadings]:
    """The readings of the table's box, of single clicks, and of the useful clicks together."""
    points = [(x, y) for x, y in bare_points(table, POINT_COUNT).round().tolist()]
    left, top, right, bottom = table.box.round().tolist()
    prompts = [SegmenterPrompt(box=((left, top), (right, bottom)))]
    prompts += [SegmenterPrompt(positive_points=(point,)) for point in points]
    readings = masks.read(prompts)

    on_surface = [
        point
        for point, point_readings in zip(points, readings[1:], strict=True)
        if any(_spans_table(reading, table) for reading in point_readings.alternatives)
    ]
    if len(on_surface) > 1:
        joint = SegmenterPrompt(positive_points=tuple(on_surface))
        readings += masks.read([joint])
    return readings


def bare_points(table: MainTable, count: int) -> Floats:
    """Pixels (count, 2), well spread, that are likely to be on the top and on no object."""
    cell_size = boxes.sides(table.box) / _GRID_SIDE
    is_bare = np.ones((_GRID_SIDE, _GRID_SIDE), np.uint8)
    is_bare[[0, -1]] = 0
    is_bare[:, [0, -1]] = 0
    for box, is_upright in zip(table.objects.boxes, table.objects.is_upright, strict=True):
        cells = (box.reshape(2, 2) - table.box[:2]) / cell_size
        if is_upright:
            top_left, bottom_right = cells.astype(int).tolist()
            cv2.rectangle(is_bare, top_left, bottom_right, 0, -1)
        else:
            cv2.ellipse(is_bare, (cells.mean(axis=0), cells[1] - cells[0], 0), 0, -1)
    clearance = cv2.distanceTransform(is_bare, cv2.DIST_L2, 3)
    merits = np.minimum(clearance / _CLEARANCE, 1) + 1e-3

    rows, columns = np.indices(is_bare.shape) + 0.5
    if len(table.objects) >= 3:
        is_beyond = np.ones_like(is_bare)
        footprints = (table.objects.footprints.reshape(-1, 2) - table.box[:2]) / cell_size
        cv2.fillConvexPoly(is_beyond, cv2.convexHull(footprints.astype(np.int32)), 0)
        object_size = np.sqrt(boxes.area(table.objects.boxes).max() / cell_size.prod())
        distances = cv2.distanceTransform(is_beyond, cv2.DIST_L2, 3)
        merits /= 1 + (distances / (_REACH * object_size)) ** 2
    else:
        # The top is in the upper part of the box, and the corners are seldom on it.
        across = columns / _GRID_SIDE
        down = rows / _GRID_SIDE
        merits *= np.exp(-2 * (down - 0.25) ** 2 - 3 * (across - 0.5) ** 2)
        merits /= 1 + (2 * down) ** 2

    points = []
    spacing = np.full(is_bare.shape, _GRID_SIDE / 2)
    for _ in range(count):
        best = np.unravel_index((merits * spacing).argmax(), merits.shape)
        points.append([columns[best], rows[best]])
        spacing = np.minimum(spacing, np.hypot(columns - columns[best], rows - rows[best]))
    return np.asarray(table.box[:2] + np.array(points) * cell_size)


def _spans_table(reading: MaskReading, table: MainTable) -> bool:
    """Whether a mask is wide and keeps to the table's box, as neither a vase nor the floor does."""
    in_box = reading.resample(table.box, _GRID_SIDE, _GRID_SIDE) > 0
    area_in_box = in_box.mean() * boxes.area(table.box)
    area = (reading.logits > 0).mean() * boxes.area(reading.region)
    is_wide = in_box.any(axis=0).mean() > _MIN_SURFACE_SPAN
    return bool(is_wide and area_in_box > _MIN_SHARE_IN_BOX * area)
