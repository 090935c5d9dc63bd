"""The window's heatmap as bands of equal value, which are vectors and can be read off a scale."""

import cv2
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainterPath

from epviewer.geometry.arrays import Floats
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.ui.pursue.heatmap import COLOUR_RAMP
from epviewer.ui.widgets.photo_view import PhotoPainter

BAND_COUNT = 10
TRACING_SIDE = 1024  # pixels across the unit square, at which the bands' edges are found
TRACING_TOLERANCE = 1.0  # of those pixels


def band_colours() -> list[QColor]:
    """From the lowest band up, the colour that the window's ramp has in its middle."""
    middles = (np.arange(BAND_COUNT) + 0.5) / BAND_COUNT
    colours = []
    for *premultiplied, opacity in COLOUR_RAMP[(middles * len(COLOUR_RAMP)).astype(int)].tolist():
        red, green, blue = (min(channel / max(opacity, 1), 1) for channel in premultiplied)
        colours.append(QColor.fromRgbF(red, green, blue, opacity / 255))
    return colours


def paint_bands(photo_painter: PhotoPainter, grid: Floats, is_smooth: bool) -> None:
    """Paint a `grid` over the unit square, whose values go from 0 to 1."""
    interpolation = cv2.INTER_CUBIC if is_smooth else cv2.INTER_NEAREST
    size = (TRACING_SIDE, TRACING_SIDE)
    values = np.asarray(cv2.resize(grid.astype(np.float32), size, interpolation=interpolation))
    bands = (values * BAND_COUNT).clip(0, BAND_COUNT - 1).astype(np.uint8)
    # Where the values reach each band. A band is what is left of that by the next one's.
    regions = [_trace(photo_painter, bands >= band) for band in range(BAND_COUNT)]
    higher_regions = [*regions[1:], QPainterPath()]
    for region, higher, colour in zip(regions, higher_regions, band_colours(), strict=True):
        band_path = QPainterPath(region)
        band_path.addPath(higher)
        band_path.setFillRule(Qt.FillRule.OddEvenFill)
        if not band_path.isEmpty():
            photo_painter.painter.fillPath(band_path, colour)


def _trace(photo_painter: PhotoPainter, mask: np.ndarray) -> QPainterPath:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    path = QPainterPath()
    for contour in contours:
        corners = cv2.approxPolyDP(contour, TRACING_TOLERANCE, closed=True)[:, 0]
        path.addPolygon(to_qpolygon(photo_painter.to_screen(corners / (TRACING_SIDE - 1))))
        path.closeSubpath()
    return path
