"""The dialogs in which a figure for a paper is chosen, beside a picture of it."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.records import paper
from epviewer.records.paper import FigureError, FigureKind, FigureOptions, PageOptions
from epviewer.ui import style
from epviewer.ui.offscreen import lay_out_budget_figure, lay_out_run_figure
from epviewer.ui.paper.budget_curves import BudgetRow, default_runs, run_names
from epviewer.ui.paper.page_files import render_sheet
from epviewer.ui.paper.sheet import Sheet
from epviewer.workspace.pursue.figure_options import KIND_LAYERS, layer_name, quantity_names
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

PREVIEW_SIZE = QSize(680, 520)
PREVIEW_DELAY_MILLISECONDS = 150  # so that it is not drawn again for every digit that is typed
MILLIMETRES_PER_INCH = 25.4
ONE_STEP_KINDS = (FigureKind.STEP, FigureKind.SCENES, FigureKind.CATEGORIES)


class FigureDialog(QDialog):
    """The page's options and the preview. A subclass adds what the figure is of, above them."""

    def __init__(self, parent: QWidget, page: PageOptions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure for a paper")
        self.form = QFormLayout()
        self._preview_timer = QTimer(self, singleShot=True, interval=PREVIEW_DELAY_MILLISECONDS)
        self._preview_timer.timeout.connect(self.refresh_preview)

        self.width_box = self._number_box(paper.WIDTH_RANGE, page.width, " mm")
        self.font_size_box = self._number_box(paper.FONT_SIZE_RANGE, page.font_size, " pt")
        self.dpi_box = QSpinBox(minimum=paper.DPI_RANGE[0], maximum=paper.DPI_RANGE[1])
        self.dpi_box.setValue(page.dpi)
        self.columns_box = QSpinBox(maximum=paper.COLUMNS_RANGE[1], specialValueText="automatic")
        self.columns_box.valueChanged.connect(self.schedule_preview)
        self.title_field = QLineEdit(placeholderText="none")
        self.title_field.textChanged.connect(self.schedule_preview)
        self.legend_box = self.checkbox("Legend", page.has_legend)
        self.dark_box = self.checkbox("Dark ground, for slides", page.is_dark)

        self.preview = style.plain_label()
        self.preview.setFixedSize(PREVIEW_SIZE)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setWordWrap(True)
        self.size_label = style.plain_label(faint=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export_button = buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._lay_out(buttons)
        self.schedule_preview()

    @property
    def page(self) -> PageOptions:
        return PageOptions(
            width=self.width_box.value(),
            font_size=self.font_size_box.value(),
            dpi=self.dpi_box.value(),
            columns=self.columns_box.value() or None,
            has_legend=self.legend_box.isChecked(),
            is_dark=self.dark_box.isChecked(),
            title=self.title_field.text(),
        )

    def sheet_maker(self) -> Callable[[], Sheet]:
        """A function that lays out the figure as it is chosen now, on any thread."""
        raise NotImplementedError

    def checkbox(self, title: str, is_checked: bool) -> QCheckBox:
        """A checkbox that bears on the preview."""
        box = QCheckBox(title)
        box.setChecked(is_checked)
        box.toggled.connect(self.schedule_preview)
        return box

    def schedule_preview(self) -> None:
        self._preview_timer.start()

    def refresh_preview(self) -> bool:
        """Draw the figure, or say why that cannot be done. Returns whether it can."""
        self._preview_timer.stop()
        try:
            sheet = self.sheet_maker()()
        except FigureError as error:
            self.preview.setText(str(error)[:1].upper() + str(error)[1:])
            self.size_label.clear()
            self.export_button.setEnabled(False)
            return False
        width, height = sheet.millimetres
        pixels_per_millimetre = min(PREVIEW_SIZE.width() / width, PREVIEW_SIZE.height() / height)
        ratio = self.devicePixelRatioF()
        image = render_sheet(sheet, pixels_per_millimetre * MILLIMETRES_PER_INCH * ratio)
        image.setDevicePixelRatio(ratio)
        self.preview.setPixmap(QPixmap.fromImage(image))
        self.size_label.setText(f"{width:g} \N{MULTIPLICATION SIGN} {height:.0f} mm")
        self.export_button.setEnabled(True)
        return True

    def accept(self) -> None:
        if self.refresh_preview():  # Enter may come before the preview
            super().accept()

    def _number_box(self, limits: tuple[int, int], value: float, unit: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(decimals=1, minimum=limits[0], maximum=limits[1], suffix=unit)
        box.setValue(value)
        box.valueChanged.connect(self.schedule_preview)
        return box

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        self.form.addRow("Width", self.width_box)
        self.form.addRow("Text size", self.font_size_box)
        self.form.addRow("Columns", self.columns_box)
        self.form.addRow("Title", self.title_field)
        self.form.addRow("A PNG's dpi", self.dpi_box)
        self.form.addRow("", self.legend_box)
        self.form.addRow("", self.dark_box)
        body = QHBoxLayout()
        body.addLayout(self.form)
        body.addWidget(self.preview)
        foot = QHBoxLayout()
        foot.addWidget(self.size_label, 1)
        foot.addWidget(buttons)
        column = QVBoxLayout(self)
        column.addLayout(body)
        column.addLayout(foot)


class RunFigureDialog(FigureDialog):
    """It starts from the step, the layers and the map that the Pursue view shows."""

    def __init__(
        self, parent: QWidget, page: PageOptions, last: StepSnapshot, shown_step: int
    ) -> None:
        super().__init__(parent, page)
        self._last = last
        self._shown_step = shown_step
        shown = last.display_options
        self.kind_box = self._combo_box(list(paper.RUN_FIGURE_TITLES.values()), 0)
        self.steps_field = QLineEdit(placeholderText="automatic")
        self.steps_field.setToolTip(f"Numbers from 0 to {len(last.steps) - 1}, such as 0, 2, 5")
        self.steps_field.textChanged.connect(self.schedule_preview)
        self.layer_boxes = {layer: self.checkbox(layer.value, False) for layer in OverlayLayer}
        quantities = quantity_names(last.category_names)
        shown_quantity = list(quantities.values()).index(shown.quantity)
        self.map_box = self._combo_box(list(quantities), shown_quantity)
        levels = ["levels combined", *(f"level {level}" for level in range(LEVEL_COUNT))]
        self.level_box = self._combo_box(levels, 0 if shown.level is None else shown.level + 1)

        layers = QGridLayout()
        for index, box in enumerate(self.layer_boxes.values()):
            layers.addWidget(box, *divmod(index, 2))
        map_row = QHBoxLayout()
        map_row.addWidget(self.map_box)
        map_row.addWidget(self.level_box)
        self.form.insertRow(0, "Figure", self.kind_box)
        self.form.insertRow(1, "Steps", self.steps_field)
        self.form.insertRow(2, "Layers", layers)
        self.form.insertRow(3, "Map", map_row)
        self.kind_box.currentIndexChanged.connect(self._start_kind)
        self._start_kind()

    @property
    def kind(self) -> FigureKind:
        return list(paper.RUN_FIGURE_TITLES)[self.kind_box.currentIndex()]

    def sheet_maker(self) -> Callable[[], Sheet]:
        words = self.steps_field.text().replace(",", " ").split()
        if not all(re.fullmatch(r"-?\d{1,9}", word) for word in words):
            raise FigureError("give the steps as numbers, such as 0, 2, 5")
        layers = [layer for layer, box in self.layer_boxes.items() if box.isChecked()]
        has_map = OverlayLayer.HEATMAP in layers
        level = self.level_box.currentIndex() - 1
        options = FigureOptions(
            kind=self.kind,
            steps=tuple(map(int, words)),
            layers=tuple(map(layer_name, layers)),
            quantity=self.map_box.currentText() if has_map else None,
            level=level if has_map and level >= 0 else None,
            page=self.page,
        )
        return partial(lay_out_run_figure, self._last, options)

    def _start_kind(self) -> None:
        """Set the steps and the layers as the chosen kind usually has them."""
        kind = self.kind
        self.steps_field.setText(str(self._shown_step) if kind in ONE_STEP_KINDS else "")
        own_layers = frozenset() if kind is FigureKind.STEP else KIND_LAYERS[kind]
        layers = self._last.display_options.layers if kind is FigureKind.STEP else own_layers
        for layer, box in self.layer_boxes.items():
            is_available = kind is not FigureKind.ANSWERS and self._has_content(layer)
            box.setChecked(layer in own_layers or (layer in layers and is_available))
            box.setEnabled(is_available and layer not in own_layers)

    def _has_content(self, layer: OverlayLayer) -> bool:
        if layer is OverlayLayer.LABELS:
            return self._last.example is not None
        return layer is not OverlayLayer.HEATMAP or self._last.step.belief is not None

    def _combo_box(self, texts: list[str], current: int) -> QComboBox:
        box = QComboBox()
        box.addItems(texts)
        box.setCurrentIndex(current)
        box.currentIndexChanged.connect(self.schedule_preview)
        return box


class BudgetFigureDialog(FigureDialog):
    """Precision and recall by budget, for the runs that are ticked."""

    def __init__(self, parent: QWidget, page: PageOptions, rows: Sequence[BudgetRow]) -> None:
        super().__init__(parent, page)
        self._rows = rows
        usual = default_runs(rows)
        self.run_boxes = {run: self.checkbox(run, run in usual) for run in run_names(rows)}
        runs = QVBoxLayout()
        for box in self.run_boxes.values():
            runs.addWidget(box)
        self.form.insertRow(0, "Runs", runs)

    def sheet_maker(self) -> Callable[[], Sheet]:
        runs = [run for run, box in self.run_boxes.items() if box.isChecked()]
        if self.run_boxes and not runs:
            raise FigureError("tick a run")
        return partial(lay_out_budget_figure, self._rows, runs, self.page)
