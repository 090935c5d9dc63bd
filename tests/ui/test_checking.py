"""Checking a drafted photo on the canvas, with no change of tool."""

import numpy as np
import pytest
import shapely
from PySide6.QtCore import Qt

from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import ShapeKind
from tests.support import gui_driver
from tests.support.gui_driver import RIGHT, SHIFT, FakeModels, pixels_of
from tests.support.scene_segmenter import SceneSegmenter, add_shapes, area, overlap, polygon

CONTROL = Qt.KeyboardModifier.ControlModifier
FORK = shapely.box(100, 296, 190, 304)
GLASS = shapely.box(400, 100, 450, 180)
BOTTLE = shapely.box(500, 60, 540, 200)
PLATE = shapely.Polygon(Ellipse(150, 300, 100, 60).rim_points(60))
TOP = shapely.box(20, 150, 620, 460)


def draft(label, region, score=0.9):
    return polygon(label, region, draft=True, attributes={"score": score})


@pytest.fixture
def segmenter():
    return SceneSegmenter([FORK, GLASS, BOTTLE, PLATE - shapely.box(200, 200, 300, 290), TOP])


@pytest.fixture
def user(new_user, folder, segmenter):
    user = new_user(folder, models=FakeModels(segmenter=segmenter))
    add_shapes(user, draft("table", TOP), draft("glass", GLASS), draft("bottle", BOTTLE, 0.15))
    return user


def labels_of(user):
    return [shape.label + "?" * shape.draft for shape in user.shapes]


def tag_of(user, label):
    user.canvas.repaint()
    return next(tag for tag in user.canvas.tag_layer.tags if tag.path.shape.label == label)


def test_a_drafted_photo_takes_the_check_tool_and_loads_no_segmenter_for_it(user, segmenter):
    tools = user.session.tools
    assert tools.current is tools.check
    user.keys("B", "D", "A")
    assert tools.current is tools.check
    assert segmenter.embed_count == 0


def test_late_drafts_do_not_take_a_tool_that_the_user_chose(new_user, folder):
    user = new_user(folder)
    user.keys("B")
    add_shapes(user, draft("glass", GLASS))
    assert user.session.tools.current is user.session.tools.by_name["box"]


def test_a_click_outlines_a_missed_object_under_the_label_of_its_faint_draft(user):
    assert np.array_equal(user.colour_at((520, 100)), user.colour_at((580, 100)))
    user.click((520, 180))
    user.wait()
    assert labels_of(user) == ["table?", "glass?", "bottle"]
    assert overlap(user.shapes[-1], BOTTLE) == pytest.approx(1)
    assert not user.editor.faint_drafts
    user.keys("3")
    assert labels_of(user) == ["table?", "glass?", "glass"]
    assert user.session.tools.current is user.session.tools.check


def test_a_missed_plate_gets_its_whole_rim_and_ctrl_reaches_the_fork_on_it(user):
    user.click((150, 330))
    user.wait()
    assert user.shapes[-1].kind is ShapeKind.ELLIPSE
    assert overlap(user.shapes[-1], PLATE) > 0.97
    user.click((150, 300), modifiers=CONTROL)
    user.wait()
    assert labels_of(user) == ["table?", "glass?", "plate", "utensil"]


def test_a_click_on_the_bare_table_makes_no_shape_but_its_edge_selects_it(user):
    before = user.shapes
    user.click((400, 400))
    user.wait()
    assert user.shapes == before
    assert "background" in user.status
    user.click((400, 460))
    assert user.editor.selected_shapes == [before[0]]


def test_a_right_click_rejects_a_draft_but_never_the_top_behind_it(user):
    user.click((425, 170), button=RIGHT)
    assert labels_of(user) == ["table?"]
    user.click((425, 170), button=RIGHT)
    user.window.action_registry.menus["Edit"].close()
    assert labels_of(user) == ["table?"]
    user.keys("Ctrl+Z")
    assert labels_of(user) == ["table?", "glass?"]


@pytest.mark.parametrize(
    ("text", "labels"), [("Reject", ["table?"]), ("bottle", ["table?", "bottle?"])]
)
def test_one_click_by_a_drafts_name_rejects_or_relabels_it(user, text, labels):
    gui_driver.point(user.canvas, tag_of(user, "glass").rect.center())
    (button,) = (button for button in user.canvas.tag_layer.buttons.buttons if button.text == text)
    gui_driver.point(user.canvas, button.rect.center())
    gui_driver.click(user.canvas, button.rect.center())
    user.wait()
    assert labels_of(user) == labels


@pytest.mark.parametrize("key", ["Shift+V", "B"])
def test_a_new_shape_replaces_the_draft_under_it_in_one_step(user, key):
    before = user.shapes
    user.keys("3", key)
    user.drag((395, 95), (455, 185))
    user.wait()
    assert labels_of(user) == ["table?", "glass"]
    user.keys("Ctrl+Z")
    assert user.shapes == before


@pytest.mark.parametrize("neighbour", [(310, 70, 400, 190), (350, 100, 400, 180)])
def test_outlining_one_of_two_merged_glasses_leaves_the_draft_on_the_other(user, neighbour):
    neighbour = shapely.box(*neighbour)
    user.editor.select([user.shapes[1].id])
    user.keys("Del")
    add_shapes(user, draft("glass", neighbour | GLASS.buffer(1, join_style="mitre")))
    before = user.shapes
    user.keys("3")
    user.drag((395, 95), (455, 185))
    user.wait()
    assert labels_of(user) == ["table?", "glass?", "glass"]
    assert overlap(user.shapes[1], neighbour) > 0.9
    assert overlap(user.shapes[1], GLASS) == 0
    user.keys("Ctrl+Z")
    assert user.shapes == before


