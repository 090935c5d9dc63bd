"""Outlines, the top and the grid in the window: in a saved run, and as suggestions."""

import io
from dataclasses import replace

import numpy as np
import pytest

from epviewer.geometry.camera import back_project
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.labels import ShapeKind
from epviewer.records.project import SavedRun
from epviewer.store.edits import additions_of
from epviewer.store.run_encoding import decode_steps, encode_steps
from epviewer.ui.label.shape_list import ShapeList
from epviewer.ui.pursue import layers, table_painting
from epviewer.workspace.pursue.snapshot import OverlayLayer, SceneDisplayMode
from tests.support import outlined_run as run
from tests.support.gui_driver import FakeModels, click, pixels_of, point_in_photo_view, wait_until

ON_FORK = (440, 235)  # and in the glass's box
BESIDE_FORK = (415, 270)  # in its box


@pytest.fixture
def show(user):
    """Saves a run of one step in the project, and opens it in the Pursue view."""

    def show(step):
        record = SavedRun(
            id="1",
            photo=user.editor.photo_name,
            created="2026-01-01T00:00:00+00:00",
            model="abc",
            settings={"method": "ep", "questions": None, "seed": 0, "rule": None},
            categories=tuple(run.NAMES),
            steps=encode_steps([step]),
        )
        user.editor.commit("Save", additions_of([record]), user.editor.loaded_photo)
        user.keys("Ctrl+2")
        view = user.window.pursue_view
        wait_until(lambda: view.snapshot)
        return view

    return show


def painted_by(view, layer):
    """Whether the layer changes each pixel of the photo's view."""
    view.inspector.set_display_options(layers=frozenset())
    view.refresh()
    bare = pixels_of(view.photo_view)
    view.inspector.set_layer_visible(layer, True)
    view.refresh()
    return (pixels_of(view.photo_view) != bare).any(axis=-1)


def is_painted_at(view, painted, photo_point):
    position = point_in_photo_view(view.photo_view, photo_point)
    return painted[int(position.y()), int(position.x())]


def legend_texts(view):
    return [entry.text for group in layers.legend_groups(view.snapshot) for entry in group]


def test_a_detection_is_drawn_and_picked_by_its_outline_or_else_by_its_box(show):
    view = show(run.outlined_step(run.found_table()))
    painted = painted_by(view, OverlayLayer.DETECTIONS)
    on_glass_box = (470, 230)
    on_fork_box = (400, 270)
    points = (ON_FORK, on_glass_box, BESIDE_FORK, on_fork_box)
    assert [is_painted_at(view, painted, point) for point in points] == [True, True, False, False]
    selected = []
    for point in (ON_FORK, (460, 210), BESIDE_FORK, (20, 20)):
        click(view.photo_view, point_in_photo_view(view.photo_view, point))
        selected.append(view.inspector.snapshot.selected_identity)
    assert selected == [1, 2, 1, None]


def test_the_grid_is_10_cm_from_a_corner_and_stays_on_the_top():
    table = run.found_table()
    pixels = table_painting.grid_pixels(table, table.plane, run.FRAME)
    from_corner = back_project(run.HOMOGRAPHY, pixels) - run.TOP.outline[0]
    is_across = np.isclose(*from_corner[..., 0].T)
    for lines, axis, count in ((from_corner[is_across], 0, 9), (from_corner[~is_across], 1, 6)):
        offsets = lines[:, 0, axis]
        assert offsets[offsets > 0.001] == pytest.approx(0.1 * np.arange(1, count + 1))
    assert from_corner.max(axis=(0, 1)) == pytest.approx([run.TOP.length, run.TOP.width])


def test_a_top_that_passes_the_horizon_gets_a_grid_of_bounded_size():
    level_camera = np.array([[600.0, 320, 320], [0, 240, 540], [0, 1, 1]])  # horizon at y = 240
    plane = replace(run.found_table().plane, homography=level_camera)
    for bottom, has_grid in ((470, True), (200, False)):
        outline = run.FRAME.to_unit(np.array([[0.0, 0], [640, 0], [640, bottom], [0, bottom]]))
        table = replace(run.found_table(), outline=outline)
        pixels = table_painting.grid_pixels(table, plane, run.FRAME)
        assert (0 < len(pixels) <= 160) == has_grid
        assert (pixels[..., 1] > 240).all()


