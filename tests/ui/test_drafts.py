"""Drafting in the background, while the user goes on working."""

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from epviewer.records.labels import PlaneAnnotation
from epviewer.records.project import Drafting
from epviewer.store.edits import RecordChange
from epviewer.workspace.label import shape_edits
from tests.support import outlined_run as run
from tests.support.drafting import (
    SHOWN,
    STORED,
    DraftingDetector,
    draft_project,
    labels_of,
)
from tests.support.gui_driver import RELEASE, FakeModels, stored_records, wait_until

Button = QMessageBox.StandardButton
FIRST = "a2.png"
SECOND = "a10.png"


@pytest.fixture(autouse=True)
def no_plane_fits(monkeypatch):
    """They take most of the time, and are tested with the table."""
    monkeypatch.setattr("epviewer.services.plane_marks.PlaneMarks.solve", lambda _: "not fitted")


@pytest.fixture
def fake():
    return DraftingDetector()


@pytest.fixture
def models(fake):
    return FakeModels(fake)


@pytest.fixture
def user(new_user, folder, fake, models):
    yield new_user(folder, models=models)
    fake.gate.set()


def trigger(user, *titles):
    """Without waiting for the drafter, as the driver would."""
    for title in titles:
        user.window.action_registry[title].trigger()


def begin_drafting(user, fake, title="Suggest"):
    fake.gate.clear()
    trigger(user, title)
    wait_until(lambda: fake.begun)


def let_drafts_arrive(user, fake):
    fake.gate.set()
    user.wait()


def draw_box(user, box):
    trigger(user, "Box")
    user.drag(*np.reshape(box, (2, 2)))


def test_the_next_photos_are_drafted_and_embedded_once_it_is_turned_on(
    user, new_user, folder, fake, models
):
    assert fake.begun == []
    user.keys("Shift+G")
    assert fake.begun == models.embedded == [FIRST, SECOND, "b.png"]
    assert (user.editor.photo_name, user.editor.selected_ids) == (FIRST, set())
    user.keys("D", "Ctrl+Z")
    assert (user.editor.photo_name, labels_of(user.shapes)) == (SECOND, SHOWN)

    later = FakeModels(fake)
    new_user(folder, models=later)
    assert (len(fake.begun), later.embedded) == (3, models.embedded)


def test_the_first_download_for_drafting_ahead_has_a_bar_and_can_be_cancelled(
    user, fake, models, monkeypatch
):
    def download(file, on_progress):
        while not fake.gate.wait(0.01):
            on_progress("Downloading the networks", 1, 4)

    monkeypatch.setattr(models, "keep_embedding", download)
    window = user.window
    fake.gate.clear()
    trigger(user, "Draft ahead")
    wait_until(window.progress_bar.isVisible)
    assert user.status.startswith("Downloading the networks")
    assert "some minutes" in user.status
    assert window.progress_bar.value() == window.progress_bar.maximum() / 4

    window.cancel_button.click()
    assert not user.session.drafter.jobs.pending
    assert not window.action_registry["Draft ahead"].isChecked()


def test_accepting_waits_for_the_drafts_and_the_last_photo_points_to_the_export(user, fake):
    begin_drafting(user, fake, "Draft ahead")
    assert not user.window.progress_bar.isVisible()
    trigger(user, "Accept and go on")
    assert (user.editor.photo_name, "on their way" in user.status) == (FIRST, True)

    let_drafts_arrive(user, fake)
    model = user.view.photos.model
    assert f"\n{len(SHOWN)} drafts" in model.data(model.index(0))
    user.keys("Shift+W", "Shift+W")
    assert "exports" not in user.status
    user.keys("Shift+W")
    assert "that was the last" in user.status


def test_what_arrives_leaves_undo_the_selection_and_a_drag_alone(user, folder, fake):
    user.box(10, 10, 90, 90)
    user.keys("V")
    begin_drafting(user, fake)
    user.drag((50, 50), (60, 60), drop=False)
    let_drafts_arrive(user, fake)
    assert len(user.shapes) == 1
    user.mouse(RELEASE, (60, 60))
    assert user.editor.selected_shapes == [user.shapes[0]]
    assert labels_of(user.shapes[1:]) == SHOWN

    user.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (user.banner, labels_of(stored_records(folder))) == ("", STORED)


def test_redo_outlasts_drafts_and_overwrites_a_drafted_plane(user, folder):
    user.editor.commit("Mark", [RecordChange(None, PlaneAnnotation(FIRST))])
    user.keys("Ctrl+Z", "G")
    assert user.editor.photo_labels.plane.draft
    user.keys("Ctrl+Shift+Z")
    assert (user.banner, user.editor.photo_labels.plane.draft) == ("", False)


