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
    "Click a box to remove it; drag to draw one. The model takes your word as certain. "
    "Objects that the square cuts are left to the networks."
)
MIN_BOX_SIDE = 0.01  # of the annocell's side
MARGIN = 0.06  # of the annocell's side, shown round it
MAX_SHORTCUT_DIGIT = 9


class AnswerCanvas(PhotoView):
    """An annocell of the photo, on which a drag draws a box and a click removes one."""

    def __init__(self, snapshot: StepSnapshot, cell: int, objects: KnownObjects) -> None:
        super().__init__("annocell", SharedZoom())
        self.objects = objects
        self.category = 0  # of the next box
        self._snapshot = snapshot
        self._cell = cell
        self._region = boxes.intersection(annocells.BOXES[cell], snapshot.frame.photo_box)
        self._rubber_band: Floats | None = None
        margin = MARGIN * annocells.SIDES[cell] * np.array([-1, -1, 1, 1])
        self.shared_zoom.box = snapshot.frame.to_pixels(self._region + margin)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.clicked.connect(self._remove_box_at)
        self.double_clicked.connect(self._remove_box_at)
        self._redraw()

    def drag(self, start: QPointF, position: QPointF) -> None:
        corners = np.array([self.unit_point_at(start), self.unit_point_at(position)])
        self._rubber_band = boxes.intersection(boxes.bounding_box(corners), self._region)
        self._redraw()

    def drop(self) -> None:
        box = self._rubber_band
        self._rubber_band = None
        min_side = MIN_BOX_SIDE * annocells.SIDES[self._cell]
        if box is not None and boxes.sides(box).min() > min_side:
            self.objects = replace(
                self.objects,
                boxes=np.vstack([self.objects.boxes, box]),
                categories=np.append(self.objects.categories, self.category),
            )
        self._redraw()

    def _remove_box_at(self, unit_point: Floats) -> None:
        old = self.objects
        row = boxes.smallest_containing(old.boxes, unit_point)
        if row is not None:
            keep = np.arange(len(old.boxes)) != row
            self.objects = replace(old, boxes=old.boxes[keep], categories=old.categories[keep])
            self._redraw()

    def _redraw(self) -> None:
        new_key = object()  # so that the overlay is painted again
        self.show_photo(self._snapshot.loaded_photo, self._paint_boxes, new_key)

    def _paint_boxes(self, photo_painter: PhotoPainter) -> None:
        painter = photo_painter.painter
        outside_cell = QPainterPath()
        outside_cell.addRect(QRectF(self.rect()))
        outside_cell.addRect(photo_painter.screen_rect(self._region))
        painter.fillPath(outside_cell, QColor(0, 0, 0, 150))
        captions = []
        rects = photo_painter.screen_rects(self.objects.boxes)
        for rect, category in zip(rects, self.objects.categories, strict=True):
            name = self._snapshot.category_names[category]
            colour = style.category_colour(category)
            primitives.draw_box(painter, rect, colour)
            captions.append((name, name, rect, colour))
        photo_painter.draw_captions(captions)
        if self._rubber_band is not None:
            rect = photo_painter.screen_rect(self._rubber_band)
            primitives.draw_box(painter, rect, style.category_colour(self.category), 1)


class AnswerDialog(QDialog):
    """Asks what an annocell contains, starting from `objects`, and passes that to `on_answer`."""

    def __init__(
        self,
        parent: QWidget,
        snapshot: StepSnapshot,
        cell: int,
        objects: KnownObjects,
        on_answer: Callable[[KnownObjects], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("What does this annocell hold?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.canvas = AnswerCanvas(snapshot, cell, objects)
        self.categories = QButtonGroup(self)
        for category, name in enumerate(snapshot.category_names):
            self.categories.addButton(_category_button(category, name), category)
        self.categories.idClicked.connect(self._set_category)

        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.button(standard.Ok).setText("Answer")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: on_answer(self.canvas.objects))

        hint = style.plain_label(HINT)
        hint.setWordWrap(True)
        column = QVBoxLayout(self)
        column.addWidget(hint)
        column.addWidget(self.canvas, 1)
        column.addLayout(
            controls.hbox(style.plain_label("Draw:"), *self.categories.buttons(), None, buttons)
        )
        self.resize(660, min(parent.window().height() - 40, 720))

    def _set_category(self, category: int) -> None:
        self.canvas.category = category


def _category_button(category: int, name: str) -> QRadioButton:
    button = QRadioButton(name.replace("&", "&&"))  # to Qt, a single one marks a mnemonic
    button.setChecked(category == 0)
    button.setIcon(style.swatch_icon(style.category_colour(category)))
    digit = category + 1
    button.setShortcut(str(digit) if digit <= MAX_SHORTCUT_DIGIT else "")
    return button
