"""An annocell's patch as the networks saw it. Mirroring would look like a fault, so is marked."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.answers import Teller
from epviewer.scene.steps import Step
from epviewer.ui import ink, style
from epviewer.ui.viewport import polygon
from epviewer.workspace.pictures import Picture


def paint_patch(
    painter: QPainter,
    square: QRectF,
    picture: Picture,
    step: Step,
    row: int,
    marks: Floats | None = None,
) -> None:
    """With its sightings, each as opaque as it is likely, or else with a box of the unit square."""
    frame, answer, exposure = picture.photo.frame, step.answers.one(row), step.exposure
    cell, side = annocells.BOXES[answer.cells[0]], annocells.SIDES[answer.cells[0]]
    origin, left, top, full = cell[[0, 1, 0, 1]], square.x(), square.y(), square.width()

    def placed(box: Floats) -> QRectF:
        x0, y0, x1, y1 = ((box - origin) / side).tolist()
        return QRectF(left + full * x0, top + full * y0, full * (x1 - x0), full * (y1 - y0))

    shown, pixels = boxes.intersection(cell, frame.photo_box), square.width() * ink.density(painter)
    pixels = min(pixels, exposure.pixels[row]) if exposure else pixels
    level = picture.level_for(pixels / (side * frame.side))
    x0, y0, x1, y1 = frame.to_pixels(shown) * level.shape[1] / frame.width
    part = level[int(max(y0, 0)) : int(y1) + 1, int(max(x0, 0)) : int(x1) + 1]
    width, height = np.maximum(boxes.sides(shown) / side * pixels, 1).astype(int).tolist()
    while part.shape[1] > 2 * width and part.shape[0] > 1:  # far quicker than averaging in one go
        part = cv2.pyrDown(part)  # type: ignore[assignment]
    part = cv2.resize(part, (width, height))  # type: ignore[assignment]
    # The dissertation's networks are shown black padding. The detectors are shown none.
    painter.fillRect(square, QColor(style.themed(style.PANEL) if answer.sightings else "black"))
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(placed(shown), style.image_of(np.ascontiguousarray(part)))

    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if marks is not None:
        ink.frame(painter, placed(boxes.intersection(marks, cell)), "white", 1)
    elif seen := answer.sightings:
        for n in np.flatnonzero(seen.categories < answer.categories.shape[1] - 1)[::-1]:
            colour = style.translucent(
                style.category_colour(seen.categories[n]), seen.scores[n] ** 0.7
            )
            painter.setPen(ink.pen(colour, 2 if seen.scores[n] >= 0.5 else 1))
            painter.drawRect(placed(seen.boxes[n]))
    if seen_mirrored(step, row):
        paint_mirror_mark(painter, square.topLeft())


def seen_mirrored(step: Step, row: int) -> bool:
    by_networks = step.answers.told_by[row] == Teller.NETWORKS
    return bool(by_networks and step.exposure and step.exposure.mirrored[row])


def paint_mirror_mark(painter: QPainter, corner: QPointF) -> QRectF:
    """Two triangles, back to back. Returns their plate, whose top left corner is given."""
    plate = QRectF(corner.x(), corner.y(), 22, 14)
    painter.save()
    painter.fillRect(plate, style.translucent(style.BACKGROUND, 0.85))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(style.TEXT))
    for way in (-1, 1):
        triangle = np.array([[way, -4], [8 * way, 0], [way, 4]]) + plate.center().toTuple()
        painter.drawPolygon(polygon(triangle))
    painter.restore()
    return plate
