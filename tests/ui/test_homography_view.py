"""Marking the plane in the window, on a made-up table whose camera is known."""

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw

from epviewer.geometry import polygons
from epviewer.geometry.camera import Camera, back_project, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid
from epviewer.priors.object_measures import shape_footprints
from epviewer.priors.table_report import format_distance
from epviewer.records.labels import PlaneAnnotation
from epviewer.workspace.label.label_bulk_edits import rename_label
from epviewer.workspace.label.table_plane import plane_marks_for_pursuit
from tests.support import dissertation_fixtures
from tests.support.gui_driver import RELEASE, FakeModels, stored_records, wait_until

CAMERA = Camera((0.5, -1.3, 0.9), 1.95, 0.6, 0.02, 620, (320, 240))
PLATES = [(-0.45, -0.2), (0.4, -0.2), (0.0, 0.25), (-0.4, 0.2)]


def to_pixels(points):
    return project_points(CAMERA.homography(), np.array(points, float))


CORNERS = to_pixels(polygons.rectangle(1.6, 0.9))


@pytest.fixture
def user(new_user, tmp_path, model):
    image = Image.new("RGB", (640, 480), "grey")
    ImageDraw.Draw(image).polygon(
        to_pixels(Ellipse(0.35, 0.25, 0.04, 0.04).rim_points()).ravel().tolist(), "red"
    )
    image.save(tmp_path / "table.png")
    return new_user(
        tmp_path, models=FakeModels(dissertation_fixtures.FakeDissertationDetector(model))
    )


def mark_corners(user, corners):
    user.keys("C")
    user.click(*corners)
    user.wait()


def label_plates(user, diameter=0.27):
    user.keys("E", "1")
    for x, y in PLATES:
        user.click(*to_pixels(Ellipse(x, y, diameter / 2, diameter / 2).rim_points(5)))


def measure_with_ruler(user):
    """What the ruler says of a line that is 50 cm long."""
    user.keys("R")
    user.drag(*to_pixels([(-0.2, -0.2), (0.2, 0.1)]))
    text = format_distance(user.session.live_tabletop, user.session.tools.ruler.endpoints)
    return float(text.split()[0])


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1]])
def test_corners_either_way_round_and_typed_sizes_give_the_table_from_above(user, order):
    assert CORNERS[:, 0].max() > 640  # one lies outside the photo
    panel = user.view.plane_panel
    mark_corners(user, CORNERS[order])
    user.type_in(panel.fields["length"], "1.6 m")
    user.type_in(panel.fields["width"], "90,0")
    assert "Table: 160 by 90 cm\n" in panel.result.text()
    assert "Camera: 90 cm up" in panel.result.text()
    assert not panel.warning.isVisible()
    assert measure_with_ruler(user) == 50

    # The red spot is at the back right, and the view is not mirrored.
    image = panel.top_view.grab().toImage()
    width, height = image.width(), image.height()
    x, y = width / 2 + 0.35 * 0.9 * width / 1.6, height / 2 - 0.25 * 0.9 * width / 1.6
    red, green, *_ = image.pixelColor(round(x), round(y) + 2).getRgb()
    assert red > green + 80  # beside the grid line that crosses it


def test_the_grid_follows_a_corner_under_the_magnifier(user, tmp_path):
    mark_corners(user, CORNERS)
    before = stored_records(tmp_path, PlaneAnnotation)
    spot = to_pixels([(0.35, 0.25)])[0]
    magnifier = spot - 87 / user.canvas.viewport.scale + 8
    assert user.colour_at(magnifier)[0] < 200
    user.drag(CORNERS[2], np.add(spot, (40, 0)), spot, drop=False)
    tabletop = user.session.live_tabletop
    assert project_points(tabletop.calibration.homography, tabletop.table_shape.outline)[
        2
    ] == pytest.approx(spot)
    assert user.colour_at(magnifier)[0] > 240
    assert stored_records(tmp_path, PlaneAnnotation) == before
    user.mouse(RELEASE, spot)
    user.keys("Left")
    assert stored_records(tmp_path, PlaneAnnotation)[0].corners[2] == pytest.approx(spot - (1, 0))


def test_crossed_corners_get_a_message_and_can_be_dragged_right(user, tmp_path):
    mark_corners(user, CORNERS[[0, 1, 3, 2]])
    assert "sides cross" in user.view.plane_panel.warning.text()
    assert user.editor.photo_labels.plane is None
    user.drag(CORNERS[3], CORNERS[2] + (30, 0))
    user.drag(CORNERS[2], CORNERS[3])
    assert len(stored_records(tmp_path, PlaneAnnotation)) == 1


def test_an_end_on_table_asks_for_its_sizes_until_plates_settle_it(user):
    camera = Camera((0, -1.5, 0.8), np.pi / 2, 0.5, 0, 620, (320, 240))
    mark_corners(user, project_points(camera.homography(), polygons.rectangle(0.9, 1.6)))
    panel = user.view.plane_panel
    assert "give the length and the width" in panel.warning.text()
    user.type_in(panel.fields["length"], "1,200")
    assert "is no length" in user.status
    user.type_in(panel.fields["length"], "90")
    assert panel.warning.text().endswith("give the width")
    user.keys("E")
    for y in (-0.4, 0.3):
        user.click(*project_points(camera.homography(), Ellipse(0, y, 0.125, 0.125).rim_points(5)))
    user.keys("C")
    assert not panel.warning.isVisible()
    assert user.session.live_tabletop.table_shape.width == pytest.approx(1.6, rel=0.03)


