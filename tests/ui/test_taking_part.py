"""Asking, answering and overruling in the window, and the branches that come of it."""

from dataclasses import replace

import numpy as np
import pytest

from epviewer.geometry import annocells, boxes
from epviewer.records.answers import AnswerSource
from epviewer.records.steps import asked_cells
from epviewer.ui.pursue.answer_dialog import AnswerDialog
from epviewer.workspace.label.shape_edits import set_attributes
from epviewer.workspace.label.table_plane import set_plane
from tests.support.gui_driver import (
    DOUBLE,
    LEFT,
    MOVE,
    PRESS,
    RELEASE,
    FakeModels,
    choose_item,
    click,
    point,
    point_in_photo_view,
)
from tests.support.pursue_driver import FRAME, UNLABELLED, UNSEEN

pytestmark = pytest.mark.slow  # the fake detectors feed the compiled samplers


def score_of(step, box):
    overlaps = boxes.iou(step.detections.boxes, box) > 0.5
    return step.detections.scores[overlaps].max(initial=0)


def test_a_question_of_one_s_own_starts_a_branch_and_leaves_the_original(inspector):
    view = inspector.pursue()
    playback = inspector.playback
    original = playback.current_run
    steps = [*playback.steps]
    inspector.keys("Home", "Right", "3")
    point(view.photo_view, point_in_photo_view(view.photo_view, (85, 75)), DOUBLE, LEFT)
    inspector.settle()
    branch = playback.current_run
    step = view.snapshot.step
    assert branch.title == "Branch 1: you asked at step 2"
    assert branch.steps[:2] == steps[:2]
    assert original.steps == steps
    assert FRAME.to_pixels(annocells.BOXES[step.answers.cells]).tolist() == [[40, 40, 120, 120]]
    assert view.snapshot.question.reason_text.startswith(
        "You chose this annocell: its answer was expected"
    )
    inspector.keys("Q")
    assert "That annocell was question 3" in inspector.user.status

    inspector.keys("R")
    inspector.settle()
    assert len(set(asked_cells(branch.steps))) == branch.steps[-1].question_count == 6
    inspector.keys("2", "Q")  # beyond the budget, and in the same branch
    inspector.settle()
    assert playback.current_run == branch
    assert view.position_label.text() == "Step 5: 7 of 7 questions"
    inspector.keys("B")
    for pane, run in zip(inspector.window.compare_view.panes[:2], (original, branch), strict=True):
        assert list(pane.overlay.detections.scores) == list(run.steps[-1].detections.scores)


def test_an_overruled_answer_removes_one_object_and_adds_another_for_good(inspector):
    view = inspector.pursue()
    playback = inspector.playback
    glass = inspector.objects[UNLABELLED][1]
    original = playback.steps[-1]
    inspector.keys("Home", "Right", "O")
    dialog = view.findChild(AnswerDialog)
    canvas = dialog.canvas
    assert len(canvas.objects.boxes) == 7
    click(canvas, point_in_photo_view(canvas, boxes.centres(glass)))
    dialog.categories.button(3).click()
    for kind, position in ((PRESS, UNSEEN[:2]), (MOVE, UNSEEN[2:]), (RELEASE, UNSEEN[2:])):
        point(canvas, point_in_photo_view(canvas, position), kind, LEFT)
    dialog.accept()
    inspector.settle()
    assert playback.current_run.title == "Branch 1: you overruled question 1"
    assert view.snapshot.step.answers.sources.tolist() == [AnswerSource.USER, AnswerSource.NETWORKS]
    assert view.snapshot.question.reason_text.startswith("Asked because")

    inspector.keys("R")
    inspector.settle()
    last = playback.steps[-1]
    assert score_of(original, glass) > 0.9
    assert score_of(original, UNSEEN) == 0
    assert score_of(last, glass) == 0
    assert score_of(last, UNSEEN) > 0.99
    row = boxes.iou(last.detections.boxes, UNSEEN).argmax()
    assert last.detections.boxes[row] == pytest.approx(UNSEEN, abs=0.5)


def test_an_answer_of_one_s_own_settles_an_annocell_in_the_dissertation_s_recipe(inspector):
    choose_item(inspector.bar.recipe, "Dissertation")
    view = inspector.pursue(2)
    session_inspector = inspector.session.inspector
    # The unasked annocell of level 1 about whose plates the model is least sure.
    certainty = np.abs(view.snapshot.step.belief.chances[:, 0] - 0.5)
    certainty[annocells.LEVELS != 1] = 1
    certainty[asked_cells(view.snapshot.steps)] = 1
    cell = int(certainty.argmin())
    original = inspector.playback.current_run
    middle = np.tile(boxes.centres(annocells.BOXES[cell]), 2) + np.array([-1, -1, 1, 1]) * 0.1
    for count in (0, 1):
        inspector.playback.select_run(original)
        objects = session_inspector.initial_answer(cell)
        session_inspector.answer(
            cell, replace(objects, boxes=middle[None][:count], categories=np.zeros(count, int))
        )
        inspector.settle()
        assert view.snapshot.step.belief.marginals[cell, count] > 0.9


