"""One pane: the choice of its source, the photo, and the counts."""

from pathlib import Path

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFileDialog, QVBoxLayout, QWidget

from epviewer.ui import ink, style, widgets
from epviewer.ui.compare.painting import Marks
from epviewer.ui.drawing import Drawing
from epviewer.ui.stage import Lens, Overlay, Stage
from epviewer.workspace.desk import Desk
from epviewer.workspace.panes import Fixed, Pane, Source, title_of

COLOURS = "#56b4e9", "#e69f00", "#e58fc0", "#b9a0ff"
LETTERS = "ABCD"
OPEN = "Another detector's COCO file…"


class PaneView(QWidget):
    def __init__(self, desk: Desk, number: int, lens: Lens, front: Overlay) -> None:
        super().__init__()
        self._desk, self._comparing, self._number = desk, desk.comparing, number
        self.marks: Marks | None = None
        self.note = ""
        self.source = widgets.Options(self._choose)
        self.step = widgets.Number(0, self._go_to, "The step of the run")
        self.step.setPrefix("Step ")
        self.step.setMinimumWidth(86)
        self.stage = Stage(f"pane {LETTERS[number]}", lens, front)
        self.counts = Drawing("counts", self._paint_counts, 6)
        self.counts.setFixedHeight(2 * ink.LINE + 6)
        css = f"background: {COLOURS[number]}; color: black; font-weight: bold; padding: 2px 6px"
        top = widgets.row(style.plain_label(LETTERS[number], css), self.source, self.step)
        top.setStretch(1, 1)
        top.setContentsMargins(2, 2, 2, 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self.counts)
        column.addWidget(self.stage, 1)

    def refresh(self) -> None:
        comparing, number = self._comparing, self._number
        pane, content = comparing.panes[number], comparing.content(number)
        self.source.offer(
            [*((title_of(s), s) for s in comparing.sources), (OPEN, OPEN)], pane.source
        )
        run = comparing.run_of(pane.source)
        last = max(len(run.steps) - 1, 0) if run else 0
        self.step.setVisible(run is not None)
        self.step.show_number(last if pane.step is None else min(pane.step, last), last)
        self.note, self.marks = content.note, None
        names = [category.name for category in comparing.categories]
        if content.found:
            facts = comparing.wanted, comparing.judging, comparing.tally(number), comparing.example
            self.marks = Marks(content.found, names, *facts, pane.source is not Fixed.LABELS)
        overlay = self.marks.paint if self.marks else lambda _: None
        self.stage.show_picture(self._desk.runs.picture, overlay, (content, comparing.judging))
        self.counts.update()

    def _choose(self, source: Source | str) -> None:
        if source is not OPEN:
            self._comparing.set_pane(self._number, Pane(source))  # type: ignore[arg-type]
        elif path := self._file("Open another detector's results"):
            words = "These results have only ids. Open the COCO file that they refer to"
            self._comparing.open_file(self._number, path, lambda: self._file(words))
        self.refresh()

    def _file(self, title: str) -> Path | None:
        name = QFileDialog.getOpenFileName(
            self, title, self._desk.bench.project.folder, "COCO (*.json)"
        )[0]
        return Path(name) if name else None

    def _go_to(self, step: int) -> None:
        source = self._comparing.panes[self._number].source
        self._comparing.set_pane(
            self._number, Pane(source, None if step == self.step.maximum() else step)
        )

    def _paint_counts(self, painter: QPainter, rect: QRectF) -> None:
        column = ink.Column(painter, rect)
        if not self.marks:
            column.paragraph(self.note, size=ink.SMALL)
            return
        column.note(self.marks.counts, self.note)
        row = column.take(ink.LINE)
        for words, colour in self.marks.outcomes:
            row.setLeft(row.x() + 9 + ink.write(painter, row, words, colour))
