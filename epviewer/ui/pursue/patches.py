"""An annocell's patch as the networks saw it. Mirroring would look like a bug, so it is marked."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.records.answers import AnswerSource
from epviewer.records.steps import Step
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.workspace.background.photo_loader import LoadedPhoto

BOLD_SIGHTING_SCORE = 0.5  # from which a sighting's line is thicker


def paint_patch(
    painter: QPainter,
    square: QRectF,
    loaded_photo: LoadedPhoto,
    step: Step,
    row: int,
    marked_box: Floats | None = None,
    padding: str | None = None,
) -> None:
    """Paint the patch of a step's question in a square of the screen.

    On it goes `marked_box`, a box of the unit square, or else its sightings, each as opaque as it
    is likely. Beyond the photo a detector's patch has the `padding` colour, or else the theme's.
    """
    answer = step.answers.select_row(row)
    sightings = answer.sightings
    cell_box = annocells.BOXES[answer.cells[0]]
    cell_side = annocells.SIDES[answer.cells[0]]
    cell_corner = np.tile(cell_box[:2], 2)
    left, top = square.x(), square.y()
    side = square.width()

    def to_screen_rect(unit_box: Floats) -> QRectF:
        x0, y0, x1, y1 = ((unit_box - cell_corner) / cell_side).tolist()
        return QRectF(left + side * x0, top + side * y0, side * (x1 - x0), side * (y1 - y0))

    resolution = side * primitives.device_pixel_ratio(painter)
    if step.patch_inputs:  # no sharper than the networks saw it
        resolution = min(resolution, step.patch_inputs.input_pixels[row])
    visible_box = boxes.intersection(cell_box, loaded_photo.photo.frame.photo_box)
    pixels = _crop(loaded_photo, visible_box, cell_side, resolution)
    # The patch heads are shown black padding. Detectors, which give sightings, are shown none.
    painter.fillRect(
        square, QColor((padding or style.themed(style.PANEL)) if sightings else "black")
    )
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(to_screen_rect(visible_box), style.to_qimage(pixels))

    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if marked_box is not None:
        rect = to_screen_rect(boxes.intersection(marked_box, cell_box))
        primitives.draw_box(painter, rect, "white", 1)
    elif sightings:
        category_count = answer.categories.shape[1] - 1  # one column is for "nothing"
        for index in np.flatnonzero(sightings.categories < category_count)[::-1]:
            score = sightings.scores[index]
            colour = style.category_colour(sightings.categories[index])
            width = 2 if score >= BOLD_SIGHTING_SCORE else 1
            painter.setPen(primitives.cached_pen(style.translucent(colour, score**0.7), width))
            painter.drawRect(to_screen_rect(sightings.boxes[index]))
    if was_mirrored(step, row):
        paint_mirror_mark(painter, square.topLeft())


def _crop(
    loaded_photo: LoadedPhoto, unit_box: Floats, cell_side: float, resolution: float
) -> Pixels:
    """A box of the photo, at a scale that gives the whole annocell `resolution` pixels a side."""
    frame = loaded_photo.photo.frame
    source = loaded_photo.pixels_for_scale(resolution / (cell_side * frame.long_side))
    x0, y0, x1, y1 = frame.to_pixels(unit_box) * source.shape[1] / frame.width
    crop = source[int(max(y0, 0)) : int(y1) + 1, int(max(x0, 0)) : int(x1) + 1]
    sides = boxes.sides(unit_box) / cell_side * resolution
    width, height = np.maximum(sides, 1).astype(int).tolist()
    while crop.shape[1] > 2 * width and crop.shape[0] > 1:  # far quicker than averaging in one go
        crop = cv2.pyrDown(crop)  # type: ignore[assignment]
    return np.ascontiguousarray(cv2.resize(crop, (width, height)), np.uint8)


def was_mirrored(step: Step, row: int) -> bool:
    """Whether the networks answered a step's question from the patch's mirror image."""
    by_networks = step.answers.sources[row] == AnswerSource.NETWORKS
    return bool(by_networks and step.patch_inputs and step.patch_inputs.is_mirrored[row])


def paint_mirror_mark(painter: QPainter, top_left: QPointF) -> QRectF:
    """Paint the sign of a mirrored patch, two triangles back to back, and return where it is."""
    background = QRectF(top_left.x(), top_left.y(), 22, 14)
    painter.save()
    painter.fillRect(background, style.translucent(style.BACKGROUND, 0.85))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(style.TEXT))
    for sign in (-1, 1):
        triangle = np.array([[sign, -4], [8 * sign, 0], [sign, 4]]) + background.center().toTuple()
        painter.drawPolygon(to_qpolygon(triangle))
    painter.restore()
    return background
