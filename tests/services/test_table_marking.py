"""The table's shape and its plane follow each other, and a plane can be copied."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import shapely

from epviewer.geometry import polygons
from epviewer.records.labels import PlaneAnnotation, Shape, as_points
from epviewer.records.plane_fit import PlaneState
from epviewer.records.project import PhotoEntry
from epviewer.services.plane_copies import PlaneCopier
from epviewer.services.plane_marks import collect_plane_marks
from epviewer.services.table_marking import MarkedTable
from epviewer.store.edits import RecordChange, additions_of, assign_to_photo
from epviewer.store.project import PhotoLabels
from epviewer.util.errors import UserError
from tests.support import marked_tables as made
from tests.support.marked_tables import CORNERS, FRAME, LABELS, disc, polygon, to_pixels

ENTRY = PhotoEntry("a.jpg", FRAME.width, FRAME.height)
MAT = to_pixels(polygons.rectangle(0.4, 0.3))


def photo_with(shapes=(), plane=None):
    return PhotoLabels(ENTRY, tuple(assign_to_photo(shapes, ENTRY.path)), plane=plane)


def table_of(photo):
    return MarkedTable(ENTRY.path, photo, LABELS, FRAME)


def changed(photo, changes):
    """The photo after some changes, and those that follow from them."""
    shapes = {shape.id: shape for shape in photo.shapes}
    plane = photo.plane
    for change in [*changes, *table_of(photo).following(changes)]:
        if isinstance(change.record, PlaneAnnotation):
            plane = change.after
        elif isinstance(change.record, Shape):
            shapes[change.record.id] = change.after
    return replace(photo, shapes=tuple(filter(None, shapes.values())), plane=plane)


def with_shape(photo, shape):
    return changed(photo, additions_of(assign_to_photo([shape], ENTRY.path)))


def fit_of(photo):
    return collect_plane_marks(photo.plane, photo.shapes, LABELS, ENTRY).fit().plane


def traced(corners):
    """As a segmenter outlines it: many vertices, a little off the edges."""
    points = shapely.get_coordinates(shapely.LinearRing(corners).segmentize(15))[:-1]
    return points + np.random.default_rng(0).normal(0, 0.5, points.shape)


def test_a_traced_outline_gives_corners_and_stays_when_one_is_moved():
    photo = with_shape(photo_with(), polygon("table", traced(CORNERS)))
    corners = table_of(photo).corners
    assert np.linalg.norm(corners[:, None] - CORNERS, axis=-1).min(axis=0).max() < 4
    assert fit_of(photo).has_known_edges
    marked = changed(photo, table_of(photo).with_corners(corners + 1))
    assert marked.shapes == photo.shapes
    assert marked.plane.is_table


def test_typed_sizes_keep_their_sides_when_the_outline_is_drawn_again():
    plane = PlaneAnnotation(ENTRY.path, as_points(CORNERS), length=1.0, width=0.7)
    photo = photo_with([polygon("table", CORNERS)], plane)
    (table,) = photo.shapes
    redrawn = table.with_parts([np.roll(CORNERS[::-1], 2, axis=0) + 2])
    plane = changed(photo, [RecordChange(table, redrawn)]).plane
    assert np.array(plane.corners) == pytest.approx(CORNERS + 2)
    assert plane.length == 1.0


@pytest.mark.parametrize("is_mat_first", [False, True])
def test_a_small_rectangle_is_a_place_mat_whichever_comes_first(is_mat_first):
    photo = photo_with()
    table = polygon("table", CORNERS)
    if not is_mat_first:
        photo = photo_with([table])
    photo = changed(photo, table_of(photo).with_new_corners(MAT))
    if is_mat_first:
        photo = with_shape(photo, table)
    assert [shape.parts for shape in photo.shapes] == [table.parts]
    assert (photo.plane.corners, photo.plane.is_table) == (as_points(MAT), False)
    top = fit_of(photo).table_shape
    assert top.length / top.width == pytest.approx(1 / 0.7, rel=0.1)


def test_a_drafted_plane_is_accepted_and_rejected_with_its_top():
    plane = PlaneAnnotation(ENTRY.path, draft=True, unsure=True)
    photo = photo_with([polygon("table", CORNERS, draft=True)], plane)
    (top,) = photo.shapes
    accepted = changed(photo, [RecordChange(top, replace(top, draft=False))])
    assert accepted.plane == PlaneAnnotation(ENTRY.path)
    assert changed(photo, [RecordChange(top, None)]).plane is None
    assert changed(photo, [RecordChange(top, top.translated(np.ones(2)))]).plane.draft


def test_rejecting_a_drafted_top_leaves_a_person_s_plane():
    plane = PlaneAnnotation(ENTRY.path, as_points(CORNERS))
    photo = photo_with([polygon("table", CORNERS, draft=True)], plane)
    assert changed(photo, [RecordChange(photo.shapes[0], None)]).plane == plane


SOURCES = {
    "corners": ([polygon("table", CORNERS), *made.plates()], {"corners": as_points(CORNERS)}),
    "corners with no scale": ([], {"corners": as_points(CORNERS[::-1])}),
    "a mat": ([made.visible_top(1.6, 0.9)], {"corners": as_points(MAT), "is_table": False}),
    "edges": ([made.visible_top(9, 0.9), *made.plates()], {"width": 0.9}),
    "a round table": ([disc("table", 0, 0, 1.3), *made.plates()], {"round": True}),
    "one plate": (made.plates()[:1], {}),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_copy_has_the_same_homography_and_doubts_whatever_its_photo_shows(source):
    shapes, fields = SOURCES[source]
    original = photo_with(shapes, PlaneAnnotation(ENTRY.path, **fields))
    target = photo_with([disc("plate", 0, 0, 0.4), polygon("table", MAT, draft=True)])
    copy = changed(target, PlaneCopier.of(original, LABELS).changes_for(ENTRY, target))
    expected = fit_of(original)
    found = fit_of(copy)
    assert found.exported_homography == pytest.approx(expected.exported_homography, abs=1e-4)
    assert (found.is_metric, found.is_reliable) == (expected.is_metric, expected.is_reliable)
    assert not expected.is_metric or found.scale_error >= expected.scale_error - 1e-9
    assert PlaneCopier.of(original, LABELS).changes_for(ENTRY, copy) == []


def test_a_draft_is_not_copied():
    photo = photo_with(made.plates(), PlaneAnnotation(ENTRY.path, draft=True))
    with pytest.raises(UserError, match="accept its table first"):
        PlaneCopier.of(photo, LABELS)


@pytest.mark.parametrize("seed", range(4))
def test_any_marks_give_a_finite_homography_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    photo = photo_with(made.plates()[:seed])
    for _ in range(6):
        points = rng.uniform(-50, 650, (rng.integers(3, 9), 2)) * rng.choice([1, 1, 1, 0.01])
        table = table_of(photo)
        with suppress(ValueError):
            if rng.random() < 0.4:
                photo = with_shape(photo, polygon("table", points))
            else:
                photo = changed(photo, table.with_edges(table.edges_with(points[:2])))
        photo = changed(photo, table_of(photo).with_plane(width=rng.choice([None, 0.9])))
        fit = collect_plane_marks(photo.plane, photo.shapes, LABELS, ENTRY).fit()
        assert fit.state is PlaneState.RELIABLE or fit.warning
        if fit.plane:
            assert np.isfinite(fit.plane.exported_homography).all()
            assert fit.plane.table_shape.area > 0
