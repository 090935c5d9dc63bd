"""A frame of a run's animation: the questions beside the belief, their reasons, and the plots."""

from dataclasses import replace

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter

from epviewer.evaluation.curves import RunCurves
from epviewer.pursuit import narration
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport
from epviewer.ui.pursue.layers import legend_groups, paint_layers, photo_desaturation
from epviewer.ui.pursue.step_plots import paint_step_plots
from epviewer.ui.widgets.photo_view import PhotoPainter, render_backdrop
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

MARGIN = 10  # pixels, like the other sizes
MIN_PANE_WIDTH = 460
MIN_PANE_HEIGHT = 200
HEADING_HEIGHT = 26
LEGEND_HEIGHT = 2 * primitives.LINE_HEIGHT + 6
TEXT_HEIGHT = 72
PLOTS_HEIGHT = 120
# These go in the left pane, and all others in the right.
QUESTION_LAYERS = frozenset({OverlayLayer.HEATMAP, OverlayLayer.CELLS})


class StepFigure:
    """Paints any step of one run, at one size, for saving as a film."""

    def __init__(self, snapshot: StepSnapshot, title: str, side: int) -> None:
        """`snapshot` is of the run's last step, and `side` the photo's longer one in pixels."""
        self._last_snapshot = snapshot
        self._title = title
        frame = snapshot.frame
        self._pane_size = QSize(
            max(side * frame.width // frame.long_side, MIN_PANE_WIDTH),
            max(side * frame.height // frame.long_side, MIN_PANE_HEIGHT),
        )
        other_heights = HEADING_HEIGHT + LEGEND_HEIGHT + TEXT_HEIGHT + PLOTS_HEIGHT + 2 * MARGIN
        self.size = QSize(
            2 * self._pane_size.width() + 3 * MARGIN, self._pane_size.height() + other_heights
        )
        self._curves = RunCurves(frame, snapshot.ground_truth)
        self._curves.extend(snapshot.steps)

    def paint(self, step_number: int, painter: QPainter) -> None:
        snapshot = self._last_snapshot.with_steps(self._last_snapshot.steps[: step_number + 1])
        width, height = self.size.width() - 2 * MARGIN, self.size.height() - 2 * MARGIN
        column = primitives.ColumnPainter(painter, QRectF(MARGIN, MARGIN, width, height))
        heading = column.sub_column(column.take_row(HEADING_HEIGHT))
        heading.draw_heading(
            snapshot.position_text, f"{snapshot.loaded_photo.entry.path}: {self._title}"
        )
        panes_row = column.take_row(self._pane_size.height() + LEGEND_HEIGHT)
        layers = snapshot.display_options.layers
        self._paint_pane(painter, self._half(panes_row, 0), snapshot, layers & QUESTION_LAYERS)
        self._paint_pane(painter, self._half(panes_row, 1), snapshot, layers - QUESTION_LAYERS)
        self._paint_reasons(painter, column.take_row(TEXT_HEIGHT), snapshot)
        plots_row = column.take_row(PLOTS_HEIGHT)
        paint_step_plots(painter, plots_row, self._curves, step_number, snapshot.plotted_quantity)

    def _half(self, row: QRectF, index: int) -> QRectF:
        """The left (0) or right (1) half of a row."""
        width = self._pane_size.width()
        return QRectF(row.x() + index * (width + MARGIN), row.y(), width, row.height())

    def _paint_pane(
        self,
        painter: QPainter,
        rect: QRectF,
        snapshot: StepSnapshot,
        layers: frozenset[OverlayLayer],
    ) -> None:
        """The photo with some of the layers, and their legend below it."""
        options = replace(snapshot.display_options, layers=layers)
        snapshot = replace(snapshot, display_options=options)
        size = self._pane_size
        viewport = Viewport.fitting(snapshot.frame.pixel_box, size, 1)
        pixel_ratio = primitives.device_pixel_ratio(painter)
        backdrop = render_backdrop(
            snapshot.loaded_photo, viewport, size, pixel_ratio, photo_desaturation(snapshot)
        )
        painter.save()
        painter.translate(rect.topLeft())
        painter.drawImage(QRectF(0, 0, size.width(), size.height()), backdrop)
        paint_layers(PhotoPainter(painter, viewport, snapshot.frame, size), snapshot)
        legend_rect = QRectF(0, size.height() + 4, size.width(), LEGEND_HEIGHT)
        primitives.draw_legend(painter, legend_rect, legend_groups(snapshot))
        painter.restore()

    def _paint_reasons(self, painter: QPainter, row: QRectF, snapshot: StepSnapshot) -> None:
        """Why the step's first two questions were asked, or else how the run starts."""
        if not snapshot.questions:
            text = narration.describe_start(snapshot.step)
            primitives.ColumnPainter(painter, row).draw_paragraph(text)
        for index, question in enumerate(snapshot.questions[:2]):
            text = f"Question {question.number}. {question.reason_text}"
            primitives.ColumnPainter(painter, self._half(row, index)).draw_paragraph(text)
