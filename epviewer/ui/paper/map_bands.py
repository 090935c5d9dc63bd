"""The window's heatmap as bands of equal value, which are vectors and can be read off a scale."""

from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import QMargins, Qt
from PySide6.QtGui import QColor, QPainterPath

from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.ui.painting.viewport import to_qpolygon
from epviewer.ui.widgets.photo_view import PhotoPainter

BAND_COUNT = 10
# By whether the ground is dark. Strong colours are the far end of the map from the ground, so that
# it reads in grey too.
INFERNO_RANGES = {False: (250, 55), True: (55, 250)}
BACKDROP_GREYS = {False: (95, 255), True: (0, 150)}  # the photo's black and white, under a map
OPACITIES = (0.0, 0.35, 0.5, 0.6)  # of the lowest bands; the rest have the last
TRACING_SIDE = 1024  # pixels across the unit square, at which the bands' edges are found
TRACING_TOLERANCE = 1.0  # of those pixels


def band_colours(is_dark: bool) -> list[QColor]:
    """The translucent colour of each band, from the lowest up."""
    levels = np.linspace(*INFERNO_RANGES[is_dark], BAND_COUNT).astype(np.uint8)
    rows = cv2.applyColorMap(levels[:, None], cv2.COLORMAP_INFERNO)[:, 0, ::-1].tolist()
    colours = [QColor(*row) for row in rows]
    for band, colour in enumerate(colours):
        colour.setAlphaF(OPACITIES[min(band, len(OPACITIES) - 1)])
    return colours


def legend_colours(is_dark: bool) -> list[QColor]:
    """Each band as it looks over a middle grey of the photo."""
    grey = sum(BACKDROP_GREYS[is_dark]) / 2
    colours = []
    for colour in band_colours(is_dark):
        opacity = colour.alphaF()
        channels = (colour.red(), colour.green(), colour.blue())
        colours.append(QColor(*(round(opacity * one + (1 - opacity) * grey) for one in channels)))
    return colours


def backdrop_pixels(pixels: Pixels, is_dark: bool) -> Pixels:
    """The photo grey and flat, lest its colours and shadows be taken for the map's."""
    black, white = BACKDROP_GREYS[is_dark]
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    flattened = cv2.convertScaleAbs(grey, alpha=(white - black) / 255, beta=black)
    return np.asarray(cv2.cvtColor(flattened, cv2.COLOR_GRAY2RGB), np.uint8)


def paint_bands(
    photo_painter: PhotoPainter, grid: Floats, colours: Sequence[QColor], is_smooth: bool
) -> None:
    """Paint a `grid` over the unit square, whose values go from 0 to 1."""
    interpolation = cv2.INTER_CUBIC if is_smooth else cv2.INTER_NEAREST
    size = (TRACING_SIDE, TRACING_SIDE)
    values = np.asarray(cv2.resize(grid.astype(np.float32), size, interpolation=interpolation))
    bands = (values * BAND_COUNT).clip(0, BAND_COUNT - 1).astype(np.uint8)
    # Where the values reach each band. A band is what is left of that by the next one's.
    is_visible = _visible_pixels(photo_painter)
    regions = [_trace(photo_painter, is_visible & (bands >= band)) for band in range(BAND_COUNT)]
    higher_regions = [*regions[1:], QPainterPath()]
    for region, higher, colour in zip(regions, higher_regions, colours, strict=True):
        band_path = QPainterPath(region)
        band_path.addPath(higher)
        band_path.setFillRule(Qt.FillRule.OddEvenFill)
        if colour.alpha() and not band_path.isEmpty():
            photo_painter.painter.fillPath(band_path, colour)


def _visible_pixels(photo_painter: PhotoPainter) -> Bools:
    """Those that are in the panel, and a rim round them. Not every reader of SVG can clip."""
    pixel_box = photo_painter.viewport.visible_box(photo_painter.size.grownBy(QMargins(0, 0, 1, 1)))
    left, top, right, bottom = photo_painter.frame.to_unit(pixel_box) * (TRACING_SIDE - 1)
    rows, columns = np.ogrid[:TRACING_SIDE, :TRACING_SIDE]
    is_in_rows = (top - 1 < rows) & (rows < bottom + 1)
    return np.asarray(is_in_rows & (left - 1 < columns) & (columns < right + 1))


def _trace(photo_painter: PhotoPainter, mask: Bools) -> QPainterPath:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    path = QPainterPath()
    for contour in contours:
        corners = cv2.approxPolyDP(contour, TRACING_TOLERANCE, closed=True)[:, 0]
        path.addPolygon(to_qpolygon(photo_painter.to_screen(corners / (TRACING_SIDE - 1))))
        path.closeSubpath()
    return path
