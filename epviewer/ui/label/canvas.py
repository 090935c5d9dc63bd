"""The photo that is being labelled: zoom and pan, and the pointer's way to the tool in hand."""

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
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QWidget

from epviewer.geometry import boxes
from epviewer.ui import style
from epviewer.ui.label.canvas_painter import CanvasPainter
from epviewer.ui.painting.viewport import Viewport
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.tools.base import PointerEvent
from epviewer.workspace.session import Session

HIT_RADIUS = 7  # pixels of the screen
SETTLE_MILLISECONDS = 150
FILL = 0.97
FILL_FOR_CORNERS = 0.86
MIN_FILL = 0.1
MAX_BRIGHTNESS = 6
LEFT = Qt.MouseButton.LeftButton
RIGHT = Qt.MouseButton.RightButton


class LabelCanvas(QWidget):
    def __init__(self, session: Session, menu: QMenu) -> None:
        super().__init__()
        self.viewport = Viewport()
        self._session = session
        self._menu = menu
        self._scenery = CanvasPainter(self, session)
        self._picture: LoadedPhoto | None = None
        self._fitted = True
        self._space = False
        self._panned = False
        self._pan_from: QPointF | None = None
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._settling.timeout.connect(self.refresh)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 180)

    @property
    def shows_names(self) -> bool:
        return self._scenery.shape_painter.shows_names

    def refresh(self) -> None:
        picture = self._session.editor.loaded_photo
        tools = self._session.tools
        if picture is not self._picture:
            self._picture = picture
            self._fitted = True
            self._scenery.shape_painter.clear_cache()
        # The view holds still under a gesture, and under corners that are being placed.
        if self._fitted and not (
            tools.current.press_event or tools.corners.active_corner is not None
        ):
            self.viewport = self._fitting(FILL_FOR_CORNERS if tools.current.is_plane_tool else FILL)
        if tools.current is tools.segment and not self._settling.isActive():
            tools.segment.embed_region(self.viewport.visible_box(self.size()))
        draws = tools.current is not tools.select
        self.setCursor(Qt.CursorShape.CrossCursor if draws else Qt.CursorShape.ArrowCursor)
        self.update()

    def zoom_to_fit(self) -> None:
        self._fitted = True
        self._session.tools.corners.active_corner = None
        self.refresh()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """By default at the pointer, or else at the middle."""
        pointer = self._session.tools.current.pointer
        if about is None and pointer:
            about = QPointF(*self.viewport.to_screen(pointer.position))
        about = QPointF(self.rect().center()) if about is None else about
        self._move_view(self.viewport.zoomed(factor, about, self._fitting(MIN_FILL).scale))

    def brighten(self, steps: int) -> None:
        level = max(min(self._scenery.brightness + steps, MAX_BRIGHTNESS), -MAX_BRIGHTNESS)
        self._scenery.brightness = level
        self._session.editor.show_status(
            f"Brightness {level:+d}" if level else "Brightness as in the file"
        )

    def toggle_names(self) -> None:
        self._scenery.shape_painter.shows_names = not self.shows_names

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(style.BACKGROUND))
            if self._picture:
                self._scenery.paint(
                    painter, self._picture, self.viewport, self._settling.isActive()
                )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.window().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space:
            if not event.isAutoRepeat():
                self._space = event.type() is not QEvent.Type.KeyRelease
        elif event.type() is QEvent.Type.WindowDeactivate:
            self._space = False
        return False

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is not LEFT or self._space:
            self._pan_from = event.position()
            self._panned = False
        elif self._session.editor.is_editable:
            tool = self._session.tools.current
            pointer = self._pointer(event)
            doubled = event.type() is QEvent.Type.MouseButtonDblClick
            tool.double_click(pointer) if doubled else tool.press(pointer)
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is not None:
            by = event.position() - self._pan_from
            if self._panned or by.manhattanLength() > HIT_RADIUS:
                self._pan_from = event.position()
                self._panned = True
                self._move_view(self.viewport.panned(by))
        elif self._session.editor.is_editable:
            tool = self._session.tools.current
            tool.move(self._pointer(event))
            if tool.is_plane_tool and tool.press_event:
                self._session.editor.notify_changed()  # the top view follows
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        tool = self._session.tools.current
        editable = self._session.editor.is_editable
        if self._pan_from is not None:
            self._pan_from = None
            clicked = (
                event.button() is RIGHT and not self._panned and editable and not tool.press_event
            )
            if clicked and not tool.right_click(self._pointer(event)):
                self._menu.popup(event.globalPosition().toPoint())
        if event.button() is LEFT and editable:
            tool.release(self._pointer(event))
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._session.tools.current.pointer = None
        self.update()

    def _pointer(self, event: QMouseEvent) -> PointerEvent:
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        at = self.viewport.to_photo(event.position())
        reach = HIT_RADIUS / self.viewport.scale
        return PointerEvent(at, reach, shift, event.timestamp() / 1000)

    def _fitting(self, fill: float) -> Viewport:
        """The photo, with the corners outside it when they are being worked on."""
        if not self._picture:
            return self.viewport
        frame = self._picture.photo.frame
        tools = self._session.tools
        points = np.array([[0.0, 0], [frame.width, frame.height]])
        if tools.current.is_plane_tool:
            points = np.vstack(
                [points, np.clip(tools.corners.corners, -frame.long_side, 2 * frame.long_side)]
            )
        return Viewport.fitting(boxes.bounding_box(points), self.size(), fill)

    def _move_view(self, view: Viewport) -> None:
        self.viewport = view
        self._fitted = False
        self._settling.start()
        self.update()
