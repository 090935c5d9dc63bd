"""Which part of a photo is on the screen, and rendering that part."""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
import shiboken6
from PySide6.QtCore import QPointF, QSize
from PySide6.QtGui import QColor, QImage, QPolygonF, QTransform, QWheelEvent

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.ui import style
from epviewer.workspace.background.photo_loader import LoadedPhoto

MAX_ZOOM = 40.0
NEAREST_NEIGHBOUR_ZOOM = 6.0  # from here on, pixels are shown as squares
ZOOM_PER_NOTCH = 1.25  # of the mouse wheel
# A zoom to an object shows the larger of these two on each side of its centre.
ZOOM_MARGIN = 0.9  # of its box's longer side
MIN_ZOOM_EXTENT = 0.1  # of the photo's longer side
WHEEL_NOTCH = 120  # in the eighths of a degree that Qt reports
GAMMA_PER_BRIGHTNESS_STEP = 1.25
LUMINANCE = np.array([0.299, 0.587, 0.114])  # the weights of red, green and blue
QPOINTF_BYTES = 16  # two doubles


@dataclass(frozen=True)
class Viewport:
    """A zoom and a pan: a point of the photo is at `scale * point + (x, y)` in the widget."""

    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @classmethod
    def fitting(cls, box: Floats, size: QSize, fill: float) -> "Viewport":
        """The viewport that centres `box` in a widget of `size`, over the fraction `fill` of it."""
        widget_sides = np.maximum([size.width(), size.height()], 1)
        scale = float(fill * (widget_sides / np.maximum(boxes.sides(box), 1e-9)).min())
        x, y = (widget_sides / 2 - scale * boxes.centres(box)).tolist()
        return cls(scale, x, y)

    @property
    def matrix(self) -> Floats:
        """The homography from the photo to the widget, of shape (3, 3)."""
        return np.array([[self.scale, 0, self.x], [0, self.scale, self.y], [0, 0, 1]])

    @property
    def transform(self) -> QTransform:
        """The same as `matrix`, for a QPainter."""
        return QTransform(self.scale, 0, 0, self.scale, self.x, self.y)

    def to_screen(self, points: Floats) -> Floats:
        """The positions in the widget of points of the photo, of shape (..., 2)."""
        return np.asarray(points * self.scale + (self.x, self.y))

    def to_photo(self, position: QPointF) -> Floats:
        """The point of the photo that is at a position in the widget."""
        return np.divide([position.x() - self.x, position.y() - self.y], self.scale, dtype=float)

    def visible_box(self, size: QSize) -> Floats:
        """The box of the photo that a widget of `size` shows. It may reach outside the photo."""
        top_left = self.to_photo(QPointF(0, 0))
        bottom_right = self.to_photo(QPointF(size.width(), size.height()))
        return np.concatenate([top_left, bottom_right])

    def zoomed(self, factor: float, about: QPointF, min_scale: float) -> "Viewport":
        """This viewport zoomed by `factor`, within limits. What is at `about` stays there."""
        max_scale = max(MAX_ZOOM, self.scale)
        scale = min(max(self.scale * factor, min_scale), max_scale)
        x, y = self.to_photo(about).tolist()
        return Viewport(scale, about.x() - scale * x, about.y() - scale * y)

    def panned(self, offset: QPointF) -> "Viewport":
        return Viewport(self.scale, self.x + offset.x(), self.y + offset.y())


def region_around(box: Floats, frame: Frame) -> Floats:
    """The square of a photo's pixels to zoom to, so that a box is seen with its surroundings."""
    half_side = max(ZOOM_MARGIN * boxes.longest_side(box), MIN_ZOOM_EXTENT * frame.long_side)
    return np.asarray(np.tile(boxes.centres(box), 2) + half_side * np.array([-1, -1, 1, 1]))


def wheel_zoom_factor(event: QWheelEvent) -> float:
    return float(ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH))


def render_warped_photo(
    loaded_photo: LoadedPhoto,
    to_photo: Floats,
    size: QSize,
    pixel_ratio: float,
    zoom: float,
    brightness: int = 0,
    desaturation: float = 0,
) -> QImage:
    """Render the photo for a widget of `size`, at the screen's own resolution.

    `to_photo` is the homography from the widget to the photo. `zoom` is about how many of the
    widget's pixels one of the photo's covers; it chooses the level of the pyramid. `brightness`
    is in steps up or down, and `desaturation` goes from 0 to 1, which is grey.
    """
    level = loaded_photo.pixels_for_scale(zoom * pixel_ratio)
    frame = loaded_photo.photo.frame
    x_scale = level.shape[1] / frame.width
    y_scale = level.shape[0] / frame.height
    # OpenCV puts pixel centres on whole numbers.
    photo_to_level = np.array([[x_scale, 0, -0.5], [0, y_scale, -0.5], [0, 0, 1]])
    device_to_widget = np.array(
        [
            [1 / pixel_ratio, 0, 0.5 / pixel_ratio],
            [0, 1 / pixel_ratio, 0.5 / pixel_ratio],
            [0, 0, 1],
        ]
    )
    width = max(round(size.width() * pixel_ratio), 1)
    height = max(round(size.height() * pixel_ratio), 1)
    interpolation = cv2.INTER_NEAREST if zoom >= NEAREST_NEIGHBOUR_ZOOM else cv2.INTER_LINEAR
    gamma = GAMMA_PER_BRIGHTNESS_STEP**-brightness
    pixels = cv2.warpPerspective(
        level,
        photo_to_level @ to_photo @ device_to_widget,
        (width, height),
        flags=cv2.WARP_INVERSE_MAP | interpolation,
        borderValue=_background_before_gamma(gamma),
    )
    if brightness:
        pixels = cv2.LUT(pixels, np.round(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    if desaturation:
        pixels = cv2.transform(pixels, (1 - desaturation) * np.eye(3) + desaturation * LUMINANCE)
    image = style.to_qimage(np.asarray(pixels, np.uint8))
    image.setDevicePixelRatio(pixel_ratio)
    return image


def to_qpolygon(points: Floats) -> QPolygonF:
    """Convert points of shape (n, 2).

    The polygon's memory is filled in one go: a point object for each takes fifty times as long.
    """
    polygon = QPolygonF()
    if len(points):
        polygon.resize(len(points))
        is_writable = True
        void_pointer = cast(Any, shiboken6.VoidPtr)
        memory = void_pointer(polygon.data(), QPOINTF_BYTES * len(points), is_writable)
        np.frombuffer(memory, np.float64)[:] = points.ravel()
    return polygon


def _background_before_gamma(gamma: float) -> list[float]:
    """The red, green and blue that `gamma` turns into the background's."""
    colour = QColor(style.BACKGROUND)
    return [
        255 * value ** (1 / gamma) for value in (colour.redF(), colour.greenF(), colour.blueF())
    ]
