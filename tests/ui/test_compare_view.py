import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from epviewer.formats.labels.coco.coco_detections import read_external_results
from epviewer.geometry import boxes
from epviewer.ui import style
from epviewer.ui.compare.pane import OPEN_FILE_ITEM
from epviewer.util.errors import UserError
from tests.support.gui_driver import NONE, PLAIN, choose_item, pixels_of, point_in_photo_view
from tests.support.pursue_driver import UNLABELLED, UNSEEN, coco_content
from tests.support.scoring_fixtures import add_networks_alone

NOWHERE = [20.0, 20, 120, 90]


def outcomes(pane):
    return ", ".join(text for text, _ in pane.overlay.outcome_texts)


@pytest.fixture
def results_file(inspector, tmp_path):
    """Another detector's results: a hit, a false alarm, a box that is off, and a faint hit."""
    (_, plate), (_, second_plate), *_ = inspector.objects
    moved = second_plate + boxes.sides(second_plate)[0] * np.array([0.25, 0, 0.25, 0])
    rows = (7, 0, plate, 0.9), (7, 1, NOWHERE, 0.8), (7, 0, moved, 0.7), (7, 3, UNSEEN, 0.2)
    glass_elsewhere = (8, 2, NOWHERE, 0.5)  # or it would be taken not to know glasses
    images = {7: "elsewhere\\<b>a.png", 8: "c.png"}
    content = coco_content(images, [*rows, glass_elsewhere])
    content["categories"][3]["name"] = "Fork"
    (tmp_path / "theirs.json").write_text(json.dumps(content))
    return tmp_path / "theirs.json"


def open_in_pane(inspector, pane, monkeypatch, *paths):
    names = iter(paths)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(next(names, "")), ""))
    pane.source.activated.emit(pane.source.findText(OPEN_FILE_ITEM))
    inspector.settle()


@pytest.mark.slow
def test_every_source_can_be_shown_in_two_to_four_panes_that_zoom_together(inspector):
    inspector.label()
    view = inspector.compare()
    assert [pane.isVisible() for pane in view.panes] == [True, True, False, False]
    assert [pane.note for pane in view.panes[:2]] == ["6 questions"] * 2
    view.panes[1].step.setValue(0)
    assert (view.panes[1].note, view.panes[1].overlay.shown_rows) == ("0 questions", [])
    choose_item(view.pane_count, "4 panes")
    assert view.panes[2].overlay.counts_text == "plate 3, bottle 1, glass 1, utensil 2"
    notes = {"Random questions": "6 q", "Prior only": "0 q", "CNN only": "27 q"}
    for source, note in notes.items():
        choose_item(view.panes[3].source, source)
        inspector.settle()
        assert view.panes[3].note.startswith(note)

    photo_view = view.panes[2].photo_view
    position = point_in_photo_view(view.panes[2].photo_view, (100, 100))
    fitted_scale = photo_view.viewport.scale
    phase = Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(position, position, QPoint(), QPoint(0, 600), NONE, PLAIN, phase, False)
    QApplication.sendEvent(photo_view, wheel)
    for pane in view.panes:
        assert pane.photo_view.viewport.scale == pytest.approx(3.05 * fitted_scale, rel=0.02)
        assert pane.photo_view.viewport.to_photo(position) == pytest.approx([100, 100], abs=2)
    inspector.keys("F")
    assert photo_view.viewport.scale == fitted_scale


@pytest.mark.slow
def test_counts_colours_and_the_curve_follow_the_threshold_and_the_filters(
    inspector, results_file, monkeypatch
):
    inspector.label()
    view = inspector.compare()
    open_in_pane(inspector, view.panes[0], monkeypatch, results_file)
    file_pane, run_pane = view.panes[:2]
    assert outcomes(run_pane) == "6 hits, 1 false alarm, 1 miss, precision 86%, recall 86%"
    assert outcomes(file_pane) == "2 hits, 1 false alarm, 5 misses, precision 67%, recall 29%"
    choose_item(view.caption, "No captions")
    image = pixels_of(run_pane.photo_view)
    box_of_colour = {
        style.HIT: inspector.objects[0][1],
        style.MISS: UNSEEN,
        style.FALSE_ALARM: inspector.objects[UNLABELLED][1],
    }
    for colour, box in box_of_colour.items():
        x0, y0, x1, y1 = (
            run_pane.photo_view.viewport.to_screen(box.reshape(2, 2)).ravel().astype(int)
        )
        part = image[y0 - 4 : y1 + 4, x0 - 4 : x1 + 4]
        assert (part == QColor(colour).getRgb()[:3]).all(axis=-1).sum() > x1 - x0

    view.threshold.setValue(15)
    assert outcomes(file_pane) == "3 hits, 1 false alarm, 4 misses, precision 75%, recall 43%"
    series = view.precision_recall_plot().series[0]
    assert series.marked_point == pytest.approx((3 / 7, 3 / 4))
    assert series.xs == pytest.approx(np.array([1, 1, 2, 3]) / 7)
    assert series.ys == pytest.approx([1, 1 / 2, 2 / 3, 3 / 4])
    for name in ("bottle", "glass", "utensil"):
        view.categories[name].click()
    assert outcomes(file_pane) == "2 hits, 0 false alarms, 1 miss, precision 100%, recall 67%"
    choose_item(view.caption, "Rank and scale")
    frame = inspector.session.editor.loaded_photo.photo.frame
    longest = boxes.longest_side(inspector.objects[0][1])
    assert file_pane.overlay.captions(frame)[0][0] == f"plate #1 {longest / 640:.0%}"
    assert file_pane.overlay.captions(frame)[2][0].startswith("plate #2 ")


