"""The window, driven by its buttons and keys, over an oracle in place of the networks."""

import subprocess
import sys
import threading

import numpy as np
import pytest
import scenery
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QToolBar

from epviewer.geometry import annocells
from epviewer.inference.particles import Effort
from epviewer.pursuit.loop import Pursuit
from epviewer.scene.errors import UserError
from epviewer.ui import layers
from epviewer.ui.window import Window

LONG = 120_000  # milliseconds: the first step may have to compile


class Source:
    """Gives steps only while `gate` is open, and fails once if it is given an `error`."""

    def __init__(self, model):
        self.model, self.names = scenery.trusting(model), model.priors.names
        self.gate, self.error, self.threads, self.made = threading.Event(), None, set(), 0
        self.gate.set()

    def steps(self, photo, settings):
        oracle = scenery.oracle(*scenery.true_objects(self.model.priors))
        for step in Pursuit(self.model, oracle, photo.frame, settings, Effort(particles=6)).steps():
            self.gate.wait()
            self.threads.add(threading.current_thread())
            self.made += 1
            if error := self.error:
                self.error = None
                raise error
            yield step


@pytest.fixture
def source(model):
    return Source(model)


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (640, 480), "grey").save(tmp_path / "<b>a.png")
    Image.new("RGB", (480, 640), "brown").save(tmp_path / "b.png")
    return tmp_path


@pytest.fixture
def window(qtbot, source):
    window = Window(lambda report: source)
    window.pace.setInterval(1)
    window.settings_bar.questions.setValue(20)
    with qtbot.waitActive(window):
        window.show()
    yield window
    source.gate.set()
    window.close()


@pytest.fixture
def press(qtbot, window):
    def press(title):
        button = window.findChild(QToolBar).widgetForAction(window.commands[title])
        assert button.isEnabled()
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    return press


@pytest.fixture
def reach(qtbot, window):
    def reach(number):
        shows = f"Step {number}:"
        qtbot.waitUntil(lambda: window.view.position.text().startswith(shows), timeout=LONG)

    return reach


def test_an_opened_photo_plays_to_the_end_off_the_gui_thread(
    window, source, folder, press, reach, monkeypatch
):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(folder / "<b>a.png"), ""))
    press("Open photo")
    reach(10)
    assert threading.main_thread() not in source.threads
    assert not window.commands["Step"].isEnabled()
    assert not window.commands["Stop"].isEnabled()

    step, panes = window.playback.steps[-1], window.view.panes
    for row, card in enumerate(window.view.cards):
        assert card.title.text().startswith(f"Question {19 + row}:")
        assert np.array_equal(card.categories.bars.opts["width"], step.answers.categories[row])
        assert np.array_equal(card.scales.bars.opts["width"], step.answers.scales[row])
    assert len(panes.asking.layer("Annocells")) == 20 + 2  # the latest two have numbers
    assert len(panes.believing.layer("Sampled scene")) == 1 + len(step.belief.scenes[0].solids)
    best = panes.believing.layer("Detections")[-2].polygon().boundingRect().getCoords()
    assert best == pytest.approx(step.detections.boxes[0])

    for title, switch in panes.switches.items():
        before = window.view.grab().toImage()
        switch.click()
        canvas = panes.believing if title in ("Sampled scene", "Detections") else panes.asking
        assert canvas.layer(title) == []
        assert window.view.grab().toImage() != before


def test_stop_step_back_and_run(qtbot, window, source, folder, press, reach):
    window.pace.stop()
    window.playback.open(folder / "b.png")
    reach(0)
    press("Stop")
    for _ in range(3):
        press("Step")
    reach(3)
    qtbot.keyClick(window, Qt.Key.Key_Left)
    press("Back")
    assert window.view.position.text() == "Step 1: 2 of 20 questions"
    qtbot.keyClick(window, Qt.Key.Key_Right)
    assert window.view.position.text().startswith("Step 2:")
    window.view.timeline.setValue(0)
    assert not window.view.cards[0].isVisible()
    assert source.made == 4  # going back and forth worked nothing out again

    window.pace.start()
    press("Run")
    reach(10)


