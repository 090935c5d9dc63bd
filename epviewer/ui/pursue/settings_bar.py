"""The choice of method and budget, and whether a stored homography is used."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSizePolicy, QSpinBox, QWidget

from epviewer.geometry.annocells import CELL_COUNT
from epviewer.pursuit.settings import Method
from epviewer.ui import widgets
from epviewer.workspace.desk import Desk
from epviewer.workspace.measuring import set_for_pursuit

METHODS = {
    Method.EP: "Entropy Pursuit",
    Method.RANDOM: "Random questions",
    Method.TILING: "Coarse to fine",
    Method.ALL: "All questions",
    Method.PRIOR: "Prior only",
    Method.CNN: "CNN only",
}
LIMITED = Method.EP, Method.RANDOM, Method.TILING


class SettingsBar(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.stored = widgets.switch(
            "Stored homography", lambda on: set_for_pursuit(desk.bench, on)
        )
        self.method = widgets.choice(lambda _: self._apply())
        self.method.setMinimumContentsLength(14)
        self.method.addItems(list(METHODS.values()))
        self.questions = QSpinBox(minimum=0, maximum=CELL_COUNT, singleStep=2, suffix=" questions")
        self.questions.setSpecialValueText("Automatic")
        self.questions.setToolTip("How many questions to ask")
        self.questions.setKeyboardTracking(False)
        self.questions.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.questions.valueChanged.connect(self._apply)
        self.questions.editingFinished.connect(self.questions.clearFocus)  # gives the keys back
        self.setLayout(layout := widgets.row(None, self.stored, self.method, self.questions))
        layout.setContentsMargins(6, 0, 6, 0)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def refresh(self) -> None:
        settings, plane = self._desk.playback.settings, self._desk.bench.sheet.plane
        self.stored.setVisible(plane is not None)
        self.stored.setChecked(bool(plane and plane.for_pursuit))
        self.method.setCurrentText(METHODS[settings.method])
        self.questions.setEnabled(settings.method in LIMITED)
        if settings.method in LIMITED and not self.questions.hasFocus():
            with QSignalBlocker(self.questions):
                self.questions.setValue(settings.questions or 0)

    def _apply(self) -> None:
        method, playback = list(METHODS)[self.method.currentIndex()], self._desk.playback
        questions = self.questions.value() or None if method in LIMITED else None
        playback.change_settings(replace(playback.settings, method=method, questions=questions))
