"""Mending outlines: by the segmenter, the brush, the eraser, a cut and a fitted ellipse."""

import numpy as np
import pytest
import shapely

from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import Shape, ShapeKind
from tests.support.gui_driver import RIGHT, SHIFT, FakeModels
from tests.support.scene_segmenter import SceneSegmenter, add_shapes, area, overlap, polygon

HANDLE = shapely.box(100, 100, 200, 130)
BLADE = shapely.box(200, 90, 300, 140)


@pytest.fixture
def segmenter():
    segmenter = SceneSegmenter([HANDLE, BLADE])
    yield segmenter
    segmenter.gate.set()


@pytest.fixture
def user(new_user, folder, segmenter):
    return new_user(folder, models=FakeModels(segmenter=segmenter))


def select_at(user, point):
    user.keys("V")
    user.click(point)


@pytest.mark.parametrize("draft", [False, True])
def test_segment_adds_to_an_old_shape_and_leaves_the_rest_of_its_outline(user, draft):
    # The segmenter's own outline of the handle is a pixel wider all round.
    (old,) = add_shapes(user, polygon("utensil", shapely.box(101, 101, 200, 129), draft=draft))
    select_at(user, (150, 115))
    user.keys("S")
    user.click((250, 115), modifiers=SHIFT)
    user.wait()
    (shape,) = user.shapes
    assert (shape.id, shape.label, shape.draft, len(shape.parts)) == (old.id, "utensil", False, 1)
    assert {(101, 101), (101, 129)} <= set(shape.parts[0])
    assert overlap(shape, area(old) | BLADE) > 0.99
    assert user.session.tools.current is user.session.tools.segment
    user.keys("Ctrl+Z")
    assert user.shapes == (old,)


def test_segment_takes_away_from_a_shape_that_was_selected_after_the_tool(user):
    (old,) = add_shapes(user, polygon("utensil", shapely.box(99, 99, 200, 131) | BLADE))
    user.keys("S")
    user.editor.select([old.id])
    user.click((270, 115), button=RIGHT)
    user.wait()
    (shape,) = user.shapes
    assert {(99, 99), (99, 131)} <= set(shape.parts[0])
    assert overlap(shape, HANDLE) > 0.9


def test_clicks_that_outrun_the_segmenter_build_on_one_another(user, segmenter):
    user.keys("S")
    segmenter.gate.clear()
    user.click((150, 115))
    user.click((250, 115), modifiers=SHIFT)
    segmenter.gate.set()
    user.wait()
    (shape,) = user.shapes
    assert overlap(shape, HANDLE | BLADE) > 0.99


def test_a_click_in_a_selected_box_gives_it_its_outline(user):
    user.box(95, 95, 205, 135)
    (box,) = user.shapes
    select_at(user, (150, 115))
    user.keys("S")
    user.click((150, 115))
    user.wait()
    (shape,) = user.shapes
    assert (shape.id, shape.kind) == (box.id, ShapeKind.POLYGON)
    assert overlap(shape, HANDLE) == pytest.approx(1)


def test_a_plain_click_beside_a_selected_draft_leaves_it_alone(user):
    (draft,) = add_shapes(user, polygon("glass", HANDLE, draft=True))
    select_at(user, (150, 115))
    user.keys("S")
    user.click((250, 115))
    user.wait()
    assert len(user.shapes) == 2
    assert draft in user.shapes


def test_the_brush_paints_a_shape_of_several_parts_one_undo_step_a_stroke(user):
    user.keys("4", "Q")
    user.drag((100, 100), (200, 100))
    radius = 7 / user.canvas.viewport.scale
    first = user.shapes
    assert area(first[0]).area == pytest.approx(200 * radius + np.pi * radius**2, rel=0.01)
    user.keys(".")
    user.click((300, 300))
    (shape,) = user.shapes
    assert (shape.label, len(shape.parts)) == ("utensil", 2)
    assert np.ptp(shape.outlines[1][:, 0]) == pytest.approx(3 * radius)
    user.keys("Ctrl+Z")
    assert user.shapes == first
    user.keys("Return")
    user.drag((630, 400), (700, 400))
    assert user.shapes[1].box[2] == 640


