"""A step on one sheet: the questions beside the belief, why they were asked, and the plots."""

from dataclasses import replace

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter

from epviewer.evaluation.curves import RunCurves
from epviewer.pursuit import narration
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport
from epviewer.ui.pursue.layers import legend_groups, paint_layers, photo_desaturation
from epviewer.ui.pursue.step_plots import paint_step_plots
from epviewer.ui.widgets.photo_view import PhotoPainter, full_photo_box, render_backdrop
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

MARGIN = 10
MIN_PANE_WIDTH = 460
MIN_PANE_HEIGHT = 200
HEADING_HEIGHT = 26
LEGEND_HEIGHT = 2 * primitives.LINE_HEIGHT + 6
TEXT_HEIGHT = 72
PLOTS_HEIGHT = 120
QUESTION_LAYERS = frozenset({OverlayLayer.HEATMAP, OverlayLayer.CELLS, OverlayLayer.TABLE})


class StepFigure:
    def __init__(self, still: StepSnapshot, title: str, side: int) -> None:
        """`still` is of the run's last step, and `side` the photo's longer one in pixels."""
        self._still = still
        self._title = title
        frame = still.frame
        width, height = (side * length // frame.long_side for length in (frame.width, frame.height))
        self._pane = QSize(max(width, MIN_PANE_WIDTH), max(height, MIN_PANE_HEIGHT))
        below = HEADING_HEIGHT + LEGEND_HEIGHT + TEXT_HEIGHT + PLOTS_HEIGHT + 2 * MARGIN
        self.size = QSize(2 * self._pane.width() + 3 * MARGIN, self._pane.height() + below)
        self._curves = RunCurves(frame, still.example)
        self._curves.extend(still.steps)

    def paint(self, number: int, painter: QPainter) -> None:
        still = self._still.with_steps(self._still.steps[: number + 1])
        pane = self._pane
        sheet = QRectF(
            MARGIN, MARGIN, self.size.width() - 2 * MARGIN, self.size.height() - 2 * MARGIN
        )
        column = primitives.ColumnPainter(painter, sheet)
        primitives.ColumnPainter(painter, column.take_row(HEADING_HEIGHT)).draw_heading(
            still.position_text, f"{still.loaded_photo.entry.path}: {self._title}"
        )
        row = column.take_row(pane.height() + LEGEND_HEIGHT)
        view = Viewport.fitting(full_photo_box(still.frame), pane, 1)
        for place, layers in enumerate(
            (
                still.display_options.layers & QUESTION_LAYERS,
                still.display_options.layers - QUESTION_LAYERS,
            )
        ):
            half = replace(still, display_options=replace(still.display_options, layers=layers))
            photo = render_backdrop(
                still.loaded_photo,
                view,
                pane,
                primitives.device_pixel_ratio(painter),
                photo_desaturation(half),
            )
            painter.save()
            painter.translate(row.x() + place * (pane.width() + MARGIN), row.y())
            painter.drawImage(QRectF(0, 0, pane.width(), pane.height()), photo)
            paint_layers(PhotoPainter(painter, view, still.frame, pane), half)
            primitives.draw_legend(
                painter,
                QRectF(0, pane.height() + 4, pane.width(), LEGEND_HEIGHT),
                legend_groups(half),
            )
            painter.restore()
        words = column.take_row(TEXT_HEIGHT)
        if not still.questions:
            primitives.ColumnPainter(painter, words).draw_paragraph(
                narration.describe_start(still.step)
            )
        for place, question in enumerate(still.questions[:2]):
            own = QRectF(
                words.x() + place * (pane.width() + MARGIN), words.y(), pane.width(), TEXT_HEIGHT
            )
            primitives.ColumnPainter(painter, own).draw_paragraph(
                f"Question {question.number}. {question.reason_text}"
            )
        paint_step_plots(painter, column.take_row(PLOTS_HEIGHT), self._curves, number)
