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
from epviewer.ui.label.scenery import Scenery
from epviewer.ui.viewport import Viewport
from epviewer.workspace.desk import Desk
from epviewer.workspace.pictures import Picture
from epviewer.workspace.tools.base import Pointer

REACH = 7  # pixels of the screen
SETTLE_MILLISECONDS = 150
FILL, FILL_FOR_CORNERS = 0.97, 0.86
LEAST_FILL = 0.1
MOST_BRIGHTNESS = 6
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


class Canvas(QWidget):
    def __init__(self, desk: Desk, menu: QMenu) -> None:
        super().__init__()
        self.view = Viewport()
        self._desk, self._menu, self._scenery = desk, menu, Scenery(self, desk)
        self._picture: Picture | None = None
        self._fitted, self._space, self._panned = True, False, False
        self._pan_from: QPointF | None = None
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._settling.timeout.connect(self.refresh)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 180)

    @property
    def names_shown(self) -> bool:
        return self._scenery.shapes.names_shown

    def refresh(self) -> None:
        picture, tools = self._desk.bench.picture, self._desk.tools
        if picture is not self._picture:
            self._picture, self._fitted = picture, True
            self._scenery.shapes.forget()
        # The view holds still under a gesture, and under corners that are being placed.
        if self._fitted and not (tools.current.pressed or tools.corners.held is not None):
            self.view = self._fitting(FILL_FOR_CORNERS if tools.current.magnifies else FILL)
        if tools.current is tools.segment and not self._settling.isActive():
            tools.segment.look_at(self.view.seen(self.size()))
        draws = tools.current is not tools.select
        self.setCursor(Qt.CursorShape.CrossCursor if draws else Qt.CursorShape.ArrowCursor)
        self.update()

    def fit(self) -> None:
        self._fitted, self._desk.tools.corners.held = True, None
        self.refresh()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """By default at the pointer, or else at the middle."""
        pointer = self._desk.tools.current.pointer
        if about is None and pointer:
            about = QPointF(*self.view.to_screen(pointer.at))
        about = QPointF(self.rect().center()) if about is None else about
        self._move_view(self.view.zoomed(factor, about, self._fitting(LEAST_FILL).scale))

    def brighten(self, steps: int) -> None:
        level = max(min(self._scenery.brightness + steps, MOST_BRIGHTNESS), -MOST_BRIGHTNESS)
        self._scenery.brightness = level
        self._desk.bench.say(f"Brightness {level:+d}" if level else "Brightness as in the file")

    def toggle_names(self) -> None:
        self._scenery.shapes.names_shown = not self.names_shown

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(style.BACKGROUND))
            if self._picture:
                self._scenery.paint(painter, self._picture, self.view, self._settling.isActive())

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
            self._pan_from, self._panned = event.position(), False
        elif self._desk.bench.editable:
            tool, pointer = self._desk.tools.current, self._pointer(event)
            doubled = event.type() is QEvent.Type.MouseButtonDblClick
            tool.double_click(pointer) if doubled else tool.press(pointer)
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is not None:
            by = event.position() - self._pan_from
            if self._panned or by.manhattanLength() > REACH:
                self._pan_from, self._panned = event.position(), True
                self._move_view(self.view.panned(by))
        elif self._desk.bench.editable:
            tool = self._desk.tools.current
            tool.move(self._pointer(event))
            if tool.magnifies and tool.pressed:
                self._desk.bench.changed()  # the top view follows
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        tool, editable = self._desk.tools.current, self._desk.bench.editable
        if self._pan_from is not None:
            self._pan_from = None
            clicked = event.button() is RIGHT and not self._panned and editable and not tool.pressed
            if clicked and not tool.right_click(self._pointer(event)):
                self._menu.popup(event.globalPosition().toPoint())
        if event.button() is LEFT and editable:
            tool.release(self._pointer(event))
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._desk.tools.current.pointer = None
        self.update()

    def _pointer(self, event: QMouseEvent) -> Pointer:
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        at, reach = self.view.to_picture(event.position()), REACH / self.view.scale
        return Pointer(at, reach, shift, event.timestamp() / 1000)

    def _fitting(self, fill: float) -> Viewport:
        """The photo, with the corners outside it when they are being worked on."""
        if not self._picture:
            return self.view
        frame, tools = self._picture.photo.frame, self._desk.tools
        points = np.array([[0.0, 0], [frame.width, frame.height]])
        if tools.current.magnifies:
            points = np.vstack(
                [points, np.clip(tools.corners.corners, -frame.side, 2 * frame.side)]
            )
        return Viewport.around(boxes.around(points), self.size(), fill)

    def _move_view(self, view: Viewport) -> None:
        self.view, self._fitted = view, False
        self._settling.start()
        self.update()
