"""The Pursue view, driven by its buttons and keys, over stand-ins for the networks."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import sighting_scenery
from hands import StandIns, choose, click, on_stage, pixels_of, point, stored, until
from inspector import FRAME, NAMES
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtWidgets import QApplication

from epviewer.geometry import annocells, boxes
from epviewer.geometry.camera import transform
from epviewer.scene.errors import UserError
from epviewer.scene.records import SavedRun
from epviewer.ui import pages, style
from epviewer.ui.plots import field_of
from epviewer.ui.pursue import cards, layers, maps, step_plots
from epviewer.ui.pursue.patches import paint_patch
from epviewer.workspace.still import Layer


def test_the_timeline_steps_plays_and_scrubs_without_working_anything_out_again(inspector):
    inspector.window.pace.stop()
    inspector.bar.questions.setValue(8)
    inspector.keys("Ctrl+2")
    view = inspector.window.pursue_view
    until(lambda: view.position.text() == "Step 0: 0 of 8 questions")
    inspector.keys("Space", "Right", "Right")
    inspector.settle()
    assert view.position.text() == "Step 2: 4 of 8 questions"
    inspector.window.pace.start()
    inspector.keys("Space")
    inspector.settle()
    assert not inspector.window.commands["Step"].isEnabled()
    assert threading.main_thread() not in inspector.source.threads

    shown = []
    for key in ("Left", "Home", "Right", "End"):
        inspector.keys(key)
        shown.append(view.still.step.number)
    click(view.timeline, QPointF(view.timeline.width() / 2, 8))
    shown.append(view.still.step.number)
    for own in step_plots.places_in(view.plots.inside)[::3]:
        field = field_of(own)
        click(view.plots, QPointF(field.x() + field.width() * (len(shown) % 4) / 4, field.y()))
        shown.append(view.still.step.number)
    assert shown == [3, 0, 1, 4, 2, 1, 2]
    assert inspector.source.asked == 8


@pytest.mark.parametrize("recipe", ["Default recipe", "Dissertation"])
def test_every_layer_and_map_shows_and_fades(inspector, recipe):
    inspector.label()
    choose(inspector.bar.recipe, recipe)
    view = inspector.pursue()
    panel = view.panel
    panel.threshold.setValue(5)
    for layer in inspector.desk.inspection.look.layers:
        panel.switches[layer].click()
    bare = pixels_of(view.stage)
    for layer in Layer:
        panel.opacities[layer].setValue(90)
        strong = np.abs(pixels_of(view.stage) - bare).sum()
        panel.opacities[layer].setValue(20)
        assert 0 < np.abs(pixels_of(view.stage) - bare).sum() < strong / 2
        assert layers.legend_of(view.still)
        panel.switches[layer].click()
        assert np.array_equal(pixels_of(view.stage), bare)

    pictures = []
    for options in (panel.quantity, panel.level, panel.scenes):
        for row in range(options.count() - (options is panel.scenes)):
            choose(options, options.itemText(options.count() - 1 - row - (options is panel.scenes)))
            pictures.append(pixels_of(view.stage).tobytes())
    assert len(set(pictures)) == 6 + 4 + 2
    choose(panel.scenes, "Animated")
    view.animation.setInterval(1)
    until(lambda: view.still.look.scene > 1)


def test_the_cloud_and_the_chance_map_are_where_the_objects_are(inspector):
    view = inspector.pursue()
    cloud = layers.cloud_of(view.still.step.belief.scenes, 4)
    for category, box in inspector.things:
        x, y = boxes.centres(FRAME.to_unit(box))
        assert cloud[int(y * len(cloud)), int(x * len(cloud)), category] > 0.7
    assert (cloud.sum(axis=-1) > 0.5).mean() < 0.15

    choose(view.panel.quantity, "Chance of bottle")
    choose(view.panel.level, "Level 2")
    places = maps.Map(view.still).places
    x, y = (boxes.centres(FRAME.to_unit(inspector.things[3][1])) * maps.SIDE).astype(int)
    assert places[y, x] > 0.7 > 0.2 > places[x, y]
    assert (places > 0.5).mean() < 0.1


def test_the_combined_map_is_hot_where_the_uncertain_cell_is():
    cell = annocells.FIRST_OF_LEVEL[3] + 4 * 29 + 20
    rows, columns = np.nonzero(maps.spread(np.eye(1036)[cell], None, np.ones(1036, bool)))
    assert (set(rows), set(columns)) == ({4, 5, 6, 7}, {20, 21, 22, 23})


def test_no_two_runners_up_read_alike():
    assert len({*map(cards.cell_address, range(annocells.CELL_COUNT))}) == annocells.CELL_COUNT


def test_the_answer_card_says_why_and_its_runners_up_light_up_on_the_photo(inspector):
    view = inspector.pursue()
    inspector.keys("Home", "Right")
    first = view.still.question
    assert first.why.startswith("Asked because")
    assert f"{first.step.gains[0]:.1f} bits" in first.why
    assert first.why.endswith("not found yet.")
    assert first.sighted.startswith("Sightings: plate \N{MULTIPLICATION SIGN} 3")
    assert first.effect(view.still.changes).endswith("The step added 7 detections.")
    inspector.keys("Down")
    assert (view.tabs.tabText(view.tabs.currentIndex()), view.still.question.number) == (
        "Question 2",
        2,
    )

    before = pixels_of(view.stage)
    view.card.repaint()
    spot, cell = view.card.spots[2]
    assert cell == first.step.reasons.rivals[1, 1]
    point(view.card, spot.center())
    rows, columns = np.nonzero((pixels_of(view.stage) != before).any(axis=-1))
    square = FRAME.to_pixels(boxes.intersection(annocells.BOXES[cell], FRAME.photo_box))
    lit = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert lit == pytest.approx(view.stage.view.to_screen(square.reshape(2, 2)).ravel(), abs=4)


def test_pointing_shows_an_annocell_and_a_click_shows_what_a_detection_rests_on(inspector):
    view, inspection = inspector.pursue(), inspector.desk.inspection
    before = pixels_of(view.stage)
    point(view.stage, on_stage(view.stage, (85, 75)))
    inspector.keys("3")
    assert FRAME.to_pixels(annocells.BOXES[inspection.pointed_cell]) == pytest.approx(
        [40, 40, 120, 120]
    )
    assert (pixels_of(view.stage) != before).any(axis=-1).sum() > 200 * 150  # its marginals

    category, box = inspector.things[3]
    click(view.stage, on_stage(view.stage, boxes.centres(box)))
    found, still = view.still.step.detections, view.still
    assert found.categories[still.selected] == category
    holding = boxes.covered_share(FRAME.to_unit(box), annocells.BOXES)
    assert len(still.grounds) >= 2
    assert all(ground.supports and holding[ground.cell] > 0.4 for ground in still.grounds)
    inspector.keys("Left")
    assert view.still.step.detections.categories[view.still.selected] == category

    view.card.repaint()
    spot, question = view.card.spots[-1]
    click(view.card, spot.center())
    assert (view.still.question.number, view.still.selected) == (question + 1, None)


def test_the_top_view_and_the_photo_follow_one_another(inspector):
    view, inspection = inspector.pursue(), inspector.desk.inspection
    top, scene = view.top_view, view.still.scene
    near, far = (top.place_of(FRAME.to_unit(np.array([320.0, y]))) for y in (400, 200))
    left = top.place_of(FRAME.to_unit(np.array([100.0, 400])))
    assert (far[1] < near[1], left[0] < near[0]) == (True, True)
    point(view.top, QPointF(*near))
    assert FRAME.to_pixels(inspection.pointer) == pytest.approx([320, 400], abs=1e-3)

    bottle = scene.solids[list(scene.categories).index(sighting_scenery.BOTTLE), :2]
    place = top.place_of(transform(scene.homography, bottle))
    click(view.top, QPointF(*place))
    assert view.still.step.detections.categories[view.still.selected] == sighting_scenery.BOTTLE
    assert view.top_view.selected_place() == pytest.approx(place, abs=0.01)
    density, field = top.density(view.still.step.belief.scenes)[..., 1], top.field
    row, column = np.unravel_index(density.argmax(), density.shape)
    peak = np.array([column * field.width(), row * field.height()]) / len(density)
    assert peak + field.topLeft().toTuple() == pytest.approx(place, abs=10)


def test_the_plots_have_the_run_s_figures_and_ap_only_with_labels(inspector):
    inspector.pursue()
    assert np.isnan(inspector.desk.inspection.curves["box"]).all()
    inspector.keys("Ctrl+1")
    inspector.label()
    inspector.keys("Ctrl+2")
    inspector.settle()
    until(lambda: len(inspector.desk.inspection.curves) == 4)
    curves, steps = inspector.desk.inspection.curves, inspector.playback.steps
    # Plates and the bottle are perfect, one utensil of two is found, and so is the one glass.
    assert curves["box"][0] == 0
    assert curves["box"][-1] in (pytest.approx(3.5 / 4), pytest.approx(3 / 4))
    asked = steps[1].belief.entropies[steps[2].answers.cells].mean()
    assert curves["question_entropy"][2] == pytest.approx(asked)
    assert 0.9 < curves["agreement"][-1] <= 1
    assert step_plots.plots_of(curves, 2)[0].series[0].words == f"asked {asked:.1f}"


def test_each_setting_starts_a_run_and_earlier_runs_stay_in_the_list(inspector):
    view, bar, playback = inspector.pursue(2), inspector.bar, inspector.playback
    first = playback.current
    bar.seed.setValue(7)
    inspector.settle()
    assert not np.array_equal(playback.steps[0].belief.entropies, first.steps[0].belief.entropies)
    for options, words in (
        (bar.rule, "By entropy"),
        (bar.device, "CPU"),
        (bar.recipe, "Dissertation"),
    ):
        choose(options, words)
        inspector.settle()
    assert inspector.models.asked_for[-1] == ("dissertation", "cpu")
    assert bar.run.currentText() == (
        "Run: Entropy Pursuit, dissertation recipe, by entropy, 2 questions, seed 7, on cpu"
    )
    assert "least sure" in view.still.question.why
    for method, words in (("Random questions", "at random"), ("CNN only", "in a list")):
        choose(bar.method, method)
        inspector.settle()
        assert words in view.still.question.why
        assert pixels_of(view).any()
    assert view.position.text().endswith("978 of 978 questions")
    choose(bar.method, "Prior only")
    inspector.settle()
    assert (view.still.question, inspector.user.banner) == (None, "")

    asked = inspector.source.asked
    choose(bar.run, "Run: Entropy Pursuit, 2 questions")
    assert (view.still.step, bar.seed.value()) == (first.steps[-1], 0)
    assert inspector.source.asked == asked


def test_what_is_off_the_table_is_marked(inspector):
    on_a_shelf = [sighting_scenery.BOTTLE, 0.05, 0.14, 0.08, 0.24, 0.99]
    inspector.source.things = np.vstack([on_a_shelf, inspector.source.things])
    view = inspector.pursue(0)
    assert "done after" in view.position.text()
    keys = {key.words: key.colour for group in layers.legend_of(view.still) for key in group}
    assert keys["bottle (2)"] == style.category_colour(NAMES.index("bottle"))
    assert "off the table" in keys


def test_a_saved_run_opens_again_exactly_with_no_network(inspector):
    view = inspector.pursue()
    inspector.keys("S", "Ctrl+S", "Ctrl+S")
    inspector.settle()
    (saved,) = stored(inspector.folder, SavedRun)
    assert saved.model == "stand-in"
    until(lambda: len(inspector.desk.inspection.curves) == 4)
    pictures = [pixels_of(part) for part in (view.stage, view.card, view.top, view.plots)]

    inspector.open(StandIns())
    inspector.keys("Ctrl+2")
    inspector.settle()
    inspector.keys("S")
    view = inspector.window.pursue_view
    until(lambda: len(inspector.desk.inspection.curves) == 4)
    for part, picture in zip((view.stage, view.card, view.top, view.plots), pictures, strict=True):
        assert np.array_equal(pixels_of(part), picture)
    assert (inspector.models.asked_for, inspector.bar.questions.value()) == ([], 6)
    inspector.user.command("Delete the saved run")
    assert stored(inspector.folder, SavedRun) == []


def test_a_run_that_is_still_being_saved_is_not_lost_by_closing(inspector):
    inspector.pursue(2)
    inspector.window.commands["Save the run"].trigger()
    inspector.window.close()
    assert len(stored(inspector.folder, SavedRun)) == 1


def test_a_step_that_arrives_after_stop_is_kept_but_not_shown(inspector):
    inspector.window.pace.stop()
    inspector.keys("Ctrl+2")
    view = inspector.window.pursue_view
    until(lambda: view.still)
    inspector.source.gate.clear()
    inspector.keys("Right", "Esc")
    inspector.source.gate.set()
    inspector.settle()
    assert (len(inspector.playback.steps), view.still.step.number) == (2, 0)


def test_changing_photo_mid_step_shows_no_late_result(inspector):
    view = inspector.pursue(2)
    inspector.source.gate.clear()
    inspector.bar.questions.setValue(4)
    late = inspector.playback.current
    inspector.keys("D")
    assert view.still is None
    inspector.source.gate.set()
    inspector.settle()
    assert (view.still.picture.entry.path, late.steps) == ("b.png", [])
    assert [[step.number for step in run.steps] for run in inspector.desk.runs.all] == [[0, 1, 2]]


def test_a_photo_opened_while_another_is_still_being_read_wins(inspector):
    inspector.pursue(2)
    for name in ("<b>a.png", "b.png"):
        inspector.window.open([inspector.folder / name])
    until(lambda: inspector.playback.steps)
    assert inspector.desk.runs.picture.photo.path.name == "b.png"


def test_a_dropped_file_that_is_no_photo_is_named_and_the_run_stays(inspector):
    inspector.pursue(2)
    (inspector.folder / "<i>notes.jpg").write_text("no photo")
    inspector.user.drop(inspector.folder / "<i>notes.jpg")
    assert "<i>notes.jpg: not an image" in inspector.user.banner
    assert inspector.window.banner.message.textFormat() == Qt.TextFormat.PlainText
    assert len(inspector.playback.shown) == 2
    assert not (inspector.folder / "labels.epv").exists()  # looking writes nothing


@pytest.mark.parametrize("error", [UserError("cannot download"), MemoryError("out of memory")])
def test_an_error_is_shown_in_words_and_run_goes_on_to_the_same_result(inspector, error):
    inspector.window.pace.stop()
    inspector.bar.questions.setValue(4)
    inspector.keys("Ctrl+2", "Esc", "Right")
    until(lambda: inspector.playback.steps)
    inspector.playback.seek(0)
    inspector.keys("Right")
    inspector.settle()
    inspector.source.error = error
    inspector.keys("Right")
    inspector.settle()
    assert str(error) in inspector.user.banner
    inspector.keys("Right")
    inspector.settle()
    assert inspector.user.banner == ""
    settings, source = inspector.playback.setup.settings, inspector.source
    alone = sighting_scenery.pursue(source.model, source.things, settings)[-1]
    assert np.array_equal(inspector.playback.steps[2].detections.scores, alone.detections.scores)


def test_the_error_of_a_run_that_was_given_up_does_not_stop_the_next(inspector):
    inspector.pursue(2)
    inspector.source.gate.clear()
    inspector.bar.seed.setValue(1)
    inspector.bar.seed.setValue(2)
    inspector.source.error = UserError("no such GPU")
    inspector.source.gate.set()
    inspector.settle()
    assert (inspector.user.banner, inspector.playback.current.finished) == ("", True)


def test_closing_during_a_download_shows_progress_and_ends_the_thread(new_user, folder):
    class Downloading(StandIns):
        def detector(self, report, *_):
            while not threading.Event().wait(0.01):
                report("Downloading", 1, 4)

    window = new_user(models=Downloading()).window
    window.open([folder / "a2.png"])
    until(lambda: window.status.text() == "Downloading")
    assert window.progress.value() / window.progress.maximum() == 0.25
    window.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("job")]


def test_the_card_follows_the_theme_and_the_plots_stay_dark(inspector):
    view, palette = inspector.pursue(2), QApplication.palette()
    try:
        inspector.user.command("Light theme")
        light, plots = pixels_of(view.card), pixels_of(view.plots)
        inspector.user.command("Dark theme")
        dark = pixels_of(view.card)
    finally:
        QApplication.setPalette(palette)
    assert np.median(light) > 200 > 60 > max(np.median(dark), np.median(plots))
    heading = np.s_[:24]
    assert light[heading].min() < 60 < 200 < dark[heading].max()


def test_a_patch_that_was_seen_in_a_mirror_is_marked_and_not_turned(inspector):
    still = inspector.pursue(2).still

    def painted(mirrored):
        exposure = replace(still.step.exposure, mirrored=np.array([mirrored] * 2))
        step, square = replace(still.step, exposure=exposure), QRectF(0, 0, 100, 100)
        return pages.painted(
            QSize(100, 100), lambda p: paint_patch(p, square, still.picture, step, 0)
        )

    plain, marked = painted(False), painted(True)
    assert plain != marked
    assert plain.copy(0, 20, 100, 80) == marked.copy(0, 20, 100, 80)
