"""A checkbox and an opacity for each layer, and the choices that some of them have."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QGridLayout, QSlider, QWidget

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui import style
from epviewer.ui.pursue.layers import LAYERS
from epviewer.ui.widgets import controls
from epviewer.workspace.label.table_plane import set_for_pursuit
from epviewer.workspace.pursue.snapshot import (
    HeatmapQuantity,
    OverlayLayer,
    SceneDisplayMode,
    StepSnapshot,
)
from epviewer.workspace.session import Session

LEVEL_CHOICES = {f"Level {level}": level for level in range(LEVEL_COUNT)}
MIN_OPACITY_PERCENT = 5
INDENT = 18  # pixels, of the choices under a layer


class LayerPanel(QWidget):
    """Shows and sets the inspector's display options. Each `OverlayLayer` gets a row."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._editor = session.editor
        self._inspector = session.inspector
        self.checkboxes = {layer: self._create_checkbox(layer) for layer in OverlayLayer}
        self.opacities = {layer: self._create_opacity_slider(layer) for layer in OverlayLayer}
        self.quantity = controls.ValueComboBox(
            lambda quantity: self._show_layer(OverlayLayer.HEATMAP, quantity=quantity)
        )
        self.level = controls.ValueComboBox(
            lambda level: self._show_layer(OverlayLayer.HEATMAP, level=level)
        )
        self.scenes = controls.ValueComboBox(
            lambda mode: self._show_layer(OverlayLayer.SCENES, scenes=mode)
        )
        self.threshold = controls.slider(1, 100, self._set_threshold)
        self._threshold_label = style.plain_label(faint=True)
        self.use_stored_plane = controls.checkbox(
            "Stored homography", partial(set_for_pursuit, session.editor)
        )
        self.pointer_level = controls.ValueComboBox(self._inspector.set_pointer_level)
        self.pointer_level.setToolTip("The size of the annocell under the pointer (keys 0 to 3)")
        self._lay_out()

    def refresh(self, snapshot: StepSnapshot | None) -> None:
        options = self._inspector.display_options
        for layer in OverlayLayer:
            self.checkboxes[layer].setChecked(layer in options.layers)
            controls.set_slider_value(self.opacities[layer], round(100 * options.opacities[layer]))
        self.checkboxes[OverlayLayer.LABELS].setEnabled(bool(snapshot and snapshot.ground_truth))

        quantities: dict[str, HeatmapQuantity | int] = {
            quantity.value: quantity for quantity in HeatmapQuantity
        }
        for category, name in enumerate(snapshot.category_names if snapshot else ()):
            quantities[f"Chance of {name}"] = category
        self.quantity.set_options(quantities, snapshot.quantity if snapshot else options.quantity)
        self.level.set_options({"Combined": None} | LEVEL_CHOICES, options.level)
        self.scenes.set_options({mode.value: mode for mode in SceneDisplayMode}, options.scenes)
        self.pointer_level.set_options(LEVEL_CHOICES, self._inspector.pointer_level)
        controls.set_slider_value(self.threshold, round(100 * options.threshold))
        self._threshold_label.setText(f"From score {options.threshold:.2f}")

        plane = self._editor.photo_labels.plane
        self.use_stored_plane.setVisible(plane is not None)
        self.use_stored_plane.setChecked(plane is not None and plane.for_pursuit)

    def _create_checkbox(self, layer: OverlayLayer) -> QCheckBox:
        checkbox = controls.checkbox(layer.value, partial(self._inspector.set_layer_visible, layer))
        checkbox.setToolTip(LAYERS[layer].tool_tip)
        return checkbox

    def _create_opacity_slider(self, layer: OverlayLayer) -> QSlider:
        slider = controls.slider(MIN_OPACITY_PERCENT, 100, partial(self._set_opacity, layer))
        slider.setToolTip("Opacity")
        return slider

    def _lay_out(self) -> None:
        choices: dict[OverlayLayer, list[QWidget]] = {
            OverlayLayer.HEATMAP: [self.quantity, self.level],
            OverlayLayer.TABLE: [self.use_stored_plane],
            OverlayLayer.SCENES: [self.scenes],
            OverlayLayer.CELLS: [style.plain_label("Point at", faint=True), self.pointer_level],
            OverlayLayer.DETECTIONS: [self._threshold_label, self.threshold],
        }
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 4, 8, 4)
        grid.setVerticalSpacing(3)
        for layer in OverlayLayer:
            row = grid.rowCount()
            grid.addWidget(self.checkboxes[layer], row, 0)
            grid.addWidget(self.opacities[layer], row, 1)
            if layer not in choices:
                continue
            choices_row = controls.hbox(*choices[layer])
            grid.addLayout(choices_row, row + 1, 0, 1, 2)
            choices_row.setContentsMargins(INDENT, 0, 0, 0)
            if layer is OverlayLayer.HEATMAP:
                choices_row.setStretch(0, 4)
                choices_row.setStretch(1, 3)

    def _show_layer(self, layer: OverlayLayer, **changes: object) -> None:
        """Change display options and switch the layer on: whoever sets its look wants to see it."""
        layers = self._inspector.display_options.layers | {layer}
        self._inspector.set_display_options(layers=layers, **changes)

    def _set_opacity(self, layer: OverlayLayer, percent: int) -> None:
        opacities = {**self._inspector.display_options.opacities, layer: percent / 100}
        self._show_layer(layer, opacities=opacities)

    def _set_threshold(self, percent: int) -> None:
        self._inspector.set_display_options(threshold=percent / 100)