@pytest.mark.parametrize("centimetres", ["25", "27"])
def test_a_typed_plate_size_is_known_even_if_it_is_a_usual_one(user, centimetres):
    label_plates(user, int(centimetres) / 100)
    mark_corners(user, CORNERS)
    field = user.view.plane_panel.fields["plate_diameter"]
    assert field.text() == "usual"
    usual_error = user.session.live_tabletop.scale_error
    user.type_in(field, centimetres)
    assert field.text() == centimetres
    assert user.session.live_tabletop.scale_error < usual_error / 2
    assert measure_with_ruler(user) == pytest.approx(50, rel=0.03)
    user.type_in(field, "Usual")
    assert user.session.live_tabletop.scale_error == pytest.approx(usual_error)


def test_the_scale_comes_from_plates_or_from_a_known_distance(user):
    label_plates(user, 0.2)
    rename_label(user.session.many_photos.bulk_editor, user.editor.labels[0], "Teller")
    mark_corners(user, CORNERS)
    assert measure_with_ruler(user) == pytest.approx(50 * 27 / 20, rel=0.03)
    user.type_in(user.view.plane_panel.fields["plate_diameter"], "20")
    assert measure_with_ruler(user) == pytest.approx(50, rel=0.03)
    user.type_in(user.view.plane_panel.fields["span_length"], "55")
    assert (
        format_distance(user.session.live_tabletop, user.session.tools.ruler.endpoints) == "55.0 cm"
    )
    assert measure_with_ruler(user) == 55


def test_a_round_table_is_measured_from_its_plates_alone(user):
    label_plates(user)
    user.keys("5")
    user.click(*to_pixels(Ellipse(0, 0, 0.65, 0.65).rim_points(5)))
    user.keys("C")
    user.wait()
    tabletop = user.session.live_tabletop
    assert (tabletop.table_shape.round, tabletop.table_shape.length) == (
        True,
        pytest.approx(1.3, rel=0.05),
    )
    assert project_points(tabletop.calibration.homography, np.zeros(2)) == pytest.approx(
        to_pixels([0, 0]), abs=4
    )
    assert not user.view.plane_panel.warning.isVisible()
    assert plane_marks_for_pursuit(user.editor).known_table()
    assert measure_with_ruler(user) == pytest.approx(50, rel=0.05)


def test_a_table_that_runs_out_of_the_photo_is_given_no_length(user):
    label_plates(user)
    user.keys("5")
    long_table = shapely.Polygon(to_pixels([(-3, -0.45), (1.5, -0.45), (1.5, 0.45), (-3, 0.45)]))
    in_view = long_table.intersection(shapely.box(1, 1, 639, 479))
    user.polygon(*shapely.get_coordinates(in_view)[:-1])
    user.keys("C")
    user.wait()
    size = user.view.plane_panel.result.text().splitlines()[0]
    assert size.endswith("its other size is not in view")
    assert " by " not in size
    assert float(size.split()[1]) == pytest.approx(90, rel=0.05)


def test_a_table_that_the_plates_leave_open_is_warned_of_and_kept_from_pursuits(user):
    user.keys("1")
    user.box(260, 370, 400, 405)
    user.keys("5")
    user.polygon((150, 255), (330, 235), (500, 255), (640, 440), (640, 480), (0, 480), (0, 440))
    user.keys("C")
    panel = user.view.plane_panel
    assert panel.state.text() == "Doubtful homography"
    assert "size open" in panel.warning.text()
    assert plane_marks_for_pursuit(user.editor).known_table() is None


def test_a_place_mat_gives_the_plane_and_the_outline_gives_the_table(user, priors):
    user.keys("5")
    user.polygon(*to_pixels(polygons.rectangle(1.0, 0.7)))
    bottle = Solid(Ellipse(0.2, 0.1, 0.035, 0.035), 0.3)
    user.keys("2")
    user.polygon(*bottle.silhouette(CAMERA)[::3])
    user.keys("C")
    placement = Ellipse(0.1, -0.1, 1, 1, 0.3).from_unit_circle
    place_mat = project_points(placement, polygons.rectangle(0.45, 0.3))
    mark_corners(user, to_pixels(place_mat))
    user.type_in(user.view.plane_panel.fields["length"], "45")
    user.type_in(user.view.plane_panel.fields["width"], "30")
    tabletop = user.session.live_tabletop
    assert sorted([tabletop.table_shape.length, tabletop.table_shape.width]) == pytest.approx(
        [0.7, 1.0]
    )
    (base,) = shape_footprints(user.shapes[1], tabletop.placed, priors)
    expected = back_project(tabletop.calibration.homography, to_pixels([0.2, 0.1]))
    assert base.mean(axis=0) == pytest.approx(expected, abs=0.015)


