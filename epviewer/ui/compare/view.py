"""The Compare view: panes that zoom together, their curves, and where two of them disagree."""

import math
from functools import partial
from itertools import permutations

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

from epviewer.geometry.arrays import Floats
from epviewer.records.differences import DetectionDifference, DifferenceKind
from epviewer.ui import style
from epviewer.ui.compare.baseline_bar import BaselineBar
from epviewer.ui.compare.overlay import OUTCOME_LEGEND
from epviewer.ui.compare.pane import PANE_COLOURS, PANE_LETTERS, PaneView
from epviewer.ui.painting import primitives
from epviewer.ui.painting.plots import LinePlot, PlotSeries, paint_plot
from epviewer.ui.painting.viewport import region_around
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import PhotoPainter, SharedZoom
from epviewer.workspace.compare.panes import MAX_PANES, MIN_PANES, CaptionMode, ObjectFocus
from epviewer.workspace.session import Session

SIDE_WIDTH = 310  # pixels, like the next two
PANE_HEADER_HEIGHT = 70
MIN_PANE_WIDTH = 340  # with more than two columns
MAX_CATEGORIES_IN_BAR = 4  # more get a row of their own
MEASURES = {"Boxes overlap by half": "box", "Annocells agree": "cell"}
COLOURINGS = {"Colour by outcome": True, "Colour by category": False}


