"""Picking an object in the Pursue view, shown or not, and what the view shows by default."""

from dataclasses import replace

import numpy as np
import pytest

from epviewer.geometry import annocells, boxes
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.settings import PursuitSettings
from epviewer.ui.pursue import heatmap, step_plots
from epviewer.workspace.label.table_plane import set_plane
from epviewer.workspace.pursue.reveal import ObjectRequest
from epviewer.workspace.pursue.snapshot import HeatmapQuantity, OverlayLayer
from epviewer.workspace.session import ViewKind
from tests.support.gui_driver import choose_item, click, pixels_of, point_in_photo_view, wait_until
from tests.support.pursue_driver import FRAME, NAMES, UNLABELLED

pytestmark = pytest.mark.slow  # the fake detectors feed the compiled samplers


def test_a_lost_object_is_drawn_and_a_click_on_it_says_why_it_was_lost(inspector):
    view = inspector.pursue(2)
    category, box = inspector.objects[UNLABELLED]
    cell = int(np.flatnonzero(boxes.contains(annocells.BOXES, FRAME.to_unit(box)))[-1])
    objects = view.inspector.initial_answer(cell)
    is_kept = boxes.iou(objects.boxes, FRAME.to_unit(box)) < 0.5
    view.inspector.answer(
        cell, replace(objects, boxes=objects.boxes[is_kept], categories=objects.categories[is_kept])
    )
    inspector.settle()
    assert f"removed {NAMES[category]}" in view.snapshot.question.describe_effect()

    before = pixels_of(view.photo_view)
    view.layer_panel.checkboxes[OverlayLayer.LOST].click()
    assert (pixels_of(view.photo_view) != before).any()
    click(view.photo_view, point_in_photo_view(view.photo_view, boxes.centres(box)))
    assert view.snapshot.selection.describe_history(0.4).startswith("Lost at step 2")
    assert view.snapshot.selection.odds_rows[-1].text == "a certain answer"
    lost_card = pixels_of(view.card_panel.card)
    inspector.keys("Left")
    assert view.snapshot.selection.describe_history(0.4) == "On show since step 1."
    assert (pixels_of(view.card_panel.card) != lost_card).any()


def test_an_object_under_the_threshold_can_be_clicked_too(inspector):
    view = inspector.pursue(2)
    view.inspector.set_display_options(threshold=1.0)
    category, box = inspector.objects[3]
    click(view.photo_view, point_in_photo_view(view.photo_view, boxes.centres(box)))
    assert view.snapshot.selection.name == NAMES[category]
    assert view.snapshot.selection.describe_history(1.0).startswith("Never on show")


def test_another_view_can_open_a_photo_at_a_step_with_an_object_selected(inspector):
    inspector.label()
    corners = (100.0, 150.0), (540.0, 150.0), (630.0, 470.0), (10.0, 470.0)
    set_plane(inspector.session.editor, "Mark", corners=corners, length=1.1, width=None)
    inspector.keys("D")
    category, box = inspector.objects[3]
    setup = replace(inspector.playback.setup, settings=PursuitSettings(questions=8, seed=3))
    inspector.session.show_photo_in("<b>a.png", ViewKind.PURSUE)
    inspector.session.inspector.reveal(
        ObjectRequest(photo="<b>a.png", setup=setup, step=2, box=box, category=category)
    )
    view = inspector.window.pursue_view
    wait_until(lambda: view.snapshot and view.snapshot.selection)
    inspector.settle()
    snapshot = view.snapshot
    assert (snapshot.step.number, snapshot.settings) == (2, setup.settings)
    assert not snapshot.step.belief.is_table_stored
    assert boxes.iou(snapshot.selection.history.record.boxes[0], box) > 0.8
    assert boxes.contains(view.photo_view.shared_zoom.box, box)
    assert inspector.playback.next_setup.settings.seed == 0


def test_the_map_and_the_plot_show_what_the_rule_maximises_with_entropy_one_key_away(inspector):
    view = inspector.pursue(4)

    def shown():
        snapshot = view.snapshot
        plot = step_plots.build_step_plots(view.inspector.curves, 1, snapshot.plotted_quantity)[0]
        assert view.layer_panel.quantity.currentText() == snapshot.quantity.value
        return heatmap.Heatmap(snapshot).title, plot

    title, plot = shown()
    assert title == "bits expected:"
    assert plot.series[0].ys[1] == pytest.approx(
        view.snapshot.steps[1].expected_information.sum(), abs=1e-3
    )
    inspector.keys("H")
    title, plot = shown()
    assert (title, plot.title) == ("entropy in bits:", "Entropy before, in bits")
    inspector.keys("H")
    choose_item(inspector.bar.rule, "By entropy")
    inspector.settle()
    assert view.snapshot.quantity is HeatmapQuantity.ENTROPY


def test_past_annocells_fade_away(inspector):
    view = inspector.pursue(12)
    view.inspector.set_display_options(layers=frozenset({OverlayLayer.CELLS}))
    view.refresh()
    snapshot = view.snapshot
    whole_run = pixels_of(view.photo_view)
    for step_count, is_same in ((4, True), (2, False)):
        view._show_photo(snapshot.with_steps(snapshot.steps[-step_count:]))
        assert np.array_equal(pixels_of(view.photo_view), whole_run) == is_same


def test_the_model_view_opens_on_the_graph_in_use_whatever_the_project_sets(inspector):
    manager = inspector.session.model_manager
    inspector.keys("Ctrl+5")
    wait_until(lambda: not manager.jobs.pending)
    page = inspector.window.model_view
    in_use = pixels_of(page.diagram)
    assert manager.priors_in_use == read_model_priors(resolve_model_folder(None))

    priors = manager.priors(inspector.playback.setup.recipe)
    unlinked = replace(priors, graph=replace(priors.graph, links=priors.graph.links[:1]))
    manager.set_priors(unlinked, inspector.playback.setup)
    wait_until(lambda: not manager.jobs.pending)
    assert len(manager.model_report.graph_history[-1].links) == 1
    assert np.array_equal(pixels_of(page.diagram), in_use)
    assert (np.ptp(in_use, axis=-1) > 60).any()
