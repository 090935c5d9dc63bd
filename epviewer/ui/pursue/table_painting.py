"""The layers for the table's top and its grid. What is unsure is dashed, in a warning colour."""

import numpy as np
import shapely
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, project_points
from epviewer.geometry.frame import Frame
from epviewer.records.table import DetectedTable, TablePlane
from epviewer.ui import style
from epviewer.ui.painting import grids, primitives
from epviewer.ui.painting.primitives import LegendEntry
from epviewer.ui.pursue.hidden_lines import unhidden_pieces
from epviewer.ui.pursue.outline_painting import draw_polygons
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.workspace.pursue.snapshot import StepSnapshot

UNSURE_COLOUR = style.ALERT
CORNER_RADIUS = 4.5  # pixels
MAX_GRID_SIDE = 8  # metres, about the plane's origin: a wrong top may reach the horizon


def paint_top(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the top's outline, and a dot on each corner that the photo fixes."""
    table = snapshot.table
    if not table:
        return
    painter = photo_painter.painter
    colour = _top_colour(table)
    outline = photo_painter.to_screen(table.outline)
    draw_polygons(painter, [outline], colour, dashed=not table.is_sure)
    painter.setPen(primitives.cached_pen("black", 1))
    painter.setBrush(QColor(colour))
    for x, y in photo_painter.to_screen(_fixed_corners(table)).tolist():
        painter.drawEllipse(QPointF(x, y), CORNER_RADIUS, CORNER_RADIUS)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def top_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    table = snapshot.table
    if not table:
        return [LegendEntry("no table was found")] if snapshot.step.note else []
    if snapshot.step.belief and snapshot.step.belief.is_table_stored:
        text = "table top, as stored"
    elif table.is_sure:
        text = "table top"
    else:
        text = "table top, unsure" if table.plane else "table, roughly"
    return [LegendEntry(text, _top_colour(table), dashed=not table.is_sure)]


def paint_grid(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the grid on the top. It passes behind the objects that have an outline."""
    table = snapshot.table
    if not (table and table.plane):
        return
    segments = grid_pixels(table, table.plane, snapshot.frame)
    outlines = filter(None, snapshot.shown_detections.outlines or ())
    segments = unhidden_pieces(segments, [part for outline in outlines for part in outline.parts])
    screen_segments = photo_painter.viewport.to_screen(segments)
    lines = [QLineF(*ends) for ends in screen_segments.reshape(-1, 4).tolist()]
    painter = photo_painter.painter
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    grids.draw_grid(painter, lines, _grid_colour(table.plane), dashed=not table.plane.is_reliable)


def grid_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    plane = snapshot.table.plane if snapshot.table else None
    if not plane:
        return []
    text = "10 cm grid" if plane.is_reliable else "10 cm grid, unsure"
    return [LegendEntry(text, _grid_colour(plane), dashed=not plane.is_reliable)]


def grid_pixels(table: DetectedTable, plane: TablePlane, frame: Frame) -> Floats:
    """The ends of the grid's lines on the top, in the photo's pixels, of shape (lines, 2, 2).

    They are counted from a corner, if the photo fixes one.
    """
    homography = plane.homography
    reach = polygons.rectangle(MAX_GRID_SIDE, MAX_GRID_SIDE)
    visible_reach = polygons.visible_part(reach, homography, frame.pixel_box)
    covered = shapely.intersection(
        shapely.MultiPoint(visible_reach).convex_hull,
        shapely.MultiPoint(frame.to_pixels(table.outline)).convex_hull,
    )
    if covered.area == 0:
        return np.zeros((0, 2, 2))
    top = back_project(homography, shapely.get_coordinates(covered))
    corners = back_project(homography, frame.to_pixels(_fixed_corners(table)))
    anchor = corners[0] if len(corners) and np.isfinite(corners[0]).all() else np.zeros(2)
    return project_points(homography, grids.grid_segments(top, grids.GRID_STEP, anchor))


def _fixed_corners(table: DetectedTable) -> Floats:
    """In the unit square, of shape (corners, 2)."""
    if table.corners is None:
        return np.zeros((0, 2))
    return np.asarray(table.corners[np.isfinite(table.corners).all(axis=1)])


def _top_colour(table: DetectedTable) -> str:
    is_doubted = table.plane is not None and not table.is_sure
    return UNSURE_COLOUR if is_doubted else style.TABLE


def _grid_colour(plane: TablePlane) -> str:
    return grids.GRID_COLOUR if plane.is_reliable else UNSURE_COLOUR
