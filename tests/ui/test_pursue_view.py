"""The Pursue view, driven by its buttons and keys, with fake detectors."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtWidgets import QApplication

from epviewer.geometry import annocells, boxes
from epviewer.geometry.camera import project_points
from epviewer.records.project import SavedRun
from epviewer.ui import style
from epviewer.ui.figures import image_files
from epviewer.ui.painting.plots import plot_area
from epviewer.ui.pursue import heatmap, layers, sampled_scenes, step_plots
from epviewer.ui.pursue.patches import paint_patch
from epviewer.util.errors import UserError
from epviewer.workspace.pursue.snapshot import HeatmapQuantity, OverlayLayer
from epviewer.workspace.pursue.stored_runs import restore_run
from tests.support import default_fixtures
from tests.support.gui_driver import (
    FakeModels,
    choose_item,
    click,
    pixels_of,
    point,
    point_in_photo_view,
    stored_records,
    wait_until,
)
from tests.support.pursue_driver import FRAME, NAMES

pytestmark = pytest.mark.slow  # the fake detectors feed the compiled samplers


def test_the_timeline_steps_plays_and_scrubs_without_working_anything_out_again(inspector):
    inspector.window.playback_timer.stop()
    inspector.bar.questions.setValue(8)
    inspector.keys("Ctrl+2")
    view = inspector.window.pursue_view
    wait_until(lambda: view.position_label.text() == "Step 0: 0 of 8 questions")
    inspector.keys("Space", "Right", "Right")
    inspector.settle()
    assert view.position_label.text() == "Step 2: 4 of 8 questions"
    inspector.window.playback_timer.start()
    inspector.keys("Space")
    inspector.settle()
    assert not inspector.window.action_registry["Step"].isEnabled()
    assert threading.main_thread() not in inspector.source.threads

    shown = []
    for key in ("Left", "Home", "Right", "End"):
        inspector.keys(key)
        shown.append(view.snapshot.step.number)
    click(view.timeline, QPointF(view.timeline.width() / 2, 8))
    shown.append(view.snapshot.step.number)
    first_plot, *_, last_plot = step_plots.plot_rects(view.plots.content_rect)
    for plot_rect, fraction in ((first_plot, 0.25), (last_plot, 0.5)):
        area = plot_area(plot_rect)
        click(view.plots, QPointF(area.x() + fraction * area.width(), area.y()))
        shown.append(view.snapshot.step.number)
    assert shown == [3, 0, 1, 4, 2, 1, 2]
    assert inspector.source.asked == 8


@pytest.mark.parametrize("recipe", ["Default recipe", "Dissertation"])
def test_every_layer_and_heatmap_shows_and_fades(inspector, recipe):
    inspector.label()
    choose_item(inspector.bar.recipe, recipe)
    view = inspector.pursue()
    panel = view.layer_panel
    panel.threshold.setValue(5)
    for layer in inspector.session.inspector.display_options.layers:
        panel.checkboxes[layer].click()
    bare = pixels_of(view.photo_view)
    for layer in OverlayLayer:
        if layer is OverlayLayer.GRID and recipe == "Dissertation":  # which gives no plane
            continue
        if layer is OverlayLayer.LOST:  # this run may lose nothing
            continue
        panel.opacities[layer].setValue(90)
        strong = np.abs(pixels_of(view.photo_view) - bare).sum()
        panel.opacities[layer].setValue(20)
        assert 0 < np.abs(pixels_of(view.photo_view) - bare).sum() < strong / 2
        assert layers.legend_groups(view.snapshot)
        panel.checkboxes[layer].click()
        assert np.array_equal(pixels_of(view.photo_view), bare)

    images = set()
    for combo_box in (panel.quantity, panel.level, panel.scenes):
        items = [combo_box.itemText(row) for row in range(combo_box.count())]
        for item in reversed(items):  # so that each ends on its first
            if item != "Animated":
                choose_item(combo_box, item)
                images.add(pixels_of(view.photo_view).tobytes())
    assert len(images) == 6 + 4 + 2
    choose_item(panel.scenes, "Animated")
    view.scene_timer.setInterval(1)
    wait_until(lambda: view.snapshot.display_options.scene > 1)


def test_boxes_only_starts_another_run_and_is_saved_with_it(inspector):
    prepared_for = []
    inspector.source.prepare = lambda settings, _: prepared_for.append(settings.boxes_only)
    inspector.pursue(2)
    inspector.bar.boxes_only.click()
    inspector.settle()
    assert prepared_for == [False, True]
    inspector.keys("Ctrl+S")
    inspector.settle()
    saved = restore_run(inspector.playback.current_run.saved_run)
    assert saved.title == "Entropy Pursuit, 2 questions, boxes only"


def test_the_cloud_and_the_probability_heatmap_are_where_the_objects_are(inspector):
    view = inspector.pursue()
    cloud = sampled_scenes.category_coverage(view.snapshot.step.belief.scenes, 4)
    for category, box in inspector.objects:
        x, y = boxes.centres(FRAME.to_unit(box))
        assert cloud[int(y * len(cloud)), int(x * len(cloud)), category] > 0.7
    assert (cloud.sum(axis=-1) > 0.5).mean() < 0.15

    choose_item(view.layer_panel.quantity, "Chance of bottle")
    choose_item(view.layer_panel.level, "Level 2")
    grid = heatmap.Heatmap(view.snapshot).grid
    x, y = (boxes.centres(FRAME.to_unit(inspector.objects[3][1])) * heatmap.GRID_SIDE).astype(int)
    assert grid[y, x] > 0.7 > 0.2 > grid[x, y]
    assert (grid > 0.5).mean() < 0.1


def test_the_answer_card_says_why_and_its_runners_up_light_up_on_the_photo(inspector):
    view = inspector.pursue()
    inspector.keys("Home", "Right")
    first = view.snapshot.question
    assert first.reason_text.startswith("Asked because")
    assert f"{first.step.expected_information[0]:.1f} bits" in first.reason_text
    assert first.reason_text.endswith("not found yet.")
    assert first.sightings_text.startswith("Sightings: plate \N{MULTIPLICATION SIGN} 3")
    assert first.describe_effect().endswith("The answers added 7 detections.")
    inspector.keys("Down")
    assert view.card_panel.tabs.tabText(view.card_panel.tabs.currentIndex()) == "Question 2"
    assert view.snapshot.question.number == 2

    before = pixels_of(view.photo_view)
    view.card_panel.card.repaint()
    hotspot, cell = view.card_panel.card.hotspots[2]
    assert cell == first.step.ranking.runners_up[1, 1]
    point(view.card_panel.card, hotspot.center())
    rows, columns = np.nonzero((pixels_of(view.photo_view) != before).any(axis=-1))
    square = FRAME.to_pixels(boxes.intersection(annocells.BOXES[cell], FRAME.photo_box))
    highlighted = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert highlighted == pytest.approx(
        view.photo_view.viewport.to_screen(square.reshape(2, 2)).ravel(), abs=4
    )


def test_pointing_shows_an_annocell_and_a_click_shows_what_a_detection_rests_on(inspector):
    view = inspector.pursue()
    session_inspector = inspector.session.inspector
    before = pixels_of(view.photo_view)
    point(view.photo_view, point_in_photo_view(view.photo_view, (85, 75)))
    inspector.keys("3")
    assert FRAME.to_pixels(annocells.BOXES[session_inspector.hovered_cell]) == pytest.approx(
        [40, 40, 120, 120]
    )
    assert (pixels_of(view.photo_view) != before).any(axis=-1).sum() > 200 * 150  # its marginals

    category, box = inspector.objects[3]
    click(view.photo_view, point_in_photo_view(view.photo_view, boxes.centres(box)))
    selection = view.snapshot.selection
    assert selection.name == NAMES[category]
    covered = boxes.covered_share(FRAME.to_unit(box), annocells.BOXES)
    assert len(selection.evidence) >= 2
    assert all(
        evidence.is_supporting and covered[evidence.cell] > 0.4 for evidence in selection.evidence
    )
    inspector.keys("Left")
    assert view.snapshot.selection.name == NAMES[category]

    view.card_panel.card.repaint()
    hotspot, question = view.card_panel.card.hotspots[-1]
    click(view.card_panel.card, hotspot.center())
    assert (view.snapshot.question.number, view.snapshot.selection) == (question + 1, None)


def test_pointing_at_the_card_before_it_is_repainted_finds_no_old_hotspot(inspector):
    view = inspector.pursue()
    view.card_panel.card.repaint()
    runner_up, _ = view.card_panel.card.hotspots[-1]
    _, box = inspector.objects[3]
    view.inspector.select_detection_at(boxes.centres(FRAME.to_unit(box)))
    view.refresh()
    assert view.snapshot.selection is not None
    assert view.card_panel.card.hotspot_at(runner_up.center()) is None
    point(view.card_panel.card, runner_up.center())


def test_the_top_view_and_the_photo_follow_one_another(inspector):
    view = inspector.pursue()
    session_inspector = inspector.session.inspector
    scenes = view.snapshot.step.belief.scenes
    has_bottle = [default_fixtures.BOTTLE in scene.categories for scene in scenes]
    session_inspector.set_display_options(scene=has_bottle.index(True))
    view.refresh()
    top_view = view.top_view
    scene = view.snapshot.scene
    near, far = (top_view.unit_to_screen(FRAME.to_unit(np.array([320.0, y]))) for y in (400, 200))
    left = top_view.unit_to_screen(FRAME.to_unit(np.array([100.0, 400])))
    assert far[1] < near[1]
    assert left[0] < near[0]
    point(view.top_view_widget, QPointF(*near))
    assert FRAME.to_pixels(session_inspector.pointer) == pytest.approx([320, 400], abs=1e-3)

    bottle = scene.solids[list(scene.categories).index(default_fixtures.BOTTLE), :2]
    position = top_view.unit_to_screen(project_points(scene.homography, bottle))
    click(view.top_view_widget, QPointF(*position))
    assert view.snapshot.selection.name == "bottle"
    assert view.top_view.selected_position() == pytest.approx(position, abs=0.01)
    density = top_view.density(view.snapshot.step.belief.scenes)[..., 1]
    plot_rect = top_view.plot_rect
    row, column = np.unravel_index(density.argmax(), density.shape)
    peak = np.array([column * plot_rect.width(), row * plot_rect.height()]) / len(density)
    assert peak + plot_rect.topLeft().toTuple() == pytest.approx(position, abs=10)


def test_the_plots_have_the_run_s_figures_and_ap_only_with_labels(inspector):
    inspector.pursue()
    assert np.isnan(inspector.session.inspector.curves["box"]).all()
    inspector.keys("Ctrl+1")
    inspector.label()
    inspector.keys("Ctrl+2")
    inspector.settle()
    wait_until(lambda: len(inspector.session.inspector.curves) == 4)
    curves = inspector.session.inspector.curves
    steps = inspector.playback.steps
    # Plates and the bottle are perfect, one utensil of two is found, and so is the one glass.
    assert curves["box"][0] == 0
    assert curves["box"][-1] in (pytest.approx(3.5 / 4), pytest.approx(3 / 4))
    asked = steps[1].belief.entropies[steps[2].answers.cells].mean()
    assert curves["question_entropy"][2] == pytest.approx(asked)
    assert 0.9 < curves["agreement"][-1] <= 1
    plots = step_plots.build_step_plots(curves, 2, HeatmapQuantity.ENTROPY)
    assert plots[0].series[0].label == f"asked {asked:.1f}"


def test_each_setting_starts_a_run_and_earlier_runs_stay_in_the_list(inspector):
    view = inspector.pursue(2)
    bar = inspector.bar
    playback = inspector.playback
    first = playback.current_run
    bar.seed.setValue(7)
    inspector.settle()
    assert not np.array_equal(playback.steps[0].belief.entropies, first.steps[0].belief.entropies)
    for combo_box, text in (
        (bar.rule, "By entropy"),
        (bar.device, "CPU"),
        (bar.recipe, "Dissertation"),
    ):
        choose_item(combo_box, text)
        inspector.settle()
    assert inspector.models.asked_for[-1] == ("dissertation", "cpu")
    assert bar.run.currentText() == (
        "Run: Entropy Pursuit, dissertation recipe, by entropy, 2 questions, seed 7, on cpu"
    )
    assert "its entropy was" in view.snapshot.question.reason_text
    for method, text in (("Random questions", "at random"), ("CNN only", "in a list")):
        choose_item(bar.method, method)
        inspector.settle()
        assert text in view.snapshot.question.reason_text
        assert pixels_of(view).any()
    assert view.position_label.text().endswith("978 of 978 questions")
    choose_item(bar.method, "Prior only")
    inspector.settle()
    assert (view.snapshot.question, inspector.user.banner) == (None, "")

    asked = inspector.source.asked
    choose_item(bar.run, "Run: Entropy Pursuit, 2 questions")
    assert (view.snapshot.step, bar.seed.value()) == (first.steps[-1], 0)
    assert inspector.source.asked == asked


def test_what_is_off_the_table_is_marked(inspector):
    on_a_shelf = [default_fixtures.BOTTLE, 0.05, 0.14, 0.08, 0.24, 0.99]
    inspector.source.fake_objects = np.vstack([on_a_shelf, inspector.source.fake_objects])
    view = inspector.pursue(0)
    assert "done after" in view.position_label.text()
    groups = layers.legend_groups(view.snapshot)
    colours = {entry.text: entry.colour for group in groups for entry in group}
    assert colours["bottle (2)"] == style.category_colour(NAMES.index("bottle"))
    x0, y0, x1, y1 = FRAME.to_pixels(np.array(on_a_shelf[1:5]))
    click(view.photo_view, point_in_photo_view(view.photo_view, ((x0 + x1) / 2, (y0 + y1) / 2)))
    assert view.snapshot.selection.position_text == "Its chance of being on the table is 0%."


def painted_widgets(view):
    return view.photo_view, view.card_panel.card, view.top_view_widget, view.plots


def test_a_saved_run_opens_again_exactly_with_no_network(inspector):
    view = inspector.pursue()
    inspector.keys("S", "Ctrl+S", "Ctrl+S")
    inspector.settle()
    (saved,) = stored_records(inspector.folder, SavedRun)
    assert saved.model == "stand-in"
    wait_until(lambda: len(inspector.session.inspector.curves) == 4)
    images = [pixels_of(widget) for widget in painted_widgets(view)]

    inspector.open(FakeModels())
    inspector.keys("Ctrl+2")
    inspector.settle()
    inspector.keys("S")
    view = inspector.window.pursue_view
    wait_until(lambda: len(inspector.session.inspector.curves) == 4)
    for widget, image in zip(painted_widgets(view), images, strict=True):
        assert np.array_equal(pixels_of(widget), image)
    assert (inspector.models.asked_for, inspector.bar.questions.value()) == ([], 6)
    inspector.user.command("Delete the saved run")
    assert stored_records(inspector.folder, SavedRun) == []


def test_a_run_that_is_still_being_saved_is_not_lost_by_closing(inspector):
    inspector.pursue(2)
    inspector.window.action_registry["Save the run"].trigger()
    inspector.window.close()
    assert len(stored_records(inspector.folder, SavedRun)) == 1


def test_a_step_that_arrives_after_stop_is_kept_but_not_shown(inspector):
    inspector.window.playback_timer.stop()
    inspector.keys("Ctrl+2")
    view = inspector.window.pursue_view
    wait_until(lambda: view.snapshot)
    inspector.source.gate.clear()
    inspector.keys("Right", "Esc")
    inspector.source.gate.set()
    inspector.settle()
    assert (len(inspector.playback.steps), view.snapshot.step.number) == (2, 0)


def test_changing_photo_mid_step_shows_no_late_result(inspector):
    view = inspector.pursue(2)
    inspector.source.gate.clear()
    inspector.bar.questions.setValue(4)
    late = inspector.playback.current_run
    inspector.keys("D")
    assert view.snapshot is None
    inspector.source.gate.set()
    inspector.settle()
    assert (view.snapshot.loaded_photo.entry.path, late.steps) == ("b.png", [])
    assert [[step.number for step in run.steps] for run in inspector.session.runs.all] == [
        [0, 1, 2]
    ]


def test_a_photo_opened_while_another_is_still_being_read_wins(inspector):
    inspector.pursue(2)
    for name in ("<b>a.png", "b.png"):
        inspector.window.open([inspector.folder / name])
    wait_until(lambda: inspector.playback.steps)
    assert inspector.session.runs.loaded_photo.photo.path.name == "b.png"


def test_a_dropped_file_that_is_no_photo_is_named_and_the_run_stays(inspector):
    inspector.pursue(2)
    (inspector.folder / "<i>notes.jpg").write_text("no photo")
    inspector.user.drop(inspector.folder / "<i>notes.jpg")
    assert "<i>notes.jpg: not an image" in inspector.user.banner
    assert inspector.window.banner.message.textFormat() == Qt.TextFormat.PlainText
    assert len(inspector.playback.shown_steps) == 2
    assert not (inspector.folder / "labels.epv").exists()  # looking writes nothing


@pytest.mark.parametrize("error", [UserError("cannot download"), MemoryError("out of memory")])
def test_an_error_is_shown_in_words_and_run_goes_on_to_the_same_result(inspector, error):
    inspector.window.playback_timer.stop()
    inspector.bar.questions.setValue(4)
    inspector.keys("Ctrl+2", "Esc", "Right")
    wait_until(lambda: inspector.playback.steps)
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
    settings = inspector.playback.setup.settings
    source = inspector.source
    alone = default_fixtures.pursue(source.model, source.fake_objects, settings)[-1]
    assert np.array_equal(inspector.playback.steps[2].detections.scores, alone.detections.scores)


def test_the_error_of_a_run_that_was_given_up_does_not_stop_the_next(inspector):
    inspector.pursue(2)
    inspector.source.gate.clear()
    inspector.bar.seed.setValue(1)
    inspector.bar.seed.setValue(2)
    inspector.source.error = UserError("no such GPU")
    inspector.source.gate.set()
    inspector.settle()
    assert (inspector.user.banner, inspector.playback.current_run.is_finished) == ("", True)


def test_closing_during_a_download_shows_progress_and_ends_the_thread(new_user, folder):
    class Downloading(FakeModels):
        def load_detector(self, on_progress, *_):
            while not threading.Event().wait(0.01):
                on_progress("Downloading", 1, 4)

    window = new_user(models=Downloading()).window
    window.open([folder / "a2.png"])
    wait_until(lambda: window.status_label.text() == "Downloading")
    assert window.progress_bar.value() / window.progress_bar.maximum() == 0.25
    window.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("job")]


def test_the_card_follows_the_theme_and_the_plots_stay_dark(inspector):
    view = inspector.pursue(2)
    palette = QApplication.palette()
    try:
        inspector.user.command("Light theme")
        light = pixels_of(view.card_panel.card)
        plots = pixels_of(view.plots)
        inspector.user.command("Dark theme")
        dark = pixels_of(view.card_panel.card)
    finally:
        QApplication.setPalette(palette)
    assert np.median(light) > 200 > 60 > max(np.median(dark), np.median(plots))
    heading = np.s_[:24]
    assert light[heading].min() < 60 < 200 < dark[heading].max()


def test_a_patch_that_was_seen_in_a_mirror_is_marked_and_not_flipped(inspector):
    snapshot = inspector.pursue(2).snapshot

    def painted(mirrored):
        patch_inputs = replace(snapshot.step.patch_inputs, is_mirrored=np.array([mirrored] * 2))
        step = replace(snapshot.step, patch_inputs=patch_inputs)
        square = QRectF(0, 0, 100, 100)
        return image_files.render_to_image(
            QSize(100, 100),
            lambda painter: paint_patch(painter, square, snapshot.loaded_photo, step, 0),
        )

    plain = painted(False)
    marked = painted(True)
    assert plain != marked
    assert plain.copy(0, 20, 100, 80) == marked.copy(0, 20, 100, 80)
