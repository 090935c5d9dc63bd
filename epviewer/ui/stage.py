"""A photo that can be zoomed and panned, with something painted over it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QRegion, QWheelEvent

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.ui import ink
from epviewer.ui.drawing import Drawing
from epviewer.ui.viewport import Viewport, rendered
from epviewer.workspace.pictures import Picture

REACH = 5  # pixels that the pointer may move in a click
LEAST_FILL = 0.5
WIDEST_CAPTION = 1.7  # times its box


def rects_of(unit: Floats, view: Viewport, frame: Frame) -> list[QRectF]:
    """From boxes of the unit square, less what is outside the photo."""
    pixels = frame.to_pixels(boxes.intersection(unit, frame.photo_box))
    corners = view.to_screen(pixels.reshape(-1, 2)).reshape(-1, 4).tolist()
    return [QRectF(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in corners]


@dataclass(frozen=True)
class Easel:
    """A painter, and where on it the photo is."""

    painter: QPainter
    view: Viewport
    frame: Frame
    size: QSize

    def at(self, unit: Floats) -> Floats:
        """From points of the unit square."""
        return self.view.to_screen(self.frame.to_pixels(unit))

    def rects(self, unit: Floats) -> list[QRectF]:
        return rects_of(unit, self.view, self.frame)

    def rect(self, unit: Floats) -> QRectF:
        return self.rects(unit)[0]

    def captions(self, wanted: Iterable[tuple[str, str, QRectF, str]]) -> None:
        """Each has its words, a short form, its box and its colour. The first have the first pick.

        One goes above its box or just inside. Where neither form has room, it is left out.
        """
        size, taken = self.size, QRegion()
        seen = self.rect(self.frame.photo_box).intersected(
            QRectF(0, 0, size.width(), size.height())
        )
        ink.set_type(self.painter, ink.SMALL)
        metrics, height = self.painter.fontMetrics(), ink.CAPTION_HEIGHT
        for full, short, box, colour in wanted:
            for words, lift in (
                product((full, short), (height + 1, -1)) if box.intersects(seen) else ()
            ):
                width = metrics.horizontalAdvance(words) + 6
                x = max(min(box.x() - 1, seen.right() - width), seen.x())
                plate = QRectF(x, max(box.y() - lift, seen.y()), width, height)
                fits = words == short or width < WIDEST_CAPTION * box.width()
                if fits and not taken.intersects(plate.toRect()):
                    ink.caption(self.painter, words, plate.topLeft(), colour)
                    taken += plate.toRect()
                    break


Overlay = Callable[[Easel], None]


def whole(frame: Frame) -> Floats:
    return np.array([0.0, 0, frame.width, frame.height])


def backdrop(
    picture: Picture, view: Viewport, size: QSize, density: float, greyness: float
) -> QImage:
    return rendered(picture, np.linalg.inv(view.matrix), size, density, view.scale, 0, greyness)


class Lens:
    """The part of the photo that is looked at. Stages that share one zoom together."""

    def __init__(self) -> None:
        self.box: Floats | None = None  # None for all of it
        self.stages: list[Stage] = []

    def look_at(self, box: Floats | None) -> None:
        self.box = box
        for stage in self.stages:
            stage.update()


class Stage(Drawing):
    clicked = Signal(object)  # a point of the unit square
    double_clicked = Signal(object)

    def __init__(self, name: str, lens: Lens, front: Overlay | None = None) -> None:
        """`front` is painted afresh whenever the pointer moves; the rest is kept."""
        super().__init__(name, self._paint_all, 0)
        self.lens, self._front = lens, front
        lens.stages.append(self)
        self._picture: Picture | None = None
        self._overlay: Overlay = lambda _: None
        self._key: object = None
        self._bare: tuple[object, QImage] = (None, QImage())
        self._dressed: tuple[object, QImage] = (None, QImage())
        self._held: QPointF | None = None
        self._moved, self._greyness = False, 0.0
        self.setMinimumSize(160, 120)

    @property
    def view(self) -> Viewport:
        if not self._picture:
            return Viewport()
        box = whole(self._picture.photo.frame) if self.lens.box is None else self.lens.box
        return Viewport.around(box, self.size(), 1)

    def show_picture(
        self, picture: Picture | None, overlay: Overlay, key: object, greyness: float = 0
    ) -> None:
        """The overlay is painted again only when `key` changes."""
        if picture is not self._picture and self._picture:
            self.lens.box = None
        if (picture, key) != (self._picture, self._key):
            self._picture, self._overlay, self._key = picture, overlay, key
            self._greyness = greyness
            self.update()

    def unit_at(self, place: QPointF | None) -> Floats | None:
        if place is None or not self._picture:
            return None
        return self._picture.photo.frame.to_unit(self.view.to_picture(place))

    def drag(self, start: QPointF, place: QPointF) -> None:
        self._held = place
        self.lens.look_at(self.view.panned(place - start).seen(self.size()))

    def drop(self) -> None:
        """A drag has ended."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._picture:
            least = Viewport.around(whole(self._picture.photo.frame), self.size(), LEAST_FILL).scale
            view = self.view.zoomed(1.25 ** (event.angleDelta().y() / 120), event.position(), least)
            self.lens.look_at(view.seen(self.size()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is not Qt.MouseButton.RightButton and self._picture:
            self._held, self._moved = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            self.pointed.emit(event.position())
        elif self._moved or (event.position() - self._held).manhattanLength() > REACH:
            self._moved = True
            self.drag(self._held, event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held = self._held, None
        if held is not None and self._moved:
            self.drop()
        elif held is not None and event.button() is Qt.MouseButton.LeftButton:
            self.clicked.emit(self.unit_at(held))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self._picture:
            self.double_clicked.emit(self.unit_at(event.position()))

    def _paint_all(self, painter: QPainter, _: QRectF) -> None:
        if not (picture := self._picture):
            return
        view, size, density = self.view, self.size(), ink.density(painter)
        if (where := (picture, view, size, density, self._greyness)) != self._bare[0]:
            self._bare = where, backdrop(*where)
        if ink.is_vector(painter):
            painter.drawImage(self.rect(), self._bare[1])
            self._overlay(Easel(painter, view, picture.photo.frame, size))
            return
        if (where, self._key) != self._dressed[0]:
            self._dressed = (where, self._key), self._bare[1].copy()
            with QPainter(self._dressed[1]) as onto:
                onto.setFont(self.font())
                self._overlay(Easel(onto, view, picture.photo.frame, size))
        painter.drawImage(0, 0, self._dressed[1])
        if self._front:
            self._front(Easel(painter, view, picture.photo.frame, size))
