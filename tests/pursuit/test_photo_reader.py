"""Reading ahead does its work early, and changes no result."""

import queue
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from epviewer.networks.segmenter import Segmenter
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.photo_reader import PhotoReader
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PursuitSettings
from epviewer.util.errors import UserError
from tests.support.label_files import write_photo
from tests.support.paths import ROOT


@pytest.fixture
def paths(tmp_path):
    return [write_photo(tmp_path / f"{name}.jpg") for name in "abcd"]


@pytest.fixture
def looked_at():
    return queue.SimpleQueue()


@pytest.fixture
def reader(paths, looked_at):
    detector = SimpleNamespace(look_ahead=lambda photo, _: looked_at.put(photo))
    with closing(PhotoReader(detector, PursuitSettings(), paths)) as reader:
        yield reader


def test_only_the_next_photo_is_looked_at_while_one_is_worked_on(reader, paths, looked_at):
    assert reader.read(paths[0]).path == paths[0]
    ahead = looked_at.get(timeout=60)
    assert looked_at.empty()
    assert reader.read(paths[1]) is ahead


def test_a_photo_can_be_passed_over(reader, paths):
    reader.read(paths[0])
    assert reader.read(paths[2]).path == paths[2]


def test_a_damaged_photo_fails_in_its_own_turn(reader, paths):
    paths[1].write_bytes(b"no photo")
    reader.read(paths[0])
    with pytest.raises(UserError, match=r"b\.jpg"):
        reader.read(paths[1])
    assert reader.read(paths[2]).path == paths[2]


@pytest.mark.download
def test_a_pursuit_uses_the_masks_that_were_made_ahead(monkeypatch):
    detector = load_detector(None)
    settings = PursuitSettings(questions=1)
    photo = read_photo(ROOT / "data/images/rendered-1.jpg")
    *_, plain = detector.pursue(photo, settings)
    detector.look_ahead(photo, settings)
    monkeypatch.delattr(Segmenter, "embed")
    *_, ahead = detector.pursue(photo, settings)
    assert any(ahead.detections.outlines)
    np.testing.assert_array_equal(ahead.detections.boxes, plain.detections.boxes)
    np.testing.assert_array_equal(ahead.detections.scores, plain.detections.scores)