def tables_of(user):
    return [shape for shape in user.shapes if shape.label == "table"]


def test_corners_make_the_table_s_shape_and_either_moves_the_other(user):
    corners = to_pixels(polygons.rectangle(1.0, 0.7))
    mark_corners(user, corners)
    (table,) = tables_of(user)
    assert table.outlines[0] == pytest.approx(corners)

    user.drag(corners[0], corners[0] + (12, 0))
    assert tables_of(user)[0].outlines[0][0] == pytest.approx(corners[0] + (12, 0))
    user.keys("V")
    user.editor.select([table.id])
    user.drag(corners[2], corners[2] + (0, 15))
    assert user.editor.photo_labels.plane.corners[2] == pytest.approx(corners[2] + (0, 15))

    user.keys("Ctrl+Z")
    assert user.editor.photo_labels.plane.corners[2] == pytest.approx(corners[2])
    user.editor.select([table.id])
    user.keys("Del")
    assert user.editor.photo_labels.plane is None


def test_edges_are_marked_where_the_corners_are_out_of_view(user):
    label_plates(user, 0.2)
    user.keys("C")
    near = to_pixels([(-0.3, -0.45), (0.3, -0.45)])
    user.drag(*near)
    user.drag(*to_pixels([(-0.5, 0.3), (0.3, 0.3)]))  # a slip, which the next drag mends
    user.drag(*to_pixels([(-0.2, 0.45), (0.6, 0.45)]))
    user.wait()
    assert len(user.session.tools.corners.edges) == 2
    (table,) = tables_of(user)
    assert polygons.contains_point(table.outlines[0], to_pixels([0, 0.4]))
    assert not polygons.contains_point(table.outlines[0], to_pixels([0, -0.5]))

    panel = user.view.plane_panel
    assert not panel.fields["length"].isVisible()
    user.type_in(panel.fields["width"], "90")
    assert "Table: 90 cm from edge to edge" in panel.result.text()
    assert measure_with_ruler(user) == pytest.approx(50, rel=0.03)

    user.keys("C")
    for x in (-0.8, 0.8):
        user.drag(*to_pixels([(x, -0.3), (x, 0.3)]))
    marked = np.array(user.editor.photo_labels.plane.corners)
    assert shapely.hausdorff_distance(shapely.MultiPoint(marked), shapely.MultiPoint(CORNERS)) < 0.1
    assert len(tables_of(user)) == 1


def test_a_round_table_s_diameter_gives_the_scale(user):
    label_plates(user, 0.2)
    user.keys("5")
    user.click(*to_pixels(Ellipse(0, 0, 0.65, 0.65).rim_points(5)))
    user.keys("C")
    user.type_in(user.view.plane_panel.fields["diameter"], "130")
    assert "Table: 130 cm across" in user.view.plane_panel.result.text()
    assert measure_with_ruler(user) == pytest.approx(50, rel=0.02)


def test_the_photo_keeps_its_size_beside_the_plane_s_panel(user):
    size = user.canvas.size()
    mark_corners(user, CORNERS[[0, 1, 3, 2]])  # which brings a warning
    assert user.view.plane_panel.warning.isVisible()
    assert user.canvas.size() == size
    panel = user.view.plane_panel
    assert panel.widget().minimumSizeHint().width() <= panel.viewport().width()


def test_a_homography_is_pasted_on_a_photo_of_the_same_size_only(new_user, tmp_path):
    for name, size in (("a", (640, 480)), ("b", (640, 480)), ("c", (320, 240))):
        Image.new("RGB", size, "grey").save(tmp_path / f"{name}.png")
    user = new_user(tmp_path)
    mark_corners(user, CORNERS)
    original = user.session.plane_estimator.fit.plane
    user.keys("Ctrl+Shift+C", "D", "Ctrl+Shift+V")
    assert user.session.plane_estimator.fit.plane.homography == pytest.approx(original.homography)
    assert len(tables_of(user)) == 1
    user.keys("D", "Ctrl+Shift+V")
    assert "it has 320 x 240 pixels, and the homography is for 640 x 480" in user.banner
    assert user.editor.photo_labels.plane is None


@pytest.mark.slow
def test_the_pursuit_uses_the_stored_table_unless_that_is_turned_off(user):
    mark_corners(user, CORNERS)
    user.type_in(user.view.plane_panel.fields["length"], "160")
    user.type_in(user.view.plane_panel.fields["width"], "90")
    user.keys("Ctrl+2")
    playback = user.window.playback
    wait_until(lambda: len(playback.steps) > 1)
    for scene in playback.steps[-1].belief.scenes:
        drawn = dissertation_fixtures.FRAME.to_pixels(
            project_points(scene.camera.homography(), scene.table_shape.outline)
        )
        assert drawn == pytest.approx(CORNERS, abs=1.5)
    assert "stored homography" in user.status
    user.window.pursue_view.layer_panel.use_stored_plane.click()
    wait_until(lambda: playback.steps)
    assert not playback.steps[0].belief.is_table_stored
