"""The photo twice, side by side: what is being asked, and what is believed."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QLinearGradient, QPainter, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QGraphicsItem,
    QGridLayout,
    QLabel,
    QSizePolicy,
    QWidget,
)

from epviewer.scene.detections import THRESHOLD
from epviewer.scene.photo import Photo
from epviewer.scene.steps import Step
from epviewer.ui import style, widgets
from epviewer.ui.pursue import layers
from epviewer.ui.pursue.canvas import Canvas


class Panes(QWidget):
    def __init__(self, with_controls: bool = True) -> None:
        super().__init__()
        self._photo: Photo | None = None
        self._steps: Sequence[Step] = ()
        self._names: Sequence[str] = ()
        self._scene = 0
        self.asking, self.believing = Canvas(), Canvas()
        self.asking.view.sigRangeChangedManually.connect(self._follow_left)
        self.believing.view.sigRangeChangedManually.connect(self._follow_right)

        titles = ("Entropy", "Annocells", "Table outline", "Sampled scene", "Detections")
        self.switches = {title: QCheckBox(title) for title in titles}
        for title, switch in self.switches.items():
            switch.setChecked(with_controls or title != "Sampled scene")
            switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            switch.toggled.connect(self._draw)
        self.threshold = QDoubleSpinBox(self, minimum=0.05, maximum=1.0, singleStep=0.05)
        self.threshold.setPrefix("from score ")
        self.threshold.setValue(THRESHOLD)
        self.threshold.setVisible(with_controls)
        self.threshold.valueChanged.connect(self._draw)
        self.counts = style.plain_label(faint=True)
        self.counts.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.counts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

        grid = QGridLayout(self)
        scale = (
            style.plain_label("entropy 0", faint=True),
            _heat_scale(),
            style.plain_label(f"{layers.HOTTEST_BITS:g} bits", faint=True),
        )
        grid.addLayout(widgets.row(style.heading("Questions"), None, *scale), 0, 0)
        grid.addLayout(widgets.row(style.heading("Belief"), self.counts), 0, 1)
        grid.addWidget(self.asking, 1, 0)
        grid.addWidget(self.believing, 1, 1)
        if with_controls:
            switches = list(self.switches.values())
            grid.addLayout(widgets.row(*switches[:3], None), 2, 0)
            grid.addLayout(widgets.row(*switches[3:], self.threshold, None), 2, 1)
        for column in (0, 1):
            grid.setColumnStretch(column, 1)
        grid.setRowStretch(1, 1)
        grid.setHorizontalSpacing(16)

    def show_steps(self, photo: Photo | None, steps: Sequence[Step], names: Sequence[str]) -> None:
        """The last of `steps` is the one on show."""
        if photo is not self._photo:
            self.asking.show_photo(photo)
            self.believing.show_photo(photo)
        self._photo, self._steps, self._names = photo, steps, names
        self._draw()

    def next_scene(self) -> None:
        self._scene += 1
        self._draw()

    def fit(self) -> None:
        self.asking.fit()
        self.believing.fit()

    def _follow_left(self) -> None:
        self.believing.view.setRange(self.asking.view.viewRect(), padding=0)

    def _follow_right(self) -> None:
        self.asking.view.setRange(self.believing.view.viewRect(), padding=0)

    def _draw(self) -> None:
        drawn = self._items()
        for number, (title, switch) in enumerate(self.switches.items()):
            canvas = self.asking if number < 3 else self.believing
            canvas.set_layer(title, drawn.get(title, []) if switch.isChecked() else [])

    def _items(self) -> dict[str, list[QGraphicsItem]]:
        if not self._photo or not self._steps:
            self.counts.clear()
            return {}
        frame, step = self._photo.frame, self._steps[-1]
        asked = np.concatenate([past.answers.cells for past in self._steps])
        earlier = asked[: len(asked) - len(step.answers.cells)]
        found = step.detections.above(self.threshold.value())
        counts = np.bincount(found.categories, minlength=len(self._names))
        self.counts.setText(
            "   ".join(f"{n}: {c}" for n, c in zip(self._names, counts, strict=True))
        )
        items = {
            "Annocells": layers.questions(earlier, step.answers.cells, frame),
            "Detections": layers.detections(found, self._names),
        }
        if belief := step.belief:
            items["Entropy"] = layers.heat(belief.entropies, frame)
            scene = belief.scenes[self._scene % len(belief.scenes)]
            items["Sampled scene"] = layers.sampled_scene(scene, frame)
            if belief.table:
                items["Table outline"] = layers.table_outline(belief.table, frame)
        return items


def _heat_scale() -> QLabel:
    strip = QPixmap(QSize(90, 10))
    gradient = QLinearGradient(0, 0, strip.width(), 0)
    gradient.setStops(layers.HEAT_COLOURS.getGradient().stops())
    with QPainter(strip) as painter:
        painter.fillRect(strip.rect(), gradient)
    label = QLabel()
    label.setPixmap(strip)
    return label
