"""The wheel and the trackpad, by the events that Qt makes of them on each system."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtWidgets import QApplication

from epviewer.ui.widgets import gestures
from epviewer.ui.widgets.photo_view import PhotoView, SharedZoom
from epviewer.util import system

POINTER = QPointF(120, 90)
PLAIN = Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
NO_PHASE = Qt.ScrollPhase.NoScrollPhase
SWIPING = Qt.ScrollPhase.ScrollUpdate


@pytest.fixture(params=["canvas", "photo view"])
def view(request, user, qtbot, monkeypatch):
    monkeypatch.setattr(system, "IS_MACOS", False)
    monkeypatch.setattr(gestures, "monotonic", lambda: 100)
    if request.param == "canvas":
        return user.canvas
    photo_view = PhotoView("photo", SharedZoom())
    qtbot.addWidget(photo_view)
    photo_view.show_photo(user.window.session.editor.loaded_photo, lambda _: None, None)
    return photo_view


def scroll(angle, pixels=(0, 0), phase=NO_PHASE, keys=PLAIN):
    buttons = Qt.MouseButton.NoButton
    return QWheelEvent(
        POINTER, POINTER, QPoint(*pixels), QPoint(*angle), buttons, keys, phase, False
    )


def pinch(amount):
    kind = Qt.NativeGestureType.ZoomNativeGesture
    device = QPointingDevice.primaryPointingDevice()
    return QNativeGestureEvent(kind, device, 2, POINTER, POINTER, POINTER, amount, QPointF())


def effect_of(view, event):
    """By what factor it zooms, and how far it moves the point that was under the pointer."""
    before = view.viewport
    QApplication.sendEvent(view, event)
    moved = view.viewport.to_screen(before.to_photo(POINTER)) - np.array(POINTER.toTuple())
    return pytest.approx([view.viewport.scale / before.scale, *moved], abs=1e-6)


def test_on_a_mac_two_fingers_pan_and_a_pinch_or_a_mouse_zooms(view, monkeypatch):
    monkeypatch.setattr(system, "IS_MACOS", True)
    assert effect_of(view, pinch(0.2)) == [1.2, 0, 0]
    assert effect_of(view, scroll((14, -60), (7, -30), SWIPING)) == [1, 7, -30]
    assert effect_of(view, scroll((0, 120), (0, 20))) == [1.25, 0, 0]


def test_on_windows_uneven_steps_pan_and_a_pinch_or_a_mouse_zooms(view, monkeypatch):
    assert effect_of(view, scroll((0, 30))) == [1.25**0.25, 0, 0]  # a smooth wheel
    assert effect_of(view, scroll((0, -22))) == [1, 0, -11]
    assert effect_of(view, scroll((0, -30))) == [1, 0, -15]  # the same swipe goes on
    assert effect_of(view, scroll((0, 12), keys=CONTROL)) == [1.25**0.1, 0, 0]
    monkeypatch.setattr(gestures, "monotonic", lambda: 101)
    assert effect_of(view, scroll((0, 120))) == [1.25, 0, 0]
    assert effect_of(view, scroll((30, 0))) == [1, 15, 0]


def test_no_key_is_one_that_macos_keeps_for_itself(user):
    reserved = {"Ctrl+H", "Ctrl+Alt+H", "Ctrl+M", "Ctrl+Tab", "Ctrl+Space", "Ctrl+Shift+Q"}
    keys = {
        key.toString() for action in user.window.findChildren(QAction) for key in action.shortcuts()
    }
    assert "Ctrl+Z" in keys
    assert not keys & reserved
