"""The photo that is being labelled: zooming, panning, and passing the pointer to the tool."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QMenu, QWidget

from epviewer.geometry import boxes
from epviewer.records.labels import Shape
from epviewer.ui import style
from epviewer.ui.label.canvas_painter import CanvasPainter
from epviewer.ui.painting.viewport import Viewport, region_around
from epviewer.ui.widgets.gestures import ZoomGestures
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.tools.base import PointerEvent
from epviewer.workspace.session import Session

HIT_RADIUS = 7  # pixels of the screen
SETTLE_MILLISECONDS = 150  # after a zoom or a pan, the viewport counts as moving for this long
LINGER_MILLISECONDS = 600  # on a photo, before Check has the segmenter look at it
FILL = 0.97  # the fraction of the widget that a fitted photo covers
MIN_FILL = 0.1
MAX_BRIGHTNESS = 6  # steps, either way
LEFT = Qt.MouseButton.LeftButton
RIGHT = Qt.MouseButton.RightButton


class LabelCanvas(QWidget):
    """Shows the photo with its shapes, and turns mouse events into calls of the current tool.

    The left button works the tool. Any other button, or the left one with Space, pans.
    """

    def __init__(self, session: Session, context_menu: QMenu) -> None:
        super().__init__()
        self.viewport = Viewport()
        self._session = session
        self._context_menu = context_menu
        self._canvas_painter = CanvasPainter(self, session)
        self.tag_layer = self._canvas_painter.tag_layer
        self._was_press_on_button = False
        self._pressed_draft: Shape | None = None  # whose name the latest press was on
        self._loaded_photo: LoadedPhoto | None = None
        self._is_fitted = True  # until the user zooms or pans
        self._is_space_held = False
        self._pan_position: QPointF | None = None  # None unless a button that pans is down
        self._has_panned = False  # since that button was pressed
        self._settle_timer = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._settle_timer.timeout.connect(self.refresh)
        self._linger_timer = QTimer(self, singleShot=True, interval=LINGER_MILLISECONDS)
        self._linger_timer.timeout.connect(self.refresh)
        ZoomGestures(self, self.zoom, self.pan)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 180)

    @property
    def shows_names(self) -> bool:
        """Whether shapes are captioned with their labels."""
        return self.tag_layer.shows_names

    def refresh(self) -> None:
        editor = self._session.editor
        loaded_photo = editor.loaded_photo
        tools = self._session.tools
        if loaded_photo is not self._loaded_photo:
            self._loaded_photo = loaded_photo
            self._is_fitted = True
            self._linger_timer.start()
            self._canvas_painter.shape_painter.clear_cache()
        if loaded_photo and editor.focus_box is not None:
            region = region_around(editor.focus_box, loaded_photo.photo.frame)
            editor.focus_box = None
            self._move_viewport(Viewport.fitting(region, self.size(), FILL))
        # The viewport must not move under a gesture, or under corners that are being placed.
        is_in_use = tools.current.press_event is not None or tools.corners.active_corner is not None
        if self._is_fitted and not is_in_use:
            self.viewport = self._fitted_viewport(FILL)
        if not self._is_moving:
            self._show_view_to_segmenter()
        if not tools.is_resting:
            self.tag_layer.leave()
        is_selecting = tools.current is tools.select
        self.setCursor(Qt.CursorShape.ArrowCursor if is_selecting else Qt.CursorShape.CrossCursor)
        self.update()

    def zoom_to_fit(self) -> None:
        self._is_fitted = True
        self._session.tools.corners.active_corner = None
        self.refresh()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """Zoom about a position in the widget: by default the pointer's, or else the middle."""
        if about is None:
            about = self._pointer_or_centre()
        min_scale = self._fitted_viewport(MIN_FILL).scale
        self._move_viewport(self.viewport.zoomed(factor, about, min_scale))

    def pan(self, offset: QPointF) -> None:
        self._move_viewport(self.viewport.panned(offset))

    def brighten(self, steps: int) -> None:
        """Show the photo brighter, or darker for negative `steps`. Its file does not change."""
        brightness = self._canvas_painter.brightness + steps
        brightness = max(min(brightness, MAX_BRIGHTNESS), -MAX_BRIGHTNESS)
        self._canvas_painter.brightness = brightness
        message = f"Brightness {brightness:+d}" if brightness else "Brightness as in the file"
        self._session.editor.show_status(message)

    def toggle_names(self) -> None:
        self.tag_layer.shows_names = not self.shows_names

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(style.BACKGROUND))
            if self._loaded_photo:
                self._canvas_painter.paint(
                    painter, self._loaded_photo, self.viewport, self._is_moving
                )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.window().installEventFilter(self)  # to see Space, since the window has the focus

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space:
            if not event.isAutoRepeat():
                self._is_space_held = event.type() is not QEvent.Type.KeyRelease
        elif event.type() is QEvent.Type.WindowDeactivate:
            self._is_space_held = False
        return False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is not LEFT or self._is_space_held:
            self._pan_position = event.position()
            self._has_panned = False
        elif self._session.editor.is_editable:
            tool = self._session.tools.current
            if event.type() is not QEvent.Type.MouseButtonDblClick:
                self._hover(event)
                self._pressed_draft = self.tag_layer.buttons.draft_named_at(event.position())
                self._was_press_on_button = self.tag_layer.buttons.press(event.position())
                if not self._was_press_on_button:
                    tool.press(self._to_pointer_event(event))
            elif not (self._was_press_on_button or self._pressed_draft):
                tool.double_click(self._to_pointer_event(event))
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_position is not None:
            offset = event.position() - self._pan_position
            if self._has_panned or offset.manhattanLength() > HIT_RADIUS:
                self._pan_position = event.position()
                self._has_panned = True
                self.pan(offset)
        elif self._session.editor.is_editable:
            tool = self._session.tools.current
            tool.move(self._to_pointer_event(event))
            self._hover(event)
            if tool.is_plane_tool and tool.press_event:
                self._session.editor.notify_changed()  # the top view follows
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        tool = self._session.tools.current
        is_editable = self._session.editor.is_editable
        is_right_click = (
            event.button() is RIGHT and self._pan_position is not None and not self._has_panned
        )
        self._pan_position = None
        if is_right_click and is_editable and not tool.press_event:
            is_handled = tool.right_click(self._to_pointer_event(event))
            if not is_handled:
                self._context_menu.popup(event.globalPosition().toPoint())
        if event.button() is LEFT and is_editable:
            if self._pressed_draft and tool.press_event and not tool.is_dragging:
                tool.reset()  # a click on a name selects, but a drag may begin there
                self._session.editor.select([self._pressed_draft.id])
            tool.release(self._to_pointer_event(event))
            self._session.drafter.sync()  # drafts that came during the gesture waited for its end
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._session.tools.current.pointer = None
        self.tag_layer.leave()
        self.update()

    @property
    def _is_moving(self) -> bool:
        return self._settle_timer.isActive()

    def _hover(self, event: QMouseEvent) -> None:
        """Tags answer to the pointer only while it has nothing else to do."""
        tools = self._session.tools
        has_modifier = event.modifiers() != Qt.KeyboardModifier.NoModifier
        if not tools.is_resting or tools.current.press_event or has_modifier or self._is_moving:
            self.tag_layer.leave()
        elif self.tag_layer.tags:
            shape = tools.check.object_at(self._to_pointer_event(event))
            self.tag_layer.hover(event.position(), shape)

    def _show_view_to_segmenter(self) -> None:
        """Check does not load the segmenter, or download it, before a click asks for it."""
        tools = self._session.tools
        visible_box = self.viewport.visible_box(self.size())
        is_checking = tools.current is tools.check
        is_click_likely = tools.segment.has_answered and not self._linger_timer.isActive()
        if tools.current is tools.segment or (is_checking and is_click_likely):
            tools.segment.embed_region(visible_box)
        elif is_checking:
            tools.segment.set_view(visible_box)

    def _to_pointer_event(self, event: QMouseEvent) -> PointerEvent:
        return PointerEvent(
            position=self.viewport.to_photo(event.position()),
            hit_radius=HIT_RADIUS / self.viewport.scale,
            shift_held=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
            control_held=bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier),
            timestamp=event.timestamp() / 1000,
        )

    def _pointer_or_centre(self) -> QPointF:
        if pointer := self._session.tools.current.pointer:
            return QPointF(*self.viewport.to_screen(pointer.position))
        return QPointF(self.rect().center())

    def _fitted_viewport(self, fill: float) -> Viewport:
        """The viewport that shows the photo, and any corners outside it that are worked on."""
        if not self._loaded_photo:
            return self.viewport
        frame = self._loaded_photo.photo.frame
        tools = self._session.tools
        points = np.array([[0.0, 0], [frame.width, frame.height]])
        if tools.current.is_plane_tool:
            corners = np.clip(tools.corners.corners, -frame.long_side, 2 * frame.long_side)
            points = np.vstack([points, corners])
        return Viewport.fitting(boxes.bounding_box(points), self.size(), fill)

    def _move_viewport(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._is_fitted = False
        self._settle_timer.start()
        self.update()
