"""A user at the window: mouse and key events, at points given in the photo's pixels."""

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
from epviewer.ui.painting.viewport import WHEEL_NOTCH
from epviewer.ui.shell.window import MainWindow
from epviewer.util.errors import UserError
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.network_selection import NetworkSelection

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
    """Fill a new folder with three plain photos of 640 x 480, and return it."""
    (folder / "süd").mkdir(parents=True)
    for name, colour in {"a2.png": "grey", "a10.png": "brown", "süd/b.png": "olive"}.items():
        Image.new("RGB", (640, 480), colour).save(folder / name)
    return folder


def stored_records(path, record_type=Shape, **where):
    """The records in a project's file or folder, read by a connection of their own."""
    with Project.open(path / "labels.epv" if path.is_dir() else path) as project:
        return project.records(record_type, **where)


def choose_item(combo, text):
    combo.setCurrentText(text)
    assert combo.currentText() == text
    combo.activated.emit(combo.currentIndex())


def wait_until(condition, seconds=120):
    """Run the event loop until `condition()` is true, and fail if that takes too long."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.002)


def point(widget, position, kind=MOVE, button=NONE):
    """Send one mouse event, at a position in a widget."""
    QApplication.sendEvent(widget, _mouse_event(widget, position, kind, button, PLAIN))


def click(widget, position):
    for kind in (PRESS, RELEASE):
        point(widget, position, kind, LEFT)


def point_in_photo_view(photo_view, photo_point):
    """The position in a widget with a `viewport` of a point of its photo."""
    return QPointF(*photo_view.viewport.to_screen(np.array(photo_point, float)))


def pixels_of(widget):
    """What a widget shows, as RGB of shape (height, width, 3)."""
    image = widget.grab().toImage()
    bgra = np.array(image.constBits()).reshape(image.height(), image.width(), 4)
    return bgra[..., 2::-1].astype(int)


def _mouse_event(widget, position, kind, button, modifiers):
    changed_button = NONE if kind is MOVE else button
    held_buttons = NONE if kind is RELEASE else button
    global_position = widget.mapToGlobal(position)
    return QMouseEvent(kind, position, global_position, changed_button, held_buttons, modifiers)


class InlineWorker:
    """In place of the worker process: the calling thread does the work."""

    def call(self, function, *arguments):
        return function(*arguments)

    call_for_handle = call


class FakeModels:
    """In place of a `ModelLoader`. `detector` may be a dict with one for each recipe."""

    recipe = Recipe.DEFAULT
    device = DeviceChoice.AUTO
    worker = InlineWorker()

    def __init__(self, detector=None, segmenter=None):
        self._detector = detector
        self._segmenter = segmenter
        self.asked_for = []  # the recipe and the device of each call of `load_detector`
        self.embedded = []  # the names of the files whose embeddings were to be kept
        self.folders = {}
        self.networks = NetworkSelection()
        if detector and not isinstance(detector, dict):
            self.recipe = detector.recipe

    def load_detector(self, on_progress, recipe=None, device=None, options=None):
        self.asked_for.append((recipe, device))
        if not self._detector:
            raise UserError("cannot download the detector")
        return self._detector[recipe] if isinstance(self._detector, dict) else self._detector

    def load_segmenter(self, on_progress):
        if not self._segmenter:
            raise UserError("cannot download the segmenter")
        return self._segmenter

    def keep_embedding(self, file, on_progress):
        self.embedded.append(file.name)

    use_model = ModelLoader.use_model

    def stop_hanging_function(self):
        pass

    def close(self):
        pass


class GuiDriver:
    """Opens a main window and works it as a user would. Its mouse is on the Label view's canvas."""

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
        """Wait until the photo is loaded, and no job for labelling is pending."""
        editor = self.editor
        session = self.session
        job_owners = (
            editor,
            session.plane_estimator,
            session.drafter,
            session.tools.segment,
            session.transfers,
            session.many_photos,
        )

        def is_idle():
            is_loading = editor.photo_name and not (editor.loaded_photo or editor.error)
            return not (is_loading or any(owner.jobs.pending for owner in job_owners))

        wait_until(is_idle)
        QApplication.processEvents()

    def keys(self, *keys):
        """Activate the window, and press each key in turn."""
        if not self.window.isActiveWindow():
            self.window.activateWindow()
            wait_until(self.window.isActiveWindow)
        for key in keys:
            QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(key))
            self.wait()

    def type_in(self, field, text):
        """Replace a field's text, and press Return."""
        self.keys()
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        self.keys("Return")

    def command(self, title):
        """Run the action called `title`, which must be enabled."""
        action = self.window.action_registry[title]
        assert action.isEnabled()
        action.trigger()
        self.wait()

    def mouse(self, kind, photo_point, button=LEFT, modifiers=PLAIN, after=20):
        """Send one mouse event, stamped `after` milliseconds later than the last."""
        self.clock += after
        position = point_in_photo_view(self.canvas, photo_point)
        event = _mouse_event(self.canvas, position, kind, button, modifiers)
        event.setTimestamp(self.clock)
        QApplication.sendEvent(self.canvas, event)

    def click(self, *photo_points, first=PRESS, **options):
        for photo_point in photo_points:
            self.mouse(first, photo_point, **options)
            self.mouse(RELEASE, photo_point, **options)

    def double_click(self, photo_point):
        self.click(photo_point)
        self.click(photo_point, first=DOUBLE)

    def drag(self, *photo_points, drop=True, **options):
        self.mouse(PRESS, photo_points[0], **options)
        for photo_point in photo_points[1:]:
            self.mouse(MOVE, photo_point, **options)
        if drop:
            self.mouse(RELEASE, photo_points[-1], **options)

    def hover(self, photo_point):
        self.mouse(MOVE, photo_point, NONE)

    def wheel(self, photo_point, notches):
        position = point_in_photo_view(self.canvas, photo_point)
        angle = QPoint(0, WHEEL_NOTCH * notches)
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(position, position, QPoint(), angle, NONE, PLAIN, phase, False)
        QApplication.sendEvent(self.canvas, event)

    def drop(self, *paths):
        """Drop files on the window."""
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(path) for path in paths])
        self.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, LEFT, PLAIN))
        self.wait()

    def polygon(self, *photo_points):
        self.keys("P")
        self.click(*photo_points)
        self.keys("Return")

    def box(self, x0, y0, x1, y1):
        self.keys("B")
        self.drag((x0, y0), (x1, y1))

    def colour_at(self, photo_point):
        """The red, green and blue that the canvas shows at a point of the photo."""
        position = self.canvas.viewport.to_screen(np.array(photo_point))
        x, y = position * self.canvas.devicePixelRatioF()
        return np.array(self.canvas.grab().toImage().pixelColor(int(x), int(y)).getRgb()[:3])
