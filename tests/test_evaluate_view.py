import json
from dataclasses import replace

import pytest
from hands import choose, click, until
from inspector import coco
from PySide6.QtCore import QPointF, Qt

from epviewer.store.edits import Change
from epviewer.ui.evaluate.view import TITLES
from epviewer.workspace.desk import View
from epviewer.workspace.library import Filter


@pytest.fixture
def view(inspector, tmp_path):
    inspector.label(more=inspector.things)
    inspector.desk.evaluating.cache = tmp_path / "cache"
    inspector.bar.questions.setValue(4)
    inspector.keys("Ctrl+4")
    return inspector.window.evaluate_view


def finish(inspector, view):
    until(lambda: not inspector.desk.evaluating.jobs.pending and view.drawn)


def test_a_project_is_scored_and_its_worst_photo_is_one_click_away(inspector, view, tmp_path):
    rows = [(1, *label, 0.9) for label in inspector.labels]
    (file := tmp_path / "peer.json").write_text(json.dumps(coco({1: "<b>a.png", 2: "b.png"}, rows)))
    inspector.desk.comparing.open_file(0, file, lambda: None)
    inspector.settle()
    inspector.keys("R")
    finish(inspector, view)
    assert view.standing.text() == "2 of 2 photos: Entropy Pursuit, 4 questions"
    assert [(row["photo"], row["errors"]) for row in view.photos.rows] == [
        ("<b>a.png", 2),
        ("b.png", 0),
    ]
    runs = {row["run"].split(":")[0]: row["box"] for row in view.runs.rows}
    assert list(runs) == ["ep", "ep-unaided", "peer.json"]
    # It has all of the first photo's objects and none of the second's.
    assert float(runs["peer.json"].split()[0]) == pytest.approx(
        (1 / 2 + 1 / 2 + 1 / 3 + 2 / 3) / 4, abs=1e-3
    )
    for title in TITLES:
        choose(view.chart, title)
        finish(inspector, view)
        assert view.sheet.isVisible()
        assert view.sheet.ci.layout.count() > 1

    table = view.photo_table
    table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    for heading, name, row in (("Label", "b.png", 0), ("Pursue", "<b>a.png", 1)):
        inspector.keys("Ctrl+4")
        cell = table.visualRect(view.photos.index(row, view.photos.headings.index(heading)))
        click(table.viewport(), QPointF(cell.center()))
        assert (inspector.desk.view, inspector.desk.bench.name) == (View(heading), name)


def test_cancel_keeps_the_finished_photos_and_progress_is_shown(inspector, view):
    evaluating, cached = inspector.desk.evaluating, inspector.source.cached

    def stuck_at_the_second(photo, folder):
        if photo.path.name == "b.png":
            inspector.source.gate.clear()
        return cached(photo, folder)

    inspector.source.cached = stuck_at_the_second
    inspector.keys("R")
    until(lambda: inspector.user.status == "Evaluating photo 2 of 2")
    assert inspector.window.progress.value() == inspector.window.progress.maximum() / 2
    inspector.keys("Esc")
    inspector.source.gate.set()
    finish(inspector, view)
    assert (evaluating.standing.done, len(view.photos.rows)) == (1, 1)
    assert inspector.window.commands["Start the evaluation"].isEnabled()


def test_every_method_is_run_on_the_photos_that_the_list_shows(inspector, view):
    inspector.desk.bench.set_filter(Filter(search="b.png"))
    view.every_method.click()
    inspector.keys("R")
    finish(inspector, view)
    assert [row["photo"] for row in view.photos.rows] == ["b.png"]
    assert "random-4: Random questions" in [row["run"] for row in view.runs.rows]


def test_a_photo_that_cannot_be_read_is_named_and_the_rest_are_scored(inspector, view):
    (inspector.folder / "b.png").unlink()
    inspector.keys("R")
    finish(inspector, view)
    assert "b.png" in inspector.user.banner
    assert len(view.photos.rows) == 1


def test_with_no_labels_it_says_so(inspector):
    inspector.keys("Ctrl+4", "R")
    assert "no photo has labels yet" in inspector.user.banner


def test_only_held_out_photos_are_scored_unless_every_split_is_asked_for(inspector, view):
    bench = inspector.desk.bench
    entry = bench.sheet.entry
    bench.commit("Set the split", [Change(entry, replace(entry, split="val2017"))])
    inspector.keys("R")
    finish(inspector, view)
    assert [row["photo"] for row in view.photos.rows] == ["<b>a.png"]
    assert view.left_out.text() == "1 photo left out, to score only val2017."

    view.every_split.click()
    inspector.keys("R")
    finish(inspector, view)
    assert len(view.photos.rows) == 2
    assert not view.left_out.isVisible()
