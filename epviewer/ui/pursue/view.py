"""The Pursue view: it draws a `Playback`, and holds no state of its own."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QVBoxLayout, QWidget

from epviewer.geometry import annocells
from epviewer.networks.patches import PatchCutter
from epviewer.pursuit.settings import Method, Settings
from epviewer.scene.photo import Photo
from epviewer.scene.steps import Step
from epviewer.ui import style
from epviewer.ui.pursue.answer_card import PATCH_SIDE, AnswerCard
from epviewer.ui.pursue.panes import Panes
from epviewer.workspace.playback import Playback


class PursueView(QWidget):
    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self._playback = playback
        self._drawn: tuple[Photo | None, Step | None] = (None, None)
        self._cutter: PatchCutter | None = None
        self.panes = Panes()
        self.panes.setContentsMargins(0, 0, 0, 0)
        self.cards = AnswerCard(), AnswerCard()
        self.timeline = QSlider(Qt.Orientation.Horizontal)
        self.timeline.setPageStep(1)
        self.timeline.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.timeline.valueChanged.connect(playback.seek)
        self.position = style.plain_label()
        self.position.setMinimumWidth(240)

        cards, time = QHBoxLayout(), QHBoxLayout()
        for card in self.cards:
            cards.addWidget(card, 1)
            card.hide()
        time.addWidget(self.position)
        time.addWidget(self.timeline, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 4)
        column.addWidget(self.panes, 1)
        for row in (cards, time):
            row.setContentsMargins(9, 0, 9, 0)
            column.addLayout(row)

    def refresh(self) -> None:
        playback = self._playback
        photo, shown = playback.photo, playback.shown
        step = shown[-1] if shown else None
        with QSignalBlocker(self.timeline):
            self.timeline.setMaximum(max(len(playback.steps) - 1, 0))
            self.timeline.setValue(len(shown) - 1)
        if (photo, step) == self._drawn:
            return
        if photo is not self._drawn[0]:
            self._cutter = PatchCutter(photo, PATCH_SIDE) if photo else None
        self._drawn = photo, step
        self.panes.show_steps(photo, shown, playback.names)
        self.position.setText(_position(step, playback.settings) if step else "")

        rows = range(len(step.answers.cells) if step else 0)[-len(self.cards) :]
        for number, card in enumerate(self.cards):
            card.setVisible(number < len(rows))
            if step and self._cutter and number < len(rows):
                (patch,) = self._cutter.cut(annocells.BOXES[[step.answers.cells[rows[number]]]])
                card.show_answer(step, rows[number], patch, playback.names)


def _position(step: Step, settings: Settings) -> str:
    if step.settled:
        return f"Step {step.number}: done after {step.questions} questions"
    if settings.method is Method.EP and settings.questions is None:
        return f"Step {step.number}: {step.questions} questions"
    return f"Step {step.number}: {step.questions} of {step.budget} questions"
