"""Drawing the table's plane: the metric grid, the bottle-high box, the corners and the ruler."""

import numpy as np
import shapely
from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import project_points
from epviewer.priors.table_fit import TableFit
from epviewer.ui import style
from epviewer.ui.label.shape_painting import (
    close_ring,
    draw_caption_above,
    draw_dots,
    draw_polyline,
)
from epviewer.ui.painting.primitives import cached_pen
from epviewer.ui.painting.viewport import Viewport
from epviewer.workspace.label.table_plane import format_distance

GRID_COLOUR = "#7fe7ff"
BOTTLE_COLOUR = "#00e0a0"
BOTTLE_SIDE = 0.075
BOTTLE_HEIGHT = 0.3  # metres
NEAR_CLIP_FRACTION = 0.05  # of the origin's depth: what is nearer is too near the camera to draw


def grid_step(top: TableFit) -> float:
    """10 cm, where that gives a number of lines that can be seen."""
    side = max(top.table_shape.length, top.table_shape.width)
    return 0.1 if 0.2 < side < 6 else float(10 ** np.ceil(np.log10(side / 40)))


def grid_lines(top: TableFit) -> Floats:
    """On the table, shape (lines, 2, 2). They count from a corner."""
    half = np.array([top.table_shape.length, top.table_shape.width]) / 2
    step = grid_step(top)
    lines = [[(x, -half[1]), (x, half[1])] for x in np.arange(-half[0], half[0], step)[1:]]
    lines += [[(-half[0], y), (half[0], y)] for y in np.arange(-half[1], half[1], step)[1:]]
    cut = shapely.intersection(shapely.linestrings(lines), shapely.Polygon(top.table_shape.outline))
    return np.asarray(shapely.get_coordinates(cut[shapely.length(cut) > 0]).reshape(-1, 2, 2))


def paint_grid(painter: QPainter, top: TableFit, to_screen: Floats) -> None:
    """`to_screen` is a homography from the table."""
    outline = top.table_shape.outline
    edges = np.stack([outline, np.roll(outline, -1, axis=0)], axis=1)
    faint = (
        cached_pen(style.translucent(GRID_COLOUR, 0.55), 1),
        cached_pen(style.translucent("black", 0.25), 2.4),
    )
    for one in faint[::-1]:
        painter.setPen(one)
        painter.drawLines(_in_front(grid_lines(top), to_screen))
    if top.has_known_edges:
        painter.setPen(cached_pen(style.translucent(GRID_COLOUR, 1), 2))
        painter.drawLines(_in_front(edges, to_screen))


def paint_bottle(painter: QPainter, top: TableFit, view: Viewport) -> None:
    """If it looks like a wine bottle standing on the table, the camera and the scale are right."""
    base = polygons.rectangle(BOTTLE_SIDE, BOTTLE_SIDE)
    camera = top.calibration.camera
    faces = [view.matrix @ camera.homography(height) for height in (0, BOTTLE_HEIGHT)]
    if top.calibration.scale_source and all(
        (base @ h[2, :2] + h[2, 2] > 1e-3).all() for h in faces
    ):
        bottom, lid = (project_points(homography, base) for homography in faces)
        for points in (close_ring(bottom), close_ring(lid), *np.stack([bottom, lid], axis=1)):
            draw_polyline(painter, points, BOTTLE_COLOUR, 1.4)
        draw_caption_above(
            painter, f"{100 * BOTTLE_HEIGHT:.0f} cm high", lid.min(axis=0), BOTTLE_COLOUR
        )


def paint_corners(painter: QPainter, corners: Floats, faulty: bool, view: Viewport) -> None:
    points = view.to_screen(corners)
    colour = style.INVALID if faulty else GRID_COLOUR
    draw_polyline(painter, close_ring(points) if len(points) == 4 else points, colour)
    draw_dots(painter, points, colour, 5)
    for number, point in enumerate(points, 1):
        draw_caption_above(painter, str(number), np.add(point, (6, -2)), colour)


def paint_ruler(painter: QPainter, ends: Floats, top: TableFit | None, view: Viewport) -> None:
    points = view.to_screen(ends)
    draw_polyline(painter, points, style.QUESTION)
    draw_dots(painter, points, style.QUESTION)
    if len(ends) == 2:
        draw_caption_above(painter, format_distance(top, ends), points.mean(axis=0), style.QUESTION)


def _in_front(lines: Floats, homography: Floats) -> list[QLineF]:
    depths = lines @ homography[2, :2] / homography[2, 2] + 1 - NEAR_CLIP_FRACTION
    lines = lines[depths.max(axis=1) > 0]
    depths = depths[depths.max(axis=1) > 0]
    behind = np.minimum(depths, 0) / np.maximum(np.ptp(depths, axis=1, keepdims=True), 1e-300)
    cut = lines + behind[..., None] * (lines - lines[:, ::-1])
    return [QLineF(*ends) for ends in project_points(homography, cut).reshape(-1, 4).tolist()]
