"""The place and the size of an upright object, such as a glass, from its image."""

from typing import NamedTuple

import numpy as np
import shapely

from epviewer.geometry import solids
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, back_project

_OUTLINE_STEPS = 200  # points round an outline, so that long straight sides have some too
_MAX_HALF_ANGLE = np.radians(35)  # of its width from under the camera; more is a view from above
_MIN_TOP_BAND = 0.3  # of its radius: the depth of the slice that stands for its top
_BOX_ITERATIONS = 8
_BOX_SPREAD = 0.01  # of a box's longer side
_PROPORTION_SPREAD = 0.5  # of the logarithm of the ratio of height to radius, about the usual one
_MAX_LOG_STEP = 0.7
_DIFFERENCE = 1e-5


class StandingObject(NamedTuple):
    """An object that is round about an upright axis, in the units of the camera's frame."""

    centre: Floats  # (2,): where its axis meets the table
    radius: float  # at its widest
    height: float | None  # None if it is seen from too nearly above


def measure_outline(outline: Floats, camera: Camera) -> StandingObject | None:
    """The object whose silhouette these pixels (n, 2) go round. None if it is seen from above.

    Seen from the point under the camera, an upright object fills the same angle at any height.
    Its nearest point on the table is on its base, and the ray that goes furthest grazes its top.
    """
    ring = shapely.LinearRing(outline)
    if not ring.length:
        return None
    pixels = shapely.get_coordinates(ring.segmentize(ring.length / _OUTLINE_STEPS))
    offsets = (pixels - camera.principal) / camera.focal
    rays = np.column_stack([offsets, np.ones(len(pixels))]) @ camera.axes
    level = rays[:, 0] + 1j * rays[:, 1]
    bearings = np.angle(level / level.mean())
    if not np.ptp(bearings) < 2 * _MAX_HALF_ANGLE:
        return None
    slopes = -rays[:, 2] / np.abs(level)  # the drop in each unit along the table
    if slopes.max() <= 0:
        return None

    camera_height = camera.position[2]
    nearest = camera_height / slopes.max()
    sine = np.sin(np.ptp(bearings) / 2)
    rough_distance = nearest / (1 - sine)
    base_bearings = bearings[slopes >= camera_height / rough_distance]
    distance = nearest / (1 - np.sin(np.ptp(base_bearings) / 2))
    radius = distance * sine

    heights = camera_height - distance * slopes  # where the rays pass the axis
    top_slope = abs(slopes.min())
    is_at_top = heights >= heights.max() - radius * max(top_slope, _MIN_TOP_BAND)
    top_radius = distance * np.sin(np.ptp(bearings[is_at_top]) / 2)

    bearing = np.angle(level.mean()) + (base_bearings.min() + base_bearings.max()) / 2
    centre = camera.position[:2] + distance * np.array([np.cos(bearing), np.sin(bearing)])
    return StandingObject(centre, float(radius), float(heights.max() - top_radius * top_slope))


def measure_box(box: Floats, camera: Camera, slenderness: float) -> StandingObject | None:
    """The cylinder that has this box. None if it is beyond the horizon.

    `slenderness` is the usual ratio of height to radius, which decides where the box does not.
    """
    x0, _, x1, y1 = box
    foot = back_project(camera.homography(), np.array([[x0, y1], [x1, y1]]))
    if not (np.isfinite(foot).all() and x1 > x0):
        return None
    unit = np.linalg.norm(foot[1] - foot[0]) / 2  # a first guess at the radius
    pixel_spread = _BOX_SPREAD * np.max(box[2:] - box[:2])
    matrix = camera.matrix

    def to_rows(parameters: Floats) -> Floats:
        """From the offset and the logarithms of radius and height, all in `unit`."""
        centres = foot.mean(axis=0) + unit * parameters[:, :2]
        radii, heights = unit * np.exp(parameters[:, 2:].T)
        return np.column_stack([centres, radii, radii, np.zeros(len(radii)), heights])

    def errors(parameters: Floats) -> Floats:
        rims = solids.project_rims(to_rows(parameters), matrix)
        misses = (np.hstack([rims.min(axis=1), rims.max(axis=1)]) - box) / pixel_spread
        oddness = parameters[:, 3] - parameters[:, 2] - np.log(slenderness)
        return np.column_stack([misses, oddness / _PROPORTION_SPREAD])

    highest = camera.position[2] / unit / 2  # so that it starts in front of the camera
    parameters = np.array([0, 0, 0, np.log(min(slenderness, highest))])
    for _ in range(_BOX_ITERATIONS):
        values = errors(parameters + np.vstack([np.zeros(4), _DIFFERENCE * np.eye(4)]))
        if not np.isfinite(values).all():
            return None
        step = np.linalg.lstsq((values[1:] - values[0]).T / _DIFFERENCE, -values[0])[0]
        parameters += step / max(np.abs(step[2:]).max() / _MAX_LOG_STEP, 1)
    x, y, radius, _, _, height = to_rows(parameters[None])[0].tolist()
    is_from_above = np.hypot(x - camera.position[0], y - camera.position[1]) < 2 * radius
    return StandingObject(np.array([x, y]), radius, None if is_from_above else height)