def test_the_eraser_parts_a_shape_makes_no_hole_and_deletes_what_it_rubs_out(user):
    add_shapes(user, polygon("plate", shapely.box(50, 50, 400, 400)), polygon("glass", BLADE))
    before = user.shapes
    user.keys("Shift+Q")
    user.drag((250, 70), (250, 160))
    assert user.shapes[0] == before[0]
    assert len(user.shapes[1].parts) == 2
    parted = user.shapes
    user.click((220, 115))
    assert "no holes" in user.status
    assert user.shapes == parted
    user.keys(*["."] * 9)
    user.drag((190, 115), (310, 115))
    assert user.shapes == before[:1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"locked": True}, "locked"), ({"kind": ShapeKind.POLYLINE}, "no area")],
)
def test_what_cannot_be_mended_says_so(user, fields, message):
    shapes = add_shapes(user, polygon("glass", BLADE, **fields))
    for key in ("Q", "Shift+Q", "Z"):
        user.editor.select([shapes[0].id])
        user.keys(key)
        user.drag((250, 70), (250, 160))
        assert message in user.status
    assert user.shapes == shapes


def test_a_cut_parts_the_smallest_shape_it_crosses_and_selects_the_offcut(user):
    before = add_shapes(
        user, polygon("plate", shapely.box(50, 80, 400, 150)), polygon("utensil", BLADE)
    )
    user.keys("Z")
    user.drag((220, 70), (220, 120))
    assert "Nothing was cut" in user.status
    user.drag((220, 70), (220, 160))
    plate, kept, offcut = user.shapes
    assert (plate, kept.id, offcut.label) == (before[0], before[1].id, "utensil")
    assert overlap(kept, shapely.box(220, 90, 300, 140)) == pytest.approx(1)
    assert overlap(offcut, shapely.box(200, 90, 220, 140)) == pytest.approx(1)
    assert user.editor.selected_shapes == [offcut]
    user.keys("Ctrl+Z")
    assert user.shapes == before


def test_a_bent_cut_is_clicked(user):
    add_shapes(user, polygon("utensil", BLADE))
    user.box(500, 300, 600, 400)
    user.editor.select([user.shapes[1].id])  # which is not in the line's way
    user.keys("Z")
    user.click((220, 70), (220, 110), (180, 110))
    assert [area(shape).area for shape in user.shapes] == pytest.approx([4600, 10000, 400])


@pytest.mark.parametrize(
    "napkin",
    [shapely.box(300, 100, 500, 400), shapely.box(270, 100, 340, 400), shapely.box(0, 0, 330, 230)],
)
def test_one_key_fits_the_ellipse_of_a_plate_that_a_napkin_covers(user, napkin):
    plate = shapely.Polygon(Ellipse(300, 240, 130, 80, 0.2).rim_points(90))
    (visible,) = add_shapes(user, polygon("plate", plate - napkin))
    user.keys("Ctrl+A", "Shift+E")
    (shape,) = user.shapes
    assert (shape.id, shape.kind) == (visible.id, ShapeKind.ELLIPSE)
    assert overlap(shape, plate) > 0.95
    user.keys("Ctrl+Z")
    assert user.shapes == (visible,)


def test_no_ellipse_is_forced_on_a_shape_without_a_rim(user):
    triangle = Shape("plate", ShapeKind.POLYGON, (((100, 100), (400, 100), (100, 300)),))
    before = add_shapes(user, triangle)
    user.keys("Ctrl+A", "Shift+E")
    assert "No ellipse" in user.status
    assert user.shapes == before


def test_each_label_remembers_its_tool_also_in_the_next_window(user, new_user, folder):
    def tool_after(user, *keys):
        user.keys(*keys)
        tools = user.session.tools
        return next(name for name, tool in tools.by_name.items() if tool is tools.current)

    user.keys("2")
    user.box(10, 10, 90, 90)
    user.keys("3", "S")
    user.click((150, 115))
    user.wait()
    assert [tool_after(user, key) for key in "2343"] == ["box", "segment", "segment", "segment"]
    assert tool_after(user, "P", "2") == "polygon"  # the tool was chosen for this label
    assert tool_after(new_user(folder), "2") == "box"


def test_after_undo_the_next_click_still_refines_the_same_shape(user):
    user.keys("S")
    user.click((150, 115))
    for _ in range(2):
        user.click((250, 115), modifiers=SHIFT)
        user.wait()
        assert [overlap(shape, HANDLE | BLADE) > 0.99 for shape in user.shapes] == [True]
        user.keys("Ctrl+Z")


def test_a_cancelled_click_does_not_hold_up_later_ones(user, segmenter):
    user.keys("S")
    segmenter.gate.clear()
    user.click((150, 115))
    segment = user.session.tools.segment
    segment.jobs.cancel()
    segment.embed_region(np.array([200.0, 80, 300, 150]))
    user.click((250, 115))
    segmenter.gate.set()
    user.wait()
    assert [overlap(shape, BLADE) for shape in user.shapes] == pytest.approx([1])
