import json
import shutil
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QFileDialog

from epviewer.evaluation.errors import ErrorKind
from epviewer.geometry import boxes
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.settings import PursuitMethod, Recipe
from epviewer.store.edits import RecordChange
from epviewer.ui.evaluate.scores_page import CHART_TITLES
from epviewer.workspace.evaluate.error_opening import ErrorOpener
from epviewer.workspace.project.photo_index import PhotoFilter
from epviewer.workspace.session import ViewKind
from tests.support.default_fixtures import PLATE, FakeDefaultDetector
from tests.support.gui_driver import choose_item, click, wait_until
from tests.support.pursue_driver import UNLABELLED, UNSEEN, coco_content
from tests.support.scoring_fixtures import add_networks_alone

pytestmark = pytest.mark.slow  # the fake detectors feed the compiled samplers


@pytest.fixture
def view(inspector, tmp_path):
    inspector.label(more=inspector.objects)
    inspector.session.evaluation.cache_folder = tmp_path / "cache"
    inspector.bar.questions.setValue(4)
    inspector.keys("Ctrl+4")
    return inspector.window.evaluate_view


def wait_for_results(inspector, view):
    wait_until(
        lambda: not inspector.session.evaluation.jobs.pending and view.scores.charts.is_drawn
    )


def sheet_rows(view):
    return view.scores.sheet.rows


def add_file(inspector, view, file, rows):
    file.write_text(json.dumps(coco_content({1: "<b>a.png", 2: "b.png"}, rows)))
    with patch.object(QFileDialog, "getOpenFileName", return_value=(str(file), "")):
        inspector.user.command("Add another detector's results…")
    inspector.settle()
    assert view.files_button.text() == "Other detectors (1)"


@pytest.fixture
def gallery(inspector, view, tmp_path):
    """The errors of ep, of both networks, and of a file that has the labels but for the plates."""
    add_networks_alone(inspector.source)
    rows = [(1, *label, 0.9) for label in inspector.labels if label[0]]
    add_file(inspector, view, tmp_path / "=peer.json", rows)
    inspector.keys("R")
    wait_for_results(inspector, view)
    inspector.keys("E")
    return view.errors


def listed(gallery):
    return [(error.photo, error.kind, error.category) for error in gallery.shown_errors]


def click_tile(inspector, gallery, kind):
    """Click the first error of a kind, wait for where that leads, and return the error."""
    inspector.keys("Ctrl+4")
    gallery.filters.kinds[kind].click()
    click(gallery.grid.viewport(), QPointF(gallery.grid.tile_rect(0).center()))
    inspector.user.wait()
    inspector.settle()
    return gallery.shown_errors[0]


def test_a_trained_model_is_named_and_scored_beside_the_shipped_one(inspector, view, tmp_path):
    trained = shutil.copytree(resolve_model_folder(None), tmp_path / "my-model")
    inspector.session.model_manager.use_model(trained, Recipe.DEFAULT)
    source = inspector.source
    without_plates = source.fake_objects[source.fake_objects[:, 0] != PLATE]
    source.with_shipped_model = lambda: FakeDefaultDetector(source.model, without_plates)
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert "with my-model" in view.status_label.text()
    plate_column = view.scores.sheet.headings.index("plate")
    own, shipped = sheet_rows(view)[:2]
    assert shipped[0] == "ep-shipped"
    assert float(own[plate_column]) > float(shipped[plate_column]) == 0

    inspector.keys("E")
    choose_item(view.errors.filters.other_source, "that ep-shipped got wrong too")
    ErrorOpener(inspector.session).open(view.errors.shown_errors[0], ViewKind.COMPARE)
    inspector.settle()
    assert (inspector.session.view, inspector.user.banner) == (ViewKind.COMPARE, "")


def test_the_label_view_s_keys_work_after_a_widget_here_had_the_focus(user):
    user.keys("Ctrl+4")
    user.window.evaluate_view.all_methods.setFocus()
    user.session.show_view(ViewKind.LABEL)  # as a click on an error does
    user.keys("D")
    assert (user.view.photos.search.text(), user.editor.photo_name) == ("", "a10.png")


