"""A switch and an opacity for each layer, and the choices that some of them have."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui import style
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
LAYER_TOOL_TIPS = {
    OverlayLayer.HEATMAP: "How unsure the model is at each place, or what it expects there",
    OverlayLayer.CAMERAS: "The table's edges as each hypothesis of the camera has them",
    OverlayLayer.TABLE: "Where the table is believed to be",
    OverlayLayer.SCENES: "Tables laid with objects, drawn from the posterior",
    OverlayLayer.CELLS: "The squares that have been asked about",
    OverlayLayer.LABELS: "This photo's own labels",
    OverlayLayer.DETECTIONS: "Click one for the answers behind it",
}


class LayerPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        inspection = session.inspector
        self.checkboxes = {
            la: controls.checkbox(la.value, partial(inspection.set_layer_visible, la))
            for la in OverlayLayer
        }
        self.opacities = {
            la: controls.slider(5, 100, partial(self._fade, la)) for la in OverlayLayer
        }
        self.quantity = controls.ValueComboBox(
            lambda value: self._set(OverlayLayer.HEATMAP, quantity=value)
        )
        self.level = controls.ValueComboBox(
            lambda value: self._set(OverlayLayer.HEATMAP, level=value)
        )
        self.scenes = controls.ValueComboBox(
            lambda value: self._set(OverlayLayer.SCENES, scenes=value)
        )
        self.threshold = controls.slider(
            1, 100, lambda n: inspection.set_display_options(threshold=n / 100)
        )
        self._threshold = style.plain_label(faint=True)
        self.use_stored_plane = controls.checkbox(
            "Stored homography", partial(set_for_pursuit, session.editor)
        )
        self.pointer_level = controls.ValueComboBox(inspection.set_pointer_level)
        self.pointer_level.setToolTip("The size of the annocell under the pointer (keys 0 to 3)")
        extras: dict[OverlayLayer, list[QWidget]] = {
            OverlayLayer.HEATMAP: [self.quantity, self.level],
            OverlayLayer.TABLE: [self.use_stored_plane],
            OverlayLayer.SCENES: [self.scenes],
            OverlayLayer.CELLS: [style.plain_label("Point at", faint=True), self.pointer_level],
            OverlayLayer.DETECTIONS: [self._threshold, self.threshold],
        }
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 4, 8, 4)
        grid.setVerticalSpacing(3)
        for layer in OverlayLayer:
            self.checkboxes[layer].setToolTip(LAYER_TOOL_TIPS[layer])
            self.opacities[layer].setToolTip("Opacity")
            grid.addWidget(self.checkboxes[layer], row := grid.rowCount(), 0)
            grid.addWidget(self.opacities[layer], row, 1)
            if layer in extras:
                grid.addLayout(extra := controls.hbox(*extras[layer]), row + 1, 0, 1, 2)
                extra.setContentsMargins(18, 0, 0, 0)
                if layer is OverlayLayer.HEATMAP:
                    extra.setStretch(0, 4)
                    extra.setStretch(1, 3)

    def refresh(self, still: StepSnapshot | None) -> None:
        inspection = self._session.inspector
        plane = self._session.editor.photo_labels.plane
        look = inspection.display_options
        for layer in OverlayLayer:
            self.checkboxes[layer].setChecked(layer in look.layers)
            controls.set_slider_value(self.opacities[layer], round(100 * look.opacities[layer]))
        self.checkboxes[OverlayLayer.LABELS].setEnabled(bool(still and still.example))
        categories = {
            f"Chance of {name}": n for n, name in enumerate(still.category_names if still else ())
        }
        self.quantity.set_options({q.value: q for q in HeatmapQuantity} | categories, look.quantity)
        self.level.set_options({"Combined": None} | LEVEL_CHOICES, look.level)
        self.scenes.set_options({way.value: way for way in SceneDisplayMode}, look.scenes)
        self.pointer_level.set_options(LEVEL_CHOICES, inspection.pointer_level)
        controls.set_slider_value(self.threshold, round(100 * look.threshold))
        self._threshold.setText(f"From score {look.threshold:.2f}")
        self.use_stored_plane.setVisible(plane is not None)
        self.use_stored_plane.setChecked(bool(plane and plane.for_pursuit))

    def _set(self, layer: OverlayLayer, **changes: object) -> None:
        """To choose how a layer looks is to want to see it."""
        inspection = self._session.inspector
        inspection.set_display_options(
            layers=inspection.display_options.layers | {layer}, **changes
        )

    def _fade(self, layer: OverlayLayer, percent: int) -> None:
        self._set(
            layer,
            opacities={**self._session.inspector.display_options.opacities, layer: percent / 100},
        )
