"""Decoding COCO's run lengths, against pycocotools."""

import numpy as np
import pycocotools.mask
import pytest

from epviewer.formats.common.masks import decode_rle


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 0.9, 1])
def test_a_mask_that_pycocotools_encodes_comes_back_within_its_box(share):
    rng = np.random.default_rng(0)
    for _ in range(40):
        mask = rng.random(rng.integers(1, 200, 2)) < share
        rle = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
        cropped, left, top = decode_rle({"size": rle["size"], "counts": rle["counts"].decode()})
        height, width = cropped.shape
        assert [left, top, width, height] == pycocotools.mask.toBbox(rle).tolist()
        assert np.array_equal(cropped, mask[top : top + height, left : left + width])


def test_runs_of_no_length_change_nothing():
    cropped, left, top = decode_rle({"size": [2, 3], "counts": [0, 0, 3, 1, 0, 1, 1, 0]})
    assert (cropped.tolist(), left, top) == ([[False, True], [True, False]], 1, 0)


@pytest.mark.parametrize("counts", ["", "5", "7", "7O", "0P", "é", "ooooooo0", "oooooo?", None])
def test_damaged_counts_are_refused(counts):
    with pytest.raises(ValueError, match="run lengths"):
        decode_rle({"size": [2, 3], "counts": counts})
