"""The grid passes behind the outlines."""

import numpy as np
import pytest
import shapely

from epviewer.ui.pursue.hidden_lines import unhidden_pieces


def star(rng):
    """A polygon that is not convex, and runs either way round."""
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)[:: rng.choice([-1, 1])]
    radii = rng.uniform(5, 25, (9, 1))
    return rng.uniform(0, 100, 2) + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def test_what_is_left_is_what_shapely_leaves(rng):
    polygons = [star(rng) for _ in range(12)]
    covered = shapely.union_all([shapely.Polygon(polygon) for polygon in polygons])
    segments = rng.uniform(0, 100, (60, 2, 2))
    pieces = shapely.linestrings(unhidden_pieces(segments, polygons))
    expected = shapely.difference(shapely.linestrings(segments), covered)
    assert shapely.length(pieces).sum() == pytest.approx(shapely.length(expected).sum())
    assert shapely.length(shapely.intersection(pieces, covered)).max() < 1e-6
    assert unhidden_pieces(segments, []) is segments
