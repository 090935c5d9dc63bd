"""Drawing the table's plane: the metric grid, the bottle-high box, the corners and the ruler."""

import numpy as np
import shapely
from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import transform
from epviewer.priors.tabletop import Tabletop
from epviewer.ui import style
from epviewer.ui.ink import pen
from epviewer.ui.label.painting import caption, dots, line, ring
from epviewer.ui.viewport import Viewport
from epviewer.workspace.measuring import distance_in_words

GRID, BOTTLE = "#7fe7ff", "#00e0a0"
BOTTLE_SIDE, BOTTLE_HEIGHT = 0.075, 0.3  # metres
NEAREST = 0.05  # of the origin's depth: what is nearer is too near the camera to draw


def grid_step(top: Tabletop) -> float:
    """10 cm, where that gives a number of lines that can be seen."""
    side = max(top.top.length, top.top.width)
    return 0.1 if 0.2 < side < 6 else float(10 ** np.ceil(np.log10(side / 40)))


def grid_lines(top: Tabletop) -> Floats:
    """On the table, shape (lines, 2, 2). They count from a corner."""
    half, step = np.array([top.top.length, top.top.width]) / 2, grid_step(top)
    lines = [[(x, -half[1]), (x, half[1])] for x in np.arange(-half[0], half[0], step)[1:]]
    lines += [[(-half[0], y), (half[0], y)] for y in np.arange(-half[1], half[1], step)[1:]]
    cut = shapely.intersection(shapely.linestrings(lines), shapely.Polygon(top.top.outline))
    return np.asarray(shapely.get_coordinates(cut[shapely.length(cut) > 0]).reshape(-1, 2, 2))


def paint_grid(painter: QPainter, top: Tabletop, to_screen: Floats) -> None:
    """`to_screen` is a homography from the table."""
    outline = top.top.outline
    edges = np.stack([outline, np.roll(outline, -1, axis=0)], axis=1)
    faint = pen(style.translucent(GRID, 0.55), 1), pen(style.translucent("black", 0.25), 2.4)
    for one in faint[::-1]:
        painter.setPen(one)
        painter.drawLines(_in_front(grid_lines(top), to_screen))
    if top.edges_known:
        painter.setPen(pen(style.translucent(GRID, 1), 2))
        painter.drawLines(_in_front(edges, to_screen))


def paint_bottle(painter: QPainter, top: Tabletop, view: Viewport) -> None:
    """If it looks like a wine bottle standing on the table, the camera and the scale are right."""
    base, camera = polygons.rectangle(BOTTLE_SIDE, BOTTLE_SIDE), top.calibration.camera
    faces = [view.matrix @ camera.homography(height) for height in (0, BOTTLE_HEIGHT)]
    if top.calibration.scale and all((base @ h[2, :2] + h[2, 2] > 1e-3).all() for h in faces):
        bottom, lid = (transform(homography, base) for homography in faces)
        for points in (ring(bottom), ring(lid), *np.stack([bottom, lid], axis=1)):
            line(painter, points, BOTTLE, 1.4)
        caption(painter, f"{100 * BOTTLE_HEIGHT:.0f} cm high", lid.min(axis=0), BOTTLE)


def paint_corners(painter: QPainter, corners: Floats, faulty: bool, view: Viewport) -> None:
    points, colour = view.to_screen(corners), style.FAULT if faulty else GRID
    line(painter, ring(points) if len(points) == 4 else points, colour)
    dots(painter, points, colour, 5)
    for number, point in enumerate(points, 1):
        caption(painter, str(number), np.add(point, (6, -2)), colour)


def paint_ruler(painter: QPainter, ends: Floats, top: Tabletop | None, view: Viewport) -> None:
    points = view.to_screen(ends)
    line(painter, points, style.QUESTION)
    dots(painter, points, style.QUESTION)
    if len(ends) == 2:
        caption(painter, distance_in_words(top, ends), points.mean(axis=0), style.QUESTION)


def _in_front(lines: Floats, homography: Floats) -> list[QLineF]:
    depths = lines @ homography[2, :2] / homography[2, 2] + 1 - NEAREST
    lines, depths = lines[depths.max(axis=1) > 0], depths[depths.max(axis=1) > 0]
    behind = np.minimum(depths, 0) / np.maximum(np.ptp(depths, axis=1, keepdims=True), 1e-300)
    cut = lines + behind[..., None] * (lines - lines[:, ::-1])
    return [QLineF(*ends) for ends in transform(homography, cut).reshape(-1, 4).tolist()]
