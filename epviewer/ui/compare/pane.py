"""One pane: the choice of its source, the photo, and the counts."""

from pathlib import Path

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFileDialog, QVBoxLayout, QWidget

from epviewer.ui import style
from epviewer.ui.compare.overlay import DetectionOverlay
from epviewer.ui.painting import primitives
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import OverlayCallback, PhotoView, SharedZoom
from epviewer.workspace.compare.panes import BuiltinSource, PaneSource, PaneSpec, source_title
from epviewer.workspace.session import Session

PANE_COLOURS = "#56b4e9", "#e69f00", "#e58fc0", "#b9a0ff"
PANE_LETTERS = "ABCD"
OPEN_FILE_ITEM = "Another detector's COCO file…"


class PaneView(QWidget):
    def __init__(
        self, session: Session, number: int, lens: SharedZoom, front: OverlayCallback
    ) -> None:
        super().__init__()
        self._session = session
        self._comparing = session.comparison
        self._number = number
        self.overlay: DetectionOverlay | None = None
        self.note = ""
        self.source = controls.ValueComboBox(self._choose)
        self.step = controls.NumberSpinBox(0, self._go_to, "The step of the run")
        self.step.setPrefix("Step ")
        self.step.setMinimumWidth(86)
        self.photo_view = PhotoView(f"pane {PANE_LETTERS[number]}", lens, front)
        self.counts = PaintWidget("counts", self._paint_counts, 6)
        self.counts.setFixedHeight(2 * primitives.LINE_HEIGHT + 6)
        css = (
            f"background: {PANE_COLOURS[number]}; color: black; font-weight: bold; padding: 2px 6px"
        )
        top = controls.hbox(style.plain_label(PANE_LETTERS[number], css), self.source, self.step)
        top.setStretch(1, 1)
        top.setContentsMargins(2, 2, 2, 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self.counts)
        column.addWidget(self.photo_view, 1)

    def refresh(self) -> None:
        comparing = self._comparing
        number = self._number
        pane = comparing.panes[number]
        content = comparing.pane_content(number)
        self.source.set_options(
            [
                *((source_title(s), s) for s in comparing.available_sources),
                (OPEN_FILE_ITEM, OPEN_FILE_ITEM),
            ],
            pane.source,
        )
        run = comparing.run_for_source(pane.source)
        last = max(len(run.steps) - 1, 0) if run else 0
        self.step.setVisible(run is not None)
        self.step.set_value_silently(last if pane.step is None else min(pane.step, last), last)
        self.note = content.note
        self.overlay = None
        names = [category.name for category in comparing.categories]
        if content.detections:
            facts = (
                comparing.category_mask,
                comparing.options,
                comparing.pane_tally(number),
                comparing.example,
            )
            self.overlay = DetectionOverlay(
                content.detections, names, *facts, pane.source is not BuiltinSource.LABELS
            )
        overlay = self.overlay.paint if self.overlay else lambda _: None
        self.photo_view.show_photo(
            self._session.runs.loaded_photo, overlay, (content, comparing.options)
        )
        self.counts.update()

    def _choose(self, source: PaneSource | str) -> None:
        if source is not OPEN_FILE_ITEM:
            self._comparing.set_pane(self._number, PaneSpec(source))  # type: ignore[arg-type]
        elif path := self._file("Open another detector's results"):
            words = "These results have only ids. Open the COCO file that they refer to"
            self._comparing.open_result_file(self._number, path, lambda: self._file(words))
        self.refresh()

    def _file(self, title: str) -> Path | None:
        name = QFileDialog.getOpenFileName(
            self, title, self._session.editor.project.folder, "COCO (*.json)"
        )[0]
        return Path(name) if name else None

    def _go_to(self, step: int) -> None:
        source = self._comparing.panes[self._number].source
        self._comparing.set_pane(
            self._number, PaneSpec(source, None if step == self.step.maximum() else step)
        )

    def _paint_counts(self, painter: QPainter, rect: QRectF) -> None:
        column = primitives.ColumnPainter(painter, rect)
        if not self.overlay:
            column.draw_paragraph(self.note, size=primitives.SMALL_FONT)
            return
        column.draw_note(self.overlay.counts_text, self.note)
        row = column.take_row(primitives.LINE_HEIGHT)
        for words, colour in self.overlay.outcome_texts:
            row.setLeft(row.x() + 9 + primitives.draw_text(painter, row, words, colour))
