"""Choosing networks and labels in the window. The networks are functions."""

import logging
import os
import sys
import threading
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from epviewer.pursuit.default import detector
from epviewer.pursuit.model_networks import read_model_networks
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.network_choice import DETR, NO_OPTIONS, OWL, DetectorOptions
from epviewer.services.suggesting import finding
from epviewer.training.default import selection
from epviewer.ui.shell.networks_dialog import NetworksDialog
from epviewer.workspace.background import model_loader
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.label import drafter
from epviewer.workspace.pursue import playback
from epviewer.workspace.pursue.runs import RunSetup
from tests.support import function_networks as functions
from tests.support.gui_driver import FakeModels, InlineWorker, choose_item, wait_until

BY_COLOUR = functions.name_of(functions.by_colour)


class InlineModels(ModelLoader):
    """Loads real models, but without a process for them."""

    def __init__(self, networks=(), find=()):
        super().__init__(device="cpu", options=DetectorOptions.parse(networks, find))
        self.worker = InlineWorker()

    def close(self):
        pass


@pytest.fixture(autouse=True)
def fresh_worker_state(monkeypatch):
    monkeypatch.setattr(model_loader, "_cached_detectors", {})
    monkeypatch.setattr(model_loader, "_logged_warnings", [])


@pytest.fixture(autouse=True)
def no_segmenter(monkeypatch):
    """Suggestions, and the runs of a new window, are of boxes only."""
    boxes_only = partial(PursuitSettings, boxes_only=True)
    for module in (drafter, finding):
        monkeypatch.setattr(module, "DRAFTING_SETTINGS", boxes_only())
    monkeypatch.setattr(playback, "RunSetup", partial(RunSetup, settings=boxes_only()))


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """A folder with one photo. Modules may be written beside it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    functions.write_photo(tmp_path / "photos/a.png")
    yield tmp_path / "photos"
    sys.modules.pop("own", None)


def open_dialog(user):
    user.keys("Ctrl+K")
    (dialog,) = [one for one in user.window.findChildren(NetworksDialog) if one.isVisible()]
    return dialog


def choose(user, network, words=()):
    """Tick only this network, which is typed, and these of the listed words."""
    dialog = open_dialog(user)
    for item in (*dialog.networks.items.values(), *dialog.words.items.values()):
        is_wanted = item.text() in words
        item.setCheckState(Qt.CheckState.Checked if is_wanted else Qt.CheckState.Unchecked)
    QTest.keyClicks(dialog.networks.field, network)
    QTest.keyClick(dialog.networks.field, Qt.Key.Key_Return)
    assert not dialog.isVisible()


def settle(user):
    session = user.session
    queues = (session.runs.jobs, session.run_archive.jobs, session.evaluation.jobs)
    wait_until(lambda: not (session.playback.is_playing or any(jobs.pending for jobs in queues)))


def pursue(user):
    user.window.playback_timer.setInterval(1)
    user.window.settings_bar.questions.setValue(2)
    user.keys("Ctrl+2")
    settle(user)
    return user.session.playback.current_run


def notes(user):
    strip = user.window.note_strip
    return strip.message.text().splitlines() if strip.isVisible() else []


def test_the_dialog_offers_the_projects_other_labels_and_refuses_a_bad_choice(user):
    user.type_in(user.view.panel.new_label, "candle")
    dialog = open_dialog(user)
    assert (dialog.networks.ticked, list(dialog.words.items)) == ([DETR, OWL], ["candle"])
    dialog.networks.field.setText("no such thing")
    dialog.accept()
    assert "no such folder" in dialog.message.text()
    dialog.networks.field.clear()
    dialog.words.field.setText("a, b, c, d, e")
    dialog.accept()
    assert "only 4 more" in dialog.message.text()
    assert (dialog.isVisible(), user.session.networks.options) == (True, NO_OPTIONS)
    dialog.words.set_ticked("e", False)
    dialog.accept()
    assert user.session.networks.options == DetectorOptions(find=tuple("abcd"))


@pytest.mark.slow
def test_suggest_drafts_a_label_of_the_project_and_each_note_is_said_once(
    new_user, photos, monkeypatch
):
    def choose_device(_):
        logging.getLogger("epviewer.networks.runtime.devices").warning("cuda does not work")
        return "cpu"

    monkeypatch.setattr(detector, "choose_device", choose_device)
    user = new_user(photos, models=InlineModels())
    user.type_in(user.view.panel.new_label, "Candle")
    choose(user, BY_COLOUR, ["Candle"])
    user.keys("G")
    drafts = {shape.label: shape.box for shape in user.session.suggester.drafts}
    assert drafts.keys() == {"plate", "glass", "Candle"}
    assert drafts["Candle"] == pytest.approx(functions.BOXES["candle"], abs=6)
    device_note, calibration_note = notes(user)
    assert (device_note, BY_COLOUR in calibration_note) == ("Note: cuda does not work", True)
    user.window.note_strip.dismiss_button.click()
    user.keys("G")
    assert notes(user) == []


@pytest.mark.slow
def test_runs_with_different_categories_branch_and_compare(new_user, photos):
    user = new_user(photos, models=InlineModels(BY_COLOUR, "candle"))
    session = user.session
    with_candle = pursue(user)
    choose(user, BY_COLOUR)
    settle(user)
    without = session.playback.current_run
    assert (with_candle.category_names[4:], without.category_names[4:]) == (["candle"], [])
    assert with_candle.title == without.title.replace(BY_COLOUR, f"{BY_COLOUR}, finding candle")

    session.playback.select_run(with_candle)
    session.playback.seek(0)
    session.inspector.ask(0)
    settle(user)
    branch = session.playback.current_run
    assert (user.banner, branch.parent) == ("", with_candle)
    assert 4 in branch.steps[-1].detections.categories

    session.playback.select_run(without)
    user.keys("Ctrl+3")
    comparison = session.comparison
    comparison.set_sources([PursuitMethod.EP, with_candle])
    settle(user)
    (line,) = comparison.describe_differences(comparison.disagreements)
    assert line.startswith("Added candle")
    assert "candle" in user.window.compare_view.categories


@pytest.mark.slow
def test_a_saved_run_replays_but_imports_its_function_only_once_that_is_chosen(new_user, photos):
    mark = functions.write_telltale_module(photos.parent, "own")
    maker = new_user(photos, models=InlineModels("own:find", "candle"))
    title = pursue(maker).title
    maker.keys("Ctrl+S")
    settle(maker)
    maker.window.close()
    mark.unlink()
    del sys.modules["own"]
    model_loader._cached_detectors.clear()

    user = new_user(photos, models=InlineModels())
    session = user.session
    user.keys("Ctrl+2")
    settle(user)
    saved = session.playback.current_run
    assert (saved.title, saved.category_names[4:], user.banner) == (title, ["candle"], "")
    assert saved.detector_info.network_names == ("own:find",)
    assert session.playback.setup.options == NO_OPTIONS  # which new runs and trainings get
    dialog = open_dialog(user)
    assert "own:find" not in dialog.networks.items
    dialog.reject()

    def take_part():
        session.playback.select_run(saved)
        session.playback.seek(0)
        session.inspector.ask(0)
        settle(user)

    take_part()
    assert "own:find, which a project never loads" in user.banner
    user.keys("Ctrl+3")
    session.comparison.set_sources([saved, PursuitMethod.RANDOM])
    settle(user)
    assert "own:find, which a project never loads" in user.banner
    assert not mark.exists()

    user.keys("Ctrl+2")
    choose(user, "own:find")
    settle(user)
    take_part()
    assert (user.banner, len(session.playback.steps), mark.exists()) == ("", 2, True)


@pytest.mark.slow
def test_a_failing_function_is_one_line_and_is_read_again_once_it_is_mended(new_user, photos):
    module = photos.parent / "own.py"
    user = new_user(photos, models=InlineModels("own:find"))
    for second, (function, reason) in enumerate(
        [("raises", "RuntimeError: no weights at all"), ("gives_nonsense", "it gave a score of 90")]
    ):
        module.write_text(f"from {functions.__name__} import {function} as find\n")
        os.utime(module, (second, second))
        user.keys("G")
        assert user.banner.startswith(f"network own:find: {reason}")
    module.write_text(f"from {functions.__name__} import by_colour as find\n")
    user.keys("G")
    assert (user.banner, len(user.session.suggester.drafts)) == ("", 2)


@pytest.mark.slow
def test_a_function_that_kills_the_worker_is_named_and_the_next_one_works(new_user, photos):
    killer = functions.name_of(functions.kills_its_process)
    user = new_user(photos, models=ModelLoader(device="cpu", options=DetectorOptions.parse(killer)))
    pursue(user)
    assert user.banner.startswith(f"network {killer}: the process that was running it has stopped")
    choose(user, BY_COLOUR)
    settle(user)
    assert (user.banner, user.session.playback.current_run.is_finished) == ("", True)


@pytest.mark.parametrize("key", ["G", "Ctrl+2"])
def test_preparing_can_be_cancelled(new_user, folder, key):
    stopped = threading.Event()

    class Preparing(FakeModels):
        def load_detector(self, on_progress, *_):
            try:
                while not stopped.wait(0.01):
                    on_progress("Preparing", 0, 0)
            finally:
                stopped.set()

    user = new_user(folder, models=Preparing())
    button = user.window.cancel_button
    user.keys()
    assert not button.isVisible()
    QTest.keySequence(user.window, key)
    wait_until(lambda: user.status.startswith("Preparing"))
    button.click()
    wait_until(stopped.is_set, seconds=10)
    settle(user)
    assert (user.status.split(".")[0], user.banner, button.isVisible()) == ("Cancelled", "", False)


@pytest.mark.slow
def test_the_dissertations_recipe_keeps_its_own_networks(inspector):
    options = DetectorOptions(find=("candle",))
    inspector.session.choose_networks(options)
    inspector.pursue(2)
    choose_item(inspector.bar.recipe, "Dissertation")
    inspector.settle()
    assert inspector.playback.current_run.setup.options == NO_OPTIONS
    assert not inspector.session.can_choose_networks
    choose_item(inspector.bar.recipe, "Default recipe")
    assert inspector.playback.current_run.setup.options == options


@pytest.mark.slow
def test_evaluating_and_training_use_the_choice(new_user, epviewer, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "EXTRA_CELLS", {})
    labels = functions.write_labelled_photos(tmp_path / "photos", 2)
    assert epviewer("import", labels.parent, labels)[0] == 0
    user = new_user(labels.parent, models=InlineModels(BY_COLOUR, "candle"))
    session = user.session
    session.evaluation.cache_folder = tmp_path / "cache"
    user.window.settings_bar.questions.setValue(2)
    user.keys("Ctrl+4", "R")
    settle(user)
    wanted = {"run": "ep", "measure": "box", "category": "candle"}
    rows = session.evaluation.status.tables["summary"]
    assert [row["ap"] for row in rows if wanted.items() <= row.items()] == [1]

    user.keys("Ctrl+5", "Ctrl+R")
    wait_until(lambda: not session.model_manager.training_jobs.pending)
    assert user.banner == ""
    model = session.model_manager.active_folder(session.playback.setup.recipe)
    assert read_model_networks(model) == (BY_COLOUR,)
    assert read_model_priors(model).category_names[4:] == ["candle"]


@pytest.mark.slow
def test_cancel_ends_a_function_that_hangs(new_user, photos, monkeypatch):
    monkeypatch.setattr(model_loader, "HANGING_SECONDS", 0.1)
    options = DetectorOptions.parse(functions.name_of(functions.hangs))
    user = new_user(photos / "a.png", models=ModelLoader(device="cpu", options=options))
    wait_until(lambda: (photos.parent / "hanging").exists() and user.session.can_cancel, 300)
    user.window.cancel_button.click()
    finished = []
    user.session.runs.jobs.submit(lambda _: "next job", finished.append)
    wait_until(lambda: finished)
    assert (finished, user.banner) == (["next job"], "")
