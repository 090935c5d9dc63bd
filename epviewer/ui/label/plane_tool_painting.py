"""What the canvas shows of the table: its grid, and the marks of the tools for its plane."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from epviewer.geometry.arrays import Floats
from epviewer.geometry.edges import NO_EDGES
from epviewer.geometry.plane.corners import CORNER_COUNT
from epviewer.records.plane_fit import PlacedPlane
from epviewer.ui import style
from epviewer.ui.label import plane_painting, shape_painting
from epviewer.ui.painting import primitives
from epviewer.ui.painting.grids import GRID_COLOUR
from epviewer.ui.painting.viewport import Viewport, render_warped_photo
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.session import Session

MAGNIFIER_SIDE = 150  # pixels
MAGNIFIER_GAP = 24
MAGNIFIER_ZOOM = 4
CROSSHAIR_SPAN = (4, 16)  # pixels from the magnifier's centre to the two ends of each arm
CROSSHAIR_DIRECTIONS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


def resting_grid(session: Session) -> PlacedPlane | None:
    """The plane whose grid lies under the shapes. A tool for the plane paints its own."""
    return None if session.tools.current.is_plane_tool else session.plane_estimator.grid_plane


def paint_table_grid(
    painter: QPainter, session: Session, plane: PlacedPlane, viewport: Viewport
) -> None:
    """Paint the grid of the current photo's plane."""
    annotation = session.editor.photo_labels.plane
    is_draft = bool(annotation and annotation.draft)
    entry = session.editor.photo_labels.entry
    painter.save()
    if entry and not all(plane.is_side_seen):  # nothing is known of the table beyond the photo
        start, end = viewport.to_screen(np.array([[0.0, 0], [entry.width, entry.height]]))
        painter.setClipRect(QRectF(QPointF(*start), QPointF(*end)))
    plane_painting.paint_grid(painter, plane, viewport.matrix @ plane.homography, is_draft)
    painter.restore()


def paint_plane_tool(
    painter: QPainter,
    session: Session,
    loaded_photo: LoadedPhoto,
    viewport: Viewport,
    brightness: int,
) -> None:
    """Paint the table's grid, the magnifier, and the corners and edges or else the ruler."""
    tools = session.tools
    table_fit = session.live_tabletop
    if table_fit:
        paint_table_grid(painter, session, table_fit.placed, viewport)
        if tools.corners.unsaved_corners is None:
            plane_painting.paint_bottle(painter, table_fit, viewport)

    is_marking = tools.current is tools.corners
    corners = tools.corners.corners
    edges = tools.corners.edges if is_marking else NO_EDGES
    point = (tools.corners if is_marking else tools.ruler).magnified_point
    if point is not None:
        lines = list(edges)
        if is_marking and len(corners) == CORNER_COUNT:
            lines.append(shape_painting.close_ring(corners))
        _paint_magnifier(painter, loaded_photo, point, lines, viewport, brightness)

    if is_marking:
        plane_painting.paint_edges(painter, edges, viewport)
        plane_painting.paint_corners(painter, corners, bool(tools.corners.error), viewport)
    elif len(tools.ruler.endpoints):
        endpoints = tools.ruler.endpoints
        if pointer := tools.ruler.pointer:  # which stands in for a missing second end
            endpoints = np.vstack([endpoints, pointer.position])[:2]
        plane_painting.paint_ruler(painter, endpoints, table_fit, viewport)


def _paint_magnifier(
    painter: QPainter,
    loaded_photo: LoadedPhoto,
    point: Floats,
    lines: Iterable[Floats],
    viewport: Viewport,
    brightness: int,
) -> None:
    """Paint an enlarged circle of the photo about `point`: above and left of it, if it fits."""
    radius = MAGNIFIER_SIDE / 2
    position = viewport.to_screen(point)
    direction = np.where(position > MAGNIFIER_SIDE + MAGNIFIER_GAP, -1, 1)
    centre = position + direction * (radius + MAGNIFIER_GAP / 2)

    scale = MAGNIFIER_ZOOM * viewport.scale
    x, y = (radius - scale * point).tolist()
    magnified = Viewport(scale, x, y)
    image = render_warped_photo(
        loaded_photo,
        np.linalg.inv(magnified.matrix),
        QSize(MAGNIFIER_SIDE, MAGNIFIER_SIDE),
        painter.device().devicePixelRatioF(),
        scale,
        brightness,
    )
    rim = QPainterPath()
    rim.addEllipse(QRectF(0, 0, MAGNIFIER_SIDE, MAGNIFIER_SIDE))

    painter.save()
    painter.translate(QPointF(*(centre - radius)))
    painter.setClipPath(rim)
    painter.drawImage(0, 0, image)
    for line in lines:
        shape_painting.draw_polyline(painter, magnified.to_screen(line), GRID_COLOUR, width=1)
    for arm_direction in CROSSHAIR_DIRECTIONS:
        arm = radius + np.outer(CROSSHAIR_SPAN, arm_direction)
        shape_painting.draw_polyline(painter, arm, style.QUESTION, width=1)
    painter.setClipping(False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.strokePath(rim, primitives.cached_pen(QColor("white"), 2))
    painter.restore()