def test_a_draft_that_takes_in_a_shadow_is_replaced_whole(user):
    user.editor.select([user.shapes[1].id])
    user.keys("Del")
    add_shapes(user, draft("glass", GLASS | shapely.box(375, 100, 400, 180)))
    user.keys("3")
    user.drag((395, 95), (455, 185))
    user.wait()
    assert labels_of(user) == ["table?", "glass"]


def test_a_saucer_in_the_midst_of_a_drafted_platter_leaves_that_whole(user):
    add_shapes(user, draft("plate", shapely.box(50, 200, 350, 400)))
    platter = user.shapes[-1]
    user.keys("1", "P")
    for corner in ((150, 260), (250, 260), (250, 340), (150, 340)):
        user.click(corner)
    user.keys("Return")
    assert user.shapes[-2] == platter
    assert not user.shapes[-1].draft


def test_the_selected_draft_is_painted_erased_and_reshaped_with_no_other_tool(user):
    user.click((425, 120))
    user.drag((440, 120), (480, 120), modifiers=SHIFT)
    user.drag((390, 140), (420, 140), modifiers=CONTROL)
    user.drag((400, 100), (380, 90))
    assert labels_of(user) == ["table?", "glass"]
    glass = area(user.shapes[1])
    is_inside = shapely.contains_xy(glass, [475, 410, 390], [120, 140, 98])
    assert is_inside.tolist() == [True, False, True]


def test_only_a_doubtful_draft_has_the_colour_of_doubt(user):
    def doubt_pixel_count():
        red, green, blue = np.moveaxis(pixels_of(user.canvas), -1, 0)
        return ((red > 230) & (green < 80) & (blue > 180)).sum()

    assert doubt_pixel_count() == 0
    add_shapes(user, draft("plate", PLATE, 0.55))
    assert doubt_pixel_count() > 500


def test_a_hidden_label_is_neither_drawn_nor_hit(user):
    bare_colour = user.colour_at((350, 120))
    assert not np.array_equal(user.colour_at((425, 120)), bare_colour)
    user.editor.hidden_labels = frozenset({"glass"})
    user.keys("V")
    assert np.array_equal(user.colour_at((425, 120)), bare_colour)
    user.click((425, 120))
    assert not user.editor.selected_ids
    user.keys("Ctrl+A")
    assert [shape.label for shape in user.editor.selected_shapes] == ["table"]


def test_names_hide_neither_small_utensils_nor_one_another(user):
    utensils = [shapely.box(200, 300 + 9 * row, 240, 305 + 9 * row) for row in range(8)]
    add_shapes(user, *(draft("utensil", utensil) for utensil in utensils))
    user.canvas.repaint()
    viewport = user.canvas.viewport
    tags = user.canvas.tag_layer.tags
    names = [
        shapely.box(
            *viewport.to_photo(tag.rect.topLeft()), *viewport.to_photo(tag.rect.bottomRight())
        )
        for tag in tags
        if tag.has_room
    ]
    assert len(names) >= 6
    assert shapely.union_all(names).area == pytest.approx(shapely.area(names).sum())
    assert not shapely.union_all(names).intersects(shapely.union_all(utensils))


def test_a_drag_that_comes_back_is_a_traced_outline_and_a_second_one_replaces_it(user, segmenter):
    user.drag((300, 400), (400, 400), (400, 410), (300, 410), (300, 402))
    assert labels_of(user) == ["table?", "glass?", "utensil"]
    first = user.shapes[-1]
    assert overlap(first, shapely.box(300, 400, 400, 410)) == pytest.approx(1)
    user.drag((300, 400), (380, 400), (380, 410), (300, 410))
    assert [shape.id for shape in user.shapes[2:]] == [first.id]
    assert user.shapes[-1].box == pytest.approx([300, 400, 380, 410])
    assert segmenter.embed_count == 0


def test_a_click_on_a_name_selects_its_draft_but_a_drag_may_begin_there(user):
    name = user.canvas.viewport.to_photo(tag_of(user, "glass").rect.center())
    user.click(name)
    assert user.editor.selected_shapes == [user.shapes[1]]
    user.drag(name, (455, 185))
    user.wait()
    assert labels_of(user) == ["table?", "glass"]


def test_a_plate_on_the_one_just_outlined_is_another_shape(user, segmenter):
    upper_plate = shapely.Polygon(Ellipse(150, 300, 80, 48).rim_points(60))
    segmenter.objects.append(upper_plate)
    for plate in (PLATE, upper_plate):
        user.drag(*np.reshape(plate.bounds, (2, 2)))
        user.wait()
    assert labels_of(user) == ["table?", "glass?", "plate", "plate"]


@pytest.mark.parametrize(
    ("outlined", "labels"),
    [
        (shapely.box(300, 300, 400, 400), ["utensil"]),  # what it lies on
        (shapely.LineString([(300, 400), (400, 300)]).buffer(4), ["utensil", "utensil"]),
    ],
)
def test_a_trace_replaces_what_a_box_round_it_gave_but_for_a_crossing_object(
    user, segmenter, outlined, labels
):
    segmenter.objects.append(outlined)
    user.drag((300, 300), (400, 400))
    user.wait()
    user.drag((300, 300), (308, 300), (400, 400), (392, 400), (301, 302))
    assert labels_of(user) == ["table?", "glass?", *labels]
    assert area(user.shapes[-1]).area < 1000