@pytest.mark.slow
def test_a_disagreement_is_listed_and_zoomed_to(inspector, results_file, monkeypatch):
    inspector.label()
    view = inspector.compare()
    open_in_pane(inspector, view.panes[0], monkeypatch, results_file)
    lines = [
        view.disagreement_list.item(row).text() for row in range(view.disagreement_list.count())
    ]
    assert lines[0] == "Removed bottle: 0.80 → none (was a false alarm)"
    assert [line.split()[0] for line in lines] == ["Removed", *["Added"] * 5, "Moved"]
    view.disagreement_list.setCurrentRow(0)
    for pane in view.panes[:2]:
        visible = pane.photo_view.viewport.visible_box(pane.photo_view.size())
        assert boxes.centres(visible) == pytest.approx([70, 55])
        assert boxes.sides(visible).min() < 300
    choose_item(view.pair, "from B to A")
    assert view.disagreement_list.count() == 7
    assert view.disagreement_list.item(5).text() == "Added bottle: none → 0.80 (a false alarm)"

    inspector.keys("D")
    inspector.settle()
    assert view.panes[0].note == "theirs.json does not have this photo"
    assert view.disagreement_list.count() == 0
    assert view.panes[1].overlay.tally is None
    assert view.shared_zoom.box is None


@pytest.mark.slow
def test_a_detection_list_is_read_by_the_file_that_its_ids_refer_to(
    inspector, results_file, monkeypatch
):
    view = inspector.compare()
    detection_list = results_file.with_name("bare.json")
    detection_list.write_text(json.dumps(json.loads(results_file.read_text())["annotations"]))
    open_in_pane(inspector, view.panes[0], monkeypatch, detection_list)
    assert "bare.json has only ids" in inspector.user.status
    open_in_pane(inspector, view.panes[0], monkeypatch, detection_list, results_file)
    assert view.panes[0].overlay.detections.scores.tolist() == [0.9, 0.8, 0.7, 0.2]
    detection_list.write_text("[{")
    open_in_pane(inspector, view.panes[1], monkeypatch, detection_list)
    assert "bare.json: not valid JSON" in inspector.user.banner
    assert view.panes[1].source.currentText() == "Entropy Pursuit"


@pytest.mark.slow
def test_the_panes_that_need_no_network_work_without_one(inspector, results_file, monkeypatch):
    inspector.label()
    inspector.source.error = UserError("cannot download")
    view = inspector.compare()
    assert (inspector.user.banner, view.panes[1].note) == ("cannot download", "Stopped")
    choose_item(view.panes[1].source, "The labels")
    open_in_pane(inspector, view.panes[0], monkeypatch, results_file)
    assert outcomes(view.panes[0]).startswith("2 hits")
    assert inspector.source.asked == 0


@pytest.mark.slow
def test_a_network_alone_is_one_click_away_and_is_not_blamed_for_what_it_lacks(inspector):
    add_networks_alone(inspector.source)
    inspector.label()
    view = inspector.compare()
    buttons = {button.text(): button for button in view.baselines.buttons.values()}
    assert list(buttons) == ["Same questions", "detr alone", "owl alone"]
    assert outcomes(view.panes[1]).startswith("6 hits, 1 false alarm, 1 miss")

    buttons["detr alone"].click()
    inspector.settle()
    assert view.panes[0].overlay.counts_text == "plate 0, bottle 1, glass 2, utensil 1"
    for pane in view.panes[:2]:
        assert outcomes(pane).startswith("3 hits, 1 false alarm, 1 miss")
    assert view.baselines.fairness_label.text().endswith("A finds no plate.")
    assert view.disagreement_list.count() == 0

    inspector.keys("N")
    assert view.panes[0].source.currentText() == "owl alone, whole photo"
    assert not view.baselines.fairness_label.isVisible()
    assert outcomes(view.panes[1]).startswith("6 hits")


@pytest.mark.slow
def test_a_network_that_fails_is_tried_again_only_when_asked(inspector):
    view = inspector.compare()
    calls = []

    def fail(photo):
        calls.append(photo)
        raise UserError("no weights")

    inspector.source.detect_alone = fail
    inspector.keys("N")
    inspector.settle()
    assert (inspector.user.banner, view.panes[0].note, len(calls)) == ("no weights", "Stopped", 1)
    add_networks_alone(inspector.source)
    inspector.keys("R")
    inspector.settle()
    assert view.panes[0].overlay.shown_rows


def test_photos_of_one_name_get_their_own_results_or_none(tmp_path):
    def read(file_names, photo_names, score=0.5):
        """Each image has one detection, of a category of its own. Returns that for each photo."""
        rows = [(index, index, NOWHERE, score) for index in range(len(file_names))]
        file = tmp_path / "r.json"
        file.write_text(json.dumps(coco_content(dict(enumerate(file_names)), rows)))
        results = read_external_results(file, None, {name: tmp_path / name for name in photo_names})
        return {
            name: results.labels[photo.detections.categories[0]]
            for name, photo in results.photos.items()
        }

    photos = ["a/1.jpg", "b/1.jpg", "1.jpg", "c/2.jpg"]
    assert read(["/x/b/1.jpg", "1.jpg", "2.jpg"], photos) == {
        "b/1.jpg": "plate",
        "1.jpg": "bottle",
        "c/2.jpg": "glass",
    }
    assert read(["z/1.jpg", "2.jpg"], photos) == {"c/2.jpg": "bottle"}
    assert read(["a\u0301.jpg"], ["\xe1.jpg"]) == {"\xe1.jpg": "plate"}
    with pytest.raises(UserError, match="none of its images"):
        read(["3.jpg"], photos)
    with pytest.raises(UserError, match="from 0 to 1, not 87"):
        read(["2.jpg"], photos, 87)