def test_the_gallery_is_filtered_and_what_it_shows_is_exported(inspector, gallery, tmp_path):
    false_glass = ("<b>a.png", ErrorKind.FALSE, "glass")
    missed_utensil = ("<b>a.png", ErrorKind.MISSED, "utensil")
    filters = gallery.filters
    assert listed(gallery) == [false_glass, missed_utensil]
    assert filters.kinds[ErrorKind.MISSED].text() == "Missed (1)"
    for combo_box, choice, expected in (
        (filters.category, "glass", [false_glass]),
        (filters.score_range, "Score under 0.1", [missed_utensil]),
        (filters.size_range, "Large: over 25%", []),
        (filters.other_source, "that =peer.json got right", [false_glass, missed_utensil]),
        (filters.other_source, "that detr-alone got right", []),
        (filters.other_source, "that detr-alone got wrong too", [false_glass, missed_utensil]),
    ):
        choose_item(combo_box, choice)
        assert listed(gallery) == expected
        assert gallery.grid.tile_count == len(expected)
        choose_item(combo_box, combo_box.itemText(0))

    choose_item(filters.source, "Errors of =peer.json")
    assert {photo for photo, *_ in listed(gallery)} == {"b.png"}  # and no plate, which it lacks
    filters.threshold.setValue(95)
    choose_item(filters.category, "bottle")
    for action in ("errors", "scores", "differences"):
        with patch.object(
            QFileDialog, "getSaveFileName", return_value=(f"{tmp_path}/{action}", "")
        ):
            inspector.user.command(f"Export the {action} as CSV")
    assert [line.split(",")[:5] for line in (tmp_path / "errors.csv").read_text().split()] == [
        ["run", "photo", "kind", "category", "score"],
        ["'=peer.json", "<b>a.png", "missed", "bottle", "0.9"],
        ["'=peer.json", "b.png", "missed", "bottle", "0.0"],
    ]
    assert "'=peer.json,box,shared mean," in (tmp_path / "scores.csv").read_text()
    assert "ep,'=peer.json,box,shared mean," in (tmp_path / "differences.csv").read_text()


def test_a_click_opens_the_evaluated_run_at_the_step_at_fault(inspector, gallery):
    session = inspector.session
    session.editor.go_to_photo("b.png")
    error = click_tile(inspector, gallery, ErrorKind.FALSE)
    assert (session.view, session.editor.photo_name) == (ViewKind.PURSUE, "<b>a.png")
    *_, step_before, step = inspector.playback.shown_steps
    row = step.detections.row_of(session.inspector.snapshot.selected_identity)
    assert step.detections.scores[row] == error.step_scores[step.number] >= 0.4
    assert error.step_scores[step_before.number] < 0.4
    assert boxes.iou(step.detections.boxes[row], inspector.objects[UNLABELLED][1]) > 0.5
    zoom = inspector.window.pursue_view.photo_view.shared_zoom.box
    assert boxes.contains(zoom, np.array(error.box))

    click_tile(inspector, gallery, ErrorKind.MISSED)
    assert (session.view, session.inspector.snapshot.selected_identity) == (ViewKind.PURSUE, None)
    assert boxes.contains(inspector.window.pursue_view.photo_view.shared_zoom.box, UNSEEN)


def test_looking_at_an_error_leaves_the_toolbar_as_it_was(inspector, view):
    setup = inspector.playback.setup
    inspector.session.evaluation.all_methods = True
    inspector.keys("R")
    wait_for_results(inspector, view)
    inspector.keys("E")
    choose_item(view.errors.filters.source, "Errors of all")
    click_tile(inspector, view.errors, ErrorKind.FALSE)
    assert inspector.playback.setup.settings.questions is None
    inspector.keys("Ctrl+4")
    assert (inspector.playback.setup, inspector.bar.questions.value()) == (setup, 4)


def test_an_error_of_a_network_opens_in_compare_and_any_in_label(inspector, gallery):
    session = inspector.session
    choose_item(gallery.filters.source, "Errors of detr-alone")
    choose_item(gallery.filters.other_source, "that =peer.json got right")
    click_tile(inspector, gallery, ErrorKind.MISSED)
    compare_view = inspector.window.compare_view
    titles = [pane.source.currentText() for pane in compare_view.panes[:2]]
    assert (session.view, titles) == (ViewKind.COMPARE, ["detr alone, whole photo", "=peer.json"])
    assert compare_view.panes[0].overlay.tally.misses.sum() == 1
    assert boxes.centres(compare_view.shared_zoom.box) == pytest.approx(boxes.centres(UNSEEN))

    inspector.keys("Ctrl+4")
    gallery.grid.customContextMenuRequested.emit(gallery.grid.tile_rect(0).center())
    actions = {action.text(): action for action in gallery.menu.actions()}
    gallery.menu.hide()
    assert list(actions) == ["Open in Compare", "Open in Label"]
    actions["Open in Label"].trigger()
    inspector.user.wait()
    (shape,) = session.editor.selected_shapes
    assert (session.view, shape.box.tolist()) == (ViewKind.LABEL, UNSEEN.tolist())
    canvas = inspector.user.canvas
    in_view = canvas.viewport.visible_box(canvas.size())
    assert boxes.contains(in_view, UNSEEN)
    assert boxes.longest_side(in_view) < 320
    assert "by detr-alone: This utensil is missed" in inspector.user.status


