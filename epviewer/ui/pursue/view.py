"""The Pursue view: it draws an `Inspection`, and holds no state of its own."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QTabBar, QVBoxLayout, QWidget

from epviewer.evaluation.curves import Curves
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.scene.steps import asked_in
from epviewer.ui import ink, style, widgets
from epviewer.ui.drawing import Drawing
from epviewer.ui.pursue import cards, layers, step_plots
from epviewer.ui.pursue.answer_dialog import AnswerDialog
from epviewer.ui.pursue.layer_panel import LayerPanel
from epviewer.ui.pursue.top_view import TopView
from epviewer.ui.stage import Easel, Lens, Stage
from epviewer.workspace.desk import Desk
from epviewer.workspace.still import Layer, Scenes, Still

if TYPE_CHECKING:
    from epviewer.ui.commands import Commands

SCENE_MILLISECONDS = 350
TOP_MILLISECONDS = 60  # the top view follows by this much, so that a quick scrub skips some of it
LEFT_WIDTHS, RIGHT_WIDTHS, PLOT_HEIGHTS = (246, 320), (372, 480), (112, 170)  # least and most


class PursuitStage(Stage):
    def __init__(self, view: "PursueView") -> None:
        super().__init__("photo", Lens(), view.paint_pointer)
        self._view = view

    def fill_menu(self, menu: QMenu) -> None:
        view = self._view
        if view.still and (cell := view.inspection.pointed_cell) is not None:
            asked = cell in asked_in(view.still.steps)
            menu.addAction("Ask this annocell", lambda: view.inspection.ask(cell)).setEnabled(
                not asked
            )
            menu.addAction(
                "Overrule its answer" if asked else "Answer it yourself", lambda: view.answer(cell)
            )
        super().fill_menu(menu)


class PursueView(QWidget):
    def __init__(self, desk: Desk, commands: "Commands") -> None:
        super().__init__()
        self.setAccessibleName("pursuit")
        self._playback, self.inspection = desk.playback, desk.inspection
        self.still: Still | None = None
        self._curves: Curves | None = None
        self._plotted = 0
        self._on_photo = False  # or the pointer is on the top view
        self._lit: int | None = None  # the annocell of what is pointed at in the card

        self.panel, self.stage = LayerPanel(desk), PursuitStage(self)
        self.stage.pointed.connect(lambda place: self._point(self.stage.unit_at(place), True))
        self.stage.clicked.connect(self.inspection.select_at)
        self.stage.double_clicked.connect(self._ask_at)
        self.legend = Drawing("legend", self._paint_legend)
        self.legend.setFixedHeight(2 * ink.LINE + 8)
        self.top = Drawing("top view", self._paint_top)
        self.top.pointed.connect(
            lambda place: self._point(v.unit_at(place) if (v := self.top_view) else None)
        )
        self.top.pressed.connect(
            lambda place: self.inspection.select_at(
                v.aim_at(place) if (v := self.top_view) else None
            )
        )
        self.plots = Drawing("plots", self._paint_plots)
        self.plots.setToolTip(
            "Click to go to a step. Where the chains agree little, another seed may differ."
        )
        self.plots.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.plots.pressed, self.plots.dragged):
            signal.connect(self._seek_in_plots)
        self.card = Drawing("answer", self._paint_card, 10, themed=True)
        self.card.pointed.connect(self._light)
        self.card.pressed.connect(self._follow_spot)
        self.tabs = QTabBar(drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBarClicked.connect(lambda row: self.inspection.choose_row(max(row, 0)))
        self.timeline = widgets.slider(0, 0, self._playback.seek)
        self.position = style.plain_label()
        self.position.setMinimumWidth(215)
        self.animation = QTimer(self, interval=SCENE_MILLISECONDS)
        self.animation.timeout.connect(self._next_scene)
        self._top_due = QTimer(self, singleShot=True, interval=TOP_MILLISECONDS)
        self._top_due.timeout.connect(self.top.update)
        self._lay_out(commands)
        self._show_tabs(None)

    @property
    def top_view(self) -> TopView | None:
        still = self.still
        return TopView(still, still.scene, self.top.inside) if still and still.scene else None

    def refresh(self) -> None:
        playback, still, curves = self._playback, self.inspection.still, self.inspection.curves
        widgets.show_value(self.timeline, len(playback.shown) - 1, max(len(playback.steps) - 1, 0))
        self.panel.refresh(still)
        look = self.inspection.look
        if look.scenes is not Scenes.ANIMATED or Layer.SCENES not in look.layers:
            self.animation.stop()
        elif not self.animation.isActive():
            self.animation.start()
        if (state := (curves, len(curves or ()))) != (self._curves, self._plotted):
            self._curves, self._plotted = state
            self.plots.update()
        overlay = partial(layers.paint_layers, still=still) if still else lambda _: None
        self.stage.show_picture(playback.runs.picture, overlay, still, layers.greyness_of(still))
        self.stage.update()  # the pointer's level may have changed
        if still != self.still:
            self.still, self._lit = still, None
            self.position.setText(still.position if still else "")
            self._show_tabs(still)
            for drawing in (self.legend, self.plots, self.card):
                drawing.update()
            if not self._top_due.isActive():
                self._top_due.start()

    def overrule(self) -> None:
        if self.still and self.still.question:
            self.answer(self.still.question.cell)

    def answer(self, cell: int) -> None:
        """Let the user say what an annocell holds."""
        self._playback.stop()
        if self.still:
            objects, given = (
                self.inspection.first_answer(cell),
                partial(self.inspection.answer, cell),
            )
            AnswerDialog(self, self.still, cell, objects, given).open()

    def paint_pointer(self, easel: Easel) -> None:
        pointer, cell = self.inspection.pointer, self.inspection.pointed_cell
        if self._lit is not None:
            ink.frame(easel.painter, easel.rect(annocells.BOXES[self._lit]), "white", 3, True)
        elif self.still and pointer is not None and cell is not None:
            if self._on_photo:
                cards.paint_pointed(easel, self.still, cell)
            else:
                ink.cross(easel.painter, QPointF(*easel.at(pointer)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The panels grow from a laptop's screen to a full-HD one."""

        def between(sizes: tuple[int, int], now: int, small: int, large: int) -> int:
            return round(
                sizes[0] + (sizes[1] - sizes[0]) * min(max((now - small) / (large - small), 0), 1)
            )

        self.panel.setFixedWidth(between(LEFT_WIDTHS, self.width(), 1366, 1920))
        self._right.setFixedWidth(between(RIGHT_WIDTHS, self.width(), 1366, 1920))
        self.plots.setFixedHeight(between(PLOT_HEIGHTS, self.height(), 680, 990))

    def _lay_out(self, commands: "Commands") -> None:
        left, middle, self._right = QVBoxLayout(), QVBoxLayout(), QWidget()
        left.addWidget(self.panel)
        left.addWidget(self.top, 1)
        keys = [commands.button(title) for title in ("Back", "Run", "Stop", "Step")]
        time = widgets.row(*keys, self.position, self.timeline)
        time.setContentsMargins(4, 2, 8, 2)
        time.setSpacing(3)
        middle.addWidget(self.stage, 1)
        for widget in (self.legend, self.plots):
            middle.addWidget(widget)
        middle.addLayout(time)
        right = QVBoxLayout(self._right)
        right.setContentsMargins(0, 0, 0, 0)
        right.addWidget(self.tabs)
        right.addWidget(self.card, 1)
        parts = {
            "Overrule the answer": "Overrule",
            "Let the labels answer": "Let the labels answer",
        }
        parts["Compare with the original"] = "Against the original"
        right.addLayout(taking_part := widgets.row(*(commands.button(*p) for p in parts.items())))
        taking_part.setContentsMargins(0, 3, 4, 3)
        taking_part.setSpacing(3)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for layout in (left, middle, right):
            layout.setSpacing(0)
        grid.addLayout(left, 0, 0)
        grid.addLayout(middle, 0, 1)
        grid.addWidget(self._right, 0, 2)
        grid.setColumnStretch(1, 1)

    def _show_tabs(self, still: Still | None) -> None:
        titles = [f"Question {q.number}" for q in still.questions] if still else []
        titles = titles or ["The prior"]
        with QSignalBlocker(self.tabs):
            while self.tabs.count() > len(titles):
                self.tabs.removeTab(0)
            for row, title in enumerate(titles):
                if row < self.tabs.count():
                    self.tabs.setTabText(row, title)
                else:
                    self.tabs.addTab(title)
            self.tabs.setCurrentIndex(still.row if still else 0)

    def _point(self, unit: Floats | None, on_photo: bool = False) -> None:
        self.inspection.pointer, self._on_photo = unit, on_photo
        self.stage.update()
        self.top.update()

    def _ask_at(self, unit: Floats) -> None:
        self._point(unit, True)
        if self.still and (cell := self.inspection.pointed_cell) is not None:
            self.inspection.ask(cell)

    def _light(self, place: QPointF | None) -> None:
        spot, still = self.card.spot_at(place), self.still
        if still and spot is not None and still.selected is not None:
            spot = int(asked_in(still.steps)[spot])
        if spot != self._lit:
            self._lit = spot
            self.stage.update()

    def _follow_spot(self, place: QPointF) -> None:
        question = self.card.spot_at(place)
        if self.still and self.still.selected is not None and question is not None:
            self.inspection.go_to_question(question)

    def _seek_in_plots(self, place: QPointF) -> None:
        if curves := self._curves:
            self._playback.seek(step_plots.step_at(self.plots.inside, curves, place))

    def _next_scene(self) -> None:
        if self.isVisible():
            self.inspection.next_scene()

    def _paint_legend(self, painter: QPainter, rect: QRectF) -> None:
        if self.still:
            ink.legend(painter, rect, layers.legend_of(self.still))

    def _paint_top(self, painter: QPainter, rect: QRectF) -> None:
        if self.still and self.still.step.belief and (view := self.top_view):
            view.paint(painter, self.still.step.belief.scenes)
            if self.inspection.pointer is not None:
                view.paint_pointer(painter, self.inspection.pointer)
        elif self.still:
            ink.write(painter, rect, "No scene model, so no top view", style.FAINT, ink.CENTRE)

    def _paint_plots(self, painter: QPainter, rect: QRectF) -> None:
        if self.still and (curves := self._curves):
            step_plots.paint_step_plots(painter, rect, curves, self.still.step.number)

    def _paint_card(self, painter: QPainter, rect: QRectF) -> ink.Spots:
        return cards.paint_card(painter, rect, self.still)
