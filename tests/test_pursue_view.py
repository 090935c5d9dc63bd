"""The Pursue view, driven by its buttons and keys, over an oracle in place of the networks."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import scenery
import sighting_scenery
from hands import StandIns, choose
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QToolBar

from epviewer.geometry import annocells
from epviewer.scene.errors import UserError
from epviewer.ui.pursue import layers

LONG = 120_000  # milliseconds: the first step may have to compile


@pytest.fixture
def source(model):
    return scenery.Source(model)


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (640, 480), "grey").save(tmp_path / "<b>a.png")
    Image.new("RGB", (480, 640), "brown").save(tmp_path / "b.png")
    return tmp_path


@pytest.fixture
def user(new_user, source):
    user = new_user(models=StandIns(source))
    user.window.pace.setInterval(1)
    user.window.settings_bar.questions.setValue(20)
    yield user
    source.gate.set()


@pytest.fixture
def window(user):
    return user.window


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
        qtbot.waitUntil(lambda: window.pursue_view.position.text().startswith(shows), timeout=LONG)

    return reach


def test_an_opened_photo_plays_to_the_end_off_the_gui_thread(
    window, source, folder, press, reach, monkeypatch
):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(folder / "<b>a.png"), ""))
    window.commands["Open photo"].trigger()
    reach(10)
    assert threading.main_thread() not in source.threads
    assert not window.commands["Step"].isEnabled()
    assert not window.commands["Stop"].isEnabled()

    step, panes = window.playback.steps[-1], window.pursue_view.panes
    for row, card in enumerate(window.pursue_view.cards):
        assert card.title.text().startswith(f"Question {19 + row}:")
        assert np.array_equal(card.categories.bars.opts["width"], step.answers.categories[row])
        assert np.array_equal(card.scales.bars.opts["width"], step.answers.scales[row])
    assert len(panes.asking.layer("Annocells")) == 20 + 2  # the latest two have numbers
    assert len(panes.believing.layer("Sampled scene")) == 1 + len(step.belief.scenes[0].solids)
    best = panes.believing.layer("Detections")[-2].polygon().boundingRect().getCoords()
    assert best == pytest.approx(step.detections.boxes[0])

    for title, switch in panes.switches.items():
        before = window.pursue_view.grab().toImage()
        switch.click()
        canvas = panes.believing if title in ("Sampled scene", "Detections") else panes.asking
        assert canvas.layer(title) == []
        assert window.pursue_view.grab().toImage() != before


def test_stop_step_back_and_run(qtbot, window, source, folder, press, reach):
    window.pace.stop()
    window.open([folder / "b.png"])
    reach(0)
    press("Stop")
    for _ in range(3):
        press("Step")
    reach(3)
    qtbot.keyClick(window, Qt.Key.Key_Left)
    press("Back")
    assert window.pursue_view.position.text() == "Step 1: 2 of 20 questions"
    qtbot.keyClick(window, Qt.Key.Key_Right)
    assert window.pursue_view.position.text().startswith("Step 2:")
    window.pursue_view.timeline.setValue(0)
    assert not window.pursue_view.cards[0].isVisible()
    assert source.made == 4  # going back and forth worked nothing out again

    window.pace.start()
    press("Run")
    reach(10)


def test_a_step_that_arrives_after_stop_is_kept_but_not_shown(
    qtbot, window, source, folder, press, reach
):
    window.pace.stop()
    window.open([folder / "b.png"])
    reach(0)
    source.gate.clear()
    press("Step")
    press("Stop")
    source.gate.set()
    qtbot.waitUntil(lambda: len(window.playback.steps) == 2)
    assert window.pursue_view.position.text().startswith("Step 0:")


def test_changing_photo_mid_step_shows_no_late_result(qtbot, window, source, folder, reach):
    window.open([folder])
    window.commands["Pursue"].trigger()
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
    window.open([folder / "<b>a.png"])
    window.open([folder / "b.png"])
    reach(10)
    assert window.playback.photo.path.name == "b.png"


def test_a_dropped_file_that_is_no_photo_is_named_and_the_run_stays(user, window, folder, reach):
    user.drop(folder / "b.png")
    reach(10)
    (folder / "<i>notes.jpg").write_text("no photo")
    user.drop(folder / "<i>notes.jpg")
    assert "<i>notes.jpg: not an image" in user.banner
    assert window.banner.message.textFormat() == Qt.TextFormat.PlainText
    assert len(window.playback.shown) == 11
    assert not (folder / "labels.epv").exists()  # looking writes nothing


@pytest.mark.parametrize("error", [UserError("cannot download"), MemoryError("out of memory")])
def test_an_error_is_shown_in_words_and_run_tries_again(
    qtbot, window, source, folder, press, reach, error
):
    window.pace.stop()
    window.open([folder / "b.png"])
    reach(0)
    source.error = error
    window.pace.start()
    qtbot.waitUntil(window.banner.isVisible)
    assert str(error) in window.banner.message.text()
    press("Run")
    reach(10)
    assert not window.banner.isVisible()
    assert [step.number for step in window.playback.steps] == list(range(11))


def test_the_cnn_alone_has_detections_but_no_belief(qtbot, window, folder, reach):
    window.open([folder / "<b>a.png"])
    reach(10)
    choose(window.settings_bar.method, "CNN only")
    qtbot.waitUntil(lambda: "978 of 978" in window.pursue_view.position.text(), timeout=LONG)
    assert window.pursue_view.panes.asking.layer("Entropy") == []
    assert window.pursue_view.panes.believing.layer("Detections")


def test_a_saved_run_opens_again_exactly_with_no_network(
    new_user, window, folder, reach, monkeypatch
):
    window.open([folder / "b.png"])
    reach(10)
    window.commands["Save the run"].trigger()
    window.bench.say(None)
    picture = window.pursue_view.grab().toImage()

    later = new_user(folder / "b.png", models=StandIns()).window
    monkeypatch.setattr(QInputDialog, "getItem", lambda *a, **_: (a[3][0], True))
    later.commands["Open a saved run"].trigger()
    later.bench.fail(None)
    later.centralWidget().layout().activate()
    assert later.settings_bar.questions.value() == 20
    assert later.pursue_view.position.text() == "Step 10: 20 of 20 questions"
    assert later.pursue_view.grab().toImage() == picture
    for ours, theirs in zip(window.playback.steps, later.playback.steps, strict=True):
        assert np.array_equal(ours.belief.marginals, theirs.belief.marginals)
        assert ours.belief.scenes[0].solids == theirs.belief.scenes[0].solids


def test_a_saved_run_s_rule_does_not_pass_to_the_next_photo(window, folder, reach):
    window.open([folder])
    window.commands["Pursue"].trigger()
    reach(10)
    saved = window.playback.as_saved("b.png")
    window.playback.replay(replace(saved, settings={**saved.settings, "rule": "entropy"}))
    assert window.playback.settings.rule == "entropy"
    window.commands["Next photo"].trigger()
    reach(10)
    assert window.playback.settings.rule is None


def test_the_default_recipe_shows_places_support_and_what_is_off_the_table(
    new_user, folder, sighting_model, qtbot
):
    on_a_shelf = [sighting_scenery.BOTTLE, 0.05, 0.14, 0.08, 0.24, 0.99]
    things = np.vstack([on_a_shelf, sighting_scenery.laid(sighting_model.priors)])
    window = new_user(models=StandIns(sighting_scenery.Source(sighting_model, things))).window
    window.pace.setInterval(1)
    window.open([folder / "<b>a.png"])

    def captions():
        qtbot.waitUntil(
            lambda: window.playback.finished and not window.playback.playing, timeout=60_000
        )
        items = window.pursue_view.panes.believing.layer("Detections")
        return {item.childItems()[0].text(): item.toolTip() for item in items if item.childItems()}

    shown = captions()
    assert "done after" in window.pursue_view.position.text()
    (off,) = (caption for caption in shown if "off the table" in caption)
    assert shown.pop(off).startswith("Sighted in question")
    assert {caption.split()[0] for caption in shown} == set(sighting_model.priors.names)
    assert all("cm on the table" in tip for tip in shown.values())
    for method in ("Random questions", "Coarse to fine", "All questions", "CNN only"):
        choose(window.settings_bar.method, method)
        assert captions()
    choose(window.settings_bar.method, "Prior only")
    assert (captions(), window.playback.error) == ({}, None)


def test_closing_during_a_download_shows_progress_and_ends_the_thread(qtbot, new_user, folder):
    class Downloading(StandIns):
        def detector(self, report):
            while not threading.Event().wait(0.01):
                report("Downloading", 1, 4)

    window = new_user(models=Downloading()).window
    window.open([folder / "b.png"])
    qtbot.waitUntil(lambda: window.status.text() == "Downloading")
    assert window.progress.value() / window.progress.maximum() == 0.25
    window.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("job")]


def test_the_heat_map_is_hot_where_the_uncertain_cell_is():
    cell = annocells.FIRST_OF_LEVEL[3] + 4 * 29 + 20
    rows, columns = np.nonzero(layers.entropy_map(np.eye(1036)[cell]))
    assert (set(rows), set(columns)) == ({4, 5, 6, 7}, {20, 21, 22, 23})