def test_a_step_that_arrives_after_stop_is_kept_but_not_shown(
    qtbot, window, source, folder, press, reach
):
    window.pace.stop()
    window.playback.open(folder / "b.png")
    reach(0)
    source.gate.clear()
    press("Step")
    press("Stop")
    source.gate.set()
    qtbot.waitUntil(lambda: len(window.playback.steps) == 2)
    assert window.view.position.text().startswith("Step 0:")


def test_changing_photo_mid_step_shows_no_late_result(qtbot, window, source, folder, reach):
    window.playback.open(folder)
    reach(10)
    window.settings_bar.questions.setValue(22)
    source.gate.clear()
    qtbot.keyClick(window, Qt.Key.Key_D)
    source.gate.set()
    reach(11)
    assert window.windowTitle().startswith("b.png (2 of 2")
    assert [step.number for step in window.playback.steps] == list(range(12))
    assert all(step.detections.boxes[:, 2].max() <= 480.01 for step in window.playback.steps)


def test_a_photo_opened_while_another_is_still_being_read_wins(window, source, folder, reach):
    window.playback.open(folder / "<b>a.png")
    window.playback.open(folder / "b.png")
    reach(10)
    assert window.playback.photo.path.name == "b.png"


def test_a_dropped_file_that_is_no_photo_is_named_and_the_run_stays(qtbot, window, folder, reach):
    window.playback.open(folder / "b.png")
    reach(10)
    (folder / "<i>notes.jpg").write_text("no photo")
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(folder / "<i>notes.jpg")])
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, files, *keys))
    qtbot.waitUntil(window.alert.isVisible)
    assert "<i>notes.jpg: not an image" in window.alert.text()
    assert window.alert.textFormat() == Qt.TextFormat.PlainText
    assert len(window.playback.shown) == 11


@pytest.mark.parametrize("error", [UserError("cannot download"), MemoryError("out of memory")])
def test_an_error_is_shown_in_words_and_run_tries_again(
    qtbot, window, source, folder, press, reach, error
):
    window.pace.stop()
    window.playback.open(folder / "b.png")
    reach(0)
    source.error = error
    window.pace.start()
    qtbot.waitUntil(window.alert.isVisible)
    assert str(error) in window.alert.text()
    press("Run")
    reach(10)
    assert not window.alert.isVisible()
    assert [step.number for step in window.playback.steps] == list(range(11))


def test_the_cnn_alone_has_detections_but_no_belief(qtbot, window, folder, reach):
    window.playback.open(folder / "<b>a.png")
    reach(10)
    window.settings_bar.method.setCurrentText("CNN only")
    qtbot.waitUntil(lambda: "978 of 978" in window.view.position.text(), timeout=LONG)
    assert window.view.panes.asking.layer("Entropy") == []
    assert window.view.panes.believing.layer("Detections")


def test_closing_during_a_download_shows_progress_and_ends_the_thread(qtbot, folder):
    def endless_download(report):
        while not threading.Event().wait(0.01):
            report("Downloading", 1, 4)

    window = Window(endless_download)
    window.show()
    window.playback.open(folder)
    qtbot.waitUntil(lambda: window.status.text() == "Downloading")
    assert window.progress.value() / window.progress.maximum() == 0.25
    window.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("job")]


def test_the_heat_map_is_hot_where_the_uncertain_cell_is():
    cell = annocells.FIRST_OF_LEVEL[3] + 4 * 29 + 20
    rows, columns = np.nonzero(layers.entropy_map(np.eye(1036)[cell]))
    assert (set(rows), set(columns)) == ({4, 5, 6, 7}, {20, 21, 22, 23})


def test_the_window_and_the_command_line_start_without_torch_or_numba():
    script = (
        "import sys, epviewer.cli.main, epviewer.ui.app; print({'torch', 'numba'} & {*sys.modules})"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_with_no_display_the_window_says_what_to_use(epviewer, folder, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    code, (line,) = epviewer(folder)
    assert code == 1
    assert "epviewer detect" in line
