"""Runs inside either app's Python, and works its window with mouse and key events.

It knows neither app's code: it finds the photo on the screen by its colour.
"""

import json
import os
import sys
import time

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

COLOURS = [(40, 90, 200), (200, 60, 140), (60, 170, 70), (210, 150, 30)]  # of the photos, in order
VERTEX = (0.05, 0.06)
INSIDE = (0.08, 0.1)  # of the polygon that is dragged, in shares of the photo
CANVASES = "Canvas", "LabelCanvas"  # labelme's class, and ours
FRAMES = 20
PAUSE = 4.0
TURNING_SECONDS = 2.0
FIRST_EDIT_SECONDS = 1.0  # after the first photo, which is as quick as a person is
LEFT = Qt.MouseButton.LeftButton
NONE = Qt.MouseButton.NoButton


class Paints(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


def until(holds):
    end = time.time() + 120
    while not holds():
        if time.time() > end:
            raise TimeoutError
        QApplication.processEvents()
        time.sleep(0.001)


def pause(seconds):
    end = time.time() + seconds
    until(lambda: time.time() > end)


def is_like(pixels, colour):
    return np.abs(np.asarray(pixels, int) - colour).max(axis=-1) < 40


def shows(canvas, colour):
    """Whether the middle of the canvas has this colour on the screen itself."""
    at = canvas.mapTo(canvas.window(), canvas.rect().center())
    pixel = canvas.screen().grabWindow(canvas.window().winId(), at.x(), at.y(), 1, 1).toImage()
    return not pixel.isNull() and is_like(pixel.pixelColor(0, 0).getRgb()[:3], colour)


def next_photo(canvas, number, key=Qt.Key.Key_D):
    started = time.time()
    QTest.keyClick(canvas.window().windowHandle(), key)
    until(lambda: shows(canvas, COLOURS[number]))
    return time.time() - started


def slowest_turn(canvas):
    """Turn to the second photo and back, again and again."""
    end = time.time() + TURNING_SECONDS
    times = []
    while time.time() < end:
        times += [next_photo(canvas, 1), next_photo(canvas, 0, Qt.Key.Key_A)]
        pause(0.1)
    return max(times)


def first_box(canvas):
    """From the release of the mouse, which saves the box, to its painting. B is our key for it."""
    start = canvas.rect().center()
    end = start + QPoint(80, 60)
    QTest.keyClick(canvas.window().windowHandle(), Qt.Key.Key_B)
    QTest.mousePress(canvas, LEFT, pos=start)
    QTest.mouseMove(canvas, end)
    canvas.installEventFilter(paints := Paints())
    started = time.time()
    QTest.mouseRelease(canvas, LEFT, pos=end)
    until(lambda: paints.count)
    return time.time() - started


def drag_frames(canvas):
    image = canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., :3]
    places = np.argwhere(is_like(pixels, COLOURS[0]))[:, ::-1] / image.devicePixelRatio()
    origin = places.min(axis=0)
    extent = np.ptp(places, axis=0) + 1

    def mouse(kind, at, changed, held):
        point = QPointF(*at)
        plain = Qt.KeyboardModifier.NoModifier
        event = QMouseEvent(kind, point, canvas.mapToGlobal(point), changed, held, plain)
        QApplication.sendEvent(canvas, event)

    QTest.keyClick(canvas.window().windowHandle(), Qt.Key.Key_Escape)  # out of drawing
    for at, releases in ((origin + extent * INSIDE, True), (origin + extent * VERTEX, False)):
        mouse(QEvent.Type.MouseMove, at, NONE, NONE)
        mouse(QEvent.Type.MouseButtonPress, at, LEFT, LEFT)
        if releases:
            mouse(QEvent.Type.MouseButtonRelease, at, LEFT, NONE)
        pause(1.5)
    canvas.installEventFilter(paints := Paints())
    started = time.time()
    for _ in range(FRAMES):
        at = at + np.array([5, 0])
        before = paints.count
        mouse(QEvent.Type.MouseMove, at, NONE, LEFT)
        until(lambda before=before: paints.count > before)
    seconds = (time.time() - started) / FRAMES
    mouse(QEvent.Type.MouseButtonRelease, at, LEFT, NONE)
    pause(3)  # for it to be saved
    return seconds


def drive(task, launched):
    window = next(w for w in QApplication.topLevelWidgets() if isinstance(w, QMainWindow))
    canvas = next(w for w in window.findChildren(QWidget) if type(w).__name__ in CANVASES)
    if task in ("drag", "next"):
        window.showMaximized()
    if task == "drag":
        pause(PAUSE)
        seconds = drag_frames(canvas)
    else:
        until(lambda: shows(canvas, COLOURS[0]) and window.isActiveWindow())
        seconds = time.time() - launched
    if task == "many":
        next_photo(canvas, 1)
        seconds = time.time() - launched
    if task == "turns":
        seconds = slowest_turn(canvas)
    if task == "edit":
        pause(FIRST_EDIT_SECONDS)
        seconds = first_box(canvas)
    if task == "next":
        seconds = np.median([(pause(PAUSE), next_photo(canvas, n))[1] for n in (1, 2, 3)])
    print(json.dumps(seconds), file=sys.__stdout__, flush=True)
    os._exit(0)
