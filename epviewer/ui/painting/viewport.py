"""Which part of a picture is on the screen, and drawing that part."""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
import shiboken6
from PySide6.QtCore import QPointF, QSize
from PySide6.QtGui import QColor, QImage, QPolygonF, QTransform

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.ui import style
from epviewer.workspace.background.photo_loader import LoadedPhoto

MAX_ZOOM = 40.0
LUMINANCE = np.array([0.299, 0.587, 0.114])
NEAREST_NEIGHBOUR_ZOOM = 6.0  # from here on, pixels are shown as squares


@dataclass(frozen=True)
class Viewport:
    """A point of the picture is at `scale * point + (x, y)` in the widget."""

    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @classmethod
    def fitting(cls, box: Floats, size: QSize, fill: float) -> "Viewport":
        room = np.maximum([size.width(), size.height()], 1)
        scale = float(fill * (room / np.maximum(boxes.sides(box), 1e-9)).min())
        return cls(scale, *(room / 2 - scale * boxes.centres(box)).tolist())

    @property
    def matrix(self) -> Floats:
        return np.array([[self.scale, 0, self.x], [0, self.scale, self.y], [0, 0, 1]])

    @property
    def transform(self) -> QTransform:
        return QTransform(self.scale, 0, 0, self.scale, self.x, self.y)

    def to_screen(self, points: Floats) -> Floats:
        return np.asarray(points * self.scale + (self.x, self.y))

    def to_photo(self, place: QPointF) -> Floats:
        return np.divide([place.x() - self.x, place.y() - self.y], self.scale, dtype=float)

    def visible_box(self, size: QSize) -> Floats:
        corners = QPointF(0, 0), QPointF(size.width(), size.height())
        return np.concatenate(list(map(self.to_photo, corners)))

    def zoomed(self, factor: float, about: QPointF, least: float) -> "Viewport":
        scale = min(max(self.scale * factor, least), max(MAX_ZOOM, self.scale))
        x, y = self.to_photo(about).tolist()
        return Viewport(scale, about.x() - scale * x, about.y() - scale * y)

    def panned(self, by: QPointF) -> "Viewport":
        return Viewport(self.scale, self.x + by.x(), self.y + by.y())


def render_warped_photo(
    picture: LoadedPhoto,
    to_photo: Floats,
    size: QSize,
    ratio: float,
    zoom: float,
    brightness: int = 0,
    greyness: float = 0,
) -> QImage:
    """The photo through a homography from the widget to it, at the screen's own resolution."""
    level = picture.pixels_for_scale(zoom * ratio)
    frame = picture.photo.frame
    across, down = level.shape[1] / frame.width, level.shape[0] / frame.height
    # OpenCV puts pixel centres on whole numbers.
    to_level = np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]])
    from_screen = np.array([[1 / ratio, 0, 0.5 / ratio], [0, 1 / ratio, 0.5 / ratio], [0, 0, 1]])
    matrix = to_level @ to_photo @ from_screen
    width, height = max(round(size.width() * ratio), 1), max(round(size.height() * ratio), 1)
    flags = cv2.WARP_INVERSE_MAP | (
        cv2.INTER_NEAREST if zoom >= NEAREST_NEIGHBOUR_ZOOM else cv2.INTER_LINEAR
    )
    gamma = 1.25**-brightness
    ground = [255 * value ** (1 / gamma) for value in QColor(style.BACKGROUND).getRgbF()[:3]]  # type: ignore[index]
    pixels = cv2.warpPerspective(level, matrix, (width, height), flags=flags, borderValue=ground)
    if brightness:
        pixels = cv2.LUT(pixels, np.round(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    if greyness:
        pixels = cv2.transform(pixels, (1 - greyness) * np.eye(3) + greyness * LUMINANCE)
    image = style.to_qimage(np.asarray(pixels, np.uint8))
    image.setDevicePixelRatio(ratio)
    return image


def to_qpolygon(points: Floats) -> QPolygonF:
    """Filled in one go, since making a point object for each takes fifty times as long."""
    result = QPolygonF()
    if len(points):
        result.resize(len(points))
        memory: Any = cast(Any, shiboken6.VoidPtr)(result.data(), 16 * len(points), True)
        np.frombuffer(memory, np.float64)[:] = points.ravel()
    return result
