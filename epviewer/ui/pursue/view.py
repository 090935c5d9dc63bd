"""The Pursue view: it draws an `Inspection`, and holds no state of its own."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QTabBar, QVBoxLayout, QWidget

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.records.steps import asked_cells
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.pursue import cards, layers, step_plots
from epviewer.ui.pursue.answer_dialog import AnswerDialog
from epviewer.ui.pursue.layer_panel import LayerPanel
from epviewer.ui.pursue.top_view import SceneTopView
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import PhotoPainter, PhotoView, SharedZoom
from epviewer.workspace.pursue.snapshot import OverlayLayer, SceneDisplayMode, StepSnapshot
from epviewer.workspace.session import Session

if TYPE_CHECKING:
    from epviewer.ui.shell.action_registry import ActionRegistry

SCENE_MILLISECONDS = 350
TOP_VIEW_DELAY_MILLISECONDS = (
    60  # the top view follows by this much, so that a quick scrub skips some of it
)
LEFT_WIDTHS = (246, 320)
RIGHT_WIDTHS = (372, 480)
PLOT_HEIGHTS = (112, 170)  # least and most


class PursuitPhotoView(PhotoView):
    def __init__(self, view: "PursueView") -> None:
        super().__init__("photo", SharedZoom(), view.paint_pointer)
        self._view = view

    def fill_context_menu(self, menu: QMenu) -> None:
        view = self._view
        if view.snapshot and (cell := view.inspector.hovered_cell) is not None:
            asked = cell in asked_cells(view.snapshot.steps)
            menu.addAction("Ask this annocell", lambda: view.inspector.ask(cell)).setEnabled(
                not asked
            )
            menu.addAction(
                "Overrule its answer" if asked else "Answer it yourself",
                lambda: view.open_answer_dialog(cell),
            )
        super().fill_context_menu(menu)


class PursueView(QWidget):
    def __init__(self, session: Session, commands: "ActionRegistry") -> None:
        super().__init__()
        self.setAccessibleName("pursuit")
        self._playback = session.playback
        self.inspector = session.inspector
        self.snapshot: StepSnapshot | None = None
        self._curves: RunCurves | None = None
        self._plotted = 0
        self._on_photo = False  # or the pointer is on the top view
        self._lit: int | None = None  # the annocell of what is pointed at in the card

        self.layer_panel = LayerPanel(session)
        self.photo_view = PursuitPhotoView(self)
        self.photo_view.hovered.connect(
            lambda place: self._point(self.photo_view.unit_point_at(place), True)
        )
        self.photo_view.clicked.connect(self.inspector.select_detection_at)
        self.photo_view.double_clicked.connect(self._ask_at)
        self.legend = PaintWidget("legend", self._paint_legend)
        self.legend.setFixedHeight(2 * primitives.LINE_HEIGHT + 8)
        self.top_view_widget = PaintWidget("top view", self._paint_top)
        self.top_view_widget.hovered.connect(
            lambda place: self._point(v.unit_point_at(place) if (v := self.top_view) else None)
        )
        self.top_view_widget.pressed.connect(
            lambda place: self.inspector.select_detection_at(
                v.pick_point(place) if (v := self.top_view) else None
            )
        )
        self.plots = PaintWidget("plots", self._paint_plots)
        self.plots.setToolTip(
            "Click to go to a step. Where the chains agree little, another seed may differ."
        )
        self.plots.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.plots.pressed, self.plots.dragged):
            signal.connect(self._seek_in_plots)
        self.card = PaintWidget("answer", self._paint_card, 10, themed=True)
        self.card.hovered.connect(self._light)
        self.card.pressed.connect(self._follow_spot)
        self.tabs = QTabBar(drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBarClicked.connect(lambda row: self.inspector.select_question_row(max(row, 0)))
        self.timeline = controls.slider(0, 0, self._playback.seek)
        self.position_label = style.plain_label()
        self.position_label.setMinimumWidth(215)
        self.scene_timer = QTimer(self, interval=SCENE_MILLISECONDS)
        self.scene_timer.timeout.connect(self._next_scene)
        self._top_due = QTimer(self, singleShot=True, interval=TOP_VIEW_DELAY_MILLISECONDS)
        self._top_due.timeout.connect(self.top_view_widget.update)
        self._lay_out(commands)
        self._show_tabs(None)

    @property
    def top_view(self) -> SceneTopView | None:
        still = self.snapshot
        return (
            SceneTopView(still, still.scene, self.top_view_widget.content_rect)
            if still and still.scene
            else None
        )

    def refresh(self) -> None:
        playback = self._playback
        still = self.inspector.snapshot
        curves = self.inspector.curves
        controls.set_slider_value(
            self.timeline, len(playback.shown_steps) - 1, max(len(playback.steps) - 1, 0)
        )
        self.layer_panel.refresh(still)
        look = self.inspector.display_options
        if look.scenes is not SceneDisplayMode.ANIMATED or OverlayLayer.SCENES not in look.layers:
            self.scene_timer.stop()
        elif not self.scene_timer.isActive():
            self.scene_timer.start()
        if (state := (curves, len(curves or ()))) != (self._curves, self._plotted):
            self._curves, self._plotted = state
            self.plots.update()
        overlay = partial(layers.paint_layers, still=still) if still else lambda _: None
        self.photo_view.show_photo(
            playback.runs.loaded_photo, overlay, still, layers.photo_desaturation(still)
        )
        self.photo_view.update()  # the pointer's level may have changed
        if still != self.snapshot:
            self.snapshot = still
            self._lit = None
            self.position_label.setText(still.position_text if still else "")
            self._show_tabs(still)
            for drawing in (self.legend, self.plots, self.card):
                drawing.update()
            if not self._top_due.isActive():
                self._top_due.start()

    def overrule(self) -> None:
        if self.snapshot and self.snapshot.question:
            self.open_answer_dialog(self.snapshot.question.cell)

    def open_answer_dialog(self, cell: int) -> None:
        """Let the user say what an annocell holds."""
        self._playback.stop()
        if self.snapshot:
            objects = self.inspector.initial_answer(cell)
            given = partial(self.inspector.answer, cell)
            AnswerDialog(self, self.snapshot, cell, objects, given).open()

    def paint_pointer(self, easel: PhotoPainter) -> None:
        pointer = self.inspector.pointer
        cell = self.inspector.hovered_cell
        if self._lit is not None:
            primitives.draw_box(
                easel.painter, easel.screen_rect(annocells.BOXES[self._lit]), "white", 3, True
            )
        elif self.snapshot and pointer is not None and cell is not None:
            if self._on_photo:
                cards.paint_hover_card(easel, self.snapshot, cell)
            else:
                primitives.draw_cross(easel.painter, QPointF(*easel.to_screen(pointer)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The panels grow from a laptop's screen to a full-HD one."""

        def between(sizes: tuple[int, int], now: int, small: int, large: int) -> int:
            return round(
                sizes[0] + (sizes[1] - sizes[0]) * min(max((now - small) / (large - small), 0), 1)
            )

        self.layer_panel.setFixedWidth(between(LEFT_WIDTHS, self.width(), 1366, 1920))
        self._right.setFixedWidth(between(RIGHT_WIDTHS, self.width(), 1366, 1920))
        self.plots.setFixedHeight(between(PLOT_HEIGHTS, self.height(), 680, 990))

    def _lay_out(self, commands: "ActionRegistry") -> None:
        left = QVBoxLayout()
        middle = QVBoxLayout()
        self._right = QWidget()
        left.addWidget(self.layer_panel)
        left.addWidget(self.top_view_widget, 1)
        keys = [commands.create_button(title) for title in ("Back", "Run", "Stop", "Step")]
        time = controls.hbox(*keys, self.position_label, self.timeline)
        time.setContentsMargins(4, 2, 8, 2)
        time.setSpacing(3)
        middle.addWidget(self.photo_view, 1)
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
        right.addLayout(
            taking_part := controls.hbox(*(commands.create_button(*p) for p in parts.items()))
        )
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

    def _show_tabs(self, still: StepSnapshot | None) -> None:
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
            self.tabs.setCurrentIndex(still.question_row if still else 0)

    def _point(self, unit: Floats | None, on_photo: bool = False) -> None:
        self.inspector.pointer = unit
        self._on_photo = on_photo
        self.photo_view.update()
        self.top_view_widget.update()

    def _ask_at(self, unit: Floats) -> None:
        self._point(unit, True)
        if self.snapshot and (cell := self.inspector.hovered_cell) is not None:
            self.inspector.ask(cell)

    def _light(self, place: QPointF | None) -> None:
        spot = self.card.hotspot_at(place)
        still = self.snapshot
        if still and spot is not None and still.selected_detection is not None:
            spot = int(asked_cells(still.steps)[spot])
        if spot != self._lit:
            self._lit = spot
            self.photo_view.update()

    def _follow_spot(self, place: QPointF) -> None:
        question = self.card.hotspot_at(place)
        if self.snapshot and self.snapshot.selected_detection is not None and question is not None:
            self.inspector.go_to_question(question)

    def _seek_in_plots(self, place: QPointF) -> None:
        if curves := self._curves:
            self._playback.seek(step_plots.step_at(self.plots.content_rect, curves, place))

    def _next_scene(self) -> None:
        if self.isVisible():
            self.inspector.show_next_scene()

    def _paint_legend(self, painter: QPainter, rect: QRectF) -> None:
        if self.snapshot:
            primitives.draw_legend(painter, rect, layers.legend_groups(self.snapshot))

    def _paint_top(self, painter: QPainter, rect: QRectF) -> None:
        if self.snapshot and self.snapshot.step.belief and (view := self.top_view):
            view.paint(painter, self.snapshot.step.belief.scenes)
            if self.inspector.pointer is not None:
                view.paint_pointer(painter, self.inspector.pointer)
        elif self.snapshot:
            primitives.draw_text(
                painter,
                rect,
                "No scene model, so no top view",
                style.MUTED,
                primitives.ALIGN_CENTRE,
            )

    def _paint_plots(self, painter: QPainter, rect: QRectF) -> None:
        if self.snapshot and (curves := self._curves):
            step_plots.paint_step_plots(painter, rect, curves, self.snapshot.step.number)

    def _paint_card(self, painter: QPainter, rect: QRectF) -> primitives.Hotspots:
        return cards.paint_card(painter, rect, self.snapshot)
