"""A user at the window: mouse and key events, at places given in the photo's pixels."""

import time

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from epviewer.pursuit.settings import DeviceChoice, Recipe
from epviewer.records.labels import Shape
from epviewer.store.project import Project
from epviewer.ui.shell.window import MainWindow
from epviewer.util.errors import UserError
from epviewer.workspace.background.model_loader import ModelLoader

LEFT = Qt.MouseButton.LeftButton
RIGHT = Qt.MouseButton.RightButton
NONE = Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
PRESS = QEvent.Type.MouseButtonPress
RELEASE = QEvent.Type.MouseButtonRelease
DOUBLE = QEvent.Type.MouseButtonDblClick
MOVE = QEvent.Type.MouseMove


def photo_folder(folder):
    (folder / "süd").mkdir(parents=True)
    for name, colour in {"a2.png": "grey", "a10.png": "brown", "süd/b.png": "olive"}.items():
        Image.new("RGB", (640, 480), colour).save(folder / name)
    return folder


def stored_records(path, kind=Shape, **where):
    """What the file has, read by a connection of its own."""
    with Project.open(path / "labels.epv" if path.is_dir() else path) as project:
        return project.records(kind, **where)


def choose_item(combo, text):
    combo.setCurrentText(text)
    assert combo.currentText() == text
    combo.activated.emit(combo.currentIndex())


def wait_until(holds, seconds=120):
    end = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < end
        QApplication.processEvents()
        time.sleep(0.002)


def point(widget, place, kind=MOVE, button=NONE):
    """One mouse event, at a place in a widget."""
    held = NONE if kind is RELEASE else button
    changed = NONE if kind is MOVE else button
    event = QMouseEvent(kind, place, widget.mapToGlobal(place), changed, held, PLAIN)
    QApplication.sendEvent(widget, event)


def click(widget, place):
    for kind in (PRESS, RELEASE):
        point(widget, place, kind, LEFT)


def point_in_photo_view(stage, pixels):
    return QPointF(*stage.viewport.to_screen(np.array(pixels, float)))


def pixels_of(widget):
    image = widget.grab().toImage()
    rows = np.array(image.constBits()).reshape(image.height(), image.width(), 4)
    return rows[..., 2::-1].astype(int)


class InlineWorker:
    """In place of the worker: the calling thread does the work."""

    def call(self, function, *arguments):
        return function(*arguments)

    call_for_handle = call


class FakeModels:
    """In place of the networks. There may be a detector for each recipe."""

    recipe = Recipe.DEFAULT
    device = DeviceChoice.AUTO
    worker = InlineWorker()

    def __init__(self, detector=None, segmenter=None):
        self._detector = detector
        self._segmenter = segmenter
        self.asked_for = []
        self.folders = {}
        if detector and not isinstance(detector, dict):
            self.recipe = detector.recipe

    def load_detector(self, report, recipe=None, device=None):
        self.asked_for.append((recipe, device))
        if not self._detector:
            raise UserError("cannot download the detector")
        return self._detector[recipe] if isinstance(self._detector, dict) else self._detector

    use_model = ModelLoader.use_model

    def close(self):
        pass

    def load_segmenter(self, report):
        if not self._segmenter:
            raise UserError("cannot download the segmenter")
        return self._segmenter


class GuiDriver:
    def __init__(self, *paths, models=None):
        self.window = MainWindow(models or FakeModels())
        self.window.resize(1366, 768)
        self.window.show()
        self.session = self.window.session
        self.editor = self.window.editor
        self.view = self.window.label_view
        self.canvas = self.window.label_view.canvas
        self.clock = 0  # milliseconds, as events carry them
        if paths:
            self.window.open(paths)
        self.wait()

    @property
    def shapes(self):
        return self.editor.photo_labels.shapes

    @property
    def banner(self):
        return self.window.banner.message.text() if self.window.banner.isVisible() else ""

    @property
    def status(self):
        return self.window.status_label.text()

    def wait(self):
        """Until the photo is there, and nothing is being worked out for labelling."""
        editor = self.editor
        session = self.session
        parts = (
            editor,
            session.plane_estimator,
            session.suggester,
            session.tools.segment,
            session.transfers,
        )

        def idle():
            loading = editor.photo_name and not (editor.loaded_photo or editor.error)
            return not (loading or any(part.jobs.pending for part in parts))

        wait_until(idle)
        QApplication.processEvents()

    def keys(self, *keys):
        if not self.window.isActiveWindow():
            self.window.activateWindow()
            wait_until(self.window.isActiveWindow)
        for key in keys:
            QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(key))
            self.wait()

    def type_in(self, field, text):
        self.keys()
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        self.keys("Return")

    def command(self, title):
        assert self.window.commands[title].isEnabled()
        self.window.commands[title].trigger()
        self.wait()

    def mouse(self, kind, at, button=LEFT, modifiers=PLAIN, after=20):
        self.clock += after
        place = QPointF(*self.canvas.viewport.to_screen(np.array(at, float)))
        changed = NONE if kind is MOVE else button
        held = NONE if kind is RELEASE else button
        event = QMouseEvent(kind, place, self.canvas.mapToGlobal(place), changed, held, modifiers)
        event.setTimestamp(self.clock)
        QApplication.sendEvent(self.canvas, event)

    def click(self, *places, first=PRESS, **how):
        for at in places:
            self.mouse(first, at, **how)
            self.mouse(RELEASE, at, **how)

    def double_click(self, at):
        self.click(at)
        self.click(at, first=DOUBLE)

    def drag(self, *places, drop=True, **how):
        self.mouse(PRESS, places[0], **how)
        for at in places[1:]:
            self.mouse(MOVE, at, **how)
        if drop:
            self.mouse(RELEASE, places[-1], **how)

    def hover(self, at):
        self.mouse(MOVE, at, NONE)

    def wheel(self, at, notches):
        place = QPointF(*self.canvas.viewport.to_screen(np.array(at)))
        turn = QPoint(0, 120 * notches)
        phase = Qt.ScrollPhase.NoScrollPhase
        QApplication.sendEvent(
            self.canvas, QWheelEvent(place, place, QPoint(), turn, NONE, PLAIN, phase, False)
        )

    def drop(self, *paths):
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(path) for path in paths])
        self.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, LEFT, PLAIN))
        self.wait()

    def polygon(self, *places):
        self.keys("P")
        self.click(*places)
        self.keys("Return")

    def box(self, x0, y0, x1, y1):
        self.keys("B")
        self.drag((x0, y0), (x1, y1))

    def colour_at(self, at):
        x, y = self.canvas.viewport.to_screen(np.array(at)) * self.canvas.devicePixelRatioF()
        return np.array(self.canvas.grab().toImage().pixelColor(int(x), int(y)).getRgb()[:3])
