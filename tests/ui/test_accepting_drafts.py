"""The slider, accepting and rejecting drafts, and marking a drafted photo as done."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, as_points, box_shape
from epviewer.records.project import PhotoEntry
from epviewer.store.edits import RecordChange
from epviewer.store.starting import default_labels
from epviewer.workspace.label import drafts, label_edits
from tests.support import outlined_run as run
from tests.support.drafting import (
    FAINT_BOX,
    SHOWN,
    STORED,
    DraftingDetector,
    labels_of,
)
from tests.support.gui_driver import FakeModels, stored_records

Button = QMessageBox.StandardButton
FIRST = "a2.png"
SECOND = "a10.png"


@pytest.fixture
def user(new_user, folder, monkeypatch):
    # Plane fits would take most of the time, and are tested with the table.
    monkeypatch.setattr("epviewer.services.plane_marks.PlaneMarks.solve", lambda _: "not fitted")
    return new_user(folder, models=FakeModels(DraftingDetector()))


@pytest.fixture
def answer(monkeypatch):
    """Has every question answered with one button, and gives the list of those that are asked."""

    def answer_with(button):
        questions = []

        def ask(_parent, _title, question, *_):
            questions.append(question)
            return button

        monkeypatch.setattr(QMessageBox, "question", ask)
        return questions

    return answer_with


def doubtful_labels(user):
    doubtful_ids = user.session.suggester.doubtful_ids
    return [shape.label for shape in user.shapes if shape.id in doubtful_ids]


def test_the_keys_go_to_the_doubtful_drafts_first(user):
    user.keys("G", "N", "N")
    assert labels_of(user.shapes) == ["plate", "utensil", "table"]


def test_the_slider_decides_what_can_be_hit_and_accepted(user, folder):
    slider = user.view.panel.draft_controls.slider
    user.keys("G", "V")
    assert doubtful_labels(user) == ["glass"]
    user.click(FAINT_BOX[:2] + 10)
    assert user.editor.selected_shapes == []
    slider.setValue(15)
    user.click(FAINT_BOX[:2] + 10)
    assert labels_of(user.editor.selected_shapes) == ["bottle"]
    slider.setValue(85)
    assert user.editor.selected_shapes == []
    user.keys("Shift+Y")
    assert labels_of(stored_records(folder, draft=False)) == ["plate", "table"]


def test_neither_the_slider_nor_a_new_label_has_every_photo_read_again(user, monkeypatch):
    user.keys("G")
    editor = user.editor
    read_summaries = editor.project.photo_summaries
    asked = []

    def note_request(photos, threshold):
        asked.append(photos)
        return read_summaries(photos, threshold)

    monkeypatch.setattr(editor.project, "photo_summaries", note_request)
    counts = []
    for threshold in (0, 0.5, 0.85, 1):
        editor.set_draft_threshold(threshold)
        counts.append(editor.photo_index.summary(editor.photo_name).draft_count)
        assert counts[-1] == len(user.shapes)
    assert counts[0] > counts[2] > 0
    label_edits.add_label(editor, "candle")
    assert "candle" in [label.name for label in editor.labels]
    editor.undo()
    assert "candle" not in [label.name for label in editor.labels]
    assert asked
    assert not any(photos is None or photos for photos in asked)


def test_one_key_accepts_what_is_shown_and_goes_on_as_one_step(user, folder):
    user.keys("G")
    before = stored_records(folder)
    user.keys("Shift+W")
    assert user.editor.photo_name == SECOND
    assert (
        labels_of(stored_records(folder)) == labels_of(stored_records(folder, draft=False)) == SHOWN
    )
    assert [plane.draft for plane in stored_records(folder, PlaneAnnotation)] == [False]
    assert [entry.done for entry in stored_records(folder, PhotoEntry)] == [True]

    user.keys("Ctrl+Z")
    assert (user.editor.photo_name, stored_records(folder)) == (FIRST, before)
    assert user.editor.photo_labels.plane.draft
    assert not user.editor.photo_labels.entry.done


@pytest.mark.parametrize(
    ("button", "kept"), [(Button.Yes, SHOWN), (Button.No, []), (Button.NoButton, None)]
)
def test_w_asks_about_open_drafts(user, folder, answer, button, kept):
    questions = answer(button)
    user.keys("G", "W")
    assert ["4 open drafts" in question for question in questions] == [True]
    assert stored_records(folder, PhotoEntry)[0].done == (kept is not None)
    assert labels_of(stored_records(folder)) == (STORED if kept is None else kept)


def test_no_likely_draft_is_dropped_unseen(user, answer):
    questions = answer(Button.Cancel)
    user.keys("G")
    user.editor.hidden_labels = frozenset({"glass"})
    user.keys("Shift+W")
    user.editor.hidden_labels = frozenset()
    user.editor.set_draft_threshold(0.85)
    user.keys("Shift+Y", "W")
    assert ("1 hidden draft" in questions[0], "2 open drafts" in questions[1]) == (True, True)


def test_a_slider_that_hides_likely_drafts_is_asked_about_once(user, folder, answer):
    user.keys("Shift+G")
    user.editor.set_draft_threshold(0.85)
    answer(Button.Cancel)
    user.keys("Shift+W")
    assert labels_of(stored_records(folder, photo=FIRST, draft=True)) == STORED

    questions = answer(Button.Ok)
    user.keys("Shift+W", "Shift+W")
    assert ["hides 2 likely drafts" in question for question in questions] == [True]
    assert "dropped 2 likely drafts" in user.status
    user.editor.set_draft_threshold(0.95)
    user.keys("Shift+W")
    assert "hides 3 likely drafts" in questions[1]


@pytest.mark.parametrize("mending", ["relabel", "nudge", "drag"])
def test_a_draft_that_the_user_has_mended_outlasts_the_slider(user, mending):
    user.keys("G", "V")
    (glass,) = [shape for shape in user.shapes if shape.label == "glass"]
    user.editor.select([glass.id])
    if mending == "drag":
        user.drag(glass.box[:2], glass.box[:2] - 10)
    else:
        user.keys("2" if mending == "relabel" else "Right")
    user.editor.set_draft_threshold(0.6)
    user.keys("Shift+W", "A")
    assert glass.id in [shape.id for shape in user.shapes]


def test_an_unsure_top_and_a_double_stand_out(user):
    user.keys("G")
    editor = user.editor
    plane = editor.photo_labels.plane
    editor.commit("Doubt", [RecordChange(plane, replace(plane, unsure=True))])
    assert doubtful_labels(user) == ["glass", "table"]
    assert "2 doubtful" in user.view.panel.draft_controls.state_label.text()

    plate = user.shapes[0]
    editor.commit("Import", [RecordChange(None, replace(plate, id="imported", draft=False))])
    assert sorted(doubtful_labels(user)) == ["glass", "plate", "table"]
    assert plate.id in user.session.suggester.doubtful_ids


def test_marking_many_as_done_leaves_an_unsure_top_unsure(user, folder):
    user.keys("G")
    plane = user.editor.photo_labels.plane
    user.editor.commit("Doubt", [RecordChange(plane, replace(plane, unsure=True))])
    user.editor.set_draft_threshold(0.6)
    user.session.many_photos.mark_done([FIRST], done=True)
    assert stored_records(folder, PlaneAnnotation) == [replace(plane, draft=False, unsure=True)]
    assert "dropped 1 likely draft" in user.status


def test_marking_as_done_with_corners_in_hand_makes_and_accepts_no_homography(user, folder, answer):
    user.box(10, 10, 90, 90)
    user.keys("C", "W")
    assert stored_records(folder, PlaneAnnotation) == []

    answer(Button.Cancel)
    user.keys("G", "W")
    assert user.editor.photo_labels.plane.draft
    user.keys("Shift+W")
    assert user.session.tools.current is user.session.tools.check


@pytest.mark.parametrize("key", ["W", "Shift+W"])
def test_an_untouched_photo_is_done_only_if_the_user_agrees(user, folder, answer, key):
    questions = answer(Button.Cancel)
    user.keys(key)
    user.view.panel.done.click()
    assert (len(questions), user.view.panel.done.isChecked()) == (2, False)
    assert not (folder / "labels.epv").exists()
    answer(Button.Ok)
    user.keys(key)
    assert stored_records(folder, PhotoEntry)[0].done


FLAT_RIM = Ellipse(0, 0, 100, 24).rim_points(40)


def outline(*points):
    return Shape("", ShapeKind.POLYGON, (as_points(np.array(points)),))


@pytest.mark.parametrize(
    ("shape", "label"),
    [
        (outline(*run.RIM.rim_points(30)), "plate"),
        (outline(*FLAT_RIM[:31], (0, -5), *FLAT_RIM[-5:]), "plate"),  # under a napkin
        (outline((0, 0), (8, 0), (100, 90), (92, 90)), "utensil"),
        (outline((0, 0), (50, 0), (45, 80), (5, 80)), "glass"),
        (
            outline((15, 0), (25, 0), (25, 40), (40, 60), (40, 140), (0, 140), (0, 60), (15, 40)),
            "bottle",
        ),
        (box_shape("", FAINT_BOX), None),
    ],
)
def test_a_missed_objects_label_is_guessed_from_a_faint_draft_or_its_form(shape, label):
    top = replace(shape, label="table", draft=True)
    assert drafts.guess_label(shape, [top], default_labels()) == label
    faint = box_shape("candle", shape.box, attributes={"score": 0.1}, draft=True)
    assert drafts.guess_label(shape, [top, faint], default_labels()) == "candle"
