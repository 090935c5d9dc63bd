"""A photo that can be zoomed and panned, with something painted over it.

Three kinds of coordinates meet here: the unit square, in which the detector works; the photo's
pixels; and the screen, which is the widget's or the figure's pixels.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QRegion

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport, render_warped_photo
from epviewer.ui.widgets.gestures import ZoomGestures
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.workspace.background.photo_loader import LoadedPhoto

CLICK_TOLERANCE = 5  # pixels that the pointer may move in a click
MIN_FILL = 0.5  # the fraction of the widget that the photo covers when zoomed right out
MAX_CAPTION_WIDTH_RATIO = 1.7  # times its box's width; a wider caption is shortened
# How far a caption's top is above its box's, in order of preference: above it, or just inside.
CAPTION_LIFTS = (primitives.CAPTION_HEIGHT + 1, -1)


def to_screen_rects(unit_boxes: Floats, viewport: Viewport, frame: Frame) -> list[QRectF]:
    """The screen's rectangles for boxes of the unit square, clipped to the photo."""
    pixel_boxes = frame.to_pixels(boxes.intersection(unit_boxes, frame.photo_box))
    screen_boxes = viewport.to_screen(pixel_boxes.reshape(-1, 2)).reshape(-1, 4)
    return [QRectF(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in screen_boxes.tolist()]


@dataclass(frozen=True)
class PhotoPainter:
    """A painter, and where on it the photo is."""

    painter: QPainter
    viewport: Viewport
    frame: Frame
    size: QSize

    def to_screen(self, unit_points: Floats) -> Floats:
        """The screen's positions for points of the unit square, of shape (..., 2)."""
        return self.viewport.to_screen(self.frame.to_pixels(unit_points))

    def screen_rects(self, unit_boxes: Floats) -> list[QRectF]:
        """The screen's rectangles for boxes of the unit square, clipped to the photo."""
        return to_screen_rects(unit_boxes, self.viewport, self.frame)

    def screen_rect(self, unit_box: Floats) -> QRectF:
        return self.screen_rects(unit_box)[0]

    @property
    def visible_rect(self) -> QRectF:
        """The part of the screen that shows the photo."""
        whole_screen = QRectF(0, 0, self.size.width(), self.size.height())
        return self.screen_rect(self.frame.photo_box).intersected(whole_screen)

    def draw_captions(self, captions: Iterable[tuple[str, str, QRectF, str]]) -> None:
        """Draw captions by their boxes so that none overlap. The earlier ones choose first.

        Each has its text, a short form of that, its box on the screen and its colour. It goes
        above its box or just inside. Where neither form fits, it is left out.
        """
        visible = self.visible_rect
        occupied = QRegion()
        primitives.set_font(self.painter, primitives.SMALL_FONT)
        metrics = self.painter.fontMetrics()
        for full_text, short_text, box, colour in captions:
            if not box.intersects(visible):
                continue
            for text, lift in product((full_text, short_text), CAPTION_LIFTS):
                width = metrics.horizontalAdvance(text) + primitives.CAPTION_PADDING
                x = max(min(box.x() - 1, visible.right() - width), visible.x())
                y = max(box.y() - lift, visible.y())
                rect = QRectF(x, y, width, primitives.CAPTION_HEIGHT)
                fits = text == short_text or width < MAX_CAPTION_WIDTH_RATIO * box.width()
                if fits and not occupied.intersects(rect.toRect()):
                    primitives.draw_caption(self.painter, text, rect.topLeft(), colour)
                    occupied += rect.toRect()
                    break


OverlayCallback = Callable[[PhotoPainter], None]


def render_backdrop(
    loaded_photo: LoadedPhoto,
    viewport: Viewport,
    size: QSize,
    pixel_ratio: float,
    desaturation: float,
) -> QImage:
    """Render the part of the photo that `viewport` shows, with nothing over it."""
    to_photo = np.linalg.inv(viewport.matrix)
    return render_warped_photo(
        loaded_photo, to_photo, size, pixel_ratio, viewport.scale, desaturation=desaturation
    )


class SharedZoom:
    """The part of the photo that is looked at. Views that share one zoom and pan together."""

    def __init__(self) -> None:
        self.box: Floats | None = None  # in the photo's pixels; None for all of it
        self.views: list[PhotoView] = []

    def zoom_to(self, box: Floats | None) -> None:
        self.box = box
        for view in self.views:
            view.update()


class PhotoView(PaintWidget):
    """Shows a photo and an overlay. The wheel or a pinch zooms, and a drag or a swipe pans."""

    clicked = Signal(object)  # a point of the unit square
    double_clicked = Signal(object)

    def __init__(
        self, name: str, shared_zoom: SharedZoom, paint_front: OverlayCallback | None = None
    ) -> None:
        """`paint_front` is called at every painting, for what follows the pointer.

        The photo and the overlay under it are cached.
        """
        super().__init__(name, self._paint_layers, margin=0)
        self.shared_zoom = shared_zoom
        shared_zoom.views.append(self)
        self._paint_front = paint_front
        self._loaded_photo: LoadedPhoto | None = None
        self._paint_overlay: OverlayCallback = lambda _: None
        self._overlay_key: object = None
        self._desaturation = 0.0
        # Two cached images, each with all that it depends on.
        self._backdrop = QImage()
        self._backdrop_key: object = None
        self._composite = QImage()  # the backdrop with the overlay
        self._composite_key: object = None
        self._press_position: QPointF | None = None  # None while no button is down
        self._is_dragging = False
        ZoomGestures(self, self._zoom, self._pan)
        self.setMinimumSize(160, 120)

    @property
    def viewport(self) -> Viewport:
        if not self._loaded_photo:
            return Viewport()
        box = self.shared_zoom.box
        if box is None:
            box = self._loaded_photo.photo.frame.pixel_box
        return Viewport.fitting(box, self.size(), 1)

    def show_photo(
        self,
        loaded_photo: LoadedPhoto | None,
        paint_overlay: OverlayCallback,
        overlay_key: object,
        desaturation: float = 0,
    ) -> None:
        """Show a photo with an overlay, which is painted again only when its key changes.

        Another photo is shown whole.
        """
        if self._loaded_photo and loaded_photo is not self._loaded_photo:
            self.shared_zoom.box = None
        if (loaded_photo, overlay_key) != (self._loaded_photo, self._overlay_key):
            self._loaded_photo = loaded_photo
            self._paint_overlay = paint_overlay
            self._overlay_key = overlay_key
            self._desaturation = desaturation
            self.update()

    def unit_point_at(self, position: QPointF | None) -> Floats | None:
        """The point of the unit square that is at a position in the widget."""
        if position is None or not self._loaded_photo:
            return None
        return self._loaded_photo.photo.frame.to_unit(self.viewport.to_photo(position))

    def drag(self, start: QPointF, position: QPointF) -> None:
        """Pan as the pointer is dragged. In an override, `start` stays where the drag began."""
        self._press_position = position
        self._pan(position - start)

    def drop(self) -> None:
        """Called when a drag has ended, for subclasses."""

    def _pan(self, offset: QPointF) -> None:
        if self._loaded_photo:
            self.shared_zoom.zoom_to(self.viewport.panned(offset).visible_box(self.size()))

    def _zoom(self, factor: float, about: QPointF) -> None:
        if not self._loaded_photo:
            return
        photo_box = self._loaded_photo.photo.frame.pixel_box
        min_scale = Viewport.fitting(photo_box, self.size(), MIN_FILL).scale
        viewport = self.viewport.zoomed(factor, about, min_scale)
        self.shared_zoom.zoom_to(viewport.visible_box(self.size()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is not Qt.MouseButton.RightButton and self._loaded_photo:
            self._press_position = event.position()
            self._is_dragging = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press_position is None:
            self.hovered.emit(event.position())
            return
        distance = (event.position() - self._press_position).manhattanLength()
        if self._is_dragging or distance > CLICK_TOLERANCE:
            self._is_dragging = True
            self.drag(self._press_position, event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press_position = self._press_position
        self._press_position = None
        if press_position is None:
            return
        if self._is_dragging:
            self.drop()
        elif event.button() is Qt.MouseButton.LeftButton:
            self.clicked.emit(self.unit_point_at(press_position))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self._loaded_photo:
            self.double_clicked.emit(self.unit_point_at(event.position()))

    def _paint_layers(self, painter: QPainter, _rect: QRectF) -> None:
        loaded_photo = self._loaded_photo
        if not loaded_photo:
            return
        viewport = self.viewport
        size = self.size()
        frame = loaded_photo.photo.frame
        pixel_ratio = primitives.device_pixel_ratio(painter)
        backdrop_key = (loaded_photo, viewport, size, pixel_ratio, self._desaturation)
        if backdrop_key != self._backdrop_key:
            self._backdrop = render_backdrop(
                loaded_photo, viewport, size, pixel_ratio, self._desaturation
            )
            self._backdrop_key = backdrop_key
        if primitives.is_vector(painter):  # where the overlay should stay lines and text
            painter.drawImage(self.rect(), self._backdrop)
            self._paint_overlay(PhotoPainter(painter, viewport, frame, size))
            return
        composite_key = (backdrop_key, self._overlay_key)
        if composite_key != self._composite_key:
            self._composite = self._backdrop.copy()
            self._composite_key = composite_key
            with QPainter(self._composite) as composite_painter:
                composite_painter.setFont(self.font())
                self._paint_overlay(PhotoPainter(composite_painter, viewport, frame, size))
        painter.drawImage(0, 0, self._composite)
        if self._paint_front:
            self._paint_front(PhotoPainter(painter, viewport, frame, size))
