"""The user's own answer to a question: the objects in an annocell, as boxes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainterPath
from PySide6.QtWidgets import (
    QButtonGroup,
    QDialog,
    QDialogButtonBox,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.records.answers import KnownObjects
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.photo_view import PhotoPainter, PhotoView, SharedZoom
from epviewer.workspace.pursue.snapshot import StepSnapshot

HINT = (
    "Leave a box on every object that lies wholly inside the square, and on nothing else. "
    "Click a box to remove it; drag to draw one. The model takes your word as certain."
)
MIN_BOX_SIDE = 0.01  # of the annocell's


class AnswerCanvas(PhotoView):
    def __init__(self, still: StepSnapshot, cell: int, objects: KnownObjects) -> None:
        super().__init__("annocell", SharedZoom())
        self.objects = objects
        self.category = 0
        self._still = still
        self._cell = cell
        self._region = boxes.intersection(annocells.BOXES[cell], still.frame.photo_box)
        self._band: Floats | None = None
        margin = 0.06 * annocells.SIDES[cell] * np.array([-1, -1, 1, 1])
        self.shared_zoom.box = still.frame.to_pixels(self._region + margin)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.clicked.connect(self._remove)
        self.double_clicked.connect(self._remove)
        self._redraw()

    def drag(self, start: QPointF, place: QPointF) -> None:
        corners = np.array([self.unit_point_at(start), self.unit_point_at(place)])
        self._band = boxes.intersection(boxes.bounding_box(corners), self._region)
        self._redraw()

    def drop(self) -> None:
        band = self._band
        self._band = None
        old = self.objects
        if (
            band is not None
            and boxes.sides(band).min() > MIN_BOX_SIDE * annocells.SIDES[self._cell]
        ):
            categories = np.append(old.categories, self.category)
            self.objects = replace(old, boxes=np.vstack([old.boxes, band]), categories=categories)
        self._redraw()

    def _remove(self, point: Floats) -> None:
        old = self.objects
        if (row := boxes.smallest_containing(old.boxes, point)) is not None:
            kept = np.arange(len(old.boxes)) != row
            self.objects = replace(old, boxes=old.boxes[kept], categories=old.categories[kept])
            self._redraw()

    def _redraw(self) -> None:
        self.show_photo(self._still.loaded_photo, self._paint_boxes, object())

    def _paint_boxes(self, easel: PhotoPainter) -> None:
        outside = QPainterPath()
        for rect in (QRectF(self.rect()), easel.screen_rect(self._region)):
            outside.addRect(rect)
        easel.painter.fillPath(outside, QColor(0, 0, 0, 150))
        captions = []
        for rect, category in zip(
            easel.screen_rects(self.objects.boxes), self.objects.categories, strict=True
        ):
            name = self._still.category_names[category]
            colour = style.category_colour(category)
            primitives.draw_box(easel.painter, rect, colour)
            captions.append((name, name, rect, colour))
        easel.draw_captions(captions)
        if self._band is not None:
            primitives.draw_box(
                easel.painter,
                easel.screen_rect(self._band),
                style.category_colour(self.category),
                2,
                True,
            )


class AnswerDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        still: StepSnapshot,
        cell: int,
        objects: KnownObjects,
        given: Callable[[KnownObjects], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("What does this annocell hold?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.canvas = AnswerCanvas(still, cell, objects)
        self.categories = QButtonGroup(self)
        for number, name in enumerate(still.category_names):
            button = QRadioButton(name.replace("&", "&&"))
            button.setChecked(not number)
            button.setIcon(style.swatch_icon(style.category_colour(number)))
            button.setShortcut(str(number + 1)[:1] * (number < 9))
            self.categories.addButton(button, number)
        self.categories.idClicked.connect(lambda number: setattr(self.canvas, "category", number))
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.button(kinds.Ok).setText("Answer")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: given(self.canvas.objects))
        hint = style.plain_label(HINT)
        hint.setWordWrap(True)
        column = QVBoxLayout(self)
        column.addWidget(hint)
        column.addWidget(self.canvas, 1)
        column.addLayout(
            controls.hbox(style.plain_label("Draw:"), *self.categories.buttons(), None, buttons)
        )
        self.resize(660, min(parent.window().height() - 40, 720))
