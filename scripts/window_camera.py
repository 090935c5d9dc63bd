"""Works the main window with no display, and takes its pictures, for `screenshots.py`."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QColor, QImage, QKeySequence, QPainter, QPen
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from epviewer.geometry.arrays import Floats
from epviewer.ui.shell.window import MainWindow
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.session import ViewKind

WINDOW_SIZE = (1366, 768)
JPEG_QUALITY = 80
CLOSER = 1.5  # than the window zooms to a box by itself
SETTLING_SECONDS = 0.4
TIMEOUT_SECONDS = 300  # SAM 2 may have to be downloaded and prepared

ANIMATION_WIDTH = 1100
ANIMATION_QUALITY = 60
CAPTION_HEIGHT = 52
CAPTION_PIXEL_SIZE = 26
CAPTION_GROUND = QColor("#1f5fa8")
POINTER_RADIUS = 18
POINTER_PEN = QPen(QColor("#ff3b30"), 5)

LEFT = Qt.MouseButton.LeftButton


class WindowCamera:
    """Owns a window. Points and boxes are in the pixels of the photo in its Label view."""

    def __init__(self, out: Path) -> None:
        self.window = MainWindow(ModelLoader())
        self.session = self.window.session
        self._canvas = self.window.label_view.canvas
        self._out = out
        self._frames: list[Image.Image] = []
        self._milliseconds: list[int] = []
        self.window.resize(*WINDOW_SIZE)
        self.window.show()

    def wait(self, until: Callable[[], object] = lambda: True) -> None:
        """And a little longer, for thumbnails and plots."""
        editor = self.session.editor
        started = time.monotonic()
        last_busy = started
        while time.monotonic() < last_busy + SETTLING_SECONDS:
            QApplication.processEvents()
            time.sleep(0.01)
            if self.session.progress or not until():
                last_busy = time.monotonic()
            if editor.error or last_busy > started + TIMEOUT_SECONDS:
                raise SystemExit(editor.error or "the window did not settle")

    def open(self, folder: Path, photo_name: str, view: ViewKind) -> None:
        editor = self.session.editor
        self.session.open([folder])
        self.wait(lambda: editor.loaded_photo and not editor.jobs.pending)
        self.session.show_photo_in(photo_name, view)
        self.wait(lambda: editor.loaded_photo)

    def zoom_to(self, box: Floats) -> None:
        self.session.editor.look_at(box)
        self.wait()
        self._canvas.zoom(CLOSER, QPointF(self._canvas.rect().center()))
        self.wait()

    def press(self, key: str) -> None:
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)
        QTest.keySequence(self.window, QKeySequence(key))
        self.wait()

    def drag(
        self, start: Floats, end: Floats, button: Qt.MouseButton = LEFT, is_dropped: bool = True
    ) -> None:
        """With one point for both ends, this is a click."""
        QTest.mousePress(self._canvas, button, pos=self._on_canvas(start))
        for point in np.linspace(start, end, 4):
            QTest.mouseMove(self._canvas, self._on_canvas(point))
        if is_dropped:
            self.drop(end, button)

    def drop(self, point: Floats, button: Qt.MouseButton = LEFT) -> None:
        QTest.mouseRelease(self._canvas, button, pos=self._on_canvas(point))
        self.wait()

    def save(self, name: str, widget: QWidget | None = None) -> None:
        """Write a picture of the window, or of another widget."""
        self.wait()
        path = self._out / f"{name}.jpg"
        if not (widget or self.window).grab().save(str(path), quality=JPEG_QUALITY):
            raise SystemExit(f"{path}: cannot write")

    def add_frame(self, caption: str, seconds: float, pointer: Floats | None = None) -> None:
        """Add the window to the animation, under a caption, with a ring where the pointer is."""
        width = self.window.width()
        image = QImage(width, CAPTION_HEIGHT + self.window.height(), QImage.Format.Format_RGB32)
        image.fill(CAPTION_GROUND)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = self.window.font()
            font.setPixelSize(CAPTION_PIXEL_SIZE)
            painter.setFont(font)
            painter.setPen(Qt.GlobalColor.white)
            strip = QRect(0, 0, width, CAPTION_HEIGHT)
            painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, caption)
            painter.translate(0, CAPTION_HEIGHT)
            painter.drawPixmap(0, 0, self.window.grab())
            if pointer is not None:
                painter.setPen(POINTER_PEN)
                centre = self._canvas.mapTo(self.window, self._on_canvas(pointer))
                painter.drawEllipse(centre, POINTER_RADIUS, POINTER_RADIUS)
        frame = Image.fromqimage(image).convert("RGB")
        frame.thumbnail((ANIMATION_WIDTH, frame.height), Image.Resampling.LANCZOS)
        self._frames.append(frame)
        self._milliseconds.append(round(1000 * seconds))

    def save_animation(self, name: str) -> None:
        first, *others = self._frames
        first.save(
            self._out / f"{name}.webp",
            save_all=True,
            append_images=others,
            duration=self._milliseconds,
            loop=0,
            quality=ANIMATION_QUALITY,
            method=4,
        )

    def _on_canvas(self, point: Floats) -> QPoint:
        return QPointF(*self._canvas.viewport.to_screen(point)).toPoint()
