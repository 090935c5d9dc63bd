import numpy as np
import pytest

from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import ShapeKind
from tests.support.gui_driver import DOUBLE, MOVE, PRESS, RELEASE, RIGHT, stored_records

TRIANGLE = (100, 100), (300, 120), (200, 300)


def points(shape):
    return np.array(shape.parts[0])


def test_a_polygon_is_stored_as_it_was_clicked_with_the_digit_s_label(user, folder):
    before = {path: path.read_bytes() for path in folder.rglob("*.png")}
    user.keys("3")
    user.polygon(*TRIANGLE)
    (shape,) = stored_records(folder)
    assert (shape.label, shape.kind) == ("glass", "polygon")
    assert (shape.photo, shape.maker) == ("a2.png", "hand")
    assert points(shape) == pytest.approx(np.array(TRIANGLE))
    user.keys("4")  # for the next shape: the last one keeps its label
    assert user.shapes[0].label == "glass"
    assert user.colour_at((200, 170))[2] > user.colour_at((500, 400))[2] + 10
    assert before == {path: path.read_bytes() for path in before}


def test_eight_fast_clicks_give_eight_vertices(user):
    ring = Ellipse(300, 200, 12, 10).rim_points(8)
    for index, position in enumerate(ring):
        # Qt takes every other one for a double click, and the hand moves on with the button down.
        user.mouse(DOUBLE if index % 2 else PRESS, position, after=5)
        user.mouse(MOVE, position + 6, after=5)
        user.mouse(RELEASE, position + 6, after=5)
    user.keys("Return")
    assert points(user.shapes[0]) == pytest.approx(ring)


def test_a_double_click_or_the_first_vertex_closes_and_starts_nothing_new(user):
    user.click(*TRIANGLE[:2])
    user.double_click(TRIANGLE[2])
    user.click(*TRIANGLE)
    user.double_click(TRIANGLE[0])
    assert [len(shape.parts[0]) for shape in user.shapes] == [3, 3]
    assert user.editor.photo_labels.sketch is None


def test_undo_takes_back_a_point_and_escape_drops_the_shape(user):
    user.polygon(*TRIANGLE)
    user.click((10, 10), (50, 10), (50, 50))
    user.keys("Ctrl+Z", "Return")
    assert "at least 3 points" in user.status
    user.click((0, 0), button=RIGHT)
    assert len(user.editor.photo_labels.sketch.points) == 1
    user.keys("Esc")
    assert (len(user.shapes), user.editor.photo_labels.sketch) == (1, None)
    user.keys("Ctrl+Z")
    assert len(user.editor.photo_labels.sketch.points) == 1
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert (user.shapes, user.editor.photo_labels.sketch) == ((), None)


def test_a_freehand_loop_closes_itself_with_few_vertices(user):
    loop = Ellipse(300, 200, 100, 100).rim_points(400)
    user.drag(*loop)
    outline = points(user.shapes[0])
    assert 12 < len(outline) < 60
    middles = (outline + np.roll(outline, 1, axis=0)) / 2
    assert np.linalg.norm(middles - (300, 200), axis=1) == pytest.approx(100, abs=1.5)


def test_a_self_crossing_polygon_is_marked_as_it_is_drawn(user):
    def is_red():
        red, green, _ = user.colour_at((200, 100))
        return red > 200 and green < 100

    user.click((100, 100), (300, 100), (300, 300))
    user.hover((100, 300))
    assert not is_red()
    user.hover((150, 50))
    assert is_red()


def test_a_box_is_drawn_from_any_corner_and_stays_in_the_photo(user):
    user.box(300, 200, -5, 100)
    user.click((400, 300), (350, 350))
    user.click((500, 100), (500, 100))
    assert np.array([shape.box for shape in user.shapes]) == pytest.approx(
        np.array([[0, 100, 300, 200], [350, 300, 400, 350]])
    )
    assert "no area" in user.status


def test_five_rim_points_give_the_ellipse(user):
    ellipse = Ellipse(300, 200, 120, 50, 0.3)
    user.keys("E")
    user.click(*ellipse.rim_points(7)[:4], ellipse.rim_points(7)[:4].mean(axis=0))
    assert "No ellipse" in user.status
    user.click(ellipse.rim_points(7)[4])
    assert user.shapes[0].kind is ShapeKind.ELLIPSE
    assert user.shapes[0].box == pytest.approx(ellipse.box)


def test_an_unfinished_polygon_waits_on_its_photo(user):
    user.keys("2")
    user.click(*TRIANGLE[:2])
    user.keys("D", "B", "1")
    assert user.editor.photo_labels.sketch is None
    user.keys("A")
    user.click(TRIANGLE[2])
    user.keys("Return")
    assert [(shape.label, len(shape.parts[0])) for shape in user.shapes] == [("bottle", 3)]


def test_zoom_keeps_the_point_under_the_pointer_and_fit_comes_back(user):
    fitted = user.canvas.viewport
    position = np.array([500.0, 100])
    user.wheel(position, 5)
    assert user.canvas.viewport.scale == pytest.approx(fitted.scale * 1.25**5)
    assert user.canvas.viewport.to_screen(position) == pytest.approx(fitted.to_screen(position))
    before = user.canvas.viewport
    user.drag(position, position + 20, button=RIGHT, drop=False)
    assert user.canvas.viewport.x - before.x == pytest.approx(20 * before.scale)
    user.mouse(RELEASE, position, RIGHT)
    user.keys("F")
    assert (user.canvas.viewport, user.shapes) == (fitted, ())


def test_brightness_changes_the_view_only(user):
    plain = user.colour_at((50, 50))
    user.keys("]", "]")
    assert (user.colour_at((50, 50)) > plain + 20).all()
    user.keys("[", "[")
    assert (user.colour_at((50, 50)) == plain).all()
