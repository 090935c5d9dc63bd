import numpy as np
import pytest
import shapely

from epviewer.geometry import reshaping


def test_a_painted_ring_is_filled_and_takes_in_what_lies_within_it():
    ring = shapely.box(0, 0, 10, 10) - shapely.box(2, 2, 8, 8)
    (outline,) = reshaping.outlines_of(ring | shapely.box(4, 4, 6, 6))
    assert shapely.Polygon(outline).area == 100


def test_a_cut_across_a_forks_tines_keeps_them_together():
    tines = [shapely.box(10, y, 20, y + 2) for y in (0, 4, 8)]
    fork = shapely.union_all([shapely.box(0, 0, 10, 10), *tines])
    larger, smaller = reshaping.cut(fork, np.array([[15.0, -1], [15, 11]]))
    assert (larger.area, smaller.area) == (130, 30)


def test_a_line_between_two_parts_separates_them():
    parts = shapely.box(0, 0, 10, 10) | shapely.box(12, 0, 15, 10)
    larger, smaller = reshaping.cut(parts, np.array([[11.0, -1], [11, 11]]))
    assert (larger.area, smaller.area) == (100, 30)
    assert reshaping.cut(parts, np.array([[20.0, -1], [20, 11]])) is None


@pytest.mark.parametrize("seed", range(10))
def test_a_straight_cut_gives_what_two_half_planes_do(seed):
    rng = np.random.default_rng(seed)
    blob = shapely.LineString(rng.uniform(-50, 50, (6, 2))).buffer(12)
    blob = shapely.Polygon(blob.exterior)
    x = blob.representative_point().x
    sides = reshaping.cut(blob, np.array([[x, -100], [x, 100]]))
    left_area = (blob & shapely.box(-100, -100, x, 100)).area
    expected = sorted([left_area, blob.area - left_area], reverse=True)
    assert [side.area for side in sides] == pytest.approx(expected)
