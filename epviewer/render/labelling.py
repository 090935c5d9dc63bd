"""The exact labels of a staged scene."""

from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import scipy
import shapely

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.camera import transform
from epviewer.render.staging import Stage
from epviewer.render.tracing import owners
from epviewer.scene.labels import Kind, LabelledPhoto, Plane, Shape, as_points

MAKER = "rendered"
TABLE = "table"
FINE_UP_TO = 2000  # pixels along a side: a smaller picture's owners are found at twice its size
TOLERANCE = 0.8  # of an outline, in the pixels of that grid
LEAST_AREA = 6  # pixels, of a part


def labelled(stage: Stage, path: Path) -> LabelledPhoto:
    frame, camera, top = stage.frame, stage.camera, stage.top
    homography, view = camera.homography(), np.array([0.0, 0.0, frame.width, frame.height])
    outline = polygons.visible_part(top.outline, homography, view).round(2)
    shapes = [Shape(TABLE, Kind.POLYGON, (as_points(outline),), maker=MAKER)]

    fineness = 2 if frame.side <= FINE_UP_TO else 1
    groups = [*(piece.meshes for piece in stage.pieces), stage.furniture]
    seen = owners(groups, camera, frame, fineness)
    windows = scipy.ndimage.find_objects(seen + 1, len(stage.pieces))
    for number, (piece, window) in enumerate(zip(stage.pieces, windows, strict=True)):
        if window is None:
            continue
        corner = np.array([window[1].start, window[0].start])
        parts = outlines(seen[window] == number, LEAST_AREA * fineness**2)
        facts = {"x": piece.x, "y": piece.y, "angle": piece.angle, "size": piece.size}
        attributes = {"kind": piece.kind} | {k: round(v, 4) for k, v in facts.items()}
        if points := tuple(as_points((part + corner) / fineness) for part in parts):
            shapes.append(Shape(piece.category, Kind.POLYGON, points, attributes, MAKER))

    corners = as_points(transform(homography, polygons.rectangle(top.length, top.width)))
    plane = Plane("", corners, not top.round, top.length, top.width, round=top.round)
    truth = {"camera": asdict(camera), "table": asdict(top)}
    return LabelledPhoto(path, frame, tuple(shapes), plane=plane, attributes={"rendered": truth})


def outlines(mask: Bools, least_area: float) -> list[Floats]:
    """Along the pixels' edges, the largest first. Holes are filled: COCO's polygons have none."""
    # A contour runs through pixel centres, so it is traced on the grid of the pixels' corners.
    padded = np.pad(mask, 1)
    corners = padded[1:, 1:] | padded[1:, :-1] | padded[:-1, 1:] | padded[:-1, :-1]
    found, _ = cv2.findContours(
        corners.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    parts = [
        part
        for contour in found
        for part in shapely.get_parts(shapely.Polygon(contour[:, 0]).buffer(0))
        if part.area >= least_area
    ]
    rings = (part.simplify(TOLERANCE).exterior for part in sorted(parts, key=lambda p: -p.area))
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]
