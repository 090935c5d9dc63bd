"""What is drawn over the photo: each function turns part of a step's record into items."""

from collections.abc import Sequence

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPolygonF
from PySide6.QtWidgets import (
    QGraphicsItem,
    QGraphicsPolygonItem,
    QGraphicsRectItem,
    QGraphicsSimpleTextItem,
)

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.scene.detections import Detections
from epviewer.scene.steps import SampledScene
from epviewer.scene.table import FoundTable
from epviewer.ui import style

HOTTEST_BITS = 2.0
HEAT_COLOURS = pg.colormap.get("inferno")
_MAP_SIDE = 32  # the finest annocells' stride
_STEPS = (np.arange(_MAP_SIDE) + 0.5) / _MAP_SIDE
_POINTS = np.stack(np.meshgrid(_STEPS, _STEPS) * 2, axis=-1).reshape(-1, 1, 4)
_COVERING = boxes.contains(annocells.BOXES, _POINTS) & (annocells.LEVELS > 1)


def entropy_map(entropies: Floats) -> Floats:
    """At each place, the mean entropy of the annocells of the two finer levels that cover it."""
    totals = np.einsum("pc,c->p", _COVERING, entropies)
    return np.asarray(totals / _COVERING.sum(axis=1)).reshape(_MAP_SIDE, _MAP_SIDE)


def heat(entropies: Floats, frame: Frame) -> list[QGraphicsItem]:
    fine = cv2.resize(entropy_map(entropies), None, fx=6, fy=6, interpolation=cv2.INTER_CUBIC)
    level = np.clip(fine / HOTTEST_BITS, 0, 1)
    colours = HEAT_COLOURS.map(level.ravel()).reshape(*level.shape, 4)
    colours[..., 3] = 130 + 60 * level
    image = pg.ImageItem(colours, axisOrder="row-major", levels=None, autoLevels=False)
    left, top = frame.padding
    image.setRect(QRectF(-left, -top, frame.side, frame.side))
    return [image]


def questions(earlier: Ints, latest: Ints, frame: Frame) -> list[QGraphicsItem]:
    """The latest annocells stand out, numbered as they were asked."""
    faint = style.translucent(style.TEXT, float(np.clip(12 / max(len(earlier), 1), 0.08, 0.5)))
    items = [
        _shape(boxes.corners(box), faint, 1) for box in frame.to_pixels(annocells.BOXES[earlier])
    ]
    shown = frame.to_pixels(boxes.intersection(annocells.BOXES[latest], frame.photo_box))
    for number, box in enumerate(shown, len(earlier) + 1):
        items.append(
            _shape(boxes.corners(box), QColor(style.QUESTION), 2.5 if len(latest) <= 2 else 1)
        )
        if len(latest) <= 2:
            items.append(_caption(str(number), box, style.QUESTION))
    return items


def table_outline(table: FoundTable, frame: Frame) -> list[QGraphicsItem]:
    return [_shape(frame.to_pixels(table.outline), QColor(style.TABLE), 1.5, dashed=True)]


def sampled_scene(scene: SampledScene, frame: Frame) -> list[QGraphicsItem]:
    seen = polygons.visible_part(scene.top.outline, scene.camera.homography(), frame.photo_box)
    items = [_shape(frame.to_pixels(seen), style.translucent(style.TABLE, 0.6), 1)]
    for category, solid in zip(scene.categories, scene.solids, strict=True):
        colour = style.category_colour(category)
        outline = frame.to_pixels(solid.silhouette(scene.camera))
        items.append(_shape(outline, QColor(colour), 1, fill=style.translucent(colour, 0.3)))
    return items


def detections(found: Detections, names: Sequence[str]) -> list[QGraphicsItem]:
    """The best is drawn last, on top. One that is off the table is dashed."""
    items = []
    for number, (box, category) in enumerate(zip(found.boxes, found.categories, strict=True)):
        colour, words = (
            style.category_colour(category),
            f"{names[category]} {found.scores[number]:.2f}",
        )
        is_off = bool(found.places and np.isnan(found.places.spreads[number]))
        items.append(_caption(words + ", off the table" * is_off, box, colour))
        items[-1].setToolTip(_grounds(found, number))
        items.append(_shape(boxes.corners(box), QColor(colour), 2.5, dashed=is_off))
    return items[::-1]


def _grounds(found: Detections, number: int) -> str:
    lines = []
    if found.places and np.isfinite(spread := 100 * found.places.spreads[number]):
        x, y = 100 * found.places.positions[number]
        lines.append(f"At ({x:.0f}, {y:.0f}) cm on the table, give or take {spread:.0f}")
    if found.support is not None:
        support = found.support[number]
        for words, asked in (("Sighted in", support > 0), ("Missed in", support == 0)):
            if numbers := ", ".join(map(str, np.flatnonzero(asked) + 1)):
                lines.append(f"{words} question{'s' * (int(asked.sum()) > 1)} {numbers}")
    return "\n".join(lines)


def _shape(
    points: Floats, colour: QColor, width: float, fill: QColor | None = None, dashed: bool = False
) -> QGraphicsItem:
    item = QGraphicsPolygonItem(QPolygonF([QPointF(x, y) for x, y in points.tolist()]))
    line = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    item.setPen(pg.mkPen(colour, width=width, style=line))
    if fill is not None:
        item.setBrush(QBrush(fill))
    return item


def _caption(text: str, box: Floats, colour: str) -> QGraphicsItem:
    """In the box's top left corner, at one size whatever the zoom."""
    plate = QGraphicsRectItem()
    words = QGraphicsSimpleTextItem(text, plate)
    font = words.font()
    font.setPixelSize(11)
    words.setFont(font)
    words.setPos(2, 0)
    plate.setRect(words.boundingRect().adjusted(0, 0, 4, 0))
    plate.setBrush(style.translucent(colour, 0.85))
    plate.setPen(Qt.PenStyle.NoPen)
    plate.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
    plate.setPos(box[0], box[1])
    return plate
