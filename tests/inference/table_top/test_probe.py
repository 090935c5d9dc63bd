"""The network that tells a top by the segmenter's features."""

import numpy as np
import pytest
import shapely

from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.probe import CONTEXT_SIDE, TopProbe, shipped_probe
from epviewer.networks.segmenter import Segmenter
from epviewer.photos.decoder import read_photo
from epviewer.util.progress import ignore_progress


def test_a_cell_is_judged_by_its_own_features_and_their_mean_around_it(rng):
    probe = TopProbe(
        cell_weights=rng.normal(size=(9, 3)),
        context_weights=rng.normal(size=(9, 3)),
        hidden_biases=rng.normal(size=9),
        output_weights=rng.normal(size=9),
        output_bias=rng.normal(size=1),
    )
    features = rng.normal(size=(3, CONTEXT_SIDE, CONTEXT_SIDE))
    middle = CONTEXT_SIDE // 2
    hidden = probe.cell_weights @ features[:, middle, middle] + probe.hidden_biases
    hidden += probe.context_weights @ features.mean(axis=(1, 2))
    expected = probe.output_weights @ np.maximum(hidden, 0) + probe.output_bias[0]
    reading = probe.read(features, Frame(40, 30))
    assert reading.logits[middle, middle] == pytest.approx(expected)
    assert reading.region.tolist() == [0, 0, 40, 30]


@pytest.mark.slow
@pytest.mark.download
def test_the_shipped_probe_tells_a_top_from_the_cloth_that_hangs_from_it(shared):
    photo = read_photo(shared / "photos/laid/15.jpg")
    features = Segmenter("cpu", ignore_progress).mask_source(photo.pixels).coarse_features()
    log_odds = shipped_probe().read(features, photo.frame).logits
    rows, columns = (np.indices(log_odds.shape) + 0.5) / len(log_odds)
    top = shapely.Polygon([(0.05, 0.15), (0.95, 0.75), (0.85, 0.95), (0.05, 0.25)])
    drape = shapely.Polygon([(0.1, 0.45), (0.6, 0.95), (0.2, 0.95)])
    assert np.median(log_odds[shapely.contains_xy(top, columns, rows)]) > 0.5
    assert np.median(log_odds[shapely.contains_xy(drape, columns, rows)]) < -0.5
