"""A step on one sheet: the questions beside the belief, why they were asked, and the plots."""

from dataclasses import replace

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter

from epviewer.evaluation.curves import Curves
from epviewer.pursuit import narration
from epviewer.ui import ink
from epviewer.ui.pursue.layers import greyness_of, legend_of, paint_layers
from epviewer.ui.pursue.step_plots import paint_step_plots
from epviewer.ui.stage import Easel, backdrop, whole
from epviewer.ui.viewport import Viewport
from epviewer.workspace.still import Layer, Still

MARGIN, LEAST_WIDTH, LEAST_HEIGHT = 10, 460, 200
HEADING, LEGEND, WORDS, PLOTS = 26, 2 * ink.LINE + 6, 72, 120
ASKING = frozenset({Layer.MAP, Layer.CELLS, Layer.TABLE})


class Poster:
    def __init__(self, still: Still, title: str, side: int) -> None:
        """`still` is of the run's last step, and `side` the photo's longer one in pixels."""
        self._still, self._title, frame = still, title, still.frame
        width, height = (side * length // frame.side for length in (frame.width, frame.height))
        self._pane = QSize(max(width, LEAST_WIDTH), max(height, LEAST_HEIGHT))
        below = HEADING + LEGEND + WORDS + PLOTS + 2 * MARGIN
        self.size = QSize(2 * self._pane.width() + 3 * MARGIN, self._pane.height() + below)
        self._curves = Curves(frame, still.example)
        self._curves.extend(still.steps)

    def paint(self, number: int, painter: QPainter) -> None:
        still, pane = self._still.at(self._still.steps[: number + 1]), self._pane
        sheet = QRectF(
            MARGIN, MARGIN, self.size.width() - 2 * MARGIN, self.size.height() - 2 * MARGIN
        )
        column = ink.Column(painter, sheet)
        ink.Column(painter, column.take(HEADING)).heading(
            still.position, f"{still.picture.entry.path}: {self._title}"
        )
        row, view = (
            column.take(pane.height() + LEGEND),
            Viewport.around(whole(still.frame), pane, 1),
        )
        for place, layers in enumerate((still.look.layers & ASKING, still.look.layers - ASKING)):
            half = replace(still, look=replace(still.look, layers=layers))
            photo = backdrop(still.picture, view, pane, ink.density(painter), greyness_of(half))
            painter.save()
            painter.translate(row.x() + place * (pane.width() + MARGIN), row.y())
            painter.drawImage(QRectF(0, 0, pane.width(), pane.height()), photo)
            paint_layers(Easel(painter, view, still.frame, pane), half)
            ink.legend(painter, QRectF(0, pane.height() + 4, pane.width(), LEGEND), legend_of(half))
            painter.restore()
        words = column.take(WORDS)
        if not still.questions:
            ink.Column(painter, words).paragraph(narration.opening(still.step))
        for place, question in enumerate(still.questions[:2]):
            own = QRectF(
                words.x() + place * (pane.width() + MARGIN), words.y(), pane.width(), WORDS
            )
            ink.Column(painter, own).paragraph(f"Question {question.number}. {question.why}")
        paint_step_plots(painter, column.take(PLOTS), self._curves, number)
