"""The exact labels of a staged scene."""

from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import scipy
import shapely

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.camera import project_points
from epviewer.records.labels import LabelledPhoto, PlaneAnnotation, Shape, ShapeKind, as_points
from epviewer.render.scene_sampling import SyntheticScene
from epviewer.render.tracing import render_instance_ids

RENDERED_MAKER = "rendered"
TABLE_LABEL = "table"
MAX_SUPERSAMPLED_SIDE = (
    2000  # pixels along a side: a smaller picture's owners are found at twice its size
)
SIMPLIFY_TOLERANCE = 0.8  # of an outline, in the pixels of that grid
MIN_AREA = 6  # pixels, of a part


def annotate_scene(stage: SyntheticScene, path: Path) -> LabelledPhoto:
    frame = stage.frame
    camera = stage.camera
    top = stage.table_shape
    homography = camera.homography()
    view = np.array([0.0, 0.0, frame.width, frame.height])
    outline = polygons.visible_part(top.outline, homography, view).round(2)
    shapes = [Shape(TABLE_LABEL, ShapeKind.POLYGON, (as_points(outline),), maker=RENDERED_MAKER)]

    fineness = 2 if frame.long_side <= MAX_SUPERSAMPLED_SIDE else 1
    groups = [*(piece.meshes for piece in stage.objects), stage.furniture]
    seen = render_instance_ids(groups, camera, frame, fineness)
    windows = scipy.ndimage.find_objects(seen + 1, len(stage.objects))
    for number, (piece, window) in enumerate(zip(stage.objects, windows, strict=True)):
        if window is None:
            continue
        corner = np.array([window[1].start, window[0].start])
        parts = trace_mask_outlines(seen[window] == number, MIN_AREA * fineness**2)
        facts = {"x": piece.x, "y": piece.y, "angle": piece.angle, "size": piece.size}
        attributes = {"kind": piece.kind} | {k: round(v, 4) for k, v in facts.items()}
        if points := tuple(as_points((part + corner) / fineness) for part in parts):
            shapes.append(
                Shape(piece.category, ShapeKind.POLYGON, points, attributes, RENDERED_MAKER)
            )

    corners = as_points(project_points(homography, polygons.rectangle(top.length, top.width)))
    plane = PlaneAnnotation("", corners, not top.round, top.length, top.width, round=top.round)
    truth = {"camera": asdict(camera), "table": asdict(top)}
    return LabelledPhoto(path, frame, tuple(shapes), plane=plane, attributes={"rendered": truth})


def trace_mask_outlines(mask: Bools, least_area: float) -> list[Floats]:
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
    rings = (
        part.simplify(SIMPLIFY_TOLERANCE).exterior for part in sorted(parts, key=lambda p: -p.area)
    )
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]
