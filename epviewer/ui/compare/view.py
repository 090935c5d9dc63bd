"""The Compare view: panes that zoom together, their curves, and where two of them disagree."""

from functools import partial
from itertools import permutations

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from epviewer.geometry import boxes
from epviewer.scene.differences import Change, Difference
from epviewer.ui import ink, style, widgets
from epviewer.ui.compare.painting import OUTCOMES
from epviewer.ui.compare.pane import COLOURS, LETTERS, PaneView
from epviewer.ui.drawing import Drawing
from epviewer.ui.plots import Plot, Series, paint_plot
from epviewer.ui.stage import Easel, Lens
from epviewer.workspace.desk import Desk
from epviewer.workspace.panes import LEAST_PANES, MOST_PANES, Caption

SIDE_WIDTH, PANE_TRIM = 310, 70
ZOOM_MARGIN, LEAST_ZOOMED = 0.9, 0.1  # of the box's longer side, and of the photo's
MEASURES = {"Boxes overlap by half": "box", "Annocells agree": "cell"}
COLOURINGS = {"Colour by outcome": True, "Colour by category": False}


class CompareView(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.setAccessibleName("comparison")
        self._desk, self._comparing = desk, (comparing := desk.comparing)
        self._listed: tuple[object, list[Difference]] = (None, [])
        self._arranged = (0, 0)
        self.lens = Lens()
        self.panes = [PaneView(desk, n, self.lens, self._paint_chosen) for n in range(MOST_PANES)]
        self.count = widgets.Options(comparing.set_count, least=5)
        self.threshold = widgets.slider(1, 100, lambda n: comparing.judge(threshold=n / 100))
        self._threshold = style.plain_label()
        self.categories: dict[str, QCheckBox] = {}
        self.caption = widgets.Options(
            lambda caption: comparing.judge(caption=caption), "Captions", 11
        )
        self.colouring = widgets.Options(lambda by: comparing.judge(by_outcome=by), least=13)
        self.measure = widgets.Options(
            lambda name: comparing.judge(measure=name), "What counts as a hit", 15
        )
        self.curves = Drawing("curves", self._paint_curves)
        self.curves.setFixedHeight(240)
        self.legend = Drawing("legend", self._paint_legend)
        self.legend.setFixedHeight(ink.LINE + 8)
        self.pair = widgets.Options(lambda pair: comparing.judge(pair=pair))
        self._summary = style.plain_label(faint=True)
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._zoom_to)
        self.list.itemClicked.connect(lambda item: self._zoom_to(self.list.row(item)))
        self._lay_out()

    def refresh(self) -> None:
        comparing, judging = self._comparing, self._comparing.judging
        count = len(comparing.panes)
        self.count.offer({f"{n} panes": n for n in range(LEAST_PANES, MOST_PANES + 1)}, count)
        widgets.show_value(self.threshold, round(100 * judging.threshold))
        self._threshold.setText(f"From score {judging.threshold:.2f}")
        self.caption.offer({caption.value: caption for caption in Caption}, judging.caption)
        self.colouring.offer(COLOURINGS, judging.by_outcome)
        self.measure.offer(MEASURES, judging.measure)
        pairs = permutations(range(count), 2)
        self.pair.offer(
            {f"from {LETTERS[a]} to {LETTERS[b]}": (a, b) for a, b in pairs}, judging.pair
        )
        self._show_categories()
        self._arrange()
        for pane in self.panes[:count]:
            pane.refresh()
        for choice in (self.colouring, self.measure):
            choice.setEnabled(self._scored)
        self._show_disagreements()
        self.curves.update()
        self.legend.update()

    def plot(self) -> Plot:
        series = []
        for number in range(len(self._comparing.panes)):
            card, tally = self._comparing.content(number).card, self._comparing.tally(number)
            if card and tally:
                curve, point = card.curve(self._comparing.wanted), (tally.recall, tally.precision)
                series.append(Series(LETTERS[number], COLOURS[number], *curve, marked=point))
        return Plot("Precision against recall", series, 1, 1, blank="no finished labels")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    @property
    def _scored(self) -> bool:
        return any(self._comparing.content(n).card for n in range(len(self._comparing.panes)))

    def _lay_out(self) -> None:
        self._grid, self._switches = QGridLayout(), widgets.row()
        self._grid.setSpacing(2)
        bar = widgets.row(self.count, self._threshold, self.threshold)
        bar.addLayout(self._switches)
        for choice in (self.caption, self.colouring, self.measure):
            bar.addWidget(choice)
        bar.setContentsMargins(4, 3, 4, 3)
        bar.setStretch(2, 1)
        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH)
        column = QVBoxLayout(side)
        column.setContentsMargins(2, 0, 0, 0)
        column.addWidget(self.curves)
        column.addLayout(widgets.row(style.heading("Disagreements"), self.pair))
        column.addWidget(self._summary)
        column.addWidget(self.list, 1)
        whole = QGridLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(2)
        whole.addLayout(bar, 0, 0, 1, 2)
        whole.addLayout(self._grid, 1, 0)
        whole.addWidget(self.legend, 2, 0)
        whole.addWidget(side, 1, 1, 2, 1)
        whole.setRowStretch(1, 1)

    def _arrange(self) -> None:
        """In as many columns as show the photo largest."""
        count, picture = len(self._comparing.panes), self._desk.runs.picture
        if not picture and count == self._arranged[0]:
            return
        width, height = (picture.entry.width, picture.entry.height) if picture else (4, 3)

        def zoom(columns: int) -> float:
            room = (
                (self.width() - SIDE_WIDTH) / columns,
                self.height() / -(-count // columns) - PANE_TRIM,
            )
            return min(room[0] / width, room[1] / height) * (room[0] > 340 or columns <= 2)

        columns = max(range(1, count + 1), key=zoom)
        if (count, columns) != self._arranged:
            self._arranged = count, columns
            for number, pane in enumerate(self.panes):
                self._grid.removeWidget(pane)
                self._grid.addWidget(pane, *divmod(min(number, count - 1), columns))
                pane.setVisible(number < count)
                self._grid.setColumnStretch(number, int(number < columns))
                self._grid.setRowStretch(number, int(number * columns < count))

    def _show_categories(self) -> None:
        names = [category.name for category in self._comparing.categories]
        if names != list(self.categories):
            for old in self.categories.values():
                old.deleteLater()
            self.categories = {
                n: widgets.switch(n.replace("&", "&&"), partial(self._filter, n)) for n in names
            }
            for number, switch in enumerate(self.categories.values()):
                switch.setIcon(style.swatch(style.category_colour(number)))
                self._switches.addWidget(switch)
        for name, switch in self.categories.items():
            switch.setChecked(name not in self._comparing.judging.hidden)

    def _filter(self, name: str, shown: bool) -> None:
        hidden = self._comparing.judging.hidden
        self._comparing.judge(hidden=hidden - {name} if shown else hidden | {name})

    def _show_disagreements(self) -> None:
        comparing, judging = self._comparing, self._comparing.judging
        key = [*map(comparing.content, judging.pair)], judging.threshold, judging.hidden
        if key == self._listed[0]:
            return
        self._listed = key, (found := comparing.disagreements)
        changes = [difference.change for difference in found]
        self._summary.setText(", ".join(f"{changes.count(change)} {change}" for change in Change))
        with QSignalBlocker(self.list):
            self.list.clear()
            for difference, words in zip(found, comparing.described(found), strict=True):
                swatch = style.swatch(style.category_colour(difference.category))
                self.list.addItem(QListWidgetItem(swatch, words))
        self.lens.look_at(self.lens.box)

    def _zoom_to(self, row: int) -> None:
        if row >= 0 and (picture := self._desk.runs.picture):
            box = self._listed[1][row].box
            reach = max(
                ZOOM_MARGIN * boxes.longest_side(box), LEAST_ZOOMED * picture.photo.frame.side
            )
            self.lens.look_at(np.tile(boxes.centres(box), 2) + reach * np.array([-1, -1, 1, 1]))

    def _paint_chosen(self, easel: Easel) -> None:
        if 0 <= (row := self.list.currentRow()) < len(self._listed[1]):
            rect = easel.rect(easel.frame.to_unit(self._listed[1][row].box))
            ink.frame(easel.painter, rect.adjusted(-8, -22, 8, 8), "white", 3, True)

    def _paint_curves(self, painter: QPainter, rect: QRectF) -> None:
        paint_plot(painter, rect, self.plot(), "recall")

    def _paint_legend(self, painter: QPainter, rect: QRectF) -> None:
        keys = ink.category_keys(category.name for category in self._comparing.categories)
        by_outcome = self._scored and self._comparing.judging.by_outcome
        ink.legend(painter, rect, [OUTCOMES if by_outcome else keys])
