"""One question and its answer: the patch with its sightings, and the proportions."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.scene.answers import Sightings
from epviewer.scene.steps import Step
from epviewer.ui import style

PATCH_SIDE = 140


class Bars(pg.PlotWidget):  # type: ignore[misc]
    """Proportions as named horizontal bars."""

    def __init__(self, title: str) -> None:
        super().__init__(background=style.BACKGROUND, enableMenu=False)
        self.setTitle(escape(title), color=style.TEXT, size="9pt")
        self.setMouseEnabled(False, False)
        self.setAcceptDrops(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(PATCH_SIDE)
        self.hideButtons()
        self.hideAxis("bottom")
        self.showAxis("right")
        self.invertY()
        self.setXRange(0, 1, padding=0)
        for side in ("left", "right"):
            axis = self.getAxis(side)
            axis.setPen(style.PANEL)
            axis.setTextPen(style.TEXT if side == "left" else style.FAINT)
            axis.setStyle(tickLength=0, hideOverlappingLabels=False)
        self.getAxis("left").setWidth(66)
        self.getAxis("right").setWidth(38)
        self.bars = pg.BarGraphItem(x0=0, y=[0], width=[0], height=0.7, pen=pg.mkPen(None))
        self.addItem(self.bars)

    def show_values(self, names: Sequence[str], values: Floats, colours: Sequence[str]) -> None:
        self.bars.setOpts(y=np.arange(len(values)), width=values, brushes=list(colours))
        self.getAxis("left").setTicks([list(enumerate(names))])
        self.getAxis("right").setTicks([[(row, f"{v:.2f}") for row, v in enumerate(values)]])
        self.setYRange(-0.6, len(values) - 0.4, padding=0)


class AnswerCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = style.plain_label(
            css=f"color: {style.QUESTION}; background: {style.BACKGROUND}; padding: 2px"
        )
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._patch = QLabel()
        self._patch.setFixedSize(PATCH_SIDE, PATCH_SIDE)
        self.categories = Bars("What it holds")
        self.scales = Bars("How large")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.title, 0, 0, 1, 3)
        grid.addWidget(self._patch, 1, 0)
        grid.addWidget(self.categories, 1, 1)
        grid.addWidget(self.scales, 1, 2)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)

    def show_answer(self, step: Step, row: int, patch: Pixels, names: Sequence[str]) -> None:
        answers = step.answers
        number = step.questions - len(answers.cells) + row + 1
        why = "" if step.gains is None else f", chosen for {step.gains[row]:.2f} bits"
        level = annocells.LEVELS[answers.cells[row]]
        self.title.setText(f"Question {number}: an annocell of level {level}{why}")
        picture = QPixmap.fromImage(style.image_of(patch))
        if found := answers.sightings:
            own = found.only((found.rows == row) & (found.categories < len(names)))
            _draw_sightings(picture, own, annocells.BOXES[answers.cells[row]])
        self._patch.setPixmap(picture)
        colours = [style.FAINT, *map(style.category_colour, range(len(names)))]
        self.categories.show_values(["nothing", *names], answers.categories[row], colours)
        ratios = [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS]
        self.scales.show_values(ratios, answers.scales[row], [style.FAINT] * len(ratios))


def _draw_sightings(picture: QPixmap, sightings: Sightings, cell: Floats) -> None:
    """Each is as opaque as it is likely."""
    corners = (sightings.boxes - np.tile(cell[:2], 2)) / (cell[2] - cell[0]) * picture.width()
    with QPainter(picture) as painter:
        for box, category, score in zip(
            corners, sightings.categories, sightings.scores, strict=True
        ):
            painter.setPen(
                pg.mkPen(style.translucent(style.category_colour(category), score), width=2)
            )
            painter.drawRect(QRectF(*box[:2], *(box[2:] - box[:2])))