def test_what_is_evaluated_does_not_follow_the_panes(inspector, view, tmp_path):
    add_file(inspector, view, tmp_path / "peer.json", [(1, *inspector.labels[0], 0.9)])
    comparison = inspector.session.comparison
    comparison.set_sources([PursuitMethod.RANDOM, PursuitMethod.PRIOR])
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert [row[0] for row in sheet_rows(view)] == ["ep", "ep-unaided", "peer.json"]
    assert "compared on what all can find: plate." in view.scores.notes_label.text()
    choose_item(view.scores.against_combo, "against peer.json")
    assert sheet_rows(view)[0][-2:] == ["+0.833", "too few photos"]  # it has one plate of six

    comparison.set_sources([*comparison.result_files.all, PursuitMethod.PRIOR])
    view.files_menu.aboutToShow.emit()
    view.files_menu.actions()[-1].trigger()
    assert "The other detectors have changed" in view.status_label.text()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert [row[0] for row in sheet_rows(view)] == ["ep", "ep-unaided"]


def test_a_project_is_scored_and_its_worst_photo_is_one_click_away(inspector, view, tmp_path):
    add_file(inspector, view, tmp_path / "peer.json", [(1, *one, 0.9) for one in inspector.labels])
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert view.status_label.text() == "2 of 2 photos: Entropy Pursuit, 4 questions"
    assert [(row["photo"], row["errors"]) for row in view.scores.photos_model.rows] == [
        ("<b>a.png", 2),
        ("b.png", 0),
    ]
    runs = {row[0]: row[view.scores.sheet.headings.index("mean (95%)")] for row in sheet_rows(view)}
    assert list(runs) == ["ep", "ep-unaided", "peer.json"]
    # It has all of the first photo's objects and none of the second's.
    expected_ap = (1 / 2 + 1 / 2 + 1 / 3 + 2 / 3) / 4
    assert float(runs["peer.json"]) == pytest.approx(expected_ap, abs=1e-3)
    for title in CHART_TITLES:
        choose_item(view.scores.chart_combo, title)
        wait_for_results(inspector, view)
        assert view.scores.charts.chart_widget.isVisible()
        assert view.scores.charts.chart_widget.ci.layout.count() > 1

    table = view.scores.photo_table
    table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    for heading, name, row in (("Label", "b.png", 0), ("Pursue", "<b>a.png", 1)):
        inspector.keys("Ctrl+4")
        column = view.scores.photos_model.headings.index(heading)
        cell = table.visualRect(view.scores.photos_model.index(row, column))
        click(table.viewport(), QPointF(cell.center()))
        assert inspector.session.view == ViewKind(heading)
        assert inspector.session.editor.photo_name == name


def test_cancel_keeps_the_finished_photos_and_progress_is_shown(inspector, view):
    evaluation = inspector.session.evaluation
    cached = inspector.source.cached_answerers

    def stuck_at_the_second(photo, folder):
        if photo.path.name == "b.png":
            inspector.source.gate.clear()
        return cached(photo, folder)

    inspector.source.cached_answerers = stuck_at_the_second
    inspector.keys("R")
    wait_until(lambda: inspector.user.status == "Evaluating photo 2 of 2")
    assert inspector.window.progress_bar.value() == inspector.window.progress_bar.maximum() / 2
    inspector.keys("Esc")
    inspector.source.gate.set()
    wait_for_results(inspector, view)
    assert (evaluation.status.done_count, len(view.scores.photos_model.rows)) == (1, 1)
    assert inspector.window.action_registry["Start the evaluation"].isEnabled()


def test_every_method_is_run_on_the_photos_that_the_list_shows(inspector, view):
    inspector.session.editor.set_filter(PhotoFilter(search="b.png"))
    view.all_methods.click()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert [row["photo"] for row in view.scores.photos_model.rows] == ["b.png"]
    assert "random-4" in [row[0] for row in sheet_rows(view)]


def test_a_photo_that_cannot_be_read_is_named_and_the_rest_are_scored(inspector, view):
    (inspector.folder / "b.png").unlink()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert "b.png" in inspector.user.banner
    assert len(view.scores.photos_model.rows) == 1


def test_with_no_labels_it_says_so(inspector):
    inspector.keys("Ctrl+4", "R")
    assert "no photo has labels yet" in inspector.user.banner


def test_only_held_out_photos_are_scored_unless_every_split_is_asked_for(inspector, view):
    editor = inspector.session.editor
    entry = editor.photo_labels.entry
    editor.commit("Set the split", [RecordChange(entry, replace(entry, split="val2017"))])
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert [row["photo"] for row in view.scores.photos_model.rows] == ["<b>a.png"]
    assert view.scores.notes_label.text().endswith("1 photo left out, to score only val2017.")

    view.all_splits.click()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert len(view.scores.photos_model.rows) == 2
    assert view.scores.notes_label.text() == "A range needs 10 photos or more."
