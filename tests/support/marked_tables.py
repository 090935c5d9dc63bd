"""A made-up table under a known camera, with the shapes that a person would draw on it."""

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Label, Shape, ShapeKind, as_points

FRAME = Frame(640, 480)
CAMERA = Camera((0.5, -1.3, 0.9), 1.95, 0.6, 0.02, 620, (320, 240))
LABELS = [Label(name) for name in ("plate", "bottle", "glass", "utensil", "table")]
PLACES = [(-0.3, -0.2), (0.3, -0.2), (0.0, 0.2), (-0.3, 0.2)]


def to_pixels(points, camera=CAMERA, height=0.0):
    return project_points(camera.homography(height), np.array(points, float))


def polygon(label, pixels, **fields):
    return Shape(label, ShapeKind.POLYGON, (as_points(pixels),), **fields)


def disc(label, x, y, diameter, height=0.0, camera=CAMERA, **fields):
    rim = Ellipse(x, y, diameter / 2, diameter / 2).rim_points(5)
    return Shape(label, ShapeKind.ELLIPSE, (as_points(to_pixels(rim, camera, height)),), **fields)


def plates(**fields):
    return [disc("plate", x, y, 0.27, height=0.02, **fields) for x, y in PLACES]


def visible_top(length, width, **fields):
    """The part of a table that is in the photo."""
    view = np.array([0, 0, FRAME.width, FRAME.height])
    outline = polygons.visible_part(polygons.rectangle(length, width), CAMERA.homography(), view)
    return polygon("table", outline, **fields)


CORNERS = to_pixels(polygons.rectangle(1.0, 0.7))
