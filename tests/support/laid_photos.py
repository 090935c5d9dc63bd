"""Labelled photos of a made-up table, with its corners marked."""

from dataclasses import replace

import numpy as np

from epviewer.geometry.camera import project_points
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import camera_from_parameters
from epviewer.records.labels import (
    LabelledPhoto,
    PlaneAnnotation,
    Shape,
    ShapeKind,
    as_points,
)
from tests.support import default_fixtures

FRAME = default_fixtures.FRAME
TOP = TableShape(1.2, 0.9)
CAMERA = camera_from_parameters(
    np.array([1.3, 0.3, 1.2, 0, 0, 0, 0.9, 0.5, 0.5]), np.array([0, 0, 640, 480])
)
CORNERS = as_points(project_points(CAMERA.homography(), TOP.outline))


def photo_of(path, nodes, priors, **fields):
    shapes = []
    for category, x, y, angle, *_ in nodes:
        kind = priors.categories[category]
        outline = kind.make_solid(x, y, angle, 1).silhouette(CAMERA)
        shapes.append(Shape(kind.name, ShapeKind.POLYGON, (as_points(outline),)))
    plane = PlaneAnnotation("", CORNERS, length=TOP.length, width=TOP.width)
    return replace(LabelledPhoto(path, FRAME, tuple(shapes), (), plane), **fields)
