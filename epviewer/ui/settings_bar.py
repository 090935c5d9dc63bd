"""The choice of method and budget."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSpinBox, QWidget

from epviewer.geometry.annocells import CELL_COUNT
from epviewer.pursuit.settings import DEFAULT_QUESTIONS, Method
from epviewer.workspace.playback import Playback

METHODS = {
    "Entropy Pursuit": Method.EP,
    "Random questions": Method.RANDOM,
    "All questions": Method.ALL,
    "Prior only": Method.PRIOR,
    "CNN only": Method.CNN,
}


class SettingsBar(QWidget):
    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self._playback = playback
        self.method = QComboBox()
        self.method.addItems(list(METHODS))
        self.method.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.method.currentIndexChanged.connect(self._apply)
        self.questions = QSpinBox(minimum=1, maximum=CELL_COUNT, singleStep=10, suffix=" questions")
        self.questions.setValue(DEFAULT_QUESTIONS)
        self.questions.setKeyboardTracking(False)
        self.questions.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.questions.valueChanged.connect(self._apply)
        self.questions.editingFinished.connect(self.questions.clearFocus)  # gives the keys back
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 0, 6, 0)
        row.addStretch()
        row.addWidget(self.method)
        row.addWidget(self.questions)

    def _apply(self) -> None:
        method = METHODS[self.method.currentText()]
        limited = method in (Method.EP, Method.RANDOM)
        self.questions.setEnabled(limited)
        questions = self.questions.value() if limited else None
        playback = self._playback
        playback.change_settings(replace(playback.settings, method=method, questions=questions))
