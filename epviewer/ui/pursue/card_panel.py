"""The Pursue view's right side: the card, a tab for each question, and buttons to take part."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QTabBar, QVBoxLayout, QWidget

from epviewer.records.steps import asked_cells
from epviewer.ui.painting.primitives import Hotspots
from epviewer.ui.pursue import cards
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.workspace.pursue.inspector import Inspector
from epviewer.workspace.pursue.snapshot import StepSnapshot


class CardPanel(QWidget):
    """Explains the selected object, or else one of the step's questions."""

    def __init__(
        self, inspector: Inspector, buttons: ActionButtons, on_pointed: Callable[[], None]
    ) -> None:
        """`on_pointed` is called when the pointer changes `pointed_cell`."""
        super().__init__()
        self.pointed_cell: int | None = None  # of the bar or the patch under the pointer
        self._inspector = inspector
        self._on_pointed = on_pointed
        self._snapshot: StepSnapshot | None = None

        self.card = PaintWidget("answer", self._paint_card, 10, themed=True)
        self.card.hovered.connect(self._on_card_hovered)
        self.card.pressed.connect(self._on_card_pressed)
        self.tabs = QTabBar(drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBarClicked.connect(lambda row: inspector.select_question_row(max(row, 0)))
        self._lay_out(buttons)
        self._show_tabs(None)

    def show_snapshot(self, snapshot: StepSnapshot | None) -> None:
        self._snapshot = snapshot
        self.pointed_cell = None
        self.card.hotspots = []  # until it is repainted: the old ones may stand for something else
        self._show_tabs(snapshot)
        self.card.update()

    def _lay_out(self, buttons: ActionButtons) -> None:
        button_row = controls.hbox(
            buttons.create_button("Overrule the answer", "Overrule"),
            buttons.create_button("Let the labels answer", "Let the labels answer"),
            buttons.create_button("Compare with the original", "Against the original"),
        )
        button_row.setContentsMargins(0, 3, 4, 3)
        button_row.setSpacing(3)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.tabs)
        column.addWidget(self.card, 1)
        column.addLayout(button_row)

    def _show_tabs(self, snapshot: StepSnapshot | None) -> None:
        """One tab for each of the step's questions."""
        if snapshot and snapshot.questions:
            titles = [f"Question {question.number}" for question in snapshot.questions]
        else:
            titles = ["The prior"]
        with QSignalBlocker(self.tabs):
            while self.tabs.count() > len(titles):
                self.tabs.removeTab(0)
            for row, title in enumerate(titles):
                if row < self.tabs.count():
                    self.tabs.setTabText(row, title)
                else:
                    self.tabs.addTab(title)
            self.tabs.setCurrentIndex(snapshot.question_row if snapshot else 0)

    def _on_card_hovered(self, position: QPointF | None) -> None:
        cell = self._cell_at(position)
        if cell != self.pointed_cell:
            self.pointed_cell = cell
            self._on_pointed()

    def _cell_at(self, position: QPointF | None) -> int | None:
        hotspot = self.card.hotspot_at(position)
        if hotspot is not None and self._snapshot and self._snapshot.selection:
            return int(asked_cells(self._snapshot.steps)[hotspot])  # there it stands for a question
        return hotspot

    def _on_card_pressed(self, position: QPointF) -> None:
        question = self.card.hotspot_at(position)
        if self._snapshot and self._snapshot.selection and question is not None:
            self._inspector.go_to_question(question)

    def _paint_card(self, painter: QPainter, rect: QRectF) -> Hotspots:
        return cards.paint_card(painter, rect, self._snapshot)
