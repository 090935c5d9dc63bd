"""One pane: the choice of its source, the photo, and the counts."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QVBoxLayout, QWidget

from epviewer.ui import style
from epviewer.ui.compare.overlay import DetectionOverlay
from epviewer.ui.painting import primitives
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import OverlayCallback, PhotoPainter, PhotoView, SharedZoom
from epviewer.ui.widgets.result_file_dialog import ask_for_result_file
from epviewer.workspace.compare.panes import BuiltinSource, PaneSource, PaneSpec, source_title
from epviewer.workspace.session import Session

PANE_COLOURS = "#56b4e9", "#e69f00", "#e58fc0", "#b9a0ff"
PANE_LETTERS = "ABCD"
OPEN_FILE_ITEM = "Another detector's COCO file…"


class PaneView(QWidget):
    """Shows one of the comparison's panes."""

    def __init__(
        self, session: Session, index: int, shared_zoom: SharedZoom, paint_front: OverlayCallback
    ) -> None:
        """`paint_front` paints over the detections."""
        super().__init__()
        self._session = session
        self._comparison = session.comparison
        self._index = index
        self.overlay: DetectionOverlay | None = None
        self.note = ""
        self.source = controls.ValueComboBox(self._choose_source)
        self.step = controls.NumberSpinBox(0, self._go_to_step, "The step of the run")
        self.step.setPrefix("Step ")
        self.step.setMinimumWidth(86)
        self.photo_view = PhotoView(f"pane {PANE_LETTERS[index]}", shared_zoom, paint_front)
        self.counts = PaintWidget("counts", self._paint_counts, 6)
        self.counts.setFixedHeight(2 * primitives.LINE_HEIGHT + 6)
        self._lay_out()

    def refresh(self) -> None:
        comparison = self._comparison
        pane = comparison.panes[self._index]
        content = comparison.pane_content(self._index)
        self._show_choices(pane)
        self.note = content.note
        self.overlay = None
        if content.detections:
            self.overlay = DetectionOverlay(
                detections=content.detections,
                category_names=[category.name for category in comparison.categories],
                category_mask=comparison.category_mask,
                options=comparison.options,
                tally=comparison.pane_tally(self._index),
                ground_truth=comparison.ground_truth,
                has_scores=pane.source is not BuiltinSource.LABELS,
            )
        paint_overlay = self.overlay.paint if self.overlay else _paint_nothing
        overlay_key = (content, comparison.options, comparison.scored_mask.tolist())
        self.photo_view.show_photo(self._session.runs.loaded_photo, paint_overlay, overlay_key)
        self.counts.update()

    def _lay_out(self) -> None:
        colour = PANE_COLOURS[self._index]
        css = f"background: {colour}; color: black; font-weight: bold; padding: 2px 6px"
        letter = style.plain_label(PANE_LETTERS[self._index], css)
        header = controls.hbox(letter, self.source, self.step)
        header.setStretch(1, 1)
        header.setContentsMargins(2, 2, 2, 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(header)
        column.addWidget(self.counts)
        column.addWidget(self.photo_view, 1)

    def _show_choices(self, pane: PaneSpec) -> None:
        """The pane's source, and its step if that is a run."""
        sources = [(source_title(source), source) for source in self._comparison.available_sources]
        self.source.set_options([*sources, (OPEN_FILE_ITEM, OPEN_FILE_ITEM)], pane.source)
        run = self._comparison.run_for_source(pane.source)
        last_step = max(len(run.steps) - 1, 0) if run else 0
        step = last_step if pane.step is None else min(pane.step, last_step)
        self.step.setVisible(run is not None)
        self.step.set_value_silently(step, last_step)

    def _choose_source(self, source: PaneSource | str) -> None:
        if source is not OPEN_FILE_ITEM:
            self._comparison.set_pane(self._index, PaneSpec(source))  # type: ignore[arg-type]
        else:
            ask_for_result_file(self, self._session, self._index)
        self.refresh()

    def _go_to_step(self, step: int) -> None:
        """A pane that is set to the last step stays at the end as the run goes on."""
        source = self._comparison.panes[self._index].source
        is_last = step == self.step.maximum()
        self._comparison.set_pane(self._index, PaneSpec(source, None if is_last else step))

    def _paint_counts(self, painter: QPainter, rect: QRectF) -> None:
        column = primitives.ColumnPainter(painter, rect)
        if not self.overlay:
            column.draw_paragraph(self.note, size=primitives.SMALL_FONT)
            return
        column.draw_note(self.overlay.counts_text, self.note)
        row = column.take_row(primitives.LINE_HEIGHT)
        for text, colour in self.overlay.outcome_texts:
            width = primitives.draw_text(painter, row, text, colour)
            row.setLeft(row.x() + 9 + width)


def _paint_nothing(photo_painter: PhotoPainter) -> None:
    pass
