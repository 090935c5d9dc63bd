"""Where sampled scenes lie in the photo. The layers and the top view both draw from this."""

from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtGui import QColor

from epviewer.geometry import polygons, solids
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.records.steps import SampledScene
from epviewer.ui import style

CLOUD_SIDE = 176  # pixels across the unit square
MAX_COORDINATE = 5  # in the unit square: an object near the camera's plane projects far beyond it


def visible_table_outline(scene: SampledScene, photo_box: Floats) -> Floats:
    """The part (points, 2) of a scene's table that is within a box of the unit square."""
    return polygons.visible_part(scene.table_shape.outline, scene.homography, photo_box)


def silhouettes(scene: SampledScene) -> list[Floats]:
    """The outline (points, 2) of each of a scene's objects, in the unit square."""
    rims = _projected_rims(scene).astype(np.float32)
    return [cv2.convexHull(points)[:, 0] for points in rims]


def category_coverage(scenes: Sequence[SampledScene], category_count: int) -> Floats:
    """The probability that an object of each category covers each point of the unit square.

    Its shape is (CLOUD_SIDE, CLOUD_SIDE, categories).
    """
    # The sum is made in bytes, so the weights are rounded in such a way that they add up to 255.
    cumulative = np.cumsum([0, *(scene.weight for scene in scenes)])
    byte_weights = np.diff(np.round(255 * cumulative / cumulative[-1])).tolist()
    coverage = np.zeros((category_count, CLOUD_SIDE, CLOUD_SIDE), np.uint8)
    for scene, weight in zip(scenes, byte_weights, strict=True):
        masks = np.zeros(coverage.shape, np.uint8)
        rims = (_projected_rims(scene) * CLOUD_SIDE).astype(np.int32)
        for category, points in zip(scene.categories.tolist(), rims, strict=True):
            cv2.fillConvexPoly(masks[category], cv2.convexHull(points), weight)
        coverage += masks
    return np.moveaxis(coverage / np.float32(255), 0, -1)


def colourise_coverage(coverage: Floats) -> Pixels:
    """An image for `primitives.draw_rgba`, from opacities of shape (rows, columns, categories)."""
    rows, columns, category_count = coverage.shape
    colours = [QColor(style.category_colour(index)).getRgb() for index in range(category_count)]
    mixed = coverage.reshape(-1, category_count) @ np.array(colours, np.float32)
    mixed *= 255 / np.maximum(mixed[:, 3:], 255)  # where categories overlap
    return np.asarray(mixed, np.uint8).reshape(rows, columns, 4)


def _projected_rims(scene: SampledScene) -> Floats:
    rims = solids.project_rims(scene.solids, scene.camera_matrix)
    return rims.clip(-MAX_COORDINATE, MAX_COORDINATE)