@pytest.mark.parametrize("is_sure", [True, False])
def test_the_legend_and_the_status_line_say_what_is_unsure(show, user, is_sure):
    view = show(run.outlined_step(run.found_table(is_sure, is_sure)))
    suffix = "" if is_sure else ", unsure"
    assert {"table top" + suffix, "10 cm grid" + suffix} <= set(legend_texts(view))
    assert ("unsure" in user.status) != is_sure
    grid = painted_by(view, OverlayLayer.GRID)
    across = np.linspace(-35, 35, 70)
    assert any(is_painted_at(view, grid, (300 + x, 235)) for x in across)
    assert not any(is_painted_at(view, grid, (300 + x, 300)) for x in across)  # on the plate
    painted = painted_by(view, OverlayLayer.TABLE)
    assert is_painted_at(view, painted, run.CORNERS[0])


def test_with_no_table_every_layer_paints_and_the_objects_stay(show, user):
    view = show(run.outlined_step(None))
    for mode in SceneDisplayMode:
        view.inspector.set_display_options(scenes=mode)
        for layer in (OverlayLayer.SCENES, OverlayLayer.CAMERAS, OverlayLayer.GRID):
            assert not painted_by(view, layer).any()
    assert is_painted_at(view, painted_by(view, OverlayLayer.DETECTIONS), ON_FORK)
    view.inspector.set_display_options(layers=frozenset(OverlayLayer))
    user.keys("S")
    view.grab()
    assert view.top_view is None
    assert "no table was found" in legend_texts(view)
    assert "no table was found" in user.status


def test_a_saved_run_keeps_outlines_and_plane_and_stores_a_repeated_one_once():
    step = run.outlined_step(run.found_table(is_reliable=False))
    content = encode_steps(decode_steps(encode_steps([step])) * 2 + [step])
    first, _, last = decode_steps(content)
    plate, fork, glass = last.detections.outlines
    assert (plate.ellipse, fork.ellipse, glass) == (run.RIM, None, None)
    assert np.array_equal(fork.parts, run.FORK_PARTS)
    table = last.belief.table
    assert (table.is_sure, table.plane.is_reliable, table.plane.focal) == (True, False, 640)
    assert np.array_equal(table.corners, step.belief.table.corners, equal_nan=True)
    assert np.array_equal(table.plane.homography, run.HOMOGRAPHY)
    assert len(np.load(io.BytesIO(content))) == len(np.load(io.BytesIO(encode_steps([step]))))
    assert fork.parts[0] is first.detections.outlines[1].parts[0]


@pytest.mark.parametrize("is_sure", [True, False])
def test_suggestions_are_an_ellipse_polygons_or_else_a_box(new_user, folder, is_sure):
    detector = run.OutliningDetector(run.outlined_step(run.found_table(is_sure)))
    user = new_user(folder, models=FakeModels(detector))
    user.keys("G")
    assert detector.prepared_for == [PursuitSettings()]
    plate, fork, glass, table = user.shapes
    assert all(shape.draft for shape in user.shapes)
    assert (plate.kind, glass.kind) == (ShapeKind.ELLIPSE, ShapeKind.BOX)
    assert plate.box == pytest.approx(run.RIM.box)
    assert np.array_equal(fork.outlines, run.FORK_PARTS)
    assert table.outlines[0] == pytest.approx(run.CORNERS)
    assert ("top is unsure" in user.status) != is_sure


def test_the_list_of_shapes_gives_a_drafts_score_until_it_is_accepted(new_user, folder):
    detector = run.OutliningDetector(run.outlined_step(run.found_table()))
    user = new_user(folder, models=FakeModels(detector))
    user.keys("G", "Y", "Y")
    rows = user.view.findChild(ShapeList).model()
    assert [rows.index(row).data() for row in range(rows.rowCount())] == [
        "plate · model",
        "utensil · draft 0.80",
        "glass · draft 0.70",
        "table · draft",
    ]
