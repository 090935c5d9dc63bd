"""A step's table and scenes in the photo's pixels, as files and the Python interface give them."""

import numpy as np

from epviewer.geometry import boxes, solids
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Point, as_points
from epviewer.records.steps import SampledScene
from epviewer.records.table import DetectedTable


def corner_pixels(table: DetectedTable, frame: Frame) -> tuple[Point | None, ...] | None:
    """The four corners, with None for each that the photo does not fix. None if it has none."""
    if table.corners is None:
        return None
    corners = as_points(frame.to_pixels(table.corners))
    return tuple(corner if np.isfinite(corner).all() else None for corner in corners)


def scene_homography(scene: SampledScene, frame: Frame) -> Floats:
    """From metres on the scene's own table to pixels, shape (3, 3)."""
    unit_to_pixels = np.diag([frame.long_side, frame.long_side, 1.0])
    unit_to_pixels[:2, 2] = -frame.padding
    return np.asarray(unit_to_pixels @ scene.homography)


def object_boxes(scene: SampledScene, frame: Frame) -> tuple[Ints, Floats]:
    """The categories of the scene's objects that are in the photo, and their boxes, cut to it."""
    whole_boxes = boxes.bounding_box(solids.project_rims(scene.solids, scene.camera_matrix))
    visible_boxes = boxes.intersection(whole_boxes, frame.photo_box)
    is_visible = boxes.area(visible_boxes) > 0
    return scene.categories[is_visible], frame.to_pixels(visible_boxes[is_visible])
