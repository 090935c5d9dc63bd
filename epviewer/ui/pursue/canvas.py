"""A photo that can be zoomed and panned, with named layers drawn over it in its own pixels."""

from collections.abc import Iterable

import cv2
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem

from epviewer.scene.photo import Photo
from epviewer.ui import style

MOST_SHOWN_PIXELS = 3000  # along the longer side


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(background=style.BACKGROUND)
        self.setAntialiasing(True)
        self.setAcceptDrops(False)  # so that the window gets them
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0.01)
        self.setCentralItem(self.view)
        self._image = pg.ImageItem(axisOrder="row-major")
        self.view.addItem(self._image)
        self._layers: dict[str, list[QGraphicsItem]] = {}
        # The layers hang from this, so that nothing is drawn outside the photo.
        self._frame = QGraphicsRectItem()
        self._frame.setPen(Qt.PenStyle.NoPen)
        self._frame.setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        self.view.addItem(self._frame, ignoreBounds=True)

    def show_photo(self, photo: Photo | None) -> None:
        self._image.setVisible(photo is not None)
        if photo:
            frame, pixels = photo.frame, photo.pixels
            if (shrink := MOST_SHOWN_PIXELS / frame.side) < 1:
                size = max(round(frame.width * shrink), 1), max(round(frame.height * shrink), 1)
                pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
            self._frame.setRect(QRectF(0, 0, frame.width, frame.height))
            self._image.setImage(pixels, levels=None, autoLevels=False, rect=self._frame.rect())
            self.fit()

    def fit(self) -> None:
        self.view.enableAutoRange()

    def set_layer(self, name: str, items: Iterable[QGraphicsItem]) -> None:
        """Layers are stacked in the order in which they were first set."""
        for item in self._layers.get(name, ()):
            self.scene().removeItem(item)
        self._layers[name] = list(items)
        for item in self._layers[name]:
            item.setParentItem(self._frame)
            item.setZValue(list(self._layers).index(name))

    def layer(self, name: str) -> list[QGraphicsItem]:
        return self._layers[name]
