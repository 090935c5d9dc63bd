import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epviewer.geometry import annocells, boxes
from epviewer.geometry.frame import Frame


def random_boxes(rng, count):
    extents = rng.uniform(0.1, 1, (count, 2)) ** 3
    origins = rng.random((count, 2)) * (1 - extents)
    return np.hstack([origins, origins + extents])


def test_the_hierarchy_has_1036_cells_a_quarter_of_a_side_apart():
    assert np.bincount(annocells.LEVELS).tolist() == [1, 25, 169, 841]
    assert annocells.BOXES[[0, 1, 2, 6, -1]].tolist() == [
        [0, 0, 1, 1],
        [0, 0, 0.5, 0.5],
        [0.125, 0, 0.625, 0.5],
        [0, 0.125, 0.5, 0.625],
        [0.875, 0.875, 1, 1],
    ]


def test_a_photo_is_padded_and_centred():
    frame = Frame(640, 480)
    assert frame.photo_box.tolist() == [0, 0.125, 1, 0.875]
    assert frame.to_pixels(annocells.BOXES[0]).tolist() == [0, -80, 640, 560]


@given(st.integers(1, 9000), st.integers(1, 9000), st.floats(-50, 9000), st.floats(-50, 9000))
def test_pixels_survive_the_unit_square(width, height, x, y):
    frame = Frame(width, height)
    assert frame.to_pixels(frame.to_unit(np.array([x, y]))) == pytest.approx([x, y], abs=1e-8)


def test_cells_that_are_all_padding_are_never_asked():
    assert annocells.overlaps_photo(Frame(500, 500)).all()
    # The padding is as high as one of the finest cells, so their first and last rows go.
    assert annocells.overlaps_photo(Frame(640, 480)).sum() == 1036 - 2 * 29


@pytest.mark.parametrize("level", range(4))
def test_a_tiling_covers_the_square_once(level):
    tiles = annocells.BOXES[annocells.tiling(level)]
    assert len(tiles) == 4**level
    assert np.array_equal(boxes.iou(tiles[:, None], tiles), np.eye(4**level))


def test_annoints_and_scale_cases_match_their_definitions(rng):
    objects = random_boxes(rng, 25)
    categories = rng.integers(4, size=25)
    annoints = annocells.annoints(annocells.annobits(objects, categories, 4))
    cases = annocells.scale_cases(objects)
    for cell, (x0, y0, x1, y1) in enumerate(annocells.BOXES):
        contained = [
            (category, max(c - a, d - b) / (x1 - x0))
            for category, (a, b, c, d) in zip(categories, objects, strict=True)
            if x0 <= a and y0 <= b and c <= x1 and d <= y1
        ]
        assert annoints[cell] == sum({2**category for category, _ in contained})
        ends = [0.1, 0.225, 0.35, 0.5, 0.65, 0.825]
        expected = (
            sum(np.mean([ratio for _, ratio in contained]) > end for end in ends)
            if contained
            else 7
        )
        assert cases[cell] == expected
    assert set(cases) == set(range(8))


def test_an_object_that_no_cell_of_its_size_contains_fits_the_next_level():
    snug = [0.26, 0.26, 0.49, 0.49]
    straddling = [0.29, 0.29, 0.52, 0.52]
    cells = annocells.best_fitting_cells(np.array([snug, straddling]))
    assert annocells.BOXES[cells].tolist() == [[0.25, 0.25, 0.5, 0.5], [0.125, 0.125, 0.625, 0.625]]


def test_best_fitting_cells_agree_with_the_independent_scorer(shared, rng):
    scorer = runpy.run_path(str(shared / "tools/score.py"))
    scorer["best_cell"].__globals__["SLACK"] = 0
    objects = random_boxes(rng, 300)
    assert annocells.best_fitting_cells(objects).tolist() == [
        scorer["best_cell"](box) for box in objects
    ]
