"""The painter of a printed page, on which the window's painting functions work unchanged."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPaintDevice, QPainter, QPen

LINE_WEIGHT = 0.6  # times a line's width on the screen: print is sharper, and panels are smaller


class PagePainter(QPainter):
    """Its lines scale with the page, as its text does, and it always smooths them.

    The screen's pens are cosmetic, which in a file means a width in the reader's own pixels.
    """

    def __init__(self, device: QPaintDevice, pixel_ratio: float) -> None:
        """`pixel_ratio` is how many pixels an image should have for each of the painter's."""
        super().__init__(device)
        self.pixel_ratio = pixel_ratio
        hint = QPainter.RenderHint
        self.setRenderHints(hint.Antialiasing | hint.TextAntialiasing | hint.SmoothPixmapTransform)

    @contextmanager
    def limiting_pixel_ratio(self, limit: float) -> Iterator[None]:
        """For a block that would otherwise resample an image to the page's whole resolution."""
        usual = self.pixel_ratio
        self.pixel_ratio = min(usual, limit)
        try:
            yield
        finally:
            self.pixel_ratio = usual

    def setPen(self, pen: Any) -> None:
        if isinstance(pen, QPen) and pen.isCosmetic():
            pen = QPen(pen)
            pen.setCosmetic(False)
            pen.setWidthF(LINE_WEIGHT * pen.widthF())
        super().setPen(pen)

    def setRenderHint(self, hint: QPainter.RenderHint, on: bool = True) -> None:
        """The screen turns smoothing off to keep lines on its pixels. A page has none."""


class SvgPagePainter(PagePainter):
    """Leaves a stand-in for each image, so that the file can hold a photo once for all panels."""

    def __init__(self, device: QPaintDevice, pixel_ratio: float) -> None:
        super().__init__(device, pixel_ratio)
        self.placed_images: list[tuple[QRectF, QImage]] = []  # in the order of their stand-ins
        self._stand_in = QImage(1, 1, QImage.Format.Format_RGB32)
        self._stand_in.fill(Qt.GlobalColor.black)

    def drawImage(self, rect: QRectF, image: QImage) -> None:  # type: ignore[override]
        if not rect.isEmpty():
            self.placed_images.append((QRectF(rect), image))
            super().drawImage(rect, self._stand_in)
