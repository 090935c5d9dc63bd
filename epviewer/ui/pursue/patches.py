"""An annocell's patch as the networks saw it. Mirroring would look like a fault, so is marked."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.records.answers import AnswerSource
from epviewer.records.steps import Step
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.workspace.background.photo_loader import LoadedPhoto


def paint_patch(
    painter: QPainter,
    square: QRectF,
    picture: LoadedPhoto,
    step: Step,
    row: int,
    marks: Floats | None = None,
) -> None:
    """With its sightings, each as opaque as it is likely, or else with a box of the unit square."""
    frame = picture.photo.frame
    answer = step.answers.select_row(row)
    exposure = step.patch_inputs
    cell = annocells.BOXES[answer.cells[0]]
    side = annocells.SIDES[answer.cells[0]]
    origin = cell[[0, 1, 0, 1]]
    left = square.x()
    top = square.y()
    full = square.width()

    def placed(box: Floats) -> QRectF:
        x0, y0, x1, y1 = ((box - origin) / side).tolist()
        return QRectF(left + full * x0, top + full * y0, full * (x1 - x0), full * (y1 - y0))

    shown = boxes.intersection(cell, frame.photo_box)
    pixels = square.width() * primitives.device_pixel_ratio(painter)
    pixels = min(pixels, exposure.input_pixels[row]) if exposure else pixels
    level = picture.pixels_for_scale(pixels / (side * frame.long_side))
    x0, y0, x1, y1 = frame.to_pixels(shown) * level.shape[1] / frame.width
    part = level[int(max(y0, 0)) : int(y1) + 1, int(max(x0, 0)) : int(x1) + 1]
    width, height = np.maximum(boxes.sides(shown) / side * pixels, 1).astype(int).tolist()
    while part.shape[1] > 2 * width and part.shape[0] > 1:  # far quicker than averaging in one go
        part = cv2.pyrDown(part)  # type: ignore[assignment]
    part = cv2.resize(part, (width, height))  # type: ignore[assignment]
    # The dissertation's networks are shown black padding. The detectors are shown none.
    painter.fillRect(square, QColor(style.themed(style.PANEL) if answer.sightings else "black"))
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(placed(shown), style.to_qimage(np.ascontiguousarray(part)))

    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if marks is not None:
        primitives.draw_box(painter, placed(boxes.intersection(marks, cell)), "white", 1)
    elif seen := answer.sightings:
        for n in np.flatnonzero(seen.categories < answer.categories.shape[1] - 1)[::-1]:
            colour = style.translucent(
                style.category_colour(seen.categories[n]), seen.scores[n] ** 0.7
            )
            painter.setPen(primitives.cached_pen(colour, 2 if seen.scores[n] >= 0.5 else 1))
            painter.drawRect(placed(seen.boxes[n]))
    if was_mirrored(step, row):
        paint_mirror_mark(painter, square.topLeft())


def was_mirrored(step: Step, row: int) -> bool:
    by_networks = step.answers.sources[row] == AnswerSource.NETWORKS
    return bool(by_networks and step.patch_inputs and step.patch_inputs.is_mirrored[row])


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
        painter.drawPolygon(to_qpolygon(triangle))
    painter.restore()
    return plate
