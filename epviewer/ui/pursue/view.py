"""The Pursue view: it draws the session's inspector and playback, which hold its state."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QVBoxLayout, QWidget

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.records.steps import asked_cells
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import region_around
from epviewer.ui.pursue import layers, step_plots
from epviewer.ui.pursue.answer_dialog import AnswerDialog
from epviewer.ui.pursue.card_panel import CardPanel
from epviewer.ui.pursue.hover_card import paint_hover_card
from epviewer.ui.pursue.layer_panel import LayerPanel
from epviewer.ui.pursue.top_view import SceneTopView
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import PhotoPainter, PhotoView, SharedZoom
from epviewer.workspace.pursue.snapshot import OverlayLayer, SceneDisplayMode, StepSnapshot
from epviewer.workspace.session import Session

SCENE_MILLISECONDS = 350  # for which each scene is shown when they are animated
# The top view follows by this much, so that a quick scrub skips some of it.
TOP_VIEW_DELAY_MILLISECONDS = 120

# Each is a size in pixels on a laptop's screen, and on a full-HD one. Between those it grows.
VIEW_WIDTHS = (1366, 1920)
VIEW_HEIGHTS = (680, 990)
LEFT_WIDTHS = (246, 320)
RIGHT_WIDTHS = (372, 480)
PLOT_HEIGHTS = (112, 170)


class PursuitPhotoView(PhotoView):
    """The photo, with a context menu for asking or answering the annocell under the pointer."""

    def __init__(self, view: "PursueView") -> None:
        super().__init__("photo", SharedZoom(), view.paint_pointer)
        self._view = view

    def fill_context_menu(self, menu: QMenu) -> None:
        view = self._view
        cell = view.inspector.hovered_cell
        if view.snapshot and cell is not None:
            was_asked = cell in asked_cells(view.snapshot.steps)
            ask = menu.addAction("Ask this annocell", lambda: view.inspector.ask(cell))
            ask.setEnabled(not was_asked)
            answer_title = "Overrule its answer" if was_asked else "Answer it yourself"
            menu.addAction(answer_title, lambda: view.open_answer_dialog(cell))
        super().fill_context_menu(menu)


class PursueView(QWidget):
    """One step of a run: layers and top view on the left, then photo and plots, then the card."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self.setAccessibleName("pursuit")
        self._playback = session.playback
        self.inspector = session.inspector
        self.snapshot: StepSnapshot | None = None  # the one that is shown
        self._curves: RunCurves | None = None
        self._plotted_step_count = 0
        self._is_pointer_on_photo = False  # or it is on the top view

        self.layer_panel = LayerPanel(session)
        self.photo_view = PursuitPhotoView(self)
        self.photo_view.hovered.connect(self._on_photo_hovered)
        self.photo_view.clicked.connect(self.inspector.select_detection_at)
        self.photo_view.double_clicked.connect(self._ask_at)
        self.legend = PaintWidget("legend", self._paint_legend)
        self.legend.setFixedHeight(2 * primitives.LINE_HEIGHT + 8)

        self.top_view_widget = PaintWidget("top view", self._paint_top_view)
        self.top_view_widget.hovered.connect(self._on_top_view_hovered)
        self.top_view_widget.pressed.connect(self._on_top_view_pressed)

        self.plots = PaintWidget("plots", self._paint_plots)
        self.plots.setToolTip(
            "Click to go to a step. Where the chains agree little, another seed may differ."
        )
        self.plots.setCursor(Qt.CursorShape.PointingHandCursor)
        self.plots.pressed.connect(self._seek_in_plots)
        self.plots.dragged.connect(self._seek_in_plots)

        self.card_panel = CardPanel(self.inspector, buttons, self.photo_view.update)

        self.timeline = controls.slider(0, 0, self._playback.seek)
        self.position_label = style.plain_label()
        self.position_label.setMinimumWidth(215)
        self.scene_timer = QTimer(self, interval=SCENE_MILLISECONDS)
        self.scene_timer.timeout.connect(self._show_next_scene)
        self._top_view_timer = QTimer(self, singleShot=True, interval=TOP_VIEW_DELAY_MILLISECONDS)
        self._top_view_timer.timeout.connect(self.top_view_widget.update)
        self._lay_out(buttons)

    @property
    def top_view(self) -> SceneTopView | None:
        """The current scene from above, or None if the step has no scenes."""
        if not (self.snapshot and self.snapshot.scene):
            return None
        return SceneTopView(self.snapshot, self.snapshot.scene, self.top_view_widget.content_rect)

    def refresh(self) -> None:
        """Catch up with the session, repainting only what has changed."""
        playback = self._playback
        snapshot = self.inspector.snapshot
        last_step = max(len(playback.steps) - 1, 0)
        controls.set_slider_value(self.timeline, len(playback.shown_steps) - 1, last_step)
        self.layer_panel.refresh(snapshot)
        self._sync_scene_timer()
        self._sync_plots()
        self._show_photo(snapshot)
        self._follow_zoom_request(snapshot)
        if snapshot != self.snapshot:
            self._show_snapshot(snapshot)

    def overrule(self) -> None:
        """Let the user answer the question that the card explains."""
        if self.snapshot and self.snapshot.question:
            self.open_answer_dialog(self.snapshot.question.cell)

    def open_answer_dialog(self, cell: int) -> None:
        """Stop the run, and let the user say what an annocell contains."""
        self._playback.stop()
        if self.snapshot:
            objects = self.inspector.initial_answer(cell)
            on_answer = partial(self.inspector.answer, cell)
            AnswerDialog(self, self.snapshot, cell, objects, on_answer).open()

    def paint_pointer(self, photo_painter: PhotoPainter) -> None:
        """Show on the photo what the pointer is on, be that in the card, photo or top view."""
        painter = photo_painter.painter
        if self.card_panel.pointed_cell is not None:
            rect = photo_painter.screen_rect(annocells.BOXES[self.card_panel.pointed_cell])
            primitives.draw_box(painter, rect, "white", 3)
            return
        pointer = self.inspector.pointer
        cell = self.inspector.hovered_cell
        if not self.snapshot or pointer is None or cell is None:
            return
        if self._is_pointer_on_photo:
            paint_hover_card(photo_painter, self.snapshot, cell)
        else:
            primitives.draw_cross(painter, QPointF(*photo_painter.to_screen(pointer)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.layer_panel.setFixedWidth(_interpolate(self.width(), VIEW_WIDTHS, LEFT_WIDTHS))
        self.card_panel.setFixedWidth(_interpolate(self.width(), VIEW_WIDTHS, RIGHT_WIDTHS))
        self.plots.setFixedHeight(_interpolate(self.height(), VIEW_HEIGHTS, PLOT_HEIGHTS))

    # Layout

    def _lay_out(self, buttons: ActionButtons) -> None:
        left = QVBoxLayout()
        left.setSpacing(0)
        left.addWidget(self.layer_panel)
        left.addWidget(self.top_view_widget, 1)
        middle = self._create_middle_column(buttons)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.addLayout(left, 0, 0)
        grid.addLayout(middle, 0, 1)
        grid.addWidget(self.card_panel, 0, 2)
        grid.setColumnStretch(1, 1)

    def _create_middle_column(self, buttons: ActionButtons) -> QVBoxLayout:
        play_buttons = [buttons.create_button(title) for title in ("Back", "Run", "Stop", "Step")]
        playback_row = controls.hbox(*play_buttons, self.position_label, self.timeline)
        playback_row.setContentsMargins(4, 2, 8, 2)
        playback_row.setSpacing(3)
        column = QVBoxLayout()
        column.setSpacing(0)
        column.addWidget(self.photo_view, 1)
        column.addWidget(self.legend)
        column.addWidget(self.plots)
        column.addLayout(playback_row)
        return column

    # Following the session

    def _sync_scene_timer(self) -> None:
        options = self.inspector.display_options
        is_animated = options.scenes is SceneDisplayMode.ANIMATED
        if not (is_animated and OverlayLayer.SCENES in options.layers):
            self.scene_timer.stop()
        elif not self.scene_timer.isActive():
            self.scene_timer.start()

    def _sync_plots(self) -> None:
        curves = self.inspector.curves
        step_count = len(curves) if curves else 0  # the same curves grow while a run goes on
        if curves is not self._curves or step_count != self._plotted_step_count:
            self._curves = curves
            self._plotted_step_count = step_count
            self.plots.update()

    def _show_photo(self, snapshot: StepSnapshot | None) -> None:
        def paint_overlay(photo_painter: PhotoPainter) -> None:
            if snapshot:
                layers.paint_layers(photo_painter, snapshot)

        loaded_photo = self._playback.runs.loaded_photo
        desaturation = layers.photo_desaturation(snapshot)
        self.photo_view.show_photo(loaded_photo, paint_overlay, snapshot, desaturation)
        self.photo_view.update()  # the pointer's level may have changed

    def _follow_zoom_request(self, snapshot: StepSnapshot | None) -> None:
        request = self.inspector.zoom_request
        if request and snapshot:
            self.inspector.zoom_request = None
            self.photo_view.shared_zoom.zoom_to(region_around(request.box, snapshot.frame))

    def _show_snapshot(self, snapshot: StepSnapshot | None) -> None:
        self.snapshot = snapshot
        self.position_label.setText(snapshot.position_text if snapshot else "")
        self.card_panel.show_snapshot(snapshot)
        self.legend.update()
        self.plots.update()
        if not self._top_view_timer.isActive():
            self._top_view_timer.start()

    def _show_next_scene(self) -> None:
        if self.isVisible():
            self.inspector.show_next_scene()

    # The pointer

    def _move_pointer(self, unit_point: Floats | None, *, on_photo: bool) -> None:
        self.inspector.pointer = unit_point
        self._is_pointer_on_photo = on_photo
        self.photo_view.update()
        self.top_view_widget.update()

    def _on_photo_hovered(self, position: QPointF | None) -> None:
        self._move_pointer(self.photo_view.unit_point_at(position), on_photo=True)

    def _ask_at(self, unit_point: Floats) -> None:
        self._move_pointer(unit_point, on_photo=True)
        cell = self.inspector.hovered_cell
        if self.snapshot and cell is not None:
            self.inspector.ask(cell)

    def _on_top_view_hovered(self, position: QPointF | None) -> None:
        top_view = self.top_view
        self._move_pointer(top_view.unit_point_at(position) if top_view else None, on_photo=False)

    def _on_top_view_pressed(self, position: QPointF) -> None:
        top_view = self.top_view
        self.inspector.select_detection_at(top_view.pick_point(position) if top_view else None)

    def _seek_in_plots(self, position: QPointF) -> None:
        if self._curves:
            self._playback.seek(step_plots.step_at(self.plots.content_rect, self._curves, position))

    # Painting

    def _paint_legend(self, painter: QPainter, rect: QRectF) -> None:
        if self.snapshot:
            primitives.draw_legend(painter, rect, layers.legend_groups(self.snapshot))

    def _paint_top_view(self, painter: QPainter, rect: QRectF) -> None:
        if not self.snapshot:
            return
        belief = self.snapshot.step.belief
        top_view = self.top_view
        if not (belief and top_view):
            text = "No table, so no top view" if belief else "No scene model, so no top view"
            primitives.draw_text(painter, rect, text, style.MUTED, primitives.ALIGN_CENTRE)
            return
        top_view.paint(painter, belief.scenes)
        if self.inspector.pointer is not None:
            top_view.paint_pointer(painter, self.inspector.pointer)

    def _paint_plots(self, painter: QPainter, rect: QRectF) -> None:
        if self.snapshot and self._curves:
            step_plots.paint_step_plots(
                painter,
                rect,
                self._curves,
                self.snapshot.step.number,
                self.snapshot.plotted_quantity,
            )


def _interpolate(view_size: int, view_sizes: tuple[int, int], panel_sizes: tuple[int, int]) -> int:
    """A panel's size, which goes from its smallest to its largest as the view's does."""
    small_view, large_view = view_sizes
    small_panel, large_panel = panel_sizes
    fraction = min(max((view_size - small_view) / (large_view - small_view), 0), 1)
    return round(small_panel + (large_panel - small_panel) * fraction)
