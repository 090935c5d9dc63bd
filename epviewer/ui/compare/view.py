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
from epviewer.records.differences import DetectionDifference, DifferenceKind
from epviewer.ui import style
from epviewer.ui.compare.overlay import OUTCOME_LEGEND
from epviewer.ui.compare.pane import PANE_COLOURS, PANE_LETTERS, PaneView
from epviewer.ui.painting import primitives
from epviewer.ui.painting.plots import LinePlot, PlotSeries, paint_plot
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import PhotoPainter, SharedZoom
from epviewer.workspace.compare.panes import MAX_PANES, MIN_PANES, CaptionMode
from epviewer.workspace.session import Session

SIDE_WIDTH = 310
PANE_HEADER_HEIGHT = 70
ZOOM_MARGIN = 0.9
MIN_ZOOM_EXTENT = 0.1  # of the box's longer side, and of the photo's
MEASURES = {"Boxes overlap by half": "box", "Annocells agree": "cell"}
COLOURINGS = {"Colour by outcome": True, "Colour by category": False}


class CompareView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setAccessibleName("comparison")
        self._session = session
        self._comparing = (comparing := session.comparison)
        self._listed: tuple[object, list[DetectionDifference]] = (None, [])
        self._arranged = (0, 0)
        self.shared_zoom = SharedZoom()
        self.panes = [
            PaneView(session, n, self.shared_zoom, self._paint_chosen) for n in range(MAX_PANES)
        ]
        self.pane_count = controls.ValueComboBox(comparing.set_pane_count, least=5)
        self.threshold = controls.slider(1, 100, lambda n: comparing.set_options(threshold=n / 100))
        self._threshold = style.plain_label()
        self.categories: dict[str, QCheckBox] = {}
        self.caption = controls.ValueComboBox(
            lambda caption: comparing.set_options(caption=caption), "Captions", 11
        )
        self.colouring = controls.ValueComboBox(
            lambda by: comparing.set_options(by_outcome=by), least=13
        )
        self.measure = controls.ValueComboBox(
            lambda name: comparing.set_options(measure=name), "What counts as a hit", 15
        )
        self.curves = PaintWidget("curves", self._paint_curves)
        self.curves.setFixedHeight(240)
        self.legend = PaintWidget("legend", self._paint_legend)
        self.legend.setFixedHeight(primitives.LINE_HEIGHT + 8)
        self.pair = controls.ValueComboBox(lambda pair: comparing.set_options(pair=pair))
        self._summary = style.plain_label(faint=True)
        self.disagreement_list = QListWidget()
        self.disagreement_list.setWordWrap(True)
        self.disagreement_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.disagreement_list.currentRowChanged.connect(self._zoom_to)
        self.disagreement_list.itemClicked.connect(
            lambda item: self._zoom_to(self.disagreement_list.row(item))
        )
        self._lay_out()

    def refresh(self) -> None:
        comparing = self._comparing
        judging = self._comparing.options
        count = len(comparing.panes)
        self.pane_count.set_options(
            {f"{n} panes": n for n in range(MIN_PANES, MAX_PANES + 1)}, count
        )
        controls.set_slider_value(self.threshold, round(100 * judging.threshold))
        self._threshold.setText(f"From score {judging.threshold:.2f}")
        self.caption.set_options(
            {caption.value: caption for caption in CaptionMode}, judging.caption
        )
        self.colouring.set_options(COLOURINGS, judging.by_outcome)
        self.measure.set_options(MEASURES, judging.measure)
        pairs = permutations(range(count), 2)
        self.pair.set_options(
            {f"from {PANE_LETTERS[a]} to {PANE_LETTERS[b]}": (a, b) for a, b in pairs}, judging.pair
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

    def precision_recall_plot(self) -> LinePlot:
        series = []
        for number in range(len(self._comparing.panes)):
            card = self._comparing.pane_content(number).scorecard
            tally = self._comparing.pane_tally(number)
            if card and tally:
                curve = card.precision_recall_curve(self._comparing.category_mask)
                point = (tally.recall, tally.precision)
                series.append(
                    PlotSeries(
                        PANE_LETTERS[number], PANE_COLOURS[number], *curve, marked_point=point
                    )
                )
        return LinePlot("Precision against recall", series, 1, 1, empty_text="no finished labels")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    @property
    def _scored(self) -> bool:
        return any(
            self._comparing.pane_content(n).scorecard for n in range(len(self._comparing.panes))
        )

    def _lay_out(self) -> None:
        self._grid = QGridLayout()
        self._switches = controls.hbox()
        self._grid.setSpacing(2)
        bar = controls.hbox(self.pane_count, self._threshold, self.threshold)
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
        column.addLayout(controls.hbox(style.heading_label("Disagreements"), self.pair))
        column.addWidget(self._summary)
        column.addWidget(self.disagreement_list, 1)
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
        count = len(self._comparing.panes)
        picture = self._session.runs.loaded_photo
        if not picture and count == self._arranged[0]:
            return
        width, height = (picture.entry.width, picture.entry.height) if picture else (4, 3)

        def zoom(columns: int) -> float:
            room = (
                (self.width() - SIDE_WIDTH) / columns,
                self.height() / -(-count // columns) - PANE_HEADER_HEIGHT,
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
                n: controls.checkbox(n.replace("&", "&&"), partial(self._filter, n)) for n in names
            }
            for number, switch in enumerate(self.categories.values()):
                switch.setIcon(style.swatch_icon(style.category_colour(number)))
                self._switches.addWidget(switch)
        for name, switch in self.categories.items():
            switch.setChecked(name not in self._comparing.options.hidden)

    def _filter(self, name: str, shown: bool) -> None:
        hidden = self._comparing.options.hidden
        self._comparing.set_options(hidden=hidden - {name} if shown else hidden | {name})

    def _show_disagreements(self) -> None:
        comparing = self._comparing
        judging = self._comparing.options
        key = [*map(comparing.pane_content, judging.pair)], judging.threshold, judging.hidden
        if key == self._listed[0]:
            return
        self._listed = key, (found := comparing.disagreements)
        changes = [difference.kind for difference in found]
        self._summary.setText(
            ", ".join(f"{changes.count(change)} {change}" for change in DifferenceKind)
        )
        with QSignalBlocker(self.disagreement_list):
            self.disagreement_list.clear()
            for difference, words in zip(found, comparing.describe_differences(found), strict=True):
                swatch = style.swatch_icon(style.category_colour(difference.category))
                self.disagreement_list.addItem(QListWidgetItem(swatch, words))
        self.shared_zoom.zoom_to(self.shared_zoom.box)

    def _zoom_to(self, row: int) -> None:
        if row >= 0 and (picture := self._session.runs.loaded_photo):
            box = self._listed[1][row].box
            reach = max(
                ZOOM_MARGIN * boxes.longest_side(box),
                MIN_ZOOM_EXTENT * picture.photo.frame.long_side,
            )
            self.shared_zoom.zoom_to(
                np.tile(boxes.centres(box), 2) + reach * np.array([-1, -1, 1, 1])
            )

    def _paint_chosen(self, easel: PhotoPainter) -> None:
        if 0 <= (row := self.disagreement_list.currentRow()) < len(self._listed[1]):
            rect = easel.screen_rect(easel.frame.to_unit(self._listed[1][row].box))
            primitives.draw_box(easel.painter, rect.adjusted(-8, -22, 8, 8), "white", 3, True)

    def _paint_curves(self, painter: QPainter, rect: QRectF) -> None:
        paint_plot(painter, rect, self.precision_recall_plot(), "recall")

    def _paint_legend(self, painter: QPainter, rect: QRectF) -> None:
        keys = primitives.category_legend(category.name for category in self._comparing.categories)
        by_outcome = self._scored and self._comparing.options.by_outcome
        primitives.draw_legend(painter, rect, [OUTCOME_LEGEND if by_outcome else keys])
