"""Zooming and panning by the mouse wheel and the trackpad."""

from collections.abc import Callable
from time import monotonic

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from epviewer.ui.painting.viewport import wheel_zoom_factor
from epviewer.util import system

# In the eighths of a degree that Qt reports. A notch is 120, and a smooth wheel has eight parts.
FINEST_WHEEL_STEP = 15
PIXELS_PER_ANGLE_STEP = 0.5
SWIPE_GAP_SECONDS = 0.3  # scrolling that follows a trackpad's sooner than this is part of it


class ZoomGestures(QObject):
    """Watches a widget: the wheel and a pinch zoom, and two fingers on a trackpad pan.

    Scrolling with Ctrl zooms whatever the device, and that is how Windows reports a pinch.
    """

    def __init__(
        self,
        widget: QWidget,
        zoom: Callable[[float, QPointF], None],
        pan: Callable[[QPointF], None],
    ) -> None:
        """`zoom` gets a factor and a position in the widget, and `pan` an offset in pixels."""
        super().__init__(widget)
        self._zoom = zoom
        self._pan = pan
        self._last_swipe_time = -SWIPE_GAP_SECONDS
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent):
            self._scroll(event)
        elif (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() is Qt.NativeGestureType.ZoomNativeGesture
        ):
            self._zoom(1 + event.value(), event.position())
        else:
            return False
        event.accept()
        return True

    def _scroll(self, event: QWheelEvent) -> None:
        has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        if has_control or not self._is_swipe(event):
            if event.angleDelta().y():
                self._zoom(wheel_zoom_factor(event), event.position())
            return
        self._last_swipe_time = monotonic()
        offset = QPointF(event.pixelDelta())
        if offset.isNull():
            offset = QPointF(event.angleDelta()) * PIXELS_PER_ANGLE_STEP
        if not offset.isNull():  # as when the fingers only come down
            self._pan(offset)

    def _is_swipe(self, event: QWheelEvent) -> bool:
        """macOS and Wayland give a swipe phases. Elsewhere, only its uneven steps tell."""
        if event.phase() is not Qt.ScrollPhase.NoScrollPhase:
            return True
        if system.IS_MACOS:
            return False
        angle = event.angleDelta()
        goes_on = monotonic() - self._last_swipe_time < SWIPE_GAP_SECONDS
        return goes_on or angle.x() != 0 or angle.y() % FINEST_WHEEL_STEP != 0