class CompareView(QWidget):
    """Draws the session's comparison, which holds its state."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setAccessibleName("comparison")
        comparison = session.comparison
        self._session = session
        self._comparison = comparison
        self._disagreements: list[DetectionDifference] = []  # those that are listed
        self._disagreements_key: object = None  # all that they depend on
        self._marked: ObjectFocus | None = None  # what the user came here to see
        self._arranged_pane_count = 0
        self._column_count = 0

        self.shared_zoom = SharedZoom()
        self.panes = [
            PaneView(session, index, self.shared_zoom, self._paint_selection)
            for index in range(MAX_PANES)
        ]
        self.pane_count = controls.ValueComboBox(comparison.set_pane_count, min_letters=5)
        self.threshold = controls.slider(
            1, 100, lambda percent: comparison.set_options(threshold=percent / 100)
        )
        self._threshold_label = style.plain_label()
        self.categories: dict[str, QCheckBox] = {}
        self.caption = controls.ValueComboBox(
            lambda caption: comparison.set_options(caption=caption), "Captions", min_letters=11
        )
        self.colouring = controls.ValueComboBox(
            lambda by_outcome: comparison.set_options(by_outcome=by_outcome), min_letters=13
        )
        self.measure = controls.ValueComboBox(
            lambda measure: comparison.set_options(measure=measure),
            "What counts as a hit",
            min_letters=15,
        )

        self.baselines = BaselineBar(comparison)
        self.curves = PaintWidget("curves", self._paint_curves)
        self.curves.setFixedHeight(240)
        self.legend = PaintWidget("legend", self._paint_legend)
        self.legend.setFixedHeight(primitives.LINE_HEIGHT + 8)

        self.pair = controls.ValueComboBox(lambda pair: comparison.set_options(pair=pair))
        self._summary_label = style.plain_label(faint=True)
        self.disagreement_list = QListWidget()
        self.disagreement_list.setWordWrap(True)
        self.disagreement_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.disagreement_list.currentRowChanged.connect(self._zoom_to_disagreement)
        self.disagreement_list.itemClicked.connect(
            lambda item: self._zoom_to_disagreement(self.disagreement_list.row(item))
        )
        self._lay_out()

    def refresh(self) -> None:
        """Catch up with the session."""
        self._show_options()
        self._show_categories()
        self._arrange_panes()
        for pane in self.panes[: len(self._comparison.panes)]:
            pane.refresh()
        self.colouring.setEnabled(self._is_scored)
        self.measure.setEnabled(self._is_scored)
        self.baselines.refresh()
        self._show_disagreements()
        self._show_focus()
        self.curves.update()
        self.legend.update()

    def precision_recall_plot(self) -> LinePlot:
        """A curve for each pane that is scored, with a mark at the threshold."""
        series = []
        for index in range(len(self._comparison.panes)):
            scorecard = self._comparison.pane_content(index).scorecard
            matches = self._comparison.pane_tally(index)
            if not (scorecard and matches):
                continue
            recalls, precisions = scorecard.precision_recall_curve(self._comparison.scored_mask)
            series.append(
                PlotSeries(
                    label=PANE_LETTERS[index],
                    colour=PANE_COLOURS[index],
                    xs=recalls,
                    ys=precisions,
                    marked_point=(matches.recall, matches.precision),
                )
            )
        return LinePlot(
            "Precision against recall", series, x_max=1, y_max=1, empty_text="no finished labels"
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange_panes()

    @property
    def _is_scored(self) -> bool:
        """Whether any pane has been matched against labels."""
        indices = range(len(self._comparison.panes))
        return any(self._comparison.pane_content(index).scorecard for index in indices)

    def _lay_out(self) -> None:
        self._pane_grid = QGridLayout()
        self._pane_grid.setSpacing(2)
        self._category_row = controls.hbox()
        bar = controls.hbox(self.pane_count, self._threshold_label, self.threshold)
        bar.addLayout(self._category_row)
        self._second_category_row = controls.hbox()
        self._second_category_row.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for combo_box in (self.caption, self.colouring, self.measure):
            bar.addWidget(combo_box)
        bar.setContentsMargins(4, 3, 4, 3)
        bar.setStretch(bar.indexOf(self.threshold), 1)

        side_panel = QWidget()
        side_panel.setFixedWidth(SIDE_WIDTH)
        column = QVBoxLayout(side_panel)
        column.setContentsMargins(2, 0, 0, 0)
        column.addWidget(self.baselines)
        column.addWidget(self.curves)
        column.addLayout(controls.hbox(style.heading_label("Disagreements"), self.pair))
        column.addWidget(self._summary_label)
        column.addWidget(self.disagreement_list, 1)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        bars = QVBoxLayout()
        bars.addLayout(bar)
        bars.addLayout(self._second_category_row)
        grid.addLayout(bars, 0, 0, 1, 2)
        grid.addLayout(self._pane_grid, 1, 0)
        grid.addWidget(self.legend, 2, 0)
        grid.addWidget(side_panel, 1, 1, 2, 1)
        grid.setRowStretch(1, 1)

    def _arrange_panes(self) -> None:
        """Put the panes in as many columns as show the photo largest."""
        count = len(self._comparison.panes)
        if not self._session.runs.loaded_photo and count == self._arranged_pane_count:
            return
        column_count = max(range(1, count + 1), key=self._photo_scale)
        if count == self._arranged_pane_count and column_count == self._column_count:
            return
        self._arranged_pane_count = count
        self._column_count = column_count
        row_count = math.ceil(count / column_count)
        for index, pane in enumerate(self.panes):
            # Hidden panes share the cell of the last one that is shown.
            row, column = divmod(min(index, count - 1), column_count)
            self._pane_grid.removeWidget(pane)
            self._pane_grid.addWidget(pane, row, column)
            pane.setVisible(index < count)
            self._pane_grid.setColumnStretch(index, 1 if index < column_count else 0)
            self._pane_grid.setRowStretch(index, 1 if index < row_count else 0)

    def _photo_scale(self, column_count: int) -> float:
        """How large the photo would be with the panes in so many columns, or 0 if too narrow."""
        row_count = math.ceil(len(self._comparison.panes) / column_count)
        width = (self.width() - SIDE_WIDTH) / column_count
        height = self.height() / row_count - PANE_HEADER_HEIGHT
        if column_count > 2 and width <= MIN_PANE_WIDTH:
            return 0
        if loaded_photo := self._session.runs.loaded_photo:
            return min(width / loaded_photo.entry.width, height / loaded_photo.entry.height)
        return min(width / 4, height / 3)  # the usual proportions

    def _show_options(self) -> None:
        options = self._comparison.options
        pane_count = len(self._comparison.panes)
        counts = {f"{count} panes": count for count in range(MIN_PANES, MAX_PANES + 1)}
        self.pane_count.set_options(counts, pane_count)
        controls.set_slider_value(self.threshold, round(100 * options.threshold))
        self._threshold_label.setText(f"From score {options.threshold:.2f}")
        self.caption.set_options({mode.value: mode for mode in CaptionMode}, options.caption)
        self.colouring.set_options(COLOURINGS, options.by_outcome)
        self.measure.set_options(MEASURES, options.measure)
        pairs = {
            f"from {PANE_LETTERS[first]} to {PANE_LETTERS[second]}": (first, second)
            for first, second in permutations(range(pane_count), 2)
        }
        self.pair.set_options(pairs, options.pair)

    def _show_categories(self) -> None:
        names = [category.name for category in self._comparison.categories]
        if names != list(self.categories):
            self._create_category_checkboxes(names)
        for name, checkbox in self.categories.items():
            checkbox.setChecked(name not in self._comparison.options.hidden)

    def _create_category_checkboxes(self, names: list[str]) -> None:
        for checkbox in self.categories.values():
            checkbox.hide()  # or it would widen the window until it is deleted
            checkbox.deleteLater()
        self.categories = {}
        fits_in_bar = len(names) <= MAX_CATEGORIES_IN_BAR
        row = self._category_row if fits_in_bar else self._second_category_row
        for category, name in enumerate(names):
            title = name.replace("&", "&&")  # to Qt, a single one marks a mnemonic
            checkbox = controls.checkbox(title, partial(self._set_category_shown, name))
            checkbox.setIcon(style.swatch_icon(style.category_colour(category)))
            row.addWidget(checkbox)
            self.categories[name] = checkbox

    def _set_category_shown(self, name: str, shown: bool) -> None:
        hidden = self._comparison.options.hidden
        self._comparison.set_options(hidden=hidden - {name} if shown else hidden | {name})

    def _show_disagreements(self) -> None:
        comparison = self._comparison
        options = comparison.options
        contents = [comparison.pane_content(index) for index in options.pair]
        key = (contents, options.threshold, options.hidden, comparison.scored_mask.tolist())
        if key == self._disagreements_key:
            return
        self._disagreements = comparison.disagreements
        self._disagreements_key = key
        kinds = [difference.kind for difference in self._disagreements]
        self._summary_label.setText(
            ", ".join(f"{kinds.count(kind)} {kind}" for kind in DifferenceKind)
        )
        texts = comparison.describe_differences(self._disagreements)
        with QSignalBlocker(self.disagreement_list):
            self.disagreement_list.clear()
            for difference, text in zip(self._disagreements, texts, strict=True):
                swatch = style.swatch_icon(style.category_colour(difference.category))
                self.disagreement_list.addItem(QListWidgetItem(swatch, text))
        self.shared_zoom.zoom_to(self.shared_zoom.box)  # repaints the panes, with no row selected

    def _show_focus(self) -> None:
        """Zoom to the place that was asked for, once its photo is there."""
        focus = self._comparison.focus
        loaded_photo = self._session.runs.loaded_photo
        if focus and loaded_photo:
            self._comparison.focus = None
            if focus.photo == loaded_photo.entry.path:
                self._marked = focus
                self._zoom_to(focus.box)

    def _zoom_to_disagreement(self, row: int) -> None:
        if row >= 0:
            self._marked = None
            self._zoom_to(self._disagreements[row].box)

    def _zoom_to(self, box: Floats) -> None:
        loaded_photo = self._session.runs.loaded_photo
        if loaded_photo:
            self.shared_zoom.zoom_to(region_around(box, loaded_photo.photo.frame))

    def _paint_selection(self, photo_painter: PhotoPainter) -> None:
        row = self.disagreement_list.currentRow()
        if self._marked and self._marked.photo == self._session.editor.photo_name:
            box = self._marked.box
        elif 0 <= row < len(self._disagreements):
            box = self._disagreements[row].box
        else:
            return
        rect = photo_painter.screen_rect(photo_painter.frame.to_unit(box))
        primitives.draw_box(photo_painter.painter, rect.adjusted(-8, -22, 8, 8), "white")

    def _paint_curves(self, painter: QPainter, rect: QRectF) -> None:
        paint_plot(painter, rect, self.precision_recall_plot(), "recall")

    def _paint_legend(self, painter: QPainter, rect: QRectF) -> None:
        if self._is_scored and self._comparison.options.by_outcome:
            entries = OUTCOME_LEGEND
        else:
            names = [category.name for category in self._comparison.categories]
            entries = primitives.category_legend(names)
        primitives.draw_legend(painter, rect, [entries])