def test_redoing_done_takes_away_the_drafts_that_came_meanwhile(user, folder):
    user.box(10, 10, 90, 90)
    user.keys("W", "Ctrl+Z", "G")
    drafted = stored_records(folder)
    assert len(drafted) == 1 + len(STORED)
    user.keys("Ctrl+Shift+Z")
    assert (user.banner, user.editor.photo_labels.entry.done) == ("", True)
    assert [shape.draft for shape in stored_records(folder)] == [False]
    assert user.editor.photo_labels.plane is None
    user.keys("Ctrl+Z")
    assert (stored_records(folder), user.editor.photo_labels.plane.draft) == (drafted, True)


def test_drafts_pass_over_what_was_drawn_meanwhile(user, fake):
    begin_drafting(user, fake)
    draw_box(user, run.RIM.box)
    let_drafts_arrive(user, fake)
    assert labels_of(user.shapes) == SHOWN
    assert [shape.draft for shape in user.shapes] == [False, True, True, True]


def test_w_works_while_drafting_runs_and_the_done_photo_gets_no_drafts(user, folder, fake):
    begin_drafting(user, fake)
    draw_box(user, [10, 10, 90, 90])
    trigger(user, "Done, and next")
    assert user.editor.photo_name == SECOND
    let_drafts_arrive(user, fake)
    assert (len(stored_records(folder)), stored_records(folder, Drafting)) == (1, [])


def test_the_photo_that_the_user_waits_for_goes_before_a_selection(user, folder, fake):
    fake.gate.clear()
    user.session.drafter.draft_photos([SECOND, "süd/b.png"])
    wait_until(lambda: fake.begun)
    assert user.status.startswith("Drafting 1 of 2")
    trigger(user, "Suggest")
    let_drafts_arrive(user, fake)
    assert fake.begun == [SECOND, FIRST, SECOND, "b.png"]
    assert "8 new drafts on 2 photos" in user.status


def test_a_selection_can_be_cancelled_and_names_the_photo_that_fails(user, folder, fake):
    fake.gate.clear()
    user.session.drafter.draft_photos([FIRST, SECOND])
    wait_until(lambda: fake.begun)
    user.window.cancel_button.click()
    let_drafts_arrive(user, fake)
    assert user.session.progress is None

    (folder / SECOND).write_text("no photo")
    user.session.drafter.draft_photos([SECOND, "süd/b.png"])
    user.wait()
    assert SECOND in user.banner
    assert {shape.photo for shape in stored_records(folder)} == {"süd/b.png"}


def test_drafting_ahead_stops_at_a_network_that_cannot_be_loaded(new_user, folder):
    models = FakeModels()
    user = new_user(folder, models=models)
    user.keys("Shift+G")
    assert "cannot download" in user.banner
    user.keys("D")
    assert len(models.asked_for) == 1


def test_drafts_do_not_land_in_the_next_project(user, folder, fake):
    begin_drafting(user, fake)
    user.window.open([folder / "süd"])
    let_drafts_arrive(user, fake)
    user.window.close()
    assert list(folder.rglob("*.epv")) == []


def test_the_command_drafts_a_project_that_the_window_has_open(user, folder):
    user.box(10, 10, 90, 90)
    for count in (1, 2):
        draft_project(folder, limit=1)
        user.editor.poll()
        assert (
            sum(one.draft_count for one in user.editor.photo_index.summaries.values()) == 4 * count
        )
    user.keys("Ctrl+Z")
    assert (user.banner, labels_of(user.shapes)) == ("", SHOWN)


def test_a_draft_that_was_deleted_or_replaced_does_not_come_back(user):
    user.keys("G")
    user.editor.select([user.shapes[0].id])
    user.keys("Del")
    draw_box(user, run.GLASS_BOX + 1)
    user.editor.select([user.shapes[-1].id])
    shape_edits.delete_selected(user.editor)
    user.keys("G")
    assert labels_of(user.shapes) == ["utensil", "table"]
    assert "0 new drafts" in user.status


def test_drafts_that_arrive_while_the_user_is_asked_are_not_dropped(user, fake, monkeypatch):
    def agree_slowly(*_):
        let_drafts_arrive(user, fake)
        return Button.Ok

    monkeypatch.setattr(QMessageBox, "question", agree_slowly)
    begin_drafting(user, fake)
    trigger(user, "Done, and next")
    assert (labels_of(user.shapes), user.editor.photo_labels.entry.done) == (SHOWN, False)
