"""Painting the table's plane: the metric grid, the bottle-high box, the marks and the ruler."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, project_points
from epviewer.geometry.edges import edges_of
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.deferred import table_report
from epviewer.records.plane_fit import PlacedPlane
from epviewer.ui import style
from epviewer.ui.label.shape_painting import (
    close_ring,
    draw_caption_above,
    draw_dots,
    draw_polyline,
)
from epviewer.ui.painting.grids import GRID_COLOUR, GRID_STEP, draw_grid, grid_segments
from epviewer.ui.painting.primitives import cached_pen
from epviewer.ui.painting.viewport import Viewport

if TYPE_CHECKING:
    from epviewer.priors.table_fit import TableFit

BOTTLE_COLOUR = "#00e0a0"
BOTTLE_SIDE = 0.075  # metres
BOTTLE_HEIGHT = 0.3
MIN_DEFAULT_SIDE = 0.2
MAX_DEFAULT_SIDE = 6
MAX_GRID_LINES = 40  # along the longer side of any other table
NEAR_CLIP_FRACTION = 0.05  # of the origin's depth: what is nearer is too near the camera to draw
MIN_DEPTH = 1e-3  # of a point that counts as in front of the camera
_RECTANGLE_SIDES = [2, 1, 3, 0]  # for each side of its outline, the index in `is_side_seen`


def grid_step(plane: PlacedPlane) -> float:
    """The distance between grid lines in metres: 10 cm, or else a power of ten that can be seen."""
    side = max(plane.table_shape.length, plane.table_shape.width)
    if MIN_DEFAULT_SIDE < side < MAX_DEFAULT_SIDE:
        return GRID_STEP
    return float(10 ** np.ceil(np.log10(side / MAX_GRID_LINES)))


def paint_grid(
    painter: QPainter, plane: PlacedPlane, table_to_screen: Floats, is_draft: bool = False
) -> None:
    """Paint the grid through a homography, and those of the table's edges that are known.

    The grid is dashed if the plane is doubtful, or nobody has accepted it.
    """
    outline = plane.table_shape.outline
    lines = _project_lines(_grid_lines(plane.table_shape, grid_step(plane)), table_to_screen)
    draw_grid(painter, lines, dashed=is_draft or not plane.is_reliable)
    if plane.has_known_edges and not is_draft:  # a draft's own outline shows them
        edges = edges_of(outline)
        if not plane.table_shape.round:
            edges = edges[np.array(plane.is_side_seen)[_RECTANGLE_SIDES]]
        painter.setPen(cached_pen(GRID_COLOUR, 2))
        painter.drawLines(_project_lines(edges, table_to_screen))


def paint_bottle(painter: QPainter, table_fit: TableFit, viewport: Viewport) -> None:
    """Paint a box of a wine bottle's size on the table, if the scale is known.

    If it looks like one, the camera and the scale are right.
    """
    if not table_fit.is_metric:
        return
    calibration = table_fit.calibration
    square = polygons.rectangle(BOTTLE_SIDE, BOTTLE_SIDE)
    if not all(table_fit.is_side_seen):  # the table's middle may be out of view
        square += back_project(calibration.homography, calibration.anchor)
    camera = calibration.camera
    bottom_to_screen = viewport.matrix @ camera.homography(0)
    top_to_screen = viewport.matrix @ camera.homography(BOTTLE_HEIGHT)
    if not (_is_in_front(square, bottom_to_screen) and _is_in_front(square, top_to_screen)):
        return
    bottom = project_points(bottom_to_screen, square)
    top = project_points(top_to_screen, square)
    upright_edges = np.stack([bottom, top], axis=1)
    for points in (close_ring(bottom), close_ring(top), *upright_edges):
        draw_polyline(painter, points, BOTTLE_COLOUR, width=1.4)
    draw_caption_above(
        painter, f"{100 * BOTTLE_HEIGHT:.0f} cm high", top.min(axis=0), BOTTLE_COLOUR
    )


def paint_corners(painter: QPainter, corners: Floats, has_error: bool, viewport: Viewport) -> None:
    """Paint up to four corners, given in the photo's pixels, joined and numbered."""
    points = viewport.to_screen(corners)
    colour = style.INVALID if has_error else GRID_COLOUR
    draw_polyline(painter, close_ring(points) if len(points) == 4 else points, colour)
    draw_dots(painter, points, colour, radius=5)
    for number, point in enumerate(points, start=1):
        draw_caption_above(painter, str(number), np.add(point, (6, -2)), colour)


def paint_edges(painter: QPainter, edges: Floats, viewport: Viewport) -> None:
    """Paint edges, of shape (n, 2, 2) in the photo's pixels, with a handle at each end."""
    for edge in edges:
        ends = viewport.to_screen(edge)
        draw_polyline(painter, ends, GRID_COLOUR)
        draw_dots(painter, ends, GRID_COLOUR, radius=5)


def paint_ruler(
    painter: QPainter, endpoints: Floats, table_fit: TableFit | None, viewport: Viewport
) -> None:
    """Paint the ruler's one or two ends, given in the photo's pixels, and its length."""
    points = viewport.to_screen(endpoints)
    draw_polyline(painter, points, style.QUESTION)
    draw_dots(painter, points, style.QUESTION)
    if len(endpoints) == 2:
        length = table_report.format_distance(table_fit, endpoints)
        draw_caption_above(painter, length, points.mean(axis=0), style.QUESTION)


@lru_cache(maxsize=1)
def _grid_lines(table_shape: TableShape, step: float) -> Floats:
    """The ends of the grid's lines on the table, of shape (lines, 2, 2), counted from a corner."""
    outline = table_shape.outline
    return grid_segments(outline, step, anchor=outline.min(axis=0))


def _is_in_front(points: Floats, homography: Floats) -> bool:
    depths = points @ homography[2, :2] + homography[2, 2]
    return bool((depths > MIN_DEPTH).all())


def _project_lines(lines: Floats, homography: Floats) -> list[QLineF]:
    """Project lines of shape (n, 2, 2), less their parts behind the near clipping plane."""
    # Of each end, beyond that plane, in units of the origin's depth.
    depths = lines @ homography[2, :2] / homography[2, 2] + 1 - NEAR_CLIP_FRACTION
    is_visible = depths.max(axis=1) > 0
    lines = lines[is_visible]
    depths = depths[is_visible]
    # An end that is behind the plane slides along its line, by minus this fraction, to the plane.
    depth_spans = np.maximum(np.ptp(depths, axis=1, keepdims=True), 1e-300)
    overshoots = np.minimum(depths, 0) / depth_spans
    clipped = lines + overshoots[..., None] * (lines - lines[:, ::-1])
    return [QLineF(*ends) for ends in project_points(homography, clipped).reshape(-1, 4).tolist()]
