"""A switch and an opacity for each layer, and the choices that some of them have."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui import style, widgets
from epviewer.workspace.desk import Desk
from epviewer.workspace.measuring import set_for_pursuit
from epviewer.workspace.still import Layer, Quantity, Scenes, Still

LEVELS = {f"Level {level}": level for level in range(LEVEL_COUNT)}
TIPS = {
    Layer.MAP: "How unsure the model is at each place, or what it expects there",
    Layer.CAMERAS: "The table's edges as each hypothesis of the camera has them",
    Layer.TABLE: "Where the table is believed to be",
    Layer.SCENES: "Tables laid with objects, drawn from the posterior",
    Layer.CELLS: "The squares that have been asked about",
    Layer.LABELS: "This photo's own labels",
    Layer.DETECTIONS: "Click one for the answers behind it",
}


class LayerPanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, inspection = desk, desk.inspection
        self.switches = {
            la: widgets.switch(la.value, partial(inspection.switch, la)) for la in Layer
        }
        self.opacities = {la: widgets.slider(5, 100, partial(self._fade, la)) for la in Layer}
        self.quantity = widgets.Options(lambda value: self._set(Layer.MAP, quantity=value))
        self.level = widgets.Options(lambda value: self._set(Layer.MAP, level=value))
        self.scenes = widgets.Options(lambda value: self._set(Layer.SCENES, scenes=value))
        self.threshold = widgets.slider(1, 100, lambda n: inspection.set_look(threshold=n / 100))
        self._threshold = style.plain_label(faint=True)
        self.stored = widgets.switch("Stored homography", partial(set_for_pursuit, desk.bench))
        self.pointer_level = widgets.Options(inspection.set_pointer_level)
        self.pointer_level.setToolTip("The size of the annocell under the pointer (keys 0 to 3)")
        extras: dict[Layer, list[QWidget]] = {
            Layer.MAP: [self.quantity, self.level],
            Layer.TABLE: [self.stored],
            Layer.SCENES: [self.scenes],
            Layer.CELLS: [style.plain_label("Point at", faint=True), self.pointer_level],
            Layer.DETECTIONS: [self._threshold, self.threshold],
        }
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 4, 8, 4)
        grid.setVerticalSpacing(3)
        for layer in Layer:
            self.switches[layer].setToolTip(TIPS[layer])
            self.opacities[layer].setToolTip("Opacity")
            grid.addWidget(self.switches[layer], row := grid.rowCount(), 0)
            grid.addWidget(self.opacities[layer], row, 1)
            if layer in extras:
                grid.addLayout(extra := widgets.row(*extras[layer]), row + 1, 0, 1, 2)
                extra.setContentsMargins(18, 0, 0, 0)
                if layer is Layer.MAP:
                    extra.setStretch(0, 4)
                    extra.setStretch(1, 3)

    def refresh(self, still: Still | None) -> None:
        inspection, plane = self._desk.inspection, self._desk.bench.sheet.plane
        look = inspection.look
        for layer in Layer:
            self.switches[layer].setChecked(layer in look.layers)
            widgets.show_value(self.opacities[layer], round(100 * look.opacities[layer]))
        self.switches[Layer.LABELS].setEnabled(bool(still and still.example))
        categories = {f"Chance of {name}": n for n, name in enumerate(still.names if still else ())}
        self.quantity.offer({q.value: q for q in Quantity} | categories, look.quantity)
        self.level.offer({"Combined": None} | LEVELS, look.level)
        self.scenes.offer({way.value: way for way in Scenes}, look.scenes)
        self.pointer_level.offer(LEVELS, inspection.pointer_level)
        widgets.show_value(self.threshold, round(100 * look.threshold))
        self._threshold.setText(f"From score {look.threshold:.2f}")
        self.stored.setVisible(plane is not None)
        self.stored.setChecked(bool(plane and plane.for_pursuit))

    def _set(self, layer: Layer, **changes: object) -> None:
        """To choose how a layer looks is to want to see it."""
        inspection = self._desk.inspection
        inspection.set_look(layers=inspection.look.layers | {layer}, **changes)

    def _fade(self, layer: Layer, percent: int) -> None:
        self._set(layer, opacities={**self._desk.inspection.look.opacities, layer: percent / 100})