@pytest.mark.parametrize("recipe", ["Default recipe", "Dissertation"])
def test_the_labels_answer_as_an_oracle(inspector, recipe):
    inspector.label()
    choose_item(inspector.bar.recipe, recipe)
    inspector.pursue(4)
    inspector.keys("L")
    inspector.settle()
    run = inspector.playback.current_run
    assert (run.title, run.is_finished) == ("Branch 1: the labels answer from step 1", True)
    true_boxes = np.array([box for _, box in inspector.labels])
    true_categories = np.array([category for category, _ in inspector.labels])
    bits = annocells.annobits(FRAME.to_unit(true_boxes), true_categories, 4)
    for step in run.steps[1:]:
        assert (step.answers.sources == AnswerSource.LABELS).all()
        assert np.array_equal(step.answers.categories[:, 1:] > 0, bits[step.answers.cells])
    if recipe == "Default recipe":
        detections = run.steps[-1].detections.above_threshold(0.05)
        assert boxes.iou(true_boxes[:, None], detections.boxes).max(axis=1) == pytest.approx(
            1, abs=0.02
        )
        assert len(detections.scores) == len(inspector.labels)


def test_labels_that_are_absent_or_unfinished_do_not_answer(inspector):
    inspector.pursue(2)
    assert not inspector.window.action_registry["Let the labels answer"].isEnabled()
    inspector.keys("Ctrl+1")
    inspector.user.box(10, 10, 90, 90)
    inspector.keys("Ctrl+2", "L")
    assert "plate, bottle, glass and utensil may be incomplete" in inspector.user.banner
    assert not inspector.playback.current_run.branch_title


def test_a_saved_branch_goes_on_as_it_would_have_but_only_with_its_own_model(inspector):
    view = inspector.pursue()
    playback = inspector.playback
    inspector.keys("Home", "Right")
    inspector.session.inspector.ask(40)
    inspector.settle()
    inspector.keys("Ctrl+S")
    inspector.settle()
    inspector.keys("R")
    inspector.settle()
    expected = view.snapshot.step.detections.scores

    for model_hash in ("another", "stand-in"):
        inspector.source.model_hash = model_hash
        inspector.open(FakeModels(inspector.sources))
        inspector.keys("Ctrl+2")
        inspector.settle()
        inspector.keys("R")
        inspector.settle()
        assert ("made with the model stand-in" in inspector.user.banner) == (
            model_hash == "another"
        )
    assert inspector.playback is not playback
    assert np.array_equal(inspector.playback.steps[-1].detections.scores, expected)


def reopen(inspector):
    for key in "DA":
        inspector.keys(key)
        inspector.settle()
    return inspector.playback.current_run


def test_an_answer_of_one_s_own_is_saved_at_once_and_undo_does_not_touch_it(inspector):
    inspector.label()
    inspector.pursue(2)
    session_inspector = inspector.session.inspector
    for cell in (40, 41):
        session_inspector.answer(cell, session_inspector.initial_answer(cell))
        inspector.settle()
    inspector.keys("Ctrl+1")
    inspector.user.box(10, 10, 90, 90)
    inspector.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+2")
    assert (inspector.user.banner, len(inspector.user.shapes)) == ("", len(inspector.labels))
    run = reopen(inspector)
    assert run.title == "Branch 1: you answered at step 2"
    assert asked_cells(run.steps)[2:].tolist() == [40, 41]
    session_inspector.ask(42)
    inspector.settle()
    assert run.display_title.endswith("up to step 3)")
    inspector.keys("B")
    inspector.settle()
    assert [pane.note[:3] for pane in inspector.window.compare_view.panes[:2]] == ["2 q", "5 q"]


@pytest.mark.parametrize("key", ["Q", "L"])
def test_an_unsaved_branch_waits_on_its_photo_until_another_project_is_opened(inspector, key):
    inspector.label()
    view = inspector.pursue()
    playback = inspector.playback
    original = playback.current_run
    inspector.keys("Home", "Right", "3")
    point(view.photo_view, point_in_photo_view(view.photo_view, (85, 75)))
    inspector.keys(key)
    inspector.settle()
    branch = playback.current_run
    steps = [*playback.steps]
    assert branch.parent is original
    assert (reopen(inspector), playback.shown_steps) == (branch, steps)
    assert inspector.session.runs.all == [original, branch]
    inspector.keys("R")
    inspector.settle()
    assert (branch.is_finished, inspector.user.banner) == (True, "")

    inspector.window.open([inspector.folder])
    inspector.user.wait()
    inspector.session.editor.go_to_photo("<b>a.png")
    inspector.pursue()
    assert [run.branch_title for run in inspector.session.runs.all] == [None]


def test_a_saved_branch_keeps_its_oracle_and_its_homography(inspector):
    inspector.label()
    corners = (100.0, 150.0), (540.0, 150.0), (630.0, 470.0), (10.0, 470.0)
    set_plane(inspector.session.editor, "Mark", corners=corners, length=1.1, width=None)
    inspector.pursue(4)
    inspector.window.playback_timer.stop()
    inspector.keys("L", "Esc")
    inspector.settle()
    inspector.keys("Ctrl+S")
    inspector.window.playback_timer.start()
    inspector.window.pursue_view.layer_panel.use_stored_plane.click()
    inspector.settle()
    assert not inspector.playback.steps[0].belief.is_table_stored
    inspector.open(FakeModels(inspector.sources))
    for key in ("A", "Ctrl+2", "R"):
        inspector.keys(key)
        inspector.settle()
    last = inspector.playback.steps[-1]
    assert (last.number, last.belief.is_table_stored) == (2, True)
    assert (last.answers.sources == AnswerSource.LABELS).all()


def test_the_labels_leave_a_crowd_to_the_networks(inspector):
    inspector.label()
    inspector.session.editor.select([inspector.user.shapes[0].id])
    set_attributes(inspector.session.editor, {"iscrowd": 1})
    inspector.pursue(4)
    inspector.keys("L")
    inspector.settle()
    assert inspector.playback.current_run.branch_title
    assert score_of(inspector.playback.steps[-1], inspector.objects[0][1]) > 0.9
