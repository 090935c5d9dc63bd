"""The dialogs in which a figure for a paper is chosen."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from epviewer.evaluation.rows import ResultRow
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.geometry.arrays import Floats
from epviewer.records import paper
from epviewer.records.paper import FigureError, FigureKind, FigureOptions, PageOptions
from epviewer.ui.offscreen import lay_out_budget_figure, lay_out_run_figure
from epviewer.ui.paper.budget_curves import default_runs, run_names
from epviewer.ui.paper.sheet import Sheet
from epviewer.ui.shell.page_dialog import PageDialog
from epviewer.workspace.pursue.figure_options import KIND_LAYERS, layer_name, quantity_names
from epviewer.workspace.pursue.snapshot import HeatmapQuantity, OverlayLayer, StepSnapshot

SCORE_CHOICES = {"where there is room": None, "always": True, "never": False}
ONE_STEP_KINDS = (FigureKind.STEP, FigureKind.SCENES, FigureKind.CATEGORIES)


class RunFigureDialog(PageDialog):
    """It starts from the step, the layers and the map that the Pursue view shows."""

    def __init__(
        self,
        parent: QWidget,
        page: PageOptions,
        last: StepSnapshot,
        shown_step: int,
        zoomed_box: Floats | None,
    ) -> None:
        """`zoomed_box` is the part of the photo that the view shows, or None for all of it."""
        super().__init__(parent, page)
        self._last = last
        self._shown_step = shown_step
        self._crop = None if zoomed_box is None else tuple(zoomed_box.tolist())
        shown = last.display_options
        self.kind_box = self._combo_box(list(paper.RUN_FIGURE_TITLES.values()), 0)
        self.steps_field = QLineEdit(placeholderText="automatic")
        self.steps_field.setToolTip(f"Numbers from 0 to {len(last.steps) - 1}, such as 0, 2, 5")
        self.steps_field.textChanged.connect(self.schedule_preview)
        self.layer_boxes = {layer: self.checkbox(layer.value, False) for layer in OverlayLayer}
        quantities = quantity_names(last.category_names)
        self.map_box = self._combo_box(list(quantities), 0)
        levels = ["levels combined", *(f"level {level}" for level in range(LEVEL_COUNT))]
        self.level_box = self._combo_box(levels, 0 if shown.level is None else shown.level + 1)
        self.scores_box = self._combo_box(list(SCORE_CHOICES), 0)
        self.crop_box = self.checkbox("Only the part that is zoomed in on", self._crop is not None)
        self.crop_box.setEnabled(self._crop is not None)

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
        self.form.insertRow(4, "Scores", self.scores_box)
        self.form.insertRow(5, "", self.crop_box)
        self.kind_box.currentIndexChanged.connect(self._start_kind)
        self.kind_box.setFocus()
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
        is_cropped = self.crop_box.isChecked() and self.kind is not FigureKind.ANSWERS
        level = self.level_box.currentIndex() - 1
        options = FigureOptions(
            kind=self.kind,
            steps=tuple(map(int, words)),
            layers=tuple(map(layer_name, layers)),
            quantity=self.map_box.currentText() if has_map else None,
            level=level if has_map and level >= 0 else None,
            has_scores=SCORE_CHOICES[self.scores_box.currentText()],
            crop=self._crop if is_cropped else None,
            page=self.page,
        )
        return partial(lay_out_run_figure, self._last, options)

    def _start_kind(self) -> None:
        """Set the steps and the layers as the chosen kind usually has them."""
        kind = self.kind
        self.steps_field.setText(str(self._shown_step) if kind in ONE_STEP_KINDS else "")
        quantity = HeatmapQuantity.ENTROPY if kind is FigureKind.MAPS else self._last.quantity
        quantities = list(quantity_names(self._last.category_names).values())
        self.map_box.setCurrentIndex(quantities.index(quantity))
        own_layers = frozenset() if kind is FigureKind.STEP else KIND_LAYERS[kind]
        layers = self._last.display_options.layers if kind is FigureKind.STEP else own_layers
        for layer, box in self.layer_boxes.items():
            is_available = kind is not FigureKind.ANSWERS and self._has_content(layer)
            box.setChecked(layer in own_layers or (layer in layers and is_available))
            box.setEnabled(is_available and layer not in own_layers)

    def _has_content(self, layer: OverlayLayer) -> bool:
        if layer is OverlayLayer.LABELS:
            return self._last.ground_truth is not None
        return layer is not OverlayLayer.HEATMAP or self._last.step.belief is not None

    def _combo_box(self, texts: list[str], current: int) -> QComboBox:
        box = QComboBox()
        box.addItems(texts)
        box.setCurrentIndex(current)
        box.currentIndexChanged.connect(self.schedule_preview)
        return box


class BudgetFigureDialog(PageDialog):
    """Precision and recall by budget, for the runs that are ticked."""

    def __init__(self, parent: QWidget, page: PageOptions, rows: Sequence[ResultRow]) -> None:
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
