import numpy as np
import pytest
import shapely

from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.outline_forms import measure_forms, rims_through


def test_forms_agree_with_shapely_and_with_known_shapes():
    ellipse = Ellipse(300, 200, 60, 20, 0.7).rim_points(400)
    triangle = np.array([[0.0, 0], [10, 30], [20, 0]])  # the other way round, with its tip down
    outlines = [ellipse, triangle, np.add(triangle[::-1], [50, 0]), [[5, 5]]]
    forms = measure_forms(outlines, starts=np.array([0, 1, 3]))
    assert forms.areas == pytest.approx([shapely.Polygon(ellipse).area, 600, 0])
    assert forms.boxes[1].tolist() == [0, 0, 70, 30]
    assert np.exp(forms.features[0, 1]) == pytest.approx(60 / 20)
    assert forms.features[1, 3:] == pytest.approx([600 / (70 * 30), 1 / 3 - 1 / 2])
    assert np.isfinite(forms.features).all()


def test_many_rims_lie_on_their_ellipses(rng):
    ellipses = [
        Ellipse(*rng.uniform(0, 4000, 2), *rng.uniform([50, 5], [500, 50]), rng.uniform(0, 3))
        for _ in range(20)
    ]
    five_points = np.array([ellipse.rim_points(40)[[0, 3, 9, 12, 21]] for ellipse in ellipses])
    for ellipse, rim in zip(ellipses, rims_through(five_points), strict=True):
        x, y, _ = np.linalg.solve(ellipse.from_unit_circle, np.vstack([rim.T, np.ones(len(rim))]))
        assert np.hypot(x, y) == pytest.approx(1, abs=1e-6)
        assert rim.mean(axis=0) == pytest.approx([ellipse.x, ellipse.y])
