import json
from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF, Qt

from epviewer.store.edits import RecordChange
from epviewer.ui.evaluate.view import CHART_TITLES
from epviewer.workspace.project.photo_index import PhotoFilter
from epviewer.workspace.session import ViewKind
from tests.support.gui_driver import choose_item, click, wait_until
from tests.support.pursue_driver import coco_content

pytestmark = pytest.mark.slow  # the fake detectors feed the compiled samplers


@pytest.fixture
def view(inspector, tmp_path):
    inspector.label(more=inspector.objects)
    inspector.session.evaluation.cache_folder = tmp_path / "cache"
    inspector.bar.questions.setValue(4)
    inspector.keys("Ctrl+4")
    return inspector.window.evaluate_view


def wait_for_results(inspector, view):
    wait_until(lambda: not inspector.session.evaluation.jobs.pending and view.is_drawn)


def test_a_project_is_scored_and_its_worst_photo_is_one_click_away(inspector, view, tmp_path):
    rows = [(1, *label, 0.9) for label in inspector.labels]
    file = tmp_path / "peer.json"
    file.write_text(json.dumps(coco_content({1: "<b>a.png", 2: "b.png"}, rows)))
    inspector.session.comparison.open_result_file(0, file, lambda: None)
    inspector.settle()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert view.status_label.text() == "2 of 2 photos: Entropy Pursuit, 4 questions"
    assert [(row["photo"], row["errors"]) for row in view.photos_model.rows] == [
        ("<b>a.png", 2),
        ("b.png", 0),
    ]
    runs = {row["run"].split(":")[0]: row["box"] for row in view.runs_model.rows}
    assert list(runs) == ["ep", "ep-unaided", "peer.json"]
    # It has all of the first photo's objects and none of the second's.
    expected_ap = (1 / 2 + 1 / 2 + 1 / 3 + 2 / 3) / 4
    assert float(runs["peer.json"].split()[0]) == pytest.approx(expected_ap, abs=1e-3)
    for title in CHART_TITLES:
        choose_item(view.chart_combo, title)
        wait_for_results(inspector, view)
        assert view.chart_widget.isVisible()
        assert view.chart_widget.ci.layout.count() > 1

    table = view.photo_table
    table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    for heading, name, row in (("Label", "b.png", 0), ("Pursue", "<b>a.png", 1)):
        inspector.keys("Ctrl+4")
        column = view.photos_model.headings.index(heading)
        cell = table.visualRect(view.photos_model.index(row, column))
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
    assert (evaluation.status.done_count, len(view.photos_model.rows)) == (1, 1)
    assert inspector.window.action_registry["Start the evaluation"].isEnabled()


def test_every_method_is_run_on_the_photos_that_the_list_shows(inspector, view):
    inspector.session.editor.set_filter(PhotoFilter(search="b.png"))
    view.all_methods.click()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert [row["photo"] for row in view.photos_model.rows] == ["b.png"]
    assert "random-4: Random questions" in [row["run"] for row in view.runs_model.rows]


def test_a_photo_that_cannot_be_read_is_named_and_the_rest_are_scored(inspector, view):
    (inspector.folder / "b.png").unlink()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert "b.png" in inspector.user.banner
    assert len(view.photos_model.rows) == 1


def test_with_no_labels_it_says_so(inspector):
    inspector.keys("Ctrl+4", "R")
    assert "no photo has labels yet" in inspector.user.banner


def test_only_held_out_photos_are_scored_unless_every_split_is_asked_for(inspector, view):
    editor = inspector.session.editor
    entry = editor.photo_labels.entry
    editor.commit("Set the split", [RecordChange(entry, replace(entry, split="val2017"))])
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert [row["photo"] for row in view.photos_model.rows] == ["<b>a.png"]
    assert view.notes_label.text() == "1 photo left out, to score only val2017."

    view.all_splits.click()
    inspector.keys("R")
    wait_for_results(inspector, view)
    assert len(view.photos_model.rows) == 2
    assert not view.notes_label.isVisible()
