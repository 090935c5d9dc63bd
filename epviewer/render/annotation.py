"""The exact labels of a synthetic scene."""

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
# Pixels along a side. Up to this, a photo's instance ids are rendered at twice its size.
MAX_SUPERSAMPLED_SIDE = 2000
SIMPLIFY_TOLERANCE = 0.8  # of an outline, in pixels of the instance ids
MIN_AREA = 6  # of a part of an outline, in pixels of the photo


def annotate_scene(scene: SyntheticScene, path: Path) -> LabelledPhoto:
    """The labels for a scene's photo at `path`: the table, the visible objects and the plane."""
    return LabelledPhoto(
        path=path,
        frame=scene.frame,
        shapes=(_table_outline(scene), *_object_outlines(scene)),
        plane=_plane(scene),
        attributes={
            "rendered": {"camera": asdict(scene.camera), "table": asdict(scene.table_shape)}
        },
    )


def _table_outline(scene: SyntheticScene) -> Shape:
    photo_box = np.array([0.0, 0.0, scene.frame.width, scene.frame.height])
    outline = polygons.visible_part(scene.table_shape.outline, scene.camera.homography(), photo_box)
    parts = (as_points(outline.round(2)),)
    return Shape(TABLE_LABEL, ShapeKind.POLYGON, parts, maker=RENDERED_MAKER)


def _object_outlines(scene: SyntheticScene) -> list[Shape]:
    """A polygon for the visible parts of each object that can be seen."""
    supersampling = 2 if scene.frame.long_side <= MAX_SUPERSAMPLED_SIDE else 1
    # The furniture gets no label here, but it hides what is behind it.
    groups = [*(placed.meshes for placed in scene.objects), scene.furniture]
    instance_ids = render_instance_ids(groups, scene.camera, scene.frame, supersampling)
    regions = scipy.ndimage.find_objects(instance_ids + 1, len(scene.objects))
    shapes = []
    for index, (placed, region) in enumerate(zip(scene.objects, regions, strict=True)):
        if region is None:
            continue
        outlines = trace_mask_outlines(instance_ids[region] == index, MIN_AREA * supersampling**2)
        if not outlines:
            continue
        rows, columns = region
        corner = np.array([columns.start, rows.start])
        shapes.append(
            Shape(
                label=placed.category,
                kind=ShapeKind.POLYGON,
                parts=tuple(as_points((outline + corner) / supersampling) for outline in outlines),
                attributes={
                    "kind": placed.kind,
                    "x": round(placed.x, 4),
                    "y": round(placed.y, 4),
                    "angle": round(placed.angle, 4),
                    "size": round(placed.size, 4),
                },
                maker=RENDERED_MAKER,
            )
        )
    return shapes


def _plane(scene: SyntheticScene) -> PlaneAnnotation:
    """The corners of the table, or of the square that encloses a round one."""
    table = scene.table_shape
    rectangle = polygons.rectangle(table.length, table.width)
    return PlaneAnnotation(
        photo="",
        corners=as_points(project_points(scene.camera.homography(), rectangle)),
        is_table=not table.round,
        length=table.length,
        width=table.width,
        round=table.round,
    )


def trace_mask_outlines(mask: Bools, min_area: float) -> list[Floats]:
    """The outline (points, 2) of each part of a mask, along the pixels' edges, the largest first.

    Parts of under `min_area` pixels are left out. Holes are filled: COCO's polygons have none.
    """
    # A contour runs through pixel centres, so it is traced on the grid of the pixels' corners.
    padded = np.pad(mask, 1)
    corners = padded[1:, 1:] | padded[1:, :-1] | padded[:-1, 1:] | padded[:-1, :-1]
    contours, _ = cv2.findContours(
        corners.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    parts = []
    for contour in contours:
        valid_polygons = shapely.Polygon(contour[:, 0]).buffer(0)
        parts += [part for part in shapely.get_parts(valid_polygons) if part.area >= min_area]
    parts.sort(key=lambda part: -part.area)
    rings = [part.simplify(SIMPLIFY_TOLERANCE).exterior for part in parts]
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]
