"""The worker's one segmenter, with stand-ins for its two networks."""

import threading

import numpy as np
import pytest

from epviewer.networks import segmenter as segmenter_module
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.progress import ignore_progress
from epviewer.workspace.background.shared_segmenter import SharedSegmenter

WHOLE = np.array([0.0, 0, 8, 8])
CLICK = SegmenterPrompt(positive_points=((4, 4),))


def photo(shade):
    return np.full((8, 8, 3), shade, np.uint8)


@pytest.fixture
def encoded():
    """The shade of each photo that went through the encoder."""
    return []


@pytest.fixture
def segmenter(monkeypatch, encoded):
    def encode(pictures):
        encoded.append(int(pictures.mean()))
        return [np.zeros((1, 1, 4, 4))]

    def decode(*_):
        return [np.ones((4, 16, 16), np.float32), np.ones(4)]

    runners = iter([encode, decode])
    monkeypatch.setattr(segmenter_module, "load_runner", lambda *_: next(runners))
    return SharedSegmenter("cpu", ignore_progress, capacity=2)


def test_pursuits_and_clicks_share_embeddings_and_pursuits_push_none_out(segmenter, encoded):
    for shade in (1, 2):
        segmenter.embed_and_keep(photo(shade), WHOLE)
    for shade in (1, 3, 4, 5):
        segmenter.mask_source(photo(shade))
    for shade in (2, 1, 5, 1, 2):
        segmenter.embed_and_keep(photo(shade), WHOLE)
    segmenter.embed_and_keep(photo(2), WHOLE / 2)
    assert encoded == [1, 2, 3, 4, 5, 2, 2]


def test_a_pursuit_waits_while_a_click_is_answered(segmenter):
    masks = segmenter.mask_source(photo(1))
    pursuit = threading.Thread(target=masks.read, args=([CLICK],))
    with segmenter.right_of_way.taken():
        pursuit.start()
        assert segmenter.segment(segmenter.embed_and_keep(photo(1), WHOLE), CLICK)
        pursuit.join(0.05)
        assert pursuit.is_alive()
    pursuit.join()
