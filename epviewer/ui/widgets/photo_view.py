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
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport, render_warped_photo
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.workspace.background.photo_loader import LoadedPhoto

CLICK_TOLERANCE = 5  # pixels that the pointer may move in a click
MIN_FILL = 0.5
MAX_CAPTION_WIDTH_RATIO = 1.7  # times its box


def to_screen_rects(unit: Floats, view: Viewport, frame: Frame) -> list[QRectF]:
    """From boxes of the unit square, less what is outside the photo."""
    pixels = frame.to_pixels(boxes.intersection(unit, frame.photo_box))
    corners = view.to_screen(pixels.reshape(-1, 2)).reshape(-1, 4).tolist()
    return [QRectF(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in corners]


@dataclass(frozen=True)
class PhotoPainter:
    """A painter, and where on it the photo is."""

    painter: QPainter
    viewport: Viewport
    frame: Frame
    size: QSize

    def to_screen(self, unit: Floats) -> Floats:
        """From points of the unit square."""
        return self.viewport.to_screen(self.frame.to_pixels(unit))

    def screen_rects(self, unit: Floats) -> list[QRectF]:
        return to_screen_rects(unit, self.viewport, self.frame)

    def screen_rect(self, unit: Floats) -> QRectF:
        return self.screen_rects(unit)[0]

    def draw_captions(self, wanted: Iterable[tuple[str, str, QRectF, str]]) -> None:
        """Each has its words, a short form, its box and its colour. The first have the first pick.

        One goes above its box or just inside. Where neither form has room, it is left out.
        """
        size = self.size
        taken = QRegion()
        seen = self.screen_rect(self.frame.photo_box).intersected(
            QRectF(0, 0, size.width(), size.height())
        )
        primitives.set_font(self.painter, primitives.SMALL_FONT)
        metrics = self.painter.fontMetrics()
        height = primitives.CAPTION_HEIGHT
        for full, short, box, colour in wanted:
            for words, lift in (
                product((full, short), (height + 1, -1)) if box.intersects(seen) else ()
            ):
                width = metrics.horizontalAdvance(words) + 6
                x = max(min(box.x() - 1, seen.right() - width), seen.x())
                plate = QRectF(x, max(box.y() - lift, seen.y()), width, height)
                fits = words == short or width < MAX_CAPTION_WIDTH_RATIO * box.width()
                if fits and not taken.intersects(plate.toRect()):
                    primitives.draw_caption(self.painter, words, plate.topLeft(), colour)
                    taken += plate.toRect()
                    break


OverlayCallback = Callable[[PhotoPainter], None]


def full_photo_box(frame: Frame) -> Floats:
    return np.array([0.0, 0, frame.width, frame.height])


def render_backdrop(
    picture: LoadedPhoto, view: Viewport, size: QSize, density: float, greyness: float
) -> QImage:
    return render_warped_photo(
        picture, np.linalg.inv(view.matrix), size, density, view.scale, 0, greyness
    )


class SharedZoom:
    """The part of the photo that is looked at. Stages that share one zoom together."""

    def __init__(self) -> None:
        self.box: Floats | None = None  # None for all of it
        self.views: list[PhotoView] = []

    def zoom_to(self, box: Floats | None) -> None:
        self.box = box
        for stage in self.views:
            stage.update()


class PhotoView(PaintWidget):
    clicked = Signal(object)  # a point of the unit square
    double_clicked = Signal(object)

    def __init__(self, name: str, lens: SharedZoom, front: OverlayCallback | None = None) -> None:
        """`front` is painted afresh whenever the pointer moves; the rest is kept."""
        super().__init__(name, self._paint_all, 0)
        self.shared_zoom = lens
        self._front = front
        lens.views.append(self)
        self._picture: LoadedPhoto | None = None
        self._overlay: OverlayCallback = lambda _: None
        self._key: object = None
        self._bare: tuple[object, QImage] = (None, QImage())
        self._dressed: tuple[object, QImage] = (None, QImage())
        self._held: QPointF | None = None
        self._moved = False
        self._greyness = 0.0
        self.setMinimumSize(160, 120)

    @property
    def viewport(self) -> Viewport:
        if not self._picture:
            return Viewport()
        box = (
            full_photo_box(self._picture.photo.frame)
            if self.shared_zoom.box is None
            else self.shared_zoom.box
        )
        return Viewport.fitting(box, self.size(), 1)

    def show_photo(
        self,
        picture: LoadedPhoto | None,
        overlay: OverlayCallback,
        key: object,
        greyness: float = 0,
    ) -> None:
        """The overlay is painted again only when `key` changes."""
        if picture is not self._picture and self._picture:
            self.shared_zoom.box = None
        if (picture, key) != (self._picture, self._key):
            self._picture = picture
            self._overlay = overlay
            self._key = key
            self._greyness = greyness
            self.update()

    def unit_point_at(self, place: QPointF | None) -> Floats | None:
        if place is None or not self._picture:
            return None
        return self._picture.photo.frame.to_unit(self.viewport.to_photo(place))

    def drag(self, start: QPointF, place: QPointF) -> None:
        self._held = place
        self.shared_zoom.zoom_to(self.viewport.panned(place - start).visible_box(self.size()))

    def drop(self) -> None:
        """A drag has ended."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._picture:
            least = Viewport.fitting(
                full_photo_box(self._picture.photo.frame), self.size(), MIN_FILL
            ).scale
            view = self.viewport.zoomed(
                1.25 ** (event.angleDelta().y() / 120), event.position(), least
            )
            self.shared_zoom.zoom_to(view.visible_box(self.size()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is not Qt.MouseButton.RightButton and self._picture:
            self._held = event.position()
            self._moved = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            self.hovered.emit(event.position())
        elif self._moved or (event.position() - self._held).manhattanLength() > CLICK_TOLERANCE:
            self._moved = True
            self.drag(self._held, event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held = self._held
        self._held = None
        if held is not None and self._moved:
            self.drop()
        elif held is not None and event.button() is Qt.MouseButton.LeftButton:
            self.clicked.emit(self.unit_point_at(held))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self._picture:
            self.double_clicked.emit(self.unit_point_at(event.position()))

    def _paint_all(self, painter: QPainter, _: QRectF) -> None:
        if not (picture := self._picture):
            return
        view = self.viewport
        size = self.size()
        density = primitives.device_pixel_ratio(painter)
        if (where := (picture, view, size, density, self._greyness)) != self._bare[0]:
            self._bare = where, render_backdrop(*where)
        if primitives.is_vector(painter):
            painter.drawImage(self.rect(), self._bare[1])
            self._overlay(PhotoPainter(painter, view, picture.photo.frame, size))
            return
        if (where, self._key) != self._dressed[0]:
            self._dressed = (where, self._key), self._bare[1].copy()
            with QPainter(self._dressed[1]) as onto:
                onto.setFont(self.font())
                self._overlay(PhotoPainter(onto, view, picture.photo.frame, size))
        painter.drawImage(0, 0, self._dressed[1])
        if self._front:
            self._front(PhotoPainter(painter, view, picture.photo.frame, size))
