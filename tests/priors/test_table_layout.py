"""From a labelled photo to its objects as seen from above."""

from dataclasses import replace

import numpy as np
import pytest

from epviewer.geometry import polygons
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.editing import CategoryEntry, apply_category_edits, category_entries
from epviewer.priors.table_layout import extract_table_layout
from epviewer.records.labels import (
    PlaneAnnotation,
    Shape,
    ShapeKind,
    as_points,
    box_shape,
)
from tests.support.laid_photos import CAMERA, CORNERS, TOP, photo_of


def test_objects_are_laid_flat_with_upright_ones_on_their_bases(priors, tmp_path):
    nodes = [(0, 0.3, -0.2, 0), (1, -0.4, 0.25, 0), (2, 0.1, 0.3, 0), (3, -0.2, -0.1, 0.7)]
    photo = photo_of(tmp_path, nodes, priors)
    extra = box_shape("glass", np.array([5.0, 5, 30, 40])), replace(photo.shapes[0], draft=True)
    table = extract_table_layout(replace(photo, shapes=photo.shapes + extra), [], priors)
    assert table.objects[:, 0].tolist() == [0, 1, 2, 3]
    true = np.array(nodes)[:, 1:3]
    assert np.abs(table.objects[:, 1:3]) == pytest.approx(np.abs(true), abs=0.015)
    assert abs(np.cos(table.objects[3, 3])) == pytest.approx(np.cos(0.7), abs=0.05)
    assert table.visible_area_by_inset(np.zeros(1)) == pytest.approx(TOP.area)
    assert "not complete" in extract_table_layout(replace(photo, unlabelled=("glass",)), [], priors)


@pytest.mark.filterwarnings("error")
def test_a_bare_table_with_no_known_edges_is_laid_flat_without_a_warning(priors, tmp_path):
    mat = PlaneAnnotation("", CORNERS, is_table=False, length=TOP.length, width=TOP.width)
    table = extract_table_layout(photo_of(tmp_path, [], priors, plane=mat), [], priors)
    assert (table.objects.shape, table.has_known_edges) == ((0, 4), False)


def test_plates_stand_in_for_a_homography_only_when_there_are_enough(priors, tmp_path):
    places = [(x, y) for x in (-0.45, 0, 0.45) for y in (-0.3, 0.3)]
    plates = [(0, x, y, 0) for x, y in places]
    table = extract_table_layout(photo_of(tmp_path, plates, priors, plane=None), [], priors)
    spans = np.linalg.norm(table.objects[:, 1:3] - table.objects[0, 1:3], axis=1)
    assert (table.is_fitted_to_objects, table.has_known_edges) == (True, False)
    assert spans == pytest.approx(np.linalg.norm(np.subtract(places, places[0]), axis=1), rel=0.15)
    few = photo_of(tmp_path, [plates[0], (2, -0.5, 0.4, 0), (2, 0.5, 0.4, 0)], priors, plane=None)
    boxed = tuple(box_shape(shape.label, shape.box) for shape in few.shapes)
    why = extract_table_layout(replace(few, shapes=boxed), [], priors)
    assert "too rough; marking four corners" in why


def test_bowls_give_no_scale_and_a_table_that_runs_out_of_the_photo_no_edges(priors, tmp_path):
    bowl = CategoryEntry(
        replace(priors.categories[0], name="bowl", synonyms=(), length=0.14, width=0.14), ()
    )
    priors = apply_category_edits(priors, [*category_entries(priors), bowl])
    nodes = [(4 * (y > 0), x, y, 0) for x in (-0.45, -0.15, 0.15, 0.45) for y in (-0.3, 0.3)]
    photo = photo_of(tmp_path, nodes, priors, plane=None)
    for top, edged in ((TOP, True), (TableShape(1.2, 3), False)):
        outline = polygons.visible_part(
            top.outline, CAMERA.homography(), np.array([0, 0, 640, 480])
        )
        shapes = (*photo.shapes, Shape("table", ShapeKind.POLYGON, (as_points(outline),)))
        table = extract_table_layout(replace(photo, shapes=shapes), [], priors)
        span = np.linalg.norm(table.objects[0, 1:3] - table.objects[6, 1:3])
        assert (span, table.has_known_edges) == (pytest.approx(0.9, rel=0.1), edged)
